"""Passes slices of device arrays to a call, whose kernels can only bind a memory from its start."""

import itertools
from collections.abc import Sequence
from typing import Any

from spirvana.errors import InvalidError
from spirvana.plan import Parameter
from spirvana.runtime.backend import CopyBytes, Discard
from spirvana.runtime.devices.arrays import DeviceArray, DeviceSlice
from spirvana.runtime.devices.device import Device
from spirvana.runtime.devices.pool import Lease, padded
from spirvana.runtime.devices.verdicts import Verdict


class Slices:
    """Replaces each slice among `values` by an array of its own. The caller holds the lock."""

    def __init__(self, device: Device, parameters: Sequence[Parameter], values: list[Any]) -> None:
        self._engine = device.engine
        arrays = {
            at: value
            for at, value in enumerate(values)
            if isinstance(value, DeviceArray) and parameters[at].kind != "scalar"
        }
        self._copies: dict[int, tuple[DeviceSlice, Lease]] = {}
        slices = {at: array for at, array in arrays.items() if isinstance(array, DeviceSlice)}
        if slices:
            _check_overlaps({at: x for at, x in arrays.items() if parameters[at].kind != "tensor"})
        leases = [array.lease for array in arrays.values()]
        copies: dict[tuple[Any, ...], Lease] = {}
        for at, part in slices.items():
            # Kernels may write to the padding after an array, so a slice must have none.
            is_prefix = part.byte_offset == 0 and padded(part.nbytes) == part.nbytes
            # The call's own check refuses an array of another device.
            if part.device is not device or (is_prefix and leases.count(part.lease) == 1):
                values[at] = DeviceArray(part.array_type, part.lease)
                continue
            if _extent(part) not in copies:
                copies[_extent(part)] = self._copy(part)
            self._copies[at] = part, copies[_extent(part)]
            values[at] = DeviceArray(part.array_type, copies[_extent(part)])

    def write_back(self, written: set[int], verdict: Verdict | None) -> None:
        for at, (part, copy) in self._copies.items():
            if at in written and part.nbytes:
                back = CopyBytes(copy.memory, 0, part.lease.memory, part.byte_offset, part.nbytes)
                self._engine.backend.run([back])
                if verdict:
                    part.lease.note_update(verdict)

    def _copy(self, part: DeviceSlice) -> Lease:
        copy = self._engine.pool.lease(part.nbytes)
        copy.verdict = part.lease.doubt()
        if part.nbytes:
            there = CopyBytes(part.lease.memory, part.byte_offset, copy.memory, 0, part.nbytes)
            self._engine.backend.run([Discard(copy.memory), there])
        return copy


def _extent(array: DeviceArray) -> tuple[Lease, int, int]:
    return array.lease, array.byte_offset, array.byte_offset + array.nbytes


def _check_overlaps(memrefs: dict[int, DeviceArray]) -> None:
    for first, second in itertools.combinations(memrefs, 2):
        lease, start, end = _extent(memrefs[first])
        other_lease, other_start, other_end = _extent(memrefs[second])
        overlap = lease is other_lease and max(start, other_start) < min(end, other_end)
        if overlap and (start, end) != (other_start, other_end):
            raise InvalidError(
                f"the memref arguments {first} and {second} overlap in part; "
                "pass the same slice twice, or separate ones"
            )
