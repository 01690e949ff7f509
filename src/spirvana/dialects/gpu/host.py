"""The `gpu` ops that run on the host: launches and memory."""

from spirvana import ir
from spirvana.dialects.common import checks, functions, syntax
from spirvana.dialects.gpu import kernels
from spirvana.dialects.gpu.types import TOKEN
from spirvana.dialects.memref.layouts import verify_allocation
from spirvana.ir import I32, INDEX, Dialect, Operation, Trait
from spirvana.ir.attribute_kinds import FLAG, SYMBOL_REF
from spirvana.ir.constraints import ANY, MEMREF, Constraint, TypeRule, element_of
from spirvana.ir.text.parser import OpState, Parser, Use
from spirvana.ir.text.printer import Printer
from spirvana.ir.text.syntax import Directive
from spirvana.ir.types import comma

part = Dialect("gpu")

# The keyword for each level of a launch, in the order of the syntax, and its operand groups.
_LEVELS = {
    keyword: [f"{name}Size{axis}" for axis in "XYZ"]
    for keyword, name in (("clusters", "cluster"), ("blocks", "grid"), ("threads", "block"))
}
# Where a level's ids and sizes are among the block arguments of a `gpu.launch`.
_ARGUMENTS = {"blocks": (0, 6), "threads": (3, 9), "clusters": (12, 15)}
_SIZE = Constraint("index, i32 or i64", lambda type_: type_ in (INDEX, I32, ir.I64))
_SHARED_SIZE = "{? dynamic_shared_memory_size {dynamicSharedMemorySize}}"


def _parse_async(parser: Parser, state: OpState) -> None:
    state.types["asyncToken"] = [TOKEN] if parser.accept("async") else []
    if parser.at("["):
        state.operands["asyncDependencies"] = parser.delimited("[", "]", parser.use)


def _show_async(printer: Printer, op: Operation) -> str:
    waits = printer.values(op.group("asyncDependencies"))
    keyword = " async" if op.group("asyncToken") else ""
    return f"{keyword} [{waits}]" if waits else keyword


def _asynchronous(
    name: str,
    operands: dict[str, TypeRule],
    template: str,
    results: dict[str, TypeRule] | None = None,
    directives: dict[str, Directive] | None = None,
    **fields: object,
) -> None:
    part.op(
        name,
        operands={"asyncDependencies*": TOKEN, **operands},
        results={**(results or {}), "asyncToken?": TOKEN},
        syntax="{async}" + template,
        directives={"async": Directive(_parse_async, _show_async), **(directives or {})},
        **fields,
    )


def _launch_operands(size: TypeRule) -> dict[str, TypeRule]:
    groups = [*_LEVELS["blocks"], *_LEVELS["threads"], *(f"{n}?" for n in _LEVELS["clusters"])]
    return {**dict.fromkeys(groups, size), "dynamicSharedMemorySize?": I32}


def _levels(op: Operation) -> dict[str, list[ir.Value]]:
    sizes = {word: [v for name in names for v in op.group(name)] for word, names in _LEVELS.items()}
    return {keyword: values for keyword, values in sizes.items() if values}


def _check_levels(op: Operation) -> None:
    for values in _levels(op).values():
        checks.check_types(op, "sizes", values, [op.group("gridSizeX")[0].type] * 3)


def _set_level(state: OpState, keyword: str, sizes: list[Use]) -> None:
    if len(sizes) != 3:
        raise state.invalid(f"needs three sizes after '{keyword}'")
    state.operands |= {name: [size] for name, size in zip(_LEVELS[keyword], sizes, strict=True)}


def _next_levels(parser: Parser) -> list[str]:
    return list(_LEVELS) if parser.at("clusters") else ["blocks", "threads"]


def _parse_sizes(parser: Parser, state: OpState) -> None:
    levels = _next_levels(parser)
    for keyword in levels:
        parser.expect(keyword, "in")
        _set_level(state, keyword, parser.delimited("(", ")", parser.use))
    type_ = parser.type() if parser.accept(":") else INDEX
    state.types |= {name: [type_] for keyword in levels for name in _LEVELS[keyword]}


def _show_sizes(printer: Printer, op: Operation) -> str:
    type_ = op.group("gridSizeX")[0].type
    text = " ".join(f"{word} in ({printer.values(sizes)})" for word, sizes in _levels(op).items())
    return text if type_ is INDEX else f"{text} : {type_}"


def _parse_arguments(parser: Parser, state: OpState) -> None:
    if parser.accept("args"):
        arguments = parser.delimited("(", ")", parser.argument)
        state.operands["kernelOperands"] = [parser.resolve(*argument) for argument in arguments]


def _show_arguments(printer: Printer, op: Operation) -> str:
    text = comma(printer.typed_values([value]) for value in op.group("kernelOperands"))
    return f" args({text})" if text else ""


def _verify_launch_func(op: Operation) -> None:
    _check_levels(op)
    module = next((outer for outer in op.ancestors() if outer.name == "builtin.module"), None)
    if not module or "gpu.container_module" not in module.attributes:
        raise op.invalid("needs the attribute 'gpu.container_module' on its module")
    name = op.attr("kernel", ir.SymbolRefAttr)
    kernel = ir.lookup_symbol(op, name) if name.nested else None
    if not kernel or "gpu.kernel" not in kernel.attributes:
        raise op.invalid(f"refers to {name}, which is no kernel; write @module::@kernel")
    if kernel.name == "gpu.func":
        wanted = functions.signature(kernel).inputs
        checks.check_types(op, f"arguments for {name}", op.group("kernelOperands"), wanted)


_asynchronous(
    "launch_func",
    {**_launch_operands(_SIZE), "kernelOperands*": ANY, "asyncObject?": ANY},
    "{? <{asyncObject} : {asyncObject:type}>} {kernel} {sizes}" + _SHARED_SIZE + "{args}{attrs}",
    directives={
        "sizes": Directive(_parse_sizes, _show_sizes),
        "args": Directive(_parse_arguments, _show_arguments),
    },
    attributes={"kernel": SYMBOL_REF},
    verify=_verify_launch_func,
)


def _parse_launch(parser: Parser, state: OpState) -> None:
    names: dict[int, list[Use]] = {}
    for keyword in _next_levels(parser):
        parser.expect(keyword)
        ids, sizes = _ARGUMENTS[keyword]
        names[ids] = parser.delimited("(", ")", parser.use)
        parser.expect("in")
        names[sizes], operands = syntax.parse_assignments(parser)
        _set_level(state, keyword, operands)
    if parser.accept("dynamic_shared_memory_size"):
        state.operands["dynamicSharedMemorySize"] = [parser.use()]
    for name in ("module", "function"):
        if parser.accept(name):
            parser.expect("(")
            state.attributes[name] = parser.attribute()
            parser.expect(")")
    declared = [use for start in sorted(names) for use in names[start]]
    arguments = syntax.declare(state, declared, [INDEX] * 3 * len(names))
    state.regions["body"] = [parser.region(arguments + kernels.parse_attributions(parser, state))]


def _show_launch(printer: Printer, op: Operation) -> str:
    text = ""
    for keyword, operands in _levels(op).items():
        ids, sizes = (op.body.arguments[start : start + 3] for start in _ARGUMENTS[keyword])
        text += f" {keyword}({printer.values(ids)})"
        text += f" in {syntax.show_assignments(printer, sizes, operands)}"
    if size := op.group("dynamicSharedMemorySize"):
        text += f" dynamic_shared_memory_size {printer.values(size)}"
    for name in ("module", "function"):
        text += f" {name}({op.attributes[name]})" if name in op.attributes else ""
    text += kernels.show_attributions(printer, op)
    return f"{text} {printer.region(op.regions[0], entry_arguments=False)}"


def _verify_launch(op: Operation) -> None:
    _check_levels(op)
    kernels.check_body(op)


_asynchronous(
    "launch",
    _launch_operands(INDEX),
    "{launch}{attrs}",
    directives={
        "launch": Directive(
            _parse_launch, _show_launch, ("module", "function", *kernels.ATTRIBUTION_ATTRIBUTES)
        )
    },
    attributes={"module": SYMBOL_REF.optional(), "function": SYMBOL_REF.optional()},
    regions="body",
    traits=[Trait.CAPTURES],
    verify=_verify_launch,
)
part.op(
    "terminator", traits=[Trait.PURE, Trait.TERMINATOR], parents=["gpu.launch"], syntax="{attrs}"
)

_asynchronous("wait", {}, "{attrs}")
_asynchronous(
    "alloc",
    {"dynamicSizes*": INDEX, "symbolOperands*": INDEX},
    "{? host_shared{hostShared}} ({dynamicSizes}){?[{symbolOperands}]}{attrs} : {memref:type}",
    results={"memref": MEMREF},
    attributes={"hostShared": FLAG},
    verify=verify_allocation,
)
_asynchronous("dealloc", {"memref": MEMREF}, " {memref}{attrs} : {memref:type}")
_asynchronous(
    "memcpy",
    {"dst": MEMREF, "src": MEMREF},
    " {dst}, {src} : {dst:type}, {src:type}{attrs}",
    verify=checks.check_copy,
)
_asynchronous(
    "memset",
    {"dst": MEMREF, "value": element_of("dst")},
    " {dst}, {value} : {dst:type}, {value:type}{attrs}",
)
for _name in ("host_register", "host_unregister"):
    part.op(_name, operands={"value": checks.ANY_MEMREF}, syntax="{value}{attrs} : {value:type}")
part.op("set_default_device", operands={"devIndex": I32}, syntax="{attrs} {devIndex}")
