"""A binary under construction: one list of words for each section, joined last."""

from collections.abc import Hashable, Iterable, Sequence
from enum import IntEnum, auto

from spirvana import spec
from spirvana.binary.encoder import append_instruction, pack, string_words
from spirvana.binary.instructions import MAX_ID_BOUND, Header
from spirvana.errors import UnsupportedError

# Khronos hands out generator numbers; 0 is for tools that have none.
_GENERATOR = 0


class Section(IntEnum):
    """The specification's "Logical Layout of a Module"."""

    CAPABILITIES = 0
    EXTENSIONS = auto()
    IMPORTS = auto()
    MEMORY_MODEL = auto()
    ENTRY_POINTS = auto()
    EXECUTION_MODES = auto()
    SOURCES = auto()
    NAMES = auto()
    PROCESSES = auto()
    ANNOTATIONS = auto()
    GLOBALS = auto()
    DECLARATIONS = auto()
    DEFINITIONS = auto()
    GRAPHS = auto()


_HOMES = {
    "OpCapability": Section.CAPABILITIES,
    "OpConditionalCapabilityINTEL": Section.CAPABILITIES,
    "OpExtension": Section.EXTENSIONS,
    "OpConditionalExtensionINTEL": Section.EXTENSIONS,
    "OpExtInstImport": Section.IMPORTS,
    "OpMemoryModel": Section.MEMORY_MODEL,
    "OpSamplerImageAddressingModeNV": Section.MEMORY_MODEL,
    "OpEntryPoint": Section.ENTRY_POINTS,
    "OpConditionalEntryPointINTEL": Section.ENTRY_POINTS,
    "OpExecutionMode": Section.EXECUTION_MODES,
    "OpExecutionModeId": Section.EXECUTION_MODES,
    "OpString": Section.SOURCES,
    "OpSource": Section.SOURCES,
    "OpSourceContinued": Section.SOURCES,
    "OpSourceExtension": Section.SOURCES,
    "OpName": Section.NAMES,
    "OpMemberName": Section.NAMES,
    "OpModuleProcessed": Section.PROCESSES,
    "OpDecorate": Section.ANNOTATIONS,
    "OpDecorateId": Section.ANNOTATIONS,
    "OpDecorateString": Section.ANNOTATIONS,
    "OpMemberDecorate": Section.ANNOTATIONS,
    "OpMemberDecorateIdEXT": Section.ANNOTATIONS,
    "OpMemberDecorateString": Section.ANNOTATIONS,
    "OpGraphEntryPointARM": Section.GRAPHS,
}


class Sections:
    def __init__(self, version: spec.Version) -> None:
        self.version = version
        self.words: list[list[int]] = [[] for _ in Section]
        self._bound = 1
        self._pool: dict[Hashable, int] = {}
        self._decorations: set[tuple[int, ...]] = set()

    def new_id(self) -> int:
        self._bound += 1
        return self._bound - 1

    def add(self, name: str, words: Sequence[int]) -> None:
        append_instruction(self.words[_HOMES.get(name, Section.GLOBALS)], name, words)

    def pooled(
        self, name: str, result_type: int | None, operands: Sequence[int], variant: Hashable = None
    ) -> tuple[int, bool]:
        """The id of a definition that is written once for each `variant`, and whether it is new."""
        key = (name, result_type, variant, *operands)
        if key in self._pool:
            return self._pool[key], False
        result = self._pool[key] = self.new_id()
        self.add(name, [result_type, result, *operands] if result_type else [result, *operands])
        return result, True

    def shared(self, name: str, result_type: int | None, operands: Sequence[int]) -> int:
        return self.pooled(name, result_type, operands)[0]

    def string(self, text: str) -> int:
        return self.shared("OpString", None, string_words(text))

    def name(self, target: int, text: str) -> None:
        self.add("OpName", [target, *string_words(text)])

    def decorate(
        self,
        target: int,
        decoration: str,
        parameters: Iterable[int] = (),
        member: int | None = None,
    ) -> None:
        """Picks the instruction that suits the parameters. Repeats are dropped."""
        enumerant = spec.enumerant("Decoration", decoration)
        kinds = {parameter.kind for parameter in enumerant.parameters}
        name = "OpDecorate" if member is None else "OpMemberDecorate"
        if any(kind.startswith("Id") for kind in kinds):
            name += "Id" if member is None else "IdEXT"
        elif kinds == {"LiteralString"} and not enumerant.name.endswith(("INTEL", "ALTERA")):
            name += "String"
        words = (target, *(() if member is None else (member,)), enumerant.value, *parameters)
        if (key := (member is None, *words)) not in self._decorations:
            self._decorations.add(key)
            self.add(name, words)

    def to_bytes(self, big_endian: bool) -> bytes:
        if self._bound > MAX_ID_BOUND:
            raise UnsupportedError(f"the module needs over {MAX_ID_BOUND} ids, SPIR-V's limit")
        words = [word for section in self.words for word in section]
        return pack(Header(self.version, _GENERATOR, self._bound, big_endian), words)
