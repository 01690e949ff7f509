"""Reads `!quant.uniform<…>`, which the IR keeps as text because we have no `quant` dialect."""

import re
from functools import cache
from typing import NamedTuple

from spirvana import ir
from spirvana.errors import UnsupportedError
from spirvana.frontends.tensors import limits

_UNIFORM = re.compile(
    r"!quant\.uniform<(?P<sign>u|ui|i|si)(?P<width>\d{1,2})(?:<(?P<low>-?\d+):(?P<high>-?\d+)>)?"
    r":(?P<expressed>f16|bf16|f32|f64)(?::(?P<axis>\d+))?,\{?(?P<steps>[-+.\deE:,]+)\}?>"
)


class Quantized(NamedTuple):
    """A stored integer `n` stands for `(n - zero point) × scale`."""

    storage: ir.Type
    expressed: ir.Type
    bounds: tuple[float, float]
    axis: int | None
    """If it is given, each index along it has its own scale and zero point."""
    scales: list[float]
    zero_points: list[int]


@cache
def parse_quantized(type_: ir.Type) -> Quantized:
    found = _UNIFORM.fullmatch(re.sub(r"\s", "", str(type_)))
    if found is None:
        raise UnsupportedError(f"elements of type {type_} are not supported")
    storage = ir.IntegerType(int(found["width"]), "u" if "u" in found["sign"] else "")
    steps = [step.partition(":") for step in found["steps"].split(",")]
    return Quantized(
        storage,
        ir.FloatType(found["expressed"]),
        (int(found["low"]), int(found["high"])) if found["low"] else limits(storage),
        int(found["axis"]) if found["axis"] else None,
        [float(scale) for scale, _, _ in steps],
        [int(zero or 0) for _, _, zero in steps],
    )
