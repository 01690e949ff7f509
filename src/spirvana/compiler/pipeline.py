"""The recommended pipeline. Each stage is imported only if the input needs it."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from spirvana import ir, target
from spirvana.compiler import entries
from spirvana.compiler.passes import PASSES
from spirvana.compiler.sources import Input, to_module
from spirvana.dialects.common.functions import signature
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.ir.process import working_on_ir
from spirvana.ir.text.names import argument_names
from spirvana.plan import Plan
from spirvana.records import Record
from spirvana.target import Target
from spirvana.transforms.kernel_ops import KERNEL_OPS

if TYPE_CHECKING:
    from spirvana.compiler.kernels import CompiledKernel

_MODEL_PASSES = {"tosa": "tosa-to-linalg"}
_MODEL_PASSES |= dict.fromkeys(["stablehlo", "chlo", "sdy"], "stablehlo-legalize-to-linalg")


class Pipeline(Record):
    """The settings of one compilation."""

    entry: str | None = None
    target: Target | None = None
    """Takes the place of any target that the module declares."""
    default_target: Callable[[], Target] = lambda: target.profile(target.DEFAULT_PROFILE)
    """Asked only when the module declares none."""
    standalone: bool = False
    """Whether kernels are for another runtime than ours."""
    before_stage: Callable[[str], object] = lambda name: None
    after_stage: Callable[[str, ir.Operation], object] = lambda name, module: None
    demote_f64: bool = False
    """Whether kernels compute in f32 what the source computes in f64."""
    before_schedule: Callable[[ir.Operation], object] = lambda entry: None
    """Sees the entry function while it still works on tensors, with its target attached."""

    def to_plan(self, source: Input) -> Plan:
        with working_on_ir():
            found = self._read(source)
            if isinstance(found, bytes):
                from spirvana.compiler.binaries import plan_binary

                return plan_binary(found, self.entry)
            return self._plan_function(found)

    def to_binary(self, source: Input) -> bytes:
        """The binary of a SPIR-V module of any kind, or of a program's only kernel."""
        with working_on_ir():
            found = self._read(source)
            if isinstance(found, bytes):
                return found
            kernels = self._plan_function(found).kernels
        if len(kernels) != 1:
            raise InvalidError(
                f"{source.name} compiles to {len(kernels)} kernels, and a .spv file holds one; "
                "give a folder as the output"
            )
        return kernels[0].spirv

    def _read(self, source: Input) -> bytes | ir.Operation:
        """A finished binary if the source is SPIR-V in either form, else the entry function."""
        self.before_stage("parsing")
        if isinstance(source.content, bytes):
            return self._checked_binary(source, source.content)
        module = to_module(source)
        if self.target:
            for op in module.walk():
                if op.regions:
                    target.detach(op)
            target.attach(module, self.target)
        only = module.body.first if module.body.first is module.body.last else None
        is_spirv = only is not None and only.name == "spirv.module"
        entry = only if only and is_spirv else entries.find_entry(module, self.entry)
        return self._finish_spirv(entry) if entry.name == "spirv.module" else entry

    def _checked_binary(self, source: Input, binary: bytes) -> bytes:
        from spirvana.dialects.spirv.shader_rules import check_shaders

        # A driver may crash on invalid SPIR-V. What only our dialect lacks is no reason to refuse.
        with suppress(UnsupportedError):
            for module in to_module(source).body.ops:
                check_shaders(module)
        if self.target:
            from spirvana.binary.reflection import reflect
            from spirvana.compiler.binaries import check_within

            check_within(reflect(binary), self.target)
        return binary

    def _finish_spirv(self, module: ir.Operation) -> bytes:
        from spirvana.binary.serializer import serialize
        from spirvana.dialects.spirv.shader_rules import check_shaders
        from spirvana.transforms.spirv.decorate_layout.decorate import decorate
        from spirvana.transforms.spirv.update_vce.deduce import update_vce

        self._run(module, "spirv-lower-abi-attrs,spirv-avoid-driver-faults")
        decorate(module, lenient=True)
        update_vce(module, target.find(module), keep_declared=True)
        self.after_stage("decorate-spirv-composite-type-layout,spirv-update-vce", module)
        check_shaders(module)
        return serialize(module, debug_lines=not self.standalone)

    def _plan_function(self, entry: ir.Operation) -> Plan:
        from spirvana.compiler.host import plan_function
        from spirvana.compiler.host.offload import offload

        ancestors = list(entry.ancestors())
        module, root = ancestors[0], ancestors[-1]
        functions = entries.reachable(entry)
        entries.drop_unreachable(root, set(functions))
        names = {op.name for function in functions for op in function.walk()}
        dialects = {name.partition(".")[0] for name in names}
        if passes := sorted({_MODEL_PASSES[each] for each in dialects & _MODEL_PASSES.keys()}):
            self._run(module, ",".join(passes))
            return self._plan_function(entry)
        if "func.call_indirect" in names:
            self._run(module, "canonicalize")
        names |= {function.parent.name for function in functions if function.parent}
        if not names.isdisjoint(KERNEL_OPS) and any(n.startswith("linalg.") for n in names):
            self._run(module, "convert-linalg-to-loops{kernels-only=true}")
        kernels = [function for function in functions if function.name == "gpu.func"]
        uses_tensors = entry.name == "func.func" and any(map(_needs_schedule, functions))
        if not target.find(entry) and (
            uses_tensors or not all(map(target.find, kernels or [entry]))
        ):
            target.attach(root, self.default_target())
        name = entry.symbol_name or ""
        written_names = argument_names(entry, len(signature(entry).inputs))
        if uses_tensors:
            from spirvana.target.portable import narrow_for_model

            narrow_for_model(module, functions)
            self.before_schedule(entry)
            # The inliner removes private functions that nothing calls.
            entry.attributes.pop("sym_visibility", None)
            if any(op.successors for function in functions for op in function.walk()):
                self._run(module, "lift-cf-to-scf")
            self._run(module, "inline,linalg-to-gpu" if functions[1:] else "linalg-to-gpu")
        self._run(module, "prepare-for-spirv")
        entry = ir.symbol_in(module, name) or entry
        if entry.name == "func.func" and offload(entry):
            self._run(module, "prepare-for-spirv")
        if self.demote_f64:
            self._run(root, "demote-f64")
        if target.lookup(entry).max_loop_steps:
            self._run(module, "check-loop-limit")
        return _labelled(plan_function(entry, self._compile_kernels(entry)), written_names)

    def _compile_kernels(self, entry: ir.Operation) -> dict[ir.Operation, "CompiledKernel"]:
        from spirvana.compiler.kernels import compile_kernel, warn_of_emulated_f64

        launches: dict[ir.Operation, list[ir.Operation]] = {}
        if entry.name == "gpu.func":
            launches[entry] = []
        else:
            hosts = [each for each in entries.reachable(entry) if each.name == "func.func"]
            for op in (op for host in hosts for op in host.walk() if op.name == "gpu.launch_func"):
                launches.setdefault(entries.launched_kernel(op), []).append(op)
        warn_of_emulated_f64(launches)
        compiled = {}
        for index, (function, its_launches) in enumerate(launches.items()):
            self.before_stage(f"kernel {index + 1} of {len(launches)}")
            kernel = compile_kernel(function, its_launches, index, standalone=self.standalone)
            self.after_stage(
                "convert-to-spirv,spirv-avoid-driver-faults,spirv-update-vce", kernel.module
            )
            compiled[function] = kernel
        return compiled

    def _run(self, module: ir.Operation, passes: str) -> None:
        for name in passes.split(","):
            self.before_stage(name)
            ir.run_pipeline(module, name, PASSES)
            self.after_stage(name, module)


def _labelled(plan: Plan, names: list[str]) -> Plan:
    """Arguments go by their names in the text, unless attributes name any of them."""
    if len(names) != len(plan.parameters) or any(each.label for each in plan.parameters):
        return plan
    pairs = zip(plan.parameters, names, strict=True)
    return plan.replace(parameters=tuple(each.replace(label=name) for each, name in pairs))


def _needs_schedule(function: ir.Operation) -> bool:
    """Whether host code works on tensors or with `linalg`. Kernels may index constant tensors."""
    if function.name != "func.func":
        return False
    types = signature(function)
    tensors = ir.TensorType | ir.UnrankedTensorType
    if any(isinstance(type_, tensors) for type_ in (*types.inputs, *types.results)):
        return True
    return any(
        op.name.startswith(("linalg.", "tensor.", "bufferization.", "ml_program."))
        and op.name not in ("bufferization.clone", "bufferization.dealloc")
        and all(outer.name != "gpu.launch" for outer in op.ancestors())
        for op in function.walk()
    )
