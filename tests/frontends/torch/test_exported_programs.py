"""The signature of a compiled `ExportedProgram`: its weights, state, sizes and errors."""

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn
from torch.export import Dim
from torch.nn import functional

import spirvana
from spirvana.cli import main
from support.pytorch import assert_same_results, export


@torch.library.custom_op("test_exported::first", mutates_args=())
def first_unknown(x: torch.Tensor) -> torch.Tensor:
    return x + 1


@torch.library.custom_op("test_exported::second", mutates_args=())
def second_unknown(x: torch.Tensor) -> torch.Tensor:
    return x + 2


first_unknown.register_fake(torch.empty_like)
second_unknown.register_fake(torch.empty_like)


class Cache(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("keys", torch.zeros(1, 2, 16, 8))
        self.register_buffer("values", torch.ones(1, 2, 16, 8), persistent=False)

    def forward(self, query, key, start):
        positions = start + torch.arange(key.shape[2])
        self.keys.index_copy_(2, positions, key)
        self.values[:, :, start : start + key.shape[2]] = key * 2
        mask = torch.arange(16) <= positions[:, None]
        return functional.scaled_dot_product_attention(
            query, self.keys, self.values, mask, enable_gqa=True
        )


def test_mutated_buffers_are_state():
    def inputs(length, start):
        return torch.randn(1, 4, length, 8), torch.randn(1, 2, length, 8), start

    model, sizes = Cache(), ({2: Dim.AUTO}, {2: Dim.AUTO}, Dim.DYNAMIC)
    module = spirvana.parse(torch.export.export(model, inputs(3, 2), dynamic_shapes=sizes))
    assert str(module).count("tm_tensor.attention") == 1
    program = spirvana.compile(module)
    for length, start in ((4, 0), (1, 4), (2, 5)):
        assert_same_results(program, model, *inputs(length, start))
    np.testing.assert_array_equal(program.state["keys"], model.keys)
    for start in (15, -1):
        with pytest.raises(spirvana.Error):
            program(*(x.numpy() for x in inputs(2, 0)[:2]), start)


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("rows", torch.zeros(3, 2))

    def forward(self, x, at):
        before = self.rows.sum()
        self.rows.index_copy_(0, at, x.mul_(2)).add_(1)
        return functional.hardswish(x + before, inplace=True), self.rows[1]


def test_writes_that_no_alias_sees_need_no_second_trace(monkeypatch):
    model, x, at = Counter(), torch.randn(1, 2), torch.tensor([1])
    exported = torch.export.export(model, (x.clone(), at))
    monkeypatch.delattr(torch.export.ExportedProgram, "run_decompositions")
    program, array = spirvana.compile(exported), x.numpy().copy()
    for _ in range(2):
        np.testing.assert_allclose(program(array, at.numpy())[0], model(x, at)[0], rtol=1e-5)
    np.testing.assert_array_equal(array, x)
    np.testing.assert_array_equal(program.state["rows"], model.rows)


def test_batch_norm_in_training_updates_its_statistics():
    model, x = nn.BatchNorm1d(3), torch.randn(5, 3)
    program = spirvana.compile(torch.export.export(model, (x,)))
    for _ in range(2):
        assert_same_results(program, model, x)
    for name, buffer in model.named_buffers():
        np.testing.assert_allclose(program.state[name], buffer, rtol=1e-5)


def test_a_mutated_input_is_updated_in_place():
    def function(x, y):
        x[1:].add_(x[:-1].clone())
        return x.sum() + y

    array = np.arange(4, dtype=np.float32)
    result = spirvana.compile(export(function, torch.zeros(4), torch.zeros(())))(
        array, np.ones((), np.float32)
    )
    assert (array.tolist(), result) == ([0, 1, 3, 5], 10)


def test_a_write_is_seen_through_an_alias():
    def function(x):
        y = x * 2
        row, same = y[0], functional.dropout(y, training=False)
        same.relu_()
        return row + 1, y

    x = torch.randn(2, 3)
    assert_same_results(spirvana.compile(export(function, x)), function, x)


def test_weights_keep_their_names_and_their_memory():
    model = nn.Sequential(nn.Embedding(7, 4), nn.Linear(4, 7), nn.Linear(7, 3, bias=False))
    model[1].weight = model[0].weight
    model[2].weight = nn.Parameter(torch.randn(7, 3).T)
    ids = torch.tensor([1, 6])
    module = spirvana.parse(torch.export.export(model, (ids,)))
    weights = module.find_all("ml_program.global")
    assert len(weights) == 3
    for weight in weights:
        data = np.asarray(weight.attributes["value"].resource.data)
        assert data.ctypes.data == model.get_parameter(weight.symbol_name).data_ptr()
    assert_same_results(spirvana.compile(module), model, ids)


class Tied(nn.Module):
    """Square weights, so that a wrong order of their axes would fit."""

    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(3, 3), nn.Linear(3, 3, bias=False)
        self.head.weight = self.embedding.weight
        self.convolution = nn.Conv2d(3, 3, 3).to(memory_format=torch.channels_last)
        self.turned = nn.Parameter(torch.randn(3, 3).T)

    def forward(self, ids):
        return self.head(self.convolution(self.embedding(ids)).flatten(1) @ self.turned)


def test_tied_and_transposed_weights_are_swapped_as_the_model_has_them(tmp_path):
    ids, other = torch.randint(3, (2, 3, 3)), Tied()
    module = spirvana.parse(str(spirvana.parse(torch.export.export(Tied(), (ids,)))))
    spirvana.compile(module).save(tmp_path / "old")
    program, weights = spirvana.load(tmp_path / "old"), other.state_dict()
    swapped = program.with_weights(weights)
    assert_same_results(swapped, other, ids)
    assert swapped.weights.keys() == weights.keys()
    assert all(np.array_equal(swapped.weights[name], weights[name]) for name in weights)

    swapped.save(tmp_path / "new")
    files = list((tmp_path / "new").glob("*.safetensors"))
    for left_out in ("head.weight", "embedding.weight"):
        files.append(tmp_path / left_out)
        save_file({k: v.contiguous() for k, v in weights.items() if k != left_out}, files[-1])
    for file in files:
        assert_same_results(program.with_weights(file), other, ids)
    with pytest.raises(spirvana.InvalidError, match="are tied, but got two values"):
        program.with_weights({**weights, "head.weight": torch.zeros(3, 3)})


CHANGES = {
    "in place": lambda weight: weight.mul_(2),
    "one element through data": lambda weight: weight.data[3, 5].add_(1),
    "two signs through numpy": lambda weight: np.negative(*[weight.detach().numpy()[1:3, 1]] * 2),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_later_change_of_a_weight_is_ignored_or_refused(change, tmp_path):
    model, x = nn.Linear(40, 30), torch.randn(2, 40)
    exported, expected = torch.export.export(model, (x,)), model(x).detach()
    program, for_later = spirvana.compile(exported), spirvana.compile(exported, target="vulkan1.1")
    with torch.no_grad():
        CHANGES[change](model.weight)
    np.testing.assert_allclose(program(x.numpy()), expected, atol=1e-5)
    for use in (lambda: for_later(x.numpy()), lambda: program.save(tmp_path / "saved")):
        with pytest.raises(spirvana.InvalidError, match="'weight' has changed"):
            use()


def test_inputs_are_flattened_named_and_without_constants():
    class Model(nn.Module):
        def forward(self, pair, factor, *, mask):
            return {"sum": (pair[0] + pair[1]) * factor, "more": [None, mask.sum(), mask.shape[0]]}

    ones = torch.ones(2)
    program = spirvana.compile(
        torch.export.export(Model(), ((ones, ones + 1), 3), {"mask": ones > 0})
    )
    total, count, size = program(ones.numpy(), ones.numpy(), mask=np.array([True, False]))
    assert (total.tolist(), count, size) == ([6, 6], 1, 2)


def test_sizes_outside_what_was_exported_are_refused():
    def function(x, y):
        return x.view(-1, 2).sum(1) + y

    half = Dim("half", max=8)
    program = spirvana.compile(
        export(function, torch.ones(6), torch.ones(3), sizes=[{0: 2 * half}, {0: half}])
    )
    for size in (1, 8):
        assert_same_results(program, function, torch.randn(2 * size), torch.randn(size))
    for sizes, message in (((6, 4), "argument 0 must equal"), ((18, 9), "was exported for")):
        with pytest.raises(spirvana.Error, match=message):
            program(*(np.ones(size, np.float32) for size in sizes))


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_branch_on_a_size_is_guarded(is_saved, tmp_path):
    def function(x):
        return x + 1 if x.shape[0] % 3 == 0 else x - 1

    exported = export(function, torch.ones(6), sizes=[{0: Dim.AUTO}])
    if is_saved:
        torch.export.save(exported, exported := tmp_path / "model.pt2")
    program = spirvana.compile(exported)
    assert_same_results(program, function, torch.ones(9))
    with pytest.raises(spirvana.Error):
        program(np.ones(4, np.float32))


def test_all_missing_ops_are_named_with_their_lines():
    def forward(x):  # torch.export keeps only the frames of functions with this name.
        y = first_unknown(x)[x > 0]
        return second_unknown(first_unknown(y).sin())

    with pytest.raises(spirvana.UnsupportedError) as caught:
        spirvana.compile(export(forward, torch.ones(3)))
    line = forward.__code__.co_firstlineno
    assert str(caught.value).splitlines() == [
        "these 2 ops are not supported:",
        f"  test_exported.first.default at {__file__}:{line + 1}",
        f"  test_exported.second.default at {__file__}:{line + 2}",
    ]


def test_a_failed_call_names_the_users_line():
    def forward(x, positions):
        return x[positions]

    program = spirvana.compile(export(forward, torch.ones(3), torch.tensor([0])))
    with pytest.raises(spirvana.ExecutionError, match=f"py:{forward.__code__.co_firstlineno + 1}"):
        program(np.ones(3, np.float32), np.array([3]))


def test_a_saved_program_runs_from_the_command_line(tmp_path, capsys):
    model, path = nn.Linear(2, 1), tmp_path / "model.pt2"
    nn.init.ones_(model.weight), nn.init.zeros_(model.bias)
    torch.export.save(torch.export.export(model, (torch.ones(2),)), path)
    np.save(tmp_path / "x.npy", np.array([3, 4], np.float32))
    assert main(["run", str(path), "--input", str(tmp_path / "x.npy")]) == 0
    assert "[7.]" in capsys.readouterr().out


def test_a_damaged_file_is_refused(tmp_path):
    (path := tmp_path / "model.pt2").write_bytes(b"PK no archive")
    with pytest.raises(spirvana.InvalidError, match=r"no program saved by torch\.export\.save"):
        spirvana.compile(path)
