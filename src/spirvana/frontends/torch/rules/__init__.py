"""How each op is built. `table` explains rules, and the other modules register theirs."""

from spirvana.frontends.torch.rules import (  # noqa: F401
    control,
    creation,
    indexing,
    matrices,
    normalization,
    pointwise,
    pooling,
    products,
    random,
    reductions,
    special,
    strided,
    views,
)
from spirvana.frontends.torch.rules.table import RULES, Call, find_rule

__all__ = ["RULES", "Call", "find_rule"]
