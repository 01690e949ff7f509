"""The binary floating-point formats, by their MLIR names."""

from typing import Literal

from spirvana.records import Record


class Format(Record):
    """A sign bit, a biased exponent, and a mantissa with a hidden bit and subnormal numbers."""

    name: str
    exponent_bits: int
    mantissa_bits: int
    specials: Literal["ieee", "nan", "none", "fnuz"] = "ieee"
    """Which bits are no finite number.

    - "ieee": the largest exponent holds the infinities and NaNs.
    - "nan": the largest magnitude is NaN, and there is no infinity.
    - "none": all are finite.
    - "fnuz": what would be -0 is NaN, and there is no infinity.
    """
    extra_bias: int = 0
    """Beyond the bias that IEEE 754 would give the exponent."""

    @property
    def width(self) -> int:
        return 1 + self.exponent_bits + self.mantissa_bits

    @property
    def precision(self) -> int:
        return self.mantissa_bits + 1

    @property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1 + self.extra_bias

    @property
    def sign_mask(self) -> int:
        return 1 << (self.width - 1)

    @property
    def magnitude_mask(self) -> int:
        return self.sign_mask - 1

    @property
    def mantissa_mask(self) -> int:
        return (1 << self.mantissa_bits) - 1

    @property
    def overflow_bits(self) -> int:
        """What too large a number becomes: infinity, else NaN, else the largest number."""
        if self.specials == "ieee":
            return self.magnitude_mask - self.mantissa_mask
        return self.sign_mask if self.specials == "fnuz" else self.magnitude_mask

    @property
    def largest_bits(self) -> int:
        """Of the largest finite number."""
        return self.overflow_bits if self.specials == "none" else self.overflow_bits - 1

    @property
    def nan_bits(self) -> int:
        if self.specials == "fnuz":
            return self.sign_mask
        return self.overflow_bits | 1 << (self.mantissa_bits - 1)

    @property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.bias)

    @property
    def smallest_subnormal(self) -> float:
        return 2.0 ** (1 - self.bias - self.mantissa_bits)


F16 = Format("f16", 5, 10)
F32 = Format("f32", 8, 23)
F64 = Format("f64", 11, 52)

FORMATS = {
    format.name: format
    for format in (
        F16,
        F32,
        F64,
        Format("bf16", 8, 7),
        Format("f8E5M2", 5, 2),
        Format("f8E4M3", 4, 3),
        Format("f8E3M4", 3, 4),
        Format("f8E4M3FN", 4, 3, "nan"),
        Format("f8E5M2FNUZ", 5, 2, "fnuz", extra_bias=1),
        Format("f8E4M3FNUZ", 4, 3, "fnuz", extra_bias=1),
        Format("f8E4M3B11FNUZ", 4, 3, "fnuz", extra_bias=4),
        Format("f6E3M2FN", 3, 2, "none"),
        Format("f6E2M3FN", 2, 3, "none"),
        Format("f4E2M1FN", 2, 1, "none"),
    )
}
