"""The specification's typing rules, for the ops that come from the grammar.

A signature has a letter for the result (`-` for none), a colon, and a letter for each id operand
that is no scope or memory semantics. Operands past the last letter are not checked.

| Letter | Type |
| --- | --- |
| `F` | Floats: one type for every `F` |
| `I` | Integers: one width for every `I`, of any signedness |
| `G`, `J`, `B` | Floats and integers of any width, and bools |
| `f`, `i`, `b` | The component of `F`, any integer scalar, a bool scalar |
| `g`, `j`, `c` | Floats, integers and bools of any shape |
| `T`, `P` | Any one type, and a pointer to it |
| `p`, `m`, `?` | Any pointer, any image or sampled image, anything |

`F`, `I`, `G`, `J` and `B` are scalars, vectors or cooperative matrices, all of one shape.
"""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any

from spirvana.dialects.spirv.constraints import lane_count, scalar_width, shape_of
from spirvana.dialects.spirv.enums import enum_names
from spirvana.dialects.spirv.naming import NamedInstruction, resolve
from spirvana.dialects.spirv.ops.logical import check_condition_shape
from spirvana.dialects.spirv.ops.memory import check_access_chain
from spirvana.dialects.spirv.types import (
    CooperativeMatrixType,
    GrammarType,
    ImageType,
    PointerType,
    RuntimeArrayType,
    SampledImageType,
    StructType,
)
from spirvana.ir import (
    I1,
    FloatType,
    IntegerAttr,
    IntegerType,
    InvalidIRError,
    Operation,
    Type,
    Value,
    element_type,
)
from spirvana.ir.verifier import check_declared

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

_CORE = {
    "F:F": """FNegate QuantizeToF16 DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse
        DPdyCoarse FwidthCoarse GroupFAdd GroupFMin GroupFMax GroupFMulKHR GroupNonUniformFAdd
        GroupNonUniformFMul GroupNonUniformFMin GroupNonUniformFMax""",
    "F:FF": "FAdd FSub FMul FDiv FRem FMod",
    "F:FFF": "FmaKHR",
    "F:Ff": "VectorTimesScalar",
    "f:FF": "Dot",
    "I:I": """SNegate Not BitReverse GroupIAdd GroupUMin GroupSMin GroupUMax GroupSMax GroupIMulKHR
        GroupNonUniformIAdd GroupNonUniformIMul GroupNonUniformSMin GroupNonUniformUMin
        GroupNonUniformSMax GroupNonUniformUMax GroupNonUniformBitwiseAnd GroupNonUniformBitwiseOr
        GroupNonUniformBitwiseXor""",
    "I:II": "IAdd ISub IMul UDiv SDiv UMod SRem SMod BitwiseOr BitwiseXor BitwiseAnd",
    "I:IJ": "ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical",
    "I:Iii": "BitFieldSExtract BitFieldUExtract",
    "I:IIii": "BitFieldInsert",
    "J:J": "BitCount UConvert SConvert SatConvertSToU SatConvertUToS",
    "J:G": "ConvertFToU ConvertFToS ConvertFToBF16INTEL",
    "G:J": "ConvertSToF ConvertUToF ConvertBF16ToFINTEL",
    "G:G": "FConvert",
    "i:jj": "SDot UDot SUDot",
    "i:jji": "SDotAccSat UDotAccSat SUDotAccSat",
    "B:F": "IsNan IsInf IsFinite IsNormal SignBitSet",
    "B:FF": """LessOrGreater Ordered Unordered FOrdEqual FUnordEqual FOrdNotEqual FUnordNotEqual
        FOrdLessThan FUnordLessThan FOrdGreaterThan FUnordGreaterThan FOrdLessThanEqual
        FUnordLessThanEqual FOrdGreaterThanEqual FUnordGreaterThanEqual""",
    "B:II": """IEqual INotEqual UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual
        ULessThan SLessThan ULessThanEqual SLessThanEqual""",
    "B:B": """LogicalNot GroupNonUniformLogicalAnd GroupNonUniformLogicalOr
        GroupNonUniformLogicalXor""",
    "B:BB": "LogicalEqual LogicalNotEqual LogicalOr LogicalAnd",
    "b:c": "Any All",
    "b:b": """GroupAll GroupAny GroupNonUniformAll GroupNonUniformAny SubgroupAllKHR SubgroupAnyKHR
        GroupNonUniformQuadAllKHR GroupNonUniformQuadAnyKHR""",
    "b:": "GroupNonUniformElect IsHelperInvocationEXT GroupNonUniformAllEqual",
    "b:j": "GroupNonUniformInverseBallot GroupNonUniformBallotBitExtract",
    "j:b": "GroupNonUniformBallot SubgroupBallotKHR",
    "i:j": """GroupNonUniformBallotBitCount GroupNonUniformBallotFindLSB
        GroupNonUniformBallotFindMSB""",
    "T:T": "CopyObject GroupNonUniformBroadcastFirst SubgroupFirstInvocationKHR FreezeKHR",
    "T:Ti": """GroupNonUniformBroadcast GroupNonUniformShuffle GroupNonUniformShuffleXor
        GroupNonUniformShuffleUp GroupNonUniformShuffleDown GroupNonUniformQuadBroadcast
        GroupNonUniformQuadSwap GroupNonUniformRotateKHR SubgroupReadInvocationKHR""",
    "T:TT": "ExpectKHR",
    "T:T?": "MatrixTimesScalar GroupBroadcast",
    "T:cTT": "Select",
    "T:P": "Load AtomicLoad AtomicIIncrement AtomicIDecrement",
    "-:PT": "Store AtomicStore",
    "T:PT": """AtomicExchange AtomicIAdd AtomicISub AtomicSMin AtomicUMin AtomicSMax AtomicUMax
        AtomicAnd AtomicOr AtomicXor AtomicFAddEXT AtomicFMinEXT AtomicFMaxEXT""",
    "T:PTT": "AtomicCompareExchange AtomicCompareExchangeWeak",
    "i:p": "ArrayLength ConvertPtrToU",
    "p:i": "ConvertUToPtr",
    "p:p": "InBoundsAccessChain ImageTexelPointer",
    "b:pp": "PtrEqual PtrNotEqual",
    "i:pp": "PtrDiff",
    "i:": "CooperativeMatrixLengthKHR",
    "-:ppi": "CopyMemorySized",
    "-:ii": "SetMeshOutputsEXT",
    "-:iii": "EmitMeshTasksEXT",
    "?:p": "CooperativeMatrixLoadKHR",
    "-:p": "CooperativeMatrixStoreKHR",
    "?:?": "Bitcast CooperativeMatrixMulAddKHR",
    "?:m": """SampledImage Image ImageSampleImplicitLod ImageSampleExplicitLod ImageFetch ImageRead
        ImageSampleDrefImplicitLod ImageSampleDrefExplicitLod ImageSampleProjImplicitLod
        ImageSampleProjExplicitLod ImageSampleProjDrefImplicitLod ImageSampleProjDrefExplicitLod
        ImageGather ImageDrefGather ImageQueryLod""",
    "j:m": "ImageQuerySize ImageQuerySizeLod ImageQueryLevels ImageQuerySamples",
    "-:m": "ImageWrite",
}
_GLSL = {
    "F:F": """Round RoundEven Trunc FAbs FSign Floor Ceil Fract Radians Degrees Sin Cos Tan Asin
        Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Exp Log Exp2 Log2 Sqrt InverseSqrt Normalize""",
    "F:FF": "Atan2 Pow FMin FMax Step Cross Reflect NMin NMax",
    "F:FFF": "FClamp FMix SmoothStep Fma FaceForward NClamp",
    "F:FFg": "Refract",
    "F:FJ": "Ldexp",
    "F:Fp": "Modf Frexp",
    "f:F": "Length",
    "f:FF": "Distance",
    "I:I": "SAbs SSign FindILsb FindSMsb FindUMsb",
    "I:II": "UMin SMin UMax SMax",
    "I:III": "UClamp SClamp",
    "i:g": "PackSnorm4x8 PackUnorm4x8 PackSnorm2x16 PackUnorm2x16 PackHalf2x16",
    "g:i": "UnpackSnorm2x16 UnpackUnorm2x16 UnpackHalf2x16 UnpackSnorm4x8 UnpackUnorm4x8",
    "g:j": "PackDouble2x32",
    "j:g": "UnpackDouble2x32",
    "g:?": "Determinant",
    "?:g": "ModfStruct FrexpStruct",
    "T:T": "MatrixInverse",
    "T:P": "InterpolateAtCentroid InterpolateAtSample InterpolateAtOffset",
}
_OPENCL = {
    "F:F": """acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erfc
        erf exp exp2 exp10 expm1 fabs floor lgamma log log2 log10 log1p logb rint round rsqrt sin
        sinh sinpi sqrt tan tanh tanpi tgamma trunc degrees radians sign normalize
        fast_normalize""",
    "F:FF": """atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr
        remainder fmax_common fmin_common step cross""",
    "F:FFF": "fma mad fclamp mix smoothstep",
    "F:FJ": "ldexp pown rootn",
    "F:Fp": "fract frexp lgamma_r modf sincos",
    "f:F": "length fast_length",
    "f:FF": "distance fast_distance",
    "I:I": "s_abs u_abs clz ctz popcount",
    "I:II": """s_abs_diff u_abs_diff s_add_sat u_add_sat s_sub_sat u_sub_sat s_hadd u_hadd s_rhadd
        u_rhadd s_max u_max s_min u_min s_mul_hi u_mul_hi rotate s_mul24 u_mul24""",
    "I:III": "s_clamp u_clamp s_mad_hi u_mad_hi s_mad_sat u_mad_sat s_mad24 u_mad24",
}
_TABLES = {None: _CORE, "GLSL.std.450": _GLSL, "OpenCL.std": _OPENCL}
_MLIR_IMAGE_OPERANDS_WITH_IDS = ("Bias", "Lod", "Grad")


def _made_of(kind: type[Type]) -> Callable[[Type], bool]:
    return lambda type_: isinstance(element_type(type_), kind) and element_type(type_) is not I1


_CLASSES: dict[str, tuple[str, Callable[[Type], bool]]] = {
    **dict.fromkeys("FGg", ("made of floats", _made_of(FloatType))),
    **dict.fromkeys("IJj", ("made of integers", _made_of(IntegerType))),
    **dict.fromkeys("Bc", ("made of bools", lambda type_: element_type(type_) is I1)),
    **dict.fromkeys("Pp", ("a pointer", lambda type_: isinstance(type_, PointerType))),
    "f": ("a float", lambda type_: isinstance(type_, FloatType)),
    "i": ("an integer", lambda type_: isinstance(type_, IntegerType) and type_ is not I1),
    "b": ("a bool", lambda type_: type_ is I1),
    "m": ("an image", lambda type_: isinstance(type_, ImageType | SampledImageType)),
}
# What must agree between values, by the letters that have it.
_SHARED: dict[str, dict[str, Callable[[Any], object]]] = {
    "number of components": dict.fromkeys("FGIJB", shape_of),
    "component type": dict.fromkeys("Ff", element_type),
    "bit width": {"I": scalar_width},
    "type": {"T": lambda type_: type_, "P": lambda pointer: pointer.pointee},
}


@cache
def _signatures(extended_set: str | None) -> dict[str, str]:
    table = _TABLES.get(extended_set, {})
    return {name: signature for signature, names in table.items() for name in names.split()}


def signature_of(named: NamedInstruction) -> str | None:
    return _signatures(named.extended_set).get(named.instruction.name.removeprefix("Op"))


def _has_opaque_types(op: Operation) -> bool:
    """Extensions let their own types, such as untyped pointers, into old instructions."""
    types = [value.type for value in (*op.operands, *op.results)]
    pointees = [type_.pointee for type_ in types if isinstance(type_, PointerType)]
    return any(isinstance(type_, GrammarType) for type_ in types + pointees)


def check_signature(op: Operation, operands: Sequence[tuple[str, Any]]) -> None:
    """`operands` are those of the op's instruction."""
    named = resolve(op.name)
    signature = signature_of(named) if named else None
    if named is None or signature is None or _has_opaque_types(op):
        return
    result_letter, _, letters = signature.partition(":")
    values = [value for kind, value in operands if kind == "IdRef" and isinstance(value, Value)]
    roles = [(f"operand #{i}", *pair) for i, pair in enumerate(zip(letters, values, strict=False))]
    roles += [("result", result_letter, result) for result in op.results]
    first: dict[str, tuple[object, Type]] = {}
    for role, letter, value in roles:
        if letter in _CLASSES and not _CLASSES[letter][1](value.type):
            raise op.invalid(f"{role} must be {_CLASSES[letter][0]}, not {value.type}")
        for aspect, readers in _SHARED.items():
            if letter in readers:
                found = readers[letter](value.type)
                wanted, other = first.setdefault(aspect, (found, value.type))
                if found != wanted:
                    raise op.invalid(f"needs the same {aspect} in {other} and {value.type}")
    if check := _FURTHER_RULES.get(named.instruction.name):
        check(op)


def _check_bitcast(op: Operation) -> None:
    types = op.operands[0].type, op.result.type
    for type_ in types:
        if not (isinstance(type_, PointerType) or scalar_width(type_) > 1):
            raise op.invalid(f"casts numbers and pointers, not {type_}")
    before, after = (scalar_width(type_) * lane_count(type_) for type_ in types)
    if before and after and before != after:
        raise op.invalid(f"must keep the bit width, but casts {before} bits to {after}")


def _check_conversion(op: Operation) -> None:
    source, result = op.operands[0].type, op.result.type
    is_same = element_type(source) is element_type(result)
    if op.name != "spirv.OpFConvert":
        is_same = scalar_width(source) == scalar_width(result)
    if is_same and not isinstance(result, CooperativeMatrixType):
        raise op.invalid(f"must change the bit width, but converts {source} to {result}")


def _check_array_length(op: Operation) -> None:
    block = op.operands[0].type_as(PointerType).pointee
    members = block.members if isinstance(block, StructType) else ()
    if not (members and isinstance(members[-1], RuntimeArrayType)):
        raise op.invalid("needs a pointer to a struct that ends in a runtime array")
    if op.attr("array_member", IntegerAttr).value != len(members) - 1:
        raise op.invalid(f"attribute 'array_member' must be the last member, {len(members) - 1}")


_FURTHER_RULES: dict[str, Callable[[Operation], None]] = {
    "OpArrayLength": _check_array_length,
    "OpBitcast": _check_bitcast,
    "OpInBoundsAccessChain": check_access_chain,
    "OpSelect": check_condition_shape,
    **dict.fromkeys(("OpFConvert", "OpSConvert", "OpUConvert"), _check_conversion),
}


def needs_verbatim_form(op: Operation) -> bool:
    """Whether MLIR's op refuses this use, which the specification may yet allow."""
    named = resolve(op.name)
    is_from_grammar = op.definition.template is None
    if is_from_grammar or named is None or op.name == "spirv.Variable":
        return False
    # A memory operand may bring an id, for which MLIR's ops have no place.
    usual_count = 1 if op.results else 2  # A load has a pointer, and a store a value too.
    has_more = "memory_access" in op.attributes and len(op.operands) > usual_count
    if not (signature_of(named) or _has_opaque_types(op) or has_more):
        return False
    # MLIR knows the arguments of only three image operands, and of none in a fetch.
    known = () if op.name == "spirv.ImageFetch" else _MLIR_IMAGE_OPERANDS_WITH_IDS
    mask = enum_names(op.attributes.get("image_operands"))
    if mask and op.group("operand_arguments") and not set(mask).issubset(known):
        return True
    try:
        check_declared(op)
        if op.definition.verify:
            op.definition.verify(op)
    except InvalidIRError:
        return True
    return False
