"""Decides how the threads of a matrix-vector product share its rows."""

from __future__ import annotations

from typing import NamedTuple

from spirvana.schedule.graph.matvec import Matvec
from spirvana.schedule.kernels.builder import is_narrow
from spirvana.schedule.kernels.matvec.runs import Run
from spirvana.schedule.kernels.variants import compute_units, has_few_registers, usual_threads
from spirvana.target import Target

_LOADS = 4  # Of weights, that a thread starts at once.
_WEIGHTS = 64  # In the code of one step. Longer code would wait for the instruction cache.
_MOST_STEPS = 8
_LEAST_USE = 0.7  # The share of a team's runs that must lie inside the row.
_UNKNOWN_SUBGROUP = 32
_LIGHT_RUN = 8  # The registers of a longer run, or of many, leave room for fewer workgroups.
_MEMORY_SHARE = (
    12  # The sums take at most this part of workgroup memory, since kernels are bundled.
)


class Sharing(NamedTuple):
    """A team spans the depth, and takes `rows` rows in each of its `steps`."""

    team: int
    rows: int
    steps: int
    batch: int  # The runs of one row that a thread loads at once. If all, it holds its vector.


def sharings(problem: Matvec, run: Run, target: Target) -> list[Sharing]:
    """The favourite first."""
    runs = problem.depth // run.length
    if is_narrow(target):  # Barriers are dear on a CPU, so a team is one subgroup.
        largest = target.subgroup_size or 1
    else:  # Without subgroups, one thread adds up a whole team's sums.
        largest = usual_threads(target) if target.subgroup_size else _UNKNOWN_SUBGROUP
    sizes = [1 << power for power in reversed(range(largest.bit_length()))]
    teams = [size for size in sizes if runs >= _LEAST_USE * size * -(-runs // size)]
    most_loads = _LOADS // 2 if has_few_registers(target) else _LOADS
    loads = max(min(most_loads, _WEIGHTS // run.length) // len(problem.terms), 1)
    if is_narrow(target):
        return [Sharing(teams[0], min(max(loads, 2), teams[0]), 1, 1)]
    options = [
        _sharing(problem, run, target, team, loads * more, filling)
        for team in teams[:2]
        for more in (1, 2)
        for filling in (1, 2, _MOST_STEPS)
    ]
    return list(dict.fromkeys(options))


def _sharing(
    problem: Matvec, run: Run, target: Target, team: int, loads: int, filling: int
) -> Sharing:
    """With enough steps that the workgroups fill the device about `filling` times."""
    threads, chunks = usual_threads(target), -(-problem.depth // (run.length * team))
    if 4 * chunks * run.length > target.max_registers + 1:
        rows = min(loads, 2, team)
        return Sharing(team, rows, 1, min(max(2 * loads // rows, 1), chunks - 1) or 1)
    rows = min(max(loads // chunks, 1), team)
    resident = 4 if run.length <= _LIGHT_RUN and chunks <= _LOADS else 2
    wanted = threads // team * rows * compute_units(target) * resident * filling
    lanes = min(team, target.subgroup_size or 1)
    step_bytes = threads // lanes * rows * len(problem.terms) * 4
    room = target.max_workgroup_memory // _MEMORY_SHARE // step_bytes
    steps = min(-(-problem.rows // wanted), _MOST_STEPS, team // rows, room)
    return Sharing(team, rows, max(steps, 1), chunks)
