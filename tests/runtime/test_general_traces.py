"""Calls at sizes and scalars that were never seen, which one trace with symbols serves."""

import math
import random
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import spirvana
from spirvana.errors import Error, ExecutionError, InvalidError
from spirvana.plan import (
    Alloc,
    Apply,
    Check,
    Copy,
    Fill,
    For,
    If,
    Parameter,
    Plan,
    Query,
    Result,
    View,
)
from spirvana.plan.operators import OPERATORS
from spirvana.runtime.execution import scalars, symbolic_scalars
from spirvana.runtime.execution.interpreter import Interpreter
from spirvana.runtime.execution.symbols import Tape, resolved
from spirvana.runtime.program import Program
from spirvana.runtime.rewriting.push_constants import with_uniform_scalars
from support import plans
from support.oracles import spirv_val
from support.spies import spied

X = np.arange(5000, dtype=np.float32)


@pytest.fixture
def walks(monkeypatch):
    """Grows by one for each walk of a plan. Families generalize at their second call."""
    seen = []
    run = Interpreter.run
    monkeypatch.setattr(Interpreter, "run", lambda *args: seen.append(1) or run(*args))
    monkeypatch.setattr("spirvana.runtime.calling.families._COMMANDS_BEFORE_GENERALIZING", 1)
    return seen


def test_new_lengths_walk_the_plan_no_more(device, walks):
    program = Program(plans.chain_plan(3), device)
    for length in (70, 71, 2, 64, 65, 4999, 300, 70):
        assert_array_equal(program(X[:length]), 4 * X[:length], strict=True)
    assert len(walks) == 2
    for length in (0, 1, 3):
        assert_array_equal(program(X[:length]), 4 * X[:length], strict=True)


def test_new_scalars_record_nothing(gpu, walks):
    device, spy = spied(gpu)
    program, x = Program(plans.axpy_plan(), device), device.upload(X)
    for scale in (*range(20), -0.0, math.inf, math.nan, 0.5):
        with np.errstate(invalid="ignore"):
            assert_array_equal(np.asarray(program(scale, x, x)), np.float32(scale) * X + X)
    assert (len(walks), len(spy.recorded)) == (2, 2)
    spirv_val(with_uniform_scalars(plans.axpy()).spirv, "vulkan1.1")


def test_a_signature_that_keeps_coming_gets_its_numbers_built_in(gpu, walks):
    device, spy = spied(gpu)
    program, x = Program(plans.axpy_plan(), device), device.upload(X)
    for scale in (1, *[2] * 40):
        assert_array_equal(np.asarray(program(scale, x, x)), (scale + 1) * X)
    assert len(walks) == 3 and spy.recorded[-1][0].kernel is plans.axpy()


def test_enqueued_calls_each_keep_their_own_numbers(gpu, walks):
    program, x = Program(plans.axpy_plan(), gpu), gpu.upload(X)
    results = [program(n, x[: 4 * n], gpu.upload(X[: 4 * n])) for n in range(1, 60)]
    for n, result in enumerate(results, 1):
        assert_array_equal(np.asarray(result), (n + 1) * X[: 4 * n], strict=True)


def test_a_result_that_keeps_growing_is_seldom_recorded_again(gpu, walks):
    device, spy = spied(gpu)
    program, x = Program(plans.chain_plan(1), device), device.upload(np.ones(4096, np.float32))
    for length in range(1024, 4096, 32):
        assert_array_equal(np.asarray(program(x[:length])), np.full(length, 2))
    assert len(spy.recorded) <= 5


def test_an_intermediate_may_outgrow_its_room(gpu, walks):
    program = Program(plans.chain_plan(2), gpu)
    for length in (10, 11, 1 << 18, (1 << 18) + 1, 1 << 20):
        assert_array_equal(program(np.ones(length, np.float32)), np.full(length, 3))
    assert len(walks) == 3


def window_plan():
    """A copy of x[start : start + n], negated if n is odd, with its first element 9; and n * n."""
    n, is_odd = (
        Parameter("n", "scalar", "index"),
        Apply("cmpi.ne", (Apply("remsi", ("n", 2)), 0), "i1", "index"),
    )
    steps = (
        Check(Apply("cmpi.slt", ("n", 50), "i1", "index"), "{} is too long", ("n",), "argument"),
        View("part", "x", ("n",), None, "start"),
        Alloc("out", "f32", ("n",)),
        Copy("part", "out"),
        If(is_odd, (plans.launch_axpy(-2.0, "out", "out", "out"),)),
        View("first", "out", (1,)),
        Fill("first", 9.0),
    )
    parameters = (plans.vector("x"), Parameter("start", "scalar", "index"), n)
    results = (plans.vector_result("out"), Result(Apply("muli", ("n", "n")), "index"))
    return Plan("window", parameters, results, (plans.axpy(),), steps)


def test_branches_copies_and_checks_follow_the_numbers(device, walks):
    program, rng = Program(window_plan(), device), random.Random(0)
    for _ in range(30):
        start, n = rng.randrange(50), rng.randrange(2, 50)
        out, square = program(X[:100], start, n)
        assert_array_equal(out, [9, *X[start + 1 : start + n] * (-1) ** n])
        assert square == n * n and square.dtype == np.int64
    assert len(walks) <= 4
    for start, n, message in (
        (3, 50, "50 is too long"),
        (60, 41, "out of bounds"),
        (-1, 4, "out of bounds"),
        (0, -2, "cannot have the shape"),
    ):
        with pytest.raises(InvalidError, match=message):
            program(X[:100], start, n)
    for wrong in (X[:100].astype(np.int32), X[:100].reshape(10, 10)):
        with pytest.raises(InvalidError, match="expected tensor"):
            program(wrong, 3, 4)


def test_a_static_size_is_still_checked(device, walks):
    program = Program(plans.accumulator_plan(), device)
    for scale in range(3):
        program(X[:4], scale)
    with pytest.raises(InvalidError, match="expected tensor<4xf32>"):
        program(X[:5], 7)


def test_a_loop_that_counts_to_a_size(device, walks):
    loop = For("i", 0, Query("x"), 1, (plans.launch_axpy(1.0, "x", "out", "out"),))
    steps = (Alloc("out", "f32", (Query("x"),)), Fill("out", 0.0), loop)
    program = Program(
        Plan("f", (plans.vector("x"),), (plans.vector_result("out"),), (plans.axpy(),), steps),
        device,
    )
    for length in range(2, 10):
        assert_array_equal(program(X[:length]), length * X[:length])


def test_a_compiled_program_at_many_shapes(gpu, walks):
    program = spirvana.compile(
        """
    func.func @main(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
      %y = linalg.softmax dimension(1) ins(%x : tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) -> tensor<?x?xf32>
      return %y : tensor<?x?xf32>
    }""",
        device=gpu,
    )
    rng = np.random.default_rng(0)
    for _ in range(40):
        x = rng.standard_normal((rng.integers(2, 9), rng.integers(33, 64)), np.float32)
        np.testing.assert_allclose(
            program(x), np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5
        )
    assert len(walks) <= 8


def test_an_assertion_in_a_general_trace(gpu, walks):
    program = Program(plans.checked_plan(), gpu)
    for length in (5, 6, 101):
        assert_array_equal(program(X[:length]), X[:length])
    with pytest.raises(ExecutionError, match="too large"):
        program(X[:102])


EDGES = [
    0,
    1,
    2,
    3,
    7,
    64,
    100,
    -1,
    -2,
    -100,
    2**31 - 1,
    2**31,
    -(2**31),
    2**32,
    2**62,
    2**63 - 1,
    -(2**63),
]
CASTS = {"index_cast", "index_castui", "extsi", "extui", "trunci"}
INTEGER_OPS = sorted(
    op
    for op in OPERATORS
    if op.startswith("cmpi") or op in CASTS or (op.endswith("i") and not op.startswith("fp"))
)


@pytest.mark.parametrize("op", [*INTEGER_OPS, "select"])
def test_a_tape_gives_the_interpreters_value_or_none(op):
    rng, served = random.Random(op), 0
    for _ in range(150):
        source = rng.choice(["index", "index", "i32", "i1", "i8", "ui32"])
        dtype = (
            rng.choice(["index", "i32", "i1"]) if op in CASTS else "i1" if "cmpi" in op else source
        )
        types = ["i1", source, source] if op == "select" else [source] * OPERATORS[op]
        traced, later = (
            [scalars.convert(rng.choice(EDGES), each) for each in types] for _ in range(2)
        )
        count = rng.randint(1, len(types))
        later[count:] = traced[count:]
        tape = Tape()
        try:
            result = symbolic_scalars.apply(
                op, [*map(tape.input, traced[:count]), *traced[count:]], dtype, source
            )
        except Error:
            continue
        words = symbolic_scalars.words(result, "i64") if hasattr(result, "tape") else None
        tape.finish()
        for operands in (traced, later):
            values = tape.evaluate(operands[:count])
            if values is None:
                assert operands is later
                continue
            served += operands is later
            expected = scalars.apply(op, operands, dtype, source)
            assert resolved(result, values) == expected, (traced, operands, source, dtype)
            if words:
                assert struct.pack(
                    "<2I", *(resolved(x, values) for x in words)
                ) == scalars.to_bytes(expected, "i64")
    assert served > 20
