"""Keeps a trace's recordings, by the memories that they are bound to.

Recording takes time for each command. A binding that comes back gets one recording of everything.
One that is new, as when each call has another input, records only the commands that it affects.
"""

import itertools
from collections.abc import Sequence
from typing import Any, TypeAlias

from spirvana.runtime.backend import Command, Discard, Memory, Recording, accesses, rebind
from spirvana.runtime.devices.engine import Engine
from spirvana.runtime.execution.buffers import Storage


class MemoryGroup:
    """Memories that always come together, as a state's do. It hashes faster than all of them."""

    def __init__(self, memories: Sequence[Memory]) -> None:
        self.memories = memories


# A group and then single memories: one memory for each of the trace's open storages.
Key: TypeAlias = tuple[Any, ...]


def memories_of(key: Key) -> list[Memory]:
    return [*key[0].memories, *key[1:]]


# Recordings are kept for about this many commands, within the two bounds below.
_RECORDED_COMMANDS = 4096
_MIN_RECORDINGS, _MAX_RECORDINGS = 16, 256
# The first few bindings are likely to be the ones that a loop cycles through.
_TRUSTED_BINDINGS = 4
# A shorter run of commands is not worth a submission of its own.
_MIN_RUN = 4


class Recordings:
    """`whole` is public so that a repeated call can look there itself."""

    def __init__(
        self,
        engine: Engine,
        commands: Sequence[Command],
        fixed: dict[Storage, Memory],
        open_storages: Sequence[Storage],
    ) -> None:
        self.whole: dict[Key, Recording] = {}
        self._runs: dict[tuple[int, int], Recording] = {}
        self._seen_once: dict[Key, None] = {}
        self._backend = engine.backend
        self._pool = engine.pool
        self._commands = commands
        self._fixed = fixed
        self._open = open_storages
        self._previous: list[Memory] = []
        self._varying: set[Storage] = set()
        self._split: list[tuple[int, int, bool]] = []
        share = _RECORDED_COMMANDS // (self._count(0, len(commands)) + 1)
        self._capacity = min(max(share, _MIN_RECORDINGS), _MAX_RECORDINGS)

    def __del__(self) -> None:
        if hasattr(self, "_pool"):  # Ctrl-C may have cut `__init__` short.
            self._pool.abandoned += [*self.whole.values(), *self._runs.values()]

    def submit_new(self, key: Key) -> None:
        """Submits the commands for a key that `whole` lacks."""
        backend, abandoned = self._backend, self._pool.abandoned
        self._pool.release_abandoned()
        memories = memories_of(key)
        memory_of = self._fixed | dict(zip(self._open, memories, strict=True))

        def record(start: int, end: int) -> Recording:
            commands = self._commands[start:end]
            return backend.record([rebind(each, memory_of.__getitem__) for each in commands])

        self._note_changes(memories)
        if len(self.whole) < _TRUSTED_BINDINGS or key in self._seen_once or len(self._split) < 2:
            abandoned += self._make_room(self.whole)
            self.whole[key] = record(0, len(self._commands))
            backend.submit(self.whole[key])
            return
        self._make_room(self._seen_once)
        self._seen_once[key] = None
        for start, end, stable in self._split:
            recording = self._runs.get((start, end))
            if recording is None:
                recording = record(start, end)
                if stable:
                    self._runs[start, end] = recording
                else:
                    abandoned.append(recording)
            backend.submit(recording)

    def _make_room(self, cache: dict[Key, Any]) -> list[Any]:
        """Takes the oldest entry out of a full cache."""
        return [cache.pop(next(iter(cache)))] if len(cache) >= self._capacity else []

    def _note_changes(self, memories: list[Memory]) -> None:
        pairs = zip(self._open, memories, self._previous or memories, strict=True)
        changed = {storage for storage, new, old in pairs if new is not old}
        if not changed <= self._varying:
            stale, self._runs, self._split = self._runs, {}, []
            self._pool.abandoned += stale.values()
            self._varying |= changed
            self._split = self._split_into_runs()
        self._previous = memories

    def _split_into_runs(self) -> list[tuple[int, int, bool]]:
        """The start and end of each run, and whether it uses only memories that never changed."""
        stable: list[bool] = []
        for is_stable, group in itertools.groupby(self._commands, self._is_stable):
            start, length = len(stable), len(list(group))
            stable += [is_stable and self._count(start, start + length) >= _MIN_RUN] * length
        runs, start = [], 0
        for is_stable, flags in itertools.groupby(stable):
            end = start + len(list(flags))
            runs.append((start, end, is_stable))
            start = end
        return runs

    def _is_stable(self, command: Command) -> bool:
        if isinstance(command, Discard):
            return command.memory not in self._varying
        return self._varying.isdisjoint(storage for storage, _ in accesses(command))

    def _count(self, start: int, end: int) -> int:
        return sum(not isinstance(command, Discard) for command in self._commands[start:end])
