"""What a kind of device implements: memory, and batches of commands that run in order."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from spirvana.errors import DeviceError, UnsupportedError
from spirvana.plan import Kernel

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from spirvana.target import Target

Bytes: TypeAlias = "NDArray[np.uint8]"
# Each backend has its own types for these two. A memory is hashable.
Memory: TypeAlias = Any
Recording: TypeAlias = Any


# The size of a range that is as large as its memory, or as much of that as one binding can hold.
WHOLE_MEMORY = -1


class OutOfMemoryError(DeviceError):
    """An allocation failed. The device is still usable."""


def fork_error(name: str) -> DeviceError:
    return DeviceError(
        f"{name} was opened before this process was made by fork, and a Vulkan driver does not "
        'survive that; start workers with multiprocessing.get_context("spawn"), or fork before '
        "the first use of Spirvana"
    )


class BufferRange(NamedTuple):
    """`size` bytes of a memory from `offset`, of which `used` hold data and the rest are padding.

    `dtype` is that of the data, where it is known.
    """

    memory: Memory
    size: int
    used: int
    dtype: str | None = None
    offset: int = 0


class Dispatch(NamedTuple):
    """Runs a grid that is within the limits, with one range for each of the kernel's bindings.

    `specialization` pairs constant ids with little-endian values. A launch that was split has
    `first_piece` set on one of its dispatches only. With a `grid_source` the grid is the three
    words that lie there when the dispatch runs; no command of the same recording writes them.
    `work` estimates its operations, for a backend that has `max_work`.
    """

    kernel: Kernel
    ranges: tuple[BufferRange, ...]
    push_constants: bytes
    grid: tuple[int, int, int]
    specialization: tuple[tuple[int, bytes], ...] = ()
    first_piece: bool = True
    grid_source: BufferRange | None = None
    work: int = 0


class CopyBytes(NamedTuple):
    """Copies between ranges that do not overlap."""

    source: Memory
    source_offset: int
    target: Memory
    target_offset: int
    size: int


class FillWords(NamedTuple):
    """Repeats a 32-bit word. The offset and the size are multiples of four."""

    memory: Memory
    offset: int
    size: int
    word: int


class Discard(NamedTuple):
    """Marks a memory that is about to be reused: its contents count as uninitialized."""

    memory: Memory


Command: TypeAlias = Dispatch | CopyBytes | FillWords | Discard


def accesses(command: Command) -> list[tuple[Memory, bool]]:
    """Each memory that a command touches, and whether it writes there."""
    if isinstance(command, Dispatch):
        pairs = zip(command.ranges, command.kernel.bindings, strict=True)
        return [(bound.memory, binding.writes) for bound, binding in pairs]
    if isinstance(command, CopyBytes):
        return [(command.source, False), (command.target, True)]
    if isinstance(command, FillWords):
        return [(command.memory, True)]
    return []


def rebind(command: Command, memory_of: Callable[[Memory], Memory]) -> Command:
    """The same command on other memories."""
    if isinstance(command, Discard):
        return Discard(memory_of(command.memory))
    if isinstance(command, Dispatch):
        ranges = [BufferRange(memory_of(each.memory), *each[1:]) for each in command.ranges]
        source = command.grid_source
        source = source and BufferRange(memory_of(source.memory), *source[1:])
        return command._replace(ranges=tuple(ranges), grid_source=source)
    if isinstance(command, CopyBytes):
        return command._replace(source=memory_of(command.source), target=memory_of(command.target))
    return command._replace(memory=memory_of(command.memory))


class Backend(ABC):
    """A device. All calls take effect in the order made, and the caller serializes them."""

    name: str
    target: Target
    memory_size: int = 1 << 30
    survives_fork = True
    # Whether it takes `Dispatch.grid_source` and ranges of `WHOLE_MEMORY`.
    has_indirect_dispatch = False
    # Whether a range past `target.max_buffer_size` is bound as 8 bytes that hold its address.
    binds_addresses = False
    # The most operations that one submission should hold, where a watchdog ends those that last.
    max_work: int | None = None
    # The failed checks that a simulator has gone past.
    findings: Sequence[Any] = ()

    @abstractmethod
    def allocate(self, size: int, *, polled: bool = False) -> Memory:
        """Returns uninitialized memory. `polled` hints that the host reads it often."""

    @abstractmethod
    def free(self, memory: Memory) -> None:
        """Frees a memory once the work submitted so far is done."""

    @abstractmethod
    def write(self, memory: Memory, offset: int, data: Bytes) -> None:
        """Copies from the host. The caller may change `data` afterwards."""

    @abstractmethod
    def read(self, memory: Memory, offset: int, data: Bytes) -> None:
        """Waits for earlier work and copies to the host."""

    def read_all(self, reads: Sequence[tuple[Memory, int, Bytes]]) -> None:
        """As `read` for each. A device may make them with one wait."""
        for read in reads:
            self.read(*read)

    @abstractmethod
    def submit(self, recording: Recording) -> None:
        """Enqueues a recording, which may be submitted any number of times."""

    def submit_lazily(self, recording: Recording) -> None:
        """Like `submit`, but the device need not start before the next submission or wait."""
        self.submit(recording)

    @abstractmethod
    def time(self, commands: Sequence[Command]) -> list[float]:
        """Runs the commands one at a time and returns the seconds that each took."""

    def record(self, commands: Sequence[Command]) -> Recording:
        """Prepares commands for `submit`."""
        return tuple(commands)

    def release(self, recording: Recording) -> None:  # noqa: B027
        """Frees a recording once the work submitted so far is done."""

    def run(self, commands: Sequence[Command]) -> None:
        """Enqueues commands once."""
        recording = self.record(commands)
        try:
            self.submit(recording)
        finally:
            self.release(recording)

    def address(self, memory: Memory, size: int) -> int:
        """Where kernels find a memory, of which `size` bytes hold data."""
        raise UnsupportedError(f"{self.name} has no buffer device addresses")

    def words_in_place(self, memory: Memory) -> memoryview | None:
        """The memory as 32-bit words, if the host can read it after a wait and without a copy."""
        return None

    def discard(self, memory: Memory) -> None:  # noqa: B027
        """Does what the `Discard` command does."""

    def synchronize(self) -> None:  # noqa: B027
        """Waits for all submitted work."""

    def offers_subgroup_size(self, size: int) -> bool:
        """Whether a kernel that assumes this subgroup size can run."""
        return size == self.target.subgroup_size
