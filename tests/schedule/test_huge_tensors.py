"""Tensors of 2³¹ elements and more, whose kernels index with 64 bits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import spirvana
from spirvana.errors import InvalidError, UnsupportedError
from support.oracles import spirv_val


def program_text(rows, columns):
    """Squares a table, and gives the sums of its rows, one row of it, and all of it."""
    table = f"tensor<{rows}x{columns}xi8>"
    return f"""
    func.func @main(%x: {table}, %row: index) -> (tensor<{rows}xi32>, tensor<{columns}xi8>, {table}) {{
      %y = arith.muli %x, %x : {table}
      %zeros = arith.constant dense<0> : tensor<{rows}xi32>
      %sums = linalg.reduce ins(%y : {table}) outs(%zeros : tensor<{rows}xi32>) dimensions = [1] (%a: i8, %sum: i32) {{
        %wide = arith.extsi %a : i8 to i32
        %next = arith.addi %wide, %sum : i32
        linalg.yield %next : i32
      }}
      %one = tensor.extract_slice %x[%row, 0] [1, {columns}] [1, 1] : {table} to tensor<{columns}xi8>
      return %sums, %one, %y : tensor<{rows}xi32>, tensor<{columns}xi8>, {table}
    }}"""


def check(program, rows, columns):
    x = np.zeros((rows, columns), np.int8)
    x[::7, ::5], x[-1] = 3, np.arange(columns) % 11
    sums, one, squares = program(x, rows - 1)
    assert_array_equal(one, x[-1])
    assert np.array_equal(squares, x * x)
    assert_array_equal(sums, squares.sum(1, np.int32))


def test_kernels_with_a_wide_index_are_right(gpu, monkeypatch):
    monkeypatch.setattr("spirvana.schedule.huge_tensors._HUGE", 1000)
    program = spirvana.compile(program_text(50, 70), device=gpu)
    assert {slot.dtype for kernel in program.kernels for slot in kernel.slots} == {"i64"}
    check(program, 50, 70)


def test_five_gibibytes(gpu):
    rows, columns = 5 << 14, 1 << 16
    for kernel in spirvana.compile(program_text(rows, columns), target="h100").kernels:
        spirv_val(kernel.spirv, "vulkan1.3")
    if gpu.engine.backend.memory_size > 40 << 30 and gpu.target.max_allocation_size > 5 << 30:
        check(spirvana.compile(program_text(rows, columns), device=gpu), rows, columns)


def test_a_dynamic_size_past_the_limit_gets_wide_indices(gpu, monkeypatch):
    import torch

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = torch.nn.Linear(8, 70).requires_grad_(False)
            self.register_buffer("total", torch.zeros(70))

        def forward(self, x):
            y = self.linear(x)
            self.total += y.sum(0)
            return y.softmax(1), y.argmax(0), y.cumsum(1)

    monkeypatch.setattr("spirvana.schedule.dispatch.INDEX_LIMIT", 1000)
    model, sizes = Model(), ({0: torch.export.Dim.DYNAMIC},)
    exported = torch.export.export(model, (torch.ones(3, 8),), dynamic_shapes=sizes)
    program = spirvana.compile(exported, device=gpu).with_new_state()
    assert {kernel.index_width for kernel in program.kernels} == {32}
    total = torch.zeros(70)
    for rows in (5, 50, 6, 51):
        x = torch.randn(rows, 8, generator=torch.Generator().manual_seed(rows))
        y = model.linear(x)
        total += y.sum(0)
        for result, right in zip(program(x), (y.softmax(1), y.argmax(0), y.cumsum(1)), strict=True):
            assert_allclose(result, right, atol=1e-4)
    assert_allclose(program.state["total"], total, atol=1e-4)
    with pytest.raises(InvalidError, match="a loop of 1001 steps does not stay below"):
        program(torch.ones(1001, 8))  # The positions of an argmax keep their 32 bits.
    with pytest.raises(InvalidError, match=r"3500 \w+ does not stay below"):
        program.with_weights({})(torch.ones(50, 8))


PAIRS = """
func.func @main(%x: tensor<?xi32>) -> tensor<i32> attributes {ATTRIBUTES} {
  %zero = arith.constant dense<0> : tensor<i32>
  %sum = linalg.generic {
    indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> ()>],
    iterator_types = ["reduction", "reduction"]
  } ins(%x, %x : tensor<?xi32>, tensor<?xi32>) outs(%zero : tensor<i32>) {
  ^bb0(%a: i32, %b: i32, %total: i32):
    %both = arith.andi %a, %b : i32
    %next = arith.addi %total, %both : i32
    linalg.yield %next : i32
  } -> tensor<i32>
  return %sum : tensor<i32>
}"""


def test_a_saved_program_has_wide_indices_only_if_its_source_asks(gpu, tmp_path):
    for name, attributes in (("narrow", ""), ("wide", "spirvana.index_width = 64")):
        spirvana.compile(PAIRS.replace("ATTRIBUTES", attributes), device=gpu).save(tmp_path / name)
    with pytest.raises(InvalidError, match="2500000000 steps does not stay below"):
        spirvana.load(tmp_path / "narrow", gpu)(np.ones(50000, np.int32))
    wide = spirvana.load(tmp_path / "wide", gpu)
    assert wide.kernels[0].index_width == 64
    assert wide(np.ones(300, np.int32)) == 90000


def test_a_target_without_addresses_refuses_them():
    with pytest.raises(UnsupportedError, match=r"<input>:\d+:.*past the (target's )?limit"):
        spirvana.compile(program_text(1 << 16, 1 << 16), target="phone")
