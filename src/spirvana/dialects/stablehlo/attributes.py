"""StableHLO's enums, and the records that say which dimension of an operand plays which role."""

from __future__ import annotations

import re
from functools import partial
from typing import TYPE_CHECKING

from spirvana import ir
from spirvana.ir import Attribute, Dialect, Operation
from spirvana.ir.attribute_kinds import I64_ARRAY, AttrKind, attr_of
from spirvana.ir.types import comma

if TYPE_CHECKING:
    from spirvana.ir.text.parse_attributes import AttributeParser

dialect = Dialect("stablehlo")


def _enum(name: str, cases: str) -> AttrKind:
    return dialect.enum(name, cases.split(), spaced=True).bare


DIRECTION = _enum("comparison_direction", "EQ NE GE GT LE LT")
COMPARISON = _enum("comparison_type", "NOTYPE FLOAT TOTALORDER SIGNED UNSIGNED")
PRECISION = _enum("precision", "DEFAULT HIGH HIGHEST")
FFT_TYPE = _enum("fft_type", "FFT IFFT RFFT IRFFT")
TRANSPOSE = _enum("transpose", "TRANSPOSE_INVALID NO_TRANSPOSE TRANSPOSE ADJOINT")
RNG_ALGORITHM = _enum("rng_algorithm", "DEFAULT THREE_FRY PHILOX")
RNG_DISTRIBUTION = _enum("rng_distribution", "UNIFORM NORMAL")

_FIELDS = {
    "gather": "offset_dims collapsed_slice_dims operand_batching_dims "
    "start_indices_batching_dims start_index_map index_vector_dim",
    "scatter": "update_window_dims inserted_window_dims input_batching_dims "
    "scatter_indices_batching_dims scatter_dims_to_operand_dims index_vector_dim",
    "dot": "lhs_batching_dimensions rhs_batching_dimensions "
    "lhs_contracting_dimensions rhs_contracting_dimensions",
}
_ROLE = re.compile(r"[bfio]|[0-9]{1,2}")


class DimensionNumbers(Attribute):
    """`#stablehlo.gather<offset_dims = [0], index_vector_dim = 1>`, and its kin.

    `lists` has an entry for each field, in the order of the specification. The last field of a
    gather or a scatter is one number, and is held apart.
    """

    kind: str
    lists: tuple[tuple[int, ...], ...]
    index_vector_dim: int = 0

    def __str__(self) -> str:
        fields = zip(_FIELDS[self.kind].split(), self.lists, strict=False)
        entries = [f"{name} = [{comma(axes)}]" for name, axes in fields if axes]
        if self.index_vector_dim:
            entries.append(f"index_vector_dim = {self.index_vector_dim}")
        return f"#stablehlo.{self.kind}<{comma(entries)}>"


def _parse_dimension_numbers(kind: str, parser: AttributeParser) -> Attribute:
    names = _FIELDS[kind].split()
    lists = {name: tuple[int, ...]() for name in names if name != "index_vector_dim"}
    index_vector_dim = 0
    parser.expect("<")
    while not parser.accept(">"):
        name = parser.choice(names)
        parser.expect("=")
        if name in lists:
            lists[name] = parse_integers(parser)
        else:
            index_vector_dim = parser.integer64()
        if not parser.at(">"):
            parser.expect(",")
    return DimensionNumbers(kind, tuple(lists.values()), index_vector_dim)


def parse_integers(parser: AttributeParser) -> tuple[int, ...]:
    return tuple(parser.delimited("[", "]", parser.integer64))


def dimension_numbers(kind: str) -> AttrKind:
    return AttrKind(
        f"a #stablehlo.{kind}", lambda a: isinstance(a, DimensionNumbers) and a.kind == kind
    )


class ConvolutionLayout(Attribute):
    """`[b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1]`: the role of each dimension of each tensor."""

    input: tuple[str, ...]
    kernel: tuple[str, ...]
    output: tuple[str, ...]

    def literal(self) -> str:
        return f"[{comma(self.input)}]x[{comma(self.kernel)}]->[{comma(self.output)}]"

    def __str__(self) -> str:
        return f"#stablehlo.conv<{self.literal()}>"


def parse_layout(parser: AttributeParser) -> ConvolutionLayout:
    def roles(letters: str) -> tuple[str, ...]:
        start = parser.position
        found = parser.delimited("[", "]", lambda: parser.require(_ROLE, "a role").group())
        if sorted(found) != sorted([*letters, *map(str, range(len(found) - 2))]):
            message = f"this needs {' and '.join(letters)}, and the numbers from 0, once each"
            raise parser.error(message, start)
        return tuple(found)

    input_ = roles("bf")
    parser.expect("x")
    kernel = roles("io")
    parser.expect("->")
    return ConvolutionLayout(input_, kernel, roles("bf"))


def _parse_angled_layout(parser: AttributeParser) -> Attribute:
    parser.expect("<")
    layout = parse_layout(parser)
    parser.expect(">")
    return layout


def parse_hint(mnemonic: str, parser: AttributeParser) -> Attribute:
    """An attribute that changes no value that we compute. It is kept as it was written."""
    if not parser.at("<"):
        raise parser.expected("'<'")
    return ir.OpaqueAttr(f"#stablehlo.{mnemonic}{parser.balanced()}")


for _kind in _FIELDS:
    dialect.attributes[_kind] = partial(_parse_dimension_numbers, _kind)
dialect.attributes["conv"] = _parse_angled_layout
_HINTS = "bounds channel_handle dot_algorithm output_operand_alias result_accuracy type_extensions"
for _mnemonic in _HINTS.split():
    dialect.attributes[_mnemonic] = partial(parse_hint, _mnemonic)
dialect.types["token"] = lambda _: ir.OpaqueType("!stablehlo.token")


def integers_of(attribute: Attribute) -> list[int]:
    """A list is an `array<i64: …>`, or `dense<…>` in files from before 2024 and for paddings."""
    if isinstance(attribute, ir.DenseElementsAttr):
        return attribute.integers()
    assert isinstance(attribute, ir.DenseArrayAttr)
    return list(attribute.values)


def integers(op: Operation, name: str, default: list[int] | None = None) -> list[int]:
    if name not in op.attributes:
        return default or []
    return integers_of(op.attributes[name])


def _is_integer_list(attribute: Attribute) -> bool:
    if isinstance(attribute, ir.DenseElementsAttr):
        return isinstance(attribute.type.element, ir.IntegerType) and attribute.type.count <= 1024
    return isinstance(attribute, ir.DenseArrayAttr) and attribute.element in (ir.I64, ir.I1)


INTEGERS = I64_ARRAY._replace(
    accepts=_is_integer_list, show=lambda attribute: f"[{comma(integers_of(attribute))}]"
)
LAYOUT = attr_of("a #stablehlo.conv", ConvolutionLayout)
PRECISIONS = AttrKind(
    "a list of precisions",
    lambda a: isinstance(a, ir.ArrayAttr) and all(map(PRECISION.accepts, a.values)),
    lambda parser: ir.ArrayAttr(tuple(parser.delimited("[", "]", lambda: PRECISION.parse(parser)))),
    lambda attribute: f"[{comma(item.value for item in attribute.values)}]",
).optional()
