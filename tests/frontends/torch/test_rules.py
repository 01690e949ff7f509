"""What OpInfo's samples do not show: extreme values, other dtypes, control flow, and the IR."""

import pytest
import torch
from torch._higher_order_ops import scan, while_loop
from torch.export import Dim
from torch.nn import functional

import spirvana
from spirvana.frontends.torch import tracing
from spirvana.frontends.torch.rules.lookup import find_rule
from support.pytorch import assert_same_results, export

torch.manual_seed(0)
LARGE_HALVES = torch.randn(2, 64).half() * 300 + 2000
BYTES = torch.tensor([[0, 7, 128, 255]], dtype=torch.uint8)
INTEGERS = torch.tensor([-(2**40), -7, 1, 9])
SPECIAL = torch.tensor([float("nan"), -float("inf"), -1.0, -0.0, 0.1, float("inf")])
MATRIX = torch.randn(4, 6)


def with_autocast(x):
    with torch.autocast("cpu", torch.bfloat16):
        return x @ x.T


def double_until_large(x):
    return while_loop(lambda y: y.abs().sum() < 100, lambda y: (y * 2,), (x,))


def slice_by_value(x, size):
    return x[: size.item()] * size.item()


# fmt: off
CASES = {
    "16-bit statistics": (lambda x: (functional.rms_norm(x, [64]), functional.normalize(x), x.mean(), functional.layer_norm(x, [64]), x.softmax(1)), LARGE_HALVES),
    "long bf16 sums": (lambda x: (x.sum(), x.cumsum(0)[-1], x @ x), torch.ones(3000, dtype=torch.bfloat16)),
    "unsigned bytes": (lambda x: (x / 255, x > 100, x // 3, x >> 1, x.max(), x.sum(), x.argmax(), x.long(), x.sort(descending=True)[0]), BYTES),
    "integer division": (lambda x: (x // -4, x % -4, x.fmod(4), x.div(4, rounding_mode="trunc"), x / 4, x**2, x << 70, x >> 70), INTEGERS),
    "promotion": (lambda x, y: (x + y, x * 1.5, y.half() * torch.tensor(1e5) * 0, x > 0.5, (x > 0) + (y > 0), torch.where(x > 0, y, 0.5)), INTEGERS.int(), BYTES),
    "special values": (lambda x: (x.relu(), x.clamp(-1, 1), x.sigmoid(), x.max(0), x.argmin(), x.sort()[1], 1 // x[2:], x.sign(), x.bool(), x**0.5), SPECIAL),
    "a quotient that rounds up to a whole": (lambda x, y: (x.div(y, rounding_mode="trunc"), x.div(0.1334, rounding_mode="trunc")), torch.tensor([2, 7]).bfloat16(), torch.tensor([0.1338, 0.7]).bfloat16()),
    "whole linspace": (lambda x: (torch.linspace(4.3, x, 50, dtype=torch.int64), torch.linspace(2**40, 2**40 + 9, 4, dtype=torch.int64)), torch.tensor(-3)),
    "negative padding": (lambda x: functional.pad(x, (-1, 2, 1, -2), value=3), MATRIX),
    "a query without keys": (lambda x: functional.scaled_dot_product_attention(x[None], x[None], x[None], torch.ones(4, 4).tril(-1) > 0, scale=0.3), MATRIX),
    "repeated positions": (lambda x, i: (x.index_put((i,), x[:3] + 1), x.index_add(0, i, x[:3]), x.T.index_copy(1, i, x.T[:, :3])), MATRIX, torch.tensor([2, 0, 2])),
    "masks": (lambda x: (x[x > 0], x[x[:, 0] > 0].sum(0), (x > 9).nonzero()), MATRIX),
    "reinterpretation": (lambda x, y: (x.view(torch.int32), x.view(torch.uint8), y.view(torch.int16)), MATRIX, BYTES),
    "int8 weights": (lambda x, w: torch._weight_int8pack_mm(x, w, x[0, :4].contiguous()), torch.randn(2, 32).round(), torch.randint(-128, 128, (4, 32), dtype=torch.int8)),
    "autocast": (with_autocast, MATRIX),
    "cond": (lambda x: [torch.cond(y.sum() > 0, torch.sin, torch.cos, (y,)) for y in (x, -x)], MATRIX),
    "while_loop": (double_until_large, MATRIX),
    "scan": (lambda x: scan(lambda total, row: (total + row, total * row), torch.zeros(6), x), MATRIX),
    "item": (slice_by_value, MATRIX, torch.tensor(3)),
}
# fmt: on


@pytest.mark.parametrize("name", CASES)
def test_values(name):
    function, *inputs = CASES[name]
    tolerances = {"rtol": 4e-3, "atol": 1e-3} if name == "16-bit statistics" else {}
    assert_same_results(
        spirvana.compile(export(function, *inputs)), function, *inputs, **tolerances
    )


def test_a_decomposition_serves_other_dynamic_sizes():
    def function(x):
        larger = functional.interpolate(x, scale_factor=2, mode="nearest")
        return functional.group_norm(larger, 2).roll(1, 3), x.unfold(2, 2, 1) / x.shape[3] ** 0.5

    sizes = [{0: Dim.AUTO, 2: Dim.AUTO, 3: Dim.AUTO}]
    program = spirvana.compile(export(function, torch.randn(2, 4, 5, 5), sizes=sizes))
    assert_same_results(program, function, torch.randn(1, 4, 7, 3))


@pytest.mark.parametrize("kind", [torch.nn.LSTM, torch.nn.GRU])
def test_recurrent_layers(kind):
    model, x = kind(3, 4, bidirectional=True, batch_first=True), torch.randn(2, 3, 3)
    assert_same_results(spirvana.compile(torch.export.export(model, (x,))), model, x)


def test_integer_division_by_zero_fails_the_call():
    program = spirvana.compile(export(lambda x: 7 // x, INTEGERS))
    with pytest.raises(spirvana.ExecutionError, match="division by zero"):
        program(INTEGERS.numpy() * 0)


def test_a_half_precision_layer_has_no_wide_types_and_one_attention():
    layer = torch.nn.TransformerEncoderLayer(16, 2, 32, activation="gelu", norm_first=True)
    text = str(
        spirvana.parse(torch.export.export(layer.half().eval(), (torch.ones(5, 1, 16).half(),)))
    )
    assert text.count("tm_tensor.attention") == 1
    assert "xf64>" not in text
    assert "xi64>" not in text


def test_a_scan_of_constants_is_evaluated_when_importing():
    def function(x):
        return (
            x
            + torch.arange(6).diff(prepend=torch.full((1,), -1)).ne(1).cumsum(0)
            + torch.ones(6).cumsum(0)
        )

    module = spirvana.parse(export(function, MATRIX))
    assert "tm_tensor.scan" not in str(module)
    assert_same_results(spirvana.compile(module), function, MATRIX)


def test_only_activations_and_batch_norms_may_skip_a_rounding():
    def widenings(function):
        lines = str(spirvana.parse(export(function, MATRIX.half()))).splitlines()
        return sum("arith.extf" in line and "fastmath<contract>" in line for line in lines)

    assert widenings(lambda x: torch.nn.functional.gelu(x + 1)) == 0
    assert widenings(lambda x: torch.nn.functional.gelu(x @ x.T)) == 1
    assert widenings(lambda x: (x @ x.T + 1).relu()) == 1

    def normalized(x):
        return functional.batch_norm(x @ x.T, x[0, :4], x[1, :4].abs())

    assert widenings(lambda x: normalized(x) + x[:, :4]) == 1
    assert widenings(lambda x: (normalized(x) + x[:, :4]).relu()) == 3


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_the_rounding_of_a_product_can_be_seen(dtype):
    whole = 1 / torch.finfo(dtype).eps  # From here on there are only whole numbers.

    def function(x, w):
        y = x @ w
        return (
            x @ (w * 2) + whole - whole,
            (x * 256) @ (w * 256) * 2**-12,  # Overflows in f16.
            y - y.floor(),
            y - y.amax(1, keepdim=True),
            (x @ -w).float() * 3,
            (x @ (w * 4) - 1).relu(),
        )

    # All sums are exact in f32, so nothing but the roundings decides the results.
    x, w = ((torch.randint(-128, 128, (16, 16)) / 64).to(dtype) for _ in range(2))
    program = spirvana.compile(export(function, x, w))
    assert_same_results(program, function, x, w, rtol=0, atol=0)


def test_a_half_precision_convolution_block():
    model = torch.nn.Sequential(
        torch.nn.Conv2d(2, 3, 2), torch.nn.BatchNorm2d(3), torch.nn.ReLU(True)
    )
    for statistic in (*model[1].parameters(), model[1].running_mean, model[1].running_var):
        torch.nn.init.uniform_(statistic, 0.5, 2)
    model, x = model.half().eval(), torch.randn(1, 2, 4, 4).half() * 3
    program = spirvana.compile(torch.export.export(model, (x,)))
    assert_same_results(program, model, x, rtol=4e-3, atol=4e-3)


def core_ops():
    for name in torch._C._dispatch_get_all_op_names():
        packet, _, overload = name.removeprefix("aten::").partition(".")
        op = getattr(getattr(torch.ops.aten, packet, None), overload or "default", None)
        if name.startswith("aten::") and op and torch.Tag.core in op.tags:
            yield op


def test_all_of_core_aten_has_a_rule_or_a_decomposition():
    """Ops that mutate have been replaced before, and sizes are evaluated from their symbols."""
    ops = [op for op in core_ops() if not op._schema.is_mutable and ".sym_" not in str(op)]
    assert len(ops) > 150
    assert [op for op in ops if not (find_rule(op) or tracing.decomposition_of(op))] == []


@pytest.mark.parametrize("ends", [(0, 3, 3), (2, 2, 5), (70, 70, 200), (1, 130, 190)], ids=str)
def test_runs_of_rows_with_their_own_matrices(ends):
    rows = 5 if ends[-1] <= 5 else 200
    x, matrices = (torch.randint(-2, 3, s).bfloat16() for s in ((rows, 16), (3, 16, 32)))

    def expected(x, matrices, ends):
        runs = zip(x.tensor_split(ends.tolist()), [*matrices, matrices[0] * 0], strict=True)
        return torch.cat([run @ matrix for run, matrix in runs])

    inputs = x, matrices, torch.tensor(ends, dtype=torch.int32)
    program = spirvana.compile(export(torch._grouped_mm, *inputs), device="sim:h100")
    assert_same_results(program, expected, *inputs, rtol=0, atol=0)
