"""The `memref` dialect, and the functions that build its ops."""

from spirvana.dialects.memref.build import *  # noqa: F403
from spirvana.dialects.memref.layouts import dropped_dimensions as dropped_dimensions
from spirvana.dialects.memref.layouts import strides_and_offset as strides_and_offset
from spirvana.dialects.memref.ops import dialect as dialect
