"""The pass `tosa-to-linalg`."""

from spirvana import ir
from spirvana.dialects import ml_program
from spirvana.dialects.tosa.syntax import variable_type
from spirvana.frontends.tosa import elementwise, shapes, windows
from spirvana.frontends.tosa.context import TosaLegalizer

PATTERNS = elementwise.PATTERNS | shapes.PATTERNS | windows.PATTERNS


class _Legalizer(TosaLegalizer):
    patterns = PATTERNS


def run(module: ir.Operation) -> None:
    """Rewrites all of TOSA as `linalg`, `tensor`, `scf` and `ml_program`, with calls inlined."""
    _Legalizer.run(module)
    for variable in list(module.find_all("tosa.variable")):
        type_, first = variable_type(variable), variable.attributes.get("initial_value")
        if not isinstance(first, ir.DenseElementsAttr | ir.DenseResourceAttr):
            first = ir.DenseElementsAttr(type_, bytes(ir.byte_size(type_.element)))
        ml_program.global_(
            ir.Builder.ahead_of(variable), variable.symbol_name or "", first, mutable=True
        )
        variable.erase()
