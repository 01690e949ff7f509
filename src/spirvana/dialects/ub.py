"""The `ub` dialect."""

from spirvana.ir import Attribute, Dialect, Trait
from spirvana.ir.attribute_kinds import ANY_ATTR
from spirvana.ir.constraints import ANY


class PoisonAttr(Attribute):
    def __str__(self) -> str:
        return "#ub.poison"


dialect = Dialect("ub")
dialect.attributes["poison"] = lambda _: PoisonAttr()

dialect.op(
    "poison",
    results={"result": ANY},
    attributes={"value": ANY_ATTR.optional(PoisonAttr())},
    traits=[Trait.PURE],
    syntax="{attrs}{? <{value}>} : {result:type}",
)
dialect.op("unreachable", traits=[Trait.TERMINATOR], syntax="{attrs}")
