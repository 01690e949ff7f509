"""The expression for attention: a sum of values, weighted by the softmax of their scores."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from spirvana.schedule.expr.algebra import Expr, Var
from spirvana.schedule.expr.nodes import Loop


class Unseen(Enum):
    """What a query gives whose scores are all -∞, as a predicate on the sum of its weights and 0.

    Where the predicate holds, the result is zero. Elsewhere it is the quotient, here 0 / 0.
    """

    NAN = "false"
    ZERO = "oeq"
    ZERO_EVEN_FOR_NAN = "ueq"  # For a model that replaces all weights that are NaN.


class Rounding(NamedTuple):
    unseen: Unseen
    narrows_weights: bool  # Whether the source rounds the weights to the type of the values.
    part_scale: float = 0
    """Set if the job's keys are already split. It is then a factor that `score` lacks."""


class Attention(Loop):
    """`Σ softmax(score) × value` over `var`, which counts the keys.

    `score` is an expression of `dot`, which stands for `Σ query × key` over `depth`. It holds the
    scale, and any mask or bias. All are `f32`.
    """

    __slots__ = ()
    data: Rounding

    @property
    def bound(self) -> Sequence[Expr]:
        return self.args[:3]

    @property
    def depth(self) -> Var:
        assert isinstance(self.args[1], Var)
        return self.args[1]

    @property
    def dot(self) -> Var:
        assert isinstance(self.args[2], Var)
        return self.args[2]

    @property
    def query(self) -> Expr:
        return self.args[3]

    @property
    def key(self) -> Expr:
        return self.args[4]

    @property
    def value(self) -> Expr:
        return self.args[5]

    @property
    def score(self) -> Expr:
        return self.args[6]

    def role(self, var: Expr) -> tuple[bool, bool]:
        """Whether the weights depend on `var`, and whether the keys or the values do.

        Only the first holds for a query's position, only the second for a column of the values,
        and both for a batch or a head.
        """
        in_weights = var in self.query.free | self.key.free | self.score.free
        return in_weights, var in self.key.free | self.value.free
