"""Lets a kernel print on any driver: each `DebugPrintf` appends a record to a buffer instead.

The buffer is an array of words. Word 0 counts the words that records have claimed, and they follow
it. A record is the number of its message and then the bits of its arguments. So

    DebugPrintf "x = %f" %x

becomes, without any branch that would disturb the control flow around it:

    start = 1 + min(atomicAdd(log[0], 2), CAPACITY)
    log[start], log[start + 1] = number of "x = %f", bits of %x

Records that come too late all land on the spare words after `CAPACITY`, which nobody reads.
"""

import zlib
from typing import NamedTuple

from spirvana.binary.instructions import Id, Instruction, enum
from spirvana.errors import UnsupportedError
from spirvana.runtime.printf import PRINTF_SET
from spirvana.runtime.rewriting.editor import Editor

CAPACITY = 1 << 22
LONGEST_RECORD = 1 << 10
LOG_WORDS = 1 + CAPACITY + LONGEST_RECORD
_DEVICE_SCOPE, _QUEUE_FAMILY_SCOPE = 1, 5


class PrintedValue(NamedTuple):
    """Each component takes two words if its NumPy `dtype` has 8 bytes, and else one."""

    dtype: str
    components: int


class Message(NamedTuple):
    text: str
    arguments: tuple[PrintedValue, ...]


def print_to_buffer(spirv: bytes, binding: int) -> tuple[bytes, dict[int, Message]]:
    """The new binary, whose log is at this binding of set 0, and its messages by number."""
    rewriter = _Rewriter(Editor(spirv), binding)
    return rewriter.rewrite(), rewriter.messages


class _Rewriter:
    def __init__(self, editor: Editor, binding: int) -> None:
        self.editor = editor
        self.messages: dict[int, Message] = {}
        self.code: list[Instruction] = []
        self.word = editor.declare("OpTypeInt", None, 32, 0)
        self.bool = editor.declare("OpTypeBool", None)
        storage = enum("StorageClass", "StorageBuffer")
        words = editor.add(editor.globals, "OpTypeRuntimeArray", None, self.word)
        block = editor.add(editor.globals, "OpTypeStruct", None, words)
        to_block = editor.declare("OpTypePointer", None, storage, block)
        self.to_word = editor.add(editor.globals, "OpTypePointer", None, storage, self.word)
        self.log = editor.add(editor.globals, "OpVariable", to_block, storage)
        editor.decorate(words, "ArrayStride", 4)
        editor.decorate(block, "Block")
        editor.decorate(self.log, "DescriptorSet", 0)
        editor.decorate(self.log, "Binding", binding)
        offset = (block, 0, enum("Decoration", "Offset"), 0)
        editor.head.append(Instruction("OpMemberDecorate", None, None, offset))
        # Vulkan's own memory model calls the scope of all workgroups by another name.
        model = next(each.operands[1] for each in editor.head if each.name == "OpMemoryModel")
        self.scope = _QUEUE_FAMILY_SCOPE if model == "Vulkan" else _DEVICE_SCOPE

    def rewrite(self) -> bytes:
        editor = self.editor
        imports = [each for each in editor.head if each.name == "OpExtInstImport"]
        sets = {each.result for each in imports if each.operands[0] == PRINTF_SET}
        for instruction in editor.functions:
            if instruction.name == "OpExtInst" and instruction.operands[0] in sets:
                self.append_record(*instruction.operands[2:])
            else:
                self.code.append(instruction)
        editor.functions = self.code
        editor.head = [self.with_log(each) for each in editor.head if each.result not in sets]
        others = [each.operands[0] for each in imports if each.result not in sets]
        if not any(name.startswith("NonSemantic.") for name in others):
            # So a driver need not offer the extension.
            editor.head = [x for x in editor.head if x.operands != ("SPV_KHR_non_semantic_info",)]
        if editor.header.version < (1, 3):
            position = sum(each.name == "OpCapability" for each in editor.head)
            extension = ("SPV_KHR_storage_buffer_storage_class",)
            editor.head.insert(position, Instruction("OpExtension", None, None, extension))
        return editor.finish()

    def with_log(self, instruction: Instruction) -> Instruction:
        """From SPIR-V 1.4 on, an entry point lists all the global variables that it uses."""
        if instruction.name == "OpEntryPoint" and self.editor.header.version >= (1, 4):
            return instruction._replace(operands=(*instruction.operands, self.log))
        return instruction

    def emit(self, name: str, type_: int | None, *operands: int) -> Id:
        return self.editor.add(self.code, name, type_, *operands)

    def constant(self, value: int) -> Id:
        return self.editor.integer(self.word, value)

    def place(self, index: Id) -> Id:
        return self.emit("OpAccessChain", self.to_word, self.log, self.constant(0), index)

    def append_record(self, text: Id, *values: Id) -> None:
        converted = [self.argument(value) for value in values]
        message = Message(self.editor[text].operands[0], tuple(each for each, _ in converted))
        # A number that depends only on the message keeps the binary the same for pipeline caches.
        number = zlib.crc32(ascii(message).encode())
        self.messages[number] = message
        record = [self.constant(number), *(word for _, words in converted for word in words)]
        if len(record) > LONGEST_RECORD:
            raise UnsupportedError(f"a print has more than {LONGEST_RECORD} words of arguments")
        relaxed, capacity = self.constant(0), self.constant(CAPACITY)
        counter, length = self.place(self.constant(0)), self.constant(len(record))
        claimed = self.emit(
            "OpAtomicIAdd", self.word, counter, self.constant(self.scope), relaxed, length
        )
        fits = self.emit("OpULessThan", self.bool, claimed, capacity)
        start = self.emit("OpSelect", self.word, fits, claimed, capacity)
        for offset, word in enumerate(record, 1):
            index = self.emit("OpIAdd", self.word, start, self.constant(offset))
            self.code.append(Instruction("OpStore", None, None, (self.place(index), word)))

    def argument(self, value: Id) -> tuple[PrintedValue, list[Id]]:
        type_, components = self.editor[self.editor[value].type], [value]
        if type_.name == "OpTypeVector":
            count, type_ = type_.operands[1], self.editor[type_.operands[0]]
            components = [
                self.emit("OpCompositeExtract", type_.result, value, at) for at in range(count)
            ]
        dtype = _dtype(type_)
        words = [word for each in components for word in self.words(each, type_, dtype)]
        return PrintedValue(dtype, len(components)), words

    def words(self, scalar: Id, type_: Instruction, dtype: str) -> list[Id]:
        editor, word = self.editor, self.word
        if type_.name == "OpTypeBool":
            return [self.emit("OpSelect", word, scalar, self.constant(1), self.constant(0))]
        if dtype in ("u8", "f8"):
            pair = self.emit("OpBitcast", editor.declare("OpTypeVector", None, word, 2), scalar)
            return [self.emit("OpCompositeExtract", word, pair, half) for half in (0, 1)]
        if dtype in ("u1", "u2"):
            return [self.emit("OpUConvert", word, scalar)]
        if type_.operands[0] < 32:
            scalar = self.emit("OpFConvert", editor.declare("OpTypeFloat", None, 32), scalar)
        return [scalar if type_.result == word else self.emit("OpBitcast", word, scalar)]


def _dtype(type_: Instruction) -> str:
    match type_.name:
        case "OpTypeBool":
            return "u4"
        case "OpTypeInt":
            return f"u{type_.operands[0] // 8}"
        case "OpTypeFloat":
            return "f8" if type_.operands[0] == 64 else "f4"
        case "OpTypePointer" if type_.operands[0] == "PhysicalStorageBuffer":
            return "u8"
    raise UnsupportedError(f"Spirvana cannot print a value of an {type_.name}")
