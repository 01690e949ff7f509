"""The scalar code that each named op implies."""

from collections.abc import Sequence

from spirvana import ir
from spirvana.ir import Operation, Value

# The op for floats, for integers, for i1 where that differs, and for complex numbers.
_BINARY = {
    "add": ("arith.addf", "arith.addi", "arith.ori", "complex.add"),
    "sub": ("arith.subf", "arith.subi", None, "complex.sub"),
    "mul": ("arith.mulf", "arith.muli", "arith.andi", "complex.mul"),
    "div": ("arith.divf", "arith.divsi", None, "complex.div"),
    "div_unsigned": (None, "arith.divui", None, None),
    "max_signed": ("arith.maximumf", "arith.maxsi", "arith.maxsi", None),
    "min_signed": ("arith.minimumf", "arith.minsi", "arith.minsi", None),
    "max_unsigned": ("arith.maximumf", "arith.maxui", "arith.maxui", None),
    "min_unsigned": ("arith.minimumf", "arith.minui", "arith.minui", None),
    "powf": ("math.powf", None, None, None),
}
_UNARY = {
    **{name: f"math.{name}" for name in ("exp", "log", "ceil", "floor", "round", "sqrt", "rsqrt")},
    **{"tanh": "math.tanh", "erf": "math.erf", "abs": "math.absf", "negf": "arith.negf"},
}
ARITIES = {
    **dict.fromkeys([*_UNARY, "reciprocal", "square"], 1),
    **dict.fromkeys(_BINARY, 2),
    "select": 3,
}
"""The elementwise functions, with their numbers of inputs."""


def body_type(type_: ir.Type) -> ir.Type:
    """What the body sees of an operand: an element of a tensor or memref, anything else whole."""
    return type_.element if isinstance(type_, ir.TensorType | ir.MemRefType) else type_


class _Body:
    def __init__(self, name: str, types: Sequence[ir.Type], location: ir.Location) -> None:
        self.name = name
        self.builder = ir.Builder(ir.Block(map(body_type, types)), location=location)

    def invalid(self, message: str) -> ir.InvalidIRError:
        return ir.InvalidIRError(self.builder.location, f"'{self.name}' {message}")

    def emit(
        self, name: str, operands: Sequence[Value], type_: ir.Type, **more: ir.Attribute
    ) -> Value:
        op = self.builder.create(name, operands, [type_], more)
        op.attributes |= op.definition.defaults
        return op.result

    def constant(self, value: float, type_: ir.Type) -> Value:
        return self.emit("arith.constant", [], type_, value=ir.scalar_attr(value, type_))

    def cast(self, value: Value, result: ir.Type, unsigned: bool = False) -> Value:
        source, sign = value.type, "ui" if unsigned else "si"
        if source is result:
            return value
        if isinstance(result, ir.ComplexType) and isinstance(result.element, ir.FloatType):
            return self.to_complex(value, result, unsigned)
        name = ""
        if isinstance(source, ir.FloatType) and isinstance(result, ir.FloatType):
            name = "extf" if source.width < result.width else "truncf"
        elif isinstance(source, ir.IntegerType) and isinstance(result, ir.IntegerType):
            name = f"ext{sign}" if source.width < result.width else "trunci"
        elif isinstance(source, ir.FloatType) and isinstance(result, ir.IntegerType):
            name = f"fpto{sign}"
        elif isinstance(source, ir.IntegerType) and isinstance(result, ir.FloatType):
            name = f"{sign}tofp"
        elif {type(source), type(result)} == {ir.IntegerType, ir.IndexType}:
            name = "index_cast"
        if not name:
            raise self.invalid(f"cannot convert {source} to {result}")
        return self.emit(f"arith.{name}", [value], result)

    def to_complex(self, value: Value, result: ir.ComplexType, unsigned: bool) -> Value:
        if isinstance(value.type, ir.ComplexType):
            part_type = value.type.element
            parts = [self.emit(f"complex.{part}", [value], part_type) for part in ("re", "im")]
        else:
            parts = [value, self.constant(0, result.element)]
        parts = [self.cast(part, result.element, unsigned) for part in parts]
        return self.emit("complex.create", parts, result)

    def apply(self, function: str, *operands: Value) -> Value:
        type_ = operands[-1].type
        if function == "select":
            return self.emit("arith.select", operands, type_)
        if function == "square":
            return self.apply("mul", *operands * 2)
        name = None
        if function in _BINARY:
            floats, integers, booleans, complex_ = _BINARY[function]
            by_kind = {ir.FloatType: floats, ir.ComplexType: complex_}
            name = booleans if type_ is ir.I1 else by_kind.get(type(type_), integers)
        elif isinstance(type_, ir.FloatType) and ir.dtype_name(type_):
            if function == "reciprocal":
                return self.apply("div", self.constant(1, type_), *operands)
            name = _UNARY[function]
        if name is None:
            raise self.invalid(f"cannot compute '{function}' on {type_}")
        return self.emit(name, operands, type_)

    def random(self, low: Value, high: Value, seed: Value) -> Value:
        """A linear congruential step for each index, scaled from the range of i32."""
        state = self.cast(seed, ir.I32)
        for axis in range(2):
            index = self.emit("linalg.index", [], ir.INDEX, dim=ir.integer_attr(axis))
            state = self.apply("add", self.cast(index, ir.I32), state)
            state = self.apply("mul", state, self.constant(1103515245, ir.I32))
            state = self.apply("add", state, self.constant(12345, ir.I32))
        shifted = self.apply("add", self.constant(2**31 - 1, ir.F64), self.cast(state, ir.F64))
        scale = self.apply(
            "mul", self.apply("sub", high, low), self.constant(2.3283064e-10, ir.F64)
        )
        return self.apply("add", self.apply("mul", shifted, scale), low)

    def compute(self, kind: str, unsigned: bool) -> Value:
        *inputs, output = self.builder.block.arguments
        type_ = output.type
        if kind in ARITIES:
            return self.apply(kind, *inputs)
        if kind == "random":
            return self.cast(self.random(*inputs), type_)
        if kind == "copy":
            return self.cast(inputs[0], type_, unsigned)
        if kind.startswith("pool "):
            element = self.cast(inputs[0], type_, kind.endswith("unsigned"))
            return self.apply(kind.removeprefix("pool "), output, element)
        factors = []
        for index in range(2):
            factors.append(self.cast(inputs[index], type_, unsigned))
            if kind == "quantized":
                factors[-1] = self.apply("sub", factors[-1], self.cast(inputs[index + 2], type_))
        return self.apply("add", output, self.apply("mul", *factors))


def input_count(kind: str) -> int:
    return ARITIES.get(kind) or {"copy": 1, "random": 3, "quantized": 4}.get(kind, 2)


def implied_region(
    name: str, kind: str, types: Sequence[ir.Type], unsigned: bool, location: ir.Location
) -> ir.Region:
    """`kind` is an elementwise function, "pool FUNCTION", copy, random, contract or quantized."""
    body = _Body(name, types, location)
    if len(types) != input_count(kind) + 1:
        raise body.invalid(f"needs {input_count(kind)} inputs and one output")
    body.builder.insert(
        Operation("linalg.yield", [body.compute(kind, unsigned)], location=location)
    )
    return ir.Region([body.builder.block])
