"""What ONNX's node tests leave out, judged by onnxruntime."""

import numpy as np
import pytest

import spirvana
from support.onnx_models import check, model, normal

random = np.random.default_rng(0)


def test_if_with_branches_of_different_sizes(gpu):
    text = """g (float[n] x, bool c) => (float[m] y) {
      y = If(c) <
        then_branch = a () => (float[?] t) { t = Concat<axis = 0>(x, x) },
        else_branch = b () => (float[?] e) { e = Neg(x) }>
    }"""
    check(model(text), gpu, (normal(3), True), (normal(2), False))


def test_if_on_a_shape_with_branches_of_different_ranks(gpu):
    text = """g (float[n, m] x) => (float[] y) {
      width = Shape<start = 1>(x)
      c = Equal(width, one)
      y = If(c) <
        then_branch = a () => (float[] t) { t = Squeeze(x, one) },
        else_branch = b () => (float[] e) { e = Identity(x) }>
    }"""
    check(model(text, one=[1]), gpu, [normal(3, 1)], [normal(3, 2)])


def test_a_loop_that_stops_on_its_data_and_grows_its_state(gpu):
    text = """g (float[n] x, int64 most) => (float[] all, float[] totals) {
      all, totals = Loop(most, yes, x) <body = b (int64 i, bool c, float[?] seen) => (bool more, float[?] longer, float total) {
        step = Cast<to = 1>(i)
        shifted = Add(x, step)
        longer = Concat<axis = 0>(seen, shifted)
        total = ReduceSum<keepdims = 0>(longer)
        more = Less(total, limit)
      }>
    }"""
    proto = model(text, yes=True, limit=np.float32(30))
    check(proto, gpu, (normal(3), 100), (normal(2), 2), (normal(3), 0))


def test_a_loop_that_fills_a_sequence(gpu):
    text = """g (float[3, 2] x) => (float[] y) {
      empty = SequenceEmpty()
      rows = Loop(three, "", empty) <body = b (int64 i, bool c, seq(float[2]) so_far) => (bool more, seq(float[2]) next) {
        row = Gather(x, i)
        next = SequenceInsert(so_far, row, zero)
        more = Identity(c)
      }>
      y = ConcatFromSequence<axis = 0, new_axis = 1>(rows)
    }"""
    check(model(text, three=3, zero=0), gpu, [normal(3, 2)])


def test_scan_backwards_over_a_dynamic_axis(gpu):
    text = """g (float[b] first, float[b, t] x) => (float[b] last, float[b, t] y) {
      last, y = Scan(first, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_output_axes = [1],
        scan_input_directions = [1], scan_output_directions = [1],
        body = b (float[?] state, float[?] item) => (float[?] next, float[?] out) {
          sum = Add(state, item)
          next = Tanh(sum)
          out = Mul(next, first)
        }>
    }"""
    check(model(text), gpu, (normal(2), normal(2, 5)), (normal(3), normal(3, 1)))


def test_a_function_of_the_model_gets_its_attributes(gpu):
    text = """g (float[4] x) => (float[4] y) {
      a = local.Leak<slope = 0.5>(x)
      y = local.Leak(a)
    }
    <domain: "local", opset_import: ["": 21]>
    Leak <slope: float = 0.25> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }"""
    check(model(text), gpu, [normal(4)])


@pytest.mark.parametrize(
    ("op", "gates", "extra"), [("LSTM", 4, "clip = 0.8"), ("GRU", 3, "linear_before_reset = 1")]
)
def test_bidirectional_recurrence_over_sequences_of_different_lengths(gpu, op, gates, extra):
    text = f"""g (float[t, b, 3] x, int32[b] lengths) => (float[] y, float[] h) {{
      y, h = {op}<direction = "bidirectional", hidden_size = 2, {extra}>(x, w, r, bias, lengths)
    }}"""
    proto = model(
        text, w=normal(2, 2 * gates, 3), r=normal(2, 2 * gates, 2), bias=normal(2, 4 * gates)
    )
    check(proto, gpu, (normal(4, 2, 3), np.int32([4, 2])))


@pytest.mark.parametrize(("bits", "zero_points"), [(4, False), (4, True), (8, True)])
def test_matmul_nbits(gpu, bits, zero_points):
    depth, columns, blocks = 80, 6, 3
    weights = {
        "b": random.integers(0, 256, (columns, blocks, 32 * bits // 8), np.uint8),
        "scales": normal(columns * blocks) / 2**bits,
    }
    if zero_points:
        weights["zeros"] = random.integers(0, 256, columns * -(-blocks * bits // 8), np.uint8)
    text = f"""g (float[2, n, {depth}] a) => (float[] y) {{
      y = com.microsoft.MatMulNBits<K = {depth}, N = {columns}, bits = {bits}, block_size = 32>(a, {", ".join(weights)})
    }}"""
    program = check(model(text, **weights), gpu, [normal(2, 3, depth)], tolerance=1e-4)
    assert weights["b"].nbytes in [weight.nbytes for weight in program.weights.values()]


def test_dynamic_quantization_as_onnxruntime_writes_it(gpu):
    text = """g (float[n, 40] x) => (float[] y, uint8[] q) {
      q, scale, zero = DynamicQuantizeLinear(x)
      sums = MatMulInteger(q, w, zero, w_zero)
      wide = Cast<to = 1>(sums)
      y = Mul(wide, scale)
    }"""
    proto = model(
        text, w=random.integers(0, 128, (40, 5), np.uint8), w_zero=np.uint8([1, 2, 3, 64, 5])
    )
    check(proto, gpu, [normal(7, 40)])


def test_quantized_convolution_with_a_scale_for_each_filter(gpu):
    text = """g (uint8[1, 4, 5, 5] x) => (uint8[] y) {
      y = QLinearConv<group = 2, pads = [1, 1, 1, 1]>(x, xs, xz, w, ws, wz, ys, yz, bias)
    }"""
    weights = {
        "xs": np.float32(0.02),
        "xz": np.uint8(120),
        "ys": np.float32(0.11),
        "yz": np.uint8(99),
    }
    weights |= {
        "w": random.integers(-60, 60, (2, 2, 3, 3), np.int8),
        "bias": np.int32([300, -2000]),
    }
    weights |= {"ws": np.float32([0.01, 0.03]), "wz": np.int8([0, 0])}
    check(model(text, **weights), gpu, [random.integers(0, 256, (1, 4, 5, 5), np.uint8)])


def test_grouped_query_attention_with_a_cache(gpu):
    text = """g (float[1, s, 64] q, float[1, s, 32] k, float[1, s, 32] v, float[1, 2, p, 16] past_k,
                 float[1, 2, p, 16] past_v, int32[1] last, int32 total) => (float[] y, float[] keys, float[] values) {
      y, keys, values = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2, do_rotary = 1>(
        q, k, v, past_k, past_v, last, total, cos, sin)
    }"""

    def call(new, past):
        fresh = [normal(1, new, width, seed=i) for i, width in enumerate((64, 32, 32))]
        caches = [normal(1, 2, past, 16, seed=i) for i in range(2)]
        return *fresh, *caches, np.int32([new + past - 1]), np.int32(new + past)

    check(
        model(text, cos=normal(9, 8), sin=normal(9, 8, seed=1)),
        gpu,
        call(3, 0),
        call(1, 4),
        tolerance=1e-4,
    )


FUSED = {
    "skip_norm": 'y, "", "", z = com.microsoft.SkipLayerNormalization<epsilon = 0.01>(x, x, v, v, v)',
    "skip_rms": 'y, "", "", z = com.microsoft.SkipSimplifiedLayerNormalization<epsilon = 0.01>(x, x, v)',
    "gelus": "a = com.microsoft.BiasGelu(x, v)\n y = com.microsoft.FastGelu(a, v)\n z = com.microsoft.QuickGelu(x)",
    "attention": "y = com.microsoft.MultiHeadAttention<num_heads = 2, unidirectional = 1>(x, x, x)\n z = SimplifiedLayerNormalization(x, v)",
    "rotary": "y = com.microsoft.RotaryEmbedding(x, at, cos, cos)\n z = com.microsoft.FusedMatMul<transB = 1, alpha = 0.5>(x, x)",
}


@pytest.mark.parametrize("name", FUSED)
def test_the_fused_ops_of_onnxruntime(gpu, name):
    text = f"g (float[2, 3, 8] x) => (float[] y, float[] z) {{ {FUSED[name]} }}"
    check(
        model(text, v=normal(8), at=[[2, 1, 0], [3, 3, 4]], cos=normal(5, 2)),
        gpu,
        [normal(2, 3, 8)],
    )


def test_noise_is_normal_and_new_in_each_call(gpu):
    text = "g (float[n] x) => (float[n] y) { y = RandomNormalLike<mean = 3.0, scale = 2.0, seed = 1.0>(x) }"
    program, x = spirvana.compile(model(text), device=gpu), np.zeros(40000, np.float32)
    first, second = program(x), program(x)
    np.testing.assert_allclose(
        [first.mean(), first.std(), np.corrcoef(first, second)[0, 1]], [3, 2, 0], atol=0.04
    )
    np.testing.assert_array_equal(program.with_new_state()(x), first)


def test_a_long_fourier_transform(gpu):
    proto = model("g (float[2, 390, 2] x) => (float[] y) { y = DFT(x) }")
    signal = normal(2, 390, 2)
    spectrum = spirvana.compile(proto, device=gpu)(signal)
    np.testing.assert_allclose(spectrum @ [1, 1j], np.fft.fft(signal @ [1, 1j]), atol=1e-4)
