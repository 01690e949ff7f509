"""The three steps of a convolution by Winograd's method F(m, r): tiles of m, a filter of r."""

from __future__ import annotations

from spirvana import ir
from spirvana.dialects.common import checks
from spirvana.ir import DYNAMIC, Dialect, Operation, Trait
from spirvana.ir.attribute_kinds import keyword_kind
from spirvana.ir.constraints import TENSOR

METHODS = {"F_2_3": (2, 3), "F_4_3": (4, 3), "F_2_5": (2, 5)}
# For each step: the name of its input, its rank, and the output's.
_STEPS = {"filter": ("filter", 4, 4), "input": ("input", 4, 6), "output": ("value", 6, 4)}
WINOGRAD_OPS = tuple(f"linalg.winograd_{step}_transform" for step in _STEPS)


def method_of(op: Operation) -> tuple[int, int]:
    """m and r."""
    return list(METHODS.values())[op.attr("fmr", ir.IntegerAttr).value]


def _output_shape(op: Operation, step: str, source: tuple[int, ...]) -> list[int]:
    """An axis that has size 1 in the filter, and in the tiles, is not transformed."""
    m, r = method_of(op)
    tile = m + r - 1
    if step == "filter":
        filters, *window, channels = source
        if not set(window) <= {1, r}:
            raise op.invalid(f"needs a filter whose height and width are {r} or 1")
        return [*(tile if size == r else 1 for size in window), channels, filters]
    if step == "input":
        batch, *image, channels = source
        tiles = [1 if size == 1 else tile for size in checks.shaped(op, "output").shape[:2]]
        counts = [
            size if size == DYNAMIC or extent == 1 else (size - r + 1) // m
            for size, extent in zip(image, tiles, strict=True)
        ]
        return [*tiles, *counts, batch, channels]
    if not set(source[:2]) <= {1, tile}:
        raise op.invalid(f"needs tiles whose height and width are {tile} or 1")
    image = [
        count if count == DYNAMIC or extent == 1 else count * m
        for extent, count in zip(source[:2], source[2:4], strict=True)
    ]
    return [source[4], *image, source[5]]


def _verify(op: Operation) -> None:
    step = op.name.split("_")[1]
    name, *ranks = _STEPS[step]
    source, output = checks.shaped(op, name), checks.shaped(op, "output")
    if [source.rank, output.rank] != ranks:
        raise op.invalid(f"needs an input of rank {ranks[0]} and an output of rank {ranks[1]}")
    shape = tuple(_output_shape(op, step, source.shape))
    if not checks.compatible(shape, output.shape):
        raise op.invalid(f"needs the output {output.replace(shape=shape)}, not {output}")


def define(dialect: Dialect) -> None:
    for step, (name, _, _) in _STEPS.items():
        dialect.op(
            f"winograd_{step}_transform",
            operands={name: TENSOR, "output": TENSOR},
            results={"result": "output"},
            attributes={"fmr": keyword_kind(METHODS, ir.I32)},
            traits=[Trait.PURE],
            syntax="{attrs} fmr({fmr}) "
            + f"ins({{{name}}} : {{{name}:type}}) "
            + "outs({output} : {output:type}) -> {result:type}",
            verify=_verify,
        )
