"""`spirv-lower-abi-attrs`: makes an entry point of each function with `spirv.entry_point_abi`.

A shader's entry point is `void(void)`, so its arguments become global variables: where
`spirv.interface_var_abi` says, else buffers at set 0 by position and scalars as push constants.
An OpenCL kernel keeps its arguments.

    spirv.func @f(%a: !spirv.ptr<…>)          spirv.GlobalVariable @f_arg_0 bind(0, 0)
      attributes {spirv.entry_point_abi =     spirv.func @f() { %a = spirv.mlir.addressof @f_arg_0 …
        <workgroup_size = [64, 1, 1]>}   →    spirv.EntryPoint "GLCompute" @f
                                              spirv.ExecutionMode @f "LocalSize", 64, 1, 1
"""

from collections.abc import Sequence

from spirvana import ir, target
from spirvana.dialects import spirv
from spirvana.dialects.common.functions import argument_attributes, signature
from spirvana.dialects.spirv.attributes import EntryPointAbiAttr, InterfaceVarAbiAttr
from spirvana.dialects.spirv.enums import enum
from spirvana.dialects.spirv.types import PointerType, StructType, struct
from spirvana.transforms.spirv.decorate_layout.decorate import decorate
from spirvana.transforms.spirv.modules import (
    declared_vce,
    intended_version,
    is_opencl,
    spirv_modules,
    update_interfaces,
)

_ENTRY_POINT_ABI = "spirv.entry_point_abi"
_BUFFER_STORAGE = ("StorageBuffer", "Uniform")


def run(root: ir.Operation) -> None:
    for module in spirv_modules(root):
        functions = [op for op in module.body.ops if _ENTRY_POINT_ABI in op.attributes]
        had_arguments = [_lower_function(module, function) for function in functions]
        if any(had_arguments):
            decorate(module, lenient=True)
        update_interfaces(module, intended_version(module))


def _lower_function(module: ir.Operation, function: ir.Operation) -> bool:
    """Returns whether variables were made, which need a layout."""
    abi = function.attributes.pop(_ENTRY_POINT_ABI)
    if function.name != "spirv.func" or not isinstance(abi, EntryPointAbiAttr):
        raise function.invalid(f"cannot have {_ENTRY_POINT_ABI} = {abi}")
    if not function.regions[0].blocks or signature(function).results:
        raise function.invalid("is an entry point, so it needs a body and cannot return a value")
    moves_arguments = bool(function.body.arguments) and not is_opencl(module)
    if moves_arguments:
        _refuse_calls(module, function)
        _move_arguments(module, function)
    _declare(module, function, abi)
    return moves_arguments


def _refuse_calls(module: ir.Operation, function: ir.Operation) -> None:
    symbol = ir.SymbolRefAttr(function.symbol_name or "")
    for op in module.walk():
        if op.attributes.get("callee") is symbol:
            raise op.invalid(f"calls {symbol}, but an entry point cannot be called")


def _i32(value: int) -> ir.IntegerAttr:
    return ir.integer_attr(value, ir.I32)


def _declare(module: ir.Operation, function: ir.Operation, abi: EntryPointAbiAttr) -> None:
    builder = ir.Builder(module.body, location=function.location)
    symbol = ir.SymbolRefAttr(function.symbol_name or "")
    present = [op.attributes for op in module.body.ops if op.attributes.get("fn") is symbol]
    if not any("execution_model" in attributes for attributes in present):
        model = enum("ExecutionModel", "Kernel" if is_opencl(module) else "GLCompute")
        attributes = {"execution_model": model, "fn": symbol, "interface": ir.ArrayAttr(())}
        builder.create("spirv.EntryPoint", attributes=attributes)

    def add_mode(name: str, values: Sequence[int]) -> None:
        mode, operands = enum("ExecutionMode", name), ir.ArrayAttr(tuple(map(_i32, values)))
        if not any(attributes.get("execution_mode") is mode for attributes in present):
            attributes = {"fn": symbol, "execution_mode": mode, "values": operands}
            builder.create("spirv.ExecutionMode", attributes=attributes)

    if abi.workgroup_size:
        if len(abi.workgroup_size) > 3 or min(abi.workgroup_size) < 1:
            raise function.invalid("needs a workgroup_size of up to three positive integers")
        add_mode("LocalSize", (*abi.workgroup_size, 1, 1)[:3])
    known = target.find(module) or declared_vce(module)
    capabilities = known.capabilities if known else ()
    if abi.subgroup_size and "SubgroupDispatch" in capabilities:
        add_mode("SubgroupSize", [abi.subgroup_size])
        abi = abi.replace(subgroup_size=None)
    if abi.target_width and "SignedZeroInfNanPreserve" in capabilities:
        add_mode("SignedZeroInfNanPreserve", [abi.target_width])
        abi = abi.replace(target_width=None)
    # What no execution mode can say stays for the host to read.
    if abi.subgroup_size or abi.target_width:
        function.attributes[_ENTRY_POINT_ABI] = abi.replace(workgroup_size=None)


class _Arguments:
    """Replaces the arguments of one function by accesses at its start."""

    def __init__(self, module: ir.Operation, function: ir.Operation) -> None:
        self.module = module
        self.function = function
        self.builder = ir.Builder(function.body, function.body.first, function.location)

    def variable(self, suffix: str, pointer: PointerType, place: Sequence[int] = ()) -> ir.Value:
        """The address of a new global. `place` is its descriptor set and binding."""
        name = f"{self.function.symbol_name}_{suffix}"
        while ir.symbol_in(self.module, name):
            name += "_"
        attributes: dict[str, ir.Attribute] = {
            "sym_name": ir.StringAttr(name),
            "type": ir.TypeAttr(pointer),
            **dict(zip(("descriptor_set", "binding"), map(_i32, place), strict=False)),
        }
        outside = ir.Builder.ahead_of(self.function)
        variable = outside.create("spirv.GlobalVariable", attributes=attributes)
        return spirv.address_of(self.builder, variable)

    def member(self, block: ir.Value, index: int) -> ir.Value:
        return spirv.access_chain(self.builder, block, [spirv.constant(self.builder, index)])

    def load(self, block: ir.Value, index: int, type_: ir.Type) -> ir.Value:
        value = spirv.load(self.builder, self.member(block, index))
        if value.type is type_:
            return value
        zero = self.builder.value("spirv.ConstantNull", (), value.type)
        return spirv.inot_equal(self.builder, value, zero)

    def bound(self, argument: ir.Value, abi: InterfaceVarAbiAttr) -> ir.Value:
        """What stands for an argument that a descriptor supplies."""
        suffix, type_ = f"arg_{argument.index}", argument.type
        place = abi.descriptor_set, abi.binding
        if not isinstance(type_, PointerType):
            pointer = PointerType(struct([_stored(type_)]), abi.storage_class or "StorageBuffer")
            return self.load(self.variable(suffix, pointer, place), 0, type_)
        if type_.storage_class not in (*_BUFFER_STORAGE, "UniformConstant"):
            raise self.function.invalid(
                f"takes a pointer to {type_.storage_class}, which no descriptor can supply"
            )
        if isinstance(type_.pointee, StructType) or type_.storage_class not in _BUFFER_STORAGE:
            return self.variable(suffix, type_, place)
        wrapped = PointerType(struct([type_.pointee]), type_.storage_class)
        return self.member(self.variable(suffix, wrapped, place), 0)


def _stored(type_: ir.Type) -> ir.Type:
    """A boolean has no size, so the host passes 0 or 1 in 32 bits."""
    return ir.with_element(type_, ir.I32) if ir.element_type(type_) is ir.I1 else type_


def _move_arguments(module: ir.Operation, function: ir.Operation) -> None:
    mover = _Arguments(module, function)
    block = function.body
    pushed: list[ir.Value] = []
    for argument in block.arguments:
        abi = argument_attributes(function, argument.index).get("spirv.interface_var_abi")
        storage = argument.type.storage_class if isinstance(argument.type, PointerType) else None
        if not isinstance(abi, InterfaceVarAbiAttr):
            is_bound = storage not in (None, "PhysicalStorageBuffer")
            abi = InterfaceVarAbiAttr(0, argument.index) if is_bound else None
        if abi is None or abi.storage_class == "PushConstant":
            pushed.append(argument)
        else:
            argument.replace_all_uses_with(mover.bound(argument, abi))
    if pushed:
        members = struct([_stored(argument.type) for argument in pushed])
        constants = mover.variable("constants", PointerType(members, "PushConstant"))
        for index, argument in enumerate(pushed):
            argument.replace_all_uses_with(mover.load(constants, index, argument.type))
    block.arguments.clear()
    function.attributes.pop("arg_attrs", None)
    function.attributes["function_type"] = ir.TypeAttr(ir.FunctionType((), ()))
