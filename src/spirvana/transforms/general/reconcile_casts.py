"""`reconcile-unrealized-casts`: removes chains of casts that end at the types they began with.

%1 = builtin.unrealized_conversion_cast %0 : index to i32
%2 = builtin.unrealized_conversion_cast %1 : i32 to index      →    return %0 : index
return %2 : index
"""

from spirvana import ir
from spirvana.ir import Operation, PatternRewriter

_CAST = "builtin.unrealized_conversion_cast"


def run(module: Operation) -> None:
    ir.apply_patterns_greedily(module, [_erase_unused, _skip_round_trip], fold=False)


@ir.pattern(_CAST)
def _erase_unused(cast: Operation, rewriter: PatternRewriter) -> bool:
    if any(result.users for result in cast.results):
        return False
    rewriter.erase(cast)
    return True


@ir.pattern(_CAST)
def _skip_round_trip(cast: Operation, rewriter: PatternRewriter) -> bool:
    wanted = [result.type for result in cast.results]
    link: Operation | None = cast
    seen = set()  # In a graph region, casts can form a cycle.
    while link and link not in seen:
        seen.add(link)
        if [value.type for value in link.operands] == wanted:
            if any(value.op is cast for value in link.operands):
                return False
            rewriter.replace(cast, link.operands)
            return True
        link = _feeding_cast(link)
    return False


def _feeding_cast(cast: Operation) -> Operation | None:
    """The cast whose results are exactly this one's operands."""
    source = cast.operands[0].defined_by(_CAST) if cast.operands else None
    return source if source and tuple(source.results) == cast.operands else None
