"""The `arith` dialect, and the functions that build its ops."""

from spirvana.dialects.arith.build import *  # noqa: F403
from spirvana.dialects.arith.ops import ATOMIC_KINDS as ATOMIC_KINDS
from spirvana.dialects.arith.ops import dialect as dialect
