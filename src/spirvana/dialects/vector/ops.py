"""The `vector` dialect."""

from spirvana.dialects.vector import arithmetic, elements, memory, retired
from spirvana.ir import Dialect

dialect = Dialect("vector")
dialect.unsupported = ("scalable.extract", "scalable.insert")
for _part in (elements, arithmetic, memory, retired):
    _part.define(dialect)
