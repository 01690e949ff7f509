"""The expressions for scans and sorts, which compute all the elements of a row together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from spirvana.schedule.expr.algebra import Expr
from spirvana.schedule.expr.nodes import Loop


class RowLoop(Loop):
    """The element at `position` of a row that is made from the terms for all steps of `var`.

    It is never fused into a reader, so `position` stays a loop of its own job.
    """

    __slots__ = ()

    @property
    def position(self) -> Expr:
        return self.args[1]


class Scan(RowLoop):
    """Combines `term` over `var` up to `position`, with the associative op named `data`."""

    __slots__ = ()
    data: str

    @property
    def term(self) -> Expr:
        return self.args[2]


class SortTile(NamedTuple):
    """Each of `threads` takes `share` records."""

    threads: int
    share: int

    @property
    def size(self) -> int:
        return self.threads * self.share


class Sorted(RowLoop):
    """One `word` of the record at `position`, after a step of a stable sort.

    A record is some words of `i32`: a key, with its most significant word first, and then the
    position that the record had before the sort.
    """

    __slots__ = ()
    data: SortTile

    @property
    def word(self) -> Expr:
        return self.args[2]

    @property
    def run(self) -> Expr:
        return self.args[3]

    @property
    def record(self) -> Sequence[Expr]:
        return self.args[4:]


class SortedTiles(Sorted):
    """Each tile of the row is sorted by itself, and only its first `run` records are kept."""

    __slots__ = ()


class MergedRuns(Sorted):
    """The row consists of sorted runs of `run` records, whole tiles. They are merged in pairs."""

    __slots__ = ()
