"""What the ops cost, what they ask of the target, and what is refused."""

import re
from collections import Counter

import pytest

import spirvana
from spirvana.target import profile
from support.oracles import spirv_dis, spirv_val

PLUMBING = re.compile(r"Op(Line|AccessChain|Load|Store|Label|Return|Function|Bitcast|Composite)")
MATMUL = """{indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>], iterator_types = ["parallel", "parallel", "reduction"]}"""
UNKNOWN_ZERO = {"FindUMsb": 1, "OpShiftRightLogical": 1, "OpISub": 1}  # Once in a kernel.
PLAIN = profile("h100").replace(quirks=frozenset())


def compiled(body, type, target="h100"):
    """The disassembly of a kernel that makes %r of %a and %b."""
    text = f"""module attributes {{gpu.container_module}} {{ gpu.module @m {{
    gpu.func @main(%x: memref<{type}>, %y: memref<{type}>) kernel attributes {{known_block_size = array<i32: 1, 1, 1>}} {{
    %a = memref.load %x[] : memref<{type}>  %b = memref.load %y[] : memref<{type}>
    {body.replace("$T", type)}
    memref.store %r, %x[] : memref<{type}>
    gpu.return }} }} }}"""
    binary = spirvana.compile(text, target=target).kernels[0].spirv
    spirv_val(binary)
    return spirv_dis(binary)


def instructions(body, type, target="h100"):
    """How often each computing instruction occurs in the whole kernel."""
    code = compiled(body, type, target).partition("OpFunction ")[2]
    names = re.findall(r"OpExtInst \S+ \S+ (\w+)|(Op\w+)", code)
    return Counter(extended or core for extended, core in names if not PLUMBING.match(core))


@pytest.mark.parametrize(
    ("body", "type", "expected"),
    [
        ("%r = math.fma %a, %b, %a : $T", "f32", {"Fma": 1}),
        ("%r = vector.fma %a, %b, %a : $T", "vector<4xf32>", {"Fma": 1}),
        ("%r = arith.addf %a, %b : $T", "vector<4xf32>", {"OpFAdd": 1}),
        ("%k = arith.constant 3.0 : $T %r = arith.divf %a, %k fastmath<arcp> : $T", "f32", {"OpFMul": 1}),
        ("%r = math.exp %a fastmath<afn> : $T", "f32", {"Exp": 1}),
        ("%r = arith.maximumf %a, %b fastmath<fast> : $T", "f32", {"FMax": 1}),
        ("%k = arith.constant 0.0 : $T %r = arith.maximumf %a, %k : $T", "f32", {"OpFOrdLessThanEqual": 1, "OpSelect": 1, "OpBitwiseXor": 1, **UNKNOWN_ZERO}),
        ("%k = arith.constant 7 : $T %r = arith.divui %a, %k : $T", "i32", {"OpUDiv": 1}),
        ("%k = arith.constant 8 : $T %r = arith.remui %a, %k : $T", "i32", {"OpBitwiseAnd": 1}),
        ("%h = vector.bitcast %a : $T to vector<8xbf16> %r = vector.bitcast %h : vector<8xbf16> to $T", "vector<4xi32>", {}),
    ],
)  # fmt: skip
def test_short_forms(body, type, expected):
    assert instructions(body, type) == expected


@pytest.mark.parametrize(
    ("op", "plain", "with_workarounds"),
    [("math.exp %a", 10, 10), ("math.erf %a", 26, 31), ("math.tanh %a", 24, 29), ("math.rsqrt %a", 8, 12), ("math.sqrt %a", 12, 16), ("arith.divf %a, %b", 28, 28), ("arith.maximumf %a, %b", 7, 11)],
)  # fmt: skip
def test_the_ops_of_memory_bound_kernels_are_short_and_straight(op, plain, with_workarounds):
    for target, most in ((PLAIN, plain), ("h100", with_workarounds)):
        counts = instructions(f"%r = {op} : $T", "f32", target)
        assert counts.total() <= most
        assert not any("Branch" in name for name in counts)


@pytest.mark.parametrize("type", ["f32", "vector<4xf32>"])
def test_the_work_of_a_softmax_on_each_element_hides_nothing(type):
    body = "%d = arith.subf %a, %b : $T %e = math.exp %d : $T %r = arith.divf %e, %b : $T"
    assert "NumWorkgroups" not in compiled(body, type)


@pytest.mark.parametrize("type", ["f32", "f16", "bf16"])
@pytest.mark.parametrize("op", ["arith.divf %a, %b", "arith.divf %a, %b fastmath<arcp>", "math.sqrt %a", "math.tanh %a"])  # fmt: skip
def test_a_gpu_gets_no_division_instruction(op, type):
    assert "OpFDiv" not in compiled(f"%r = {op} : $T", type)


def test_elsewhere_a_rough_division_is_one_instruction():
    assert instructions("%r = arith.divf %a, %b fastmath<arcp> : $T", "f32", "vulkan1.3") == {
        "OpFDiv": 1
    }


def test_only_computed_halves_are_guarded_before_widening():
    widening = "%w = arith.extf {} : f16 to f32 %s = arith.addf %w, %w : f32 %r = arith.truncf %s : f32 to f16"
    assert "OpBitwiseOr" not in compiled(widening.format("%a"), "f16")
    assert "OpBitwiseOr" in compiled("%n = math.exp %a : f16 " + widening.format("%n"), "f16")


def test_contraction_needs_permission():
    body = "%p = arith.mulf %a, %b {0} : $T %r = arith.addf %p, %a {0} : $T"
    assert compiled(body.format(""), "f32").count("NoContraction") == 2
    assert "NoContraction" not in compiled(body.format("fastmath<contract>"), "f32")


def test_float_controls_follow_the_target():
    body = "%r = arith.addf %a, %b : $T"
    assert "SignedZeroInfNanPreserve 32" in compiled(body, "f32")
    assert "RoundingModeRTE 16" in compiled(body, "f16")
    assert "RoundingModeRTE 64" not in compiled(body, "f16")  # A device without f64 lacks the mode.
    assert "SignedZeroInfNanPreserve" not in compiled(body, "f32", "phone")
    assert "SignedZeroInfNanPreserve" not in compiled("%r = arith.addi %a, %b : $T", "i32")


def test_a_truncated_constant_needs_no_doubles():
    body = "%k = arith.constant 0.25 : f64 %e = arith.truncf %k : f64 to f32 %r = arith.addf %a, %e : f32"
    assert "OpConstant %float 0.25" in compiled(body, "f32", "phone")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("%d = arith.fptosi %a : f32 to i128 %r = arith.sitofp %d : i128 to f32", "i128"),
        ("%d = arith.extf %a : f32 to f80 %r = arith.truncf %d : f80 to f32", "f80"),
        ("%i = arith.constant 4294967296 : index %n = arith.index_cast %i : index to i64 %r = arith.sitofp %n : i64 to f32", "index of 32 bits"),
        ("%v = vector.broadcast %a : f32 to vector<[4]xf32> %r = vector.extract %v[0] : f32 from vector<[4]xf32>", "scalable"),
        ("%v = vector.broadcast %a : f32 to vector<1000000x1000000xf32> %r = vector.extract %v[0, 0] : f32 from vector<1000000x1000000xf32>", "elements"),
        (f"%v = vector.broadcast %a : f32 to vector<65x65xf32> %p = vector.contract {MATMUL} %v, %v, %v : vector<65x65xf32>, vector<65x65xf32> into vector<65x65xf32> %r = vector.extract %p[0, 0] : f32 from vector<65x65xf32>", "tile it"),
    ],
)  # fmt: skip
def test_refusals_give_the_line_and_reason(body, reason):
    with pytest.raises(spirvana.UnsupportedError, match=rf"(?s):4:\d+.*{reason}"):
        compiled(body, "f32", "phone")


@pytest.mark.parametrize(
    ("body", "type", "avoided"),
    [
        ("%r = arith.ceildivui %a, %b : $T", "vector<2xi64>", "OpUDiv"),
        ("%r = arith.divsi %a, %b : $T", "vector<2xi64>", "OpSDiv"),
        ("%r = arith.remui %a, %b : $T", "vector<2xi64>", "OpUMod"),
        ("%r = arith.negf %a : $T", "f32", "OpFNegate"),
        ("%i = arith.fptoui %a : $T to i64 %r = arith.uitofp %i : i64 to $T", "f32", "OpConvertFToU %ulong"),
    ],
)  # fmt: skip
def test_forms_that_nvidias_driver_gets_wrong_are_avoided(body, type, avoided):
    assert avoided not in compiled(body, type)


@pytest.mark.parametrize(
    ("body", "type", "instruction"),
    [
        ("%r = math.ctpop %a : $T", "i16", "OpBitCount"),
        ("%r = math.absi %a : $T", "i8", "OpISub %uchar"),
        ("%k = arith.constant 1 : $T %r = arith.addi %a, %k : $T", "i64", "OpIAdd %ulong"),
        ("%k = arith.constant -1 : $T %r = arith.muli %a, %k : $T", "i32", "OpIMul"),
        ("%k = arith.constant -3 : $T %r = arith.remui %a, %k : $T", "i64", "OpUMod"),
        ("%k = arith.constant dense<0> : $T %r = arith.maxsi %a, %k : $T", "vector<2xi16>", "OpSGreaterThan"),
        ("%k = arith.constant 8 : $T %r = arith.shli %a, %k : $T", "i16", "OpShiftLeftLogical"),
        ("%p = arith.xori %a, %b : $T %n = arith.trunci %p : $T to i8 %r = arith.extsi %n : i8 to $T", "i32", "OpUConvert %uchar"),
        ("%p = arith.cmpf olt, %a, %b : $T %r = arith.select %p, %a, %b : $T", "f32", "OpFOrdLessThan"),
    ],
)  # fmt: skip
def test_an_operand_is_hidden_where_nvidias_driver_would_rewrite_wrongly(body, type, instruction):
    code = compiled(body, type)
    assert "NumWorkgroups" in code
    hidden = set(re.findall(r"(%\d+) = OpBitwise(?:Or|Xor)", code))
    hidden |= {to for to, of in re.findall(r"(%\d+) = OpBitcast \S+ (%\d+)", code) if of in hidden}
    (operands,) = re.findall(rf"{instruction} (.*)", code)
    assert hidden & set(operands.split())


def test_common_integer_code_hides_nothing():
    body = "%p = arith.muli %a, %b : $T %q = arith.subi %p, %a : $T %z = arith.shli %q, %b : $T %r = arith.minsi %z, %a : $T"
    assert "NumWorkgroups" not in compiled(body, "i32")
