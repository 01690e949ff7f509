"""Finds dialects and ops by name. Dialects load on first use, through `add_loader`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.ir.location import UNKNOWN, InvalidIRError, Location

if TYPE_CHECKING:
    from collections.abc import Callable

    from spirvana.ir.definition import Dialect, OpDefinition

_loaders: list[Callable[[str], Dialect | None]] = []
known_ops: dict[str, OpDefinition] = {}


def add_loader(loader: Callable[[str], Dialect | None]) -> None:
    _loaders.append(loader)


def find_dialect(name: str) -> Dialect | None:
    return next(filter(None, (loader(name) for loader in _loaders)), None)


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


def lookup_op(name: str, location: Location = UNKNOWN) -> OpDefinition:
    """As `find_op`, but an op of a foreign dialect gets a definition that allows anything."""
    definition = find_op(name)
    if definition:
        return definition
    prefix = name.partition(".")[0]
    if find_dialect(prefix):
        raise InvalidIRError(location, f"the dialect '{prefix}' has no op '{name}'")
    from spirvana.ir.definition import foreign_op

    return foreign_op(name)
