"""The `tensor` dialect, and the functions that build its ops."""

from spirvana.dialects.tensor.build import *  # noqa: F403
from spirvana.dialects.tensor.ops import dialect as dialect
