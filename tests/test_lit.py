"""Runs each file in lit/: IR, with what a command makes of it in `// CHECK` comments.

A file starts with `// RUN: spirvana opt %s --PASS | filecheck %s`. That line works in a shell too,
with the file's path for `%s`. Here both commands run in this process, which is much faster.
"""

import re
import shlex
from pathlib import Path

import pytest
from filecheck.matcher import Matcher
from filecheck.options import parse_argv_options

from spirvana.cli import main
from spirvana.compiler.passes import PASSES

FOLDER = Path(__file__).parent / "lit"
FILES = sorted(FOLDER.rglob("*.mlir"))
RUN = re.compile(r"^// RUN: spirvana (.*) \| (filecheck .*)$", re.MULTILINE)


def words(command, path):
    return [word.replace("%s", str(path)) for word in shlex.split(command)]


def matches(check, path, output):
    options = parse_argv_options([*words(check, path), "--input-file", str(output)])
    return Matcher.from_opts(options).run() == 0


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # filecheck leaves its files open.
@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(FOLDER)))
def test_file(path, tmp_path):
    runs = RUN.findall(path.read_text(encoding="utf-8"))
    assert runs, "the file has no RUN line"
    for command, check in runs:
        output = tmp_path / "output.mlir"
        assert main([*words(command, path), "-o", str(output)]) == 0
        assert matches(check, path, output), output.read_text(encoding="utf-8")


def test_every_pass_is_run_by_a_file():
    runs = [run for path in FILES for run in RUN.findall(path.read_text(encoding="utf-8"))]
    named = {name for command, _ in runs for name in re.findall(r"--([\w-]+)", command)}
    assert set(PASSES) - named == set()
