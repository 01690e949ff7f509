"""The extended instructions of GLSL.std.450, with the domains that it gives them."""

import operator
from collections.abc import Callable

import numpy as np

from spirvana.binary import Instruction
from spirvana.runtime.sim import numerics, pointers
from spirvana.runtime.sim.arithmetic import bitcast, on_signed, reinterpret
from spirvana.runtime.sim.builder import Handler, Slots, StepBuilder
from spirvana.runtime.sim.componentwise import ComponentRule, apply
from spirvana.runtime.sim.composites import select
from spirvana.runtime.sim.linear_algebra import cofactor, columns_of, determinant, dot
from spirvana.runtime.sim.numerics import in_double
from spirvana.runtime.sim.values import UNSIGNED, Array, DType, signed, unsigned

_HALF: DType = np.dtype(np.float16)
_ONE_NAN = "one operand is NaN, so either may be the result"
_INVERTED = "a clamp's lower bound is above its upper bound"
_BEYOND_ONE = "the operand's magnitude is above 1"
_NOT_POSITIVE = "the operand is not positive"


def _minimum(x: Array, y: Array) -> Array:
    return np.where((y < x) | np.isnan(x), y, x)


def _maximum(x: Array, y: Array) -> Array:
    return np.where((x < y) | np.isnan(x), y, x)


def _one_is_nan(x: Array, y: Array) -> Array:
    return np.isnan(x) != np.isnan(y)


def _clamp_floats(x: Array, least: Array, most: Array) -> Array:
    return _minimum(_maximum(x, least), most)


def _clamp_integers(x: Array, least: Array, most: Array) -> Array:
    return np.minimum(np.maximum(x, least), most)


def _smooth_step(start: Array, end: Array, x: Array) -> Array:
    t = np.clip((x - start) / (end - start), 0, 1)
    return t * t * (3 - 2 * t)


def _ldexp(x: Array, exponent: Array) -> Array:
    return np.ldexp(x, np.clip(signed(exponent).astype(np.int64), -4096, 4096).astype(np.int32))


def _ldexp_overflows(x: Array, exponent: Array) -> Array:
    too_large = signed(exponent) > np.finfo(x.dtype).maxexp
    return too_large | (np.isinf(_ldexp(x, exponent)) & np.isfinite(x))


def _is_not_finite(x: Array) -> Array:
    return ~np.isfinite(x)


_RULES: dict[str, Handler] = {
    "Round": ComponentRule(np.rint),
    "RoundEven": ComponentRule(np.rint),
    "Trunc": ComponentRule(np.trunc),
    "FAbs": ComponentRule(np.abs),
    "SAbs": ComponentRule(numerics.magnitude),
    "FSign": ComponentRule(np.sign),
    "SSign": ComponentRule(on_signed(np.sign)),
    "Floor": ComponentRule(np.floor),
    "Ceil": ComponentRule(np.ceil),
    "Fract": ComponentRule(lambda x: x - np.floor(x)),
    "Radians": ComponentRule(in_double(np.radians)),
    "Degrees": ComponentRule(in_double(np.degrees)),
    "Sin": ComponentRule(in_double(np.sin)),
    "Cos": ComponentRule(in_double(np.cos)),
    "Tan": ComponentRule(in_double(np.tan)),
    "Asin": ComponentRule(in_double(np.arcsin), lambda x: np.abs(x) > 1, _BEYOND_ONE),
    "Acos": ComponentRule(in_double(np.arccos), lambda x: np.abs(x) > 1, _BEYOND_ONE),
    "Atan": ComponentRule(in_double(np.arctan)),
    "Sinh": ComponentRule(in_double(np.sinh)),
    "Cosh": ComponentRule(in_double(np.cosh)),
    "Tanh": ComponentRule(in_double(np.tanh)),
    "Asinh": ComponentRule(in_double(np.arcsinh)),
    "Acosh": ComponentRule(in_double(np.arccosh), lambda x: x < 1, "the operand is below 1"),
    "Atanh": ComponentRule(
        in_double(np.arctanh), lambda x: np.abs(x) >= 1, "the operand's magnitude is 1 or more"
    ),
    "Atan2": ComponentRule(
        in_double(np.arctan2), lambda y, x: (y == 0) & (x == 0), "both operands are 0"
    ),
    "Pow": ComponentRule(
        in_double(np.power),
        lambda x, y: (x < 0) | ((x == 0) & (y <= 0)),
        "the base is negative, or is 0 with an exponent that is not positive",
    ),
    "Exp": ComponentRule(in_double(np.exp)),
    "Exp2": ComponentRule(in_double(np.exp2)),
    "Log": ComponentRule(in_double(np.log), lambda x: x <= 0, _NOT_POSITIVE),
    "Log2": ComponentRule(in_double(np.log2), lambda x: x <= 0, _NOT_POSITIVE),
    "Sqrt": ComponentRule(np.sqrt, lambda x: x < 0, "the operand is negative"),
    "InverseSqrt": ComponentRule(
        in_double(lambda x: 1 / np.sqrt(x)), lambda x: x <= 0, _NOT_POSITIVE
    ),
    "FMin": ComponentRule(_minimum, _one_is_nan, _ONE_NAN),
    "FMax": ComponentRule(_maximum, _one_is_nan, _ONE_NAN),
    "NMin": ComponentRule(_minimum),
    "NMax": ComponentRule(_maximum),
    "UMin": ComponentRule(np.minimum),
    "UMax": ComponentRule(np.maximum),
    "SMin": ComponentRule(on_signed(np.minimum)),
    "SMax": ComponentRule(on_signed(np.maximum)),
    "FClamp": ComponentRule(
        _clamp_floats,
        lambda x, least, most: ~(least <= most) | np.isnan(x),
        f"an operand is NaN, or {_INVERTED}",
    ),
    "NClamp": ComponentRule(_clamp_floats, lambda x, least, most: least > most, _INVERTED),
    "UClamp": ComponentRule(_clamp_integers, lambda x, least, most: least > most, _INVERTED),
    "SClamp": ComponentRule(
        on_signed(_clamp_integers), lambda x, least, most: signed(least) > signed(most), _INVERTED
    ),
    "FMix": ComponentRule(lambda x, y, weight: x * (1 - weight) + y * weight),
    "Step": ComponentRule(lambda edge, x: (~(x < edge)).astype(x.dtype)),
    "SmoothStep": ComponentRule(
        _smooth_step, lambda start, end, x: start >= end, "the edges are not in rising order"
    ),
    # Vulkan lets Fma round twice, and a kernel that needs more should fail here as well.
    "Fma": ComponentRule(lambda x, y, z: x * y + z),
    "Ldexp": ComponentRule(_ldexp, _ldexp_overflows, "the exponent or the product is too large"),
    "FindILsb": ComponentRule(numerics.lowest_bit),
    "FindUMsb": ComponentRule(numerics.highest_bit),
    "FindSMsb": ComponentRule(
        lambda x: numerics.highest_bit(np.where(numerics.is_negative(x), ~x, x))
    ),
}


def _modf(builder: StepBuilder, x: Slots, second: DType) -> tuple[Slots, Slots]:
    return apply(builder, lambda x: np.modf(x)[0], x), apply(builder, np.trunc, x)


def _frexp(builder: StepBuilder, x: Slots, second: DType) -> tuple[Slots, Slots]:
    reason = "the operand is infinite or NaN"
    significand = ComponentRule(lambda x: np.frexp(x)[0], _is_not_finite, reason)
    exponent = ComponentRule(lambda x: np.frexp(x)[1].astype(second), _is_not_finite, reason)
    return apply(builder, significand, x), apply(builder, exponent, x)


def _split_number(builder: StepBuilder, instruction: Instruction) -> Slots:
    """The second result is a struct's member, or is stored through a pointer."""
    function = _modf if instruction.name.startswith("Modf") else _frexp
    x = builder.value(instruction.operands[0])
    if instruction.name.endswith("Struct"):
        first, second = function(builder, x, builder.result_type.dtypes[-1])
        return [*first, *second]
    target = builder.reference(instruction.operands[1], writes=True)
    first, second = function(builder, x, target.placement.type.dtypes[0])
    pointers.store(builder, target, second)
    return first


def _normalized(dtype: DType) -> dict[str, Handler]:
    """The instructions that pack floats of [0, 1] or [-1, 1] as integers of this dtype."""
    scale = np.iinfo(dtype).max
    least = -1 if dtype.kind == "i" else 0
    suffix = f"{'Snorm' if least else 'Unorm'}{4 // dtype.itemsize}x{dtype.itemsize * 8}"
    encode = ComponentRule(
        lambda x: unsigned(np.rint(np.clip(x, least, 1) * scale).astype(dtype)),
        np.isnan,
        "NaN is packed",
    )
    return _packed(
        suffix,
        UNSIGNED[dtype.itemsize],
        encode,
        lambda x: np.maximum(x.view(dtype).astype(np.float32) / scale, least),
    )


def _packed(
    suffix: str, piece: DType, encode: ComponentRule, decode: Callable[[Array], Array]
) -> dict[str, Handler]:
    def pack(builder: StepBuilder, instruction: Instruction) -> Slots:
        return reinterpret(builder, encode(builder, instruction), piece, UNSIGNED[4])

    def unpack(builder: StepBuilder, instruction: Instruction) -> Slots:
        word = builder.value(instruction.operands[0])
        return apply(builder, decode, reinterpret(builder, word, UNSIGNED[4], piece))

    return {f"Pack{suffix}": pack, f"Unpack{suffix}": unpack}


def _length(builder: StepBuilder, x: Slots) -> Slots:
    if len(x) == 1:
        return apply(builder, np.abs, x)
    return apply(builder, np.sqrt, dot(builder, x, x))


def _distance(builder: StepBuilder, x: Slots, y: Slots) -> Slots:
    return _length(builder, apply(builder, operator.sub, x, y))


def _normalize(builder: StepBuilder, x: Slots) -> Slots:
    return apply(builder, operator.truediv, x, _length(builder, x))


def _cross(builder: StepBuilder, x: Slots, y: Slots) -> Slots:
    def turn(vector: Slots, by: int) -> Slots:
        return [*vector[by:], *vector[:by]]

    factors = turn(x, 1), turn(y, 2), turn(y, 1), turn(x, 2)
    return apply(builder, lambda a, b, c, d: a * b - c * d, *factors)


def _face_forward(builder: StepBuilder, normal: Slots, incident: Slots, reference: Slots) -> Slots:
    faces = apply(builder, lambda cosine: cosine < 0, dot(builder, reference, incident))
    return select(builder, faces, normal, apply(builder, operator.neg, normal))


def _reflect(builder: StepBuilder, incident: Slots, normal: Slots) -> Slots:
    cosine = dot(builder, normal, incident)
    return apply(builder, lambda i, n, cosine: i - 2 * cosine * n, incident, normal, cosine)


def _refract(builder: StepBuilder, incident: Slots, normal: Slots, ratio: Slots) -> Slots:
    def refract(incident: Array, normal: Array, cosine: Array, ratio: Array) -> Array:
        ratio = ratio.astype(incident.dtype)
        k = 1 - ratio * ratio * (1 - cosine * cosine)
        return np.where(k < 0, 0, ratio * incident - (ratio * cosine + np.sqrt(k)) * normal)

    return apply(builder, refract, incident, normal, dot(builder, normal, incident), ratio)


def _on_values(function: Callable[..., Slots]) -> Handler:
    return lambda builder, instruction: function(builder, *map(builder.value, instruction.operands))


def _determinant(builder: StepBuilder, instruction: Instruction) -> Slots:
    return determinant(builder, columns_of(builder, instruction.operands[0]))


def _matrix_inverse(builder: StepBuilder, instruction: Instruction) -> Slots:
    columns = columns_of(builder, instruction.operands[0])
    order = range(len(columns))
    adjugate = [slot for i in order for j in order for slot in cofactor(builder, columns, j, i)]
    divide = ComponentRule(
        operator.truediv, lambda _, divisor: divisor == 0, "the matrix is singular"
    )
    return apply(builder, divide, adjugate, determinant(builder, columns))


HANDLERS: dict[str, Handler] = {
    **_RULES,
    **dict.fromkeys(("Modf", "ModfStruct", "Frexp", "FrexpStruct"), _split_number),
    **_normalized(np.dtype(np.int8)),
    **_normalized(np.dtype(np.uint8)),
    **_normalized(np.dtype(np.int16)),
    **_normalized(np.dtype(np.uint16)),
    **_packed(
        "Half2x16", _HALF, ComponentRule(lambda x: x.astype(_HALF)), lambda x: x.astype(np.float32)
    ),
    "PackDouble2x32": bitcast,
    "UnpackDouble2x32": bitcast,
    "Length": _on_values(_length),
    "Distance": _on_values(_distance),
    "Normalize": _on_values(_normalize),
    "Cross": _on_values(_cross),
    "FaceForward": _on_values(_face_forward),
    "Reflect": _on_values(_reflect),
    "Refract": _on_values(_refract),
    "Determinant": _determinant,
    "MatrixInverse": _matrix_inverse,
}
