"""The `ml_program` dialect, and the functions that build its ops."""

from spirvana.dialects.ml_program.build import *  # noqa: F403
from spirvana.dialects.ml_program.ops import dialect as dialect
