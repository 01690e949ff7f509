"""What the text calls a value. The IR keeps no names, so they are read again at its location."""

import re
from itertools import islice

from spirvana.ir.core import Operation, Value

_NAME = r"%([\w$.-]+)"
# Comments and strings match too, so that what they hold is passed over.
_NEXT_NAME = re.compile(rf'//[^\n]*|"(?:[^"\\\n]|\\.)*"|{_NAME}')
_ASSIGNED = re.compile(rf"{_NAME}\s*=\s*\Z")
_LONGEST_NAME = 200


def argument_names(function: Operation, count: int) -> list[str]:
    """Of a function's first arguments, attributions included. Empty if it came from no text."""
    if function.name not in ("func.func", "gpu.func") or not _is_written(function):
        return []
    found = _NEXT_NAME.finditer(function.location.source.text, function.location.offset)
    return list(islice((each[1] for each in found if each[1]), count))


def written_name(value: Value) -> str | None:
    """The name after the `%`, for a function's argument or an op's only result."""
    op = value.op
    if op is None:
        function = value.owner.op if not isinstance(value.owner, Operation) else None
        is_argument = function is not None and value.owner is function.body
        names = argument_names(function, value.index + 1) if function and is_argument else []
        return names[value.index] if len(names) > value.index else None
    if len(op.results) != 1 or not _is_written(op):
        return None
    end = op.location.offset
    found = _ASSIGNED.search(op.location.source.text, max(end - _LONGEST_NAME, 0), end)
    return found[1] if found else None


def _is_written(op: Operation) -> bool:
    """Whether the op is what stands at its location, and not something that a pass made of that."""
    return op.location.source.text.startswith((op.name, f'"{op.name}"'), op.location.offset)
