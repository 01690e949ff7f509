"""`reconcile-unrealized-casts`: removes chains of casts that end at the types they began with."""

from spirvana.ir import Operation

_CAST = "builtin.unrealized_conversion_cast"


def run(module: Operation) -> None:
    casts = [op for op in module.walk() if op.name == _CAST]
    for cast in casts:
        wanted = [result.type for result in cast.results]
        link: Operation | None = cast
        seen = set()
        while link and link not in seen:
            seen.add(link)
            if [value.type for value in link.operands] == wanted:
                for result, value in zip(cast.results, link.operands, strict=True):
                    result.replace_all_uses_with(value)
                break
            link = _feeding_cast(link)
    while casts:
        cast = casts.pop()
        if cast.block and not any(result.users for result in cast.results):
            casts += [v.op for v in cast.operands if v.op and v.op.name == _CAST]
            cast.erase()


def _feeding_cast(cast: Operation) -> Operation | None:
    """The cast whose results are exactly this one's operands."""
    source = cast.operands[0].op if cast.operands else None
    is_whole = source and source.name == _CAST and tuple(source.results) == cast.operands
    return source if is_whole else None
