"""Gathers from views with gaps, and sums of products of bytes."""

import numpy as np
import pytest

import spirvana
from support.kernels import assembly, build, kernel
from support.oracles import spirv_dis


@pytest.mark.parametrize("columns", ["2", "%c2"])
def test_offsets_count_the_elements_of_a_view_in_row_major_order(device, columns):
    view = f"memref<2x3x{columns if columns == '2' else '?'}xf32, strided<[20, 5, 1], offset: 6>>"
    body = f"""%view = memref.subview %x[0, 1, 1] [2, 3, {columns}] [1, 1, 1] : memref<2x4x5xf32> to {view}
      %offsets = arith.constant dense<[0, 1, 4, -3, 8, 99]> : vector<6xi32>
      %mask = vector.constant_mask [5] : vector<6xi1>
      %other = arith.constant dense<-1.0> : vector<6xf32>
      %r = vector.gather %view[%c0, %c1, %c1] [%offsets], %mask, %other : {view}, vector<6xi32>, vector<6xi1>, vector<6xf32> into vector<6xf32>
      vector.store %r, %y[%c0] : memref<6xf32>, vector<6xf32>
      vector.scatter %view[%c0, %c1, %c1] [%offsets], %mask, %other : {view}, vector<6xi32>, vector<6xi1>, vector<6xf32>"""
    x, y = np.arange(40, dtype=np.float32).reshape(2, 4, 5), np.zeros(6, np.float32)
    expected, places = x.copy(), 3 + np.array([0, 1, 4, -3, 8])
    gathered = expected[:, 1:, 1:3].flat[places]
    expected[:, 1:, 1:3].flat[places] = -1
    build(kernel("%x: memref<2x4x5xf32>, %y: memref<6xf32>", body), device)(x, y, grid=(1, 1, 1))
    assert y.tolist() == [*gathered, -1]
    np.testing.assert_array_equal(x, expected)


MAPS = """{indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
    iterator_types = ["parallel", "parallel", "reduction"]}"""


def product(depth, left, right):
    """`left` and `right` are the ops that extend the factors, or None for the contraction's own."""
    a, b, c = f"vector<2x{depth}xi8>", f"vector<{depth}x3xi8>", "vector<2x3xi32>"
    wide_a, wide_b = a.replace("i8", "i32"), b.replace("i8", "i32")
    contraction = f"%r = vector.contract {MAPS} %a, %b, %c : {a}, {b} into {c}"
    if left:
        contraction = f"""%wa = arith.{left} %a : {a} to {wide_a}  %wb = arith.{right} %b : {b} to {wide_b}
          %r = vector.contract {MAPS} %wa, %wb, %c : {wide_a}, {wide_b} into {c}"""
    body = f"""%a = memref.load %x[] : memref<{a}>  %b = memref.load %y[] : memref<{b}>  %c = memref.load %z[] : memref<{c}>
      {contraction}
      memref.store %r, %z[] : memref<{c}>"""
    return kernel(f"%x: memref<{a}>, %y: memref<{b}>, %z: memref<{c}>", body)


@pytest.mark.parametrize(
    ("depth", "left", "right", "instruction"),
    [(8, None, None, "OpSDot"), (7, "extsi", "extsi", "OpSDot"), (4, "extui", "extui", "OpUDot"), (5, "extui", "extsi", "OpSUDot"), (4, "extsi", "extui", "OpSUDot")],
)  # fmt: skip
def test_a_contraction_of_bytes_is_made_of_dot_products(device, depth, left, right, instruction):
    program = build(product(depth, left, right), device)
    if "DotProductInput4x8BitPacked" in device.target.capabilities:
        assert spirv_dis(program.kernels[0].spirv).count(instruction) == 6 * -(-depth // 4)
    rng = np.random.default_rng(depth)
    x, y = (rng.integers(-128, 128, shape, np.int8) for shape in ((2, depth), (depth, 3)))
    x[0], y[:, 0] = -128, -128
    z = np.full((2, 3), 2**31 - 9, np.int32)
    a, b = (
        each.view(np.uint8) if how == "extui" else each for each, how in ((x, left), (y, right))
    )
    expected = z + a.astype(np.int32) @ b.astype(np.int32)
    program(x, y, z, grid=(1, 1, 1))
    np.testing.assert_array_equal(z, expected)


def test_a_target_without_dot_products_multiplies():
    assert "Dot" not in assembly(product(8, None, None), "vulkan1.2")


def test_a_reduced_product_of_loaded_words_does_not_unpack_them():
    body = """%a = vector.load %x[%c0] {alignment = 16 : i64} : memref<32xi8>, vector<16xi8>
      %c16 = arith.constant 16 : index
      %b = vector.load %x[%c16] {alignment = 16 : i64} : memref<32xi8>, vector<16xi8>
      %wa = arith.extsi %a : vector<16xi8> to vector<16xi32>
      %wb = arith.extsi %b : vector<16xi8> to vector<16xi32>
      %p = arith.muli %wa, %wb : vector<16xi32>
      %r = vector.reduction <add>, %p : vector<16xi32> into i32
      memref.store %r, %y[] : memref<i32>"""
    program = build(kernel("%x: memref<32xi8>, %y: memref<i32>", body), spirvana.device("sim:h100"))
    code = spirv_dis(program.kernels[0].spirv)
    assert code.count("OpSDot") == 4 and "uchar" not in code.partition("OpFunction ")[2]
    x, y = np.random.default_rng(0).integers(-128, 128, 32, np.int8), np.zeros((), np.int32)
    program(x, y, grid=(1, 1, 1))
    assert y == x[:16].astype(int) @ x[16:]
