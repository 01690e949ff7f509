"""Makes a kernel read its push constants from a uniform buffer.

Push constants are part of a command buffer, which would have to be recorded again for new values.
Only the storage class changes:

    %pointer = OpTypePointer PushConstant %block      %pointer = OpTypePointer Uniform %block
    %values = OpVariable %pointer PushConstant    →   %values = OpVariable %pointer Uniform
"""

from weakref import WeakKeyDictionary

from spirvana.binary.instructions import Instruction, enum
from spirvana.plan import Binding, Kernel
from spirvana.runtime.rewriting.editor import Editor

_rewritten: WeakKeyDictionary[Kernel, Kernel | None] = WeakKeyDictionary()


def with_uniform_scalars(kernel: Kernel) -> Kernel | None:
    """The kernel with one more binding, last, in place of its push constants, if that can be."""
    if kernel not in _rewritten:
        _rewritten[kernel] = _rewrite(kernel)
    return _rewritten[kernel]


def _rewrite(kernel: Kernel) -> Kernel | None:
    editor = Editor(kernel.spirv)
    variables = [each for each in editor.globals if _is_pushed(each) and each.name == "OpVariable"]
    if len(variables) != 1 or not _has_only_wide_scalars(editor, variables[0]):
        return None
    uniform = enum("StorageClass", "Uniform")
    editor.globals = [
        each._replace(operands=(uniform, *each.operands[1:])) if _is_pushed(each) else each
        for each in editor.globals
    ]
    number = max((binding.binding for binding in kernel.bindings), default=-1) + 1
    editor.decorate(variables[0].result, "DescriptorSet", 0)
    editor.decorate(variables[0].result, "Binding", number)
    return kernel.replace(
        spirv=editor.finish(),
        bindings=(*kernel.bindings, Binding(0, number, writes=False, kind="uniform", role="spill")),
        slots=tuple(slot.replace(spilled=True) for slot in kernel.slots),
    )


def _is_pushed(instruction: Instruction) -> bool:
    has_storage_class = instruction.name in ("OpTypePointer", "OpVariable")
    return has_storage_class and instruction.operands[0] == "PushConstant"


def _has_only_wide_scalars(editor: Editor, variable: Instruction) -> bool:
    """A uniform buffer lays out aggregates otherwise, and needs features for narrow numbers."""
    members = (editor[member] for member in editor.pointee(variable.type).operands)
    return all(x.name in ("OpTypeInt", "OpTypeFloat") and x.operands[0] >= 32 for x in members)
