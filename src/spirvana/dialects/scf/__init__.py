"""The `scf` dialect, and the functions that build its ops."""

from spirvana.dialects.scf.build import *  # noqa: F403
from spirvana.dialects.scf.ops import dialect as dialect
