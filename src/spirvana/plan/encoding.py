"""A plan as JSON values, in both directions. The records' annotations are the schema."""

from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from spirvana.errors import InvalidError
from spirvana.plan import steps
from spirvana.plan.expressions import Apply, Query
from spirvana.plan.program import Data
from spirvana.records import Record

MAX_DEPTH = 100
# The "type" member of each record that has one. Saved programs hold these, so they never change.
TAGS: dict[type, str] = {
    Apply: "Apply",
    Query: "Query",
    steps.Assign: "Assign",
    steps.Check: "Check",
    steps.Alloc: "Alloc",
    steps.View: "View",
    steps.Launch: "Launch",
    steps.Copy: "Copy",
    steps.Fill: "Fill",
    steps.Load: "Load",
    steps.Store: "Store",
    steps.PrintBuffer: "PrintBuffer",
    steps.Print: "Print",
    steps.For: "For",
    steps.While: "While",
    steps.If: "If",
}


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise InvalidError(f"steps and expressions nest more than {MAX_DEPTH} deep")


def encode(value: Any, store: Callable[[Any, Data], Any], depth: int = 0) -> Any:
    """`store` puts a record's bytes into a file, and returns the reference to them."""
    _check_depth(depth)
    if isinstance(value, tuple):
        return [encode(item, store, depth) for item in value]
    if isinstance(value, float):
        # JSON has no infinity or NaN, and many readers do not tell 1.0 from 1.
        return {"type": "Float", "value": value.hex()}
    if not isinstance(value, Record):
        return value
    record: dict[str, Any] = {"type": TAGS[type(value)]} if type(value) in TAGS else {}
    for name, item in vars(value).items():
        is_data = isinstance(item, Data)
        record[name] = store(value, item) if is_data else encode(item, store, depth + 1)
    return record


class Blob(Record):
    """Where bytes lie: in a file of the plan's folder."""

    file: str
    offset: int
    size: int
    sha256: str


@cache
def _field_types(record: Any) -> dict[str, Any]:
    hints = get_type_hints(record)
    return {name: hints[name] for name in record.fields}


def _name(schema: Any) -> str:
    names = {int: "an integer", str: "a string", bool: "true or false", NoneType: "null"}
    return names.get(schema) or ("a list" if get_origin(schema) is tuple else schema.__name__)


class PlanDecoder:
    """Builds records from JSON values, and refuses all that the schema does not describe."""

    def __init__(self, fetch: Callable[[Blob], memoryview]) -> None:
        self._fetch = fetch

    def decode(self, value: Any, schema: Any, path: str, depth: int = 0) -> Any:
        origin = get_origin(schema)
        if schema in (bytes, Data):
            data = self._fetch(self.decode(value, Blob, path, depth))
            return bytes(data) if schema is bytes else data
        if origin in (Union, UnionType):
            return self._choice(value, get_args(schema), path, depth)
        if origin is Literal:
            if value not in get_args(schema):
                raise InvalidError(f"{path} must be one of {', '.join(get_args(schema))}")
            return value
        if origin is tuple and type(value) is list:
            return self._tuple(value, get_args(schema), path, depth)
        if origin is None and issubclass(schema, Record) and type(value) is dict:
            return self._record(value, schema, path, depth + 1)
        if type(value) is not schema:
            raise InvalidError(f"{path} must be {_name(schema)}")
        if schema is int and not -(2**63) <= value < 2**64:
            raise InvalidError(f"{path} does not fit in 64 bits")
        # JSON can spell half of a surrogate pair, which no output could take.
        return value.encode(errors="replace").decode() if schema is str else value

    def _choice(self, value: Any, choices: tuple[Any, ...], path: str, depth: int) -> Any:
        if type(value) is bool and int in choices:
            return int(value)
        if type(value) is dict:
            rest = {key: item for key, item in value.items() if key != "type"}
            if value.get("type") == "Float" and float in choices:
                return _float(rest.get("value"), path)
            for choice in choices:
                if choice in TAGS and TAGS[choice] == value.get("type"):
                    return self._record(rest, choice, path, depth + 1)
        for choice in choices:
            if type(value) is (list if get_origin(choice) is tuple else choice):
                return self.decode(value, choice, path, depth)
        raise InvalidError(f"{path} must be one of: {', '.join(map(_name, choices))}")

    def _tuple(self, items: list[Any], schemas: tuple[Any, ...], path: str, depth: int) -> Any:
        if schemas[-1] is Ellipsis:
            schemas = schemas[:1] * len(items)
        if len(items) != len(schemas):
            raise InvalidError(f"{path} must have {len(schemas)} items, but has {len(items)}")
        pairs = enumerate(zip(items, schemas, strict=True))
        return tuple([self.decode(x, schema, f"{path}[{at}]", depth) for at, (x, schema) in pairs])

    def _record(self, members: dict[str, Any], record: Any, path: str, depth: int) -> Any:
        _check_depth(depth - 1)
        schemas = _field_types(record)
        for name in members:
            if name not in schemas:
                raise InvalidError(f"{path} has the unknown member {name[:40]!r}")
        for name in record.fields:
            if name not in members and name not in record.defaults:
                raise InvalidError(f"{path} lacks the member '{name}'")
        values = {}
        for name, item in members.items():
            values[name] = self.decode(item, schemas[name], f"{path}.{name}", depth)
        return record(**values)


def _float(text: Any, path: str) -> float:
    try:
        return float.fromhex(text)
    except (OverflowError, TypeError, ValueError):
        raise InvalidError(f"{path}.value must be a hexadecimal float") from None
