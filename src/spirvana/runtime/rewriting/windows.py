"""Makes a kernel reach a buffer through several bindings, each a window of `size` bytes on it."""

from collections.abc import Mapping, Sequence
from typing import Any

from spirvana.binary.instructions import Id, Instruction, Mask
from spirvana.errors import UnsupportedError
from spirvana.plan import Binding
from spirvana.runtime.rewriting.accesses import AccessEditor, ElementAccess
from spirvana.target import Target

# A function can only pass on a narrow number with the capability to compute in it.
_NARROW_CAPABILITIES = {
    ("OpTypeInt", (8, 0)): "Int8",
    ("OpTypeInt", (8, 1)): "Int8",
    ("OpTypeInt", (16, 0)): "Int16",
    ("OpTypeInt", (16, 1)): "Int16",
    ("OpTypeFloat", (16,)): "Float16",
}


class WindowEditor(AccessEditor):
    """An access becomes the call of a new function, so that no block has to be split."""

    def __init__(self, spirv: bytes, size: int, target: Target) -> None:
        super().__init__(spirv)
        self._size = size
        self._target = target
        self._windows: dict[Id, list[Id]] = {}
        self._helpers: dict[Any, Id] = {}
        self._helper_code: list[Instruction] = []
        self._constants = {each.result for each in self.globals}

    def rewrite(self, more: Mapping[Binding, Sequence[Binding]]) -> bytes:
        for binding, others in more.items():
            for variable in self.variables_at(binding):
                if self._size % self.stride(variable):
                    raise UnsupportedError("the size of its elements is no power of two")
                self._windows[variable] = [variable, *(self._twin(variable, x) for x in others)]
        self.replace_accesses(list(self._windows), self._replace)
        self.functions += self._helper_code
        return self.finish()

    def _twin(self, variable: Id, binding: Binding) -> Id:
        twin = self.add(self.globals, "OpVariable", self[variable].type, *self[variable].operands)
        for name, operands in (
            self.decorations(variable) | {"Binding": (binding.binding,)}
        ).items():
            self.decorate(twin, name, *operands)
        self.head = [
            each._replace(operands=(*each.operands, twin))
            if each.name == "OpEntryPoint" and variable in each.operands[3:]
            else each
            for each in self.head
        ]
        return twin

    def _replace(self, access: ElementAccess, body: list[Instruction]) -> None:
        instruction = access.instruction
        if instruction.name.startswith("OpCooperativeMatrix"):
            raise UnsupportedError("a cooperative matrix could lie across two windows")
        self._allow_passing(self.scalar_of(self.pointee(access.pointer_type)))
        others = [*access.rest, *instruction.operands[1:]]
        is_passed = [type(each) is Id and each not in self._constants for each in others]
        passed = [
            access.position,
            *(x for x, passes in zip(others, is_passed, strict=True) if passes),
        ]
        kept = tuple(None if passes else x for x, passes in zip(others, is_passed, strict=True))
        types = tuple(Id(self[each].type or 0) for each in passed)
        result_type = instruction.type or self.declare("OpTypeVoid", None)
        key = instruction.name, result_type, access.variable, access.pointer_type, types, kept
        if key not in self._helpers:
            self._helpers[key] = self._helper(access, result_type, types, kept)
        result = instruction.result or self.new_id()
        body.append(
            Instruction("OpFunctionCall", result_type, result, (self._helpers[key], *passed))
        )

    def _allow_passing(self, scalar: Instruction) -> None:
        if capability := _NARROW_CAPABILITIES.get((scalar.name, scalar.operands)):
            if capability not in self._target.capabilities:
                raise UnsupportedError(f"that takes the capability {capability}")
            self.require(capability)

    def _helper(
        self, access: ElementAccess, result_type: int, types: Sequence[Id], kept: Sequence[Any]
    ) -> Id:
        """`kept` holds the access's other operands, with None for each that is a parameter."""
        code, instruction, word = self._helper_code, access.instruction, self.unsigned(32)

        def emit(name: str, *operands: Any, result: int | None = None) -> None:
            code.append(Instruction(name, None, result, operands))

        signature = self.declare("OpTypeFunction", None, Id(result_type), *types)
        function = self.add(code, "OpFunction", result_type, Mask(0), signature)
        index, *parameters = (self.add(code, "OpFunctionParameter", each) for each in types)
        others = [parameters.pop(0) if each is None else each for each in kept]
        rest, operands = others[: len(access.rest)], others[len(access.rest) :]

        emit("OpLabel", result=self.new_id())
        width = self[types[0]].operands[0]
        index, index_type = self.as_unsigned(index, width, code), self.unsigned(width)
        length = self.integer(index_type, self._size // self.stride(access.variable))
        number = self.as_unsigned(self.add(code, "OpUDiv", index_type, index, length), 32, code)
        inner = self.as_unsigned(self.add(code, "OpUMod", index_type, index, length), 32, code)
        windows = self._windows[access.variable]
        labels, merge = [self.new_id() for _ in windows], self.new_id()
        emit("OpSelectionMerge", merge, Mask(0))
        cases = [item for case in list(enumerate(labels))[1:] for item in case]
        emit("OpSwitch", number, labels[0], *cases)
        for window, label in zip(windows, labels, strict=True):
            emit("OpLabel", result=label)
            path = self.integer(word, 0), inner, *rest
            pointer = self.add(code, "OpAccessChain", access.pointer_type, window, *path)
            if instruction.result:
                emit(
                    "OpReturnValue",
                    self.add(code, instruction.name, result_type, pointer, *operands),
                )
            else:
                emit(instruction.name, pointer, *operands)
                emit("OpReturn")
        emit("OpLabel", result=merge)
        emit("OpUnreachable")
        emit("OpFunctionEnd")
        return function
