"""Which `spirv.…` attributes may stand on the ops, arguments and results of any dialect."""

from spirvana.dialects.spirv.attributes import EntryPointAbiAttr, InterfaceVarAbiAttr, TargetEnvAttr
from spirvana.ir import Attribute, EnumAttr, FloatType, IndexType, IntegerType, Operation, Type

_ON_OPS = {
    "spirv.entry_point_abi": EntryPointAbiAttr,
    "spirv.target_env": TargetEnvAttr,
    "spirv.loop_control": EnumAttr,
    "spirv.selection_control": EnumAttr,
}
_ON_ARGUMENTS = {"spirv.interface_var_abi": InterfaceVarAbiAttr, "spirv.decoration": EnumAttr}


def _check(op: Operation, name: str, value: Attribute, allowed: dict[str, type], on: str) -> None:
    if name not in allowed:
        raise op.invalid(f"cannot have '{name}' on {on}, only {', '.join(allowed)}")
    if not isinstance(value, allowed[name]) or (isinstance(value, EnumAttr) and value.name != name):
        raise op.invalid(f"attribute '{name}' must be a #{name}, not {str(value)[:80]}")


def check_on_op(op: Operation, name: str, value: Attribute) -> None:
    _check(op, name, value, _ON_OPS, "the op itself")


def check_on_argument(op: Operation, type_: Type, name: str, value: Attribute) -> None:
    _check(op, name, value, _ON_ARGUMENTS, "an argument")
    has_storage_class = isinstance(value, InterfaceVarAbiAttr) and value.storage_class
    if has_storage_class and not isinstance(type_, IntegerType | IndexType | FloatType):
        raise op.invalid(f"may give a storage class in '{name}' only for a scalar, not for {type_}")


def check_on_result(op: Operation, type_: Type, name: str, value: Attribute) -> None:
    if op.name != "spirv.ARM.Graph":
        raise op.invalid(f"cannot have '{name}' on a result")
    check_on_argument(op, type_, name, value)
