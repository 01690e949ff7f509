"""The shortest kernels on which a driver gave wrong values. Most pass anyhow on other drivers."""

import re

import numpy as np
import pytest

import spirvana
from support import number_reference as reference
from support.elementwise import cross
from support.number_reference import BF16, F16, F32, F64, I1, I8, I16, I32, I64, Integer, Real
from support.oracles import spirv_val

I3, I42 = Integer(3), Integer(42)
WORKGROUP = 64

# Each case makes %r of %a. $S and $R are their types, and `#n` is the constant n of type $S.
CASES = {
    "comparison of a doubled i64": (I64, I1, "%x = arith.addi %a, %a : $S; %r = arith.cmpi slt, %x, #4294967296 : $S", lambda a: I64.signed(2 * a % 2**64) < 2**32),
    "comparison of an odd width": (I42, I1, "%r = arith.cmpi sgt, %a, #26 : $S", lambda a: a > 26),
    "comparison after a conversion": (I42, I1, "%x = arith.sitofp %a : $S to $f32; %k = arith.sitofp #-256 : $S to $f32; %r = arith.cmpf ult, %x, %k : $f32", lambda a: a < -256),
    "comparison of an extended i32": (I32, I1, "%x = arith.extsi %a : $S to $i64; %k = arith.extsi #5 : $S to $i64; %r = arith.cmpi slt, %x, %k : $i64", lambda a: a < 5),
    "conditional step in i64": (I64, I64, "%p = arith.cmpi ne, %a, #0 : $S; %x = arith.subi %a, #1 : $S; %r = arith.select %p, %x, %a : $i1, $S", lambda a: np.where(a != 0, a - 1, a)),
    "parity of a rounded quotient": (I64, I1, "%x = arith.ceildivsi %a, #25 : $S; %r = arith.trunci %x : $S to $R", lambda a: -(-a // 25)),
    "parity of a large remainder": (I64, I1, "%x = arith.remui %a, #-8193448510231 : $S; %r = arith.trunci %x : $S to $R", lambda a: a % 2**64 % (2**64 - 8193448510231)),
    "extension shifted by 31": (I8, I64, "%x = arith.extsi %a : $S to $R; %k = arith.extsi #31 : $S to $R; %r = arith.shli %x, %k : $R", lambda a: a << 31),
    "extension by way of i33": (I16, I64, "%x = arith.extsi %a : $S to $i33; %r = arith.extsi %x : $i33 to $R", lambda a: a),
    "magnitude of the least i8": (I8, F32, "%x = math.absi %a : $S; %r = arith.uitofp %x : $S to $R", lambda a: abs(a)),
    "magnitude spelled out": (I16, I32, "%p = arith.cmpi slt, %a, #0 : $S; %n = arith.subi #0, %a : $S; %x = arith.select %p, %n, %a : $i1, $S; %r = arith.extsi %x : $S to $R", lambda a: I16.signed(abs(a))),
    "negation of the least i16": (I16, I32, "%x = arith.subi #0, %a : $S; %r = arith.extsi %x : $S to $R", lambda a: I16.signed(-a % 2**16)),
    "negation of the least i3": (I3, I16, "%x = arith.subi #0, %a : $S; %r = arith.extsi %x : $S to $R", lambda a: I3.signed(-a % 8)),
    "product with -1": (I8, I1, "%x = arith.muli %a, #-1 : $S; %r = arith.cmpi slt, %x, #-11 : $S", lambda a: I8.signed(-a % 256) < -11),
    "narrowed negation": (I8, I32, "%z = arith.extsi #0 : $S to $R; %w = arith.extsi %a : $S to $R; %n = arith.subi %z, %w : $R; %x = arith.trunci %n : $R to $S; %r = arith.extsi %x : $S to $R", lambda a: I8.signed(-a % 256)),
    "swapped bytes": (I16, I16, "%x = arith.shli %a, #8 : $S; %y = arith.shrui %a, #8 : $S; %r = arith.ori %x, %y : $S", lambda a: a << 8 | a % 2**16 >> 8),
    "test of a maximum with zero": (I16, I16, "%x = arith.maxsi %a, #0 : $S; %p = arith.cmpi eq, %x, #0 : $S; %r = arith.select %p, #1, %x : $i1, $S", lambda a: np.maximum(a, 1)),
    "two minima in one register": (I16, I16, "%x = arith.minsi #16, %a : $S; %y = math.absi %a : $S; %z = arith.minsi %y, #0 : $S; %r = arith.xori %x, %z : $S", lambda a: np.minimum(a, 16) ^ np.minimum(I16.signed(abs(a)), 0)),
    "unsigned maximum with zero": (I32, I32, "%x = arith.minsi %a, #0 : $S; %r = arith.maxui %x, #0 : $S", lambda a: np.minimum(a, 0)),
    "truth value beside its own test": (I1, I1, "%x = arith.shli %a, #0 : $S; %y = arith.shli %x, #0 : $S; %z = arith.shli %y, #0 : $S; %r = arith.ori %z, %y : $S", lambda a: a),
    "bit count of an i16": (I16, I16, "%r = math.ctpop %a : $S", lambda a: reference.each(int.bit_count)(a % 2**16)),
    "minimum of a minimum": (F16, F16, "%x = arith.minimumf %a, #0.5 : $S; %p = arith.cmpf ole, %x, #0.5 : $S; %r = arith.select %p, %x, #0.5 : $i1, $S", lambda a: np.where(a <= 0.5, a, 0.5)),
    "minimum of a magnitude": (F32, F32, "%x = math.absf %a : $S; %r = arith.minimumf %x, #-0.75 : $S", lambda a: np.where(np.isnan(a), a, -0.75)),
    "maximum beside a NaN": (BF16, BF16, "%p = arith.cmpf ole, %a, #-0.375 : $S; %r = arith.select %p, #-0.375, %a : $i1, $S", lambda a: np.where(a <= -0.375, -0.375, a)),
    "conditional sum with a negated zero": (F32, F32, "%n = arith.negf %a : $S; %p = arith.cmpf ugt, %n, #1.0 : $S; %x = arith.subf %n, #-1.0 : $S; %r = arith.select %p, %x, %n : $i1, $S", lambda a: np.where(-a > 1, 1 - a, -a)),
    "product with a zero in disguise": (F32, F32, "%p = arith.cmpf ogt, #1.0, #2.0 : $S; %z = arith.uitofp %p : $i1 to $S; %r = arith.mulf %z, %a : $S", lambda a: 0 * a),
    "conversion there and back": (F32, F32, "%m = math.absf %a : $S; %p = arith.cmpf olt, %m, #1000.0 : $S; %x = arith.select %p, %a, #0.0 : $i1, $S; %n = arith.fptosi %x : $S to $i32; %r = arith.sitofp %n : $i32 to $S", lambda a: np.where(abs(a) < 1000, np.trunc(a) + 0, 0)),
    "constant NaN against itself": (F64, I1, "%x = arith.remf %a, #0.0 : $S; %y = arith.mulf %x, #23.5 : $S; %r = arith.cmpf une, %y, %y : $S", lambda a: np.ones(a.shape, int)),
}  # fmt: skip

# NVIDIA optimizes a kernel further if it has such a division anywhere.
DIVISION = """%spare = memref.load %other[%id] : memref<?xi64>
%modulus = arith.constant 43 : i64
%rest = arith.remui %spare, %modulus : i64
memref.store %rest, %other[%id] : memref<?xi64>"""


def kernel(source, result, body, lanes, extra):
    def of(type):
        return str(type) if lanes == 1 else f"vector<{lanes}x{type}>"

    def access(verb, memref, type):
        place = f"{memref}[%i] : memref<?x{type}>"
        return f"memref.{verb} {place}" if lanes == 1 else f"vector.{verb} {place}, {of(type)}"

    constants = "\n".join(
        f"%c{number} = arith.constant {number if lanes == 1 else f'dense<{number}>'} : $S"
        for number in sorted(set(re.findall(r"#([-.\d]+)", body)))
    )
    body = constants + "\n" + body.replace("#", "%c").replace(";", "\n")
    body = re.sub(
        r"\$(\w+)", lambda name: of({"S": source, "R": result}.get(name[1], name[1])), body
    )
    return f"""module attributes {{gpu.container_module}} {{ gpu.module @kernels {{
    gpu.func @main(%in: memref<?x{source}>, %out: memref<?x{result}>, %other: memref<?xi64>) kernel attributes {{known_block_size = array<i32: {WORKGROUP}, 1, 1>}} {{
      %id = gpu.global_id x
      %lanes = arith.constant {lanes} : index
      %i = arith.muli %id, %lanes : index
      %a = {access("load", "%in", source)}
      {body}
      {access("store %r,", "%out", result)}
      {extra}
      gpu.return
    }} }} }}"""


@pytest.mark.parametrize("name", CASES)
def test_gives_the_right_value(gpu, name):
    source, result, body, meaning = CASES[name]
    is_real = isinstance(source, Real)
    edges = source.flush(source.edges()) if is_real else source.edges()
    # Each edge value gets each other as its neighbour in a vector.
    pairs = np.stack(cross(edges, edges), axis=1).ravel()
    values = np.resize(pairs, len(pairs) + -len(pairs) % (4 * WORKGROUP))
    expected = result.round(meaning(values if is_real else source.signed(values)))
    for lanes, extra in (1, ""), (1, DIVISION), (4, ""), (2, DIVISION):
        program = spirvana.compile(kernel(source, result, body, lanes, extra), device=gpu)
        spirv_val(program.kernels[0].spirv)
        out, other = np.zeros(len(values), result.dtype), np.ones(len(values), np.int64)
        program(source.store(values), out, other, grid=(len(values) // lanes // WORKGROUP, 1, 1))
        actual = result.load(out)
        np.testing.assert_array_equal(actual, expected, f"{lanes} lanes")
        if isinstance(result, Real):
            assert (np.signbit(actual) == np.signbit(expected))[expected == 0].all()


@pytest.mark.parametrize("order", [(0, 2, 0), (1, 0, 2), (1, 2, 0), (2, 1, 1)])
def test_a_divergent_loop_may_permute_its_values(gpu, order):
    type, memref = "vector<6xi32>", "memref<3x32xvector<6xi32>>"
    loads = "\n".join(
        f"%c{n} = arith.constant {n} : index  %v{n} = memref.load %x[%c{n}, %i] : {memref}"
        for n in range(3)
    )
    stores = "\n".join(f"memref.store %r#{n}, %x[%c{n}, %i] : {memref}" for n in range(3))
    source = f"""module attributes {{gpu.container_module}} {{ gpu.module @kernels {{
    gpu.func @main(%x: {memref}) kernel attributes {{known_block_size = array<i32: 32, 1, 1>}} {{
      %i = gpu.thread_id x
      {loads}
      %r:3 = scf.for %j = %c0 to %i step %c1 iter_args(%a0 = %v0, %a1 = %v1, %a2 = %v2) -> ({type}, {type}, {type}) {{
        scf.yield %a{order[0]}, %a{order[1]}, %a{order[2]} : {type}, {type}, {type}
      }}
      {stores}
      gpu.return
    }} }} }}"""
    x = np.arange(3 * 32 * 6, dtype=np.int32).reshape(3, 32, 6)
    expected = x.copy()
    for trip in range(32):
        expected[:, trip + 1 :] = expected[list(order), trip + 1 :]
    program = spirvana.compile(source, device=gpu)
    spirv_val(program.kernels[0].spirv)
    program(x, grid=(1, 1, 1))
    np.testing.assert_array_equal(x, expected)
