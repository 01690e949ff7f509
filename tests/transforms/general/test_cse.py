import pytest

from support.mlir_text import transformed

ADD, LOAD = "arith.addi %x, %y : i32", "memref.load %m[] : memref<i32>"


def mapped(body):
    return f"linalg.map ins(%t : tensor<4xi32>) outs(%t : tensor<4xi32>) (%p: i32, %o: i32) {{ %q = {body} : i32 linalg.yield %q : i32 }}"


def use(name, type_="i32"):
    return f'"my.use"(%{name}) : ({type_}) -> ()'


def pair(first, second, between="", type_="i32"):
    return f'%0 = {first} {between} %1 = {second} "my.use"(%0, %1) : ({type_}, {type_}) -> ()'


CASES = {
    "same": (pair(ADD, ADD), "arith.addi", 1),
    "commuted": (pair(ADD, "arith.addi %y, %x : i32"), "arith.addi", 1),
    "not commutative": (
        pair("arith.subi %x, %y : i32", "arith.subi %y, %x : i32"),
        "arith.subi",
        2,
    ),
    "other flags": (pair(ADD, "arith.addi %x, %y overflow<nsw> : i32"), "arith.addi", 2),
    "signed zeros": (
        pair("arith.constant 0.0 : f32", "arith.constant -0.0 : f32", type_="f32"),
        "arith.constant",
        2,
    ),
    "loads": (pair(LOAD, LOAD), "memref.load", 1),
    "loads across a store": (
        pair(LOAD, LOAD, "scf.if %b { memref.store %x, %m[] : memref<i32> }"),
        "memref.load",
        2,
    ),
    "loads across a barrier": (pair(LOAD, LOAD, "gpu.barrier"), "memref.load", 2),
    "allocations": (
        pair(*["memref.alloc() : memref<i32>"] * 2, type_="memref<i32>"),
        "memref.alloc",
        2,
    ),
    "dominating region": (
        f"%0 = {ADD} {use(0)} scf.if %b {{ %1 = {ADD} {use(1)} }}",
        "arith.addi",
        1,
    ),
    "sibling regions": (
        f"scf.if %b {{ %0 = {ADD} {use(0)} }} else {{ %1 = {ADD} {use(1)} }}",
        "arith.addi",
        2,
    ),
    "dominating block": (f"%0 = {ADD} {use(0)} cf.br ^a ^a: %1 = {ADD} {use(1)}", "arith.addi", 1),
    "one path only": (
        f"cf.cond_br %b, ^a, ^b ^a: %0 = {ADD} {use(0)} cf.br ^b ^b: %1 = {ADD} {use(1)}",
        "arith.addi",
        2,
    ),
    "subgroup ops across control flow": (
        f"%0 = gpu.subgroup_reduce add %x : (i32) -> i32 {use(0)} scf.if %b {{ %1 = gpu.subgroup_reduce add %x : (i32) -> i32 {use(1)} }}",
        "gpu.subgroup_reduce",
        2,
    ),
    "equal bodies": (
        pair(*[mapped("arith.subi %p, %x")] * 2, type_="tensor<4xi32>"),
        "linalg.map",
        1,
    ),
    "different bodies": (
        pair(mapped("arith.subi %p, %x"), mapped("arith.subi %o, %x"), type_="tensor<4xi32>"),
        "linalg.map",
        2,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_ops_left(case):
    body, name, count = CASES[case]
    text = f"func.func @f(%x: i32, %y: i32, %b: i1, %m: memref<i32>, %t: tensor<4xi32>) {{ {body} return }}"
    assert sum(op.name == name for op in transformed(text, "cse").walk()) == count
