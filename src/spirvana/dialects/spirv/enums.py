"""The grammar's enums as attributes. Attributes hold MLIR's spelling of each enumerant."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING

from spirvana import spec
from spirvana.ir import Attribute, EnumAttr
from spirvana.ir.attribute_kinds import Enum

if TYPE_CHECKING:
    from collections.abc import Iterator

    from spirvana.ir.text.parse_attributes import AttributeParser

_MNEMONICS = {
    "CooperativeMatrixLayout": "coop_matrix_layout_khr",
    "CooperativeMatrixOperands": "cooperative_matrix_operands_khr",
    "CooperativeMatrixUse": "coop_matrix_use_khr",
    "FPEncoding": "f_p_encoding",
    "FPFastMathMode": "fastmath_mode",
}
# Where MLIR's spelling is not the grammar's. It also keeps INTEL for what is now ALTERA.
_SPELLINGS = {
    "1D": "Dim1D",
    "2D": "Dim2D",
    "3D": "Dim3D",
    "AllowContract": "AllowContractFastINTEL",
    "AllowReassoc": "AllowReassocINTEL",
    "BFloat16ConversionINTEL": "Bfloat16ConversionINTEL",
    "BlockingPipesALTERA": "BlockingPipesALTERA",
    "CachedINTEL": "Cached",
    "ColumnMajorKHR": "ColumnMajor",
    "ComputeDerivativeGroupLinearKHR": "ComputeDerivativeGroupLinearNV",
    "ComputeDerivativeGroupQuadsKHR": "ComputeDerivativeGroupQuadsNV",
    "ConstCachedINTEL": "ConstCached",
    "DerivativeGroupLinearKHR": "DerivativeGroupLinearNV",
    "DerivativeGroupQuadsKHR": "DerivativeGroupQuadsNV",
    "GroupNonUniformPartitionedEXT": "GroupNonUniformPartitionedNV",
    "InvalidateAfterReadINTEL": "InvalidateAfterR",
    "LongCompositesINTEL": "LongConstantCompositeINTEL",
    "MatrixAKHR": "MatrixA",
    "MatrixASignedComponentsKHR": "ASigned",
    "MatrixAccumulatorKHR": "MatrixAcc",
    "MatrixBKHR": "MatrixB",
    "MatrixBSignedComponentsKHR": "BSigned",
    "MatrixCSignedComponentsKHR": "CSigned",
    "MatrixResultSignedComponentsKHR": "ResultSigned",
    "NoneKHR": "None",
    "OptNoneEXT": "OptNoneINTEL",
    "PartitionedExclusiveScanEXT": "PartitionedExclusiveScanNV",
    "PartitionedInclusiveScanEXT": "PartitionedInclusiveScanNV",
    "PartitionedReduceEXT": "PartitionedReduceNV",
    "Relaxed": "None",
    "RowMajorKHR": "RowMajor",
    "SaturatingAccumulationKHR": "AccSat",
    "StorageTensorArrayDynamicIndexingARM": "StorageTensorArrayDynamicIndexingEXT",
    "StorageTensorArrayNonUniformIndexingARM": "StorageTensorArrayNonUniformIndexingEXT",
    "StreamingINTEL": "Streaming",
    "UncachedINTEL": "Uncached",
    "UniformAndStorageBuffer16BitAccess": "StorageUniform16",
    "WriteBackINTEL": "WriteBack",
    "WriteThroughINTEL": "WriteThrough",
}
_GRAMMAR_NAMES = {spelling: name for name, spelling in _SPELLINGS.items()}
# Extensions that enable no capability, enumerant or instruction of the core grammar.
_OTHER_EXTENSIONS = (
    "SPV_AMD_gcn_shader",
    "SPV_AMD_gpu_shader_half_float",
    "SPV_AMD_gpu_shader_int16",
    "SPV_AMD_shader_trinary_minmax",
    "SPV_INTEL_long_constant_composite",
    "SPV_KHR_non_semantic_info",
)
MLIR_ENUMS = {
    "client_api": ("Metal", "OpenCL", "Vulkan", "WebGPU", "Unknown"),
    "device_type": ("CPU", "DiscreteGPU", "IntegratedGPU", "Other", "Unknown"),
    "image_arrayed_info": ("NonArrayed", "Arrayed"),
    "image_depth_info": ("NoDepth", "IsDepth", "DepthUnknown"),
    "image_sampler_use_info": ("SamplerUnknown", "NeedSampler", "NoSampler"),
    "image_sampling_info": ("SingleSampled", "MultiSampled"),
    "matrixLayout": ("ColumnMajor", "RowMajor", "PackedA", "PackedB"),
    "vendor": (
        "AMD",
        "Apple",
        "ARM",
        "Broadcom",
        "Imagination",
        "Intel",
        "NVIDIA",
        "Qualcomm",
        "SwiftShader",
        "Unknown",
    ),
    "version": tuple(f"v1.{minor}" for minor in range(7)),
}
"""Enums that the grammar lacks. Those of images are in the order of their numbers."""

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@cache
def snake_case(name: str) -> str:
    return re.sub(r"\W+", "_", _WORD_START.sub("_", name)).strip("_").lower()


def _mnemonic(kind: str) -> str:
    return _MNEMONICS.get(kind) or snake_case(kind)


def enum_attribute_name(kind: str) -> str:
    return f"spirv.{_mnemonic(kind)}"


def _spell(enumerant: spec.Enumerant) -> str:
    older = enumerant.name.replace("ALTERA", "INTEL")
    return _SPELLINGS.get(enumerant.name, older if older in enumerant.aliases else enumerant.name)


def find_enumerant(kind: str, key: str | int) -> spec.Enumerant | None:
    """By number, by any of the grammar's names, or by MLIR's."""
    table = spec.kind(kind)
    if key == "None" and table.category == "BitEnum":
        return table.get(0)
    return table.get(key) or table.get(_GRAMMAR_NAMES.get(str(key), ""))


def _enumerant(kind: str, key: str | int) -> spec.Enumerant:
    return find_enumerant(kind, key) or spec.enumerant(kind, key)


def spelling(kind: str, key: str | int) -> str:
    """MLIR's name for an enumerant."""
    return _spell(_enumerant(kind, key))


def set_bits(mask: int) -> list[int]:
    return [1 << bit for bit in range(mask.bit_length()) if mask >> bit & 1]


@cache
def enum(kind: str, value: str | int) -> EnumAttr:
    """The attribute for a number, a name, or names joined by `|`."""
    name = enum_attribute_name(kind)
    if spec.kind(kind).category != "BitEnum":
        return EnumAttr(name, spelling(kind, value))
    if isinstance(value, str):
        value = sum({_enumerant(kind, flag.strip()).value for flag in value.split("|")})
    return EnumAttr(name, "|".join(spelling(kind, bit) for bit in set_bits(value)) or "None")


@cache
def _kinds() -> dict[str, str]:
    return {_mnemonic(kind): kind for kind in spec.core().kind_names()}


@cache
def enumerants_of(attribute: Attribute) -> tuple[spec.Enumerant, ...]:
    """The enumerant, or those of the set bits from the lowest up."""
    assert isinstance(attribute, EnumAttr), f"{attribute} is no enum"
    kind = _kinds()[attribute.name.removeprefix("spirv.")]
    if attribute.value == "None" and spec.kind(kind).category == "BitEnum":
        return ()
    found = (_enumerant(kind, flag) for flag in attribute.flags)
    return tuple(sorted(found, key=lambda enumerant: enumerant.value))


def enum_value(attribute: Attribute) -> int:
    return sum(enumerant.value for enumerant in enumerants_of(attribute))


def enum_names(attribute: Attribute | None) -> tuple[str, ...]:
    """The grammar's names; none for an empty mask or a missing attribute."""
    return tuple(enumerant.name for enumerant in enumerants_of(attribute)) if attribute else ()


def parse_enumerant(parser: AttributeParser, kind: str) -> spec.Enumerant:
    start, word = parser.position, parser.peek_keyword()
    if not word:
        raise parser.expected(f"a case of {kind}")
    enumerant = find_enumerant(kind, parser.keyword())
    if enumerant is None:
        raise parser.error(_unknown(kind, word), start)
    return enumerant


def _unknown(kind: str, word: str) -> str:
    from difflib import get_close_matches

    names = [_spell(enumerant) for enumerant in spec.kind(kind).enumerants()]
    close = get_close_matches(word[:80], names, 1, cutoff=0.75)
    hint = f"; did you mean {close[0]}?" if close else ""
    return f"'{word[:80]}' is no {kind}{hint}"


class GrammarEnum(Enum):
    """An enum whose cases are looked up in the grammar as they occur."""

    def __init__(self, kind: str) -> None:
        super().__init__(enum_attribute_name(kind), ())
        self.kind = kind

    def __call__(self, *cases: str) -> EnumAttr:
        return enum(self.kind, "|".join(cases))

    def parse_bare(self, parser: AttributeParser) -> EnumAttr:
        names = [parse_enumerant(parser, self.kind).name]
        while spec.kind(self.kind).category == "BitEnum" and parser.accept("|"):
            names.append(parse_enumerant(parser, self.kind).name)
        return self(*names)

    def parse_quoted(self, parser: AttributeParser) -> EnumAttr:
        start = parser.position
        if not parser.at('"'):
            raise parser.expected(f"a case of {self.kind} in quotes")
        text = parser.string()
        is_mask = spec.kind(self.kind).category == "BitEnum"
        names = [name.strip() for name in text.split("|")] if is_mask else [text]
        for name in names:
            if not find_enumerant(self.kind, name):
                raise parser.error(_unknown(self.kind, name), start)
        return self(*names)


def find_enum(mnemonic: str) -> Enum | None:
    """What parses `#spirv.mnemonic<…>`."""
    if mnemonic in MLIR_ENUMS:
        return Enum(f"spirv.{mnemonic}", MLIR_ENUMS[mnemonic])
    if mnemonic == "ext":
        return Enum("spirv.ext", dict.fromkeys(_extensions()))
    kind = _kinds().get(mnemonic)
    return GrammarEnum(kind) if kind and spec.kind(kind).category.endswith("Enum") else None


def _extensions() -> Iterator[str]:
    """With repeats, and the likeliest first."""
    yield from _OTHER_EXTENSIONS
    for kind in ("StorageClass", "Capability", *spec.core().kind_names()):
        for enumerant in spec.kind(kind).enumerants():
            yield from enumerant.availability.extensions
    for instruction in spec.core().instructions():
        yield from instruction.availability.extensions


@cache
def is_known_extension(name: str) -> bool:
    return name in _extensions()
