"""Finds a constant that an integer never exceeds, such as the 16 of a tile's `min(16, n - i)`."""

from spirvana.ir import Operation, Value, constant_int

_MINIMA = ("arith.minsi", "index.mins")
_CHOICES = ("arith.maxsi", "index.maxs", "arith.select")
_SEARCH_DEPTH = 8


def upper_bound(
    value: Value, scope: Operation | None = None, depth: int = _SEARCH_DEPTH
) -> int | None:
    """Only the ops inside `scope` are looked through."""
    op = value.op
    if op is None or not depth:
        return None
    if not op.operands:
        return constant_int(value)
    if op.name not in (*_MINIMA, *_CHOICES, "arith.addi", "arith.muli"):
        return None
    if scope and scope not in op.ancestors():
        return None
    # The last two operands, which leaves out the condition of a select.
    bounds = [upper_bound(operand, scope, depth - 1) for operand in op.operands[-2:]]
    known = [bound for bound in bounds if bound is not None]
    if op.name in _MINIMA:
        return min(known, default=None)
    if len(known) < len(bounds):
        return None
    if op.name == "arith.muli":
        # Two negative factors could make any product, so one must be a positive constant.
        is_scaling = any((constant_int(operand) or 0) > 0 for operand in op.operands)
        return known[0] * known[1] if is_scaling else None
    return sum(known) if op.name == "arith.addi" else max(known)
