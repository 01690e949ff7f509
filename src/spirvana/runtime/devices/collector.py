"""Builds the kernel that ends a call with assertions: it logs the status words, and clears them.

It counts the calls itself, in the second word of the first status buffer. So it can be part of a
recording that is submitted again and again. For kernels 7 and 8 of a program it is:

    row = status7[1]
    status7[1] = (row + 1) % rows
    if status8[0]:
        log[0], log[2 * row + 1], log[2 * row + 2] = 1, 8, status8[0]
        status8[0] = 0
    if status7[0]:
        …

The log is in the host's memory, and a call that fails nothing does not touch it.
"""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from spirvana.binary.encoder import encode
from spirvana.binary.instructions import Header, Id, Instruction, Module, enum
from spirvana.plan import Binding, Kernel


class _Builder:
    """A SPIR-V 1.0 module whose buffers are arrays of 32-bit words."""

    def __init__(self, buffer_count: int) -> None:
        self._ids = map(Id, itertools.count(1))
        self._head: list[Instruction] = []
        self._globals: list[Instruction] = []
        self._body: list[Instruction] = []
        self._constants: dict[int, Id] = {}
        main = next(self._ids)
        _add(self._head, "OpCapability", enum("Capability", "Shader"))
        models = enum("AddressingModel", "Logical"), enum("MemoryModel", "GLSL450")
        _add(self._head, "OpMemoryModel", *models)
        _add(self._head, "OpEntryPoint", enum("ExecutionModel", "GLCompute"), main, "main")
        _add(self._head, "OpExecutionMode", main, enum("ExecutionMode", "LocalSize"), 1, 1, 1)
        self._bool = self._declare("OpTypeBool", None)
        self._word = self._declare("OpTypeInt", None, 32, 0)
        uniform = enum("StorageClass", "Uniform")
        self._to_word = self._declare("OpTypePointer", None, uniform, self._word)
        words = self._declare("OpTypeRuntimeArray", None, self._word)
        block = self._declare("OpTypeStruct", None, words)
        to_block = self._declare("OpTypePointer", None, uniform, block)
        self._decorate(words, "ArrayStride", 4)
        self._decorate(block, "BufferBlock")
        _add(self._head, "OpMemberDecorate", block, 0, enum("Decoration", "Offset"), 0)
        self.buffers = [self._declare("OpVariable", to_block, uniform) for _ in range(buffer_count)]
        for number, buffer in enumerate(self.buffers):
            self._decorate(buffer, "DescriptorSet", 0)
            self._decorate(buffer, "Binding", number)
        void = self._declare("OpTypeVoid", None)
        signature = enum("FunctionControl", "None"), self._declare("OpTypeFunction", None, void)
        self._body.append(Instruction("OpFunction", void, main, signature))
        self._label(next(self._ids))

    def constant(self, value: int) -> Id:
        if value not in self._constants:
            self._constants[value] = self._declare("OpConstant", self._word, value)
        return self._constants[value]

    def compute(self, name: str, value: Id, constant: int) -> Id:
        return self._define(self._body, name, self._word, value, self.constant(constant))

    def load(self, buffer: Id, index: Id) -> Id:
        return self._define(self._body, "OpLoad", self._word, self._pointer(buffer, index))

    def store(self, buffer: Id, index: Id, value: Id) -> None:
        _add(self._body, "OpStore", self._pointer(buffer, index), value)

    @contextmanager
    def unless_zero(self, value: Id) -> Iterator[None]:
        condition = self._define(self._body, "OpINotEqual", self._bool, value, self.constant(0))
        inside, after = next(self._ids), next(self._ids)
        _add(self._body, "OpSelectionMerge", after, enum("SelectionControl", "None"))
        _add(self._body, "OpBranchConditional", condition, inside, after)
        self._label(inside)
        yield
        _add(self._body, "OpBranch", after)
        self._label(after)

    def finish(self) -> bytes:
        _add(self._body, "OpReturn")
        _add(self._body, "OpFunctionEnd")
        header = Header(version=(1, 0), generator=0, bound=next(self._ids))
        return encode(Module(header, self._head + self._globals + self._body))

    def _pointer(self, buffer: Id, index: Id) -> Id:
        member = self.constant(0)
        return self._define(self._body, "OpAccessChain", self._to_word, buffer, member, index)

    def _label(self, label: Id) -> None:
        self._body.append(Instruction("OpLabel", None, label, ()))

    def _decorate(self, target: Id, decoration: str, *operands: int) -> None:
        _add(self._head, "OpDecorate", target, enum("Decoration", decoration), *operands)

    def _declare(self, name: str, type_: Id | None, *operands: Any) -> Id:
        return self._define(self._globals, name, type_, *operands)

    def _define(self, section: list[Instruction], name: str, type_: Id | None, *rest: Any) -> Id:
        result = next(self._ids)
        section.append(Instruction(name, type_, result, rest))
        return result


def _add(section: list[Instruction], name: str, *operands: Any) -> None:
    section.append(Instruction(name, None, None, operands))


@cache
def collector(numbers: range, rows: int) -> Kernel:
    """Binds the status buffers of the kernels with these numbers, and then the log."""
    build = _Builder(len(numbers) + 1)
    *statuses, log = build.buffers
    zero, one = build.constant(0), build.constant(1)
    row = build.load(statuses[0], one)
    build.store(statuses[0], one, build.compute("OpUMod", build.compute("OpIAdd", row, 1), rows))
    start = build.compute("OpIMul", row, 2)
    # Backwards, so that the first kernel that failed has the last word.
    for number, status in zip(reversed(numbers), reversed(statuses), strict=True):
        message = build.load(status, zero)
        with build.unless_zero(message):
            build.store(log, zero, one)
            build.store(log, build.compute("OpIAdd", start, 1), build.constant(number))
            build.store(log, build.compute("OpIAdd", start, 2), message)
            build.store(status, zero, zero)
    bindings = tuple(Binding(0, at, role="status") for at in range(len(build.buffers)))
    return Kernel("collect_assertions", build.finish(), bindings=bindings)
