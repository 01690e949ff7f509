"""Lowers `gpu.func` kernels to binaries, and describes them for the plan."""

import warnings
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spirvana import ir, plan, target
from spirvana.binary.serializer import serialize
from spirvana.compiler import work
from spirvana.lowering.entry import abi as kernel_abi
from spirvana.lowering.kernel import lower_kernel
from spirvana.lowering.numbers.representation import scalar_of
from spirvana.lowering.workarounds.avoid_faults import avoid_driver_faults
from spirvana.target.profiles import PROFILES
from spirvana.transforms.spirv.update_vce.deduce import update_vce

_LONGEST_EXCERPT = 160
_PRINTING = "SPV_KHR_non_semantic_info"
# These only move or convert numbers, which costs little without Float64.
_MOVES = ("bitcast", "constant", "create", "extf", "im", "re", "select", "truncf")
_ARITHMETIC = (
    "arith.",
    "complex.",
    "gpu.all_reduce",
    "gpu.subgroup_reduce",
    "math.",
    "vector.contract",
    "vector.fma",
    "vector.multi_reduction",
    "vector.outerproduct",
    "vector.reduction",
    "vector.scan",
)


class CompiledKernel(NamedTuple):
    number: int
    """In `Plan.kernels`."""
    kernel: plan.Kernel
    abi: kernel_abi.KernelAbi
    module: ir.Operation


def compile_kernel(
    function: ir.Operation,
    launches: Sequence[ir.Operation],
    number: int,
    *,
    standalone: bool = False,
) -> CompiledKernel:
    """A `standalone` binary is for another runtime: it has no source lines and no grid slots."""
    operations = work.estimate(function)
    may_be_long = work.may_be_long(operations, launches)
    lowered = lower_kernel(function, launches, split_grid=not standalone, may_be_long=may_be_long)
    module, abi = lowered.module, lowered.abi
    its_target = target.lookup(function)
    avoid_driver_faults(module, its_target)
    if not standalone:  # Our runtime prints by itself, so the driver need not know how to.
        its_target = its_target.replace(extensions=its_target.extensions | {_PRINTING})
    vce = update_vce(module, its_target)
    size_ids = [number for number in abi.workgroup_size_ids if number is not None]
    width = function.attributes.get("spirvana.index_width")
    kernel = plan.Kernel(
        name=function.symbol_name or "",
        spirv=serialize(module, debug_lines=not standalone),
        entry_point=abi.entry_point,
        workgroup_size=abi.workgroup_size,
        bindings=tuple(map(_binding, abi.bindings)),
        slots=tuple(map(_slot, abi.slots)),
        spec_constants=tuple(plan.SpecConstant(number, "i32") for number in size_ids),
        workgroup_size_ids=abi.workgroup_size_ids,
        messages=abi.messages,
        requires=plan.Requirements(
            vce.version,
            vce.capabilities,
            vce.extensions,
            abi.subgroup_size,
            abi.workgroup_memory,
            tuple((*shape,) for shape in abi.matrix_shapes),
        ),
        sources=source_lines(function),
        index_width=width.value if isinstance(width, ir.IntegerAttr) else 32,
        work=work.in_terms_of_slots(operations, abi.slots),
    )
    return CompiledKernel(number, kernel, abi, module)


def warn_of_emulated_f64(kernels: Iterable[ir.Operation]) -> None:
    """Gives one warning for a program, at the first line whose f64 arithmetic the target lacks."""
    for holder in dict.fromkeys(kernel.parent or kernel for kernel in kernels):
        allowed = target.lookup(holder)
        if "Float64" in allowed.capabilities or allowed.is_opencl:
            continue
        if op := next(filter(_computes_in_f64, holder.walk()), None):
            is_narrowed = (
                allowed.name in PROFILES and "Float64" in PROFILES[allowed.name].capabilities
            )
            lack = "stands for devices without f64 too" if is_narrowed else "has no f64"
            message = (
                f"the target '{allowed.name}' {lack}, so '{op.name}' at {op.location} and any "
                "other f64 arithmetic are emulated, which is slow to build and to run. To compute "
                "them in f32, pass --demote-f64, or demote_f64=True to spirvana.compile"
            )
            warnings.warn_explicit(
                message, RuntimeWarning, op.location.source.name, op.location.line
            )
            return


def _computes_in_f64(op: ir.Operation) -> bool:
    if not op.name.startswith(_ARITHMETIC) or op.name.partition(".")[2] in _MOVES:
        return False
    return any(scalar_of(value.type) is ir.F64 for value in (*op.operands, *op.results))


def _binding(binding: kernel_abi.ArgumentBinding) -> plan.Binding:
    role = binding.role if binding.role in ("spill", "status") else "argument"
    return plan.Binding(
        binding.set, binding.binding, binding.reads, binding.writes, binding.kind, role
    )


def _slot(slot: kernel_abi.ArgumentSlot) -> plan.ScalarSlot:
    if slot.role in ("grid_base", "grid_size"):
        return plan.ScalarSlot(slot.offset, slot.dtype, slot.role, slot.axis, slot.spilled)
    return plan.ScalarSlot(slot.offset, slot.dtype, spilled=slot.spilled)


def source_lines(function: ir.Operation) -> tuple[plan.SourceLine, ...]:
    """The lines of the user's program that the function's ops came from."""
    lines = {(op.location.source.name, op.location.line): op.location for op in function.walk()}
    return tuple(
        plan.SourceLine(file, line, _text_at(lines[file, line]))
        for file, line in sorted(lines)
        if line
    )


def _text_at(location: ir.Location) -> str:
    if code := location.python_line():
        return code[:_LONGEST_EXCERPT]
    start = location.offset - min(location.column - 1, _LONGEST_EXCERPT // 4)
    return location.source.text[start : start + _LONGEST_EXCERPT].partition("\n")[0].strip()
