"""Gives a shader's global variables the memories of one dispatch."""

from collections import defaultdict

import numpy as np

from spirvana.errors import InvalidError
from spirvana.plan import Binding
from spirvana.runtime.backend import BufferRange, Dispatch
from spirvana.runtime.sim.addresses import AddressSpace
from spirvana.runtime.sim.builder import Variable
from spirvana.runtime.sim.memory import ByteStore, DescriptorArray, PrivateMemory, SharedMemory
from spirvana.runtime.sim.races import RaceDetector
from spirvana.runtime.sim.shader import Shader

Memory = SharedMemory | PrivateMemory | DescriptorArray


def cell_size(variables: list[Variable]) -> int:
    """The unit of memory that these variables never access in part."""
    return min(min(variable.placement.scalar_sizes) for variable in variables)


class BoundMemories:
    """All that see one allocation share a race detector, whether by a binding or by an address."""

    def __init__(
        self, shader: Shader, dispatch: Dispatch, addresses: AddressSpace, finds_races: bool
    ) -> None:
        self.of_variable: dict[Variable, Memory] = {}
        self.opaque: list[tuple[Binding, SharedMemory]] = []
        """The images and samplers. A shader holds each as its position in this list."""
        self._shader = shader
        self._addresses = addresses
        self._finds_races = finds_races
        self._at_address: dict[int, SharedMemory] = {}
        self._views: defaultdict[ByteStore, list[SharedMemory]] = defaultdict(list)
        self._cell_sizes: defaultdict[ByteStore, set[int]] = defaultdict(set)
        self._written: set[ByteStore] = set()
        self._descriptors: defaultdict[tuple[int, int], list[tuple[Binding, BufferRange]]]
        self._descriptors = defaultdict(list)
        for binding, bound in zip(dispatch.kernel.bindings, dispatch.ranges, strict=True):
            self._descriptors[binding.set, binding.binding].append((binding, bound))
        for variable in shader.variables:
            if variable.storage == "PushConstant":
                self.of_variable[variable] = _push_constants(dispatch.push_constants)
            elif variable.storage in ("StorageBuffer", "Uniform", "UniformConstant"):
                self.of_variable[variable] = self._bind(variable)
        self._detectors = {allocation: self._detector(allocation) for allocation in self._views}
        for allocation, views in self._views.items():
            for view in views:
                view.races = self._detectors[allocation]

    def at_address(self, base: int) -> SharedMemory:
        if base not in self._at_address:
            self._at_address[base] = self._addressed(base)
        return self._at_address[base]

    def _addressed(self, base: int) -> SharedMemory:
        allocation = self._addresses.find(base)
        if allocation is None:
            name = f"the address {base % 2**64:#x}" if base else "the null address"
            name += ", which belongs to no live array,"
            return SharedMemory(name, ByteStore(16), 0, 0, address=base)
        if allocation not in self._detectors:
            self._detectors[allocation] = self._detector(allocation)
        size, races = allocation.addressable, self._detectors[allocation]
        name = f"the array at address {base:#x}"
        return SharedMemory(name, allocation, size, size, races, address=base)

    def _detector(self, allocation: ByteStore) -> RaceDetector | None:
        shader = self._shader
        sizes, is_written = self._cell_sizes[allocation], allocation in self._written
        if allocation.address:
            sizes = sizes | shader.addressed_sizes
            is_written |= shader.writes_by_address
        if not (self._finds_races and is_written):
            return None
        races = RaceDetector(allocation.size, min(sizes), per_workgroup=False)
        races.writes_may_overlap = shader.only_repeats
        return races

    def _bind(self, variable: Variable) -> Memory:
        decorations = variable.decorations
        key = (decorations.get("DescriptorSet", (0,))[0], decorations.get("Binding", (0,))[0])
        place = f"set {key[0]}, binding {key[1]}" if key[0] else f"binding {key[1]}"
        descriptors = self._descriptors[key]
        if not descriptors:
            raise InvalidError(f"no buffer is given for {place}")
        memories = []
        for binding, bound in descriptors:
            noun = "image" if binding.image else "buffer"
            name = f"the {noun} '{variable.name}' ({place})"
            if variable.name.startswith("%"):
                name = f"the {noun} at {place}"
            if len(descriptors) > 1:
                name = f"element {binding.element} of {name}"
            memories.append(self._view(name, variable, binding, bound))
        if variable.storage != "UniformConstant":
            return DescriptorArray(memories) if variable.is_array else memories[0]
        handles = []
        for (binding, _), memory in zip(descriptors, memories, strict=True):
            # A combined image and sampler is two components, which name the same descriptor.
            components = 2 if binding.kind == "combined_image_sampler" else 1
            handles += [np.uint32(len(self.opaque))] * components
            self.opaque.append((binding, memory))
        return PrivateMemory(f"'{variable.name}' ({place})", handles)

    def _view(
        self, name: str, variable: Variable, binding: Binding, bound: BufferRange
    ) -> SharedMemory:
        allocation = bound.memory
        memory = SharedMemory(
            name, allocation, bound.size, bound.used, writable=binding.writes, start=bound.offset
        )
        memory.initialized = allocation.is_initialized(bound.offset, bound.size)
        self._views[allocation].append(memory)
        image = binding.image
        self._cell_sizes[allocation].add(image.channel_size if image else cell_size([variable]))
        is_written = binding.writes if image else variable.written
        if is_written:
            self._written.add(allocation)
        return memory


def _push_constants(data: bytes) -> SharedMemory:
    allocation = ByteStore(len(data))
    allocation.write(0, np.frombuffer(data, np.uint8))
    name = "the block of push constants"
    return SharedMemory(name, allocation, len(data), len(data), writable=False, initialized=True)
