"""The algebra of indices agrees with Python's integers, at every point of the variables' ranges."""

import itertools
import math
import operator
import random

import pytest

from spirvana.ir import INDEX
from spirvana.schedule.expr.algebra import (
    Clamp,
    Div,
    Mod,
    Size,
    Sum,
    bounds,
    clamp,
    delinearize,
    expression_scope,
    index,
    is_multiple,
    is_nonnegative,
    linearize,
    product,
    variable,
)
from spirvana.schedule.expr.nodes import Host, substitute

SHARDS, QUICK = 4, 400


@pytest.fixture(autouse=True)
def _scope():
    with expression_scope():
        yield


def evaluate(expr, point):
    if expr in point:
        return point[expr]
    if isinstance(expr, Sum):
        terms = expr.terms.items()
        return sum(n * math.prod(evaluate(atom, point) for atom in atoms) for atoms, n in terms)
    meanings = {Div: operator.floordiv, Mod: operator.mod, Clamp: lambda a, b: min(a, b - 1)}
    return meanings[type(expr)](*(evaluate(arg, point) for arg in expr.args))


class Expressions:
    """Each is made with the list of the values that it should have at `points`."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        n, m, self.shift = Size(INDEX, (), "n"), Size(INDEX, (), "m"), Host(INDEX, (), "shift")
        self.positive = [*map(index, (1, 2, 3, 4, 6, 8, 12)), n, m, n * 2, n * m, m * 4, n + 1]
        self.variables = [variable(self.random.choice(self.positive)) for _ in range(3)]
        self.points = []
        for sizes in itertools.product((1, 2, 5), (1, 3), (-7, 4)):
            fixed = dict(zip((n, m, self.shift), sizes, strict=True))
            extents = [evaluate(var.extent, fixed) for var in self.variables]
            for _ in range(5):
                at = [self.random.choice((0, e - 1, self.random.randrange(e))) for e in extents]
                self.points.append(fixed | dict(zip(self.variables, at, strict=True)))

    def known(self, expr):
        return expr, [evaluate(expr, point) for point in self.points]

    def apply(self, function, *operands):
        exprs, values = zip(*operands, strict=True)
        return function(*exprs), list(map(function, *values))

    def make(self, depth):
        choice = self.random.choice
        if depth == 0:
            constant = index(self.random.randint(-9, 9))
            return self.known(choice([*self.variables * 3, constant, constant, self.shift]))
        left, size = self.make(depth - 1), self.known(choice(self.positive))
        kind = self.random.randrange(7)
        if kind == 0:
            combine = choice((operator.add, operator.add, operator.sub, operator.mul))
            return self.apply(combine, left, self.make(self.random.randrange(depth)))
        if kind == 1:
            var = choice(self.variables)
            parts = left, self.known(var.extent), self.known(var)
            return self.apply(lambda x, extent, digit: x * extent + digit, *parts)
        if kind == 2:
            other = self.known(choice(self.positive))
            return self.apply(lambda x, a, b: x // a % b * a + x % a, left, size, other)
        if kind == 3 and min(left[1]) >= 0:
            return clamp(left[0], size[0]), [
                min(a, b - 1) for a, b in zip(left[1], size[1], strict=True)
            ]
        return self.apply(choice((operator.floordiv, operator.mod, operator.mul)), left, size)


@pytest.mark.parametrize("shard", range(SHARDS))
def test_random_expressions(shard, programs):
    for seed in range(shard, programs or QUICK, SHARDS):
        maker = Expressions(seed)
        expr, values = maker.make(maker.random.randint(1, 5))
        assert maker.known(expr)[1] == values, seed
        for end, holds in zip(bounds(expr), (operator.le, operator.ge), strict=True):
            assert end is None or all(map(holds, maker.known(end)[1], values)), seed
        assert not is_nonnegative(expr) or min(values) >= 0, seed
        assert not is_multiple(expr, 4) or not any(value % 4 for value in values), seed

        var = maker.random.choice(maker.variables)
        other, replaced = maker.apply(operator.mod, maker.make(2), maker.known(var.extent))
        moved = [
            evaluate(expr, at | {var: v}) for at, v in zip(maker.points, replaced, strict=True)
        ]
        assert maker.known(substitute(expr, {var: other}))[1] == moved, seed


@pytest.mark.parametrize("shape", ["2 3 4", "n 3 4", "2 n m", "n 1 m 6", "1 1", "n n n"])
def test_a_reshape_and_its_inverse_cancel(shape):
    sizes = [index(int(s)) if s.isdigit() else Size(INDEX, (), s) for s in shape.split()]
    indices = [index(0) if size.constant == 1 else variable(size) for size in sizes]
    assert delinearize(linearize(indices, sizes), sizes) == indices
    offset = variable(product(sizes)) if product(sizes).constant != 1 else index(0)
    assert linearize(delinearize(offset, sizes), sizes) is offset
