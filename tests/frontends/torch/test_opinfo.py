"""PyTorch's own samples of its ops: a seeded choice, or with `--whole-suites` all of them."""

import random
import re
from pathlib import Path

import pytest
import torch

from support import opinfo

MISSING_PAGE = Path(__file__).parents[3] / "docs" / "pytorch-missing.md"
SHARES = 8  # Tests are collected without `op_db`, which takes seconds to import.
# How many entries each share checks, and whether it exports them with dynamic sizes.
CHOICES = {
    "f32": (torch.float32, 6, False),
    "f32 dynamic": (torch.float32, 1, True),
    "f16": (torch.float16, 1, False),
    "i64": (torch.int64, 1, False),
    "bool": (torch.bool, 1, False),
}


@pytest.mark.parametrize("share", range(SHARES))
@pytest.mark.parametrize("choice", CHOICES)
def test_entries(choice, share, request):
    """No entry is wrong, and in f32 only those are refused that the docs list."""
    dtype, count, dynamic = CHOICES[choice]
    names, most_samples = list(opinfo.entries())[share::SHARES], None
    if not (choice == "f32" and request.config.getoption("--whole-suites")):
        names, most_samples = random.Random(f"{choice} {share}").sample(names, count), 3
    missing = re.findall(r"^\| `(.+?)`", MISSING_PAGE.read_text(), re.MULTILINE)
    outcomes = {name: opinfo.judge(name, dtype, most_samples, dynamic=dynamic) for name in names}
    failures = {
        name: outcome
        for name, outcome in outcomes.items()
        if outcome.verdict in ("wrong", "crashed")
        or (outcome.verdict == "refused" and choice == "f32" and name not in missing)
    }
    assert not failures
