"""Reductions: every combiner, every way of sharing a row among threads, and those kept in order."""

import numpy as np
import pytest

from support.scheduling import (
    DTYPES,
    assembly,
    assert_same,
    build,
    function,
    generic,
    generic_function,
    launched,
    posing,
    run_generic,
    shaped,
    whole_numbers,
)

ROWS, COLUMNS = "i, j: [i, j] [i]", "i, j: [i, j] [j]"
SUM = "%u = arith.addf %b, %a : f32  yield %u"


def unsigned(combine):
    return lambda a, b: combine(a.view(f"u{a.itemsize}"), b.view(f"u{b.itemsize}")).view(a.dtype)


FLOAT_COMBINERS = dict(
    addf=np.add,
    mulf=np.multiply,
    maximumf=np.maximum,
    minimumf=np.minimum,
    maxnumf=np.fmax,
    minnumf=np.fmin,
)
INTEGER_COMBINERS = {
    **dict(addi=np.add, muli=np.multiply, maxsi=np.maximum, minsi=np.minimum),
    **dict(andi=np.bitwise_and, ori=np.bitwise_or, xori=np.bitwise_xor),
    **dict(maxui=unsigned(np.maximum), minui=unsigned(np.minimum)),
}
# In i1, true is -1 when it has a sign.
BOOLEAN_COMBINERS = {
    **dict.fromkeys(("addi", "xori"), np.logical_xor),
    **dict.fromkeys(("andi", "muli", "maxsi", "minui"), np.logical_and),
    **dict.fromkeys(("ori", "minsi", "maxui"), np.logical_or),
}


def sequentially(combine, start, x):
    for column in x.T:
        start = combine(start, np.ascontiguousarray(column))
    return start


def telling_rows(name, element, length):
    """Rows of one value with a few others in them, so that each of those decides the result."""
    rng, shape = np.random.default_rng(length), (9, length)
    if name in FLOAT_COMBINERS:
        rare = [-1, 2, -0.5, np.nan] if name != "addf" else [-1, 2, 3, np.inf]
        x = np.where(rng.random(shape) < 2 / length, rng.choice(rare, shape), 1.0)
        if name == "addf":
            x[x == 1] = 0
        elif name != "mulf":
            x[0], x[1], x[2] = np.nan, -np.inf, np.inf
        return x.astype(DTYPES[element])
    usual = np.array([[-1], [1], [0]] * 3)
    return np.where(rng.random(shape) < 2 / length, rng.integers(-99, 99, shape), usual).astype(
        DTYPES[element]
    )


def check_combiner(device, name, element, length, maps=ROWS):
    combine = (BOOLEAN_COMBINERS if element == "i1" else FLOAT_COMBINERS | INTEGER_COMBINERS)[name]
    x = telling_rows(name, element, length)
    start, body = x[:, 0].copy(), f"%u = arith.{name} %a, %b : {element}  yield %u"
    with np.errstate(invalid="ignore"):
        expected = sequentially(combine, start, x)
    assert_same(run_generic(device, maps, [x if maps == ROWS else x.T], [start], body), (expected,))


@pytest.mark.parametrize("name", [*FLOAT_COMBINERS, *INTEGER_COMBINERS])
@pytest.mark.parametrize("length", [37, 2500])
def test_every_combiner(device, name, length):
    check_combiner(device, name, "f32" if name in FLOAT_COMBINERS else "i32", length)


@pytest.mark.parametrize("name", BOOLEAN_COMBINERS)
def test_every_combiner_of_i1(name):
    check_combiner("sim:h100", name, "i1", 300)


@pytest.mark.parametrize("maps", [ROWS, COLUMNS])
@pytest.mark.parametrize("device", ["sim:h100", "sim:phone", "sim:vulkan1.1"])
@pytest.mark.parametrize(
    ("name", "element"),
    [
        ("ori", "i1"),
        ("addi", "i8"),
        ("minui", "i16"),
        ("maxsi", "i64"),
        ("maximumf", "f16"),
        ("addf", "bf16"),
        ("addf", "f64"),
    ],
)
def test_every_type(device, name, element, maps):
    if (device, element) == ("sim:phone", "f64"):
        device = "sim:subgroup8"
    check_combiner(device, name, element, 1200, maps)


@pytest.mark.parametrize("name", ["maximumf", "minimumf"])
def test_the_sign_of_zero_decides_a_maximum(device, name):
    winner = np.float32(0.0 if name == "maximumf" else -0.0)
    x = np.full((2, 700), -winner)
    x[0, 345] = winner
    body = f"%u = arith.{name} %a, %b : f32  yield %u"
    (result,) = run_generic(device, ROWS, [x], [np.full(2, -winner)], body)
    assert result.tobytes() == np.float32([winner, -winner]).tobytes()


def check_sums(program, shape, axis):
    x, start = whole_numbers(shape, most=50), whole_numbers((shape[1 - axis],))
    with launched(program) as launches:
        assert_same(program(x, start), start + x.sum(axis))
    return {launch.kernel for launch in launches}


@pytest.mark.parametrize("shape", [(300, 5), (33, 100), (3, 4099), (2, 40000), (3000, 12)], ids=str)
@pytest.mark.parametrize("axis", [0, 1])
def test_static_sums(simulator, shape, axis):
    arrays = [np.empty(shape, np.float32)], [np.zeros(shape[1 - axis], np.float32)]
    check_sums(build(generic_function((COLUMNS, ROWS)[axis], *arrays, SUM), simulator), shape, axis)


LENGTHS = [0, 1, 7, 32, 33, 100, 128, 129, 512, 1001, 2048, 2049, 4096, 4097, 5000, 16384, 70001]


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("device", ["sim:h100", "sim:phone", "sim:vulkan1.1"])
def test_dynamic_sums_by_each_of_their_kernels(device, axis):
    arrays = [np.zeros((1, 1), np.float32)], [np.zeros(1, np.float32)]
    program = build(generic_function((COLUMNS, ROWS)[axis], *arrays, SUM, dynamic=True), device)
    shapes = [(rows, length) for length in LENGTHS for rows in (3, 4)[: 2 - axis]]
    shapes += [(0, 9), (0, 20000), (1, 600), (1000, 3), (1001, 40)]
    ran = set().union(*(check_sums(program, shape[:: 1 if axis else -1], axis) for shape in shapes))
    assert ran == set(program.kernels)


@pytest.mark.parametrize("axis", [0, 1])
def test_dynamic_sums_on_vulkan(gpu, axis):
    arrays = [np.zeros((1, 1), np.float32)], [np.zeros(1, np.float32)]
    program = build(generic_function((COLUMNS, ROWS)[axis], *arrays, SUM, dynamic=True), gpu)
    for shape in [(rows, length) for length in LENGTHS for rows in (3, 4)]:
        check_sums(program, shape[:: 1 if axis else -1], axis)


def test_a_dynamic_number_of_rows_gets_the_workgroups_that_a_static_one_does():
    def grid(rows, known):
        types = {"x": shaped((known, 768))}, {"s": shaped([known])}
        text = function(types[0] | types[1], {"r": shaped([known])}, generic(ROWS, *types, SUM))
        program, x = build(text, posing("h100", compute_units=8)), whole_numbers((rows, 768))
        with launched(program) as launches:
            assert_same(program(x, np.zeros(rows, np.float32)), x.sum(axis=1))
        return launches[0].grid[0]

    assert [grid(rows, None) for rows in (31, 32)] == [grid(31, 31), grid(32, 32)] == [31, 8]


def test_rows_are_reduced_by_subgroups_where_the_target_can(simulator):
    arrays = [np.empty((512, 4096), np.float32)], [np.zeros(512, np.float32)]
    program = build(generic_function(ROWS, *arrays, SUM), simulator)
    assert ("OpGroupNonUniform" in assembly(program)) == (simulator != "sim:phone")
    assert program.kernels[0].requires.workgroup_memory > 0
    assert program.kernels[0].requires.subgroup_size in (None, program.device.target.subgroup_size)


IN_ORDER = {  # With `%a` the element and `%b` the value so far.
    "difference": ("%u = arith.subi %a, %b : i32", lambda b, a: a - b),
    "last": ("%u = arith.addi %a, %k : i32", lambda b, a: a + 31),
    "hash": ("%t = arith.muli %b, %k : i32  %u = arith.addi %t, %a : i32", lambda b, a: b * 31 + a),
    "used twice": (
        "%t = arith.addi %b, %a : i32  %u = arith.addi %t, %b : i32",
        lambda b, a: 2 * b + a,
    ),
    "saturating": (
        "%t = arith.addi %b, %a : i32  %u = arith.minsi %t, %k : i32",
        lambda b, a: np.minimum(b + a, 31),
    ),
    "first large": (
        "%t = arith.cmpi sgt, %b, %k : i32  %u = arith.select %t, %b, %a : i32",
        lambda b, a: np.where(b > 31, b, a),
    ),
}


@pytest.mark.parametrize("name", IN_ORDER)
def test_other_combiners_keep_their_order(device, name, dynamic):
    code, combine = IN_ORDER[name]
    x, start = whole_numbers((5, 6, 7), "i32", most=50), whole_numbers((6,), "i32")
    body = f"%k = arith.constant 31 : i32  {code}  yield %u"
    expected = sequentially(combine, start, x.transpose(1, 0, 2).reshape(6, -1))
    assert_same(
        run_generic(device, "i, j, k: [i, j, k] [j]", [x], [start], body, dynamic), (expected,)
    )


@pytest.mark.parametrize("maps", ["i: [i] []", "i: [i] [i floordiv 100000]"])
def test_more_steps_in_order_than_lavapipe_allows_a_loop(gpu, maps, dynamic):
    x = whole_numbers((70001,), "i32", most=1000)
    start = np.zeros(() if maps.endswith("[]") else (1,), np.int32)
    body = "%u = arith.subi %a, %b : i32  yield %u"
    expected = start + (x[::2].sum() - x[1::2].sum()).astype(np.int32)
    assert_same(run_generic(gpu, maps, [x], [start], body, dynamic), (expected,))


@pytest.mark.parametrize("name", ["addf", "mulf", "maximumf", "minnumf", "xori", "maxui", "muli"])
def test_steps_that_share_an_element_of_the_output(device, name):
    element = "f32" if name in FLOAT_COMBINERS else "i32"
    combine, x = (FLOAT_COMBINERS | INTEGER_COMBINERS)[name], telling_rows(name, element, 40)
    start = np.ones(2 * 8 + 40, x.dtype)
    expected = start.copy()
    for i, row in enumerate(x):
        expected[2 * i : 2 * i + 40] = combine(expected[2 * i : 2 * i + 40], row)
    body = f"%u = arith.{name} %b, %a : {element}  yield %u"
    assert_same(run_generic(device, "i, j: [i, j] [2 * i + j]", [x], [start], body), (expected,))


def test_a_sum_of_complex_numbers(device):
    x = (whole_numbers((3, 50)) + 1j * whole_numbers((3, 50), seed=1)).astype(np.complex64)
    body = "%u = complex.add %a, %b : complex<f32>  yield %u"
    assert_same(run_generic(device, ROWS, [x], [x[:, 0]], body), (x[:, 0] + x.sum(1),))


CONTESTS = {  # The comparison of the element `%a` with the best `%b`, and the next best.
    "argmax": ("ogt, %a, %b", np.greater, "maximumf %a, %b", np.maximum),
    "argmin": ("olt, %a, %b", np.less, "minimumf %b, %a", np.minimum),
    "mirrored": ("olt, %b, %a", np.greater, "select %wins, %a, %b", None),
    "last of equals": ("oge, %a, %b", np.greater_equal, "maximumf %a, %b", np.maximum),
    "ignoring NaN": ("ogt, %a, %b", np.greater, "maxnumf %a, %b", np.fmax),
    "unordered": ("ugt, %a, %b", lambda a, b: ~(a <= b), "select %wins, %a, %b", None),
}


@pytest.mark.parametrize("name", CONTESTS)
@pytest.mark.parametrize("length", [0, 5, 300])
def test_argmax_with_ties_nan_and_infinities(device, name, length):
    comparison, beats, update, combine = CONTESTS[name]
    x, start = (
        whole_numbers((10, length)),
        np.full(10, np.inf if name == "argmin" else -np.inf, np.float32),
    )
    x[0], x[1], x[2], x[3, :1], x[4, 3:4], x[5, -1:] = (
        np.nan,
        -np.inf,
        np.inf,
        np.nan,
        np.nan,
        np.nan,
    )
    x[6] = np.copysign(0, x[6])
    start[7:9] = 4, np.nan
    body = f"""%j = linalg.index 1 : index  %n = arith.index_cast %j : index to i64
    %wins = arith.cmpf {comparison} : f32
    %u = arith.{update} : f32
    %v = arith.select %wins, %n, %c : i64
    yield %u, %v"""
    best, position = start, np.full(10, -1)
    outputs = [best, position]
    for j, column in enumerate(x.T):
        wins = beats(column, best)
        best = combine(column, best) if combine else np.where(wins, column, best)
        position = np.where(wins, j, position)
    results = run_generic(device, "i, j: [i, j] [i] [i]", [x], outputs, body)
    assert_same(results, (best, position))


@pytest.mark.parametrize(
    ("shape", "dynamic"),
    [((3, 1), False), ((2, 40000), False), ((3, 0), True), ((4, 77), True)],
    ids=str,
)
def test_argmax_of_integers_carries_a_payload(shape, dynamic):
    x, payload = whole_numbers(shape, "i32"), whole_numbers(shape, most=1000)
    outputs = [np.full(shape[0], -(2**31), np.int32), np.zeros(shape[0], np.float32)]
    body = """%wins = arith.cmpi sgt, %a, %c : i32
    %u = arith.select %wins, %a, %c : i32  %v = arith.select %wins, %b, %d : f32  yield %u, %v"""
    expected = (x.max(1), payload[range(shape[0]), x.argmax(1)]) if x.size else tuple(outputs)
    maps = "i, j: [i, j] [i, j] [i] [i]"
    assert_same(run_generic("sim:subgroup64", maps, [x, payload], outputs, body, dynamic), expected)
