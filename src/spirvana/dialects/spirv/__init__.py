"""The `spirv` dialect, and the functions that build its ops."""

from spirvana.dialects.spirv.build import *  # noqa: F403
from spirvana.dialects.spirv.loading import dialect as dialect
