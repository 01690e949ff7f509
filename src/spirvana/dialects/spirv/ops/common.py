"""What the families of ops share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from spirvana.dialects.spirv.constraints import shape_of
from spirvana.dialects.spirv.folding import find_folder
from spirvana.dialects.spirv.patterns import find_patterns
from spirvana.ir import (
    Dialect,
    IntegerAttr,
    Operation,
    StringAttr,
    SymbolRefAttr,
    Trait,
    Value,
    lookup_symbol,
)

if TYPE_CHECKING:
    from collections.abc import Callable

    Check = Callable[[Operation], None]

PURE = (Trait.PURE,)
COMMUTATIVE = (Trait.PURE, Trait.COMMUTATIVE)
# Removable when unused, but two alike may differ: they see other invocations or memory.
REMOVABLE = (Trait.READS,)


class OpFamily(Dialect):
    """The ops of one file, which `declared.py` puts together."""

    def __init__(self) -> None:
        super().__init__("spirv")

    def define(self, names: str, *checks: Check, **fields: Any) -> None:
        """Defines an op for each of the names; `fields` are those of `OpDefinition`."""

        def verify(op: Operation) -> None:
            for check in checks:
                check(op)

        fields["verify"] = verify if checks else None
        for name in names.split():
            self.op(name, fold=find_folder(name), canonicalize=find_patterns(name), **fields)


def has_only_own_attributes(op: Operation) -> bool:
    """For ops whose syntax in MLIR has no place for decorations."""
    return op.attributes.keys() <= op.definition.attributes.keys()


def enclosing_function(op: Operation) -> Operation | None:
    for ancestor in op.ancestors():
        if "function_type" in ancestor.attributes:
            return ancestor
        if Trait.SYMBOL_TABLE in ancestor.definition.traits:
            break
    return None


def enclosing_module(op: Operation) -> Operation | None:
    return next((outer for outer in op.ancestors() if outer.name == "spirv.module"), None)


def in_function(op: Operation) -> None:
    if not enclosing_function(op):
        raise op.invalid("must be inside a function")


def in_module(op: Operation) -> None:
    if not (op.parent and Trait.SYMBOL_TABLE in op.parent.definition.traits):
        raise op.invalid("must be directly inside a module")


def same_shape(op: Operation) -> None:
    first, *others = (value.type for value in (*op.operands, *op.results))
    for other in others:
        if shape_of(other) != shape_of(first):
            raise op.invalid(f"needs the same number of components in {first} and {other}")


def constant_integer(value: Value) -> int | None:
    """The number that a constant gives, unless it is a specialization constant."""
    source = value.op
    if source and source.name == "spirv.ConstantNull":
        return 0
    if source is None or source.name not in ("spirv.Constant", "spirv.mlir.id"):
        return None
    attribute = source.attributes.get("value")
    symbol = lookup_symbol(source, attribute) if isinstance(attribute, SymbolRefAttr) else None
    if symbol and symbol.attributes.get("opcode") is StringAttr("OpConstant"):
        attribute = next(iter(getattr(symbol.attributes.get("operands"), "values", ())), None)
    return attribute.value if isinstance(attribute, IntegerAttr) else None


def is_constant(value: Value) -> bool:
    """Whether a constant instruction, which may be a specialization constant, gives the value."""
    source = value.op
    if source is None:
        return False
    stem = source.name.rpartition(".")[2].removeprefix("Op").removeprefix("Spec")
    return stem.startswith("Constant") or stem in ("referenceof", "id", "Undef")
