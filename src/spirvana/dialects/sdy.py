"""The marks of Shardy that JAX prints even for one device. They change no value."""

from functools import partial

from spirvana import ir
from spirvana.ir import Dialect, Trait
from spirvana.ir.attribute_kinds import SYMBOL_NAME, AttrKind
from spirvana.ir.constraints import ANY
from spirvana.ir.text.parse_attributes import AttributeParser

dialect = Dialect("sdy")


def _parse_opaque(mnemonic: str, parser: AttributeParser) -> ir.Attribute:
    if not parser.at("<"):
        raise parser.expected("'<'")
    return ir.OpaqueAttr(f"#sdy.{mnemonic}{parser.balanced()}")


def _define_attribute(mnemonic: str) -> None:
    if mnemonic:
        dialect.attributes[mnemonic] = partial(_parse_opaque, mnemonic)


def _angled(mnemonic: str) -> AttrKind:
    """Kept as it was written, and spelt without its name."""
    return AttrKind(
        f"a #sdy.{mnemonic}",
        lambda attribute: str(attribute).startswith(f"#sdy.{mnemonic}<"),
        partial(_parse_opaque, mnemonic),
        lambda attribute: str(attribute).removeprefix(f"#sdy.{mnemonic}"),
    )


dialect.define_missing_attribute = _define_attribute
dialect.op(
    "mesh",
    attributes={"sym_name": SYMBOL_NAME, "mesh": _angled("mesh")},
    syntax="{sym_name} = {mesh}{attrs}",
)
for _name in ("sharding_constraint", "reshard"):
    dialect.op(
        _name,
        operands={"input": ANY},
        results={"result": "input"},
        attributes={"sharding": _angled("sharding")},
        traits=[Trait.PURE],
        syntax="{input} {sharding}{attrs} : {input:type}",
    )
