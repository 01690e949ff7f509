"""Which Vulkan features, properties and extensions allow which parts of SPIR-V.

The source is the appendix "Vulkan Environment for SPIR-V". An atomic capability is offered if it
holds for buffers; `WORKGROUP_ATOMICS` says what it needs to hold for workgroup memory too.
"""

from typing import Any, NamedTuple

from spirvana.runtime.vulkan import generated as vk

NEVER = (9, 9)


class Feature(NamedTuple):
    """Functionality that an extension offers, or the core from version `core`.

    `members` maps a capability to the member of `struct` that it needs, if any. Those under the
    empty name relax a rule of validation and have no capability.
    """

    extension: str
    core: tuple[int, int] = NEVER
    spirv_extensions: str = ""
    struct: Any = None
    members: dict[str, str] = {}  # noqa: RUF012

    @property
    def wanted(self) -> list[str]:
        """All the members to switch on."""
        for_workgroups = (WORKGROUP_ATOMICS.get(capability, "") for capability in self.members)
        return " ".join([*self.members.values(), *for_workgroups]).split()


ALWAYS = """Shader Matrix DeviceGroup Sampled1D Image1D SampledBuffer ImageBuffer ImageQuery
    StorageImageExtendedFormats"""

_ARRAYS = ("UniformBuffer", "StorageBuffer", "SampledImage", "StorageImage")

CORE_FEATURES = {
    "Float64": "shaderFloat64",
    "Int64": "shaderInt64",
    "Int16": "shaderInt16",
    "ImageCubeArray": "imageCubeArray",
    "SampledCubeArray": "imageCubeArray",
    "ImageGatherExtended": "shaderImageGatherExtended",
    "StorageImageExtendedFormats": "shaderStorageImageExtendedFormats",
    "StorageImageReadWithoutFormat": "shaderStorageImageReadWithoutFormat",
    "StorageImageWriteWithoutFormat": "shaderStorageImageWriteWithoutFormat",
    **{f"{kind}ArrayDynamicIndexing": f"shader{kind}ArrayDynamicIndexing" for kind in _ARRAYS},
}

FLOAT_CONTROLS = Feature("VK_KHR_shader_float_controls", (1, 2), "SPV_KHR_float_controls")
SUBGROUP_SIZE_CONTROL = Feature(
    "VK_EXT_subgroup_size_control",
    (1, 3),
    "",
    vk.VkPhysicalDeviceSubgroupSizeControlFeatures,
    {"": "subgroupSizeControl computeFullSubgroups"},
)
MAINTENANCE_4 = Feature(
    "VK_KHR_maintenance4", (1, 3), "", vk.VkPhysicalDeviceMaintenance4Features, {"": "maintenance4"}
)

FEATURES = (
    FLOAT_CONTROLS,
    SUBGROUP_SIZE_CONTROL,
    MAINTENANCE_4,
    Feature(
        "VK_KHR_pipeline_executable_properties",
        NEVER,
        "",
        vk.VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR,
        {"": "pipelineExecutableInfo"},
    ),
    Feature("", (1, 1), "SPV_KHR_storage_buffer_storage_class SPV_KHR_device_group"),
    Feature("", (1, 2), "SPV_KHR_no_integer_wrap_decoration"),
    Feature("VK_KHR_portability_subset"),
    Feature("VK_KHR_shader_non_semantic_info", (1, 3), "SPV_KHR_non_semantic_info"),
    Feature("VK_GOOGLE_hlsl_functionality1", NEVER, "SPV_GOOGLE_hlsl_functionality1"),
    Feature("VK_GOOGLE_user_type", NEVER, "SPV_GOOGLE_user_type"),
    Feature("VK_GOOGLE_decorate_string", NEVER, "SPV_GOOGLE_decorate_string"),
    Feature(
        "",
        (1, 1),
        "SPV_KHR_16bit_storage",
        vk.VkPhysicalDevice16BitStorageFeatures,
        {
            "StorageBuffer16BitAccess": "storageBuffer16BitAccess",
            "UniformAndStorageBuffer16BitAccess": "uniformAndStorageBuffer16BitAccess",
            "StoragePushConstant16": "storagePushConstant16",
        },
    ),
    Feature(
        "",
        (1, 1),
        "SPV_KHR_variable_pointers",
        vk.VkPhysicalDeviceVariablePointersFeatures,
        {
            "VariablePointersStorageBuffer": "variablePointersStorageBuffer",
            "VariablePointers": "variablePointers",
        },
    ),
    Feature(
        "VK_KHR_8bit_storage",
        (1, 2),
        "SPV_KHR_8bit_storage",
        vk.VkPhysicalDevice8BitStorageFeatures,
        {
            "StorageBuffer8BitAccess": "storageBuffer8BitAccess",
            "UniformAndStorageBuffer8BitAccess": "uniformAndStorageBuffer8BitAccess",
            "StoragePushConstant8": "storagePushConstant8",
        },
    ),
    Feature(
        "VK_KHR_shader_float16_int8",
        (1, 2),
        "",
        vk.VkPhysicalDeviceShaderFloat16Int8Features,
        {"Float16": "shaderFloat16", "Int8": "shaderInt8"},
    ),
    Feature(
        "VK_KHR_shader_atomic_int64",
        (1, 2),
        "",
        vk.VkPhysicalDeviceShaderAtomicInt64Features,
        {"Int64Atomics": "shaderBufferInt64Atomics"},
    ),
    Feature(
        "VK_KHR_vulkan_memory_model",
        (1, 2),
        "SPV_KHR_vulkan_memory_model",
        vk.VkPhysicalDeviceVulkanMemoryModelFeatures,
        {
            "VulkanMemoryModel": "vulkanMemoryModel",
            "VulkanMemoryModelDeviceScope": "vulkanMemoryModelDeviceScope",
        },
    ),
    Feature(
        "",  # Before Vulkan 1.2 its command has another name.
        (1, 2),
        "SPV_KHR_physical_storage_buffer",
        vk.VkPhysicalDeviceBufferDeviceAddressFeatures,
        {"PhysicalStorageBufferAddresses": "bufferDeviceAddress"},
    ),
    Feature(
        "VK_EXT_descriptor_indexing",
        (1, 2),
        "SPV_EXT_descriptor_indexing",
        vk.VkPhysicalDeviceDescriptorIndexingFeatures,
        {
            "ShaderNonUniform": "",
            "RuntimeDescriptorArray": "runtimeDescriptorArray",
            **{
                f"{kind}ArrayNonUniformIndexing": f"shader{kind}ArrayNonUniformIndexing"
                for kind in _ARRAYS
            },
        },
    ),
    Feature(
        "VK_EXT_image_robustness",
        (1, 3),
        "",
        vk.VkPhysicalDeviceImageRobustnessFeatures,
        {"": "robustImageAccess"},
    ),
    Feature(
        "VK_EXT_scalar_block_layout",
        (1, 2),
        "",
        vk.VkPhysicalDeviceScalarBlockLayoutFeatures,
        {"": "scalarBlockLayout"},
    ),
    Feature(
        "VK_KHR_uniform_buffer_standard_layout",
        (1, 2),
        "",
        vk.VkPhysicalDeviceUniformBufferStandardLayoutFeatures,
        {"": "uniformBufferStandardLayout"},
    ),
    Feature(
        "VK_KHR_shader_subgroup_extended_types",
        (1, 2),
        "",
        vk.VkPhysicalDeviceShaderSubgroupExtendedTypesFeatures,
        {"": "shaderSubgroupExtendedTypes"},
    ),
    Feature(
        "VK_KHR_zero_initialize_workgroup_memory",
        (1, 3),
        "",
        vk.VkPhysicalDeviceZeroInitializeWorkgroupMemoryFeatures,
        {"": "shaderZeroInitializeWorkgroupMemory"},
    ),
    Feature(
        "VK_KHR_shader_integer_dot_product",
        (1, 3),
        "SPV_KHR_integer_dot_product",
        vk.VkPhysicalDeviceShaderIntegerDotProductFeatures,
        {
            f"DotProduct{inputs}": "shaderIntegerDotProduct"
            for inputs in ("", "InputAll", "Input4x8Bit", "Input4x8BitPacked")
        },
    ),
    Feature(
        "VK_KHR_shader_subgroup_rotate",
        (1, 4),
        "SPV_KHR_subgroup_rotate",
        vk.VkPhysicalDeviceShaderSubgroupRotateFeatures,
        {"GroupNonUniformRotateKHR": "shaderSubgroupRotate", "": "shaderSubgroupRotateClustered"},
    ),
    Feature(
        "VK_KHR_shader_expect_assume",
        (1, 4),
        "SPV_KHR_expect_assume",
        vk.VkPhysicalDeviceShaderExpectAssumeFeatures,
        {"ExpectAssumeKHR": "shaderExpectAssume"},
    ),
    Feature(
        "VK_KHR_shader_float_controls2",
        (1, 4),
        "SPV_KHR_float_controls2",
        vk.VkPhysicalDeviceShaderFloatControls2Features,
        {"FloatControls2": "shaderFloatControls2"},
    ),
    Feature(
        "VK_EXT_shader_atomic_float",
        NEVER,
        "SPV_EXT_shader_atomic_float_add",
        vk.VkPhysicalDeviceShaderAtomicFloatFeaturesEXT,
        {
            "AtomicFloat32AddEXT": "shaderBufferFloat32AtomicAdd",
            "AtomicFloat64AddEXT": "shaderBufferFloat64AtomicAdd",
            "": """shaderBufferFloat32Atomics shaderSharedFloat32Atomics
                shaderBufferFloat64Atomics shaderSharedFloat64Atomics""",
        },
    ),
    Feature(
        "VK_EXT_shader_atomic_float2",
        NEVER,
        "SPV_EXT_shader_atomic_float_min_max SPV_EXT_shader_atomic_float16_add",
        vk.VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT,
        {
            "AtomicFloat16AddEXT": "shaderBufferFloat16AtomicAdd",
            **{
                f"AtomicFloat{bits}MinMaxEXT": f"shaderBufferFloat{bits}AtomicMinMax"
                for bits in (16, 32, 64)
            },
            "": "shaderBufferFloat16Atomics shaderSharedFloat16Atomics",
        },
    ),
    Feature(
        "VK_KHR_cooperative_matrix",
        NEVER,
        "SPV_KHR_cooperative_matrix",
        vk.VkPhysicalDeviceCooperativeMatrixFeaturesKHR,
        {"CooperativeMatrixKHR": "cooperativeMatrix"},
    ),
    Feature(
        "VK_NV_cooperative_matrix2",
        NEVER,
        "SPV_NV_cooperative_matrix2",
        vk.VkPhysicalDeviceCooperativeMatrix2FeaturesNV,
        {"CooperativeMatrixConversionsNV": "cooperativeMatrixConversions"},
    ),
    Feature(
        "VK_KHR_shader_bfloat16",
        NEVER,
        "SPV_KHR_bfloat16",
        vk.VkPhysicalDeviceShaderBfloat16FeaturesKHR,
        {
            "BFloat16TypeKHR": "shaderBFloat16Type",
            "BFloat16DotProductKHR": "shaderBFloat16DotProduct",
            "BFloat16CooperativeMatrixKHR": "shaderBFloat16CooperativeMatrix",
        },
    ),
    Feature(
        "VK_KHR_shader_maximal_reconvergence",
        NEVER,
        "SPV_KHR_maximal_reconvergence",
        vk.VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR,
        {"": "shaderMaximalReconvergence"},
    ),
    Feature(
        "VK_KHR_shader_subgroup_uniform_control_flow",
        NEVER,
        "SPV_KHR_subgroup_uniform_control_flow",
        vk.VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR,
        {"": "shaderSubgroupUniformControlFlow"},
    ),
)

# The member that lies beside each capability's own, in the same struct.
WORKGROUP_ATOMICS = {
    "Int64Atomics": "shaderSharedInt64Atomics",
    **{f"AtomicFloat{bits}AddEXT": f"shaderSharedFloat{bits}AtomicAdd" for bits in (16, 32, 64)},
    **{
        f"AtomicFloat{bits}MinMaxEXT": f"shaderSharedFloat{bits}AtomicMinMax"
        for bits in (16, 32, 64)
    },
}

SUBGROUP_CAPABILITIES = {
    "GroupNonUniform": vk.VK_SUBGROUP_FEATURE_BASIC_BIT,
    "GroupNonUniformVote": vk.VK_SUBGROUP_FEATURE_VOTE_BIT,
    "GroupNonUniformArithmetic": vk.VK_SUBGROUP_FEATURE_ARITHMETIC_BIT,
    "GroupNonUniformBallot": vk.VK_SUBGROUP_FEATURE_BALLOT_BIT,
    "GroupNonUniformShuffle": vk.VK_SUBGROUP_FEATURE_SHUFFLE_BIT,
    "GroupNonUniformShuffleRelative": vk.VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT,
    "GroupNonUniformClustered": vk.VK_SUBGROUP_FEATURE_CLUSTERED_BIT,
    "GroupNonUniformQuad": vk.VK_SUBGROUP_FEATURE_QUAD_BIT,
}

# Each has a property for each width, such as shaderDenormPreserveFloat32.
FLOAT_CONTROL_CAPABILITIES = (
    "SignedZeroInfNanPreserve",
    "DenormPreserve",
    "DenormFlushToZero",
    "RoundingModeRTE",
    "RoundingModeRTZ",
)

MATRIX_DTYPES = {
    vk.VK_COMPONENT_TYPE_FLOAT16_KHR: "f16",
    vk.VK_COMPONENT_TYPE_BFLOAT16_KHR: "bf16",
    vk.VK_COMPONENT_TYPE_FLOAT32_KHR: "f32",
    vk.VK_COMPONENT_TYPE_FLOAT64_KHR: "f64",
    vk.VK_COMPONENT_TYPE_SINT8_KHR: "si8",
    vk.VK_COMPONENT_TYPE_SINT16_KHR: "si16",
    vk.VK_COMPONENT_TYPE_SINT32_KHR: "si32",
    vk.VK_COMPONENT_TYPE_UINT8_KHR: "ui8",
    vk.VK_COMPONENT_TYPE_UINT16_KHR: "ui16",
    vk.VK_COMPONENT_TYPE_UINT32_KHR: "ui32",
}
