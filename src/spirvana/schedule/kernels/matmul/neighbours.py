"""The tilings that lie one step from those of the model's tables. Only a tuner tries them."""

from __future__ import annotations

from collections.abc import Iterator

from spirvana.schedule.kernels.matmul.cooperative import CooperativeTiling
from spirvana.schedule.kernels.matmul.registers import RegisterTiling

# A step doubles or halves some fields together.
_REGISTER_STEPS = [
    "rows",
    "columns",
    "depth",
    "thread_rows",
    "thread_columns",
    "buffers",
    "rows thread_rows",
    "columns thread_columns",
    "depth threads_deep",
]
_COOPERATIVE_STEPS = [
    "rows",
    "columns",
    "depth",
    "subgroups_down",
    "subgroups_across",
    "rows subgroups_down",
    "columns subgroups_across",
    "depth subgroups_deep",
]
_VECTOR = 4  # A thread's rows and columns, and the depth, come in vectors of this width.
_LEAST_THREADS = 32
_MOST_SIDE = 256


def neighbours(
    tiling: RegisterTiling | CooperativeTiling,
) -> Iterator[RegisterTiling | CooperativeTiling]:
    """Each is well formed, but may be too large for a target."""
    is_cooperative = isinstance(tiling, CooperativeTiling)
    if isinstance(tiling, CooperativeTiling):
        yield tiling._replace(lags=not tiling.lags)
    for step in _COOPERATIVE_STEPS if is_cooperative else _REGISTER_STEPS:
        for halves in (1, 4):
            fields = {name: getattr(tiling, name) * halves // 2 for name in step.split()}
            other = tiling._replace(**fields)
            if all(fields.values()) and _is_well_formed(other):
                yield other


def _is_well_formed(tiling: RegisterTiling | CooperativeTiling) -> bool:
    if max(tiling.rows, tiling.columns) > _MOST_SIDE:
        return False
    if isinstance(tiling, CooperativeTiling):
        return all(tiling.block())
    return (
        _VECTOR <= tiling.thread_rows <= tiling.rows
        and _VECTOR <= tiling.thread_columns <= tiling.columns
        and tiling.depth >= max(_VECTOR, tiling.threads_deep)
        and tiling.buffers <= 2
        and tiling.threads >= _LEAST_THREADS
    )
