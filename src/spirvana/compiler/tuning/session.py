"""What one compilation does about tuning: use the stored winners, and perhaps find new ones."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from spirvana.errors import InvalidError
from spirvana.runtime import discovery
from spirvana.schedule.kernels.choices import TUNER

if TYPE_CHECKING:
    from spirvana.compiler.tuning.winners import Winners
    from spirvana.runtime.devices.device import Device
    from spirvana.schedule.graph.tasks import Task
    from spirvana.target import Target

DEFAULT_BUDGET = 60.0


class Session:
    """`tune` is False, True, or a budget in seconds.

    Unless it is named or to be tuned on, the device is opened only if its target is asked for.
    """

    def __init__(self, device: discovery.Selector, tune: bool | float = False) -> None:
        if not isinstance(tune, int | float) or not 0 <= tune < math.inf:
            raise InvalidError(f"tune is True, False or a budget in seconds, but got {tune!r}")
        self._seconds = DEFAULT_BUDGET if tune is True else float(tune)
        self.device: Device | None = (
            discovery.device(device) if device is not None or tune else None
        )

    def device_target(self) -> Target:
        self.device = discovery.device(self.device)
        return self.device.target

    @contextmanager
    def active(self) -> Iterator[None]:
        """Goes around the compilation."""
        token = TUNER.set(self)
        try:
            yield
        finally:
            TUNER.reset(token)

    def survey(self, tasks: Sequence[Task], target: Target) -> None:
        if self._seconds > 0 and self.device and self._winners:
            from spirvana.compiler.tuning.search import tune_all
            from spirvana.schedule.trials import trials_of

            trials = trials_of(tasks, target)
            self._seconds = tune_all(trials, self.device, self._winners, self._seconds)

    def choose(self, problem: str, options: Sequence[str]) -> int:
        winner = self._winners.get(problem, options) if self._winners else None
        return winner or 0

    @cached_property
    def _winners(self) -> Winners | None:
        """Asked for only during scheduling, by when the device is known."""
        if self.device is None:
            return None
        from spirvana.compiler.tuning.winners import winners_on

        return winners_on(self.device)
