"""The guides' files are written out and their commands run, and each must print what the page shows."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import spirvana
from spirvana import ir

DOCS = Path(__file__).parents[1] / "docs"
PAGES = ["guide.md", "glossary.md", "ir.md", "writing-a-pass.md", "adding-an-op.md", "passes.md"]
FILE_NAME = re.compile(r"(?:#|//) (?:At the end of )?(\S+\.(?:py|mlir))\n")


def read(page):
    return (DOCS / page).read_text(encoding="utf-8")


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", read(page), re.MULTILINE | re.DOTALL)


def follow(page, folder):
    """For each command on the page: what the page shows, and the finished process."""
    for language, text in blocks(page):
        if name := FILE_NAME.match(text):
            with open(folder / name[1], "a", encoding="utf-8") as file:
                file.write(text)
        elif language == "console":
            for line, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
                program, *arguments = shlex.split(line)
                start = [sys.executable] if program == "python" else [sys.executable, "-m", program]
                done = subprocess.run(start + arguments, cwd=folder, capture_output=True, text=True)
                assert done.returncode == 0, done.stderr
                yield shown, done


@pytest.mark.parametrize("page", ["ir.md", "writing-a-pass.md", "adding-an-op.md"])
def test_how_to(page, tmp_path, monkeypatch):
    package = Path(spirvana.__file__).parent
    if "At the end of" in read(page):
        package = shutil.copytree(package, tmp_path / "src/spirvana")
    monkeypatch.setenv("PYTHONPATH", str(package.parent), prepend=os.pathsep)
    outputs = [(shown, done.stdout) for shown, done in follow(page, tmp_path)]
    assert outputs
    for shown, printed in outputs:
        assert printed == shown


def without_value_names(text):
    return re.sub(r"%\w+", "%", text)


def test_the_listings_of_the_guide(tmp_path):
    printed = "".join(done.stderr + done.stdout for _, done in follow("guide.md", tmp_path))
    listings = [text for language, text in blocks("guide.md")[1:] if language == "mlir"]
    assert listings
    for listing in listings:
        lines = iter(without_value_names(printed).splitlines())
        for shown in without_value_names(listing).splitlines():
            pattern = ".*".join(map(re.escape, shown.strip().split("…")))
            assert shown.strip() == "…" or any(re.fullmatch(pattern, x.strip()) for x in lines), (
                shown
            )
    steps = json.loads((tmp_path / "muladd/plan.json").read_text(encoding="utf-8"))["steps"]
    for line in dict(blocks("guide.md"))["json"].splitlines():
        assert any(json.loads(line).items() <= step.items() for step in steps), line


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_what_they_name(page):
    for text, link in re.findall(r"\[([^]]+)\]\(([^)#]+)[^)]*\)", read(page)):
        assert (DOCS / link).exists(), link
        if link.endswith(".py") and (name := re.fullmatch(r"`(\w+)`", text)):
            assert re.search(rf"^(class |def )?{name[1]}\b", read(link), re.MULTILINE), text


def test_each_public_name_is_described():
    assert set(ir.__all__) <= set(re.findall(r"\w+", read("ir.md")))
