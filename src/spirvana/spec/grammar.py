"""Reads the tables in data/, which tools/generate_spec.py writes. Rows become records on demand."""

import json
import os
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

Version = tuple[int, int]

_DATA = os.path.join(os.path.dirname(__file__), "data")


class Availability(NamedTuple):
    """What enables an instruction or enumerant: any one capability, and a version or extension."""

    capabilities: tuple[str, ...]
    extensions: tuple[str, ...]
    version: Version | None  # The first core version that has it; None if only extensions do.
    last_version: Version | None


class Operand(NamedTuple):
    kind: str
    quantifier: str  # "" for exactly one, "?" or "*".
    name: str  # As in the specification; may be empty.


class Instruction(NamedTuple):
    name: str
    opcode: int
    has_type: bool
    has_result: bool
    operands: tuple[Operand, ...]  # Without the result type and the result.
    aliases: tuple[str, ...]
    availability: Availability
    category: str  # The grammar's class, such as "Arithmetic"; empty in extended sets.


class Enumerant(NamedTuple):
    name: str
    value: int
    parameters: tuple[Operand, ...]
    aliases: tuple[str, ...]
    availability: Availability


def _operands(text: str) -> tuple[Operand, ...]:
    operands = []
    for entry in filter(None, text.split(";")):
        head, _, name = entry.partition(" ")
        bare = head.rstrip("?*")
        operands.append(Operand(bare, head[len(bare) :], name))
    return tuple(operands)


def _version(text: str) -> Version | None:
    major, _, minor = text.partition(".")
    return (int(major), int(minor)) if text else None


def _availability(row: list[Any]) -> Availability:
    capabilities, extensions, first, last = row[4:8]
    return Availability(
        tuple(capabilities.split()), tuple(extensions.split()), _version(first), _version(last)
    )


def _index(rows: list[list[Any]]) -> dict[str | int, list[Any]]:
    """Rows by name, alias and number. Of two rows with one number, the first is canonical."""
    index: dict[str | int, list[Any]] = {}
    for row in reversed(rows):
        index[row[0]] = index[row[1]] = row
        for alias in row[3].split():
            index[alias] = row
    return index


class Kind:
    """A kind of operand. Its category is Id, Literal, Composite, ValueEnum or BitEnum."""

    def __init__(self, name: str, category: str, bases: list[str], rows: list[list[Any]]) -> None:
        self.name = name
        self.category = category
        self.bases = tuple(bases)
        self._rows = rows
        self._index = _index(rows)
        self._records: dict[str | int, Enumerant] = {}

    def get(self, key: str | int) -> Enumerant | None:
        """The enumerant with this name, alias or value."""
        record = self._records.get(key)
        if record is None and (row := self._index.get(key)):
            aliases = tuple(row[3].split())
            record = Enumerant(row[0], row[1], _operands(row[2]), aliases, _availability(row))
            self._records[key] = record
        return record

    def __getitem__(self, key: str | int) -> Enumerant:
        record = self.get(key)
        if record is None:
            raise KeyError(f"{self.name} has no enumerant {key!r}")
        return record

    def __contains__(self, key: str | int) -> bool:
        return key in self._index

    def enumerants(self) -> list[Enumerant]:
        return [self[row[0]] for row in self._rows]


class Grammar:
    """The core instruction set or an extended one."""

    def __init__(self, name: str) -> None:
        with open(os.path.join(_DATA, f"{name}.json"), encoding="utf-8") as file:
            data = json.load(file)
        self.name = name
        self.source: str = data["source"]
        self._rows: list[list[Any]] = data["instructions"]
        self._index = _index(self._rows)
        self._records: dict[str | int, Instruction] = {}
        self._kind_rows: dict[str, list[Any]] = data["kinds"]
        self._kinds: dict[str, Kind] = {}

    def get(self, key: str | int) -> Instruction | None:
        """The instruction with this name, alias or opcode."""
        record = self._records.get(key)
        if record is None and (row := self._index.get(key)):
            operands = _operands(row[2])
            kinds = [operand.kind for operand in operands[:2]]
            has_type, has_result = "IdResultType" in kinds, "IdResult" in kinds
            record = self._records[key] = Instruction(
                name=row[0],
                opcode=row[1],
                has_type=has_type,
                has_result=has_result,
                operands=operands[has_type + has_result :],
                aliases=tuple(row[3].split()),
                availability=_availability(row),
                category=row[8],
            )
        return record

    def __getitem__(self, key: str | int) -> Instruction:
        record = self.get(key)
        if record is None:
            raise KeyError(f"the {self.name} grammar has no instruction {key!r}")
        return record

    def __contains__(self, key: str | int) -> bool:
        return key in self._index

    def names(self) -> list[str]:
        return [row[0] for row in self._rows]

    def instructions(self) -> list[Instruction]:
        return [self[name] for name in self.names()]

    def kind_names(self) -> list[str]:
        return list(self._kind_rows)

    def kind(self, name: str) -> Kind:
        """An operand kind of this set, or else of the core grammar."""
        if name not in self._kinds:
            if name not in self._kind_rows and self is not core():
                return core().kind(name)
            self._kinds[name] = Kind(name, *self._kind_rows[name])
        return self._kinds[name]


_load = cache(Grammar)


def core() -> Grammar:
    return _load("core")


@cache
def extended_set_names() -> tuple[str, ...]:
    names = (name.removesuffix(".json") for name in os.listdir(_DATA))
    return tuple(sorted(name for name in names if name != "core"))


def extended_set(name: str) -> Grammar | None:
    """The set that OpExtInstImport calls `name`. Some sets append their revision to the name."""
    stem, _, revision = name.rpartition(".")
    if name in extended_set_names():
        return _load(name)
    if stem in extended_set_names() and revision.isdigit():
        return _load(stem)
    return None


def instruction(key: str | int) -> Instruction:
    """The core instruction with this name ("OpLoad"), alias or opcode."""
    return core()[key]


def kind(name: str) -> Kind:
    return core().kind(name)


def enumerant(kind_name: str, key: str | int) -> Enumerant:
    return core().kind(kind_name)[key]


def implied_capabilities(names: Iterable[str]) -> frozenset[str]:
    """The canonical names of these capabilities and of all that they implicitly declare."""
    capabilities = kind("Capability")
    found: set[str] = set()
    pending = list(names)
    while pending:
        capability = capabilities[pending.pop()]
        if capability.name not in found:
            found.add(capability.name)
            pending += capability.availability.capabilities
    return frozenset(found)
