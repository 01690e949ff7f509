"""The custom syntax of the `affine` ops."""

from collections.abc import Callable, Sequence

from spirvana import ir
from spirvana.dialects.arith.ops import ATOMIC_KINDS
from spirvana.dialects.common import syntax
from spirvana.ir import INDEX, AffineDim, AffineExpr, AffineMapAttr, AffineSymbol, Operation, Value
from spirvana.ir.text.parse_affine import parse_affine_expr
from spirvana.ir.text.parser import Argument, OpState, Parser, Use
from spirvana.ir.text.printer import Printer
from spirvana.ir.text.syntax import Directive
from spirvana.ir.types import comma

_SYMBOL_MAP = AffineMapAttr(0, 1, (AffineSymbol(0),))


def applied(attribute: str, group: str) -> Directive:
    """`#map(%dim)[%symbol]`, for a map or a set."""

    def parse(parser: Parser, state: OpState) -> None:
        state.attributes[attribute] = function = parser.attribute()
        dims = parser.delimited("(", ")", parser.use)
        symbols = parser.delimited("[", "]", parser.use) if parser.at("[") else []
        if getattr(function, "dims", len(dims)) != len(dims):
            raise state.invalid(f"gives {len(dims)} dimensions to {function}")
        state.operands[group] = dims + symbols

    def show(printer: Printer, op: Operation) -> str:
        function, values = op.attributes[attribute], op.group(group)
        split = getattr(function, "dims", 0)
        symbols = printer.values(values[split:])
        return f"{function}({printer.values(values[:split])})" + (f"[{symbols}]" if symbols else "")

    return Directive(parse, show, (attribute,))


class _Inline:
    """Builds a map from expressions that are written over values: `%i + symbol(%n)`."""

    def __init__(self, parser: Parser) -> None:
        self.parser = parser
        self.dims: dict[tuple[str, int], tuple[int, Use]] = {}
        self.symbols: dict[tuple[str, int], tuple[int, Use]] = {}

    def _leaf(self) -> AffineExpr:
        if not self.parser.accept("symbol"):
            return AffineDim(self._position_among(self.dims))
        self.parser.expect("(")
        position = self._position_among(self.symbols)
        self.parser.expect(")")
        return AffineSymbol(position)

    def _position_among(self, seen: dict[tuple[str, int], tuple[int, Use]]) -> int:
        """Reads a value, and numbers it if it is new."""
        use = self.parser.use()
        position, _ = seen.setdefault((use.name, use.number), (len(seen), use))
        return position

    def expression(self) -> AffineExpr:
        return parse_affine_expr(self.parser, self._leaf)

    def finish(self, results: Sequence[AffineExpr]) -> tuple[AffineMapAttr, list[Use]]:
        uses = [use for _, use in (*self.dims.values(), *self.symbols.values())]
        return AffineMapAttr(len(self.dims), len(self.symbols), tuple(results)), uses


def _spell_inline(printer: Printer, map_: AffineMapAttr, values: Sequence[Value]) -> list[str]:
    names: dict[AffineExpr, str] = {}
    for index, value in enumerate(map(printer.value, values)):
        if index < map_.dims:
            names[AffineDim(index)] = value
        else:
            names[AffineSymbol(index - map_.dims)] = f"symbol({value})"
    return [expr.spell(names.__getitem__) for expr in map_.results]


def _parse_subscripts(parser: Parser, state: OpState) -> None:
    inline = _Inline(parser)
    results = parser.delimited("[", "]", inline.expression)
    state.attributes["map"], state.operands["indices"] = inline.finish(results)


def _show_subscripts(printer: Printer, op: Operation) -> str:
    return f"[{comma(_spell_inline(printer, op.attr('map', AffineMapAttr), op.group('indices')))}]"


def _bound(side: str, keyword: str) -> Directive:
    attribute, group = f"{side}BoundMap", f"{side}BoundOperands"
    general = applied(attribute, group)

    def parse(parser: Parser, state: OpState) -> None:
        has_keyword = parser.accept(keyword)
        if parser.at("%"):
            state.attributes[attribute], state.operands[group] = _SYMBOL_MAP, [parser.use()]
        elif parser.at_integer():
            constant = ir.AffineConstant(parser.integer_of(INDEX).value)
            state.attributes[attribute] = AffineMapAttr(0, 0, (constant,))
        else:
            general.parse(parser, state)
            if len(getattr(state.attributes[attribute], "results", ())) > 1 and not has_keyword:
                raise state.invalid(f"needs '{keyword}' before a {side} bound of several values")

    def show(printer: Printer, op: Operation) -> str:
        map_ = op.attr(attribute, AffineMapAttr)
        if map_ is _SYMBOL_MAP:
            return printer.values(op.group(group))
        if len(map_.results) > 1:
            return f"{keyword} {general.show(printer, op)}"
        is_number = isinstance(map_.results[0], ir.AffineConstant) and not op.group(group)
        return str(map_.results[0]) if is_number else general.show(printer, op)

    return Directive(parse, show)


_LOWER, _UPPER = _bound("lower", "max"), _bound("upper", "min")


def _parse_for(parser: Parser, state: OpState) -> None:
    variable = Argument(parser.use(), INDEX)
    parser.skip_location()
    for keyword, bound in (("=", _LOWER), ("to", _UPPER)):
        parser.expect(keyword)
        bound.parse(parser, state)
    step = parser.scalar(INDEX) if parser.accept("step") else ir.integer_attr(1, INDEX)
    state.attributes["step"] = step
    carried = syntax.parse_carried(parser, state, "iter_args", "inits")
    state.regions["region"] = [parser.region([variable, *carried])]


def _show_for(printer: Printer, op: Operation) -> str:
    step = op.attr("step", ir.IntegerAttr).value
    return (
        f"{printer.value(op.body.arguments[0])} = {_LOWER.show(printer, op)}"
        + f" to {_UPPER.show(printer, op)}"
        + (f" step {step}" if step != 1 else "")
        + syntax.show_carried(printer, op, "iter_args", "inits")
        + f" {printer.region(op.regions[0], entry_arguments=False)}"
    )


def integers(op: Operation, name: str) -> list[int]:
    """The steps, the reductions or the sizes of the bounds' groups of an `affine.parallel`."""
    attribute = op.attributes[name]
    if isinstance(attribute, ir.DenseElementsAttr):
        return attribute.integers()
    return [
        item.value
        for item in op.attr(name, ir.ArrayAttr).values
        if isinstance(item, ir.IntegerAttr)
    ]


def _parse_parallel_bounds(parser: Parser, state: OpState, side: str, keyword: str) -> list[Use]:
    inline = _Inline(parser)

    def group() -> list[AffineExpr]:
        several = parser.accept(keyword)
        return parser.delimited("(", ")", inline.expression) if several else [inline.expression()]

    groups = parser.delimited("(", ")", group)
    state.attributes[f"{side}BoundsMap"], uses = inline.finish([e for g in groups for e in g])
    sizes = [ir.integer_attr(len(group), ir.I32) for group in groups]
    type_ = ir.TensorType((len(groups),), ir.I32)
    state.attributes[f"{side}BoundsGroups"] = ir.dense_attr(type_, sizes)
    return uses


def _parse_parallel(parser: Parser, state: OpState) -> None:
    def numbers(keyword: str, item: Callable[[], int], default: list[int]) -> ir.Attribute:
        found = parser.delimited("(", ")", item) if parser.accept(keyword) else default
        return ir.ArrayAttr(tuple(map(ir.integer_attr, found)))

    variables = [Argument(use, INDEX) for use in parser.delimited("(", ")", parser.use)]
    parser.expect("=")
    lower = _parse_parallel_bounds(parser, state, "lower", "max")
    parser.expect("to")
    state.operands["mapOperands"] = lower + _parse_parallel_bounds(parser, state, "upper", "min")
    state.attributes["steps"] = numbers("step", parser.integer64, [1] * len(variables))
    state.attributes["reductions"] = numbers(
        "reduce", lambda: ATOMIC_KINDS.index(parser.choice(ATOMIC_KINDS)), []
    )
    state.types["results"] = syntax.parse_arrow(parser)
    state.regions["region"] = [parser.region(variables)]


def _show_parallel(printer: Printer, op: Operation) -> str:
    text, values = f" ({printer.values(op.body.arguments)})", op.operands
    for word, side, keyword in (("=", "lower", "max"), ("to", "upper", "min")):
        map_ = op.attr(f"{side}BoundsMap", AffineMapAttr)
        count = map_.dims + map_.symbols
        bounds, values = iter(_spell_inline(printer, map_, values[:count])), values[count:]
        groups = [
            [next(bounds) for _ in range(size)] for size in integers(op, f"{side}BoundsGroups")
        ]
        spelt = [group[0] if len(group) == 1 else f"{keyword}({comma(group)})" for group in groups]
        text += f" {word} ({comma(spelt)})"
    if set(integers(op, "steps")) - {1}:
        text += f" step ({comma(integers(op, 'steps'))})"
    if op.results:
        names = comma(ir.StringAttr(ATOMIC_KINDS[kind]) for kind in integers(op, "reductions"))
        text += f" reduce ({names}){syntax.show_arrow(op)}"
    return f"{text} {printer.region(op.regions[0], entry_arguments=False)}"


SUBSCRIPTS = Directive(_parse_subscripts, _show_subscripts, ("map",))
FOR = Directive(_parse_for, _show_for, ("lowerBoundMap", "upperBoundMap", "step"))
PARALLEL = Directive(
    _parse_parallel,
    _show_parallel,
    (
        "steps",
        "reductions",
        *(f"{s}Bounds{p}" for s in ("lower", "upper") for p in ("Map", "Groups")),
    ),
)
