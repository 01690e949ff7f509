"""Chooses the pattern for each op."""

from spirvana.errors import UnsupportedError
from spirvana.ir import Operation
from spirvana.lowering.context import LoweringContext
from spirvana.lowering.conversion import iter_args, materialization
from spirvana.lowering.patterns.table import find_pattern


class Converter(LoweringContext):
    """A full conversion: an op that has no pattern, and is no `spirv` op, is an error."""

    def convert(self, op: Operation) -> None:
        pattern = find_pattern(op.name)
        if op.name in iter_args.ANY_TYPE_PATTERNS and iter_args.is_opaque(op.results[0].type):
            pattern = iter_args.ANY_TYPE_PATTERNS[op.name]
        if pattern:
            pattern(self, op)
            self._keep_if_unused(op)
        elif op.name.startswith("spirv."):
            materialization.copy(self, op)
        else:
            dialect = op.name.partition(".")[0]
            hint = "; run lower-affine first" if dialect == "affine" else ""
            raise UnsupportedError(f"SPIR-V kernels have no such operation{hint}")

    def _keep_if_unused(self, op: Operation) -> None:
        """Dead code is the user's to remove: it shows what each op becomes."""
        for result in op.results:
            if result.users:
                return
        self.pinned.update(self.values[result] for result in op.results if result in self.values)
