"""Host steps, traced and eager."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spirvana.errors import DeviceError, ExecutionError, InvalidError
from spirvana.plan import (
    Alloc,
    Apply,
    Assign,
    Check,
    Constant,
    Copy,
    Fill,
    For,
    If,
    Load,
    Parameter,
    Plan,
    Print,
    PrintBuffer,
    Query,
    Result,
    Store,
    View,
    While,
)
from spirvana.runtime.dtypes import numpy_dtype
from spirvana.runtime.program import Program
from support import plans

X = np.arange(1, 13, dtype=np.float32)
DOUBLE_X = (*plans.new_axpy(1.0, "x", "x", "next"), Assign(("x",), ("next",)))


def on_x(device, *steps, kind="tensor", result="x", constants=()):
    parameters, results = (plans.vector("x", kind),), (plans.vector_result(result),)
    return Program(Plan("f", parameters, results, (plans.axpy(),), steps, constants), device)


@pytest.mark.parametrize("trips", [0, 1, 10])
def test_a_loop_carries_a_buffer(device, trips):
    assert_array_equal(on_x(device, For("i", 0, trips, 1, DOUBLE_X))(X), X * 2**trips)


def test_a_loop_too_long_to_trace(gpu, monkeypatch):
    monkeypatch.setattr("spirvana.runtime.execution.trace._MAX_COMMANDS", 8)
    monkeypatch.setattr("spirvana.runtime.execution.eager._MAX_BATCH_COMMANDS", 5)
    assert_array_equal(on_x(gpu, For("i", 0, 20, 1, DOUBLE_X))(X), X * 2**20)


def test_control_flow_that_depends_on_data(device):
    small = Apply("cmpf.olt", ("first", 100.0), "i1", "f32")
    exact = Apply("cmpf.oeq", ("first", 128.0), "i1", "f32")
    loop = While((Load("first", "x", (0,)),), small, DOUBLE_X)
    program = on_x(device, loop, If(exact, (), DOUBLE_X))
    assert_array_equal(program(X), X * 128)
    assert_array_equal(program(X * 3), X * 384)


def test_host_and_device_see_each_other(device):
    program = on_x(
        device,
        Store("x", (0,), 50.0),
        plans.launch_axpy(1.0, "x", "x", "x"),
        Load("first", "x", (0,)),
        Store("x", (1,), "first"),
        kind="memref",
    )
    x = device.upload(X)
    result = program(x)
    assert_array_equal(np.asarray(result), [100, 100, *X[2:] * 2])
    assert_array_equal(np.asarray(x), np.asarray(result))


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("i1", 1),
        ("i8", -3),
        ("f16", 1.5),
        ("bf16", -2.0),
        ("i32", 7),
        ("i64", -1),
        ("i64", 5),
        ("f64", 0.1),
    ],
)
@pytest.mark.parametrize(
    ("offset", "count", "stride"), [(0, 7, 1), (4, 3, 1), (1, 2, 1), (0, 3, 1), (6, 3, -2)]
)
def test_fill(device, dtype, value, offset, count, stride):
    steps = (
        Alloc("a", dtype, (7,)),
        Fill("a", 0),
        View("v", "a", (count,), (stride,), offset),
        Fill("v", value),
    )
    expected = np.zeros(7, numpy_dtype(dtype))
    expected[offset + stride * np.arange(count)] = value
    assert_array_equal(
        Program(Plan("f", (), (Result("a", dtype, (7,)),), (), steps), device)(), expected
    )


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        (View("v", "x", (3, 4)), X.reshape(3, 4)),
        (View("v", "x", (4, 3), (1, 4)), X.reshape(3, 4).T),
        (View("v", "x", (5,), None, 2), X[2:7]),
        (View("v", "x", (0,), None, 99), X[:0]),
        (View("v", "x", (12,), dtype="i32"), X.view(np.int32)),
    ],
)
def test_views(device, view, expected):
    assert_array_equal(on_x(device, view, result="v")(X), expected, strict=True)


@pytest.mark.parametrize("target", [1, 6])
def test_copy_within_a_buffer(device, target):
    views = View("a", "x", (6,)), View("b", "x", (6,), None, target)
    expected = X.copy()
    expected[target : target + 6] = X[:6]
    assert_array_equal(on_x(device, *views, Copy("a", "b"), kind="memref")(X.copy()), expected)


def test_constants_are_uploaded_once_and_keep_their_state(device):
    total = Constant("total", "f32", (12,), np.float32(0.5).tobytes())
    add = plans.launch_axpy(1.0, "x", "total", "total")
    program = on_x(device, add, result="total", constants=(total,))
    assert_array_equal([program(X), program(X)], [X + 0.5, 2 * X + 0.5])


def test_a_huge_splat_is_refused_before_it_is_expanded(device):
    huge = Constant("huge", "f32", (10**6, 10**6), bytes(4))
    with pytest.raises(DeviceError, match="past the limit"):
        on_x(device, constants=(huge,))(X)


def test_printing(device, capsys):
    views = {"flat": (3,), "cube": (2, 2, 2), "point": ()}
    steps = [
        step
        for name, shape in views.items()
        for step in (View(name, "x", shape), PrintBuffer(name))
    ]
    on_x(device, *steps, Print("{} of {x} {}\n", (Query("x"),)))(X * np.float32(1.1))
    assert capsys.readouterr().out == (
        "Unranked Memref base@ = 0x0 rank = 1 offset = 0 sizes = [3] strides = [1] data = \n"
        "[1.1,  2.2,  3.3]\n"
        "Unranked Memref base@ = 0x0 rank = 3 offset = 0 sizes = [2, 2, 2] strides = [4, 2, 1] data = \n"
        "[[[1.1,    2.2], \n  [3.3,    4.4]], \n [[5.5,    6.6], \n  [7.7,    8.8]]]\n"
        "Unranked Memref base@ = 0x0 rank = 0 offset = 0 sizes = [] strides = [] data = \n"
        "[1.1]\n"
        "12 of {x} {}\n"
    )


@pytest.mark.parametrize(
    ("step", "error", "message"),
    [
        (Check(0, "size {} is odd", (Query("x"),), "argument"), InvalidError, "size 12 is odd"),
        (Check(0, "50% {}"), ExecutionError, "assertion failed: 50% {}"),
        (Load("y", "x", (12,)), ExecutionError, "out of bounds"),
        (Store("x", (-1,), 0.0), ExecutionError, "out of bounds"),
        (View("v", "x", (4, 4)), InvalidError, "out of bounds"),
        (Alloc("a", "f32", (-1,)), InvalidError, "cannot have the shape"),
        (For("i", 0, 1, 0, ()), ExecutionError, "step must be positive"),
        (Assign(("y",), (Apply("divsi", (1, 0)),)), ExecutionError, "by zero"),
        (Fill("nothing", 0), InvalidError, "before setting it"),
    ],
)
def test_faults(device, step, error, message):
    with pytest.raises(error, match=message):
        on_x(device, step)(X)


def test_a_check_runs_on_every_failing_call(device):
    positive = Check(Apply("cmpi.sgt", ("n", 0), "i1", "i32"), "n is positive")
    program = Program(Plan("f", (Parameter("n", "scalar", "i32"),), steps=(positive,)), device)
    for _ in range(2):
        program(1)
        with pytest.raises(ExecutionError, match="n is positive"):
            program(0)
