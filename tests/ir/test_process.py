"""A call leaves the recursion limit and the collector as it found them."""

import gc
import os
import sys
import threading
from contextlib import contextmanager

import pytest

import spirvana
from spirvana.ir.process import working_on_ir

PROGRAM = """func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = arith.addf %x, %x : tensor<4xf32>
  return %y : tensor<4xf32>
}"""


def settings():
    return sys.getrecursionlimit(), gc.isenabled()


@pytest.fixture(params=[True, False], ids=["collecting", "paused"])
def before(request):
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(1234)
    if not request.param:
        gc.disable()
    yield settings()
    sys.setrecursionlimit(limit)
    gc.enable()


@contextmanager
def another_thread_compiling():
    started, may_end = threading.Event(), threading.Event()

    def work():
        with working_on_ir():
            started.set()
            may_end.wait()

    thread = threading.Thread(target=work)
    thread.start()
    started.wait()
    try:
        yield
    finally:
        may_end.set()
        thread.join()


def test_public_functions(before):
    module = spirvana.parse(PROGRAM)
    spirvana.run_passes(module, "canonicalize,linalg-to-gpu")
    str(module.clone())
    spirvana.deserialize(spirvana.compile(PROGRAM, target="vulkan1.2").kernels[0].spirv)
    with pytest.raises(spirvana.InvalidError):
        spirvana.parse("func.func @")
    assert settings() == before


def test_calls_that_overlap_in_two_threads(before):
    mine = working_on_ir()
    with another_thread_compiling():
        mine.__enter__()
        during = settings()
    assert settings() == during != before
    mine.__exit__(None, None, None)
    assert settings() == before


def test_a_limit_that_the_program_sets_meanwhile_stays(before):
    with another_thread_compiling():
        sys.setrecursionlimit(50_000)
    assert settings() == (50_000, before[1])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_child_forked_meanwhile(before):
    with another_thread_compiling():
        if (child := os.fork()) == 0:
            os._exit(settings() != before)
    assert os.waitpid(child, 0)[1] == 0
