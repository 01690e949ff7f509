"""Names a kernel by what it computes, alike in every program and every process."""

import hashlib
from collections.abc import Sequence

from spirvana.schedule.expr.algebra import Expr, Sum
from spirvana.schedule.expr.job import Job
from spirvana.schedule.expr.nodes import Checked, walk


def fingerprint(jobs: Sequence[Job]) -> str:
    """Of numbered jobs."""
    digests: dict[Expr, str] = {}
    for job in jobs:
        for expr in walk(job.roots):
            digests[expr] = _digest(_describe(expr, digests))
    return _digest([(len(job.outer), job.serial, digests[job.roots]) for job in jobs])


def _describe(expr: Expr, digests: dict[Expr, str]) -> object:
    if isinstance(expr, Sum):  # The order of its terms depends on what else has been compiled.
        terms = expr.terms.items()
        return sorted((sorted(digests[atom] for atom in atoms), factor) for atoms, factor in terms)
    data = None if isinstance(expr, Checked) else expr.data  # Its message names a source line.
    return type(expr).__name__, expr.type, data, [digests[arg] for arg in expr.args]


def _digest(description: object) -> str:
    return hashlib.blake2b(repr(description).encode(), digest_size=16).hexdigest()
