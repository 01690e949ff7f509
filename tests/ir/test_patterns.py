"""The greedy driver."""

import pytest

from spirvana import UnsupportedError, ir
from spirvana.dialects import arith
from support.mlir_text import parse


def times(factor):
    return parse(f"""func.func @f(%x: i64) -> i64 {{
      %c = arith.constant {factor} : i64
      %y = arith.muli %c, %x : i64
      return %y : i64
    }}""")


def names(module):
    ir.verify(module)
    return [op.name for op in module.body.first.children()]


@ir.pattern("arith.muli")
def halve_the_factor(op, rewriter):
    x, factor = op.operands
    number = ir.constant_int(factor)
    if number is None or number % 2:
        return False
    rewriter.replace(op, [arith.muli(rewriter, arith.addi(rewriter, x, x), number // 2)])
    return True


def test_what_a_pattern_makes_is_rewritten_and_folded_in_the_same_sweep():
    module = times(2**40)
    assert ir.apply_patterns_greedily(module, [halve_the_factor], max_iterations=2)
    assert names(module) == ["arith.addi"] * 40 + ["func.return"]


def test_without_folding_only_the_patterns_apply():
    module = times(4)  # The constant stays on the left, where the pattern does not look.
    assert ir.apply_patterns_greedily(module, [halve_the_factor], fold=False)
    assert str(module) == str(times(4))


def test_too_few_sweeps_are_reported():
    assert not ir.apply_patterns_greedily(times(4), [halve_the_factor], max_iterations=1)


def test_the_first_pattern_that_matches_wins():
    @ir.pattern()
    def to_xor(op, rewriter):
        if op.name != "arith.muli":
            return False
        rewriter.replace(op, arith.xori(rewriter, *op.operands))
        return True

    for factor, wanted in ((2, "arith.addi"), (3, "arith.xori")):
        ir.apply_patterns_greedily(module := times(factor), [halve_the_factor, to_xor])
        assert names(module)[-2] == wanted


def test_ops_inside_an_erased_op_are_not_visited():
    module = parse(
        'func.func @f(%c: i1) { cf.assert %c, "" scf.if %c { cf.assert %c, "" } return }'
    )
    seen = []

    @ir.pattern("cf.assert")
    def erase_the_next_op(op, rewriter):
        seen.append(op)
        if op.next.name != "scf.if":
            return False
        rewriter.erase(op.next)
        return True

    ir.apply_patterns_greedily(module, [erase_the_next_op])
    assert set(seen) == set(module.find_all("cf.assert"))


def test_a_pattern_that_never_ends_is_an_error():
    @ir.pattern("arith.muli")
    def rebuild(op, rewriter):
        rewriter.replace(op, [arith.muli(rewriter, *op.operands)])
        return True

    with pytest.raises(UnsupportedError, match=r"in.mlir:3:12: .* is rewritten again and again"):
        ir.apply_patterns_greedily(times(3), [rebuild])
