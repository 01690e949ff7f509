"""Finds constants, folds ops by their definitions' folders, and gathers the constants."""

from collections.abc import Hashable

from spirvana.ir.attributes import Attribute, FloatAttr, IntegerAttr
from spirvana.ir.core import Block, Operation, Value
from spirvana.ir.definition import Trait
from spirvana.ir.effects import is_boundary, open_regions
from spirvana.ir.elements import DenseElementsAttr, Scalar
from spirvana.ir.registry import find_dialect
from spirvana.ir.types import Type


def constant_of(value: Value) -> Attribute | None:
    """The attribute of the constant op that gives this value."""
    op = value.op
    return op.attributes.get("value") if op and Trait.CONSTANT in op.definition.traits else None


def splat_value(constant: Attribute | None) -> Scalar | None:
    """The number that a scalar is, or that fills an array."""
    if isinstance(constant, DenseElementsAttr) and constant.is_splat:
        scalars = constant.scalars()
        return scalars[0] if len(scalars) == 1 else None
    return constant if isinstance(constant, IntegerAttr | FloatAttr) else None


def constant_int(value: Value) -> int | None:
    """The number that an integer constant is."""
    constant = constant_of(value)
    return constant.value if isinstance(constant, IntegerAttr) else None


def constant_number(value: Value) -> float | None:
    """The number that a constant integer or float is, or that fills a constant array."""
    scalar = splat_value(constant_of(value))
    return scalar.value if scalar else None


def move_constant_right(op: Operation) -> bool:
    """`addi(1, x)` becomes `addi(x, 1)`, so that folders and patterns look on one side only."""
    if Trait.COMMUTATIVE not in op.definition.traits or len(op.operands) != 2:
        return False
    lhs, rhs = op.operands
    if constant_of(lhs) is None or constant_of(rhs) is not None:
        return False
    op.set_operands([rhs, lhs])
    return True


def fold(op: Operation) -> list[Value] | None:
    """The values that can replace the op's results. New constants among them are in no block."""
    folder = op.definition.fold
    folded = folder(op, [constant_of(value) for value in op.operands]) if folder else None
    if not folded:
        return None
    values = []
    for item, result in zip(folded, op.results, strict=True):
        value = _materialize(op, item, result.type) if isinstance(item, Attribute) else item
        if value is None or value.type is not result.type or value.owner is op:
            return None
        values.append(value)
    return values


def _materialize(op: Operation, value: Attribute, type_: Type) -> Value | None:
    """By the op's own dialect if that has constants, else by `arith`."""
    for name in (op.name.partition(".")[0], "arith"):
        dialect = find_dialect(name)
        if dialect and dialect.materialize:
            constant = dialect.materialize(value, type_)
            if constant is None:
                return None
            constant.location = op.location
            return constant.result
    return None


class _ConstantPool:
    """The distinct constants at the start of an entry block."""

    def __init__(self, entry: Block) -> None:
        self._entry = entry
        self._known: dict[Hashable, Operation] = {}
        self._last: Operation | None = None

    def add(self, op: Operation) -> None:
        key = (op.name, op.result.type, frozenset(op.attributes.items()))
        first = self._known.setdefault(key, op)
        if first is op:
            op.detach()
            before = self._last.next if self._last else self._entry.first
            self._last = self._entry.insert(op, before)
        else:
            op.replace_with(first.results)


def gather_constants(op: Operation, pool: _ConstantPool | None = None) -> None:
    """Moves each constant to the start of its function or kernel, and merges equal ones."""
    for region in open_regions(op):
        if region.blocks and is_boundary(op):
            is_module = Trait.SYMBOL_TABLE in op.definition.traits
            pool = None if is_module else _ConstantPool(region.blocks[0])
        for inner in [inner for block in region.blocks for inner in block.ops]:
            if inner.regions:
                gather_constants(inner, pool)
            elif pool and Trait.CONSTANT in inner.definition.traits and not inner.operands:
                pool.add(inner)
