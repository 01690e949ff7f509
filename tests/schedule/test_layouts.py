"""Channels go last between convolutions, and what depends only on constants is done once."""

import re

import numpy as np
import pytest

from support.oracles import spirv_dis
from support.scheduling import assert_same, build, function, launched, shaped, whole_numbers

CHANNELS, SIDE = 8, 9
FIRST, SECOND = (whole_numbers((CHANNELS, CHANNELS, 3, 3), most=1, seed=n) for n in range(2))
VARIANCES = np.float32([1, 4, 16, 1, 4, 16, 1, 4])


def convolved(image, weights):
    padded = np.pad(image, [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))
    return np.einsum("nchwij,fcij->nfhw", windows, weights)


def network(dynamic, constant_weights):
    """Two convolutions with a scale between them, and a residual."""
    side = None if dynamic else SIDE
    image, filters = shaped((2, CHANNELS, side, side)), shaped(FIRST.shape)
    padded = shaped((2, CHANNELS, side and side + 2, side and side + 2))

    def convolution(source, weights, result):
        return f"""%{result}p = tensor.pad %{source} low[0, 0, 1, 1] high[0, 0, 1, 1] {{ ^bb0(%i: index, %j: index, %k: index, %l: index): tensor.yield %zero : f32 }} : {image} to {padded}
  %{result} = linalg.conv_2d_nchw_fchw ins(%{result}p, %{weights} : {padded}, {filters}) outs(%zeros : {image}) -> {image}"""

    weights = {"v": FIRST, "w": SECOND}
    constants = [
        f"%{n} = arith.constant dense<{w.tolist()}> : {filters}" for n, w in weights.items()
    ]
    body = f"""{chr(10).join(constants) if constant_weights else ""}
  %zero = arith.constant 0.0 : f32
  %zeros = linalg.fill ins(%zero : f32) outs(%x : {image}) -> {image}
  %variances = arith.constant dense<{VARIANCES.tolist()}> : tensor<8xf32>
  %roots = math.sqrt %variances : tensor<8xf32>
  %scales = linalg.broadcast ins(%roots : tensor<8xf32>) outs(%x : {image}) dimensions = [0, 2, 3]
  {convolution("x", "v", "a")}
  %b = arith.mulf %a, %scales : {image}
  {convolution("b", "w", "c")}
  %r = arith.addf %b, %c : {image}"""
    arguments = {"x": image} | ({} if constant_weights else dict.fromkeys(weights, filters))
    return function(arguments, {"r": image}, body)


@pytest.mark.parametrize("constant_weights", [True, False])
def test_two_convolutions(device, dynamic, constant_weights):
    program = build(network(dynamic, constant_weights), device)
    for seed in range(2):
        x = whole_numbers((2, CHANNELS, SIDE, SIDE), seed=seed)
        middle = convolved(x, FIRST) * np.sqrt(VARIANCES)[:, None, None]
        result = program(x, *([] if constant_weights else [FIRST, SECOND]))
        assert_same(result, middle + convolved(middle, SECOND))


def test_only_the_convolutions_run_in_each_call_and_the_second_loads_vectors():
    program = build(network(dynamic=False, constant_weights=True))
    x = whole_numbers((2, CHANNELS, SIDE, SIDE))
    with launched(program) as launches:
        program(x)
    products = [each.kernel for each in launches if each.kernel.name.startswith("matmul")]
    assert len(products) == 2 < len(launches)
    folded = [step for step in program.plan.steps if getattr(step, "folded", False)]
    assert len(folded) == len(launches) - 2
    first, second = (spirv_dis(kernel.spirv) for kernel in products)
    assert "Sqrt" not in first
    weights_and_image = re.findall(r"OpAccessChain %_ptr_StorageBuffer_(\w+)", second)[:2]
    assert all(unit.startswith("v4") for unit in weights_and_image)
