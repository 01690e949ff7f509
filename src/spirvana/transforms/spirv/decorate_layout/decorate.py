"""`decorate-spirv-composite-type-layout`: gives every buffer its offsets and strides.

A layout is part of a type, so the types of pointers change with it, wherever they flow. Values
keep their plain types, and are converted where they are loaded or stored.

    !spirv.ptr<!spirv.struct<(f32, !spirv.rtarray<vector<3xf32>>)>, StorageBuffer>
      →  !spirv.ptr<!spirv.struct<(f32 [0], !spirv.rtarray<vector<3xf32>, stride=16> [16])>, …>
"""

from collections.abc import Iterator
from contextlib import contextmanager

from spirvana import ir, layout
from spirvana.dialects.spirv.types import (
    STRUCT_NAMES,
    ArrayType,
    PointerType,
    RuntimeArrayType,
    StructType,
)
from spirvana.errors import Error, InvalidError, UnsupportedError
from spirvana.layout.blocks import is_descriptor_array
from spirvana.transforms.spirv.decorate_layout.pointers import (
    propagate,
    stride_pointers,
    update_signature,
)
from spirvana.transforms.spirv.decorate_layout.uses import (
    convert_accesses,
)
from spirvana.transforms.spirv.modules import (
    defined_values,
    intended_version,
    is_opencl,
    pointer_of,
    spirv_modules,
)

RULE_ATTRIBUTE = "spirvana.layout"
_TIGHT_RULES = frozenset({"scalar", "dx", "c"})


def run(root: ir.Operation, *, rule: str = "") -> None:
    """A variable's `spirvana.layout` comes first, then `rule`, then the nearest module's."""
    layout.rule_for(rule or "vulkan", "")
    for module in spirv_modules(root):
        decorate(module, rule)


def decorate(module: ir.Operation, rule: str | None = None, *, lenient: bool = False) -> None:
    """With `lenient`, a layout that is already there need only be what some device can take."""
    if is_opencl(module):
        return
    declared = next(filter(None, map(_rule_on, (module, *module.ancestors()))), None)
    default = rule or declared or "vulkan"
    lenient = lenient or not _TIGHT_RULES.isdisjoint((rule, declared))
    variables = [op for op in module.body.ops if op.name == "spirv.GlobalVariable"]
    has_uniform = any(pointer_of(op).storage_class == "Uniform" for op in variables)
    if rule and rule != declared and (rule in _TIGHT_RULES or (rule == "std430" and has_uniform)):
        # Without it, the next run would take this layout for a mistake.
        module.attributes[RULE_ATTRIBUTE] = ir.StringAttr(rule)

    pointers = {op: _lay_out_variable(op, default, lenient) for op in variables}
    for op in module.walk():
        if op not in pointers:
            with _blaming(op):
                _retype(op, default, lenient)
    for variable, pointer in pointers.items():
        variable.attributes["type"] = ir.TypeAttr(pointer)
    propagate(module)
    ops = list(module.walk())
    stride_pointers(ops, default)
    for function in (op for op in ops if op.name == "spirv.func" and op.regions[0].blocks):
        update_signature(function)
    convert_accesses(ops, intended_version(module))
    _copy_struct_names(module)


@contextmanager
def _blaming(op: ir.Operation) -> Iterator[None]:
    """Gives the errors of the layout functions, which see only types, a place in the source."""
    try:
        yield
    except Error as error:
        locate = op.unsupported if isinstance(error, UnsupportedError) else op.invalid
        raise locate(f"cannot be laid out: {error}") from None


def _rule_on(op: ir.Operation) -> str | None:
    attribute = op.attributes.get(RULE_ATTRIBUTE)
    if attribute is None:
        return None
    name = attribute.value if isinstance(attribute, ir.StringAttr) else str(attribute)
    with _blaming(op):
        layout.rule_for(name, "")
    return name


def _with_block(type_: ir.Type, block: ir.Type) -> ir.Type:
    if isinstance(type_, ArrayType | RuntimeArrayType):
        return type_.replace(element=_with_block(type_.element, block))
    return block


def _check(type_: ir.Type, lenient: bool, needs_std140: bool = False) -> None:
    """From the loosest rule up, so that an error can name one that allows the layout."""
    layout.check_layout(type_, layout.RULES["scalar"])
    if lenient:
        return
    steps = [("scalar", "std430")]
    if needs_std140:
        steps.append(("std430", "std140"))
    for looser, stricter in steps:
        try:
            layout.check_layout(type_, layout.RULES[stricter])
        except InvalidError as error:
            raise InvalidError(f"{error}; a tighter layout needs rule={looser}") from None


def _lay_out_variable(variable: ir.Operation, default: str, lenient: bool) -> ir.Type:
    pointer, own = pointer_of(variable), _rule_on(variable)
    with _blaming(variable):
        if pointer.storage_class not in layout.LAID_OUT_STORAGE:
            return layout.lay_out_pointees(pointer, default)
        is_array = is_descriptor_array(pointer)
        block = layout.innermost(pointer.pointee) if is_array else pointer.pointee
        decorations = block.decorations if isinstance(block, StructType) else ()
        is_buffer_block = any(decoration.name == "BufferBlock" for decoration in decorations)
        storage_class = "StorageBuffer" if is_buffer_block else pointer.storage_class
        rule = layout.rule_for(own or default, storage_class)
        block = layout.lay_out(block, rule, default)
        needs_std140 = storage_class == "Uniform" and rule.name == "std140"
        _check(block, lenient or own in _TIGHT_RULES, needs_std140)
        return pointer.replace(pointee=_with_block(pointer.pointee, block) if is_array else block)


def _retype(op: ir.Operation, rule: str, lenient: bool) -> None:
    """Lays out by the module's rule; `propagate` then corrects what a variable decides."""

    def laid_out(type_: ir.Type) -> ir.Type:
        if isinstance(type_, ir.FunctionType):
            inputs, results = (tuple(map(laid_out, x)) for x in (type_.inputs, type_.results))
            return ir.FunctionType(inputs, results)
        type_ = layout.lay_out_pointees(type_, rule)
        if isinstance(type_, PointerType) and type_.storage_class == "PhysicalStorageBuffer":
            _check(type_.pointee, lenient)
        return type_

    for value in defined_values(op):
        value.type = laid_out(value.type)
    for name, attribute in op.attributes.items():
        if isinstance(attribute, ir.TypeAttr):
            op.attributes[name] = ir.TypeAttr(laid_out(attribute.value))


def _copy_struct_names(module: ir.Operation) -> None:
    """A struct that was renamed for its layout keeps its names in the binary."""
    table = module.attributes.get(STRUCT_NAMES)
    if not isinstance(table, ir.DictionaryAttr):
        return
    names = dict(table.entries)
    types = [pointer_of(op) for op in module.body.ops if op.name == "spirv.GlobalVariable"]
    pending: list[ir.Type] = list(types)
    seen = set(pending)
    while pending:
        type_ = layout.innermost(pending.pop())
        parts: tuple[ir.Type, ...] = (type_.pointee,) if isinstance(type_, PointerType) else ()
        if isinstance(type_, StructType):
            parts, original = type_.members, (type_.name or "").rpartition(".")[0]
            if type_.name and original in names:
                names.setdefault(type_.name, names[original])
        pending += [part for part in parts if part not in seen]
        seen.update(parts)
    module.attributes[STRUCT_NAMES] = ir.dictionary_attr(names)
