"""Parses ops, regions and whole files."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from spirvana.ir.attributes import Attribute, i32_array
from spirvana.ir.core import Block, Operation, Region, Value
from spirvana.ir.definition import SEGMENT_SIZES, OpDefinition, Trait, derive
from spirvana.ir.elements import Resource
from spirvana.ir.location import InvalidIRError, Location, Source, UnsupportedIRError
from spirvana.ir.process import deep_recursion
from spirvana.ir.registry import find_dialect, find_op, lookup_op, refuse_if_unsupported
from spirvana.ir.text import verbatim
from spirvana.ir.text.parse_attributes import PREFIXED_ID, AttributeParser

if TYPE_CHECKING:
    from collections.abc import Sequence

    from spirvana.ir.types import Type

_SUFFIX = r"([0-9]+|[A-Za-z$._-][\w$.-]*)"
_USE = re.compile(rf"%{_SUFFIX}(?:#([0-9]{{1,9}}))?", re.ASCII)
_RESULT = re.compile(rf"%{_SUFFIX}(?:\s*:\s*([1-9][0-9]{{0,8}}))?", re.ASCII)
_LABEL = re.compile(rf"\^{_SUFFIX}", re.ASCII)
_ALIGNMENT_BYTES = 4


class Use(NamedTuple):
    """`%name#number`, not yet looked up, because its type comes later."""

    name: str
    number: int
    position: int


class Argument(NamedTuple):
    """An entry block's argument that is declared before the region."""

    use: Use
    type: Type


class OpState:
    """What custom syntax has read so far, by group name.

    `types` holds the types of operand groups and result groups. Those that the definition's
    rules dictate may be left out, and so may those of operands that are values already.
    """

    def __init__(self, definition: OpDefinition, location: Location) -> None:
        self.definition = definition
        self.location = location
        self.operands: dict[str, Sequence[Use | Value]] = {}
        self.types: dict[str, Sequence[Type]] = {}
        self.attributes: dict[str, Attribute] = {}
        self.regions: dict[str, Sequence[Region]] = {}
        self.successors: dict[str, Sequence[Block]] = {}

    def invalid(self, message: str) -> InvalidIRError:
        return InvalidIRError(self.location, f"'{self.definition.name}' {message}")


class _Scope:
    """The names inside one isolated op."""

    def __init__(self) -> None:
        self.values: dict[str, Sequence[Value]] = {}
        self.forward: dict[str, dict[int, tuple[Value, Use]]] = {}


class Parser(AttributeParser):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._scope = _Scope()
        self._labels: dict[str, tuple[Block, int]] = {}
        self._enclosing: list[OpDefinition] = []
        self._op_start = 0
        self._nowhere = Block()  # Owns the stand-ins for values that are defined later.

    def use(self) -> Use:
        found = self.require(_USE, "a value such as %0")
        return Use(found.group(1), int(found.group(2) or 0), found.start())

    def uses(self) -> list[Use]:
        """Any number of values; a comma that no value follows is left unread."""
        uses = [self.use()] if self.at("%") else []
        while uses and self.at(","):
            comma = self.position
            self.expect(",")
            if not self.at("%"):
                self.position = comma
                break
            uses.append(self.use())
        return uses

    def resolve(self, use: Use, type_: Type) -> Value:
        values = self._scope.values.get(use.name)
        if values is None:
            pending = self._scope.forward.setdefault(use.name, {})
            value = pending.setdefault(use.number, (Value(type_, self._nowhere, 0), use))[0]
        elif use.number < len(values):
            value = values[use.number]
        else:
            raise self.error(f"%{use.name} has no result #{use.number}", use.position)
        if value.type is not type_:
            message = f"%{use.name} has the type {value.type}, but is used as {type_}"
            raise self.error(message, use.position)
        return value

    def resolve_all(self, uses: Sequence[Use | Value], types: Sequence[Type]) -> list[Value]:
        if len(uses) != len(types):
            start = uses[0].position if uses and isinstance(uses[0], Use) else self._op_start
            raise self.error(f"{len(uses)} operands are given {len(types)} types", start)
        pairs = zip(uses, types, strict=True)
        return [self.resolve(use, type_) if isinstance(use, Use) else use for use, type_ in pairs]

    def typed_values(self) -> list[Value]:
        """`%a, %b : i32, f32`, or nothing."""
        uses = self.uses()
        if not uses:
            return []
        self.expect(":")
        return self.resolve_all(uses, self.separated(self.type))

    def argument(self) -> Argument:
        """`%name : type`."""
        use = self.use()
        self.expect(":")
        argument = Argument(use, self.type())
        self.skip_location()
        return argument

    def _define(self, name: str, values: Sequence[Value], position: int) -> None:
        if name in self._scope.values:
            raise self.error(f"%{name} is defined twice", position)
        self._scope.values[name] = values
        for stand_in, use in self._scope.forward.pop(name, {}).values():
            stand_in.replace_all_uses_with(self.resolve(use, stand_in.type))

    def successor(self) -> Block:
        label = self.require(_LABEL, "a block such as ^bb1")
        return self._labels.setdefault(label.group(1), (Block(), label.start()))[0]

    def region(self, arguments: Sequence[Argument] = ()) -> Region:
        """`{ … }` of the op being read. A terminator that may be left out is put in."""
        owner, location = self._enclosing[-1], self.location()
        self.expect("{")
        self.enter()
        outer_scope, outer_labels = self._scope, self._labels
        self._scope = _Scope() if Trait.ISOLATED in owner.traits else outer_scope
        self._labels = {}
        visible = len(self._scope.values)
        region = Region()
        if arguments or not (self.at("}") or self.at("^")):
            self._fill(region.add(Block()), arguments)
        while not self.accept("}"):
            start, block = self.position, self.successor()
            if block.region:
                raise self.error("this block is defined twice", start)
            declared = self.delimited("(", ")", self.argument) if self.at("(") else []
            self.expect(":")
            self._fill(region.add(block), declared)
        self._close(check_values=self._scope is not outer_scope)
        while len(self._scope.values) > visible:
            self._scope.values.popitem()
        self._scope, self._labels = outer_scope, outer_labels
        self.leave()
        _complete(region, owner, location)
        return region

    def _fill(self, block: Block, arguments: Sequence[Argument]) -> None:
        for use, type_ in arguments:
            self._define(use.name, [block.add_argument(type_)], use.position)
        while not (self.at("}") or self.at("^")):
            block.insert(self.operation())

    def _close(self, check_values: bool) -> None:
        for label, (block, position) in self._labels.items():
            if not block.region:
                raise self.error(f"the block ^{label} is not defined in this region", position)
        if check_values:
            for pending in self._scope.forward.values():
                for _, use in pending.values():
                    raise self.error(f"%{use.name} is not defined", use.position)

    def operation(self) -> Operation:
        names, outer_start, self._op_start = [], self._op_start, self.position
        if self.at("%"):
            names = self.separated(lambda: self.require(_RESULT, "the name of a result"))
            self.expect("=")
        op = self.generic_operation() if self.at('"') else self._custom_operation()
        self.skip_location()
        self._op_start = outer_start
        counts = [int(name.group(2) or 1) for name in names]
        if names and sum(counts) != len(op.results):
            raise op.invalid(f"has {len(op.results)} results, but {sum(counts)} are named")
        start = 0
        for name, count in zip(names, counts, strict=True):
            self._define(name.group(1), op.results[start : start + count], name.start())
            start += count
        return op

    def generic_operation(self) -> Operation:
        location, name = self.location(), self.string()
        definition = lookup_op(name, location)
        uses = self.delimited("(", ")", self.use)
        successors = self.delimited("[", "]", self.successor) if self.at("[") else []
        attributes = dict(definition.defaults)
        if self.accept("<"):
            attributes |= self.dictionary()
            self.expect(">")
        self._enclosing.append(definition)
        regions = self.delimited("(", ")", self._generic_region) if self.at("(") else []
        self._enclosing.pop()
        attributes |= self.optional_dictionary()
        self.expect(":")
        signature = self.function_type()
        operands = self.resolve_all(uses, signature.inputs)
        return Operation(
            name, operands, signature.results, attributes, regions, successors, location
        )

    def _generic_region(self) -> Region:
        start = self.position
        if self.accept("{") and self.accept("}"):
            return Region()
        self.position = start
        return self.region()

    def _custom_operation(self) -> Operation:
        location, name = self.location(), self.peek_keyword()
        if not name:
            raise self.expected("an op", here=True)
        if name.startswith(verbatim.KEPT_DIALECT) and not find_op(name):
            return verbatim.parse(self, name, location)
        self.advance(self.position + len(name))
        definition = find_op(name) or self._unprefixed(name, location)
        if definition.syntax is None:
            raise InvalidIRError(location, f"'{name}' has only the generic syntax, \"{name}\"(…)")
        state = OpState(definition, location)
        self._enclosing.append(definition)
        definition.syntax.parse(self, state)
        self._enclosing.pop()
        return self._finish(state)

    def _unprefixed(self, name: str, location: Location) -> OpDefinition:
        defaults = [outer.default_dialect for outer in reversed(self._enclosing)]
        for dialect in (*filter(None, defaults), "builtin"):
            if definition := find_op(f"{dialect}.{name}"):
                return definition
        refuse_if_unsupported("op", name, location)
        prefix, dot, _ = name.partition(".")
        if dot and not find_dialect(prefix):
            message = f"the dialect '{prefix}' is not supported; lower '{name}' first"
            raise UnsupportedIRError(location, message)
        raise InvalidIRError(location, f"unknown op '{name}'")

    def _finish(self, state: OpState) -> Operation:
        definition = state.definition
        attributes = definition.defaults | state.attributes
        types = _infer_types(state, attributes)
        groups = [
            self.resolve_all(state.operands.get(group.name, ()), types[group.name])
            for group in definition.operands
        ]
        if definition.segmented:
            attributes[SEGMENT_SIZES] = i32_array(map(len, groups))
        regions = [
            region
            for name, arity, _ in definition.regions
            for region in state.regions.get(name, () if arity else [Region()])
        ]
        return Operation(
            definition.name,
            [value for group in groups for value in group],
            [type_ for group in definition.results for type_ in types[group.name]],
            attributes,
            regions,
            [
                block
                for name, *_ in definition.successors
                for block in state.successors.get(name, ())
            ],
            state.location,
        )

    def file(self) -> Operation:
        """The top-level ops, in a `builtin.module` unless they are just one."""
        block, location = Block(), self.location()
        while not self.at_end:
            if self.accept("{-#"):
                if not self.at("#-}"):
                    self.separated(self._metadata)
                self.expect("#-}")
            elif alias := self.match(PREFIXED_ID):
                self.define_alias(alias)
            else:
                block.insert(self.operation())
        self._close(check_values=True)
        if block.first and block.first is block.last and block.first.name == "builtin.module":
            return block.first.detach()
        return Operation("builtin.module", regions=[Region([block])], location=location)

    def _metadata(self, path: tuple[str, ...] = ()) -> None:
        path = (*path, self.name())
        self.expect(":")
        if len(path) < 3:
            self.delimited("{", "}", lambda: self._metadata(path))
        elif path[:2] == ("dialect_resources", "builtin"):
            start, (alignment, data) = self.position, self.hex_string(_ALIGNMENT_BYTES)
            if len(alignment) < _ALIGNMENT_BYTES:
                raise self.error("a resource must start with four bytes of alignment", start)
            resource = self.resources.setdefault(path[2], Resource(path[2]))
            resource.alignment = int.from_bytes(alignment, "little")
            resource.data = data
        else:
            self.attribute()


def _complete(region: Region, owner: OpDefinition, location: Location) -> None:
    """Adds the block and the terminator that the syntax may leave out."""
    if not region.blocks and (owner.terminator or Trait.NO_TERMINATOR in owner.traits):
        region.add(Block())
    if owner.terminator:
        last = region.blocks[-1].last
        if not (last and Trait.TERMINATOR in last.definition.traits):
            region.blocks[-1].insert(Operation(owner.terminator, location=location))


def _infer_types(state: OpState, attributes: dict[str, Attribute]) -> dict[str, Sequence[Type]]:
    definition, types = state.definition, state.types
    for group in definition.operands:
        given = state.operands.get(group.name, ())
        if group.name not in types and all(isinstance(value, Value) for value in given):
            types[group.name] = [value.type for value in given if isinstance(value, Value)]
    missing = []
    for group in definition.values:
        name, arity, rule = group
        if name in types:
            continue
        if not arity and isinstance(rule, str) and len(types.get(rule, ())) == 1:
            types[name] = types[rule]  # By far the commonest case.
        else:
            missing.append(group)
    while missing:
        known = definition.known(types, attributes)
        for group in missing:
            count = len(state.operands.get(group.name, ())) or int(not group.arity)
            derived = derive(group, known, count)
            if derived is not None:
                types[group.name] = derived
        left = [group for group in missing if group.name not in types]
        if len(left) == len(missing):
            for group in left:
                if not group.arity or group.name in state.operands:
                    raise state.invalid(
                        f"has types from which that of '{group.name}' does not follow"
                    )
                types[group.name] = []
            break
        missing = left
    return types


@deep_recursion()
def parse_module(text: str, name: str = "<input>", first_line: int = 1) -> Operation:
    """Parses without verifying."""
    return Parser(Source(name, text.removeprefix("\ufeff"), first_line)).file()
