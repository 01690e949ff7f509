"""The `complex` dialect, and the functions that build its ops."""

from spirvana.dialects.complex.build import *  # noqa: F403
from spirvana.dialects.complex.ops import dialect as dialect
