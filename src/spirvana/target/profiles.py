"""Named targets.

A Vulkan profile allows the optional number types, images and subgroup operations of its version,
because ordinary models hold i64 and f64. A compiled program records the ones that it uses, and a
device that lacks one refuses it by name. Limits that shape the code are the version's guaranteed
ones.
"""

from spirvana.errors import InvalidError
from spirvana.target.description import MatrixShape, Target


def _extend(base: Target, capabilities: str = "", extensions: str = "") -> Target:
    return base.replace(
        capabilities=base.capabilities.union(capabilities.split()),
        extensions=base.extensions.union(extensions.split()),
    )


def _without(base: Target, capabilities: str) -> Target:
    return base.replace(capabilities=base.capabilities.difference(capabilities.split()))


def _with_matrices(base: Target, *shapes: MatrixShape) -> Target:
    extended = _extend(
        base,
        "CooperativeMatrixKHR VulkanMemoryModel VulkanMemoryModelDeviceScope",
        "SPV_KHR_cooperative_matrix SPV_KHR_vulkan_memory_model",
    )
    return extended.replace(matrix_shapes=shapes)


def _half_shapes(m: int, n: int, k: int) -> list[MatrixShape]:
    return [MatrixShape(m, n, k, "f16", "f16", sums, sums) for sums in ("f16", "f32")]


def _byte_shapes(m: int, n: int, k: int) -> list[MatrixShape]:
    return [
        MatrixShape(m, n, k, f"{sign}i8", f"{sign}i8", f"{sign}i32", f"{sign}i32") for sign in "su"
    ]


_PHONE = _extend(
    Target("phone", (1, 3), frozenset()),
    """Shader Matrix GroupNonUniform
    Sampled1D Image1D SampledBuffer ImageBuffer ImageQuery StorageImageExtendedFormats""",
    "SPV_KHR_storage_buffer_storage_class",
)

_VULKAN_1_1 = _extend(
    # These limits only refuse programs, so they are left to the device that runs them.
    _PHONE.replace(
        name="vulkan1.1",
        max_buffer_size=2**32 - 1,
        max_storage_buffers=31,
        max_allocation_size=2**32,
    ),
    """Int8 Int16 Int64 Float16 Float64 Int64Atomics
    StorageBuffer8BitAccess UniformAndStorageBuffer8BitAccess
    StorageBuffer16BitAccess UniformAndStorageBuffer16BitAccess
    GroupNonUniformVote GroupNonUniformArithmetic GroupNonUniformBallot GroupNonUniformShuffle
    GroupNonUniformShuffleRelative GroupNonUniformClustered GroupNonUniformQuad
    ImageCubeArray SampledCubeArray ImageGatherExtended
    StorageImageReadWithoutFormat StorageImageWriteWithoutFormat
    UniformBufferArrayDynamicIndexing StorageBufferArrayDynamicIndexing
    SampledImageArrayDynamicIndexing StorageImageArrayDynamicIndexing""",
    "SPV_KHR_8bit_storage SPV_KHR_16bit_storage",
)
_VULKAN_1_2 = _extend(
    _VULKAN_1_1.replace(name="vulkan1.2", version=(1, 5)),
    """SignedZeroInfNanPreserve RoundingModeRTE PhysicalStorageBufferAddresses
    ShaderNonUniform RuntimeDescriptorArray
    UniformBufferArrayNonUniformIndexing StorageBufferArrayNonUniformIndexing
    SampledImageArrayNonUniformIndexing StorageImageArrayNonUniformIndexing""",
    "SPV_KHR_float_controls SPV_KHR_physical_storage_buffer SPV_EXT_descriptor_indexing",
)
_VULKAN_1_3 = _extend(
    _VULKAN_1_2.replace(name="vulkan1.3", version=(1, 6)),
    """VulkanMemoryModel VulkanMemoryModelDeviceScope
    DotProduct DotProductInputAll DotProductInput4x8Bit DotProductInput4x8BitPacked""",
    "SPV_KHR_vulkan_memory_model SPV_KHR_integer_dot_product SPV_KHR_non_semantic_info",
)
_VULKAN_1_4 = _extend(
    _VULKAN_1_3.replace(
        name="vulkan1.4",
        max_workgroup_invocations=256,
        max_workgroup_size=(256, 256, 64),
        max_push_constant_size=256,
    ),
    "GroupNonUniformRotateKHR FloatControls2 ExpectAssumeKHR",
    "SPV_KHR_subgroup_rotate SPV_KHR_float_controls2 SPV_KHR_expect_assume",
)

_OPENCL_2_2 = _extend(
    Target(
        "opencl2.2",
        (1, 2),
        frozenset(),
        max_workgroup_invocations=256,
        max_workgroup_size=(256, 256, 256),
        max_workgroup_count=(2**31 - 1, 2**31 - 1, 2**31 - 1),
        max_workgroup_memory=32768,
        max_push_constant_size=1024,
        max_buffer_size=2**32 - 1,
        max_storage_buffers=128,
        max_allocation_size=2**32,
        quirks=frozenset(),
    ),
    # No Float16: few drivers have cl_khr_fp16, and f16 is emulated exactly without it.
    """Kernel Addresses Linkage GenericPointer Groups Vector16 Float16Buffer
    Int8 Int16 Int64 Float64 Int64Atomics""",
)


def _desktop(subgroup_size: int) -> Target:
    return _VULKAN_1_3.replace(
        name=f"subgroup{subgroup_size}",
        subgroup_size=subgroup_size,
        max_workgroup_invocations=1024,
        max_workgroup_size=(1024, 1024, 64),
        max_workgroup_memory=32768,
        max_registers=256 if subgroup_size >= 32 else 128,
    )


_H100 = _with_matrices(
    _extend(
        _VULKAN_1_4.replace(
            name="h100",
            subgroup_size=32,
            max_workgroup_invocations=1024,
            max_workgroup_size=(1024, 1024, 64),
            max_workgroup_count=(2**31 - 1, 65535, 65535),
            max_workgroup_memory=49152,
            max_storage_buffers=2**20,
            compute_units=132,
            max_registers=255,
            max_allocation_size=2**36,
            has_matrix_fragments=True,
        ),
        """BFloat16TypeKHR BFloat16CooperativeMatrixKHR AtomicFloat32AddEXT AtomicFloat64AddEXT
        CooperativeMatrixConversionsNV""",
        "SPV_KHR_bfloat16 SPV_EXT_shader_atomic_float_add SPV_NV_cooperative_matrix2",
    ),
    *_half_shapes(16, 16, 16),
    *_half_shapes(16, 8, 16),
    *_half_shapes(16, 8, 8),
    MatrixShape(16, 16, 16, "bf16", "bf16", "f32", "f32"),
    MatrixShape(16, 8, 16, "bf16", "bf16", "f32", "f32"),
    *_byte_shapes(16, 16, 32),
    *_byte_shapes(16, 8, 32),
)

# What the five devices below have in common. Each is as the named driver reports it.
_RECENT_GPU = _VULKAN_1_4.replace(
    max_workgroup_invocations=1024, max_workgroup_size=(1024, 1024, 1024)
)
_WITH_FLOAT_ADD = _extend(_RECENT_GPU, "AtomicFloat32AddEXT", "SPV_EXT_shader_atomic_float_add")

# An M1 under MoltenVK 1.4.
_APPLE = _without(_WITH_FLOAT_ADD, "Float64 Int64Atomics").replace(
    name="apple",
    subgroup_size=32,
    max_workgroup_count=(2**30, 2**30, 2**30),
    max_workgroup_memory=32768,
    max_push_constant_size=4096,
    compute_units=8,
    max_registers=128,
)
# An Adreno 740 under Mesa's Turnip 25.0. It computes with bytes, but cannot store one.
_ADRENO = _without(
    _RECENT_GPU,
    """Float64 StorageBuffer8BitAccess UniformAndStorageBuffer8BitAccess
    UniformAndStorageBuffer16BitAccess""",
).replace(
    name="adreno",
    subgroup_size=128,
    max_workgroup_invocations=2048,
    max_workgroup_memory=32768,
    max_buffer_size=2**27,
    max_allocation_size=2**31,
    max_storage_buffers=2**20,
    compute_units=6,
    max_registers=96,
    buffer_only_atomics=frozenset({"Int64Atomics"}),
)
# A Mali-G610 under Mesa's PanVK, from its Vulkan 1.4 releases on.
_MALI = _without(_RECENT_GPU, "Float64").replace(
    name="mali",
    subgroup_size=16,
    max_workgroup_memory=32768,
    max_storage_buffers=64,
    compute_units=4,
    max_registers=64,
)
# An Arc A770 under Mesa's ANV 25.0.
_ARC = _with_matrices(
    _without(_WITH_FLOAT_ADD, "Float64 StorageImageReadWithoutFormat").replace(
        name="arc",
        subgroup_size=16,
        max_workgroup_memory=65536,
        max_storage_buffers=2**20,
        compute_units=32,
        matrix_overhead=6,
        max_registers=64,
        buffer_only_atomics=frozenset({"AtomicFloat32AddEXT", "Int64Atomics"}),
    ),
    MatrixShape(8, 8, 16, "f16", "f16", "f32", "f32"),
    *_byte_shapes(8, 8, 32),
)
# A Radeon RX 7900 XTX under Mesa's RADV 25.0.
_RDNA3 = _with_matrices(
    _WITH_FLOAT_ADD.replace(
        name="rdna3",
        subgroup_size=64,
        max_workgroup_count=(2**32 - 1, 65535, 65535),
        max_workgroup_memory=65536,
        max_storage_buffers=2**20,
        compute_units=96,
        matrix_overhead=6,
        max_registers=256,
    ),
    *_half_shapes(16, 16, 16),
    *_byte_shapes(16, 16, 16),
)

DEFAULT_PROFILE = "vulkan1.2"  # For compiling without a device.
PROFILES = {
    target.name: target
    for target in (
        _VULKAN_1_1,
        _VULKAN_1_2,
        _VULKAN_1_3,
        _VULKAN_1_4,
        _OPENCL_2_2,
        # Devices for the simulator to pose as. Their matrix shapes differ on purpose.
        _H100,
        _PHONE,
        _with_matrices(_desktop(8), *_half_shapes(8, 8, 8)),
        _with_matrices(_desktop(16), *_half_shapes(8, 16, 16)),
        _desktop(32),
        _with_matrices(_desktop(64), *_half_shapes(16, 16, 16)),
        _APPLE,
        _ADRENO,
        _MALI,
        _ARC,
        _RDNA3,
    )
}


def profile(name: str) -> Target:
    """The target called `name`."""
    if name not in PROFILES:
        raise InvalidError(f"unknown target {name!r}; choose from {', '.join(PROFILES)}")
    return PROFILES[name]
