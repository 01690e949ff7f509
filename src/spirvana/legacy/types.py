"""The 2019 spelling of types and affine maps."""

import re

from spirvana.legacy.source import EditedText

_STRIDED = re.compile(r"offset\s*:\s*([-?\d]+)\s*,\s*strides\s*:\s*(\[[^][]*\])")
_MAP_OR_SET = r"\([\w\s,]*\)\s*(?:\[[\w\s,]*\]\s*)?(->|:)\s*(?=\()"
_ALIASED_MAP = re.compile(rf"#[\w.$]+\s*=\s*({_MAP_OR_SET})")
_INLINE_MAP = re.compile(rf"(?<![<\w])(?=\(\s*d0\b|\(\s*\)\s*\[s0\b)({_MAP_OR_SET})")
_ARRAY_STRIDE = re.compile(r"\s?\[\s*(\d+)\s*\]\s*>$")


def rewrite_types(text: str) -> str:
    text = re.sub(r"(![\w.$]+\s*=\s*)type\b", r"\1", text)
    text = _STRIDED.sub(r"strided<\2, offset: \1>", text)
    source = EditedText(text.replace("!spv.", "!spirv."))
    for match in re.finditer(r"!spirv\.(struct|array)\s*<", source.text):
        start = match.end() - 1
        end = source.group_end(start)
        if end == start:
            continue
        if match[1] == "struct":
            source.replace(start, start + 1, "<(")
            source.replace(end - 1, end, ")>")
        elif stride := _ARRAY_STRIDE.search(source.text, max(start, end - 32), end):
            source.replace(stride.start(), end, f", stride={stride[1]}>")
    maps = {
        match.start(1): match
        for pattern in (_ALIASED_MAP, _INLINE_MAP)
        for match in pattern.finditer(source.text)
    }
    for start, match in maps.items():
        end = source.group_end(match.end())
        source.replace(start, start, "affine_map<" if match[2] == "->" else "affine_set<")
        source.replace(end, end, ">")
    return source.edited()


def members(composite: str) -> tuple[list[str], int | None]:
    """The member types of a struct, or the one element type and the length of other composites."""
    source = EditedText(composite)
    if struct := source.match(r"!spirv\.struct<\(", 0):
        items = source.items(struct.end() - 1)
        return [item[: EditedText(item).type_end(0)] for item in items], None
    if sequence := source.match(r"(?:vector|!spirv\.(?:rt)?array)<\s*(?:(\d{1,9})\s*x)?", 0):
        element = composite[sequence.end() : source.type_end(sequence.end())]
        return [element.strip()], int(sequence[1] or 0)
    return [], None


def memref_layout(memref: str) -> tuple[list[int | None], list[int | None], int | None]:
    """The shape, strides and offset of a memref type, with None for what is dynamic."""

    def numbers(text: str) -> list[int | None]:
        return [None if item == "?" else int(item) for item in re.findall(r"\?|-?\d{1,19}", text)]

    dimensions = re.match(r"\s*memref<((?:[\d?]+x)*)", memref)
    shape = numbers(dimensions[1]) if dimensions else []
    if strided := re.search(r"strided<(\[[^]]*\]), offset: (\?|-?\d+)", memref):
        return shape, numbers(strided[1]), numbers(strided[2])[0]
    strides: list[int | None] = []
    stride: int | None = 1
    for size in reversed(shape):
        strides.insert(0, stride)
        stride = None if stride is None or size is None else stride * size
    return shape, strides, 0
