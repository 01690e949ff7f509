"""Ctrl-C may come between any two lines, also of a constructor whose finalizer then runs."""

import gc
import itertools
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spirvana.runtime.devices.assertions import StatusLog
from spirvana.runtime.devices.pool import Lease
from spirvana.runtime.execution.recordings import Recordings
from spirvana.runtime.program import Program
from spirvana.runtime.vulkan.pipelines import ComputePipeline
from support import plans

X = np.arange(24, dtype=np.float32)


def is_interrupted(work, function, lines):
    """Runs `work` until `function` has passed that many lines. False if it has no more."""
    passed = itertools.count()

    def in_function(frame, event, _):
        if event == "line" and next(passed) == lines:
            raise KeyboardInterrupt
        return in_function

    earlier = sys.gettrace()
    sys.settrace(lambda frame, *_: in_function if frame.f_code is function.__code__ else None)
    try:
        work()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(earlier)
    return False


@pytest.mark.parametrize("kind", [Lease, StatusLog, Recordings, ComputePipeline])
def test_a_half_made_object_goes_quietly(gpu, monkeypatch, kind):
    complaints, plan = [], plans.checked_plan()
    monkeypatch.setattr(sys, "unraisablehook", lambda info: complaints.append(repr(info.exc_value)))
    # A pipeline is otherwise made on another thread, which Ctrl-C does not reach.
    monkeypatch.setattr(
        "spirvana.runtime.vulkan.pipelines.run_side_by_side", lambda jobs, _: [j() for j in jobs]
    )
    for lines in itertools.count():
        program = Program(plan.replace(kernels=(plan.kernels[0].replace(),)), gpu)
        was_cut_short = is_interrupted(lambda program=program: program(X), kind.__init__, lines)
        gc.collect(0)
        assert not complaints
        assert_array_equal(program(X), X)
        if not was_cut_short:
            break
    assert lines >= 4
