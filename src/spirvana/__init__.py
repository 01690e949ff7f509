"""MLIR to SPIR-V to any Vulkan GPU.

Each name is imported on first use, so running a saved program never loads the compiler, and
compiling never loads NumPy or a driver.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spirvana.errors import DeviceError, Error, ExecutionError, InvalidError, UnsupportedError

if TYPE_CHECKING:
    from spirvana.compiler.api import (
        buffer_dtypes,
        compile,
        deserialize,
        parse,
        run_passes,
        serialize,
    )
    from spirvana.plan.descriptors import Sampler
    from spirvana.runtime.discovery import device
    from spirvana.runtime.program import Program, load
    from spirvana.target import Target

__all__ = [
    "DeviceError",
    "Error",
    "ExecutionError",
    "InvalidError",
    "Program",
    "Sampler",
    "Target",
    "UnsupportedError",
    "buffer_dtypes",
    "compile",
    "deserialize",
    "device",
    "load",
    "parse",
    "run_passes",
    "serialize",
]
__version__ = "0.1.0"

_HOMES = {
    "Program": "runtime.program",
    "Sampler": "plan.descriptors",
    "Target": "target",
    "buffer_dtypes": "compiler.api",
    "compile": "compiler.api",
    "deserialize": "compiler.api",
    "device": "runtime.discovery",
    "load": "runtime.program",
    "parse": "compiler.api",
    "run_passes": "compiler.api",
    "serialize": "compiler.api",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # Type checkers would accept any attribute of a module that has this.

    def __getattr__(name: str) -> Any:
        if name == "ir":
            return import_module("spirvana.ir")
        if name not in _HOMES:
            raise AttributeError(f"module 'spirvana' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"spirvana.{_HOMES[name]}"), name)
        return value
