"""The `cf` dialect, and the functions that build its ops."""

from spirvana.dialects.cf.build import *  # noqa: F403
from spirvana.dialects.cf.ops import case_values as case_values
from spirvana.dialects.cf.ops import dialect as dialect
from spirvana.dialects.cf.ops import edges as edges
