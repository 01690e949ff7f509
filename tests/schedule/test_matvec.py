"""Matrix-vector products: packed weights, norms moved in, and products that share their vector."""

import re

import numpy as np
import pytest

from spirvana.schedule.kernels.choices import choosing
from support.matvecs import PACKINGS, centred, matrix, product
from support.scheduling import (
    assembly,
    assert_same,
    build,
    function,
    generic,
    launched,
    posing,
    shaped,
    whole_numbers,
)


def check(device, packing, rows, depth):
    weights, x = matrix("m", packing, rows, depth), whole_numbers((depth,), most=1)
    arguments = {"y": shaped((depth,))} | weights.arguments
    body = weights.text + product("r", "m", "y", rows, depth)
    program = build(function(arguments, {"r": shaped((rows,))}, body), device)
    assert_same(program(x, *weights.arrays), np.float32(weights.values @ x))
    return program


@pytest.mark.parametrize("packing", PACKINGS)
def test_weights_are_decoded_from_wide_loads(packing):
    program = check("sim:h100", packing, 37, 256)
    assert [kernel.name for kernel in program.kernels] == ["matvec_0"]
    text = assembly(program)
    loaded = re.findall(r"OpAccessChain %_ptr_StorageBuffer_(\w+) %arg0\b", text)
    assert loaded
    assert set(loaded) <= {"v4uint", "v4float"}
    assert packing == "squares" or not re.search("OpConvert.ToF", text)


@pytest.mark.parametrize("packing", ["f16", "int8", "pairs", "halves of rows"])
def test_on_vulkan(gpu, packing):
    check(gpu, packing, 70, 576)


@pytest.mark.parametrize(("rows", "depth"), [(33, 72), (40, 1538), (32, 9216)])
def test_ragged_and_deep_rows(simulator, rows, depth):
    check(simulator, "f16", rows, depth)


@pytest.mark.parametrize(("packing", "depth"), [("f16", 2048), ("f16", 4096), ("pairs", 576)])
def test_a_vector_of_many_parts(simulator, packing, depth):
    """A thread keeps its share of the sum, or the workgroup does."""
    weights, parts = matrix("m", packing, 40, depth), whole_numbers((6, depth), most=1)
    whole, vector = shaped((6, depth)), shaped((depth,))
    body = f"{weights.text} %e = tensor.empty() : {vector}\n"
    adds = "%k = linalg.index 0 : index  %s0 = arith.constant -0.0 : f32\n"
    for i in range(6):
        adds += f"%p{i} = tensor.extract %parts[%c{i}, %k] : {whole}\n"
        adds += f"%s{i + 1} = arith.addf %s{i}, %p{i} : f32\n"
    body += generic("k: [k]", {}, {"e": vector}, f"{adds} yield %s6", "y")
    body += product("r", "m", "y", 40, depth)
    text = function({"parts": whole} | weights.arguments, {"r": shaped((40,))}, body)
    program = build(text, simulator)
    assert len(program.kernels) == 1
    assert_same(program(parts, *weights.arrays), np.float32(weights.values @ parts.sum(axis=0)))


@pytest.mark.parametrize("option", range(1, 7))
def test_each_layout_is_right(option):
    with choosing(lambda _, options: option % len(options)):
        check(posing("h100", compute_units=1), "f16", 75, 1536)


@pytest.mark.parametrize("packing", ["f16", "pairs"])
@pytest.mark.parametrize("depth", [192, 4096])
def test_a_norm_and_the_products_of_its_vector_are_one_launch(packing, depth):
    heights = {"q": 96, "g": 40, "u": 40}
    matrices = {n: matrix(f"m{n}", packing, rows, depth, ord(n)) for n, rows in heights.items()}
    arguments, body = {"y": shaped((depth,))}, centred("centred", "y", depth)
    for name, weights in matrices.items():
        arguments |= weights.arguments
        body += weights.text + product(f"r{name}", f"m{name}", "centred", heights[name], depth)
    body += f"%gated = arith.maximumf %rg, %ru : {shaped((40,))}"
    program = build(function(arguments, {"rq": shaped((96,)), "gated": shaped((40,))}, body))
    x = whole_numbers((depth,))
    q, g, u = (np.float32(weights.values @ (x - x.max())) for weights in matrices.values())
    with launched(program) as launches:
        results = program(x, *(array for each in matrices.values() for array in each.arrays))
    assert_same(results, (q, np.maximum(g, u)))
    assert len(launches) == 1


@pytest.mark.parametrize("packing", ["f16", "pairs", "halves of rows"])
@pytest.mark.parametrize("profile", ["h100", "subgroup64", "phone"])
def test_a_team_takes_rows_in_several_steps(profile, packing):
    check(posing(profile, compute_units=1), packing, 333, 512)


def test_integer_sums(device):
    weights, x = whole_numbers((48, 320), "i8", 127), whole_numbers((320,), "i8", 127)
    types = {"w": shaped((48, 320), "i8"), "x": shaped((320,), "i8")}
    body = f"""%z = arith.constant dense<0> : tensor<48xi32>
  %r = linalg.matvec ins(%w, %x : {", ".join(types.values())}) outs(%z : tensor<48xi32>) -> tensor<48xi32>"""
    program = build(function(types, {"r": "tensor<48xi32>"}, body), device)
    assert_same(program(weights, x), np.int32(weights) @ np.int32(x))
