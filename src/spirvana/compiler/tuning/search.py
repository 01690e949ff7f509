"""Shares a budget of time among a program's problems, and finds the fastest option of each."""

import gc
import logging
import math
import os
import statistics
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress

from spirvana.compiler.tuning.bench import Bench, Contender, Deadline, OutOfTimeError
from spirvana.compiler.tuning.order import Order
from spirvana.compiler.tuning.winners import Outcome, Winners
from spirvana.errors import ExecutionError, UnsupportedError
from spirvana.runtime.backend import OutOfMemoryError
from spirvana.runtime.devices.device import Device
from spirvana.runtime.progress import progress
from spirvana.schedule.kernels.choices import Picks
from spirvana.schedule.trials import Specimen, Trial

MOST_OPTIONS = 48
LEAST_GAIN = 1.03
_BATCH = 12  # The most options that are built side by side, and timed in turns.
_FINALISTS = 3
_GRACE = 0.1  # The part of the budget by which the last search may overrun, rather than be lost.
_SCREENING_ROUNDS, _FINAL_ROUNDS, _CONFIRMING_ROUNDS = 2, 4, 8
# The measurements after the search: the finalists and the incumbent, and then two.
_LAST_MEASUREMENTS = (_FINALISTS + 1) * _FINAL_ROUNDS + 2 * _CONFIRMING_ROUNDS

_log = logging.getLogger("spirvana.tuning")


def tune_all(
    trials: Sequence[Trial], device: Device, winners: Winners, budget: float, seconds: float
) -> float:
    """Tunes the trials in order, in the `seconds` that are left of `budget`. Returns the rest."""
    end = time.perf_counter() + seconds

    def is_pending(trial: Trial) -> bool:
        outcome = winners.outcomes(trial.kernel).get(trial.problem)
        return outcome is None or outcome.budget < budget

    pending = list(filter(is_pending, trials))
    # Trying an option costs mostly its compilation, so a light problem gets more than its due.
    weights = [trial.work**0.5 for trial in pending]
    with progress(f"tuning for {device.name}", len(pending)) as advance:
        for position, trial in enumerate(pending):
            now = time.perf_counter()
            if now >= end:
                _log.info("the budget is spent; %d problems are left", len(pending) - position)
                break
            share = (end - now) * weights[position] / sum(weights[position:])
            picks = winners.picks(trial.kernel)
            outcome = Outcome(picks.get(trial.problem), budget)
            try:
                search = _Search(trial, device, picks, end)
                winner, is_whole = search.run(now + share, grace=_GRACE * budget)
                outcome = Outcome(winner or outcome.winner, math.inf if is_whole else budget)
            except OutOfTimeError:
                _log.info("%s: the budget is spent", trial.problem)
                if position:  # Next time the others are done, and it gets more.
                    continue
            except (ExecutionError, OutOfMemoryError, UnsupportedError) as error:
                # The made-up inputs may fail the program's own assertions, or not fit.
                _log.info("%s: not tuned: %s", trial.problem, error)
            winners.put(trial.kernel, trial.problem, outcome)
            gc.collect()  # The collector is paused while compiling, and each option leaves IR.
            advance(1)
    return end - time.perf_counter()


class _Search:
    """Looks for an option that beats the incumbent: the default, or an earlier winner.

    The fastest of many is partly the luckiest. So the measurements that pick an option never count
    as its proof: it must win again, in new ones.
    """

    def __init__(self, trial: Trial, device: Device, picks: Picks, end: float) -> None:
        self._trial = trial
        self._device = device
        self._picks = picks
        self._deadline = Deadline(end)
        picked = picks.get(trial.problem, "")
        self._incumbent = picked if picked in trial.options else next(iter(trial.options))
        self._benches: dict[int, Bench] = {}

    def run(self, due: float, grace: float) -> tuple[str | None, bool]:
        """The winner if there is one, and whether the search ended before it was `due`."""
        start = time.perf_counter()
        bench = self._bench(0)
        option_seconds = time.perf_counter() - start
        measuring = bench.measurement_seconds * _LAST_MEASUREMENTS
        building = 2 * option_seconds * (len(self._trial.specimens) - 1)
        due = min(due - measuring, self._deadline.end + grace - measuring - building)
        gains: dict[Contender, float] = {}
        is_whole = False
        # One slow build may use up the time. What was found before it still gets its final.
        with suppress(OutOfTimeError):
            is_whole = self._screen(bench, gains, due, option_seconds)
        self._deadline.end = max(self._deadline.end, time.perf_counter()) + grace
        hopeful = [each for each in gains if gains[each] > 1]
        finalists = sorted(hopeful, key=gains.__getitem__, reverse=True)[:_FINALISTS]
        finals = dict(zip(finalists, bench.gains(finalists, _FINAL_ROUNDS), strict=True))
        finalists.sort(key=lambda each: statistics.median(finals[each]), reverse=True)
        winner, verdict = None, "none is faster"
        for finalist in finalists:
            gain = statistics.median(finals[finalist])
            if gain >= LEAST_GAIN and self._is_confirmed(finalist):
                winner, verdict = finalist.option, f"{gain:.2f} times as fast by {finalist.option}"
                break
        problem, microseconds = self._trial.problem, bench.incumbent_seconds * 1e6
        _log.info("%s: %.1f µs; of %d others, %s", problem, microseconds, len(gains), verdict)
        return winner, is_whole

    def _screen(
        self, bench: Bench, gains: dict[Contender, float], due: float, option_seconds: float
    ) -> bool:
        """Notes a first estimate of each option's gain. Returns whether there was time for all."""
        order = Order(self._trial.options, self._trial.ranked, self._incumbent)
        cores = max(os.cpu_count() or 0, 2)
        left, fastest = min(MOST_OPTIONS, len(self._trial.options) - 1), None
        while left:
            start = time.perf_counter()
            fitting = int((due - start) / option_seconds)
            if fastest is None:  # Side by side, so many take hardly longer than one.
                fitting = max(fitting, cores // 2)
            if fitting < 1:
                return False
            options = order.take(min(fitting, cores, _BATCH, left), fastest)
            contenders = self._checked(bench, options)
            rounds = bench.gains(contenders, _SCREENING_ROUNDS)
            gains.update(zip(contenders, map(statistics.median, rounds), strict=True))
            best = max(gains, key=gains.__getitem__, default=None)
            fastest = best.option if best and gains[best] > 1 else self._incumbent
            left -= len(options)
            option_seconds = (time.perf_counter() - start) / len(options)
        return True

    def _is_confirmed(self, finalist: Contender) -> bool:
        """It gains in all rounds but one, and does not lose at the other samples of its sizes."""
        (gains,) = self._bench(0).gains([finalist], _CONFIRMING_ROUNDS)
        if statistics.median(gains) < LEAST_GAIN or sorted(gains)[1] <= 1:
            return False
        for number in range(1, len(self._trial.specimens)):
            bench = self._bench(number)
            measured = bench.gains(self._checked(bench, [finalist.option]), _FINAL_ROUNDS)
            if not measured or statistics.median(measured[0]) < 1:
                return False
        return True

    def _bench(self, number: int) -> Bench:
        if number not in self._benches:
            specimen = self._trial.specimens[number]
            incumbent = self._contender(specimen, self._incumbent)
            self._benches[number] = Bench(specimen, incumbent, self._deadline)
        return self._benches[number]

    def _contender(self, specimen: Specimen, option: str) -> Contender:
        self._deadline.check()
        module = specimen.module({**self._picks, self._trial.problem: option})
        return Contender(option, module, self._device)

    def _checked(self, bench: Bench, options: Sequence[str]) -> list[Contender]:
        """Leaves out the options that cannot run here, or that give other results."""
        compiled = []
        for option in options:
            with suppress(UnsupportedError):
                compiled.append(self._contender(bench.specimen, option))
        with suppress(UnsupportedError):  # The one at fault says so again when it is run.
            bench.build(compiled)
        checked = []
        for contender in compiled:
            with suppress(OutOfMemoryError, UnsupportedError):
                if bench.agrees(contender):
                    checked.append(contender)
                else:
                    self._warn_of(contender.option)
        return checked

    def _warn_of(self, option: str) -> None:
        warnings.warn(
            f"two schedules of '{self._trial.problem}' disagree: {self._incumbent} and {option}. "
            "Spirvana or the driver is at fault; please report this with the output of "
            "`spirvana devices --check`",
            RuntimeWarning,
            stacklevel=1,
        )
