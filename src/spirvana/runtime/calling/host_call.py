"""A call with arrays on the host: upload, run, and bring back results and updated memrefs."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spirvana.errors import InvalidError
from spirvana.runtime.calling import arguments
from spirvana.runtime.calling.runner import Runner
from spirvana.runtime.calling.slices import Slices
from spirvana.runtime.calling.state import BoundState
from spirvana.runtime.devices.arrays import DeviceArray, array_type
from spirvana.runtime.devices.host_arrays import packed
from spirvana.runtime.devices.pool import Lease

# How hard NumPy may try to prove that two strided arrays are disjoint.
_OVERLAP_WORK = 100_000


class _Mutable(NamedTuple):
    position: int
    host: NDArray[Any]
    copy: DeviceArray


def call_from_host(
    runner: Runner,
    values: Sequence[Any],
    grid: Any,
    specialization: Any,
    state: BoundState | None = None,
) -> list[Any]:
    """Returns device arrays if any argument is one, else NumPy arrays."""
    plan, device = runner.plan, runner.device
    arguments.check_count(plan, len(values))
    positions = [at for at, parameter in enumerate(plan.parameters) if parameter.kind != "scalar"]
    hosts = {
        at: arguments.host_array(at, plan.parameters[at], values[at])
        for at in positions
        if not isinstance(values[at], DeviceArray)
    }
    with device.engine.lock:
        uploaded, mutable = _upload(runner, values, hosts)
        slices = Slices(device, plan.parameters, uploaded)
        outcome = runner.run(uploaded, grid, specialization, state)
        assert outcome is not None
        written = set(itertools.compress(positions, outcome.written))
        _check_updates(mutable, written)
        slices.write_back(written, outcome.verdict)
        for position, host, copy in mutable:
            if position in written:
                host[...] = np.asarray(copy)
        if len(hosts) < len(positions):
            return outcome.results
        results = [
            np.asarray(value, np.int64 if result.dtype == "index" else None)
            if isinstance(value, DeviceArray)
            else value
            for value, result in zip(outcome.results, plan.results, strict=True)
        ]
        device.engine.pool.release_abandoned()
        device.engine.backend.synchronize()
        device.engine.assertions.check(outcome.verdict)
    return results


def _upload(
    runner: Runner, values: Sequence[Any], hosts: dict[int, NDArray[Any]]
) -> tuple[list[Any], list[_Mutable]]:
    device, parameters = runner.device, runner.plan.parameters
    arrays = {at: arguments.narrowed(at, parameters[at], host) for at, host in hosts.items()}
    for position, array in arrays.items():
        arguments.check_array(position, parameters[position], array)
        device.engine.pool.check_size(array.nbytes)
    uploaded = list(values)
    mutable = []
    shared: dict[tuple[Any, ...], Lease] = {}
    for position, array in arrays.items():
        array = packed(array)
        is_tensor = parameters[position].kind == "tensor"
        identity = (position,) if is_tensor else (array.nbytes, *_identity(hosts[position]))
        if identity not in shared:
            shared[identity] = device.engine.upload(array)
        copy = DeviceArray(array_type(device, array.dtype, array.shape), shared[identity])
        uploaded[position] = copy
        if not is_tensor:
            mutable.append(_Mutable(position, hosts[position], copy))
    return uploaded, mutable


def _identity(array: NDArray[Any]) -> tuple[Any, ...]:
    """Equal for arrays of the same bytes in the same order."""
    layout = None if array.flags.c_contiguous else (array.shape, array.strides)
    return array.ctypes.data, array.nbytes, array.dtype.isnative, layout


def _check_updates(mutable: list[_Mutable], written: set[int]) -> None:
    """Refuses updates that cannot be made in place, before any is made."""
    for position, host, copy in mutable:
        if position not in written:
            continue
        if not host.flags.writeable:
            raise InvalidError(
                f"argument {position} is updated in place, so it must be a writable array"
            )
        for other in mutable:
            if other.copy.lease is not copy.lease and _overlap(host, other.host):
                raise InvalidError(
                    f"argument {position} is updated in place and overlaps argument "
                    f"{other.position} in part; pass the same array twice, or separate arrays"
                )


def _overlap(first: NDArray[Any], second: NDArray[Any]) -> bool:
    try:
        return bool(np.shares_memory(first, second, _OVERLAP_WORK))  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True
