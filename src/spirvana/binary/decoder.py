"""Bytes to instructions, by the grammar. Time and memory follow the size of the data alone."""

import struct
from collections.abc import Sequence
from typing import Any

from spirvana import spec
from spirvana.binary.instructions import (
    HEADER_WORDS,
    MAGIC,
    MAX_ID_BOUND,
    Header,
    Id,
    Instruction,
    Mask,
    Module,
    Name,
    Wide,
)
from spirvana.errors import InvalidError, UnsupportedError

_ANY_IDS = (spec.Operand("IdRef", "*", ""),)
_ANY_WORDS = (spec.Operand("LiteralInteger", "*", ""),)
_NEWEST_VERSION = (1, 6)


def decode(data: bytes) -> Module:
    """Splits a binary of either byte order into instructions.

    Every id is within the bound and no id is defined twice; an operand may name an undefined id.
    """
    data = bytes(data)
    big_endian = data[:4] == MAGIC.to_bytes(4, "big")
    if len(data) >= 4 and not big_endian and data[:4] != MAGIC.to_bytes(4, "little"):
        raise InvalidError(
            f"word 0: header: not a SPIR-V binary: it starts with {data[:4]!r}, "
            f"not the magic number {MAGIC:#010x}"
        )
    count = len(data) // 4
    if count < HEADER_WORDS:
        raise InvalidError(f"word {count}: header: truncated: {len(data)} of its 20 bytes are here")
    words = struct.unpack_from(f"{'>' if big_endian else '<'}{count}I", data)
    header = _header(words, big_endian)
    instructions = _Decoder(words, header.bound).instructions()
    if len(data) % 4:
        last = instructions[-1].name if instructions else "the header"
        raise InvalidError(f"word {count}: truncated: {len(data) % 4} stray bytes follow {last}")
    return Module(header, instructions)


def _header(words: Sequence[int], big_endian: bool) -> Header:
    _, packed, generator, bound, schema = words[:HEADER_WORDS]
    version = (packed >> 16 & 0xFF, packed >> 8 & 0xFF)
    if packed & 0xFF0000FF or version < (1, 0):
        raise InvalidError(f"word 1: header: {packed:#010x} is not a SPIR-V version")
    if version > _NEWEST_VERSION:
        raise UnsupportedError(
            f"word 1: header: SPIR-V {version[0]}.{version[1]} is newer than {spec.core().source}"
        )
    if bound > MAX_ID_BOUND:
        raise InvalidError(f"word 3: header: the id bound {bound} is past the limit {MAX_ID_BOUND}")
    if schema:
        raise InvalidError(f"word 4: header: the reserved schema word is {schema}, not 0")
    return Header(version, generator, bound, big_endian)


class _Decoder:
    def __init__(self, words: Sequence[int], bound: int) -> None:
        self.words = words
        self.bound = bound
        self.definitions: dict[int, Instruction] = {}
        # The instruction being read.
        self.name = ""
        self.start = self.position = self.end = HEADER_WORDS
        self.type: int | None = None
        self.operands: list[Any] = []

    def invalid(self, message: str) -> InvalidError:
        return InvalidError(f"word {self.start}: {self.name}: {message}")

    def unknown(self, what: str) -> UnsupportedError:
        """Khronos adds to the grammar all the time, so what ours lacks may well be valid."""
        return UnsupportedError(
            f"word {self.start}: {self.name}: {what}; "
            f"it may be newer than Spirvana's {spec.core().source}"
        )

    def instructions(self) -> list[Instruction]:
        grammar = spec.core()
        instructions = []
        while self.end < len(self.words):
            entry = self.begin(grammar)
            self.type = int(self.read_id("result type")) if entry.has_type else None
            result = int(self.read_id("result")) if entry.has_result else None
            self.operands = []
            self.read_operands(entry.operands, grammar)
            if self.position < self.end:
                raise self.invalid(f"{self.end - self.position} words follow its last operand")
            instruction = Instruction(self.name, self.type, result, (*self.operands,), self.start)
            instructions.append(instruction)
            if result is not None:
                first = self.definitions.setdefault(result, instruction)
                if first is not instruction:
                    raise self.invalid(f"%{result} is already defined at {first.where()}")
        return instructions

    def begin(self, grammar: spec.Grammar) -> spec.Instruction:
        self.start = self.end
        count, opcode = divmod(self.words[self.start], 1 << 16)
        entry = grammar.get(opcode)
        self.name = entry.name if entry else f"opcode {opcode}"
        if entry is None:
            raise self.unknown("no such instruction")
        if count == 0:
            raise self.invalid("its word count is 0")
        self.position = self.start + 1
        self.end = self.start + count
        if self.end > len(self.words):
            left = len(self.words) - self.start
            raise self.invalid(f"truncated: its word count is {count}, but {left} words remain")
        return entry

    def read_word(self, what: str) -> int:
        if self.position >= self.end:
            raise self.invalid(f"it ends before its operand '{what}'")
        self.position += 1
        return self.words[self.position - 1]

    def read_id(self, what: str) -> Id:
        word = self.read_word(what)
        if not 0 < word < self.bound:
            raise self.invalid(f"'{what}' is %{word}, but ids run from 1 to {self.bound - 1}")
        return Id(word)

    def read_operands(self, operands: Sequence[spec.Operand], grammar: spec.Grammar) -> None:
        for kind, quantifier, name in operands:
            if quantifier == "*":
                while self.position < self.end:
                    self.read_operand(kind, name or kind, grammar)
            elif not quantifier or self.position < self.end:
                self.read_operand(kind, name or kind, grammar)

    def read_operand(self, kind: str, what: str, grammar: spec.Grammar) -> None:
        match kind:
            case "IdRef" | "IdScope" | "IdMemorySemantics":
                self.operands.append(self.read_id(what))
            case "LiteralInteger" | "LiteralFloat":
                self.operands.append(self.read_word(what))
            case "LiteralString":
                self.operands.append(self.read_string(what))
            case "LiteralContextDependentNumber":
                self.operands.append(self.read_number(self.type, what))
            case "PairLiteralIntegerIdRef":  # Of OpSwitch: the literal is as wide as the selector.
                selector = self.definitions.get(self.operands[0])
                self.operands.append(self.read_number(selector.type if selector else None, what))
                self.operands.append(self.read_id(what))
            case "LiteralExtInstInteger":
                self.read_extended_instruction()
            case "LiteralSpecConstantOpInteger":
                self.read_specialized_instruction()
            case _:
                self.read_compound(grammar.kind(kind), what, grammar)

    def read_string(self, what: str) -> str:
        rest = self.words[self.position : self.end]
        text, terminator, _ = struct.pack(f"<{len(rest)}I", *rest).partition(b"\0")
        if not terminator:
            raise self.invalid(f"the string '{what}' has no terminating NUL")
        self.position += len(text) // 4 + 1
        # Source text in debug instructions is not always UTF-8; its bytes are kept.
        return text.decode("utf-8", "surrogateescape")

    def read_number(self, type_id: int | None, what: str) -> int:
        definition = self.definitions.get(type_id or 0)
        if definition is None or definition.name not in ("OpTypeInt", "OpTypeFloat"):
            raise self.invalid(f"'{what}' needs an integer or float type that is declared earlier")
        count = (definition.operands[0] + 31) // 32
        if count <= 1:
            return self.read_word(what)
        data = b"".join(self.read_word(what).to_bytes(4, "little") for _ in range(count))
        return Wide(int.from_bytes(data, "little"), count)

    def read_extended_instruction(self) -> None:
        imported = self.definitions.get(self.operands[0])
        if imported is None or imported.name != "OpExtInstImport":
            raise self.invalid(f"its set %{self.operands[0]} is not an OpExtInstImport")
        set_name = imported.operands[0]
        number = self.read_word("Instruction")
        grammar = spec.extended_set(set_name)
        entry = grammar.get(number) if grammar else None
        non_semantic = set_name.startswith("NonSemantic.")
        if grammar and not entry and not non_semantic:
            raise self.unknown(f"{set_name} has no instruction {number}")
        self.operands.append(Name(entry.name, number) if entry else number)
        if non_semantic:  # Their operands are all ids, and later revisions may add some.
            self.read_operands(_ANY_IDS, spec.core())
        elif grammar and entry:
            self.read_operands(entry.operands, grammar)
            if self.position < self.end:
                raise self.invalid(f"{entry.name} of {set_name} has too many operands")
        else:
            self.read_operands(_ANY_WORDS, spec.core())

    def read_specialized_instruction(self) -> None:
        opcode = self.read_word("Opcode")
        entry = spec.core().get(opcode)
        nested = entry and (entry.category in ("Constant-Creation", "Extension"))
        if entry is None or not entry.has_type or nested:
            raise self.invalid(f"opcode {opcode} cannot compute a specialization constant")
        self.operands.append(Name(entry.name, opcode))
        self.read_operands(entry.operands, spec.core())

    def read_compound(self, kind: spec.Kind, what: str, grammar: spec.Grammar) -> None:
        if kind.category == "Composite":
            for base in kind.bases:
                self.read_operand(base, what, grammar)
            return
        word = self.read_word(what)
        is_mask = kind.category == "BitEnum"
        values = [1 << i for i in range(word.bit_length()) if word >> i & 1] if is_mask else [word]
        for value in values:
            if value not in kind:
                raise self.unknown(f"{value} is not a known {kind.name}")
        enumerants = [kind[value] for value in values]
        names = tuple(enumerant.name for enumerant in enumerants)
        self.operands.append(Mask(word, names) if is_mask else Name(names[0], word))
        for enumerant in enumerants:
            self.read_operands(enumerant.parameters, grammar)
