"""Buffer device addresses.

An address is the number of an allocation times 2⁴⁰, plus an offset. So the simulator knows which
allocation a pointer belongs to even when arithmetic has taken it past either end.

A `PhysicalStorageBuffer` pointer is held as that 64-bit integer, so that it can be stored, cast and
compared like one. It becomes a `Pointer` only for an access.
"""

from __future__ import annotations

from itertools import count
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import numpy as np

from spirvana.runtime.sim.values import Array, Component, Pointer, Poisoned, split

if TYPE_CHECKING:
    from spirvana.runtime.sim.machine import Batch
    from spirvana.runtime.sim.memory import ByteStore

PHYSICAL = "PhysicalStorageBuffer"
OFFSET_BITS = 40


class AddressSpace:
    """The allocations of one simulator whose address somebody has asked for."""

    def __init__(self) -> None:
        self._allocations: WeakValueDictionary[int, ByteStore] = WeakValueDictionary()
        self._numbers = count(1)

    def address_of(self, allocation: ByteStore, used: int) -> int:
        if not allocation.address:
            allocation.address = next(self._numbers) << OFFSET_BITS
            self._allocations[allocation.address] = allocation
        allocation.addressable = max(allocation.addressable, used)
        return allocation.address

    def find(self, base: int) -> ByteStore | None:
        """None also once the allocation has been freed, or reused for another array."""
        allocation = self._allocations.get(base)
        return allocation if allocation and allocation.address == base else None


def to_pointer(machine: Batch, address: Component) -> Pointer:
    data, cause = split(address)
    signed = np.asarray(data).view(np.int64)
    # The nearest base, so that an address just before an allocation still counts as its.
    bases = (signed + (1 << OFFSET_BITS - 1)) >> OFFSET_BITS << OFFSET_BITS
    distinct = np.unique(machine.lanes.pick(bases) if bases.ndim else bases).tolist()
    masks = {machine.launch.memory_at(base): bases == base for base in distinct}
    offset = signed - bases
    memory = masks if len(masks) > 1 else next(iter(masks))
    return Pointer(memory, Poisoned(offset, cause) if type(address) is Poisoned else offset)


def to_address(machine: Batch, pointer: Pointer) -> Component:
    address: Array
    address, cause = split(pointer.offset)
    for memory, mask in pointer.masks().items():
        address = address + np.where(mask, memory.address, 0)
    return machine.poison(np.asarray(address, np.int64).view(np.uint64)[()], cause)
