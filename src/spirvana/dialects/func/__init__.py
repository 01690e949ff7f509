"""The `func` dialect, and the functions that build its ops."""

from spirvana.dialects.func.build import *  # noqa: F403
from spirvana.dialects.func.ops import dialect as dialect
