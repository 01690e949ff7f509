"""The pass `stablehlo-legalize-to-linalg`."""

from spirvana.frontends.stablehlo import (
    control,
    elementwise,
    indexing,
    products,
    random,
    reductions,
    shapes,
)
from spirvana.frontends.stablehlo.context import HloLegalizer
from spirvana.ir import Operation

_FAMILIES = control, elementwise, indexing, products, random, reductions, shapes
PATTERNS = {name: pattern for family in _FAMILIES for name, pattern in family.PATTERNS.items()}
"""By the op's name. That of a custom call is `@` and its target."""

# Before it had composites, JAX exported these as custom calls.
PATTERNS |= {f"@mhlo.{name}": PATTERNS[f"chlo.{name}"] for name in ("erf", "tan")}


class _Legalizer(HloLegalizer):
    patterns = PATTERNS


def run(module: Operation) -> None:
    """Rewrites StableHLO and CHLO as `linalg`, `tensor` and `scf`, with calls inlined."""
    _Legalizer.run(module)
    for mesh in list(module.find_all("sdy.mesh")):
        mesh.erase()
