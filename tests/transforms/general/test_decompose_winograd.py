"""A convolution that mlir-opt rewrites by Winograd's method keeps its values."""

import numpy as np
import pytest

import spirvana
from support.oracles import mlir_opt


@pytest.mark.parametrize(
    ("method", "window"),
    [("F_2_3", (3, 3)), ("F_4_3", (3, 3)), ("F_4_3", (1, 3)), ("F_2_5", (5, 1))],
)
def test_values(method, window):
    shapes = [(2, 6 + window[0], 7 + window[1], 3), (2, *window, 3), (2, 7, 8, 2)]
    image, weights, out = (f"tensor<{'x'.join(map(str, shape))}xf32>" for shape in shapes)
    text = f"""
    func.func @main(%x: {image}, %w: {weights}, %y: {out}) -> {out} {{
      %0 = linalg.conv_2d_nhwc_fhwc {{dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>}}
          ins(%x, %w : {image}, {weights}) outs(%y : {out}) -> {out}
      return %0 : {out}
    }}
    module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: !transform.any_op {{transform.readonly}}) {{
        %0 = transform.structured.match ops{{["linalg.conv_2d_nhwc_fhwc"]}} in %root : (!transform.any_op) -> !transform.any_op
        %1 = transform.structured.winograd_conv2d %0 {{fmr = {["F_2_3", "F_4_3", "F_2_5"].index(method)} : i32}} : (!transform.any_op) -> !transform.any_op
        transform.yield
      }}
    }}"""
    module = spirvana.parse(mlir_opt(text, "--transform-interpreter"))
    assert f"winograd_input_transform fmr({method})" in str(module)
    spirvana.run_passes(module, "linalg-decompose-winograd")
    rng = np.random.default_rng(0)
    x, w, y = (rng.standard_normal(shape, np.float32) for shape in shapes)
    windows = np.lib.stride_tricks.sliding_window_view(x, window, axis=(1, 2))
    expected = y + np.einsum("nhwcij,fijc->nhwf", windows, w)
    result = spirvana.compile(module, device="sim")(x, w, y)
    np.testing.assert_allclose(result, expected, atol=1e-3)
