"""The `builtin` dialect, and the functions that build its ops."""

from spirvana.dialects.builtin.build import *  # noqa: F403
from spirvana.dialects.builtin.ops import dialect as dialect
