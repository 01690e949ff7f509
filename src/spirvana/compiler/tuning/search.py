"""Shares a budget of time among a program's problems, and finds the fastest option of each."""

import gc
import logging
import statistics
import time
import warnings
from collections.abc import Sequence

from spirvana.compiler.tuning.bench import Bench, Contender
from spirvana.compiler.tuning.winners import Winners
from spirvana.errors import ExecutionError, UnsupportedError
from spirvana.runtime.backend import OutOfMemoryError
from spirvana.runtime.devices.device import Device
from spirvana.runtime.progress import progress
from spirvana.schedule.trials import Trial

MOST_OPTIONS = 24
# An option replaces the default only if it is this much faster in all rounds but one.
LEAST_GAIN = 1.03
_ROUNDS = 7
_FINALISTS = 2

_log = logging.getLogger("spirvana.tuning")


def tune_all(trials: Sequence[Trial], device: Device, winners: Winners, seconds: float) -> float:
    """Tunes the trials that have no winner yet, in order. Returns the seconds that are left."""
    end = time.perf_counter() + seconds
    pending = [trial for trial in trials if winners.get(trial.problem, trial.options) is None]
    # Trying an option costs mostly its compilation, so a light problem gets more than its share.
    weights = [trial.work**0.25 for trial in pending]
    with progress(f"tuning for {device.name}", len(pending)) as advance:
        for position, trial in enumerate(pending):
            now = time.perf_counter()
            if now >= end:
                _log.info("the budget is spent; %d problems are left", len(pending) - position)
                break
            share = (end - now) * weights[position] / sum(weights[position:])
            try:
                winners.put(trial.problem, trial.options, _best(trial, device, now + share))
            except (ExecutionError, OutOfMemoryError, UnsupportedError) as error:
                # The made-up inputs may fail the program's own assertions, or not fit.
                _log.info("%s: not tuned: %s", trial.problem, error)
            gc.collect()  # The collector is paused while compiling, and each option leaves IR.
            advance(1)
    return end - time.perf_counter()


def _best(trial: Trial, device: Device, deadline: float) -> int:
    """Searches on the heaviest job. The winner must then beat the default on all of them."""
    heaviest, *others = sorted(trial.specimens, key=lambda specimen: -specimen.work)
    bench = Bench(heaviest, device)
    contenders = []
    for option in range(1, min(len(trial.options), MOST_OPTIONS)):
        if contender := _checked(trial, bench, option):
            contenders.append(contender)
        if time.perf_counter() >= deadline:
            break
    bench.warm_up()
    contenders.sort(key=bench.seconds)
    finalists = [bench.default, *contenders[:_FINALISTS]]
    times = _in_turns(bench, finalists)
    fastest = min(range(len(finalists)), key=lambda at: statistics.median(times[at]))
    is_clear = _wins(times[fastest], times[0], LEAST_GAIN) >= _ROUNDS - 1
    winner = finalists[fastest].option if is_clear else 0
    for specimen in others:
        if winner and not _is_no_slower(trial, Bench(specimen, device), winner):
            winner = 0
    before, after = statistics.median(times[0]), statistics.median(times[fastest])
    outcome = f"{after * 1e6:.1f} µs by {trial.options[winner]}" if winner else "none is faster"
    _log.info(
        "%s: %.1f µs; of %d others, %s", trial.problem, before * 1e6, len(contenders), outcome
    )
    return winner


def _is_no_slower(trial: Trial, bench: Bench, option: int) -> bool:
    contender = _checked(trial, bench, option)
    if contender is None:
        return False
    bench.warm_up()
    before, after = _in_turns(bench, [bench.default, contender])
    return _wins(after, before, gain=1) > _ROUNDS // 2


def _wins(times: Sequence[float], rivals: Sequence[float], gain: float) -> int:
    return sum(own * gain <= rival for own, rival in zip(times, rivals, strict=True))


def _checked(trial: Trial, bench: Bench, option: int) -> Contender | None:
    """None for an option that cannot run here, or that gives other results."""
    try:
        contender = bench.contender(option)
        if bench.agrees(contender):
            return contender
    except (OutOfMemoryError, UnsupportedError):
        return None
    warnings.warn(
        f"two schedules of '{trial.problem}' disagree: {trial.options[0]} and "
        f"{trial.options[option]}. Spirvana or the driver is at fault; please report this "
        "with the output of `spirvana devices --check`",
        RuntimeWarning,
        stacklevel=1,
    )
    return None


def _in_turns(bench: Bench, contenders: Sequence[Contender]) -> list[tuple[float, ...]]:
    """The times of each. They take turns, so that a change of clock rate or load hits all alike."""
    rounds = [[bench.seconds(each) for each in contenders] for _ in range(_ROUNDS)]
    return list(zip(*rounds, strict=True))
