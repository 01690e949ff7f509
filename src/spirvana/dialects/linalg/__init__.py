"""The `linalg` dialect, and the functions that build its ops."""

from spirvana.dialects.linalg.build import *  # noqa: F403
from spirvana.dialects.linalg.form import Structure as Structure
from spirvana.dialects.linalg.form import is_structured as is_structured
from spirvana.dialects.linalg.form import structure as structure
from spirvana.dialects.linalg.ops import dialect as dialect
