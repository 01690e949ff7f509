"""The progress display."""

import io

import numpy as np
import pytest

from spirvana.runtime.program import Program
from support import plans


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_slow_upload_shows_on_a_terminal_only(monkeypatch, is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr("spirvana.runtime.progress._QUIET_SECONDS", 0)
    Program(plans.accumulator_plan(), "sim")(np.zeros(4, np.float32), 1)
    assert (
        ("Uploading 0 MB of weights" in stream.getvalue()) == is_terminal == bool(stream.getvalue())
    )
