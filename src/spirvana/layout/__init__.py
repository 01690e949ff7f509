"""Layout rules as pure functions of a type. `layout.dtypes` gives the matching NumPy dtype."""

from spirvana.layout.assign import innermost, lay_out, lay_out_pointees
from spirvana.layout.check import check_layout
from spirvana.layout.rules import LAID_OUT_STORAGE, RULES, Rule, rule_for, size_of

__all__ = [
    "LAID_OUT_STORAGE",
    "RULES",
    "Rule",
    "check_layout",
    "innermost",
    "lay_out",
    "lay_out_pointees",
    "rule_for",
    "size_of",
]
