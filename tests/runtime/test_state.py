"""State that lasts between calls, and weights that are shared, swapped and saved."""

import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_array_equal

from spirvana.errors import ExecutionError, InvalidError
from spirvana.plan import Alloc, Constant, Copy, Launch, Load, Plan, Result
from spirvana.runtime.program import Program, load
from support import plans
from support.spies import spied

ZEROS = np.zeros(4, np.float32)
WEIGHT = np.float32([10, 20, 30, 40])


def test_state_can_be_read_set_and_reset(device):
    program = Program(plans.accumulator_plan(), device)
    assert_array_equal(program.state["total"], np.ones(4, np.float32), strict=True)
    program(ZEROS, 1)
    program(device.upload(ZEROS), 2)
    assert_array_equal(program.state["total"], 3 * WEIGHT + 1)
    for value in (-WEIGHT, device.upload(-WEIGHT), device.upload(np.float32([ZEROS, -WEIGHT]))[1]):
        program.state["total"] = value
        assert_array_equal(program(ZEROS, 3), 2 * WEIGHT)
    program.state.reset()
    assert_array_equal(program(ZEROS, 1), WEIGHT + 1)
    assert repr(program.state) == "<State total: 4xf32>"


def test_bad_state_is_refused(device):
    program = Program(plans.accumulator_plan(), device)
    with pytest.raises(InvalidError, match="no state 'totl'; the nearest are total"):
        program.state["totl"] = ZEROS
    with pytest.raises(InvalidError, match="the state 'total' is 4xf32, but got 4xf64"):
        program.state["total"] = np.zeros(4)
    with pytest.raises(InvalidError, match="'total' is 4xf32, but this program needs 2xf32"):
        Program(plans.accumulator_plan([1, 2]), device).with_state(program.state)
    with pytest.raises(InvalidError, match="another device"):
        Program(program.plan, "sim:phone").with_state(program.state)
    with pytest.raises(InvalidError, match="expected tensor"):
        program(np.zeros(5, np.float32), 1)
    assert_array_equal(program.state["total"], 1)


@pytest.mark.parametrize("waits", [False, True])
def test_states_are_independent_unless_shared(device, waits):
    plan = plans.accumulator_plan()
    if waits:
        plan = plan.replace(steps=(*plan.steps, Load("first", "t", (0,))))
    first = Program(plan, device)
    second = first.with_new_state()
    partner = Program(plans.accumulator_plan(-WEIGHT), device).with_state(first.state)
    first(ZEROS, 5), second(ZEROS, 1), partner(ZEROS, 2)
    assert_array_equal(first.state["total"], 3 * WEIGHT + 1)
    assert_array_equal(second.state["total"], WEIGHT + 1)


def test_threads_take_turns_on_a_state(gpu):
    program = Program(plans.accumulator_plan(), gpu)
    with ThreadPoolExecutor(4) as threads:
        seen = list(threads.map(lambda _: program(ZEROS, 1)[0], range(60)))
    assert sorted(seen) == list(range(11, 611, 10))


def test_a_failed_call_spoils_the_state_until_the_failure_is_raised(device):
    plan = plans.accumulator_plan()
    check = Launch(1, (4, 1, 1), ("a0", "t"))
    program = Program(
        plan.replace(kernels=(plans.axpy(), plans.checked_copy()), steps=(check, *plan.steps)),
        device,
    )
    program(device.upload(-WEIGHT), 1)
    later = program(device.upload(WEIGHT), 1)
    with pytest.raises(ExecutionError, match="negative"):
        program.state["total"]
    with pytest.raises(ExecutionError, match="comes from a call that failed"):
        np.asarray(later)
    assert_array_equal(program(WEIGHT, 1), 3 * WEIGHT)


@pytest.mark.parametrize("dtype", [np.int8, ml_dtypes.bfloat16, np.float32, np.complex128])
def test_a_repeated_element_fills_its_constant(device, dtype):
    name = {"int8": "i8", "bfloat16": "bf16", "float32": "f32", "complex128": "complex<f64>"}[
        np.dtype(dtype).name
    ]
    constant = Constant("c", name, (3, 1001), np.array(-3, dtype).tobytes(), mutable=True)
    assert_array_equal(
        Program(Plan("f", constants=(constant,)), device).state["c"],
        np.full((3, 1001), -3, dtype),
        strict=True,
    )


def test_programs_share_equal_weights_and_free_them(gpu, tmp_path):
    device, spy = spied(gpu)
    weights, x = np.arange(100_000, dtype=np.float32), np.zeros(100_000, np.float32)
    first = Program(plans.accumulator_plan(weights), device)
    first.save(tmp_path)
    programs = [first, Program(plans.accumulator_plan(weights), device), load(tmp_path, device)]
    for program in programs:
        assert_array_equal(program(x, 1), weights + 1)
    assert spy.written == 4 * weights.nbytes  # The argument thrice, and the weights once.
    held = len(spy.memories)
    del first, programs, program
    gc.collect()
    device.synchronize()
    assert len(spy.memories) == held - 4  # Three states and one copy of the weights.


def test_weights_changed_in_place_are_not_mistaken_for_the_old_ones(device):
    weights, x = np.zeros(10_000, np.float32), np.zeros(10_000, np.float32)
    old = Program(plans.accumulator_plan(weights), device)
    old(x, 1)
    weights[1] = 7
    assert Program(plans.accumulator_plan(weights), device)(x, 1)[1] == 8
    assert old(x, 1)[1] == 1


def test_weights_are_swapped_without_compiling(device, tmp_path):
    program = Program(plans.accumulator_plan(), device)
    safetensors.numpy.save_file(
        {"layer.weight": -WEIGHT, "unused": ZEROS}, tmp_path / "é.safetensors", {"by": "me"}
    )
    program.save(tmp_path / "saved")
    for swapped in (
        program.with_weights({"layer.weight": np.repeat(-WEIGHT, 2)[::2]}),
        program.with_weights(tmp_path / "é.safetensors"),
        load(tmp_path / "saved", device, weights=str(tmp_path / "é.safetensors")),
    ):
        assert_array_equal(swapped(ZEROS, 1), 1 - WEIGHT)
        assert_array_equal(swapped.weights["layer.weight"], -WEIGHT)
    assert program.with_weights({}).kernels == program.kernels
    assert_array_equal(program(ZEROS, 1), 1 + WEIGHT)


def test_bad_weights_are_refused(tmp_path):
    program = Program(plans.accumulator_plan(), "sim")
    safetensors.numpy.save_file({"model.layer.weight": WEIGHT}, tmp_path / "other")
    (tmp_path / "cut").write_bytes((tmp_path / "other").read_bytes()[:-1])
    (tmp_path / "empty").touch()
    (tmp_path / "list").write_bytes(b"\2\0\0\0\0\0\0\0[]")
    for weights, message in (
        ({"layer.weight": WEIGHT[:3]}, "'layer.weight' is 4xf32, but got 3xf32"),
        ({"layer.weight": WEIGHT, "bias": WEIGHT}, "no weight 'bias'"),
        (tmp_path / "other", "no weight 'model.layer.weight'; the nearest are layer.weight"),
        (tmp_path / "cut", "needs 16 bytes, but has 15"),
        (tmp_path / "empty", "no safetensors file"),
        (tmp_path / "list", "no safetensors file"),
        (tmp_path / "absent", "cannot read"),
        ([WEIGHT], "mapping from names"),
    ):
        with pytest.raises(InvalidError, match=message):
            program.with_weights(weights)


def test_saved_weights_are_a_safetensors_file(tmp_path):
    arrays = {
        "flags": ("i1", np.array([True, False, True])),
        "poids.é": ("f16", np.float16([[1, 2, 3]])),
        "__metadata__": ("i64", np.int64([5, 6])),
        "wide": ("complex<f64>", np.complex128([1j, 2])),
        "none": ("f32", np.float32([])),
    }
    constants = [
        Constant(f"c{len(name)}{dtype}", dtype, x.shape, x.tobytes(), name)
        for name, (dtype, x) in arrays.items()
    ]
    constants.append(Constant("splat", "i32", (9, 9), np.int32(7).tobytes()))
    Program(Plan("f", constants=tuple(constants))).save(tmp_path)
    (file,) = tmp_path.glob("*.safetensors")
    theirs = safetensors.numpy.load_file(file)
    assert len(theirs) == 6 and theirs["splat"] == 7
    for name in ("flags", "poids.é", "none"):
        assert_array_equal(theirs[name], arrays[name][1], strict=True)
    for program in (load(tmp_path, "sim"), load(tmp_path, "sim", weights=file)):
        assert_array_equal(program.weights["splat"], np.full((9, 9), 7))
        for name, (_, array) in arrays.items():
            assert_array_equal(program.weights[name], array, strict=True)


def test_a_folded_buffer_is_filled_once_for_each_set_of_weights(gpu):
    device, spy = spied(gpu)
    plan = plans.accumulator_plan()
    steps = (
        Alloc("doubled", "f32", (4,), folded=True),
        plans.launch_axpy(1.0, "w", "w", "doubled"),
        Alloc("mismarked", "f32", (4,), folded=True),
        Copy("a0", "mismarked"),
        *plans.new_axpy("a1", "doubled", "mismarked", "out"),
    )
    program = Program(plan.replace(steps=steps, results=(Result("out", "f32", (4,)),)), device)
    for scale in (1, 2, 2):
        assert_array_equal(program(ZEROS + scale, scale), scale * (2 * WEIGHT + 1))
    assert spy.dispatched == 4
    assert_array_equal(program.with_weights({"layer.weight": -WEIGHT})(ZEROS, 1), -2 * WEIGHT)


def test_a_pickled_program_keeps_its_device_and_its_state(device):
    program = Program(plans.accumulator_plan(), device)
    program(ZEROS, 1)
    copy = pickle.loads(pickle.dumps(program))
    assert copy.device is device
    assert_array_equal(copy(ZEROS, 1), 2 * WEIGHT + 1)
    assert_array_equal(program.state["total"], WEIGHT + 1)


def test_arguments_by_name():
    program = Program(plans.accumulator_plan(), "sim")
    for result in (
        program(scale=0, x=WEIGHT),
        program(WEIGHT, scale=0),
        program({"x": WEIGHT, "scale": 0}),
    ):
        assert_array_equal(result, WEIGHT + 1)
    for call, message in (
        (lambda: program(x=ZEROS), "lacks the argument scale"),
        (lambda: program(ZEROS, 1, y=2), "no argument 'y'; it has x, scale"),
        (lambda: program(ZEROS, x=ZEROS), "by position and by name"),
        (lambda: program(x=ZEROS[:2], scale=1), "'x', argument 0: expected"),
    ):
        with pytest.raises(InvalidError, match=message):
            call()
