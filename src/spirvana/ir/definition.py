"""Declarative definitions of ops and dialects.

    dialect.op(
        "load",
        operands={"memref": MEMREF, "indices*": INDEX},
        results={"result": element_of("memref")},
        attributes={"nontemporal": BOOL_ATTR.optional(FALSE)},
        syntax="{memref}[{indices}]{attrs} : {memref:type}",
        verify=check_indices,
    )

A group's name ends in `*` for any number of values and in `?` for at most one. Regions and
successors are named the same way. `ir/text/syntax.py` describes the templates.
"""

from __future__ import annotations

import enum
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from spirvana.ir.attribute_kinds import I32_ARRAY, AttrKind, Enum
from spirvana.ir.attributes import Attribute, DenseArrayAttr
from spirvana.ir.constraints import ANY, Constraint, Derived, TypeRule
from spirvana.ir.types import Type

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence

    from spirvana.ir.core import Operation, Value
    from spirvana.ir.patterns import Rewrite
    from spirvana.ir.text.parse_attributes import AttributeParser
    from spirvana.ir.text.syntax import Directive, Syntax

    Folder = Callable[[Operation, Sequence[Attribute | None]], Sequence[Value | Attribute] | None]
    ParameterCheck = Callable[[Operation, Type, str, Attribute], None]

Item = TypeVar("Item")
SEGMENT_SIZES = "operandSegmentSizes"


class Trait(enum.Enum):
    PURE = enum.auto()  # No side effects: may be removed when unused, and merged with its like.
    READS = enum.auto()  # Only reads memory: may be removed when unused.
    ALLOCATES = enum.auto()  # Only makes new memory: may be removed when unused.
    BUFFERS = enum.auto()  # Touches memory only if an operand is a memref.
    RECURSIVE = enum.auto()  # Has exactly the side effects of the ops inside it.
    CONSTANT = enum.auto()  # Gives its attribute `value`.
    COMMUTATIVE = enum.auto()
    TERMINATOR = enum.auto()
    NO_TERMINATOR = enum.auto()  # Its blocks need none, and their ops may come in any order.
    SINGLE_BLOCK = enum.auto()  # No region has more than one block.
    ISOLATED = enum.auto()  # Its regions see no values from outside.
    CAPTURES = enum.auto()  # Each value from outside that its regions use is passed at a cost.
    FIXED_REGIONS = enum.auto()  # Its regions are part of its spelling, and are never rewritten.
    SYMBOL_TABLE = enum.auto()
    FOREIGN = enum.auto()  # Of a dialect that we do not know.


class NamedGroup(NamedTuple):
    """A run of an op's operands, results, regions or successors."""

    name: str
    arity: str  # "", "?" or "*"
    rule: TypeRule = ANY


def _groups(specs: Mapping[str, TypeRule]) -> tuple[NamedGroup, ...]:
    return tuple(
        NamedGroup(spec.rstrip("*?"), spec[-1] if spec[-1] in "*?" else "", rule)
        for spec, rule in specs.items()
    )


def split(
    groups: Sequence[NamedGroup], items: Sequence[Item], sizes: Sequence[int] | None = None
) -> dict[str, Sequence[Item]] | None:
    """Deals `items` out to `groups`; None if their number does not fit."""
    if sizes is None:
        variable = sum(1 for group in groups if group.arity)
        share = (len(items) - len(groups) + variable) // max(variable, 1)
        sizes = [share if group.arity else 1 for group in groups]
    if len(sizes) != len(groups) or sum(sizes) != len(items):
        return None
    parts, start = {}, 0
    for group, size in zip(groups, sizes, strict=True):
        if size != 1 and (not group.arity or size < 0 or (size and group.arity == "?")):
            return None
        parts[group.name] = items[start : start + size]
        start += size
    return parts


class OpDefinition:
    """`verify` raises `op.invalid(…)`; it runs after the declared rules of all ops have held.

    `fold` gets the constant of each operand (or None), and returns a value or constant for each
    result, or None. `canonicalize` lists its rewrite patterns. `terminator` names the
    op that the custom syntax may leave out. `segmented` defaults to having two or more
    operand groups of variable size; where it is off, such groups are equally long. An op for
    which `has_custom_form` is false is printed in the generic syntax.
    """

    def __init__(
        self,
        name: str,
        *,
        operands: Mapping[str, TypeRule] | None = None,
        results: Mapping[str, TypeRule] | None = None,
        attributes: Mapping[str, AttrKind] | None = None,
        regions: str = "",
        successors: str = "",
        traits: Iterable[Trait] = (),
        syntax: str | Directive | None = None,
        directives: Mapping[str, Directive] | None = None,
        verify: Callable[[Operation], None] | None = None,
        fold: Folder | None = None,
        canonicalize: Iterable[Rewrite] = (),
        parents: Iterable[str] = (),
        terminator: str = "",
        default_dialect: str = "",
        segmented: bool | None = None,
        has_custom_form: Callable[[Operation], bool] | None = None,
    ) -> None:
        self.name = name
        self.operands = _groups(operands or {})
        self.results = _groups(results or {})
        self.regions = _groups(dict.fromkeys(regions.split(), ANY))
        self.successors = _groups(dict.fromkeys(successors.split(), ANY))
        self.attributes = dict(attributes or {})
        self.traits = frozenset(traits)
        self.template = syntax
        self.directives = directives or {}
        self.verify = verify
        self.fold = fold
        self.canonicalize = tuple(canonicalize)
        self.parents = tuple(parents)
        self.terminator = terminator
        self.default_dialect = default_dialect
        self.has_custom_form = has_custom_form
        variable = sum(1 for group in self.operands if group.arity)
        self.segmented = variable > 1 if segmented is None else segmented
        if self.segmented:
            self.attributes[SEGMENT_SIZES] = I32_ARRAY
        self.defaults = {n: k.default for n, k in self.attributes.items() if k.default is not None}
        self.values = self.operands + self.results

    @cached_property
    def syntax(self) -> Syntax | None:
        from spirvana.ir.text.syntax import Syntax

        return None if self.template is None else Syntax(self, self.template)

    @cached_property
    def places(self) -> dict[str, tuple[bool, slice]]:
        """For each group with a fixed place: whether it is among the results, and where."""
        places = {}
        for is_result, groups in ((False, self.operands), (True, self.results)):
            variable = [index for index, group in enumerate(groups) if group.arity]
            first_variable = variable[0] if variable else len(groups)
            for index, group in enumerate(groups):
                after = len(groups) - 1 - index  # The number of groups that follow.
                if index < first_variable:
                    places[group.name] = is_result, slice(index, index + 1)
                elif len(variable) == 1:  # Then those behind it can be counted from the end.
                    start = index if index == first_variable else -after - 1
                    places[group.name] = is_result, slice(start, -after or None)
        return places

    def groups(self, op: Operation) -> dict[str, Sequence[Value]]:
        """The op's operands and results, by group."""
        sizes = op.attributes.get(SEGMENT_SIZES) if self.segmented else None
        lengths = sizes.values if isinstance(sizes, DenseArrayAttr) else None
        operands = split(self.operands, op.operands, lengths)
        if operands is None:
            raise op.invalid(count_message("operands", self.operands, len(op.operands)))
        results = split(self.results, op.results)
        if results is None:
            raise op.invalid(count_message("results", self.results, len(op.results)))
        return operands | results

    def known(
        self, types: Mapping[str, Sequence[Type]], attributes: Mapping[str, Attribute]
    ) -> dict[str, Any]:
        """What a `Derived` rule may read."""
        known: dict[str, Any] = dict(attributes)
        for name, arity, _ in self.values:
            if name in types:
                known[name] = list(types[name]) if arity == "*" else next(iter(types[name]), None)
        return known


def derive(group: NamedGroup, known: Mapping[str, Any], count: int) -> list[Type] | None:
    """The types that a group's rule dictates for `count` values, if it does."""
    rule = group.rule
    if isinstance(rule, Constraint):
        return None
    try:
        found = rule.compute(known) if isinstance(rule, Derived) else known.get(rule, rule)  # type: ignore[arg-type]
    except KeyError:
        return None
    if isinstance(found, Type):
        return [found] * count
    return list(found) if isinstance(found, list | tuple) else None


def count_message(what: str, groups: Sequence[NamedGroup], found: int) -> str:
    wanted = ", ".join(group.name + group.arity for group in groups)
    return f"has {found} {what}, but takes {f'({wanted})' if wanted else 'none'}"


@lru_cache
def foreign_op(name: str) -> OpDefinition:
    return OpDefinition(
        name,
        operands={"operands*": ANY},
        results={"results*": ANY},
        regions="regions*",
        successors="successors*",
        traits=[Trait.FOREIGN],
    )


class Dialect:
    """Ops, and parsers for what follows `!dialect.mnemonic` and `#dialect.mnemonic`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.ops: dict[str, OpDefinition] = {}
        self.types: dict[str, Callable[[AttributeParser], Type]] = {}
        self.attributes: dict[str, Callable[[AttributeParser], Attribute]] = {}
        self.enums: dict[str, Enum] = {}
        # The mnemonics of the ops, types and attributes that MLIR has and we lack.
        self.unsupported: tuple[str, ...] = ()
        # For dialects too large to build up front: may define the name that is asked for.
        self.define_missing_op: Callable[[str], object] = lambda _: None
        self.define_missing_type: Callable[[str], object] = lambda _: None
        self.define_missing_attribute: Callable[[str], object] = lambda _: None
        # Checks an attribute named `dialect.…` on any op.
        self.verify_attribute: Callable[[Operation, str, Attribute], None] | None = None
        # The same for an attribute of a function's argument or result, whose type is given.
        self.verify_argument_attribute: ParameterCheck | None = None
        self.verify_result_attribute: ParameterCheck | None = None
        # Makes the op for a constant that a folder returned.
        self.materialize: Callable[[Attribute, Type], Operation | None] | None = None

    def op(self, mnemonic: str, **fields: Any) -> OpDefinition:
        """Defines an op; `fields` are those of `OpDefinition`."""
        self.ops[mnemonic] = OpDefinition(f"{self.name}.{mnemonic}", **fields)
        return self.ops[mnemonic]

    def enum(
        self, mnemonic: str, cases: Iterable[str], separator: str = "", spaced: bool = False
    ) -> Enum:
        self.enums[mnemonic] = Enum(f"{self.name}.{mnemonic}", cases, separator, spaced)
        return self.enums[mnemonic]

    def include(self, *parts: Dialect) -> None:
        """Takes in the definitions of a large dialect's files, each of which fills a part."""
        for part in parts:
            self.ops |= part.ops
            self.types |= part.types
            self.attributes |= part.attributes
            self.enums |= part.enums

    def find(self, mnemonic: str) -> OpDefinition | None:
        if mnemonic not in self.ops:
            self.define_missing_op(mnemonic)
        return self.ops.get(mnemonic)
