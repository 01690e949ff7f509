"""Scans, sorts and top-k at the sizes where their kernels change: tiles, chunks and parts."""

import numpy as np
import pytest

from support.ordering import check_scan, check_sort, check_top_k, scan, sort, top_k
from support.scheduling import assert_same, build, function, posing, shaped, whole_numbers


@pytest.mark.parametrize(
    ("shape", "axis", "kernels"),
    [
        ((1,), 0, 1),
        ((70, 9), 1, 1),
        ((3, 260), 1, 1),
        ((2, 4099), 1, 1),
        ((2, 20004), 1, 2),
        ((19, 1030), 0, 1),
        ((2, 300, 3), 1, 1),
    ],
    ids=str,
)
def test_a_scan_is_one_pass_unless_few_long_rows_are_cut(shape, axis, kernels):
    program = build(scan(shape, axis), posing("h100", compute_units=4))
    assert len(program.kernels) == kernels
    check_scan(program, shape, axis)


@pytest.mark.parametrize(
    ("element", "op", "reference"),
    [
        ("f16", "addf", np.add),
        ("i64", "addi", np.add),
        ("i8", "maxsi", np.maximum),
        ("i1", "xori", np.bitwise_xor),
    ],
)
@pytest.mark.parametrize("profile", ["h100", "phone"])
def test_scans_of_other_types(profile, element, op, reference):
    check_scan(
        build(scan((3, 1100), 1, element, op), f"sim:{profile}"), (3, 1100), 1, element, reference
    )


def test_one_scan_serves_all_sizes(device):
    program = build(scan((None, None), 1), device)
    for shape in [(0, 4), (3, 0), (5, 1), (40, 64), (2, 65), (2, 2052), (1, 17000), (1, 17001)]:
        check_scan(program, shape, 1)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((1,), 0), ((70, 5), 1), ((3, 100), 1), ((50, 3), 0), ((2, 2816), 1), ((9000,), 0)],
    ids=str,
)
def test_sorts_of_any_length(shape, axis):
    check_sort(build(sort(shape, axis, "f32", "olt")), shape, axis, "f32", "olt")


@pytest.mark.parametrize(
    ("element", "predicate"),
    [
        ("f16", "ogt"),
        ("bf16", "ole"),
        ("f64", "oge"),
        ("i8", "ult"),
        ("i32", "ugt"),
        ("i64", "slt"),
    ],
)
def test_sorts_of_other_types_on_a_small_device(element, predicate):
    program = build(sort((1500,), 0, element, predicate), "sim:phone")
    check_sort(program, (1500,), 0, element, predicate)


def test_one_sort_serves_all_sizes(device):
    program = build(sort((None, None), 1, "f32", "ogt"), device)
    for shape in [(0, 4), (2, 0), (3, 1), (2, 700), (2, 6000)]:
        check_sort(program, shape, 1, "f32", "ogt")


def test_a_comparison_of_two_keys_is_honoured():
    tensor = shaped((40,), "i32")
    body = f"""%r, %s = tm_tensor.sort dimension(0) outs(%x, %y : {tensor}, {tensor}) {{
      ^bb0(%a: i32, %b: i32, %p: i32, %q: i32):
        %tie = arith.cmpi eq, %a, %b : i32
        %first = arith.cmpi slt, %a, %b : i32
        %second = arith.cmpi slt, %p, %q : i32
        %c = arith.select %tie, %second, %first : i1
        tm_tensor.yield %c : i1
      }} -> {tensor}, {tensor}"""
    x, y = whole_numbers((40,), "i32"), whole_numbers((40,), "i32", seed=1)
    order = np.lexsort((y, x))
    program = build(function({"x": tensor, "y": tensor}, {"r": tensor, "s": tensor}, body))
    assert_same(program(x, y), (x[order], y[order]))


@pytest.mark.parametrize(("length", "k"), [(6, 2), (300, 1), (6000, 50), (3000, 2000)])
def test_top_k(length, k, device):
    program = build(top_k(2, length, k), device)
    check_top_k(program, 2, length, k)
    assert any(kernel.name.startswith("merge") for kernel in program.kernels) == (k > 1000)


def test_top_k_of_a_dynamic_length():
    program = build(top_k(2, None, 400), "sim:phone")
    for length in (0, 7, 5000):
        check_top_k(program, 2, length, 400)
