"""Elementwise kernels and transposes: vectors, leftovers and tiles."""

import re

import numpy as np
import pytest

from support.scheduling import (
    assembly,
    assert_same,
    build,
    generic_function,
    run_generic,
    whole_numbers,
)

SUBTRACT = "%u = arith.subf %a, %b : {0}  yield %u"
BIAS, TRANSPOSE = "i, j: [i, j] [j] [i, j]", "b, i, j: [b, j, i] [j] [b, i, j]"


@pytest.mark.parametrize("element", ["f32", "f16", "f64"])
def test_a_dynamic_kernel_at_aligned_and_odd_sizes(device, element):
    x = whole_numbers((1, 1), element)
    program = build(generic_function(BIAS, [x, x[0]], [x], SUBTRACT.format(element), True), device)
    for shape in [
        (0, 8),
        (3, 0),
        (1, 1),
        (1, 3),
        (4, 3),
        (3, 4),
        (3, 8),
        (2, 12),
        (33, 67),
        (65, 64),
    ]:
        x, bias = whole_numbers(shape, element, 99), whole_numbers(shape[1:], element)
        assert_same(program(x, bias, x), x - bias)


SHAPES = [(1, 16, 16), (2, 68, 132), (3, 67, 17), (1, 129, 64), (2, 20, 65), (2, 3, 40)]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("device", ["sim:h100", "sim:phone"])
def test_static_transposes(device, shape):
    x, bias = whole_numbers(shape, most=999), whole_numbers(shape[1:2])
    expected = x.swapaxes(1, 2) - bias
    results = run_generic(device, TRANSPOSE, [x, bias], [0 * expected], SUBTRACT.format("f32"))
    assert_same(results, (expected,))


@pytest.mark.parametrize("element", ["f32", "f16"])
def test_dynamic_transposes(device, element):
    x = whole_numbers((1, 1, 1), element)
    source = generic_function(TRANSPOSE, [x, x[0, 0]], [x], SUBTRACT.format(element), True)
    program = build(source, device)
    for shape in [*SHAPES, (0, 4, 4), (2, 0, 4), (2, 4, 0), (1, 1, 1), (1, 4, 4)]:
        x, bias = whole_numbers(shape, element, 999), whole_numbers(shape[1:2], element)
        assert_same(program(x, bias, x.swapaxes(1, 2)), x.swapaxes(1, 2) - bias)


def buffer_accesses(text):
    """The bits that each load and each store of a storage buffer moves."""
    bits = {name: int(n) for name, n in re.findall(r"(%\w+) = OpType(?:Int|Float) (\d+)", text)}
    for name, part, count in re.findall(r"(%\w+) = OpTypeVector (%\w+) (\d+)", text):
        bits[name] = bits.get(part, 0) * int(count)
    pointees = dict(re.findall(r"(%\w+) = OpTypePointer StorageBuffer (%\w+)", text))
    types = dict(re.findall(r"(%\w+) = Op\w*AccessChain (%\w+)", text))
    return [
        [bits[pointees[types[p]]] for p in re.findall(pattern, text) if types.get(p) in pointees]
        for pattern in (r"OpLoad %\w+ (%\w+)", r"OpStore (%\w+)")
    ]


@pytest.mark.parametrize("element", ["f32", "f16", "bf16"])
def test_accesses_are_128_bits_wide(simulator, element):
    x = whole_numbers((64, 128), element)
    program = build(generic_function(BIAS, [x, x[0]], [x], SUBTRACT.format(element)), simulator)
    loads, stores = buffer_accesses(assembly(program))
    assert {*loads} == {*stores} == {128}
    assert_same(program(x, x[1], x), x - x[1])


def test_dynamic_sizes_have_wide_accesses_too():
    x = np.zeros((1, 1), np.float32)
    program = build(generic_function(BIAS, [x, x[0]], [x], SUBTRACT.format("f32"), dynamic=True))
    assert all(128 in accesses for accesses in buffer_accesses(assembly(program)))
