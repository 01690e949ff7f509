"""Says which options to try next: first a wide spread, and then the neighbours of the fastest.

A product has hundreds of options, and the model's ten favourites are often one tile with ten
splits. So the spread holds, for each value of each field, only the best-ranked option that has it:

    ranked:  (A, 4) (A, 2) (A, 8) (B, 2) (B, 4) (A, 1) (B, 1) (C, 2)
    spread:  (A, 4) (A, 2) (A, 8) (B, 2)        (A, 1)        (C, 2)
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any


class Order:
    """Hands out the texts of `options`, each once. The model has ranked the first `ranked`."""

    def __init__(self, options: Mapping[str, Any], ranked: int, incumbent: str) -> None:
        self._places = {text: list(_coordinates(option)) for text, option in options.items()}
        self._left = {text: None for text in options if text != incumbent}
        firsts: dict[tuple[int, Any], str] = {}
        for text in list(options)[:ranked]:
            for field in enumerate(options[text]):
                firsts.setdefault(field, text)
        self._spread = list(dict.fromkeys(firsts.values()))

    def take(self, count: int, fastest: str | None) -> list[str]:
        """Half of them are near `fastest`, once there is one."""
        wide = count if fastest is None else count // 2
        taken = [text for text in self._spread if text in self._left][:wide]
        centre = self._places[fastest or self._spread[0]]
        others = [text for text in self._left if text not in taken]
        others.sort(key=lambda text: _distance(self._places[text], centre))
        taken += others[: count - len(taken)]
        for text in taken:
            del self._left[text]
        return taken


def _coordinates(option: Any) -> Iterator[float]:
    """To double a number is to move by about 1."""
    if isinstance(option, tuple):
        for field in option:
            yield from _coordinates(field)
    else:
        yield math.log2(option) if option > 0 else -1


def _distance(first: list[float], second: list[float]) -> float:
    if len(first) != len(second):  # They are for different generators.
        return math.inf
    return sum(abs(a - b) for a, b in zip(first, second, strict=True))
