"""Models that can be imported only once the arguments of a call are known.

A `Reshape` whose target shape is an input is an example: the value decides the rank of all that
follows. `compiler.specializing` makes a program of such a model, which compiles on first use.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from spirvana import ir
from spirvana.errors import UnsupportedError


class Slot(NamedTuple):
    """What is known of an argument beforehand. None is a dynamic size, or an unknown rank."""

    name: str
    element: ir.Type
    shape: Sequence[int | None] | None


class Template(ABC):
    name: str
    slots: Sequence[Slot]

    @abstractmethod
    def key(self, arguments: Sequence[Any]) -> Hashable:
        """Calls with equal keys can share a program. It may grow finer with each `instantiate`."""

    @abstractmethod
    def instantiate(self, arguments: Sequence[Any]) -> ir.Operation:
        """The module for such calls. It still takes all the arguments."""


class NeedsArgumentsError(UnsupportedError):
    """What an importer raises in place of returning a module."""

    def __init__(self, message: str, template: Template | None = None) -> None:
        super().__init__(message)
        self.template = template
