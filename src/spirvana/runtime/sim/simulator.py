"""The simulator as a device."""

from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter
from weakref import WeakKeyDictionary

import numpy as np

from spirvana.errors import InvalidError, UnsupportedError
from spirvana.plan import Kernel
from spirvana.runtime.backend import (
    Backend,
    Bytes,
    Command,
    CopyBytes,
    Discard,
    Dispatch,
    FillWords,
    OutOfMemoryError,
)
from spirvana.runtime.sim.addresses import AddressSpace
from spirvana.runtime.sim.checks import CHECKS, Policy
from spirvana.runtime.sim.dispatch import run_dispatch
from spirvana.runtime.sim.memory import ByteStore
from spirvana.runtime.sim.module import blame
from spirvana.runtime.sim.shader import Shader
from spirvana.target import PROFILES, MatrixShape, Target

DEFAULT_STEP_LIMIT = 3_000_000
_DEFAULT_SUBGROUP_SIZE = 32
_EXTRA_CAPABILITIES = """
    StoragePushConstant8 StoragePushConstant16 VariablePointers VariablePointersStorageBuffer
    AtomicFloat16AddEXT AtomicFloat16MinMaxEXT AtomicFloat32MinMaxEXT AtomicFloat64MinMaxEXT
    BFloat16DotProductKHR DenormPreserve RoundingModeRTE DeviceGroup ShaderNonUniform
    QuadControlKHR ReplicatedCompositesEXT WorkgroupMemoryExplicitLayoutKHR
    WorkgroupMemoryExplicitLayout8BitAccessKHR WorkgroupMemoryExplicitLayout16BitAccessKHR
    FMAKHR ExpectAssumeKHR PoisonFreezeKHR PhysicalStorageBufferAddresses
    Sampled1D Image1D SampledBuffer ImageBuffer ImageQuery ImageGatherExtended
    StorageImageExtendedFormats StorageImageReadWithoutFormat StorageImageWriteWithoutFormat
    RuntimeDescriptorArray UniformBufferArrayDynamicIndexing UniformBufferArrayNonUniformIndexing
    StorageBufferArrayDynamicIndexing StorageBufferArrayNonUniformIndexing
    SampledImageArrayDynamicIndexing SampledImageArrayNonUniformIndexing
    StorageImageArrayDynamicIndexing StorageImageArrayNonUniformIndexing
    UniformTexelBufferArrayDynamicIndexing UniformTexelBufferArrayNonUniformIndexing
    StorageTexelBufferArrayDynamicIndexing StorageTexelBufferArrayNonUniformIndexing"""
_EXTRA_EXTENSIONS = """
    SPV_KHR_variable_pointers SPV_EXT_shader_atomic_float16_add SPV_EXT_shader_atomic_float_min_max
    SPV_KHR_device_group SPV_KHR_quad_control SPV_EXT_replicated_composites
    SPV_KHR_workgroup_memory_explicit_layout SPV_KHR_subgroup_uniform_control_flow
    SPV_KHR_maximal_reconvergence SPV_KHR_no_integer_wrap_decoration SPV_KHR_terminate_invocation
    SPV_KHR_relaxed_extended_instruction SPV_GOOGLE_decorate_string SPV_GOOGLE_hlsl_functionality1
    SPV_GOOGLE_user_type SPV_KHR_fma SPV_KHR_expect_assume SPV_KHR_poison_freeze
    SPV_KHR_physical_storage_buffer SPV_EXT_descriptor_indexing"""


def _own_target() -> Target:
    """A large GPU, with the further features that shaders of other compilers may use."""
    base = PROFILES["h100"]
    shapes = [
        *(shape for profile in PROFILES.values() for shape in profile.matrix_shapes),
        *(
            MatrixShape(16, n, k, f"{sign}i8", f"{sign}i8", f"{sign}i32", f"{sign}i32")
            for n, k in ((16, 32), (8, 32), (16, 16))
            for sign in "su"
        ),
    ]
    capabilities = base.capabilities.union(_EXTRA_CAPABILITIES.split())
    return replace(
        base,
        name="sim",
        capabilities=capabilities,
        extensions=base.extensions.union(_EXTRA_EXTENSIONS.split()),
        max_workgroup_memory=65536,
        compute_units=None,
        has_matrix_fragments=False,
        matrix_shapes=tuple(dict.fromkeys(shapes)),
    )


def _parse_options(options: str, step_limit: int) -> tuple[Target, int, Policy]:
    target, policy = _own_target(), Policy()
    for option in filter(None, options.split(",")):
        key, _, value = option.partition("=")
        if key == "steps" and value.isascii() and value.isdigit() and len(value) < 20:
            step_limit = int(value)
        elif option == "keep-going":
            policy.keeps_going = True
        elif key == "ignore" and value in CHECKS:
            policy.ignored |= {value}
        elif option in PROFILES and not PROFILES[option].is_opencl:
            target = PROFILES[option]
        else:
            names = ", ".join(name for name, profile in PROFILES.items() if not profile.is_opencl)
            raise InvalidError(
                f"unknown simulator option {option!r}; give steps=N, keep-going, "
                f"ignore={'|'.join(CHECKS)} or a profile: {names}"
            )
    return target, step_limit, policy


class Simulator(Backend):
    """Executes SPIR-V with NumPy, and raises `ExecutionError` for the faults that a GPU hides.

    `profile` is what follows "sim:" in a device's name, such as "h100" or "phone,steps=1000".
    `target` makes it pose as any other device.
    """

    def __init__(
        self,
        profile: str = "",
        *,
        target: Target | None = None,
        step_limit: int = DEFAULT_STEP_LIMIT,
    ) -> None:
        named, self.step_limit, self._policy = _parse_options(profile, step_limit)
        self.findings = self._policy.findings
        self._addresses = AddressSpace()
        self.target = target or named
        self.name = "sim" if self.target.name == "sim" else f"sim:{self.target.name}"
        self._shaders: WeakKeyDictionary[Kernel, dict[object, Shader]] = WeakKeyDictionary()

    def allocate(self, size: int, *, polled: bool = False) -> ByteStore:
        try:
            return ByteStore(size)
        except MemoryError:
            raise OutOfMemoryError(f"{self.name} is out of memory for {size} bytes") from None

    def free(self, memory: ByteStore) -> None:
        """The arrays go with the last reference."""
        memory.address = 0

    def address(self, memory: ByteStore, size: int) -> int:
        if "PhysicalStorageBufferAddresses" not in self.target.capabilities:
            return super().address(memory, size)
        return self._addresses.address_of(memory, size)

    def discard(self, memory: ByteStore) -> None:
        memory.discard()

    def write(self, memory: ByteStore, offset: int, data: Bytes) -> None:
        memory.write(offset, data)

    def read(self, memory: ByteStore, offset: int, data: Bytes) -> None:
        data[:] = memory.data[offset : offset + len(data)]

    def submit(self, recording: Sequence[Command]) -> None:
        for command in recording:
            self._execute(command)

    def time(self, commands: Sequence[Command]) -> list[float]:
        seconds = []
        for command in commands:
            start = perf_counter()
            self._execute(command)
            seconds.append(perf_counter() - start)
        return seconds

    def _execute(self, command: Command) -> None:
        match command:
            case Dispatch():
                self._dispatch(command)
            case CopyBytes(source, start, target, offset, size):
                span = slice(start, start + size)
                unknown = None if source.unknown is None else source.unknown[span]
                target.write(offset, source.data[span], unknown)
            case FillWords(memory, offset, size, word):
                memory.write(offset, np.full(size // 4, word, np.uint32).view(np.uint8))
            case Discard(memory):
                memory.discard()

    def _dispatch(self, dispatch: Dispatch) -> None:
        # Overflow and NaN are ordinary in a shader, and inactive lanes compute on garbage.
        with blame(f"kernel '{dispatch.kernel.name}'"), np.errstate(all="ignore"):
            limits = self.target.max_workgroup_count
            if any(count > most for count, most in zip(dispatch.grid, limits, strict=True)):
                raise UnsupportedError(f"the grid {dispatch.grid} is past the limit {limits}")
            try:
                shader = self._shader(dispatch)
                run_dispatch(shader, dispatch, self.step_limit, self._policy, self._addresses)
            except MemoryError:
                message = f"{self.name} is out of memory in kernel '{dispatch.kernel.name}'"
                raise OutOfMemoryError(message) from None

    def _shader(self, dispatch: Dispatch) -> Shader:
        kernel, specialization = dispatch.kernel, dispatch.specialization
        shaders = self._shaders.setdefault(kernel, {})
        if specialization not in shaders:
            size = self.target.subgroup_size or kernel.requires.subgroup_size
            shaders[specialization] = Shader(
                kernel.spirv,
                kernel.entry_point,
                dict(specialization),
                self.target,
                size or _DEFAULT_SUBGROUP_SIZE,
                self._policy.tolerates("bounds"),
            )
        return shaders[specialization]
