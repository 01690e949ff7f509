"""The `gpu.launch` of 2019, whose body saw only its `args` and had names of its own."""

import re

from spirvana.legacy.source import EditedText

_SIZES = r"\s*\([^()]*\)\s*in\s*\([^()]*\)\s*"
_LAUNCH = re.compile(
    rf"\bgpu\.launch\s+(?P<sizes>blocks{_SIZES}threads{_SIZES})"
    r"(?P<clause>args\s*\((?P<arguments>[^()]*)\)[^{}]*)?(?={)"
)
_NAME = r"%[\w.$-]+"


def rewrite_launches(text: str) -> str:
    source = EditedText(text)
    for launch in _LAUNCH.finditer(text):
        outer = dict(re.findall(rf"({_NAME})\s*=\s*({_NAME}(?:#\d+)?)", launch["arguments"] or ""))
        body = launch.end(), source.group_end(launch.end())
        if launch["clause"]:
            source.replace(*launch.span("clause"), "")
        declared = re.compile(rf"(?<=[(,])\s*+(?P<name>{_NAME})").finditer(
            text, *launch.span("sizes")
        )
        for value in (*declared, *re.compile(f"(?P<name>{_NAME})").finditer(text, *body)):
            name = value["name"]
            source.replace(*value.span("name"), outer.get(name, f"%launch.{name[1:]}"))
        for terminator in re.compile(r"\bgpu\.return\b").finditer(text, *body):
            source.replace(*terminator.span(), "gpu.terminator")
    return source.edited()
