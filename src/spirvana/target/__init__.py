"""What a device allows: version, capabilities, extensions and limits.

The functions that keep a target in the IR load on first use, so the runtime needs no dialect.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spirvana.target.description import MatrixShape, Target
from spirvana.target.profiles import DEFAULT_PROFILE, PROFILES, profile

__all__ = [
    "DEFAULT_PROFILE",
    "PROFILES",
    "MatrixShape",
    "Target",
    "attach",
    "detach",
    "find",
    "lookup",
    "profile",
]

if TYPE_CHECKING:
    from spirvana.target.environment import attach, detach, find, lookup
else:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'spirvana.target' has no attribute {name!r}")
        return getattr(import_module("spirvana.target.environment"), name)
