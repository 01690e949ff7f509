"""Orders commands so that few barriers are needed, and lets dead buffers' memory be reused."""

from bisect import bisect_left, insort
from collections.abc import Container, Sequence
from typing import NamedTuple

from spirvana.runtime.backend import Command, accesses
from spirvana.runtime.execution.buffers import Storage


def waves(commands: Sequence[Command]) -> list[list[Command]]:
    """Groups commands into the fewest waves in which no two depend on each other.

    Each command runs as late as it can, which keeps its results alive for the shortest time.
    """
    # Waves are counted from the end: the earliest one yet that reads, or writes, a storage.
    read_in: dict[Storage, int] = {}
    written_in: dict[Storage, int] = {}
    backwards: list[list[Command]] = []
    for command in reversed(commands):
        touched = accesses(command)
        conflicts = [written_in.get(storage, -1) for storage, _ in touched]
        conflicts += [read_in.get(storage, -1) for storage, writes in touched if writes]
        wave = max(conflicts, default=-1) + 1
        if wave == len(backwards):
            backwards.append([])
        backwards[wave].append(command)
        for storage, writes in touched:
            latest = written_in if writes else read_in
            latest[storage] = max(wave, latest.get(storage, -1))
    return [wave[::-1] for wave in reversed(backwards)]


class Assignment(NamedTuple):
    """The size of each scratch memory, and the number of the one that each storage gets."""

    sizes: list[int]
    places: dict[Storage, int]


def assign_scratch(ordered: Sequence[Sequence[Command]], placed: Container[Storage]) -> Assignment:
    """Shares scratch memories among the storages that are not `placed` already.

    A memory is reused only in a later wave, so reuse never costs a barrier.
    """
    used_in = [
        dict.fromkeys(s for command in wave for s, _ in accesses(command) if s not in placed)
        for wave in ordered
    ]
    last_wave = {storage: number for number, used in enumerate(used_in) for storage in used}
    sizes: list[int] = []
    places: dict[Storage, int] = {}
    free: list[tuple[int, int]] = []
    for number, used in enumerate(used_in):
        born = [storage for storage in used if storage not in places]
        for storage in sorted(born, key=lambda storage: -storage.size):
            if free:
                # The smallest memory that fits; failing that the largest, which then grows.
                _, place = free.pop(min(bisect_left(free, (storage.size, 0)), len(free) - 1))
            else:
                place = len(sizes)
                sizes.append(0)
            sizes[place] = max(sizes[place], storage.size)
            places[storage] = place
        for storage in used:
            if last_wave[storage] == number:
                insort(free, (sizes[places[storage]], places[storage]))
    return Assignment(sizes, places)
