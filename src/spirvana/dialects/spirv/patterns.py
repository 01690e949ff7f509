"""The canonicalization patterns of `spirv`. What needs no new op is in `folding.py`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.spirv.attributes import VceAttr
from spirvana.dialects.spirv.constraints import SCALAR, VECTOR, scalar_width
from spirvana.dialects.spirv.folding import constant_of, lanes_in, must_stay
from spirvana.ir import Block, Operation, PatternRewriter, Type, Value
from spirvana.scalars.integers import signed

if TYPE_CHECKING:
    from collections.abc import Callable

    from spirvana.ir.patterns import Rewrite

_NEGATIONS = {
    "spirv.IEqual": "spirv.INotEqual",
    "spirv.INotEqual": "spirv.IEqual",
    "spirv.LogicalEqual": "spirv.LogicalNotEqual",
    "spirv.LogicalNotEqual": "spirv.LogicalEqual",
}
_SCALAR_CONDITION_VERSION = (1, 4)


def _lanes(value: Value) -> list[int] | None:
    constant = value.defined_by("spirv.Constant")
    return lanes_in(constant.attributes["value"]) if constant else None


def _join_with_producer(op: Operation, rewriter: PatternRewriter) -> bool:
    """A chain of a chain is one chain, and a bitcast of a bitcast one bitcast."""
    inner = op.operands[0].defined_by(op.name)
    if inner is None or must_stay(inner):
        return False
    if op.name == "spirv.Bitcast" and inner.operands[0].type is op.result.type:
        return False
    op.set_operands([*inner.operands, *op.operands[1:]])
    return True


def _negate_comparison(op: Operation, rewriter: PatternRewriter) -> bool:
    inner = op.operands[0].op
    if inner is None or inner.name not in _NEGATIONS:
        return False
    negated = rewriter.value(_NEGATIONS[inner.name], inner.operands, op.result.type)
    rewriter.replace(op, [negated])
    return True


def _skip_coarser_modulus(op: Operation, rewriter: PatternRewriter) -> bool:
    """(x mod a) mod b is x mod b when b divides a."""
    inner = op.operands[0].defined_by(op.name)
    coarse, fine = _lanes(inner.operands[1]) if inner else None, _lanes(op.operands[1])
    if not (inner and coarse and fine):
        return False
    if not all(a and b and a % b == 0 for a, b in zip(coarse, fine, strict=True)):
        return False
    op.set_operands([inner.operands[0], op.operands[1]])
    return True


_WIDE_RESULTS: dict[str, Callable[[int, int, int], int]] = {
    "spirv.IAddCarry": lambda a, b, _: a + b,
    "spirv.UMulExtended": lambda a, b, _: a * b,
    "spirv.SMulExtended": lambda a, b, width: signed(a, width) * signed(b, width),
}


def _simplify_extended(op: Operation, rewriter: PatternRewriter) -> bool:
    """The result is the low half and then the high half."""
    other, operand = sorted(op.operands, key=lambda value: _lanes(value) is not None)
    left, right, type_ = _lanes(other), _lanes(operand), other.type
    width = scalar_width(type_)

    def constant(lanes: list[int]) -> Value:
        return rewriter.value("spirv.Constant", [], type_, value=constant_of(type_, lanes))

    neutral = {"spirv.IAddCarry": {0}, "spirv.UMulExtended": {1}}.get(op.name)
    if left and right:
        wide = [_WIDE_RESULTS[op.name](a, b, width) for a, b in zip(left, right, strict=True)]
        halves = [constant(wide), constant([lane >> width for lane in wide])]
    elif right and set(right) == neutral:
        halves = [other, constant([0])]
    elif right and not any(right):
        halves = [operand, operand]
    else:
        return False
    rewriter.replace(op, [rewriter.value("spirv.CompositeConstruct", halves, op.result.type)])
    return True


def _lone_store(block: Block, merge: Block) -> Operation | None:
    if len(block.ops) != 2 or block.arguments:
        return None
    store, branch = block.ops
    is_plain_exit = branch.name == "spirv.Branch" and branch.successors == (merge,)
    return store if store.name == "spirv.Store" and is_plain_exit else None


def _can_select(op: Operation, type_: Type) -> bool:
    """Older versions choose between vectors only by a vector of bools."""
    triples = (ancestor.attributes.get("vce_triple") for ancestor in op.ancestors())
    is_old = any(isinstance(t, VceAttr) and t.version < _SCALAR_CONDITION_VERSION for t in triples)
    return SCALAR.accepts(type_) or (VECTOR.accepts(type_) and not is_old)


def _select_stored_value(op: Operation, rewriter: PatternRewriter) -> bool:
    """Two arms that only store to one place become one store of a spirv.Select."""
    blocks = op.regions[0].blocks
    if len(blocks) != 4 or op.results:
        return False
    branch = blocks[0].terminator
    if branch.name != "spirv.BranchConditional" or branch.previous:
        return False
    if_true, if_false = (_lone_store(arm, blocks[-1]) for arm in branch.successors)
    if not (if_true and if_false and if_true.attributes == if_false.attributes):
        return False
    pointer, value = if_true.operands
    if pointer is not if_false.operands[0] or not _can_select(op, value.type):
        return False
    options = [branch.operands[0], value, if_false.operands[1]]
    chosen = rewriter.value("spirv.Select", options, value.type)
    rewriter.create("spirv.Store", [pointer, chosen], [], dict(if_true.attributes))
    rewriter.erase(op)
    return True


_REWRITES: dict[str, Rewrite] = {
    **dict.fromkeys(("AccessChain", "Bitcast"), _join_with_producer),
    **dict.fromkeys(("IAddCarry", "SMulExtended", "UMulExtended"), _simplify_extended),
    "LogicalNot": _negate_comparison,
    "UMod": _skip_coarser_modulus,
    "mlir.selection": _select_stored_value,
}


def find_patterns(mnemonic: str) -> list[Rewrite]:
    rewrite = _REWRITES.get(mnemonic)
    if rewrite is None:
        return []
    return [lambda op, rewriter: not must_stay(op) and rewrite(op, rewriter)]
