"""Lets a kernel use a buffer that is larger than one binding may be.

Such a buffer is one allocation all the same. A kernel reaches it by its address, or else through
several bindings that are windows on it. Either way each access is rewritten, and nothing else:

    data[i]   →   ((Block *) (address + i * stride))->data[0]                     by address
    data[i]   →   switch (i / n) { case 0: window0[i % n]; case 1: window1[i % n]; … }

This is done when a call needs it, and not when compiling, so it serves dynamic sizes and programs
that were saved for a device with a higher limit.
"""

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

from spirvana.plan import Binding, Kernel
from spirvana.runtime.rewriting.addresses import AddressEditor
from spirvana.runtime.rewriting.windows import WindowEditor
from spirvana.target import Target

_rewritten: WeakKeyDictionary[Kernel, dict[Any, Kernel]] = WeakKeyDictionary()


def by_address(kernel: Kernel, bindings: tuple[Binding, ...]) -> Kernel:
    """Each of these bindings then holds the 64-bit address of its buffer."""
    variants = _rewritten.setdefault(kernel, {})
    if bindings not in variants:
        variants[bindings] = kernel.replace(spirv=AddressEditor(kernel.spirv).rewrite(bindings))
    return variants[bindings]


def by_windows(kernel: Kernel, counts: Mapping[Binding, int], size: int, target: Target) -> Kernel:
    """Each of these bindings is then its buffer's first window. The others follow, in order."""
    variants, key = _rewritten.setdefault(kernel, {}), (size, *counts.items())
    if key not in variants:
        number = max(binding.binding for binding in kernel.bindings) + 1
        more: dict[Binding, list[Binding]] = {}
        for binding, count in counts.items():
            more[binding] = [binding.replace(binding=number + at) for at in range(count - 1)]
            number += count - 1
        spirv = WindowEditor(kernel.spirv, size, target).rewrite(more)
        added = (window for windows in more.values() for window in windows)
        variants[key] = kernel.replace(spirv=spirv, bindings=(*kernel.bindings, *added))
    return variants[key]
