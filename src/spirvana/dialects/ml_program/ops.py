"""The globals of the `ml_program` dialect, which hold a model's weights and state."""

from spirvana import ir
from spirvana.dialects.common.checks import check_types
from spirvana.dialects.common.functions import VISIBILITY
from spirvana.ir import Dialect, Operation, Trait
from spirvana.ir.attribute_kinds import ANY_ATTR, FLAG, SYMBOL_NAME, SYMBOL_REF, TYPE_ATTR
from spirvana.ir.constraints import ANY

dialect = Dialect("ml_program")
dialect.unsupported = (
    "extern",
    "func",
    "global_load_graph",
    "global_store_graph",
    "output",
    "return",
    "subgraph",
    "token",
)


def _verify_global(op: Operation) -> None:
    value, type_ = op.attributes.get("value"), op.attr("type", ir.TypeAttr).value
    if value is None and "is_mutable" not in op.attributes:
        raise op.invalid("is not mutable, so it needs a value")
    if value is not None and ir.attribute_type(value) is not type_:
        raise op.invalid(f"needs a value of type {type_}")


def _verify_access(op: Operation) -> None:
    name = op.attr("global", ir.SymbolRefAttr)
    found = ir.lookup_symbol(op, name)
    if not found or found.name != "ml_program.global":
        raise op.invalid(f"refers to {name}, which is no ml_program.global of this module")
    check_types(op, "value", op.group("value"), [found.attr("type", ir.TypeAttr).value])
    is_mutable = "is_mutable" in found.attributes
    if op.name == "ml_program.global_load_const" and is_mutable:
        raise op.invalid(f"cannot be used on {name}, which is mutable")
    if op.name == "ml_program.global_store" and not is_mutable:
        raise op.invalid(f"cannot be used on {name}, which is not mutable")


dialect.op(
    "global",
    attributes={
        "sym_name": SYMBOL_NAME,
        "sym_visibility": VISIBILITY.optional(ir.StringAttr("public")),
        "type": TYPE_ATTR,
        "is_mutable": FLAG,
        "value": ANY_ATTR.optional(),
    },
    syntax="{sym_visibility}{? mutable{is_mutable}} {sym_name}{?({value})} : {type}{attrs}",
    verify=_verify_global,
)
for _name, _trait in (("global_load", Trait.READS), ("global_load_const", Trait.PURE)):
    dialect.op(
        _name,
        results={"value": ANY},
        attributes={"global": SYMBOL_REF},
        traits=[_trait],
        syntax="{global} : {value:type}{attrs}",
        verify=_verify_access,
    )
dialect.op(
    "global_store",
    operands={"value": ANY},
    attributes={"global": SYMBOL_REF},
    syntax="{global} = {value} : {value:type}{attrs}",
    verify=_verify_access,
)
