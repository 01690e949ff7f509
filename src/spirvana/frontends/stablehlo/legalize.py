"""The pass `stablehlo-legalize-to-linalg`."""

from spirvana.frontends.stablehlo import control, elementwise, indexing, products  # noqa: F401
from spirvana.frontends.stablehlo.context import PATTERNS, Context
from spirvana.ir import Operation

# Before it had composites, JAX exported these as custom calls.
for _name in ("erf", "tan"):
    PATTERNS[f"@mhlo.{_name}"] = PATTERNS[f"chlo.{_name}"]


def run(module: Operation) -> None:
    """Rewrites StableHLO and CHLO as `linalg`, `tensor` and `scf`, with calls inlined."""
    Context.run(module)
    for mesh in list(module.find_all("sdy.mesh")):
        mesh.erase()
