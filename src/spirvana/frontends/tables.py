"""A table from the names of ops to the functions that translate them."""

from collections.abc import Callable
from typing import Any, TypeVar

Translator = Callable[..., Any]
T = TypeVar("T", bound=Translator)


class Table(dict[str, Translator]):
    """Each module of translations fills its own, and a front end merges them."""

    def __init__(self, prefix: str = "") -> None:
        super().__init__()
        self._prefix = prefix

    def enter(self, names: str, prefix: str | None = None) -> Callable[[T], T]:
        """A decorator. `names` has spaces between them, and each gets the prefix."""
        prefix = self._prefix if prefix is None else prefix

        def decorate(translator: T) -> T:
            self.update({f"{prefix}{name}": translator for name in names.split()})
            return translator

        return decorate
