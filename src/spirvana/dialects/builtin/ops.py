"""The `builtin` dialect."""

from spirvana.ir import Dialect, Operation, Trait
from spirvana.ir.attribute_kinds import STRING_ATTR, SYMBOL_NAME
from spirvana.ir.constraints import ANY

dialect = Dialect("builtin")


def _verify_module(op: Operation) -> None:
    if not op.regions[0].blocks or op.body.arguments:
        raise op.invalid("needs one block, without arguments")


dialect.op(
    "module",
    attributes={"sym_name": SYMBOL_NAME.optional(), "sym_visibility": STRING_ATTR.optional()},
    regions="body",
    traits=[Trait.ISOLATED, Trait.SYMBOL_TABLE, Trait.NO_TERMINATOR, Trait.SINGLE_BLOCK],
    default_dialect="builtin",
    syntax="{? {sym_name}}{attributes} {body}",
    verify=_verify_module,
)
dialect.op(
    "unrealized_conversion_cast",
    operands={"inputs*": ANY},
    results={"outputs*": ANY},
    traits=[Trait.PURE],
    syntax="{? {inputs:typed}} to {outputs:type}{attrs}",
)
