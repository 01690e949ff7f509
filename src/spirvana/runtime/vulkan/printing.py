"""Gives kernels that print a log to write to, and prints it once they have run."""

import sys
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from spirvana.plan import Binding, Kernel
from spirvana.runtime.backend import BufferRange, Command, Dispatch
from spirvana.runtime.printf import format_message, prints
from spirvana.runtime.rewriting.printing import CAPACITY, LOG_WORDS, Message, print_to_buffer
from spirvana.runtime.vulkan.memory import Allocator, Place


class PrintLog:
    """One for each device. It must be flushed after each submission that writes to it."""

    def __init__(self, allocator: Allocator) -> None:
        buffer = allocator.allocate(4 * LOG_WORDS, Place.HOST)
        assert buffer.mapped is not None
        self._range = BufferRange(buffer, 4 * LOG_WORDS, 4 * LOG_WORDS)
        self._words = buffer.mapped.view(np.uint32)
        self._words[0] = 0
        self._messages: dict[int, Message] = {}
        self._kernels: WeakKeyDictionary[Kernel, Kernel] = WeakKeyDictionary()

    def attach(self, commands: Sequence[Command]) -> list[Command]:
        return [
            each._replace(kernel=self._logging(each.kernel), ranges=(*each.ranges, self._range))
            if isinstance(each, Dispatch) and prints(each.kernel)
            else each
            for each in commands
        ]

    def _logging(self, kernel: Kernel) -> Kernel:
        if kernel not in self._kernels:
            number = _free_binding(kernel)
            spirv, messages = print_to_buffer(kernel.spirv, number)
            self._messages |= messages
            bindings = (*kernel.bindings, Binding(0, number))
            self._kernels[kernel] = kernel.replace(spirv=spirv, bindings=bindings)
        return self._kernels[kernel]

    def flush(self) -> None:
        """Call it when the device is idle."""
        claimed = int(self._words[0])
        self._words[0] = 0
        sys.stdout.writelines(self._lines(claimed))
        if claimed > CAPACITY:
            print(
                f"spirvana: kernels printed more than {4 * CAPACITY >> 20} MiB of values at once, "
                "and the rest is lost",
                file=sys.stderr,
            )

    def _lines(self, claimed: int) -> Iterator[str]:
        # The last record that began within the capacity may have been overwritten past it.
        words, position = self._words[1 : 1 + min(claimed, CAPACITY)].copy(), 0
        while position < len(words) and int(words[position]) in self._messages:
            text, arguments = self._messages[int(words[position])]
            position += 1
            values = []
            for name, components in arguments:
                dtype = np.dtype(name)
                end = position + components * max(dtype.itemsize // 4, 1)
                if end > len(words):
                    return
                stored, position = words[position:end], end
                values.append(stored.astype(dtype) if dtype.itemsize < 4 else stored.view(dtype))
            yield format_message(text, values)


def _free_binding(kernel: Kernel) -> int:
    """It may be that of a variable that the kernel declares but does not use, which is allowed."""
    return 1 + max((each.binding for each in kernel.bindings if each.set == 0), default=-1)
