"""`gpu.warp_execute_on_lane_0`, by shuffles and through workgroup memory."""

import numpy as np
import pytest

import spirvana
from support.devices import vulkan_device
from support.kernels import assembly, build, kernel
from support.oracles import mlir_opt, spirv_dis

# Two warps of 32. Each lane has a 2x1 piece of a 4x16 matrix, and gets two of 64 sums.
WARPS = kernel(
    "%x: memref<64xvector<2x1xf32>>, %y: memref<64xvector<2xf32>>, %first: memref<64xi8>",
    """%c32 = arith.constant 32 : index
    %lane = arith.remui %tid, %c32 : index
    %piece = memref.load %x[%tid] : memref<64xvector<2x1xf32>>
    %id = arith.index_cast %tid : index to i8
    %sums, %leader = gpu.warp_execute_on_lane_0(%lane)[32] args(%piece, %id : vector<2x1xf32>, i8) -> (vector<2xf32>, i8) {
    ^bb0(%matrix: vector<4x16xf32>, %own: i8):
      %flat = vector.shape_cast %matrix : vector<4x16xf32> to vector<64xf32>
      %zero = arith.constant dense<0.0> : vector<f32>
      %running, %total = vector.scan <add>, %flat, %zero {inclusive = true, reduction_dim = 0 : i64} : vector<64xf32>, vector<f32>
      gpu.yield %running, %own : vector<64xf32>, i8
    }
    memref.store %sums, %y[%tid] : memref<64xvector<2xf32>>
    memref.store %leader, %first[%tid] : memref<64xi8>
    gpu.warp_execute_on_lane_0(%lane)[32] {
      %mark = arith.constant -1 : i8
      memref.store %mark, %first[%tid] : memref<64xi8>
    }""",
    size=(64, 1, 1),
)


@pytest.mark.parametrize("where", ["vulkan", "sim:h100", "sim:phone", "sim:subgroup64"])
def test_vectors_are_gathered_and_shared_out(where):
    device = vulkan_device() if where == "vulkan" else spirvana.device(where)
    program = build(WARPS, device)
    assert ("Shuffle" in spirv_dis(program.kernels[0].spirv)) == (device.target.subgroup_size == 32)
    matrices = np.random.default_rng(0).integers(0, 9, (2, 4, 16)).astype(np.float32)
    pieces = matrices.reshape(2, 2, 2, 16).transpose(0, 1, 3, 2).reshape(64, 2, 1).copy()
    sums, first = np.zeros((64, 2), np.float32), np.zeros(64, np.int8)
    program(pieces, sums, first, grid=(1, 1, 1))
    np.testing.assert_array_equal(sums.reshape(2, 64), matrices.reshape(2, 64).cumsum(axis=1))
    assert first.tolist() == [-1, *[0] * 31, -1, *[32] * 31]


def test_the_syntax_is_mlirs():
    printed = str(spirvana.parse(WARPS))
    assert str(spirvana.parse(mlir_opt(printed))) == printed


def test_a_share_must_be_a_whole_part():
    with pytest.raises(spirvana.InvalidError, match="for each of 16 lanes"):
        spirvana.parse(WARPS.replace("[32] args", "[16] args"))


def test_real_lanes_need_subgroups_of_the_warps_size():
    with pytest.raises(spirvana.UnsupportedError, match="thread id modulo 32"):
        assembly(WARPS.replace("arith.remui %tid, %c32 : index", "gpu.lane_id"), "subgroup8")
