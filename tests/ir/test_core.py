"""Uses and their replacement."""

import random

import pytest

from spirvana import ir


@pytest.mark.parametrize("count", [5, 500])
def test_replacements_apply_in_order(count):
    rng, values = random.Random(0), ir.Block([ir.I32] * 40).arguments
    expected = rng.choices(values, k=count)
    op = ir.Operation("test.use", expected)
    for turn in range(1, 101):
        old, new = rng.choices(values, k=2)
        old.replace_all_uses_with(new)
        expected = [new if value is old else value for value in expected]
        assert {value for value in values if op in value.users} == set(expected)
        if turn % 25 == 0:
            assert op.operands == tuple(expected)


def test_an_op_with_very_many_operands():
    """This would take a quarter of an hour if each replacement rewrote them all."""
    new, *values = ir.Block([ir.I32] * 100_001).arguments
    op = ir.Operation("test.use", values)
    for value in values:
        value.replace_all_uses_with(new)
    assert op.operands == (new,) * 100_000


def test_erasing_an_op_erases_those_inside():
    module = ir.parse_module('func.func @f(%a: i1) { scf.if %a { cf.assert %a, "" } return }')
    (branch,), (assertion,) = module.find_all("scf.if"), module.find_all("cf.assert")
    condition = branch.operand("condition")
    branch.erase()
    assert assertion.block is None
    assert not condition.users
