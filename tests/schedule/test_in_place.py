"""State, and updates that write only what they change."""

import math

import numpy as np
import pytest

from support.scheduling import assert_same, build, function, launched, shaped, whole_numbers

ROWS, WIDTH = 4096, 8
CACHE, TURNED, ROW = shaped((ROWS, WIDTH)), shaped((WIDTH, ROWS)), shaped((WIDTH,))
GLOBAL = f"ml_program.global private mutable @cache(dense<1.0> : {CACHE}) : {CACHE}\n"
ROW_AT = f"[%at, 0] [1, {WIDTH}] [1, 1]"
FIRST_ROWS = (
    f"%r = tensor.extract_slice %new[0, 0] [4, {WIDTH}] [1, 1] : {CACHE} to tensor<4x{WIDTH}xf32>"
)
PLACES = f"""%rows = tensor.expand_shape %row [[0, 1]] output_shape [1, {WIDTH}] : {ROW} into tensor<1x{WIDTH}xf32>
  %places = tensor.from_elements %at : tensor<1x1xindex>"""
UPDATES = {  # Each puts %row in row %at of %old.
    "slice": f"%new = tensor.insert_slice %row into %old{ROW_AT} : {ROW} into {CACHE}",
    "scatter": f"""{PLACES}
  %new = tensor.scatter %rows into %old[%places] scatter_dims([0]) unique : (tensor<1x{WIDTH}xf32>, {CACHE}, tensor<1x1xindex>) -> {CACHE}""",
    "reshaped": f"""%flat = tensor.collapse_shape %old [[0, 1]] : {CACHE} into tensor<{ROWS * WIDTH}xf32>
  %start = arith.muli %at, %c{WIDTH} : index
  %put = tensor.insert_slice %row into %flat[%start] [{WIDTH}] [1] : {ROW} into tensor<{ROWS * WIDTH}xf32>
  %new = tensor.expand_shape %put [[0, 1]] output_shape [{ROWS}, {WIDTH}] : tensor<{ROWS * WIDTH}xf32> into {CACHE}""",
    "transposed": f"""%e = tensor.empty() : {TURNED}
  %turned = linalg.transpose ins(%old : {CACHE}) outs(%e : {TURNED}) permutation = [1, 0]
  %put = tensor.insert_slice %row into %turned[0, %at] [{WIDTH}, 1] [1, 1] : {ROW} into {TURNED}
  %f = tensor.empty() : {CACHE}
  %new = linalg.transpose ins(%put : {TURNED}) outs(%f : {CACHE}) permutation = [1, 0]""",
    "nested": f"""%half = tensor.extract_slice %old[0, 0] [2048, {WIDTH}] [1, 1] : {CACHE} to tensor<2048x{WIDTH}xf32>
  %put = tensor.insert_slice %row into %half{ROW_AT} : {ROW} into tensor<2048x{WIDTH}xf32>
  %new = tensor.insert_slice %put into %old[0, 0] [2048, {WIDTH}] [1, 1] : tensor<2048x{WIDTH}xf32> into {CACHE}""",
    "loop": f"""%new = scf.for %j = %c0 to %c{WIDTH} step %c1 iter_args(%t = %old) -> {CACHE} {{
    %v = tensor.extract %row[%j] : {ROW}
    %u = tensor.insert %v into %t[%at, %j] : {CACHE}
    scf.yield %u : {CACHE}
  }}""",
    "branch": f"""%is_row = arith.cmpi ult, %at, %c{ROWS} : index
  %new = scf.if %is_row -> {CACHE} {{
    %u = tensor.insert_slice %row into %old{ROW_AT} : {ROW} into {CACHE}
    scf.yield %u : {CACHE}
  }} else {{
    scf.yield %old : {CACHE}
  }}""",
}


def widest_launch(launches):
    return max(math.prod(launch.grid) for launch in launches)


@pytest.mark.parametrize("name", UPDATES)
@pytest.mark.parametrize("kind", ["global", "memref"])
def test_a_step_writes_one_row(device, kind, name):
    arguments, buffer = {"row": ROW, "at": "index"}, shaped((ROWS, WIDTH), kind="memref")
    if kind == "global":
        load = f"%old = ml_program.global_load @cache : {CACHE}"
        store = f"ml_program.global_store @cache = %new : {CACHE}"
    else:
        arguments["m"] = buffer
        load = f"%old = bufferization.to_tensor %m restrict writable : {buffer} to {CACHE}"
        store = f"bufferization.materialize_in_destination %new in writable %m : ({CACHE}, {buffer}) -> ()"
    body = "\n".join([load, UPDATES[name], FIRST_ROWS, store])
    program = build(GLOBAL + function(arguments, {"r": shaped((4, WIDTH))}, body), device)
    expected = np.ones((ROWS, WIDTH), np.float32)
    given = [expected.copy()] if kind == "memref" else []
    for step, at in enumerate((2, 0, 2, 3)):
        expected[at] = row = whole_numbers((WIDTH,), seed=step)
        with launched(program) as launches:
            assert_same(program(row, at, *given), expected[:4])
        assert step or widest_launch(launches) == 1
    for array in given:
        assert_same(array, expected)


@pytest.mark.parametrize("name", UPDATES)
def test_the_old_value_stays_for_its_readers(name):
    body = f"""%old = ml_program.global_load @cache : {CACHE}
  {UPDATES[name]}
  ml_program.global_store @cache = %new : {CACHE}
  %change = arith.subf %new, %old : {CACHE}"""
    results = {"change": CACHE, "old": CACHE, "new": CACHE}
    program = build(GLOBAL + function({"row": ROW, "at": "index"}, results, body))
    old = np.ones((ROWS, WIDTH), np.float32)
    for step in range(2):
        new = old.copy()
        new[1] = whole_numbers((WIDTH,), seed=step)
        assert_same(program(new[1], 1), (new - old, old, new))
        old = new


def test_a_load_between_an_update_and_its_store_sees_the_old_value(device):
    body = f"""%old = ml_program.global_load @cache : {CACHE}
  {UPDATES["slice"]}
  %again = ml_program.global_load @cache : {CACHE}
  ml_program.global_store @cache = %new : {CACHE}"""
    program = build(GLOBAL + function({"row": ROW, "at": "index"}, {"again": CACHE}, body), device)
    row = whole_numbers((WIDTH,))
    assert_same(program(row, 5), np.ones((ROWS, WIDTH), np.float32))
    assert_same(program(row, 6)[5], row)


def test_states_are_swapped_transposed_and_counted(device):
    square = shaped((20, 20))
    body = f"""%a = ml_program.global_load @a : {square}
  %b = ml_program.global_load @b : {square}
  %sum = arith.addf %a, %x : {square}
  %t = linalg.transpose ins(%b : {square}) outs(%x : {square}) permutation = [1, 0]
  %u = arith.addf %t, %sum : {square}
  ml_program.global_store @b = %u : {square}
  ml_program.global_store @a = %b : {square}
  %n = ml_program.global_load @calls : i32
  %one = arith.constant 1 : i32
  %next = arith.addi %n, %one : i32
  ml_program.global_store @calls = %next : i32"""
    declared = f"""ml_program.global private mutable @a : {square}
ml_program.global private mutable @b(dense<2.0> : {square}) : {square}
ml_program.global private mutable @calls(7 : i32) : i32\n"""
    program = build(declared + function({"x": square}, {"u": square, "n": "i32"}, body), device)
    a, b = np.zeros((20, 20), np.float32), np.full((20, 20), 2, np.float32)
    for step in range(4):
        x = whole_numbers((20, 20), seed=step)
        a, b = b, b.T + a + x
        result, calls = program(x)
        assert_same(result, b)
        assert calls == 7 + step


BLOCK = shaped((WIDTH, WIDTH))
TURN = f"""%e = tensor.empty() : {BLOCK}
  %put = tensor.insert_slice %row into %t{ROW_AT} : {ROW} into {BLOCK}
  %u = linalg.transpose ins(%put : {BLOCK}) outs(%e : {BLOCK}) permutation = [1, 0]"""
WHOLE_BLOCK = f"[0, 0] [{WIDTH}, {WIDTH}] [1, 1]"
TURNS = {  # Each puts %row in row %at of %old, and transposes that.
    "plain": TURN.replace("%t[", "%old[").replace("%u =", "%new ="),
    "slice": f"""%t = tensor.extract_slice %old{WHOLE_BLOCK} : {BLOCK} to {BLOCK}
  {TURN}
  %new = tensor.insert_slice %u into %old{WHOLE_BLOCK} : {BLOCK} into {BLOCK}""",
    "loop": f"""%new = scf.for %j = %c0 to %c1 step %c1 iter_args(%t = %old) -> {BLOCK} {{
  {TURN}
  scf.yield %u : {BLOCK}
  }}""",
}


@pytest.mark.parametrize("name", TURNS)
def test_an_update_that_ends_transposed(device, name):
    body = f"""%old = ml_program.global_load @block : {BLOCK}
  {TURNS[name]}
  ml_program.global_store @block = %new : {BLOCK}"""
    declared = f"ml_program.global private mutable @block(dense<0.0> : {BLOCK}) : {BLOCK}\n"
    program = build(declared + function({"row": ROW, "at": "index"}, {"new": BLOCK}, body), device)
    expected = np.zeros((WIDTH, WIDTH), np.float32)
    for at in (1, 5, 2):
        expected[at] = row = whole_numbers((WIDTH,), seed=at)
        expected = expected.T.copy()
        assert_same(program(row, at), expected)


STEP = f"""%before = arith.subi %at, %c1 : index
    %last = tensor.extract_slice %t[%before, 0] [1, {WIDTH}] [1, 1] : {CACHE} to {ROW}
    %first = tensor.extract_slice %x[%at, 0] [1, {WIDTH}] [1, 1] : {CACHE} to {ROW}
    %row = arith.addf %last, %first : {ROW}
    %u = tensor.insert_slice %row into %t{ROW_AT} : {ROW} into {CACHE}"""
LOOPS = {
    "for": f"%r = scf.for %at = %c1 to %c9 step %c1 iter_args(%t = %x) -> {CACHE} {{ {STEP}\n scf.yield %u : {CACHE} }}",
    "affine": f"%r = affine.for %at = 1 to 9 iter_args(%t = %x) -> {CACHE} {{ {STEP}\n affine.yield %u : {CACHE} }}",
    "while": f"""%r, %n = scf.while (%i = %c1, %s = %x) : (index, {CACHE}) -> ({CACHE}, index) {{
    %go = arith.cmpi slt, %i, %c9 : index
    scf.condition(%go) %s, %i : {CACHE}, index
  }} do {{
  ^bb0(%t: {CACHE}, %at: index):
    {STEP}
    %next = arith.addi %at, %c1 : index
    scf.yield %next, %u : index, {CACHE}
  }}""",
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_copies_its_tensor_once(device, name):
    program = build(function({"x": CACHE}, {"r": CACHE}, LOOPS[name]), device)
    x = whole_numbers((ROWS, WIDTH))
    expected = np.concatenate([x[:9].cumsum(0), x[9:]])
    with launched(program) as launches:
        assert_same(program(x), expected)
    assert sum(math.prod(launch.grid) > 1 for launch in launches) == 1


def test_two_loop_values_that_start_as_one_stay_apart(device):
    body = f"""%old = ml_program.global_load @cache : {CACHE}
  %a, %b = scf.for %at = %c0 to %c3 step %c1 iter_args(%s = %old, %t = %old) -> ({CACHE}, {CACHE}) {{
    %twice = arith.addf %row, %row : {ROW}
    %u = tensor.insert_slice %row into %s{ROW_AT} : {ROW} into {CACHE}
    %v = tensor.insert_slice %twice into %t{ROW_AT} : {ROW} into {CACHE}
    scf.yield %u, %v : {CACHE}, {CACHE}
  }}
  ml_program.global_store @cache = %a : {CACHE}"""
    program = build(GLOBAL + function({"row": ROW}, {"a": CACHE, "b": CACHE}, body), device)
    row, rest = whole_numbers((WIDTH,)), np.ones((ROWS - 3, WIDTH), np.float32)
    assert_same(program(row), (np.vstack([*[row] * 3, rest]), np.vstack([*[2 * row] * 3, rest])))


def test_the_last_of_equal_places_wins_at_no_cost_for_the_others(device):
    updates, table = shaped((5, WIDTH)), shaped((5, 1), "i64")
    body = f"""%old = ml_program.global_load @cache : {CACHE}
  %new = tm_tensor.scatter {{dimension_map = array<i64: 0>}} unique_indices(false) ins(%rows, %places : {updates}, {table}) outs(%old : {CACHE}) {{
  ^bb0(%a: f32, %b: f32):
    tm_tensor.yield %a : f32
  }} -> {CACHE}
  ml_program.global_store @cache = %new : {CACHE}
  {FIRST_ROWS}"""
    source = GLOBAL + function({"rows": updates, "places": table}, {"r": shaped((4, WIDTH))}, body)
    program = build(source, device)
    rows = whole_numbers((5, WIDTH))
    with launched(program) as launches:
        result = program(rows, np.array([[3], [0], [3], [1], [0]]))
    assert_same(result, np.stack([rows[4], rows[3], np.ones(WIDTH, np.float32), rows[2]]))
    assert widest_launch(launches) == 1


def test_to_tensor_copies_only_what_is_overwritten_before_it_is_read(device):
    buffer = shaped((WIDTH,), kind="memref")
    load = f"%t = bufferization.to_tensor %m : {buffer} to {ROW}\n"
    write = f"%z = arith.constant 0.0 : f32\n memref.store %z, %m[%c2] : {buffer}\n"
    use = f"%r = arith.addf %t, %t : {ROW}\n"
    for body, kernels in ((load + use, 1), (load + use + write, 1), (load + write + use, 2)):
        program, x = build(function({"m": buffer}, {"r": ROW}, body), device), np.arange(8.0)
        assert_same(program(np.float32(x)), np.float32(2 * x))
        assert len(program.kernels) == kernels


SQUARE = shaped((40, 40), kind="memref")
ALIASED = {
    "softmax": (f"linalg.softmax dimension(1) ins(%a : {SQUARE}) outs(%b : {SQUARE})", lambda x: np.exp(x) / np.exp(x).sum(1, keepdims=True)),
    "transpose": (f"linalg.transpose ins(%a : {SQUARE}) outs(%b : {SQUARE}) permutation = [1, 0]", lambda x: x.T),
    "matmul": (f"linalg.matmul ins(%a, %a : {SQUARE}, {SQUARE}) outs(%b : {SQUARE})", lambda x: x + x @ x),
    "elementwise": (f"linalg.add ins(%a, %b : {SQUARE}, {SQUARE}) outs(%b : {SQUARE})", lambda x: x + x),
}  # fmt: skip


@pytest.mark.parametrize("name", ALIASED)
def test_one_array_as_input_and_output(device, name):
    body, compute = ALIASED[name]
    program = build(function({"a": SQUARE, "b": SQUARE}, {}, body), device)
    x = whole_numbers((40, 40))
    both, apart = x.copy(), x.copy()
    program(both, both)
    program(x, apart)
    for result in (both, apart):
        np.testing.assert_allclose(result, compute(x), rtol=1e-5)
