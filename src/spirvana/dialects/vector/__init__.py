"""The `vector` dialect."""

from spirvana.dialects.vector import arithmetic, elements, memory
from spirvana.ir import Dialect

dialect = Dialect("vector")
for _part in (elements, arithmetic, memory):
    _part.define(dialect)
