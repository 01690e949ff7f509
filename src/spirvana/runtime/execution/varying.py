"""Commands that hold symbols, and so differ from one call of a trace to the next.

Recording a command takes microseconds in Python, and a model has hundreds. So where the backend
can, a varying dispatch is recorded once and reads its grid and its scalars from a `LaunchTable`.
Other varying commands are recorded for each call.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spirvana.runtime.backend import WHOLE_MEMORY, BufferRange, Command, Discard, Dispatch
from spirvana.runtime.devices.engine import Engine
from spirvana.runtime.devices.host_arrays import bytes_of
from spirvana.runtime.devices.pool import padded
from spirvana.runtime.execution.buffers import Storage
from spirvana.runtime.execution.symbolic_scalars import pack_words
from spirvana.runtime.execution.symbols import Symbol, identity, resolved, sample

# In words. No device asks more of a uniform buffer's offset than 256 bytes.
_UNIFORM_ALIGNMENT = 64


def is_varying(command: Command) -> bool:
    """A dispatch whose scalars vary has a tuple of words as its push constants."""
    if not isinstance(command, Dispatch):
        return Symbol in map(type, command)
    numbers = [*command.grid, *(bound.used for bound in command.ranges)]
    return isinstance(command.push_constants, tuple) or Symbol in map(type, numbers)


def resolve(command: Command, values: Sequence[Any]) -> Command:
    """The command with the numbers of one call."""

    def each_of(items: Sequence[Any]) -> list[Any]:
        return [resolved(item, values) for item in items]

    if isinstance(command, Discard):
        return command
    if not isinstance(command, Dispatch):
        return type(command)(*each_of(command))
    pushed: Any = command.push_constants
    x, y, z = each_of(command.grid)
    return command._replace(
        ranges=tuple(BufferRange._make(each_of(bound)) for bound in command.ranges),
        push_constants=pack_words(each_of(pushed)) if isinstance(pushed, tuple) else pushed,
        grid=(x, y, z),
    )


class LaunchTable:
    """One buffer with the grids and the scalars of a trace's varying dispatches."""

    def __init__(self, engine: Engine) -> None:
        self.storage = Storage(0, None)
        self._engine = engine
        self._words: list[Any] = []
        self._entries: dict[tuple[Any, ...], BufferRange] = {}
        self._current: Sequence[Any] | None = None

    def absorb(self, command: Command) -> Command:
        """A command that no longer varies, if there is one."""
        if not (self._engine.backend.has_indirect_dispatch and isinstance(command, Dispatch)):
            return command
        pairs = list(zip(command.ranges, command.kernel.bindings, strict=True))
        sized = [(bound, binding) for bound, binding in pairs if _has_varying_size(bound)]
        if any(bound.memory.exact or binding.kind == "uniform" for bound, binding in sized):
            return command
        limit = self._engine.backend.target.max_buffer_size
        if any(bound.offset or sample(bound.size) > limit for bound, _ in sized):
            return command
        kernel, pushed = command.kernel, command.push_constants
        ranges = [_whole_if_varying(bound) for bound in command.ranges]
        if isinstance(pushed, tuple):
            from spirvana.runtime.rewriting.push_constants import with_uniform_scalars

            if (rewritten := with_uniform_scalars(kernel)) is None:
                return command
            ranges.append(self._entry(pushed, _UNIFORM_ALIGNMENT))
            kernel, pushed = rewritten, b""
        command = command._replace(kernel=kernel, ranges=tuple(ranges), push_constants=pushed)
        if Symbol in map(type, command.grid):
            return command._replace(grid=(0, 0, 0), grid_source=self._entry(command.grid, 4))
        return command

    def _entry(self, words: Sequence[Any], alignment: int) -> BufferRange:
        """Equal entries, as a model's layers have, share their place."""
        key = alignment, *map(identity, words)
        if key not in self._entries:
            self._words += [0] * (-len(self._words) % alignment)
            size, offset = 4 * len(words), 4 * len(self._words)
            self._entries[key] = BufferRange(self.storage, padded(size), size, None, offset)
            self._words += [*words, *[0] * (-len(words) % 4)]
        return self._entries[key]

    def finish(self) -> bool:
        """Gives the storage its memory. False if the table is empty, and needs none."""
        self._places = [(at, x.place) for at, x in enumerate(self._words) if type(x) is Symbol]
        data = np.array([0 if type(x) is Symbol else x for x in self._words], np.uint32)
        self._bytes, self._numbers = bytes_of(data), data.data
        self._words, self._entries = [], {}
        if self._places:
            self.storage.lease = self._engine.pool.lease(data.nbytes)
        return bool(self._places)

    def update(self, values: Sequence[Any]) -> None:
        """Enqueues the writing of one call's numbers."""
        if values is not self._current and self.storage.lease:
            self._current, numbers = None, self._numbers
            for at, place in self._places:
                numbers[at] = values[place]
            self._engine.backend.write(self.storage.lease.memory, 0, self._bytes)
            self._current = values


def _has_varying_size(bound: BufferRange) -> bool:
    size: Any = bound.used
    return type(size) is Symbol


def _whole_if_varying(bound: BufferRange) -> BufferRange:
    return bound._replace(size=WHOLE_MEMORY, used=0) if _has_varying_size(bound) else bound
