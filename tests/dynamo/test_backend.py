"""`torch.compile(backend="spirvana")` against PyTorch's eager results."""

import copy
import warnings
from unittest import mock

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

import spirvana
from spirvana.dynamo import residence
from spirvana.dynamo.activations import SavedActivation
from spirvana.dynamo.backend import FallbackWarning
from spirvana.runtime.devices.device import Device


def compiled(function, **settings):
    return torch.compile(function, backend="spirvana", options={"fallback": False}, **settings)


def assert_close(actual, expected, msg=None):
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4, equal_nan=True, msg=msg)


@torch.library.custom_op("test_backend::mystery", mutates_args=())
def mystery(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    return x.flip(0), x + 1


mystery.register_fake(lambda x: (torch.empty_like(x), torch.empty_like(x)))


def around_mystery(x):
    values, places = (x * 2).max(1)
    first, second = mystery(x.reshape(-1).sin())
    return mystery(first)[0].view(x.shape) + values[:, None], second * x.shape[0], places


def test_dynamic_sizes_compile_once():
    model = nn.Sequential(nn.Linear(4, 8), nn.GELU(), nn.LayerNorm(8), nn.Flatten(0))
    fast = compiled(model, dynamic=True)
    with torch.no_grad():
        fast(torch.randn(5, 4))
        with torch.compiler.set_stance("fail_on_recompile"):
            x = torch.randn(9, 4)
            assert_close(fast(x), model(x))


@pytest.mark.parametrize(
    "dtype", [torch.float16, torch.bfloat16, torch.uint8, torch.bool, torch.int64], ids=str
)
def test_dtypes(dtype):
    def function(x):
        return x + x, x / 255, x.sum()

    x = (torch.rand(3, 4) * 250).to(dtype)
    torch.testing.assert_close(compiled(function)(x), function(x))


def test_results_have_pytorchs_strides_and_aliases():
    def function(x, y):
        y.add_(1)
        return x.t() * 2, x[0]

    x, y = torch.randn(3, 4), torch.zeros(2)
    product, row = compiled(function)(x, y)
    assert_close(product, x.t() * 2)
    assert product.stride() == (x.t() * 2).stride()
    assert row.data_ptr() == x.data_ptr()
    assert y.tolist() == [1, 1]


CHANGES = {
    "in place": lambda layer: layer.weight.mul_(2),
    "through data": lambda layer: layer.weight.data[1, 2].add_(1),
    "through numpy": lambda layer: np.negative(*[layer.weight.detach().numpy()] * 2),
    "new data": lambda layer: setattr(layer.weight, "data", torch.randn(40, 40)),
    "new parameter": lambda layer: setattr(layer, "weight", nn.Parameter(torch.randn(40, 40))),
    "state dict": lambda layer: layer.load_state_dict(nn.Linear(40, 40).state_dict()),
}


@pytest.mark.parametrize("is_shared", [False, True], ids=["own memory", "numpy's memory"])
def test_parameters_are_uploaded_once_and_after_each_change(is_shared, monkeypatch):
    layer, x = nn.Linear(40, 40), torch.randn(2, 40)
    if is_shared:
        layer.weight.data = torch.from_numpy(np.eye(40, dtype=np.float32))
    uploads, upload = [], Device.upload
    monkeypatch.setattr(
        Device, "upload", lambda *call: uploads.append(call[1].shape) or upload(*call)
    )
    fast = compiled(layer)
    with torch.no_grad():
        for name, change in {"none": lambda _: None, **CHANGES}.items():
            change(layer)
            uploads.clear()
            first = fast(x)
            if name == "none":
                layer.weight.data_ptr()  # As a kernel does that might write, but does not.
            results = first, fast(x)
            assert uploads.count((40, 40)) == 1, name
            assert_close(results, (layer(x),) * 2)


VIEWS = {
    "numpy": lambda weight: weight.detach().numpy(),
    "dlpack": lambda weight: np.from_dlpack(weight.data if weight.requires_grad else weight),
    "data": lambda weight: weight.data,
}


@pytest.mark.parametrize("has_backward", [False, True])
@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_sparse_edit_through_an_older_view_is_noticed(is_frozen, has_backward, monkeypatch):
    layer, x = nn.Linear(64, 80), torch.randn(2, 64)
    fast, checksum, read = compiled(layer), residence.checksum, []
    monkeypatch.setattr(residence, "checksum", lambda array: read.append(0) or checksum(array))
    for name, view_of in VIEWS.items():
        layer.weight = nn.Parameter(torch.randn(80, 64), requires_grad=not is_frozen)
        with torch.set_grad_enabled(has_backward):
            fast(x)
            read.clear()
            fast(x)
            assert not read, "a weight that nothing else refers to is not read"
            view = view_of(layer.weight)
            for row in (0, 79):
                fast(x)
                view[row, 1:4:2] *= -1
                assert_close(fast(x), layer(x), msg=name)


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_missing_op_runs_in_pytorch_and_is_named_once(dynamic):
    fast = torch.compile(around_mystery, backend="spirvana", dynamic=dynamic)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for x in (torch.randn(3, 4), torch.randn(5, 2)):
            assert_close(fast(x), around_mystery(x))
    (message,) = [str(each.message) for each in caught if each.category is FallbackWarning]
    assert "test_backend.mystery" in message
    assert f"{__file__}:{around_mystery.__code__.co_firstlineno + 2}" in message


def test_without_fallback_a_missing_op_is_an_error():
    with pytest.raises(Exception, match=r"not supported:\s+test_backend.mystery") as caught:
        compiled(around_mystery)(torch.randn(3, 4))
    assert isinstance(caught.value.inner_exception, spirvana.UnsupportedError)


def test_an_unknown_option_is_refused():
    with pytest.raises(Exception, match="unknown option 'falback'"):
        torch.compile(lambda x: x + 1, backend="spirvana", options={"falback": False})(
            torch.ones(1)
        )


def test_training_follows_pytorch():
    model = nn.Sequential(
        *(nn.Conv2d(2, 4, 3, padding=1, bias=False), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)),
        *(
            nn.Conv2d(4, 4, 3, stride=2, padding=1, groups=2),
            nn.AvgPool2d(2),
            nn.Flatten(),
            nn.Linear(4, 3),
        ),
    )
    twin = copy.deepcopy(model)
    images, labels = torch.randn(6, 2, 8, 8), torch.randint(3, (6,))

    def train(network, wrap):
        optimizer = torch.optim.SGD(network.parameters(), 0.1)
        loss_of = wrap(lambda: functional.cross_entropy(network(images), labels))
        losses = []
        for _ in range(4):
            optimizer.zero_grad()
            losses.append(loss_of())
            losses[-1].backward()
            optimizer.step()
        return losses, network.state_dict()

    assert_close(train(model, compiled), train(twin, lambda function: function))


def test_saved_activations_stay_on_the_device_unless_a_hook_reads_them():
    model, x = nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 1)), torch.randn(4, 3)
    fast, saved = compiled(model), []
    expected = torch.autograd.grad(model(x).sum(), model.parameters())
    for pack in (torch.detach, torch.clone):
        with torch.autograd.graph.saved_tensors_hooks(
            lambda y, pack=pack: saved.append(y) or pack(y), lambda y: y
        ):
            result = fast(x)
        assert_close(torch.autograd.grad(result.sum(), model.parameters()), expected)
    assert {type(y) for y in saved if y.shape == (4, 5)} == {SavedActivation}


def test_the_fast_paths_of_transformer_layers():
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    x, is_padding = torch.randn(2, 5, 8), torch.arange(5) >= torch.tensor([[5], [3]])

    def function():
        is_later = torch.ones(5, 5, dtype=torch.bool).triu(1)
        return (
            layer(x, src_key_padding_mask=is_padding),
            layer(x, is_later),
            layer.self_attn(x, x, x, is_padding),
        )

    with torch.inference_mode():
        assert_close(compiled(function, fullgraph=True)(), function())


def test_a_compiled_optimizer():
    def trained(wrap):
        weights = [torch.ones(size, requires_grad=True) for size in (2, 3)]
        optimizer = torch.optim.AdamW(weights, 0.1, foreach=True)
        step = wrap(optimizer.step)
        for factor in (1, -2):
            for weight in weights:
                weight.grad = torch.arange(len(weight)) * 1.0 * factor
            step()
        return weights

    assert_close(trained(compiled), trained(lambda step: step))


def scale_by(x, factor, count):
    return x[:count] * factor + count, x.sum().item()


def test_python_numbers_that_change():
    fast, x = compiled(scale_by), torch.randn(6)
    for factor, count in ((0.5, 2), (1.5, 3), (2.5, 5)):
        assert_close(fast(x, factor, count), scale_by(x, factor, count))


def test_inputs_of_any_strides_and_autocast():
    layer = nn.Conv2d(2, 3, 2).to(memory_format=torch.channels_last)

    def function(x, y):
        with torch.autocast("cpu", torch.bfloat16):
            return layer(x).float() + y.sum(), x[:, :0] * 2

    inputs = torch.randn(1, 4, 4, 4)[:, ::2].mT, torch.ones(1).expand(3, 2)
    torch.testing.assert_close(compiled(function)(*inputs), function(*inputs), atol=0.02, rtol=0.01)


def attend(x):
    return functional.scaled_dot_product_attention(
        x, x[:, :2], x[:, 2:].sin(), is_causal=True, enable_gqa=True
    )


# fmt: off
DIFFERENTIATED = {
    "attention": attend,
    "layer norm": lambda x: functional.gelu(functional.layer_norm(x, x.shape[-1:])),
    "transposed convolution": lambda x: functional.conv_transpose2d(x, x[0].reshape(4, 5, 2, 3), stride=2, padding=1, output_padding=1, groups=2),
    "resizing": lambda x: functional.interpolate(functional.interpolate(x, scale_factor=1.5, mode="bilinear"), size=4),
    "adaptive pooling": lambda x: functional.adaptive_avg_pool2d(x, (3, 4)) * functional.adaptive_max_pool2d(x, (3, 4)),
    "padded pooling": lambda x: functional.avg_pool2d(functional.pad(x, (1, 2, 0, 1), "replicate"), 3, 2, 1, True, False),
    "activations": lambda x: functional.silu(x) * functional.mish(x),
    "max pooling": lambda x: functional.max_pool2d(x, 3, 2, 1, ceil_mode=True).sum() * functional.max_pool2d(x, 2, (1, 3), dilation=2),
    "sampling a volume": lambda x: functional.grid_sample(x[None], x[None, :, :2, :2, :3] / 2, align_corners=False),
    "determinants": lambda x: torch.linalg.det(x[0, :, :3, :3].contiguous()) + torch.linalg.slogdet(x[1, :, :3, :3])[1] * torch.linalg.slogdet(x[1, 0, :2, :2].clone())[1],
    "embedding": lambda x: functional.embedding(torch.tensor([1, 4, 1]), x[0, 0]).softmax(0),
}
# fmt: on


@pytest.mark.parametrize("name", DIFFERENTIATED)
def test_gradients(name):
    function, x = DIFFERENTIATED[name], torch.randn(2, 4, 5, 6, requires_grad=True)
    expected = function(x)
    weights = torch.randn_like(expected)
    actual = compiled(function, dynamic=name in ("attention", "layer norm"))(x)
    assert_close(actual, expected)
    assert_close(*(torch.autograd.grad(result, x, weights) for result in (actual, expected)))


def test_dropout_is_seeded_and_its_gradient_has_the_same_mask():
    drop, x = compiled(lambda x: functional.dropout(x, 0.25)), torch.ones(4000, requires_grad=True)
    torch.manual_seed(1)
    first, second = drop(x), drop(x)
    torch.manual_seed(1)
    assert torch.equal(drop(x), first)
    assert not torch.equal(first, second)
    assert (first == 0).float().mean() == pytest.approx(0.25, abs=0.03)
    assert_close(torch.autograd.grad(first.sum(), x)[0], first.detach())


def test_a_training_loop_settles_on_its_recordings():
    model = nn.Sequential(*(layer for _ in range(4) for layer in (nn.Linear(8, 8), nn.Tanh())))
    fast, optimizer = compiled(model), torch.optim.SGD(model.parameters(), lr=0.1)
    backend = spirvana.device().engine.backend

    def train(steps):
        for _ in range(steps):
            optimizer.zero_grad()
            fast(torch.randn(8, 8)).sum().backward()
            optimizer.step()

    train(4)
    with mock.patch.object(backend, "record", wraps=backend.record) as record:
        train(3)
    assert not record.called
