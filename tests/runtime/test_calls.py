"""What goes into a call, and what comes out."""

import re

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import spirvana
from spirvana.errors import InvalidError
from spirvana.plan import ITEM_SIZES, Apply, Parameter, Plan, Result
from spirvana.runtime import discovery
from spirvana.runtime.devices.arrays import DeviceArray
from spirvana.runtime.devices.host_arrays import type_code
from spirvana.runtime.dtypes import numpy_dtype
from spirvana.runtime.program import Program
from support import plans

X = np.arange(100, dtype=np.float32)


def in_place_plan(kinds=("memref", "memref", "memref")):
    """out = 2 * a + b, twice."""
    parameters = tuple(map(plans.vector, ("a", "b", "out"), kinds))
    steps = (plans.launch_axpy(2.0, "a", "b", "out"),) * 2
    return Plan("update", parameters, (), (plans.axpy(),), steps)


@pytest.mark.parametrize("count", [0, 1, 63, 64, 65, 1000])
def test_numpy_in_numpy_out(device, count):
    a, b = np.random.default_rng(count).integers(-99, 99, (2, count)).astype(np.float32)
    result = Program(plans.axpy_plan(), device)(3, a, b)
    assert_array_equal(result, 3 * a + b, strict=True)


def test_device_arrays_in_device_arrays_out(device):
    program = Program(plans.axpy_plan(), device)
    x = device.upload(X)
    y = program(2.0, program(1.0, x, x), X)
    assert isinstance(y, DeviceArray)
    assert (y.shape, y.dtype, y.ndim, y.size, y.nbytes) == ((100,), np.float32, 1, 100, 400)
    assert_array_equal(np.asarray(y), 5 * X)


def test_each_scalar_gets_its_own_trace(device):
    program = Program(plans.axpy_plan(), device)
    one, zero = device.upload(np.float32([1])), device.upload(np.float32([-0.0]))
    for scale in (2, 2.5, np.float32(7), np.array(3.0), True, 0.0, -0.0, 2):
        expected = np.float32([scale]) + np.float32(-0.0)
        assert np.asarray(program(scale, one, zero)).tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", [name for name in ITEM_SIZES if name != "index"])
@pytest.mark.parametrize("shape", [(), (3,), (2, 0, 3), (3, 5)])
def test_every_dtype_and_rank_round_trips(device, dtype, shape):
    least = 1 if dtype == "f8E8M0FNU" else 0  # That type has no 0.
    x = np.asarray(np.random.default_rng(0).integers(least, 3, shape)).astype(numpy_dtype(dtype))
    result = Program(plans.identity_plan(dtype, len(shape)), device)(x)
    assert (result.dtype, result.shape, result.tobytes()) == (x.dtype, x.shape, x.tobytes())


def test_any_memory_layout_is_accepted(device):
    program = Program(plans.identity_plan("f32", 2), device)
    x = X.reshape(10, 10)
    for view in (x.T, x[::-1, ::3], np.broadcast_to(X[:4], (3, 4)), x.astype(">f4")):
        assert_array_equal(program(view), view)
    assert_array_equal(program([[1, 2.5]]), np.float32([[1, 2.5]]), strict=True)


def test_index_arrays_are_int64_on_the_host(device):
    program = Program(plans.identity_plan("index", 1), device)
    assert_array_equal(program(np.int64([-5, 7])), np.int64([-5, 7]), strict=True)
    with pytest.raises(InvalidError, match="does not fit in 32 bits"):
        program(np.int64([2**40]))


class Foreign:
    """Speaks DLPack alone, as a framework's tensor does."""

    def __init__(self, array, code=None):
        self.array, self.code = array, code

    def __dlpack__(self, **options):
        capsule = self.array.__dlpack__(**options)
        if self.code:
            type_code(capsule).value = self.code
        return capsule


def test_dlpack_tensors(device):
    assert_array_equal(Program(plans.identity_plan("f32", 1), device)(Foreign(X[::2])), X[::2])
    halves = X.astype(ml_dtypes.bfloat16)
    uploaded = device.upload(Foreign(halves.view(np.uint16), code=4))
    assert_array_equal(np.asarray(uploaded), halves, strict=True)


def test_a_dlpack_tensor_is_updated_in_place(device):
    source = """func.func @main(%x: memref<4xf32>) {
      linalg.add ins(%x, %x : memref<4xf32>, memref<4xf32>) outs(%x : memref<4xf32>)
      return
    }"""
    x = np.arange(4, dtype=np.float32)
    spirvana.compile(source, device=device)(Foreign(x))
    assert x.tolist() == [0, 2, 4, 6]


def test_results_never_alias(device):
    results = (
        plans.vector_result("x"),
        Result(Apply("addi", (1, 2)), "index"),
        plans.vector_result("x"),
    )
    x = device.upload(X)
    first, three, second = Program(Plan("twice", (plans.vector("x"),), results), device)(x)
    Program(in_place_plan(), device)(x, x, first)
    assert three == 3
    assert_array_equal(np.asarray(first), 3 * X)
    assert_array_equal(np.asarray(second), X)
    assert_array_equal(np.asarray(x), X)


def test_memrefs_are_updated_in_place(device):
    whole = np.zeros(200, np.float32)
    read_only = np.broadcast_to(np.float32(1), 100)
    assert Program(in_place_plan(), device)(X, read_only, whole[::2]) is None
    assert_array_equal(whole[::2], 2 * X + 1)
    assert not whole[1::2].any()


@pytest.mark.parametrize("resident", [False, True])
@pytest.mark.parametrize(("kind", "factor"), [("memref", 7), ("tensor", 3)])
def test_one_array_passed_twice(device, resident, kind, factor):
    program = Program(in_place_plan((kind, "tensor", "memref")), device)
    place = device.upload if resident else np.copy
    program(place(X), place(X), place(X))
    x = place(X)
    program(x, place(X), x)
    assert_array_equal(np.asarray(x), factor * X)


def test_updates_that_cannot_be_in_place_are_refused(device):
    program = Program(in_place_plan(), device)
    x = X.copy()
    with pytest.raises(InvalidError, match=r"argument 2 .* overlaps argument 0"):
        program(x[1:], X[1:], x[:-1])
    assert_array_equal(x, X)
    with pytest.raises(InvalidError, match=r"argument 2 .* writable"):
        program(X, X, np.broadcast_to(X, 100))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((1, X), "'axpy' takes 3 arguments (f32, tensor<?xf32>, tensor<?xf32>), but got 2"),
        (
            (1, X, X.astype(float)),
            "argument 2: expected tensor<?xf32> (float32, shape (?,)), got 100xf64 (float64, shape (100,))",
        ),
        (
            (1, X.reshape(4, 25), X),
            "argument 1: expected tensor<?xf32> (float32, shape (?,)), got 4x25xf32",
        ),
        ((X, X, X), "argument 0: expected f32, got an array of shape (100,)"),
        ((1j, X, X), "argument 0: expected f32, got complex 1j"),
        ((10**400, X, X), "argument 0: the integer is out of range for f32"),
        ((1, None, X), "argument 1 must be an array of numbers, but got NoneType"),
        ((1, "text", X), "argument 1 must be an array of numbers, but got str"),
        ((1, [[1], [2, 3]], X), "argument 1 cannot be read as an array"),
    ],
)
def test_wrong_arguments_are_refused(device, arguments, message):
    with pytest.raises(InvalidError, match=re.escape(message)):
        Program(plans.axpy_plan(), device)(*arguments)


def test_integer_scalars_keep_their_value(device):
    program = Program(Plan("f", (Parameter("n", "scalar", "i8"),), (Result("n", "i8"),)), device)
    assert (program(-128), program(255)) == (-128, -1)
    for wrong, message in ((256, "out of range for i8"), (1.5, "expected i8, got float")):
        with pytest.raises(InvalidError, match=message):
            program(wrong)


def test_device_arrays_are_checked_too(gpu):
    program = Program(plans.chain_plan(1), gpu)
    program(gpu.upload(X))
    with pytest.raises(InvalidError, match=r"argument 0: expected .* got 100xi32"):
        program(gpu.upload(X.astype(np.int32)))
    with pytest.raises(InvalidError, match="argument 0 is on another device"):
        program(discovery.device("sim").upload(X))
    with pytest.raises(InvalidError, match="takes no grid"):
        program(gpu.upload(X), grid=1)
