"""Parallel loops on the host become launches; inside a kernel they share or repeat its threads."""

import numpy as np
import pytest

import spirvana
from support.kernels import build, kernel
from support.oracles import mlir_opt

CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(4))
MARK = """
  %old = memref.load %a[%i, %j] : memref<?x?xi32>
  %sum = arith.addi %i, %j : index
  %mark = func.call @successor(%sum) : (index) -> i32
  %new = arith.addi %old, %mark : i32
  memref.store %new, %a[%i, %j] : memref<?x?xi32>"""
SUCCESSOR = """func.func private @successor(%n: index) -> i32 {
  %one = arith.constant 1 : i32
  %x = arith.index_cast %n : index to i32
  %y = arith.addi %x, %one : i32
  return %y : i32 }"""

LOOPS = {
    "parallel": f"scf.parallel (%i, %j) = (%c1, %c0) to (%m, %n) step (%c2, %c3) {{ {MARK} }}",
    "nested": f"scf.parallel (%i) = (%c1) to (%m) step (%c2) {{ scf.forall (%j) = (0) to (%n) step (3) {{ {MARK} }} }}",
    "affine": f"affine.parallel (%i, %j) = (1, 0) to (symbol(%m), symbol(%n)) step (2, 3) {{ {MARK} }}",
    "blocks": f"scf.forall (%i) = (1) to (%m) step (2) {{ scf.forall (%j) = (0) to (%n) step (3) {{ {MARK} }} {{mapping = [#gpu.thread<y>]}} }} {{mapping = [#gpu.block<x>]}}",
    "linear": f"scf.forall (%i, %j) = (1, 0) to (%m, %n) step (2, 3) {{ {MARK} }} {{mapping = [#gpu.block<linear_dim_1>, #gpu.block<linear_dim_0>]}}",
}  # fmt: skip


def host(loop):
    return f"""{SUCCESSOR}
      func.func @main(%a: memref<?x?xi32>) {{ {CONSTANTS}
        %m = memref.dim %a, %c0 : memref<?x?xi32>
        %n = memref.dim %a, %c1 : memref<?x?xi32>
        {loop}
        return }}"""


@pytest.mark.parametrize("name", LOOPS)
def test_each_iteration_runs_once_in_one_launch(name, device):
    program = build(host(LOOPS[name]), device)
    assert len(program.kernels) == 1
    for shape in ((7, 500), (1, 5)):
        a, expected = np.zeros(shape, np.int32), np.zeros(shape, np.int32)
        expected[1::2, ::3] = (np.indices(shape).sum(0) + 1)[1::2, ::3]
        program(a)
        np.testing.assert_array_equal(a, expected)


REDUCTION = """
  %n = memref.dim %a, %c0 : memref<?xi32>
  %five = arith.constant 5 : i32
  %r:2 = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%five, %five) -> (i32, i32) {
    %x = memref.load %a[%i] : memref<?xi32>
    scf.reduce(%x, %x : i32, i32) {
    ^bb0(%p: i32, %q: i32):
      %s = arith.addi %p, %q : i32
      scf.reduce.return %s : i32
    }, {
    ^bb0(%p: i32, %q: i32):
      %s = arith.maxsi %p, %q : i32
      scf.reduce.return %s : i32
    }
  }
  memref.store %r#0, %out[%c0] : memref<2xi32>
  memref.store %r#1, %out[%c1] : memref<2xi32>"""
ARGUMENTS = "%a: memref<?xi32>, %out: memref<2xi32>"
HOST_REDUCTION = f"func.func @main({ARGUMENTS}) {{ {CONSTANTS} {REDUCTION}\n return }}"


@pytest.mark.parametrize(("on_host", "counts"), [(True, [0, 1, 300, 40001]), (False, [0, 9])])
def test_reductions_count_the_initial_value_once(on_host, counts, device):
    program = build(HOST_REDUCTION if on_host else kernel(ARGUMENTS, REDUCTION), device)
    for count in counts:
        a, out = (
            np.random.default_rng(count).integers(-999, 999, count, np.int32),
            np.zeros(2, np.int32),
        )
        program(a, out, **({} if on_host else {"grid": (1, 1, 1)}))
        assert out.tolist() == [a.sum() + 5, a.max(initial=5)]


@pytest.mark.parametrize(
    "source", [*map(host, LOOPS.values()), HOST_REDUCTION], ids=[*LOOPS, "reduction"]
)
def test_the_prepared_module_is_valid_mlir(source):
    module = spirvana.parse(source)
    spirvana.run_passes(module, "lower-affine,convert-parallel-loops-to-gpu,gpu-kernel-outlining")
    printed = mlir_opt(str(module))
    assert "gpu.launch_func" in printed and "scf.parallel" not in printed


def test_what_a_block_does_outside_its_thread_loops_happens_once(device):
    count = f"%j = arith.constant 0 : index\n{MARK}"
    threads = f"scf.forall (%j) = (1) to (9) step (1) {{ {MARK} }} {{mapping = [#gpu.thread<x>]}}"
    for mapping in ("", "{mapping = [#gpu.block<x>]}"):
        loop = f"scf.forall (%i) in (%m) {{ {threads}\n scf.execute_region {{ {count}\n scf.yield }} }} {mapping}"
        a = np.zeros((3, 9), np.int32)
        build(host(loop), device)(a)
        np.testing.assert_array_equal(a, np.indices(a.shape).sum(0) + 1)


def test_kernels_and_the_host_share_a_global(device):
    step = """scf.parallel (%i) = (%c0) to (%c3) step (%c1) {
      %g = memref.get_global @g : memref<3xi32>
      %x = memref.load %g[%i] : memref<3xi32>
      %y = arith.addi %x, %x : i32
      memref.store %y, %g[%i] : memref<3xi32> }"""
    source = f"""memref.global "private" @g : memref<3xi32> = dense<[1, 2, 3]>
      func.func @main(%out: memref<3xi32>) {{ {CONSTANTS} {step} {step}
        %g = memref.get_global @g : memref<3xi32>
        memref.copy %g, %out : memref<3xi32> to memref<3xi32>
        return }}"""
    out = np.zeros(3, np.int32)
    build(source, device)(out)
    assert out.tolist() == [4, 8, 12]


def test_a_launch_with_dynamic_workgroup_memory(device):
    space = "#gpu.address_space<workgroup>"
    source = f"""func.func @main(%a: memref<3xf16>) {{ {CONSTANTS}
      %bytes = arith.constant 8 : i32
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%t, %ty, %tz) in (%sx = %c3, %sy = %c1, %sz = %c1) dynamic_shared_memory_size %bytes {{
        %all = gpu.dynamic_shared_memory : memref<?xi8, {space}>
        %tile = memref.view %all[%c2][] : memref<?xi8, {space}> to memref<3xf16, {space}>
        %x = memref.load %a[%t] : memref<3xf16>
        memref.store %x, %tile[%t] : memref<3xf16, {space}>
        gpu.barrier
        %mirror = arith.subi %c2, %t : index
        %y = memref.load %tile[%mirror] : memref<3xf16, {space}>
        memref.store %y, %a[%t] : memref<3xf16>
        gpu.terminator
      }}
      return }}"""
    a = np.float16([1, 2, 3])
    build(source, device)(a)
    assert a.tolist() == [3, 2, 1]
