"""StableHLO that JAX does not print, and errors."""

import numpy as np
import pytest

import spirvana
from support.oracles import mlir_opt

V = "tensor<4xf32>"


def main(body, arguments=f"%v: {V}", result=V):
    return f"func.func @main({arguments}) -> {result} {{\n{body}\nreturn %r : {result}\n}}"


def test_all_missing_ops_are_named_at_once():
    body = f"""%a = stablehlo.custom_call @mine(%v) : ({V}) -> {V}
    %r = "stablehlo.all_gather"(%a) : ({V}) -> {V}"""
    message = (
        r"custom_call @mine, first at <input>:2:6\n  stablehlo.all_gather, first at <input>:3:10"
    )
    with pytest.raises(spirvana.UnsupportedError, match=message):
        spirvana.compile(main(body), device="sim")


def test_a_result_type_that_does_not_follow_is_refused():
    text = main(f"%r = stablehlo.concatenate %v, %v, dim = 0 : ({V}, {V}) -> {V}")
    with pytest.raises(
        spirvana.InvalidError, match=r":2:6: .*must be tensor<8xf32>, not tensor<4xf32>"
    ):
        spirvana.compile(text, device="sim")


def test_recursion_is_refused():
    body = f"%a = stablehlo.abs %v : {V}\n%r = call @main(%a) : ({V}) -> {V}"
    with pytest.raises(spirvana.UnsupportedError, match="@main calls itself"):
        spirvana.compile(main(body), device="sim")


def test_other_dialects_are_kept_around_and_inside(gpu):
    unsigned = "tensor<4xui8>"
    body = f"""%zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %r = scf.for %i = %zero to %n step %one iter_args(%a = %v) -> ({unsigned}) {{
      %two = stablehlo.constant dense<2> : {unsigned}
      %half = stablehlo.divide %a, %two : {unsigned}
      scf.yield %half : {unsigned}
    }}"""
    module = spirvana.parse(main(body, f"%v: {unsigned}, %n: index", unsigned))
    spirvana.run_passes(module, "stablehlo-legalize-to-linalg")
    mlir_opt(str(module))
    assert spirvana.compile(module, device=gpu)(np.uint8([255, 128, 7, 0]), 2).tolist() == [
        63,
        32,
        1,
        0,
    ]


def test_quantized_ops_round_to_their_results_grid(gpu):
    coarse, fine = (f"tensor<4x!quant.uniform<i8:f32, {step}>>" for step in ("0.5:-3", "0.25:100"))
    body = f"""%q = stablehlo.uniform_quantize %v : ({V}) -> {coarse}
    %r = stablehlo.multiply %q, %q : ({coarse}, {coarse}) -> {fine}"""
    found = spirvana.compile(main(body, result=fine), device=gpu)(np.float32([0.3, -1.2, 1.8, 9]))
    assert (found.dtype, found.tolist()) == (np.int8, [101, 104, 116, 127])


def test_batch_norm_and_its_gradient(gpu):
    matrix, settings = "tensor<5x4xf32>", "{epsilon = 0.125 : f32, feature_index = 1 : i64}"
    body = f"""%y:3 = "stablehlo.batch_norm_training"(%x, %v, %v) {settings} : ({matrix}, {V}, {V}) -> ({matrix}, {V}, {V})
    %g:3 = "stablehlo.batch_norm_grad"(%x, %v, %y#1, %y#2, %y#0) {settings} : ({matrix}, {V}, {V}, {V}, {matrix}) -> ({matrix}, {V}, {V})
    %r = stablehlo.optimization_barrier %g#0 : {matrix}"""
    random = np.random.default_rng(0)
    x, v = random.standard_normal((5, 4)), random.standard_normal(4)

    def half_of_squares(x):
        return (((x - x.mean(0)) / np.sqrt(x.var(0) + 0.125) * v + v) ** 2).sum() / 2

    steps = 1e-6 * np.eye(20).reshape(20, 5, 4)
    wanted = [(half_of_squares(x + step) - half_of_squares(x - step)) / 2e-6 for step in steps]
    program = spirvana.compile(main(body, f"%x: {matrix}, %v: {V}", matrix), device=gpu)
    np.testing.assert_allclose(program(np.float32(x), np.float32(v)).ravel(), wanted, atol=1e-5)
