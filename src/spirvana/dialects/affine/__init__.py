"""The `affine` dialect, and the functions that build its ops."""

from spirvana.dialects.affine.build import *  # noqa: F403
from spirvana.dialects.affine.ops import dialect as dialect
