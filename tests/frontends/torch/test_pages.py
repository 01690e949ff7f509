"""Runs the listings of the tutorial and of the PyTorch page."""

import re
import shlex
from pathlib import Path

import pytest

from spirvana.cli import main

DOCS = Path(__file__).parents[3] / "docs"


def assert_shows(listing, output):
    """`…` matches anything, and the numbers of values and the amount of space do not count."""

    def plain(text):
        return " ".join(re.sub(r"%\d+", "%", text).split())

    rest = plain(output)
    for piece in map(plain, listing.split("…")):
        assert piece in rest, f"{piece!r} is not in what is left of:\n{output}"
        rest = rest.partition(piece)[2] if piece else rest


@pytest.mark.parametrize("page", ["tutorial.md", "pytorch.md"])
def test_listings(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(
        r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.MULTILINE | re.DOTALL
    )
    assert blocks
    names, output = {"__name__": "listing"}, ""
    for language, text in blocks:
        if language == "python":
            exec(text, names)
        elif language == "console":
            command, _, shown = text.partition("\n")
            assert main(shlex.split(command.removeprefix("$ spirvana "))) == 0
            output = "".join(capsys.readouterr())
            assert_shows(shown, output)
        elif language == "mlir":
            assert_shows(text, output)
