"""How kernels take their arguments, and launches at and past the device's limits."""

import re
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

import spirvana
from spirvana.lowering.kernel import lower_kernel
from spirvana.target import profile
from support.kernels import assembly, build, kernel

ONE = (1, 1, 1)


def abi_of(source):
    [function] = [op for op in spirvana.parse(source).walk() if op.name == "gpu.func"]
    return lower_kernel(function, split_grid=False).abi


SCALARS = {"i1": np.bool_(True), "i8": np.int8(-7), "i64": np.int64(-(2**40) - 1), "f16": np.float16(1.5), "i16": np.int16(-300), "bf16": ml_dtypes.bfloat16(-2.5), "f32": np.float32(0.1)}  # fmt: skip


@pytest.mark.parametrize("target", ["vulkan1.2", "phone"])
@pytest.mark.parametrize("room", [128, 24])
def test_scalars_arrive_in_push_constants_or_in_the_spill_buffer(target, room, device):
    arguments = ", ".join(f"%x_{name}: {name}, %m_{name}: memref<{name}>" for name in SCALARS)
    body = "\n".join(f"memref.store %x_{name}, %m_{name}[] : memref<{name}>" for name in SCALARS)
    program = build(
        kernel(arguments, body), device, replace(profile(target), max_push_constant_size=room)
    )
    assert any(slot.spilled for slot in program.kernels[0].slots) == (room == 24)
    cells = [np.zeros((), value.dtype) for value in SCALARS.values()]
    program(*(x for pair in zip(SCALARS.values(), cells, strict=True) for x in pair), grid=ONE)
    assert cells == list(SCALARS.values())


def test_only_the_sizes_and_strides_in_use_take_a_slot():
    strided = "memref<?x?xf32, strided<[?, 1], offset: ?>>"
    body = f"""
      %x = memref.load %a[%tid, %tid, %tid] : memref<?x?x4xf32>
      memref.store %x, %b[%tid, %tid] : {strided}"""
    abi = abi_of(kernel(f"%a: memref<?x?x4xf32>, %n: i32, %b: {strided}, %c: memref<?xf32>", body))
    assert [(s.role, s.argument, s.axis, s.offset) for s in abi.slots] == [("scalar", 1, 0, 0), ("size", 0, 1, 4), ("offset", 2, 0, 8), ("stride", 2, 0, 12)]  # fmt: skip
    assert [(b.set, b.binding, b.reads, b.writes) for b in abi.bindings] == [(0, 0, True, False), (0, 2, False, True), (0, 3, False, False)]  # fmt: skip


def test_the_abi_attribute_places_buffers_and_scalars(device):
    arguments = """
      %scale: f32 {spirv.interface_var_abi = #spirv.interface_var_abi<(1, 2), StorageBuffer>},
      %a: memref<6xf32, #spirv.storage_class<Uniform>> {spirv.interface_var_abi = #spirv.interface_var_abi<(0, 2)>},
      %out: memref<6xf32>"""
    body = """
      %x = memref.load %a[%tid] : memref<6xf32, #spirv.storage_class<Uniform>>
      %y = arith.mulf %x, %scale : f32
      memref.store %y, %out[%tid] : memref<6xf32>"""
    source = kernel(arguments, body, (6, 1, 1))
    assert [(b.set, b.binding, b.kind) for b in abi_of(source).bindings] == [(1, 2, "storage"), (0, 2, "uniform"), (0, 3, "storage")]  # fmt: skip
    out = np.zeros(6, np.float32)
    build(source, device)(2.0, np.arange(6, dtype=np.float32), out, grid=ONE)
    assert out.tolist() == [0, 2, 4, 6, 8, 10]


@pytest.mark.parametrize("target", ["vulkan1.1", "vulkan1.3"])
def test_the_interface_names_what_only_a_callee_touches(target):
    beside = "func.func @row() -> index { %y = gpu.thread_id y\n return %y : index }"
    body = "%y = func.call @row() : () -> index\nmemref.store %y, %a[%y] : memref<4xindex>"
    text = assembly(kernel("%a: memref<4xindex>", body, beside=beside), target)
    [entry] = [line for line in text.splitlines() if "OpEntryPoint" in line]
    version = re.search(r"Version: (\S+)", text)[1]
    assert "LocalInvocation" in entry and "OpFunctionCall" in text
    assert ("%arg0" in entry) == (version >= "1.4")


LAUNCH = """
func.func @main(%out: memref<?x?x4xi32>, %threads: index, %blocks: index) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %blocks, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %threads, %sz = %c1) {
    %c0 = arith.constant 0 : index
    %global = gpu.global_id y
    %ids = vector.from_elements %by, %gy, %sy, %global : vector<4xindex>
    %words = arith.index_cast %ids : vector<4xindex> to vector<4xi32>
    vector.store %words, %out[%by, %ty, %c0] : memref<?x?x4xi32>, vector<4xi32>
    gpu.terminator
  }
  return
}"""


@pytest.mark.parametrize(("threads", "blocks"), [(3, 2), (5, 1), (1, 70000)])
def test_a_launch_sets_the_workgroup_size_and_may_pass_the_grid_limit(threads, blocks, device):
    out = np.zeros((blocks, threads, 4), np.int32)
    build(LAUNCH, device)(out, threads, blocks)
    block, thread = np.indices((blocks, threads))
    expected = np.stack(np.broadcast_arrays(block, blocks, threads, block * threads + thread), -1)
    np.testing.assert_array_equal(out, expected)


def test_a_launch_that_fits_takes_no_grid_slots():
    source = LAUNCH.replace("= %blocks", "= %c1")
    assert not any(slot.role != "argument" for slot in build(source).kernels[0].slots)


def test_one_buffer_passed_twice_is_aliased():
    launch = """
      func.func @host(%a: memref<4xf32>) {
        %c1 = arith.constant 1 : index
        gpu.launch_func @kernels::@main blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%a : memref<4xf32>, %a : memref<4xf32>)
        return
      }"""
    source = kernel(
        "%a: memref<4xf32>, %b: memref<4xf32>",
        "memref.copy %a, %b : memref<4xf32> to memref<4xf32>",
    )
    assert (
        assembly(
            source.replace("@main", "@copy")[:-1] + launch.replace("@main", "@copy") + "}"
        ).count("Aliased")
        == 2
    )


RECURSIVE = "func.func @f() { func.call @f() : () -> ()\n return }"


@pytest.mark.parametrize(
    ("source", "culprit", "reason"),
    [
        (kernel("", "func.call @f() : () -> ()", beside=RECURSIVE), "func.func @f", "forbids recursion"),
        (kernel("", "func.call @f() : () -> ()", beside="func.func private @f()"), "func.call", "@f has no body"),
        (kernel("", "%m = memref.alloca(%tid) : memref<?xf32>"), "memref.alloca", "must be a constant"),
        (kernel("%x: i64", 'gpu.printf "%ld", %x : i64'), "gpu.printf", "capability Int64"),
        (kernel("%x: f32", "%y = gpu.subgroup_reduce add %x : (f32) -> f32"), "gpu.subgroup_reduce", "GroupNonUniformArithmetic"),
        (kernel("%x: f80", ""), "gpu.func", "f80"),
        (kernel("%a: memref<i64>, %x: i64", "memref.atomic_rmw addi %x, %a[] : (i64, memref<i64>) -> i64"), "atomic_rmw", "Int64Atomics"),
        (kernel("", "%x = gpu.cluster_id x"), "gpu.cluster_id", "no such operation"),
        (kernel("", "", (64, 4, 1)), "gpu.func", "256 invocations in a workgroup, and the target allows 128"),
        (kernel("", "", memory="workgroup(%t: memref<5000xf32, 3>)"), "gpu.func", "20000 bytes of workgroup memory"),
        (kernel("%a: memref<4xf32, affine_map<(i) -> (i mod 2)>>", ""), "gpu.func", "not a set of strides"),
        (kernel("%a: memref<65536x65536xi8>", ""), "gpu.func", "too large for an index of 32 bits"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)  # fmt: skip
def test_what_cannot_be_lowered_is_reported_at_its_line(source, culprit, reason):
    line = 1 + source[: source.index(culprit)].count("\n")
    with pytest.raises(spirvana.UnsupportedError, match=rf":{line}:\d+: error: .*{reason}"):
        build(source, target="phone")


def test_calls_cannot_nest_without_bound():
    chain = [
        f"func.func @f{i}() {{ func.call @f{i + 1}() : () -> ()\n return }}" for i in range(300)
    ]
    beside = "\n".join([*chain, "func.func @f300() { return }"])
    with pytest.raises(spirvana.UnsupportedError, match="nest more than 256 deep"):
        build(kernel("", "func.call @f0() : () -> ()", beside=beside))


@pytest.mark.parametrize("target", ["vulkan1.2", "phone"])
@pytest.mark.parametrize(
    ("type", "conversion", "result", "value"),
    [
        ("f32", "extf", "f64", np.float64(-2.5)),
        ("f16", "extf", "f32", np.float32(-2.5)),
        ("i3", "extsi", "i32", np.int32(-4)),
        ("i12", "extsi", "i32", np.int32(-2000)),
        ("i24", "extui", "i32", np.int32(2**24 - 1)),
        ("i40", "extsi", "i64", np.int64(-(2**39))),
    ],
)
def test_a_scalar_argument_can_be_widened(type, conversion, result, value, target, device):
    body = (
        f"%y = arith.{conversion} %x : {type} to {result}\nmemref.store %y, %m[] : memref<{result}>"
    )
    cell = np.zeros_like(value)
    build(kernel(f"%x: {type}, %m: memref<{result}>", body), device, target)(value, cell, grid=ONE)
    assert cell == value


def test_lone_invocations_may_repeat_a_write_of_hidden_arithmetic():
    source = """module attributes {gpu.container_module} { gpu.module @kernels {
    gpu.func @main(%x: i64, %m: memref<i64>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
      %y = arith.addi %x, %x : i64
      memref.store %y, %m[] : memref<i64>
      gpu.return } } }"""
    assert "NumWorkgroups" in assembly(source, "vulkan1.2")
    cell = np.zeros((), np.int64)
    build(source, "sim")(21, cell, grid=(3, 1, 1))
    assert cell == 42


@pytest.mark.parametrize("target", ["phone", "vulkan1.3"])
def test_printf_is_a_debug_printf_with_narrow_numbers_promoted(target):
    source = kernel("%x: f16, %n: i8", 'gpu.printf "%f %d\\n", %x, %n : f16, i8')
    assert 'OpString "%f %d' in assembly(source, target)
    [call] = [
        op
        for op in spirvana.deserialize(build(source, target=target).kernels[0].spirv).walk()
        if "DebugPrintf" in op.name
    ]
    assert [str(value.type) for value in call.operands[1:]] == ["f32", "i32"]


def test_a_kernel_may_ask_for_an_index_of_64_bits():
    body = "%p = arith.muli %n, %n : index  %w = arith.index_cast %p : index to i64  memref.store %w, %x[] : memref<i64>"
    source = kernel("%x: memref<i64>, %n: index", body)
    source = source.replace("known_block_size", "spirvana.index_width = 64, known_block_size")
    x = np.zeros((), np.int64)
    build(source, spirvana.device("sim"))(x, 3_000_000, grid=(1, 1, 1))
    assert x == 9 * 10**12
    with pytest.raises(spirvana.UnsupportedError, match="Int64"):
        build(source, target="phone")
    with pytest.raises(spirvana.UnsupportedError, match="cannot take memref<4xindex>"):
        build(source.replace("%n: index", "%n: index, %m: memref<4xindex>"))
