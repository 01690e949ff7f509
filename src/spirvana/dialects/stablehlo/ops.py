"""The ops of StableHLO, in the order: elementwise, shapes, products, regions, the rest."""

from collections.abc import Callable, Mapping
from typing import Any

from spirvana import ir
from spirvana.dialects.stablehlo import attributes as kinds
from spirvana.dialects.stablehlo import rules, syntax
from spirvana.dialects.stablehlo.attributes import INTEGERS, dialect
from spirvana.ir import Operation, Trait
from spirvana.ir.attribute_kinds import (
    ANY_ATTR,
    BOOL_ATTR,
    I32_ATTR,
    I64_ATTR,
    STRING_ATTR,
    SYMBOL_REF,
    AttrKind,
    attr_of,
)
from spirvana.ir.constraints import ANY, TENSOR, Constraint, Derived, TypeRule, instance_of

_FALSE_BY_DEFAULT = BOOL_ATTR.optional(ir.FALSE)
_OPTIONAL_LIST = INTEGERS.optional()
_WITH_REGIONS = [Trait.RECURSIVE, Trait.SINGLE_BLOCK]


def _tensor_of(description: str, *elements: type[ir.Type]) -> Constraint:
    """Quantized elements are of a dialect that we do not know. They pass as anything."""

    def accepts(type_: ir.Type) -> bool:
        allowed = (*elements, ir.OpaqueType)
        return isinstance(type_, ir.TensorType) and isinstance(type_.element, allowed)

    return Constraint(f"a ranked tensor of {description}", accepts)


_INTEGERS = _tensor_of("integers", ir.IntegerType)
FLOATS = _tensor_of("floats", ir.FloatType)
INEXACT = _tensor_of("floats or complex numbers", ir.FloatType, ir.ComplexType)


def _define(
    name: str,
    operands: str,
    verify: Callable[[Operation], None] | None = None,
    *,
    rule: TypeRule = TENSOR,
    results: str = "result",
    keywords: Mapping[str, tuple[str, AttrKind]] | None = None,
    attributes: Mapping[str, AttrKind] | None = None,
    **fields: Any,
) -> None:
    """An op that is spelt `%a, %b, keyword = value : types`, unless `syntax` says otherwise.

    `keywords` maps each keyword to the name and the kind of its attribute.
    """
    keywords = keywords or {}
    fields.setdefault("syntax", "{all}{keywords}{attrs} : {types}")
    fields.setdefault("traits", _WITH_REGIONS if "regions" in fields else [Trait.PURE])
    fields["directives"] = {
        "all": syntax.ALL_OPERANDS,
        "keywords": syntax.keywords({word: named for word, (named, _) in keywords.items()}),
        "types": syntax.TYPES,
        **fields.get("directives", {}),
    }
    dialect.op(
        name,
        operands=dict.fromkeys(operands.split(), rule),
        results=dict.fromkeys(results.split(), ANY if rule is ANY else TENSOR),
        attributes={**dict(keywords.values()), **(attributes or {})},
        segmented=False,
        verify=verify,
        **fields,
    )


_ELEMENTWISE = [
    ("operand", TENSOR, "negate sign"),
    ("operand", _INTEGERS, "not popcnt count_leading_zeros"),
    ("operand", FLOATS, "ceil floor round_nearest_afz round_nearest_even"),
    ("operand", INEXACT, "cbrt cosine exponential exponential_minus_one log log_plus_one"),
    ("operand", INEXACT, "logistic rsqrt sine sqrt tan tanh"),
    ("lhs rhs", TENSOR, "add subtract multiply divide remainder power maximum minimum"),
    ("lhs rhs", _INTEGERS, "and or xor shift_left shift_right_arithmetic shift_right_logical"),
    ("lhs rhs", INEXACT, "atan2"),
]
for _operands, _rule, _names in _ELEMENTWISE:
    for _name in _names.split():
        _define(_name, _operands, rules.same_type, rule=_rule)
for _name in ("abs", "convert", "real", "imag", "uniform_quantize", "uniform_dequantize"):
    _define(_name, "operand", rules.same_shape)
_define("is_finite", "x", rules.same_shape, rule=FLOATS)
_define("complex", "lhs rhs", rules.same_shape, rule=FLOATS)
_define("bitcast_convert", "operand")
_define("select", "pred on_true on_false", rules.select_or_clamp)
_define("clamp", "min operand max", rules.select_or_clamp)
_define(
    "compare",
    "lhs rhs",
    rules.same_shape,
    attributes={
        "comparison_direction": kinds.DIRECTION,
        "compare_type": kinds.COMPARISON.optional(),
    },
    syntax="{comparison_direction}, {all}{?, {compare_type}}{attrs} : {signature}",
)
_define(
    "reduce_precision",
    "operand",
    rules.same_type,
    rule=FLOATS,
    attributes={"exponent_bits": I32_ATTR, "mantissa_bits": I32_ATTR},
    syntax="{all}, format = {widths}{attrs} : {types}",
    directives={"widths": syntax.FORMAT},
)
_define(
    "constant",
    "",
    rules.constant,
    results="output",
    attributes={"value": ANY_ATTR},
    syntax="{attrs} {elements}",
    directives={"elements": syntax.CONSTANT},
    has_custom_form=lambda op: ir.attribute_type(op.attributes["value"]) is op.result.type,
)

_IOTA = {"dim": ("iota_dimension", I64_ATTR)}
_ALONG = {"dim": ("dimension", I64_ATTR)}
_BROADCAST = {"dims": ("broadcast_dimensions", INTEGERS)}
_define("iota", "", rules.along_dimension, keywords=_IOTA)
_define("dynamic_iota", "output_shape", rules.along_dimension, keywords=_IOTA)
_define("get_dimension_size", "operand", rules.along_dimension, keywords=_ALONG)
_define("set_dimension_size", "operand size", rules.along_dimension, keywords=_ALONG)
_define("broadcast", "operand", keywords={"sizes": ("broadcast_sizes", INTEGERS)})
_define("broadcast_in_dim", "operand", rules.broadcast_in_dim, keywords=_BROADCAST)
_define(
    "dynamic_broadcast_in_dim",
    "operand output_dimensions",
    rules.broadcast_in_dim,
    keywords=_BROADCAST,
)
_define("reshape", "operand", rules.reshape, syntax="{all}{attrs} : {signature}")
_define("dynamic_reshape", "operand output_shape")
_define("transpose", "operand", rules.transpose, keywords={"dims": ("permutation", INTEGERS)})
_define("reverse", "operand", rules.reverse, keywords={"dims": ("dimensions", INTEGERS)})
_define("concatenate", "inputs*", rules.concatenate, keywords=_ALONG)
_define(
    "slice",
    "operand",
    rules.slice_,
    attributes=dict.fromkeys(["start_indices", "limit_indices", "strides"], INTEGERS),
    syntax="{all} {ranges}{attrs} : {signature}",
    directives={"ranges": syntax.RANGES},
)
_define("real_dynamic_slice", "operand start_indices limit_indices strides")
_define(
    "dynamic_slice",
    "operand start_indices*",
    rules.dynamic_slice,
    keywords={"sizes": ("slice_sizes", INTEGERS)},
)
_define("dynamic_update_slice", "operand update start_indices*", rules.dynamic_slice)
_define(
    "pad",
    "operand padding_value",
    rules.pad,
    keywords={
        "low": ("edge_padding_low", INTEGERS),
        "high": ("edge_padding_high", INTEGERS),
        "interior": ("interior_padding", INTEGERS),
    },
)
_define(
    "dynamic_pad",
    "operand padding_value edge_padding_low edge_padding_high interior_padding",
    rules.pad,
)
_GATHER = {
    "dimension_numbers": kinds.dimension_numbers("gather"),
    "indices_are_sorted": _FALSE_BY_DEFAULT,
}
_define(
    "gather",
    "operand start_indices",
    rules.gather,
    attributes=_GATHER | {"slice_sizes": INTEGERS},
    syntax=None,
)
_define(
    "dynamic_gather",
    "operand start_indices slice_sizes",
    rules.gather,
    attributes=_GATHER,
    syntax=None,
)

_define("dot", "lhs rhs", rules.dot, keywords={"precision": ("precision_config", kinds.PRECISIONS)})
_define(
    "dot_general",
    "lhs rhs",
    rules.dot_general,
    attributes={
        "dot_dimension_numbers": kinds.dimension_numbers("dot"),
        "precision_config": kinds.PRECISIONS,
        "algorithm": ANY_ATTR.optional(),
    },
    syntax="{all}{dimensions}{attrs} : {signature}",
    directives={"dimensions": syntax.DOT},
)
_CONVOLUTION = {
    **dict.fromkeys(["window_strides", "padding", "window_reversal"], _OPTIONAL_LIST),
    **dict.fromkeys(["lhs_dilation", "rhs_dilation"], _OPTIONAL_LIST),
    **dict.fromkeys(["feature_group_count", "batch_group_count"], I64_ATTR),
    "dimension_numbers": kinds.LAYOUT,
    "precision_config": kinds.PRECISIONS,
}
_define(
    "convolution",
    "lhs rhs",
    rules.convolution,
    attributes=_CONVOLUTION,
    syntax="({all}) {window}{attrs} : {signature}",
    directives={"window": syntax.WINDOW},
)
_define("dynamic_conv", "lhs rhs pads", rules.convolution, attributes=_CONVOLUTION, syntax=None)
_define(
    "fft",
    "operand",
    rules.fft,
    rule=INEXACT,
    keywords={"type": ("fft_type", kinds.FFT_TYPE), "length": ("fft_length", INTEGERS)},
)
_define(
    "cholesky",
    "a",
    rules.square_matrices,
    rule=INEXACT,
    keywords={"lower": ("lower", _FALSE_BY_DEFAULT)},
)
_define(
    "triangular_solve",
    "a b",
    rules.square_matrices,
    rule=INEXACT,
    attributes={
        **dict.fromkeys(["left_side", "lower", "unit_diagonal"], BOOL_ATTR),
        "transpose_a": kinds.TRANSPOSE,
    },
    syntax=None,
)
for _name, _operands, _results in (
    ("inference", "scale offset mean variance", "result"),
    ("training", "scale offset", "output batch_mean batch_var"),
    ("grad", "scale mean variance grad_output", "grad_operand grad_scale grad_offset"),
):
    _define(
        f"batch_norm_{_name}",
        f"operand {_operands}",
        rules.batch_norm,
        rule=FLOATS,
        results=_results,
        attributes={"epsilon": attr_of("a float", ir.FloatAttr), "feature_index": I64_ATTR},
        syntax=None,
    )

_define(
    "return",
    "results*",
    rule=ANY,
    results="",
    traits=[Trait.PURE, Trait.TERMINATOR],
    syntax="{results}{attrs}{? : {results:type}}",
)
_define(
    "reduce",
    "inputs* init_values*",
    rules.reduce,
    results="results*",
    attributes={"dimensions": INTEGERS},
    regions="body",
    syntax=syntax.REDUCE,
)
_WINDOW = {
    "window_dimensions": INTEGERS,
    **dict.fromkeys(["window_strides", "padding"], _OPTIONAL_LIST),
}
_define(
    "reduce_window",
    "inputs* init_values*",
    rules.reduce_window,
    results="results*",
    attributes=_WINDOW | dict.fromkeys(["base_dilations", "window_dilations"], _OPTIONAL_LIST),
    regions="body",
    syntax=None,
)
_define(
    "select_and_scatter",
    "operand source init_value",
    rules.select_and_scatter,
    attributes=_WINDOW,
    regions="select scatter",
    syntax=None,
)
_define(
    "scatter",
    "operands*",
    rules.scatter,
    results="results*",
    attributes={
        "scatter_dimension_numbers": kinds.dimension_numbers("scatter"),
        "indices_are_sorted": _FALSE_BY_DEFAULT,
        "unique_indices": _FALSE_BY_DEFAULT,
    },
    regions="update_computation",
    syntax=None,
)
_define(
    "sort",
    "inputs*",
    rules.sort,
    results="results*",
    attributes={
        "dimension": I64_ATTR.optional(ir.integer_attr(-1)),
        "is_stable": _FALSE_BY_DEFAULT,
    },
    regions="comparator",
    syntax=None,
)
_define(
    "map",
    "inputs*",
    rules.map_,
    attributes={"dimensions": INTEGERS},
    regions="computation",
    syntax=None,
)
_CONTROL: dict[str, Any] = {"rule": ANY, "results": "results*"}
_define(
    "while",
    "operand*",
    rules.while_,
    regions="cond body",
    syntax=syntax.WHILE,
    has_custom_form=lambda _: False,
    **_CONTROL,
)
_define("if", "pred", rules.branches, regions="true_branch false_branch", syntax=None, **_CONTROL)
_define("case", "index", rules.branches, regions="branches*", syntax=None, **_CONTROL)

_define(
    "custom_call",
    "inputs*",
    attributes={
        "call_target_name": STRING_ATTR._replace(
            parse=lambda parser: ir.StringAttr(parser.symbol_name()),
            show=lambda name: str(ir.SymbolRefAttr(name.value)),
        )
    },
    traits=[],
    syntax="{call_target_name}({all}){attrs} : {signature}",
    **_CONTROL,
)
_define(
    "composite",
    "inputs*",
    attributes={"name": STRING_ATTR, "decomposition": SYMBOL_REF},
    traits=[],
    syntax="{name} {all}{attrs} : {signature}",
    **_CONTROL,
)
_define(
    "optimization_barrier",
    "operand*",
    rule=ANY,
    results="result*",
    syntax="{attrs} {pairs}",
    directives={"pairs": syntax.PAIRWISE},
)
_define(
    "rng_bit_generator",
    "initial_state",
    rule=_INTEGERS,
    results="output_state output",
    keywords={"algorithm": ("rng_algorithm", kinds.RNG_ALGORITHM)},
)
_define(
    "rng",
    "a b shape",
    keywords={"distribution": ("rng_distribution", kinds.RNG_DISTRIBUTION)},
    traits=[],
)
_define("replica_id", "")
_define("partition_id", "")
_define("after_all", "inputs*", rule=ANY)
_define("create_token", "", rule=ANY)
_TUPLE = instance_of("a tuple", ir.TupleType)
dialect.op(
    "tuple",
    operands={"val*": Derived(lambda known: getattr(known["result"], "elements", None))},
    results={"result": _TUPLE},
    traits=[Trait.PURE],
    syntax="{val}{attrs} : {result:type}",
)
dialect.op(
    "get_tuple_element",
    operands={"operand": _TUPLE},
    results={"result": ANY},
    attributes={"index": I32_ATTR},
    traits=[Trait.PURE],
    syntax="{operand}[{index}]{attrs} : {signature}",
    verify=rules.get_tuple_element,
)

# These talk to other processes, or are on their way out of StableHLO. They are read in the
# generic syntax, so that a model's error can name all that it needs and we lack.
_ONLY_READ = """all_gather all_reduce all_to_all collective_broadcast collective_permute
collective_reduce cross-replica-sum infeed outfeed recv reduce_scatter send torch_index_select"""
for _name in _ONLY_READ.split():
    _define(_name, "inputs*", regions="regions*", traits=[], syntax=None, **_CONTROL)
