"""Runs the cases of an outside test suite in worker processes, each with a time limit."""

import multiprocessing
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import spirvana

KINDS = PASSED, ROUNDED, REFUSED, WRONG, CRASHED = (
    "passed",
    "rounded",
    "refused",
    "wrong",
    "crashed",
)


class RoundingError(AssertionError):
    """A result fails the suite's own check, but only in its last digits."""


class Verdict(NamedTuple):
    name: str
    kind: str
    detail: str = ""


def judge(name, check):
    """`check` raises AssertionError for a wrong value. A refusal is an error of our own."""
    try:
        check()
    except spirvana.Error as error:
        return Verdict(name, REFUSED, str(error))
    except RoundingError as error:
        return Verdict(name, ROUNDED, str(error))
    except AssertionError as error:
        is_ours = "spirvana" in last_frame(error).split(os.sep)
        return Verdict(name, CRASHED if is_ours else WRONG, f"{last_frame(error)} {error}")
    except Exception as error:
        return Verdict(name, CRASHED, f"{last_frame(error)} {error!r}")
    return Verdict(name, PASSED)


def last_frame(error):
    trace = error.__traceback__
    while trace.tb_next:
        trace = trace.tb_next
    return f"{trace.tb_frame.f_code.co_filename}:{trace.tb_lineno}"


def _work(checks, names, seconds, pipe):
    for name in names:
        signal.alarm(seconds)  # This ends the process, even while a driver is compiling.
        pipe.send(judge(name, checks[name]))


def _supervise(checks, names, seconds):
    """Replaces the worker whenever a case ends it."""
    verdicts, context = [], multiprocessing.get_context("fork")
    while len(verdicts) < len(names):
        ours, theirs = context.Pipe(duplex=False)
        worker = context.Process(
            target=_work, args=(checks, names[len(verdicts) :], seconds, theirs)
        )
        worker.start()
        while len(verdicts) < len(names) and (worker.is_alive() or ours.poll()):
            if ours.poll(0.5):
                verdicts.append(ours.recv())
                if verdicts[-1].kind != PASSED:
                    name, kind, detail = verdicts[-1]
                    print(f"{kind} {name}: {' '.join(detail.split())[:400]}", flush=True)
        worker.join()
        if len(verdicts) < len(names):
            verdicts.append(Verdict(names[len(verdicts)], CRASHED, f"exit code {worker.exitcode}"))
            print(*verdicts[-1], flush=True)
    return verdicts


def run_all(checks, jobs=1, seconds=120):
    """`checks` maps names to functions. Call this before any device is opened, since it forks."""
    names, start = list(checks), time.monotonic()
    with ThreadPoolExecutor(jobs) as pool:
        shares = pool.map(lambda job: _supervise(checks, names[job::jobs], seconds), range(jobs))
        verdicts = sorted(verdict for share in shares for verdict in share)
    counts = {kind: sum(v.kind == kind for v in verdicts) for kind in KINDS}
    print(f"{len(verdicts)} cases in {time.monotonic() - start:.0f} s: {counts}", file=sys.stderr)
    return verdicts
