"""`spirv-rewrite-inserts`: a chain of inserts that sets every part becomes one construction.

%1 = spirv.CompositeInsert %x, %0[0]
%2 = spirv.CompositeInsert %y, %1[1]     →    %2 = spirv.CompositeConstruct %x, %y
"""

from spirvana import ir
from spirvana.dialects import spirv
from spirvana.dialects.spirv.constraints import numbers_in
from spirvana.dialects.spirv.folding import must_stay
from spirvana.dialects.spirv.types import element_count
from spirvana.ir import Operation, PatternRewriter, Value

_INSERT = "spirv.CompositeInsert"


def run(root: Operation) -> None:
    ir.apply_patterns_greedily(root, [_construct], fold=False)


def _position(insert: Operation) -> int | None:
    """None if it sets only a piece of a part."""
    first, *deeper = numbers_in(insert.attr("indices", ir.ArrayAttr))
    return None if deeper else first


def _is_continued(insert: Operation) -> bool:
    """Whether the chain goes on, so that it is enough to look at its end."""
    users = insert.result.users
    return bool(users) and all(
        user.name == _INSERT
        and user.operand("composite") is insert.result
        and _position(user) is not None
        for user in users
    )


@ir.pattern(_INSERT)
def _construct(last: Operation, rewriter: PatternRewriter) -> bool:
    count = element_count(last.result.type)
    if count is None or must_stay(last) or _is_continued(last):
        return False
    parts: dict[int, Value] = {}
    chain: list[Operation] = []
    link: Operation | None = last
    while link and (position := _position(link)) is not None:
        parts.setdefault(position, link.operand("object"))  # Of two inserts, the later counts.
        chain.append(link)
        link = link.operand("composite").defined_by(_INSERT)
    if len(parts) < count:
        return False
    ordered = [parts[position] for position in range(count)]
    rewriter.replace(last, [spirv.composite_construct(rewriter, ordered, last.result.type)])
    for insert in chain[1:]:
        if not insert.result.users:
            rewriter.erase(insert)
    return True
