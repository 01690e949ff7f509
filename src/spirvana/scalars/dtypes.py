"""The scalar types that arrays can hold: the one table that the IR, plans and the runtime share."""

from typing import Literal, NamedTuple


class DType(NamedTuple):
    """A scalar type, under its name in MLIR."""

    name: str
    kind: Literal["integer", "float", "complex"]
    width: int
    """The bits that hold the number."""
    size: int
    """The bytes of an element in device memory. As in NumPy, even an `i1` or an f4 takes one."""
    numpy: str
    """The name of the type in NumPy or `ml_dtypes`."""


_TABLE = (
    DType("i1", "integer", 1, 1, "bool"),
    DType("i8", "integer", 8, 1, "int8"),
    DType("i16", "integer", 16, 2, "int16"),
    DType("i32", "integer", 32, 4, "int32"),
    DType("i64", "integer", 64, 8, "int64"),
    DType("ui8", "integer", 8, 1, "uint8"),
    DType("ui16", "integer", 16, 2, "uint16"),
    DType("ui32", "integer", 32, 4, "uint32"),
    DType("ui64", "integer", 64, 8, "uint64"),
    DType("index", "integer", 64, 4, "int32"),  # 64 bits on the host, but 32 in device memory.
    DType("f16", "float", 16, 2, "float16"),
    DType("bf16", "float", 16, 2, "bfloat16"),
    DType("f32", "float", 32, 4, "float32"),
    DType("f64", "float", 64, 8, "float64"),
    DType("complex<f32>", "complex", 64, 8, "complex64"),
    DType("complex<f64>", "complex", 128, 16, "complex128"),
    DType("f8E3M4", "float", 8, 1, "float8_e3m4"),
    DType("f8E4M3", "float", 8, 1, "float8_e4m3"),
    DType("f8E4M3FN", "float", 8, 1, "float8_e4m3fn"),
    DType("f8E4M3FNUZ", "float", 8, 1, "float8_e4m3fnuz"),
    DType("f8E4M3B11FNUZ", "float", 8, 1, "float8_e4m3b11fnuz"),
    DType("f8E5M2", "float", 8, 1, "float8_e5m2"),
    DType("f8E5M2FNUZ", "float", 8, 1, "float8_e5m2fnuz"),
    DType("f8E8M0FNU", "float", 8, 1, "float8_e8m0fnu"),
    DType("f6E2M3FN", "float", 6, 1, "float6_e2m3fn"),
    DType("f6E3M2FN", "float", 6, 1, "float6_e3m2fn"),
    DType("f4E2M1FN", "float", 4, 1, "float4_e2m1fn"),
)

DTYPES = {dtype.name: dtype for dtype in _TABLE}


def needs_ml_dtypes(dtype: DType) -> bool:
    """Whether NumPy knows the type's name only once `ml_dtypes` has been imported."""
    return dtype.kind == "float" and dtype.name not in ("f16", "f32", "f64")
