"""Runs pipelines of named passes, spelt as `mlir-opt` spells them.

A pass is a function `run(module, *, option=default)` that works in place. An option is read as
the type of its default, and `_` in its name is spelt `-`.
"""

from __future__ import annotations

import importlib
import re
from typing import TYPE_CHECKING, Any, NamedTuple

from spirvana.errors import InvalidError
from spirvana.ir.limits import reserve_stack
from spirvana.ir.location import Source
from spirvana.ir.text.scanner import Scanner

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from spirvana.ir.core import Operation

_NAME = re.compile(r"[\w.-]+")
_OPTION_VALUE = re.compile(r"[^\s}]*")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


class Pass(NamedTuple):
    name: str
    function: Callable[..., None]
    options: dict[str, Any]


def load_pass(passes: Mapping[str, str], name: str, options: Mapping[str, str]) -> Pass:
    """`passes` maps a name to `module:function`, which is imported only now."""
    if name not in passes:
        import difflib

        hints = "".join(
            f"; did you mean '{m}'?" for m in difflib.get_close_matches(name, passes, 1)
        )
        raise InvalidError(f"unknown pass '{name}'{hints}")
    module, _, attribute = passes[name].partition(":")
    function = getattr(importlib.import_module(module), attribute)
    defaults = function.__kwdefaults__ or {}
    values: dict[str, Any] = {}
    for option, text in options.items():
        key = option.replace("-", "_")
        if key not in defaults:
            known = ", ".join(defaults).replace("_", "-") or "none"
            raise InvalidError(f"the pass '{name}' has no option '{option}'; its options: {known}")
        kind = type(defaults[key])
        try:
            values[key] = _BOOLEANS[text] if kind is bool else int(text) if kind is int else text
        except (KeyError, ValueError):
            message = f"the option '{option}' of '{name}' must be {kind.__name__}, not '{text}'"
            raise InvalidError(message) from None
    return Pass(name, function, values)


def parse_pipeline(pipeline: str, passes: Mapping[str, str]) -> list[Pass]:
    """Anchors such as `func.func(…)` are accepted; each pass finds its own ops in the module."""
    scanner = Scanner(Source("<pipeline>", pipeline))
    steps: list[Pass] = []

    def step() -> None:
        name = scanner.require(_NAME, "the name of a pass").group()
        if scanner.at("("):
            scanner.enter()
            scanner.delimited("(", ")", step)
            scanner.leave()
            return
        options = {}
        if scanner.accept("{"):
            while not scanner.accept("}"):
                option = scanner.require(_NAME, "an option or '}'").group()
                options[option] = value() if scanner.accept("=") else "true"
        steps.append(load_pass(passes, name, options))

    def value() -> str:
        return scanner.string() if scanner.at('"') else scanner.require(_OPTION_VALUE, "").group()

    if not scanner.at_end:
        scanner.separated(step)
    if not scanner.at_end:
        raise scanner.expected("','")
    return steps


def run_pipeline(
    module: Operation,
    pipeline: str,
    passes: Mapping[str, str],
    after_each: Callable[[str], object] = lambda _: None,
) -> None:
    reserve_stack()
    for name, function, options in parse_pipeline(pipeline, passes):
        function(module, **options)
        after_each(name)
