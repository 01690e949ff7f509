"""Keeps a model that is compiled for no device in particular from needing what it can do without.

An `f32` model holds `i64` token numbers and `i1` masks. With `Int64` and 8-bit storage it would be
refused by devices that have all that its floats need, and emulating those two is exact and cheap.
torch-mlir also sums its variances in `f64`. That is costly to emulate, so it comes with a warning.
"""

from collections.abc import Sequence

from spirvana import ir
from spirvana.dialects.common.functions import signature
from spirvana.target.description import Target
from spirvana.target.environment import attach, lookup
from spirvana.target.profiles import PROFILES

_WIDE_INTEGERS = frozenset({"Int64", "Int64Atomics"})
_DOUBLES = frozenset({"Float64"})
# Each of these is kept only for a model with numbers of at most that many bits.
_NARROW_INTEGERS = {
    8: "Int8 DotProductInput4x8Bit StorageBuffer8BitAccess UniformAndStorageBuffer8BitAccess",
    16: "Int16 StorageBuffer16BitAccess UniformAndStorageBuffer16BitAccess",
}


def narrow_for_model(module: ir.Operation, functions: Sequence[ir.Operation]) -> None:
    """Narrows the target of a module of tensor `functions`, if it is a Vulkan version's profile.

    The entry comes first among them.
    """
    target = lookup(module)
    if not _is_version_profile(target):
        return
    ops = [op for function in functions for op in function.walk()]
    if any(op.name.startswith(("gpu.", "spirv.")) or "atomic" in op.name for op in ops):
        return  # Code that the user wrote for a device may need them.
    types = {value.type for op in ops for value in (*op.operands, *op.results)}
    elements = {each.element if isinstance(each, ir.TensorType) else each for each in types}
    if not any(isinstance(element, ir.FloatType) for element in elements):
        return
    least = min(getattr(each, "width", 32) for each in elements if each is not ir.I1)
    narrow = " ".join(names for bits, names in _NARROW_INTEGERS.items() if bits < least)
    avoided = _WIDE_INTEGERS.union(narrow.split())
    if not _takes_or_gives_f64(functions[0]):
        avoided |= _DOUBLES
    attach(module, target.replace(capabilities=target.capabilities - avoided))


def _takes_or_gives_f64(function: ir.Operation) -> bool:
    types = signature(function)
    elements = map(ir.element_type, (*types.inputs, *types.results))
    return any(each in (ir.F64, ir.ComplexType(ir.F64)) for each in elements)


def _is_version_profile(target: Target) -> bool:
    return target.name.startswith("vulkan") and target == PROFILES.get(target.name)
