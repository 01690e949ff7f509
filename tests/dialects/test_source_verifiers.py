"""Each fault is refused with its rule, and mlir-opt agrees that it is one."""

import subprocess

import pytest

from spirvana.errors import InvalidError
from support.mlir_text import SEPARATOR, parse
from support.oracles import tool

ARGUMENTS = "%n: index, %i: i32, %f: f32, %b: i1, %v: vector<4xf32>, %t: tensor<4x6xf32>, %m: memref<4x6xf32>"
T, M, V = "tensor<4x6xf32>", "memref<4x6xf32>", "vector<4xf32>"
FAULTS = {
    "arith.addi %f, %f : f32": "must be a signless integer or index",
    "arith.extsi %i : i32 to i16": "the result must be wider",
    "arith.bitcast %f : f32 to i64": "the widths must be equal",
    "arith.index_cast %i : i32 to i64": "one side must be index",
    f"arith.fptosi %v : {V} to vector<2xi32>": "the shape must stay the same",
    "arith.constant 1 : si32": "must give a signless integer",
    f"math.fpowi %v, %i : {V}, i32": "exponent must be (vector<4xi32>)",
    "complex.constant [1.0, 2.0] : complex<f32>": "needs two numbers of type f32",
    "call @missing() : () -> ()": "@missing, which is no func.func",
    "call @f(%f) : (f32) -> ()": "operands for @f must be",
    "cf.br ^next(%f : f32) ^next(%x: i32):": "operands for successor #0 must be (i32), not (f32)",
    "%0 = arith.negf %1 : f32 %1 = arith.negf %f : f32": "not defined on every path",
    "%0 = scf.if %b -> f32 { scf.yield %f : f32 }": "needs an else region",
    "%0 = scf.for %j = %n to %n step %n iter_args(%x = %f) -> f32 { scf.yield %i : i32 }": "operands must be (f32), not (i32)",
    "scf.while : () -> () { scf.yield } do { scf.yield }": "use 'scf.condition'",
    "scf.index_switch %n case 1 { scf.yield } case 1 { scf.yield } default { }": "the same case twice",
    "affine.apply affine_map<(d0)[s0] -> (d0 + s0)>(%n)": "needs 2 operands",
    f"affine.load %m[%n] : {M}": "needs 2 indices",
    f"memref.load %m[%n] : {M}": "needs 2 indices",
    "memref.alloc() : memref<?xf32>": "needs 1 dynamic sizes",
    f"memref.atomic_rmw addi %f, %m[%n, %n] : (f32, {M}) -> f32": "cannot apply 'addi' to f32",
    f"memref.subview %m[1, 0] [2, 6] [1, 1] : {M} to memref<2x6xf32>": "gives the layout strided<[6, 1], offset: 6>",
    f"memref.cast %m : {M} to memref<4x6xf32, strided<[7, 1]>>": "gives the layout strided<[6, 1]>",
    f"%0 = memref.subview %m[0, 0] [4, 2] [1, 1] : {M} to memref<4x2xf32, strided<[6, 1]>> memref.collapse_shape %0 [[0, 1]] : memref<4x2xf32, strided<[6, 1]>> into memref<8xf32>": "not contiguous",
    f"memref.subview %m[%n, 0] [2, 6] [1, 1] : {M} to memref<2x6xf32>": "gives the layout strided<[6, 1], offset: ?>",
    f"%0 = memref.transpose %m (i, j) -> (j, i) : {M} to memref<6x4xf32, strided<[1, 6]>> vector.load %0[%n, %n] : memref<6x4xf32, strided<[1, 6]>>, {V}": "needs a stride of 1",
    f"%k = vector.create_mask %n : vector<2xi1> vector.mask %k {{ vector.reduction <add>, %v : {V} into f32 }} : vector<2xi1> -> f32": "the mask must be vector<4xi1>",
    "memref.get_global @f : memref<1xf32>": "no memref.global",
    f"tensor.extract_slice %t[3, 0] [2, 6] [1, 1] : {T} to tensor<2x6xf32>": "out of bounds in dimension 0",
    f"tensor.extract_slice %t[0, 0] [2, 6] [1, 1] : {T} to tensor<6xf32>": "does not fit tensor<6xf32>",
    f"tensor.collapse_shape %t [[0, 1]] : {T} into tensor<25xf32>": "dimension 0 of tensor<25xf32> does not match",
    f"tensor.collapse_shape %t [[1, 0]] : {T} into tensor<24xf32>": "in order",
    f"tensor.concat dim(0) %t, %t : ({T}, {T}) -> tensor<8x7xf32>": "do not make up dimension 1",
    f"tensor.pad %t low[1, 0] high[1, 0] {{ ^bb0(%x: index, %y: index): tensor.yield %f : f32 }} : {T} to {T}": "gives tensor<6x6xf32>",
    f"linalg.matmul ins(%t, %t : {T}, {T}) outs(%t : {T}) -> {T}": "dimension 0 of operand #1 is 4, but must equal dimension 1 of operand #0, which is 6",
    f"linalg.conv_2d ins(%t, %t : {T}, {T}) outs(%t : {T}) -> {T}": "is 4, but is indexed at 6",
    f"linalg.copy ins(%t : {T}) outs(%m : {M})": "either tensors or memrefs",
    f"linalg.add ins(%t : {T}) outs(%t : {T}) -> {T}": "needs 2 inputs",
    f"linalg.transpose ins(%t : {T}) outs(%t : {T}) permutation = [0, 0]": "needs a permutation",
    "linalg.index 0 : index": "inside a structured linalg op",
    f"vector.extract %v[4] : f32 from {V}": "index 4, which is outside",
    f"vector.shuffle %v, %v [8] : {V}, {V}": "indices below 8",
    f"vector.broadcast %v : {V} to vector<4x2xf32>": "cannot broadcast",
    f"vector.reduction <xor>, %v : {V} into f32": "cannot combine f32 by 'xor'",
    f"vector.transfer_read %m[%n], %f : {M}, {V}": "needs 2 indices",
    "gpu.subgroup_reduce add %f cluster(size = 3) : (f32) -> f32": "power of two",
    "gpu.launch_func @m::@k blocks in (%n, %n, %n) threads in (%n, %n, %n)": "gpu.container_module",
}


def program(fault):
    return f"func.func @f({ARGUMENTS}) {{ {fault} return }}\n"


@pytest.mark.parametrize("fault", FAULTS)
def test_refused_with_its_rule(fault):
    with pytest.raises(InvalidError) as caught:
        parse(program(fault))
    assert FAULTS[fault] in caught.value.message


def test_mlir_refuses_them_too():
    text = SEPARATOR.join(map(program, FAULTS))
    command = [tool("mlir-opt-22"), "--split-input-file"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert "func.func" not in done.stdout
    assert done.stderr.count("error: ") >= len(FAULTS)
