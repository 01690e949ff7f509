"""Memrefs that are the same memory under several names or types."""

import re

import numpy as np
import pytest

import spirvana
from support.kernels import assembly, build, kernel
from support.oracles import mlir_opt

ROW = "memref<4xf32>"
TILE = "memref<4xf32, #gpu.address_space<workgroup>>"
BYTES = "memref<32xi8, #gpu.address_space<workgroup>>"
ROTATE_THREE_TIMES = f"""
  %c3 = arith.constant 3 : index
  %c16 = arith.constant 16 : index
  %bytes = memref.alloc() : {BYTES}
  %front = memref.view %bytes[%c0][] : {BYTES} to {TILE}
  %back = memref.view %bytes[%c16][] : {BYTES} to {TILE}
  memref.copy %a, %front : {ROW} to {TILE}
  %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%from = %front, %to = %back) -> ({TILE}, {TILE}) {{
    affine.for %j = 0 to 4 {{
      %x = affine.load %from[(%j + 1) mod 4] : {TILE}
      affine.store %x, %to[%j] : {TILE}
    }}
    scf.yield %to, %from : {TILE}, {TILE}
  }}
  %last = memref.reinterpret_cast %r#0 to offset: [0], sizes: [4], strides: [1] : {TILE} to {TILE}
  memref.copy %last, %a : {TILE} to {ROW}"""
SEPARATE = "map-memref-spirv-storage-class,convert-memref-to-spirv,convert-scf-to-spirv"


@pytest.mark.parametrize("passes", ["cse", SEPARATE])
def test_views_keep_their_byte_shift_through_loops_and_casts(passes, device):
    module = spirvana.parse(kernel(f"%a: {ROW}", ROTATE_THREE_TIMES))
    spirvana.run_passes(module, passes)
    a = np.float32([0, 1, 2, 3])
    build(mlir_opt(str(module)), device)(a, grid=1)
    assert a.tolist() == [3, 0, 1, 2]


def test_a_tile_of_bounded_size_is_allocated(device):
    part = "memref<?xf32, strided<[1], offset: ?>>"
    body = f"""
      %n = affine.min affine_map<(b) -> (4, 7 - b * 4)>(%bid)
      %start = arith.muli %bid, %c4 : index
      %part = memref.subview %a[%start][%n][1] : memref<7xf32> to {part}
      %tile = memref.alloca(%n) : memref<?xf32>
      memref.copy %part, %tile : {part} to memref<?xf32>
      linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}} outs(%part : {part}) {{
      ^bb0(%unused: f32):
        %i = linalg.index 0 : index
        %mirrored = affine.apply affine_map<(i, n) -> (n - 1 - i)>(%i, %n)
        %x = memref.load %tile[%mirrored] : memref<?xf32>
        linalg.yield %x : f32
      }}"""
    a = np.arange(7, dtype=np.float32)
    build(kernel("%a: memref<7xf32>", body), device)(a, grid=2)
    assert a.tolist() == [3, 2, 1, 0, 6, 5, 4]


COPY = kernel(f"%a: {ROW}, %b: {ROW}", f"memref.copy %a, %b : {ROW} to {ROW}")


def aliased(text):
    return re.findall(r"OpDecorate %(\w+) Aliased", assembly(text))


def test_a_caller_may_pass_one_array_twice():
    assert aliased(COPY) == ["arg0", "arg1"]


@pytest.mark.parametrize(
    ("first", "second", "overlap"),
    [("x", "y", True), ("new", "new", True), ("either", "new", True), ("x", "new", False)],
)
def test_buffers_are_aliased_unless_launches_keep_them_apart(first, second, overlap):
    host = f"""func.func @main(%x: {ROW}, %y: {ROW}, %which: i1) {{
      %c1 = arith.constant 1 : index
      %new = memref.alloc() : {ROW}
      %either = arith.select %which, %x, %new : {ROW}
      gpu.launch_func @kernels::@main blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
          args(%{first} : {ROW}, %{second} : {ROW})
      return }} }}"""
    assert bool(aliased(COPY.removesuffix("}") + host)) == overlap


@pytest.mark.parametrize("read_first", [False, True])
def test_a_barrier_orders_a_write_before_a_read_under_another_name(read_first):
    accesses = [
        f"memref.store %x, %b[%tid] : {ROW}",
        f"%y = memref.load %a[%c0] : {ROW}\n memref.store %y, %w[%tid] : {TILE}",
    ]
    body = "\n gpu.barrier \n".join(accesses[::-1] if read_first else accesses)
    text = assembly(kernel(f"%a: {ROW}, %b: {ROW}, %x: f32", body, memory=f"workgroup(%w: {TILE})"))
    assert text.count("Coherent") == (0 if read_first else 2)


def test_bytes_are_emulated_where_a_capability_lacks_its_extension(device):
    environment = """spirv.target_env = #spirv.target_env<#spirv.vce<v1.3,
      [Shader, StorageBuffer8BitAccess], []>, #spirv.resource_limits<>>, gpu.container_module"""
    place = "{spirv.interface_var_abi = #spirv.interface_var_abi<(0, 1), PushConstant>}"
    text = kernel(
        f"%a: memref<3xi8, 1>, %x: i8 {place}", "memref.store %x, %a[%c1] : memref<3xi8, 1>"
    )
    a = np.int8([1, 2, 3])
    build(text.replace("gpu.container_module", environment), device)(a, -7, grid=1)
    assert a.tolist() == [1, -7, 3]
