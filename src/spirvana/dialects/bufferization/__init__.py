"""The `bufferization` dialect, and the functions that build its ops."""

from spirvana.dialects.bufferization.build import *  # noqa: F403
from spirvana.dialects.bufferization.ops import dialect as dialect
