"""Runs pipelines of named passes, spelt as `mlir-opt` spells them.

A pass is a function `run(module, *, option=default)` that works in place. An option is read as
the type of its default, and `_` in its name is spelt `-`.
"""

from __future__ import annotations

import importlib
import re
from typing import TYPE_CHECKING, Any, NamedTuple

from spirvana.errors import InvalidError
from spirvana.ir.location import InvalidIRError, Source
from spirvana.ir.process import deep_recursion
from spirvana.ir.text.scanner import Scanner
from spirvana.ir.verifier import verify

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from spirvana.ir.core import Operation

    PassFunction = Callable[..., object]

_NAME = re.compile(r"[\w.-]+")
_OPTION_VALUE = re.compile(r"[^\s}]*")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_registered: dict[str, PassFunction] = {}


class Pass(NamedTuple):
    name: str
    function: PassFunction
    options: dict[str, Any]


def register_pass(name: str) -> Callable[[PassFunction], PassFunction]:
    """A decorator that lets `run_passes` and `spirvana opt` run a function under this name.

    Registering a name again replaces the function, as when a notebook's cell is run again.
    """
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InvalidError(f"a pass needs a name such as 'my-pass', but got {name!r}")

    def register(function: PassFunction) -> PassFunction:
        _registered[name] = function
        return function

    return register


def is_registered(name: str) -> bool:
    return name in _registered


def _find_pass(passes: Mapping[str, str], name: str) -> PassFunction:
    """`passes` maps the name of each built-in pass to `module:function`, imported only now."""
    if name in passes and name in _registered:
        raise InvalidError(f"'{name}' is a built-in pass; register yours under another name")
    if name in _registered:
        return _registered[name]
    if name in passes:
        module, _, attribute = passes[name].partition(":")
        function: PassFunction = getattr(importlib.import_module(module), attribute)
        return function
    import difflib

    similar = difflib.get_close_matches(name, [*passes, *_registered], 1)
    hint = f"; did you mean '{similar[0]}'?" if similar else ""
    raise InvalidError(f"unknown pass '{name}'{hint}")


def _read_option(text: str, kind: type) -> object:
    if kind is bool:
        return _BOOLEANS[text]
    return kind(text) if kind in (int, float) else text


def load_pass(passes: Mapping[str, str], name: str, options: Mapping[str, str]) -> Pass:
    function = _find_pass(passes, name)
    defaults = getattr(function, "__kwdefaults__", None) or {}
    values: dict[str, Any] = {}
    for option, text in options.items():
        key = option.replace("-", "_")
        if key not in defaults:
            known = ", ".join(defaults).replace("_", "-") or "none"
            raise InvalidError(f"the pass '{name}' has no option '{option}'; its options: {known}")
        kind = type(defaults[key])
        try:
            values[key] = _read_option(text, kind)
        except (KeyError, ValueError):
            message = f"the option '{option}' of '{name}' must be {kind.__name__}, not '{text}'"
            raise InvalidError(message) from None
    return Pass(name, function, values)


@deep_recursion()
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


@deep_recursion()
def run_pipeline(
    module: Operation,
    pipeline: str,
    passes: Mapping[str, str],
    after_each: Callable[[str], object] = lambda _: None,
) -> None:
    for name, function, options in parse_pipeline(pipeline, passes):
        function(module, **options)
        if name in _registered:
            _verify_after(name, module)
        after_each(name)


def _verify_after(name: str, module: Operation) -> None:
    """Later passes trust the IR, so a fault of a user's pass is caught here, under its name."""
    try:
        verify(module)
    except InvalidIRError as error:
        raise InvalidIRError(error.location, f"after the pass '{name}': {error.message}") from None
