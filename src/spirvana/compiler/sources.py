"""Reads whatever a user gives as a program: text, IR, a binary, a model, or a path to one."""

import os
import re
import sys
from importlib import import_module
from typing import NamedTuple

from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.legacy import modernize

_SPIRV_MAGICS = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")
_BYTECODE_MAGIC = b"ML\xefR"
_LONGEST_PATH = 4096
_RETIRED_OPS = r"vector\.(?:splat|extractelement|insertelement)"


class FrontEnd(NamedTuple):
    """How another framework's models are recognized and imported."""

    suffix: str
    model_class: str
    """As `module:name`."""
    importer: str
    """As `module:name`: a function from a model, or a file's path, to a `builtin.module`."""
    package: str
    """What the importer needs installed. It is also the name of our extra."""


FRONT_ENDS = (
    FrontEnd(
        ".pt2",
        "torch.export:ExportedProgram",
        "spirvana.frontends.torch.importer:import_model",
        "torch",
    ),
    FrontEnd(".onnx", "onnx:ModelProto", "spirvana.frontends.onnx.importer:import_model", "onnx"),
)
_SUFFIXES = (".mlir", ".spv", *(front_end.suffix for front_end in FRONT_ENDS))


class Input(NamedTuple):
    """A program, and what messages call it."""

    name: str
    content: str | bytes | ir.Operation
    """MLIR text, a SPIR-V binary, or a verified module that compiling is free to change."""


def read(source: object) -> Input:
    if isinstance(source, Input):
        return source
    if isinstance(source, ir.Operation):
        return Input("<module>", _copy_as_module(source))
    if isinstance(source, os.PathLike) or _names_a_file(source):
        return read_file(os.fsdecode(source))  # type: ignore[arg-type]
    if isinstance(source, bytes | bytearray | memoryview):
        return Input("<bytes>", bytes(source))
    for front_end in FRONT_ENDS:
        # Whoever holds a model has imported its framework, so we never need to.
        module, _, name = front_end.model_class.partition(":")
        if isinstance(source, getattr(sys.modules.get(module), name, ())):
            return _import_model(front_end, source, f"<{name}>")
    return Input("<input>", str(source))


def adopt(module: ir.Operation, name: str = "<module>") -> Input:
    """Takes a module that nobody else holds, such as a front end's, without copying it."""
    ir.verify(module)
    return Input(name, module)


def _copy_as_module(op: ir.Operation) -> ir.Operation:
    """Only the ops are copied. Attributes are immutable, so weights and resources are shared."""
    if op.name == "builtin.module":
        # Copying broken IR could leave the copy among the users of the original's values.
        ir.verify(op)
        return op.clone({})
    if op.symbol_name is None and op.name != "spirv.module":
        raise op.invalid("is no module or function, so it cannot be compiled on its own")
    module = ir.Operation("builtin.module", regions=[ir.Region([ir.Block()])], location=op.location)
    module.body.insert(op.clone({}))
    ir.verify(module)
    return module


def _import_model(front_end: FrontEnd, model: object, name: str) -> Input:
    from importlib.util import find_spec

    if find_spec(front_end.package) is None:
        raise UnsupportedError(
            f"reading {name} needs the package {front_end.package}; "
            f"install it with: pip install 'spirvana[{front_end.package}]'"
        )
    module, _, function = front_end.importer.partition(":")
    return adopt(getattr(import_module(module), function)(model), name)


def _names_a_file(source: object) -> bool:
    """Whether the file exists, or is clearly meant to: no MLIR is one line with such an ending."""
    if not isinstance(source, str) or len(source) > _LONGEST_PATH:
        return False
    if os.path.isfile(source):
        return True
    return source.lower().endswith(_SUFFIXES) and "\n" not in source and "//" not in source


def read_file(path: str) -> Input:
    front_end = next((each for each in FRONT_ENDS if path.lower().endswith(each.suffix)), None)
    try:
        with open(path, "rb") as file:
            if front_end is None:
                return decode(path, file.read())
    except OSError as error:
        raise InvalidError(f"cannot read {path}: {error.strerror}") from None
    return _import_model(front_end, path, path)


def decode(name: str, data: bytes) -> Input:
    """Tells a binary from text by its name or its first word."""
    if name.endswith(".spv") or data.startswith(_SPIRV_MAGICS):
        return Input(name, data)
    if data.startswith(_BYTECODE_MAGIC):
        raise UnsupportedError(f"{name} is MLIR bytecode; turn it into text with mlir-opt")
    try:
        return Input(name, data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidError(
            f"{name}:{line}: error: this is not UTF-8 text, nor a SPIR-V binary"
        ) from None


def to_module(source: Input, first_line: int = 1) -> ir.Operation:
    """The verified `builtin.module` of a source."""
    if isinstance(source.content, ir.Operation):
        return source.content
    if isinstance(source.content, bytes):
        from spirvana.binary.deserializer import deserialize

        try:
            module = deserialize(source.content)
        except (InvalidError, UnsupportedError) as error:
            kind = InvalidError if isinstance(error, InvalidError) else UnsupportedError
            raise kind(f"{source.name}: {error}") from None
    else:
        module = ir.parse_module(modernize(source.content), source.name, first_line)
    ir.verify(module)
    if isinstance(source.content, str) and re.search(_RETIRED_OPS, source.content):
        from spirvana.dialects.vector.retired import upgrade

        upgrade(module)
    return module
