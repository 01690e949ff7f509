"""Finds dialects and ops by name.

The dialect `arith` is the attribute `dialect` of the module `spirvana.dialects.arith`, which is
imported when a name first asks for it. A dialect from elsewhere is given to `register_dialect`.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from spirvana.errors import InvalidError
from spirvana.ir.location import UNKNOWN, InvalidIRError, Location, UnsupportedIRError

if TYPE_CHECKING:
    from spirvana.ir.definition import Dialect, OpDefinition

_PACKAGE = "spirvana.dialects"
_dialects: dict[str, Dialect | None] = {}  # None for a name that was asked for in vain.
known_ops: dict[str, OpDefinition] = {}


def register_dialect(dialect: Dialect) -> None:
    """Lets the parser and the verifier find a dialect of your own."""
    if _import_dialect(dialect.name):
        raise InvalidError(f"there is a dialect '{dialect.name}' already")
    _dialects[dialect.name] = dialect
    for definition in dialect.ops.values():
        known_ops.pop(definition.name, None)


def find_dialect(name: str) -> Dialect | None:
    if name not in _dialects:
        _dialects[name] = _import_dialect(name)
    return _dialects[name]


def _import_dialect(name: str) -> Dialect | None:
    if not name.isidentifier():
        return None
    path = f"{_PACKAGE}.{name}"
    try:
        module = importlib.import_module(path)
    except ModuleNotFoundError as error:
        if error.name != path:
            raise
        return None
    return getattr(module, "dialect", None)


def find_op(name: str) -> OpDefinition | None:
    """The definition of an op that a dialect of ours has."""
    definition = known_ops.get(name)
    if definition is None:
        prefix, _, rest = name.partition(".")
        dialect = find_dialect(prefix)
        definition = dialect.find(rest) if dialect else None
        if definition:
            known_ops[name] = definition
    return definition


def refuse_if_unsupported(kind: str, name: str, location: Location) -> None:
    """For a name that has no definition here: what MLIR has is unsupported, not invalid."""
    prefix, _, mnemonic = name.partition(".")
    dialect = find_dialect(prefix)
    if dialect and mnemonic in dialect.unsupported:
        raise UnsupportedIRError(location, f"the {kind} '{name}' is not supported")


def lookup_op(name: str, location: Location = UNKNOWN) -> OpDefinition:
    """As `find_op`, but an op of a foreign dialect gets a definition that allows anything."""
    definition = find_op(name)
    if definition:
        return definition
    refuse_if_unsupported("op", name, location)
    prefix = name.partition(".")[0]
    if find_dialect(prefix):
        raise InvalidIRError(location, f"the dialect '{prefix}' has no op '{name}'")
    from spirvana.ir.definition import foreign_op

    return foreign_op(name)
