"""The checking simulator: it executes compute SPIR-V with NumPy, many invocations at once.

A dispatch goes through `module` (sorting the binary), `declarations` and `functions` (translating
it into closures, by the tables that `instructions` gathers), `binding` (finding its memories),
`dispatch` (batching) and `control` (running). `values`, `memory` and `races` hold the checks, and
`checks` says what follows when one fails.
"""

from spirvana.runtime.sim.simulator import Simulator

__all__ = ["Simulator"]
