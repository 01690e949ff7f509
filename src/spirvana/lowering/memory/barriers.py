"""Barriers, and what they must order.

`gpu.barrier` orders all memory, but ordering buffers is slow. So a barrier covers them only when
one that is written is accessed on both sides of it. Accesses are dated in *epochs*, the number of
barriers before them, and one inside a loop belongs to every epoch of that loop.

Two writes need an order only if they may go to the same element. A kernel with the attribute
`spirvana.disjoint_writes` promises that those of different invocations never do.
"""

from __future__ import annotations

import sys
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol

from spirvana.dialects.spirv.enums import enum, enum_names
from spirvana.ir import Attribute, EnumAttr

if TYPE_CHECKING:
    from collections.abc import Iterator

    from spirvana.ir import Operation
    from spirvana.lowering.emitter import OpEmitter


class Accessed(Protocol):
    """What barriers must know of a buffer."""

    storage: str
    packed: bool
    reads: bool
    writes: bool


class Barriers:
    """Emits barriers, and gives them their memory semantics once all accesses are known."""

    def __init__(self, emitter: OpEmitter, sees_all_accesses: bool) -> None:
        self.emitter = emitter
        self.sees_all_accesses = sees_all_accesses
        self.vulkan_model = False
        self.has_disjoint_writes = False
        self.orders_reads = False
        self.buffers: list[Accessed] = []
        self._barriers: list[Operation] = []
        self._accesses: dict[Accessed, list[Operation]] = {}
        self._epochs: dict[Accessed, set[int]] = {}
        self._in_loop: set[Accessed] = set()
        self._word_loads: list[tuple[Accessed, Operation]] = []
        self._overlaps: list[tuple[Accessed, Accessed, range]] = []

    def register(self, buffer: Accessed) -> int:
        self.buffers.append(buffer)
        return len(self.buffers) - 1

    def note(self, buffer: Accessed, op: Operation | None, reads: bool, writes: bool) -> None:
        """Records an access; `op` is None for an atomic one."""
        buffer.reads |= reads
        buffer.writes |= writes
        self._epochs.setdefault(buffer, set()).add(len(self._barriers))
        self._in_loop.add(buffer)
        if op:
            self._accesses.setdefault(buffer, []).append(op)

    def escape(self, buffer: Accessed) -> None:
        """Records that a buffer may be read and written at any time."""
        self.note(buffer, None, reads=True, writes=True)
        self._epochs[buffer] |= {0, sys.maxsize}

    def note_word_load(self, buffer: Accessed, op: Operation) -> None:
        """Records the load of a word whose other bytes someone else may be writing."""
        self.note(buffer, None, reads=True, writes=False)
        self._word_loads.append((buffer, op))

    def note_overlap(self, written: Accessed, other: Accessed) -> None:
        """Once all accesses are known, records that two buffers may be the same memory."""
        first, last = min(self._epochs[written]), max(self._epochs[other])
        if other.reads and first < last:
            self._overlaps.append((written, other, range(first, last)))

    @contextmanager
    def loop(self) -> Iterator[None]:
        first, outer, self._in_loop = len(self._barriers), self._in_loop, set()
        yield
        for buffer in self._in_loop:
            self._epochs[buffer] |= {first, len(self._barriers)}
        self._in_loop |= outer

    def emit(self) -> None:
        scope = enum("Scope", "Workgroup")
        attrs: dict[str, Attribute] = {"execution_scope": scope, "memory_scope": scope}
        self._barriers.append(self.emitter.emit_void("spirv.ControlBarrier", (), attrs))

    def atomic_attributes(self, buffer: Accessed, *semantics: str) -> dict[str, Attribute]:
        """Relaxed, as wide as the memory is shared."""
        device = "QueueFamily" if self.vulkan_model else "Device"
        scope = enum("Scope", "Workgroup" if buffer.storage == "Workgroup" else device)
        relaxed = enum("MemorySemantics", "None")
        return {"memory_scope": scope, **dict.fromkeys(semantics or ["semantics"], relaxed)}

    def _is_shared(self, buffer: Accessed) -> bool:
        crosses = bool(self._barriers) and len(self._epochs.get(buffer, ())) > 1
        may_conflict = buffer.writes and (buffer.reads or not self.has_disjoint_writes)
        return buffer.packed and may_conflict and crosses

    def _is_overlapped(self, buffer: Accessed) -> bool:
        return any(buffer in (written, other) for written, other, _ in self._overlaps)

    def needs_coherent(self, buffer: Accessed) -> bool:
        communicates = (buffer.reads and self._is_shared(buffer)) or self._is_overlapped(buffer)
        return communicates and not self.vulkan_model

    def finish(self) -> None:
        shared = [buffer for buffer in self.buffers if self._is_shared(buffer)]
        spans = [range(min(self._epochs[b]), max(self._epochs[b])) for b in shared]
        spans += [span for _, _, span in self._overlaps]
        for epoch, barrier in enumerate(self._barriers):
            flags = ["AcquireRelease", "WorkgroupMemory"]
            if not self.sees_all_accesses or any(epoch in span for span in spans):
                flags.append("CrossWorkgroupMemory" if self.emitter.is_opencl else "UniformMemory")
            if self.vulkan_model:
                flags += ["MakeAvailable", "MakeVisible"]
            barrier.attributes["memory_semantics"] = enum("MemorySemantics", "|".join(flags))
        if self.vulkan_model:
            for buffer, accesses in self._accesses.items():
                if buffer.storage == "Workgroup" or buffer in shared or self._is_overlapped(buffer):
                    for op in accesses:
                        _make_non_private(op)
        for buffer, load in self._word_loads:
            if buffer.writes:
                load.name, load.attributes = "spirv.AtomicLoad", self.atomic_attributes(buffer)


def _make_non_private(op: Operation) -> None:
    name = "memory_operand" if "Matrix" in op.name else "memory_access"
    earlier = op.attributes.get(name)
    flags = [*enum_names(earlier)] if isinstance(earlier, EnumAttr) else []
    op.attributes[name] = enum("MemoryAccess", "|".join([*flags, "NonPrivatePointer"]))
