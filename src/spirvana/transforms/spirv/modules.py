"""Questions about a `spirv.module` that several passes ask."""

from collections.abc import Iterable, Iterator

from spirvana import ir, spec, target
from spirvana.dialects.spirv.attributes import VceAttr
from spirvana.dialects.spirv.enums import enum_names
from spirvana.dialects.spirv.instructions import instruction_of
from spirvana.dialects.spirv.types import PointerType

# From this version on, an entry point lists every global that it uses, not only inputs and outputs.
FULL_INTERFACE = (1, 4)
STAGE_STORAGE = ("Input", "Output")


def spirv_modules(root: ir.Operation) -> Iterator[ir.Operation]:
    """`root` if it is a `spirv.module`, else those in it."""
    if root.name == "spirv.module":
        yield root
    elif root.name in ("builtin.module", "gpu.module"):
        for op in root.body.ops:
            yield from spirv_modules(op)


def declared_vce(module: ir.Operation) -> VceAttr | None:
    vce = module.attributes.get("vce_triple")
    return vce if isinstance(vce, VceAttr) else None


def require(
    module: ir.Operation, capabilities: Iterable[str], extensions: Iterable[str] = ()
) -> None:
    """Adds to a module's requirements if it lists them, so that it can still be serialized."""
    if vce := declared_vce(module):
        module.attributes["vce_triple"] = vce.replace(
            capabilities=tuple(dict.fromkeys((*vce.capabilities, *capabilities))),
            extensions=tuple(dict.fromkeys((*vce.extensions, *extensions))),
        )


def is_opencl(module: ir.Operation) -> bool:
    return enum_names(module.attr("memory_model", ir.EnumAttr)) == ("OpenCL",)


def intended_version(module: ir.Operation) -> spec.Version:
    """The target's version, else the module's own, else the first."""
    known = target.find(module) or declared_vce(module)
    return known.version if known else (1, 0)


def pointer_of(variable: ir.Operation) -> PointerType:
    """The type of a `spirv.GlobalVariable`."""
    pointer = variable.attr("type", ir.TypeAttr).value
    assert isinstance(pointer, PointerType)
    return pointer


def instruction_name(op: ir.Operation) -> str:
    """Empty for an op that is no plain instruction."""
    instruction = instruction_of(op.name)
    return instruction.name if instruction else ""


def defined_values(op: ir.Operation) -> list[ir.Value]:
    """Its results, and the arguments of its blocks."""
    arguments = (x for region in op.regions for block in region.blocks for x in block.arguments)
    return [*op.results, *arguments]


def listed_interface(module: ir.Operation, entry_point: ir.Operation) -> list[ir.Operation]:
    symbols = entry_point.attr("interface", ir.ArrayAttr).values
    found = (ir.symbol_in(module, x.root) for x in symbols if isinstance(x, ir.SymbolRefAttr))
    return [op for op in found if op]


def is_stage_variable(variable: ir.Operation) -> bool:
    """Whether it is an input or an output, which an interface lists in every version."""
    is_typed = variable.name == "spirv.GlobalVariable"
    return is_typed and pointer_of(variable).storage_class in STAGE_STORAGE


def _is_variable(op: ir.Operation) -> bool:
    is_untyped = op.attributes.get("opcode") is ir.StringAttr("OpUntypedVariableKHR")
    return is_untyped or op.name == "spirv.GlobalVariable"


def update_interfaces(module: ir.Operation, version: spec.Version) -> None:
    """Makes each entry point list the globals of its call graph that `version` wants listed."""
    uses: dict[ir.Operation, list[ir.Operation]] = {}
    for entry_point in (op for op in module.body.ops if op.name == "spirv.EntryPoint"):
        reached = dict.fromkeys(listed_interface(module, entry_point))
        function = ir.symbol_in(module, entry_point.attr("fn", ir.SymbolRefAttr).root)
        pending = [function] if function else []
        for user in pending:
            if user not in uses:
                uses[user] = _symbols_used(module, user)
            fresh = [symbol for symbol in uses[user] if symbol not in reached]
            reached.update(dict.fromkeys(fresh))
            pending += fresh
        entry_point.attributes["interface"] = ir.ArrayAttr(
            tuple(
                ir.SymbolRefAttr(op.symbol_name or "")
                for op in reached
                if is_stage_variable(op) or (version >= FULL_INTERFACE and _is_variable(op))
            )
        )


_REFERENCES = {
    "spirv.mlir.addressof": "variable",
    "spirv.FunctionCall": "callee",
    "spirv.mlir.id": "value",
}


def _symbols_used(module: ir.Operation, user: ir.Operation) -> list[ir.Operation]:
    symbols = {
        op.attributes[_REFERENCES[op.name]]: None for op in user.walk() if op.name in _REFERENCES
    }
    found = (ir.symbol_in(module, x.root) for x in symbols if isinstance(x, ir.SymbolRefAttr))
    return [op for op in found if op]
