"""Runs one plan on one device, on arrays that are already there."""

import itertools
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from spirvana.errors import ExecutionError
from spirvana.plan import Plan
from spirvana.runtime.backend import Memory
from spirvana.runtime.calling import arguments
from spirvana.runtime.calling.families import Family, Replay
from spirvana.runtime.calling.state import BoundState, State
from spirvana.runtime.calling.walker import Call, Walker
from spirvana.runtime.devices.arrays import DeviceArray
from spirvana.runtime.devices.assertions import StatusLog
from spirvana.runtime.devices.device import Device
from spirvana.runtime.devices.pool import Lease
from spirvana.runtime.devices.verdicts import Verdict
from spirvana.runtime.execution.interpreter import IndexWidthError
from spirvana.runtime.execution.trace import UntraceableError
from spirvana.runtime.requirements import check_kernel

_MAX_TRACES = 512
_MAX_FAMILIES = 64
# A signature that comes this often in a row gets a faster trace, with its numbers built in.
_REPEATS_BEFORE_SPECIALIZING = 16


class Outcome(NamedTuple):
    """The results, for each array argument whether it was written, and whether the call failed."""

    results: list[Any]
    written: Sequence[bool]
    verdict: Verdict | None = None


# A named tuple's own constructor is a Python function, and a tenth of a repeated call's time.
_new_outcome = tuple.__new__


def _print(text: str) -> None:
    sys.stdout.write(text)


class Runner:
    """Keeps a plan's traces. Programs that differ only in their state share one."""

    def __init__(self, plan: Plan, device: Device, output: Callable[[str], None] = _print) -> None:
        self.plan = plan
        self.device = device
        # Gives the runner for calls whose sizes are past this plan's indices.
        self.wide: Callable[[], Runner] | None = None
        self._engine = engine = device.engine
        # By signature. `None` marks a call that cannot be traced.
        self._replays: dict[tuple[Any, ...], Replay | None] = {}
        self._families: dict[tuple[Any, ...], Family] = {}
        self._is_array = [parameter.kind != "scalar" for parameter in plan.parameters]
        self._latest_general: Replay | None = None
        self._repeats = 0
        self._own_state: BoundState | None = None
        with engine.lock:
            for kernel in plan.kernels:
                check_kernel(kernel, engine.backend)
            self._walker = Walker(plan, device, output)
            engine.pool.caches.add(self)

    def clear(self) -> None:
        """Drops the traces, and with them the memory of intermediate results."""
        self._replays.clear()
        self._families.clear()
        self._latest_general = None

    def upload_weights(self) -> None:
        """Does now what the first call would do."""
        with self._engine.lock:
            self._walker.upload_weights()

    def bind(self, state: State | None = None) -> BoundState:
        """The given state, or a fresh one, with all that this plan needs of it."""
        return BoundState(State(self.device) if state is None else state, self._walker.state)

    def run(
        self, values: Sequence[Any], grid: Any, specialization: Any, state: BoundState | None = None
    ) -> Outcome | None:
        """Enqueues a call, unless an array is on the host or is a slice.

        A signature is checked when it is first seen, so a repeated call costs two look-ups.
        """
        if len(values) != len(self._is_array):
            arguments.check_count(self.plan, len(values))
        signature: list[Any] = []
        leases: list[Lease] = []
        memories: list[Memory] = []
        for value, is_array in zip(values, self._is_array, strict=False):
            if not is_array:
                signature.append(self._scalar_key(len(signature), value))
            elif type(value) is DeviceArray:
                signature.append(value.array_type.key)
                leases.append(lease := value.lease)
                memories.append(lease.memory)
            else:
                return None
        if len(set(memories)) != len(memories):
            signature.append(tuple(map(memories.index, memories)))
        if grid is not None:
            signature.append(("grid", arguments.grid_size(self.plan, grid)))
        if specialization is not None:
            signature.append(repr(arguments.specialization_values(self.plan, specialization)))
        key = tuple(signature)
        log = self._walker.log
        with self._engine.lock:
            if state is None:
                state = self._own_state = self._own_state or self.bind()
            if log and log.is_in_call:
                self._abandon_call(log)
            # Under the lock, since another thread's call may just be writing to an argument.
            causes: list[Verdict] = []
            for holder in (*leases, state.holder):
                if holder.verdict and (doubt := holder.doubt()):
                    causes.append(doubt)
            try:
                replay = self._replays.get(key) or self._prepare(key, values, grid, specialization)
            except IndexWidthError:
                if self.wide is None:
                    raise
                wide = self.wide()
                return wide.run(values, grid, specialization, wide.bind(state.state))
            if replay and replay.values and self._keeps_coming(replay):
                call = self._walker.checked(values, grid, specialization)
                replay = self._replays[key] = Replay(self._walker.trace(call))
            try:
                if log:
                    log.is_in_call = True
                if replay:
                    trace, symbol_values = replay
                    results = trace.replay(state.memories, memories, symbol_values)
                    written, writes_state = trace.written, trace.writes_state
                else:
                    call = self._walker.checked(values, grid, specialization)
                    results, written, writes_state = self._walker.run_eagerly(
                        call, state.leases, causes
                    )
            except ExecutionError:
                if log:
                    log.recount()
                # A failed assertion is the likely cause of what went wrong after it.
                self._walker.check_assertions(causes)
                raise
            except BaseException:
                if log:
                    self._abandon_call(log)
                raise
            if not (log or causes):
                return _new_outcome(Outcome, (results, written, None))
            verdict = self._engine.assertions.after_call(log, causes)
            for result in results:
                if type(result) is DeviceArray:
                    result.lease.verdict = verdict
            for lease in itertools.compress(leases, written):
                lease.note_update(verdict)
            if writes_state:
                state.holder.note_update(verdict)
            return _new_outcome(Outcome, (results, written, verdict))

    def _abandon_call(self, log: StatusLog) -> None:
        """Ends a call that stopped anywhere, so that the next is not blamed for its work."""
        log.recount()
        log.collect()
        self._engine.assertions.after_call(log, ())

    def _keeps_coming(self, general: Replay) -> bool:
        self._repeats = self._repeats + 1 if general is self._latest_general else 0
        self._latest_general = general
        return self._repeats == _REPEATS_BEFORE_SPECIALIZING

    def _scalar_key(self, position: int, value: Any) -> int | str:
        if type(value) is int:
            return value
        if type(value) is not float:
            value = [arguments.scalar(position, self.plan.parameters[position], value)]
        return repr(value)  # Tells -0.0 from 0.0, and makes NaN equal to itself.

    def _prepare(
        self, key: tuple[Any, ...], values: Sequence[Any], grid: Any, specialization: Any
    ) -> Replay | None:
        """Finds or makes the trace for a signature that is new."""
        if key in self._replays:
            return None
        kinds, numbers = self._kinds_and_numbers(values)
        family_key = (*kinds, *key[len(values) :])
        family = self._families.get(family_key) or Family()
        replay = family.find(numbers)
        if replay is None:
            call = self._walker.checked(values, grid, specialization)
            try:
                replay = family.add(numbers, lambda x: self._walker.trace(_with_numbers(call, x)))
            except UntraceableError:
                pass
            else:
                _remember(self._families, family_key, family, _MAX_FAMILIES)
        _remember(self._replays, key, replay, _MAX_TRACES)
        return replay

    def _kinds_and_numbers(self, values: Sequence[Any]) -> tuple[list[str], list[float]]:
        """Splits a call into its sizes and real scalars, and all else."""
        kinds: list[str] = []
        numbers: list[Any] = []
        for position, value in enumerate(values):
            if self._is_array[position]:
                kinds.append(value.array_type.kind)
                numbers += value.array_type.shape
                continue
            scalar = arguments.scalar(position, self.plan.parameters[position], value)
            if isinstance(scalar, int | float):
                numbers.append(scalar)
            else:
                kinds.append(repr(scalar))
        return kinds, numbers


def _with_numbers(call: Call, numbers: Sequence[Any]) -> Call:
    """The call with these in place of the numbers that `_kinds_and_numbers` took from it."""
    rest = iter(numbers)
    values = []
    for value in call.values:
        if isinstance(value, arguments.ArrayArgument):
            value = value._replace(shape=tuple(next(rest) for _ in value.shape))
        elif isinstance(value, int | float):
            value = next(rest)
        values.append(value)
    return call._replace(values=values)


def _remember(cache: dict[Any, Any], key: Any, value: Any, capacity: int) -> None:
    if key not in cache and len(cache) >= capacity:
        del cache[next(iter(cache))]
    cache[key] = value
