"""Tensors of 2³¹ elements and more, whose kernels index with 64 bits."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import spirvana
from spirvana.errors import UnsupportedError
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


def test_a_target_without_addresses_refuses_them():
    with pytest.raises(UnsupportedError, match=r"<input>:\d+:.*past the (target's )?limit"):
        spirvana.compile(program_text(1 << 16, 1 << 16), target="phone")
