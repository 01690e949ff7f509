"""The compiler's half of the public interface."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from spirvana import ir
from spirvana.compiler import sources
from spirvana.compiler.passes import PASSES
from spirvana.compiler.pipeline import Pipeline
from spirvana.errors import InvalidError
from spirvana.ir.process import working_on_ir
from spirvana.target import Target, profile

if TYPE_CHECKING:
    import numpy as np

    from spirvana.runtime.discovery import Selector
    from spirvana.runtime.program import Program


def compile(
    source: object,
    entry: str | None = None,
    device: Selector = None,
    target: Target | str | None = None,
    *,
    demote_f64: bool = False,
    tune: bool | float = False,
) -> Program:
    """Compiles MLIR, SPIR-V bytes, an `ExportedProgram`, an ONNX model, or a path to one of them.

    MLIR is text, a module from `parse`, which is left unchanged, or whatever prints as MLIR.
    `entry` defaults to `main`, else to the only candidate. `target` is a profile's name or a
    `Target`; without it the module's `spirv.target_env` applies, and then the device's own.
    With `demote_f64`, kernels compute in f32 what the source computes in f64.
    `tune` times the schedules of heavy kernels on the device, for at most a minute or the given
    seconds. The winners are remembered, and later compilations for that device use them.
    """
    from spirvana.compiler.specializing import make_program
    from spirvana.compiler.tuning.session import Session

    if not isinstance(target, Target | str | None):
        raise InvalidError(f"a target is a profile's name or a Target, but got {target!r}")
    session = Session(device, tune)
    pipeline = Pipeline(
        entry,
        profile(target) if isinstance(target, str) else target,
        session.device_target,
        demote_f64=demote_f64,
    )
    return make_program(pipeline, lambda: sources.read(source), session)


def parse(text: object) -> ir.Operation:
    """The verified module of any source that `compile` takes. `str(module)` prints it."""
    with working_on_ir():
        return sources.to_module(sources.read(text))


def run_passes(module: ir.Operation, pipeline: str) -> None:
    """Runs passes in place. They are spelt as for `mlir-opt`: `"inline,name{option=value}"`."""
    _check_module(module)
    if not isinstance(pipeline, str):
        raise InvalidError(f"a pipeline is text such as 'inline,cse', but got {pipeline!r}")
    with working_on_ir():
        ir.run_pipeline(module, pipeline, PASSES)


def serialize(module: ir.Operation) -> bytes:
    """The binary of the one `spirv.module` in `module`, as it stands: no pass is run."""
    from spirvana.binary import serializer

    _check_module(module)
    with working_on_ir():
        return serializer.serialize(module)


def deserialize(binary: bytes) -> ir.Operation:
    """The verified module of a SPIR-V binary in either byte order."""
    if not isinstance(binary, bytes | bytearray | memoryview):
        raise InvalidError(f"expected the bytes of a SPIR-V binary, got {type(binary).__name__}")
    return parse(binary)


def buffer_dtypes(
    source: object, rule: str | None = None, length: int = 1
) -> dict[str, np.dtype[Any]]:
    """The NumPy structured dtype of each buffer and push-constant block, by name.

    `rule` lays out those that have no layout yet. A runtime array gets `length` elements.
    """
    from spirvana.compiler.buffers import find_buffers
    from spirvana.layout.dtypes import numpy_dtype

    if not isinstance(length, int) or length < 0:
        raise InvalidError(f"a length is an integer that is not negative, but got {length!r}")
    buffers = find_buffers(sources.read(source), rule)
    return {each.name: numpy_dtype(each.type, length, each.member_names) for each in buffers}


def _check_module(module: object) -> None:
    if not isinstance(module, ir.Operation):
        raise InvalidError(f"expected a module from spirvana.parse, got {type(module).__name__}")
