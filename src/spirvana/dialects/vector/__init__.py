"""The `vector` dialect, and the functions that build its ops."""

from spirvana.dialects.vector.build import *  # noqa: F403
from spirvana.dialects.vector.ops import dialect as dialect
