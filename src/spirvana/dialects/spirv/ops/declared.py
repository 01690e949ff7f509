"""The ops that do not come from the grammar."""

from spirvana.dialects.spirv.ops import (
    arithmetic,
    atomics,
    branches,
    casts,
    composites,
    constants,
    constructs,
    extended,
    extensions,
    functions,
    groups,
    images,
    logical,
    matrices,
    memory,
    modules,
)
from spirvana.ir import Dialect

DECLARED = Dialect("spirv")
DECLARED.include(
    arithmetic.family,
    atomics.family,
    branches.family,
    casts.family,
    composites.family,
    constants.family,
    constructs.family,
    extended.family,
    extensions.family,
    functions.family,
    groups.family,
    images.family,
    logical.family,
    matrices.family,
    memory.family,
    modules.family,
)
