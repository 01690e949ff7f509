"""Makes unique symbols of OpNames, which may be missing, empty or repeated."""

from collections import Counter

from spirvana.binary.conventions import is_anonymous


class Namespace:
    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._counts: Counter[str] = Counter()

    def claim(self, name: str | None, kind: str) -> str:
        """`name` if it is free, else a variation. `kind` goes into the symbol of the nameless."""
        is_usable = bool(name) and not is_anonymous(name or "")
        stem = name if name and is_usable else f"spirv_{kind}"
        symbol = stem
        while symbol in self._taken or not is_usable:
            symbol = f"{stem}_{self._counts[stem]}"
            self._counts[stem] += 1
            is_usable = True
        self._taken.add(symbol)
        return symbol
