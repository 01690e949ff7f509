"""Arguments from the command line: files of arrays and literals, by position or by name."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spirvana.cli.literals import parse_array, parse_number
from spirvana.errors import InvalidError
from spirvana.plan import Parameter
from spirvana.runtime.dtypes import numpy_dtype
from spirvana.scalars.dtypes import DTYPES, needs_ml_dtypes

_POSITIONAL_KEY = re.compile(r"(?:arg|arr_)([0-9]{1,9})")


def read_arguments(inputs: Sequence[str], parameters: Sequence[Parameter]) -> list[Any]:
    """The values in call order. Those without a name fill the places that the others leave."""
    labels = [parameter.label for parameter in parameters]
    named: dict[int, Any] = {}
    unnamed = []
    for name, value in (pair for text in inputs for pair in _entries(text, labels)):
        if name is None:
            unnamed.append(value)
        elif labels.index(name) in named:
            raise InvalidError(f"the argument '{name}' is given twice")
        else:
            named[labels.index(name)] = value
    arguments = []
    for position, parameter in enumerate(parameters):
        if position in named or unnamed:
            value = named.pop(position) if position in named else unnamed.pop(0)
            arguments.append(_convert(value, parameter.dtype))
        elif named:
            raise InvalidError(f"no --input gives argument {position}, '{parameter.label}'")
    return arguments + [_convert(value, None) for value in unnamed]


def _entries(text: str, labels: Sequence[str]) -> Iterator[tuple[str | None, Any]]:
    """The name, if any, and the array or the literal's text, of each value in one `--input`."""
    name, equals, rest = text.partition("=")
    is_named = bool(equals and name) and name in labels
    text = rest if is_named else text
    if not text.lower().endswith((".npy", ".npz")):
        yield (name if is_named else None), text
        return
    loaded = _load(text)
    if not isinstance(loaded, dict):
        yield (name if is_named else None), loaded
    elif is_named:
        yield name, _by_position(text, loaded, ())  # An array of descriptors.
    else:
        # Only a name that is not also a position says that the file goes by names.
        names = [key for key in loaded if key in labels]
        if all(map(_POSITIONAL_KEY.fullmatch, names)):
            yield from ((None, array) for array in _by_position(text, loaded, labels))
        else:
            yield from ((key, loaded[key]) for key in names)


def _by_position(
    path: str, arrays: dict[str, NDArray[Any]], labels: Sequence[str]
) -> list[NDArray[Any]]:
    keys = {int(found[1]): key for key in arrays if (found := _POSITIONAL_KEY.fullmatch(key))}
    if not keys or sorted(keys) != list(range(len(keys))):
        names = [label for label in labels if label and not _POSITIONAL_KEY.fullmatch(label)]
        alternative = f", or the arguments' names ({', '.join(names)})" if names else ""
        raise InvalidError(
            f"{path} must hold arg0, arg1, … with no gap{alternative}, "
            f"but holds {', '.join(arrays) or 'nothing'}"
        )
    return [arrays[keys[position]] for position in sorted(keys)]


def _convert(value: Any, dtype: str | None) -> Any:
    """Gives a value the meaning that its parameter's type settles."""
    if isinstance(value, str):
        return _literal(value, dtype)
    # NumPy's files hold bf16 and the other types of `ml_dtypes` as opaque bytes.
    if dtype and needs_ml_dtypes(DTYPES[dtype]):
        is_opaque = getattr(value, "dtype", None) == np.dtype(f"V{DTYPES[dtype].size}")
        return value.view(numpy_dtype(dtype)) if is_opaque else value
    return value


def _literal(text: str, dtype: str | None) -> Any:
    array = parse_array(text)
    if array is not None:
        return array
    try:
        parse_number(text)
    except InvalidError:
        raise InvalidError(
            f"--input {text!r} is no .npy or .npz file, no number, and no literal such as "
            f"2x2xf32=1,2,3,4; the element types are {', '.join(DTYPES)}"
        ) from None
    return parse_number(text, dtype)


def _load(path: str) -> NDArray[Any] | dict[str, NDArray[Any]]:
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            return {key: np.asarray(loaded[key]) for key in loaded}
    except OSError as error:
        raise InvalidError(f"cannot read {path}: {error.strerror or error}") from None
    except Exception as error:  # NumPy lets through whatever its zip and header readers raise.
        raise InvalidError(f"{path} is not a NumPy file of plain arrays: {error}") from None
