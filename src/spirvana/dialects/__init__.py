"""The dialects. Importing this package lets `ir` load each on first use."""

import importlib
from functools import cache

from spirvana.ir.definition import Dialect
from spirvana.ir.registry import add_loader

NAMES = frozenset(
    [
        "affine",
        "arith",
        "bufferization",
        "builtin",
        "cf",
        "complex",
        "func",
        "gpu",
        "index",
        "linalg",
        "math",
        "memref",
        "ml_program",
        "scf",
        "spirv",
        "tensor",
        "tm_tensor",
        "ub",
        "vector",
    ]
)
"""Each is a module or package here with an attribute `dialect`."""


@cache
def _load(name: str) -> Dialect:
    dialect: Dialect = importlib.import_module(f"{__name__}.{name}").dialect
    return dialect


add_loader(lambda name: _load(name) if name in NAMES else None)
