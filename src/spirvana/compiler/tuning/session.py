"""What one compilation does about tuning: use the stored winners, and perhaps find new ones."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from spirvana.errors import InvalidError
from spirvana.runtime import discovery
from spirvana.schedule.kernels.choices import TUNER, Decider, following

if TYPE_CHECKING:
    from spirvana.compiler.tuning.winners import Winners
    from spirvana.runtime.devices.device import Device
    from spirvana.schedule.expr.job import Job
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
        self._budget = DEFAULT_BUDGET if tune is True else float(tune)
        self._seconds = self._budget  # What is left of it.
        self._winners: dict[str, Winners | None] = {}  # By the target's name.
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
        if self._seconds > 0 and self.device and (winners := self._winners_for(target)):
            from spirvana.compiler.tuning.search import tune_all
            from spirvana.schedule.trials import trials_of

            trials = trials_of(tasks, target)
            self._seconds = tune_all(trials, self.device, winners, self._budget, self._seconds)

    def decider(self, jobs: Sequence[Job], target: Target) -> Decider | None:
        winners = self._winners_for(target)
        if winners is None:
            return None
        from spirvana.schedule.fingerprints import fingerprint

        picks = winners.picks(fingerprint(jobs))
        return following(picks) if picks else None

    def _winners_for(self, target: Target) -> Winners | None:
        """Asked for only during scheduling, by when the device is known."""
        if self.device is not None and target.name not in self._winners:
            from spirvana.compiler.tuning.winners import winners_on

            self._winners[target.name] = winners_on(self.device, target)
        return self._winners.get(target.name)
