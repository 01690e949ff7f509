"""Loops, branches in any graph, calls, assertions and `affine`."""

import random

import numpy as np
import pytest

import spirvana
from support.kernels import assembly, build, kernel
from support.oracles import mlir_opt

ONE = (1, 1, 1)


def each(body, inputs, device, beside="", target=None):
    """Runs `body`, which computes the i32 %y from the i32 %x, on each input."""
    body = f"%x = memref.load %a[%tid] : memref<?xi32>\n{body}\nmemref.store %y, %a[%tid] : memref<?xi32>"
    array = np.int32(inputs)
    build(kernel("%a: memref<?xi32>", body, (len(array), 1, 1), beside=beside), device, target)(
        array, grid=ONE
    )
    return array.tolist()


@pytest.mark.parametrize("target", [None, "phone"])
@pytest.mark.parametrize(
    ("name", "prefix", "bounds"),
    [
        ("i8", "", [127, 126, -128, 0]),
        ("i8", "unsigned", [255, 200, 0, 7]),
        ("i64", "", [100, -3, 0, 1]),
    ],
)
def test_a_counter_stops_at_its_bound_instead_of_wrapping(name, prefix, bounds, target, device):
    body = f"""
      %stop = arith.{"extsi" if name == "i64" else "trunci"} %x : i32 to {name}
      %start = arith.constant 0 : {name}
      %step = arith.constant 50 : {name}
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %y = scf.for {prefix} %i = %start to %stop step %step iter_args(%n = %zero) -> i32 : {name} {{
        %more = arith.addi %n, %one : i32
        scf.yield %more : i32
      }}"""
    assert each(body, bounds, device, target=target) == [len(range(0, n, 50)) for n in bounds]


def test_while_and_if_count_collatz_steps(device):
    body = """
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %three = arith.constant 3 : i32
      %r:2 = scf.while (%n = %x, %steps = %zero) : (i32, i32) -> (i32, i32) {
        %go = arith.cmpi ne, %n, %one : i32
        scf.condition(%go) %steps, %n : i32, i32
      } do {
      ^bb0(%steps: i32, %n: i32):
        %odd = arith.trunci %n : i32 to i1
        %next = scf.if %odd -> i32 {
          %triple = arith.muli %n, %three : i32
          %up = arith.addi %triple, %one : i32
          scf.yield %up : i32
        } else {
          %half = arith.shrui %n, %one : i32
          scf.yield %half : i32
        }
        %more = arith.addi %steps, %one : i32
        scf.yield %next, %more : i32, i32
      }
      %y = arith.addi %r#0, %zero : i32"""
    assert each(body, [1, 2, 6, 27], device) == [0, 1, 8, 111]


def test_index_switch_and_execute_region(device):
    body = """
      %key = arith.index_cast %x : i32 to index
      %y = scf.index_switch %key -> i32
      case -1 { %v = arith.constant 10 : i32
        scf.yield %v : i32 }
      case 4294967298 { %v = arith.constant 20 : i32
        scf.yield %v : i32 }
      default {
        %v = scf.execute_region -> i32 {
          %odd = arith.trunci %x : i32 to i1
          cf.cond_br %odd, ^square, ^same
        ^square:
          %square = arith.muli %x, %x : i32
          scf.yield %square : i32
        ^same:
          scf.yield %x : i32
        }
        scf.yield %v : i32 }"""
    assert each(body, [-1, 2, 3], device) == [10, 2, 9]


def test_calls_with_several_results_memrefs_and_early_returns(device):
    beside = """
      func.func @divide(%a: i32, %b: i32) -> (i32, i32) {
        %zero = arith.constant 0 : i32
        %bad = arith.cmpi eq, %b, %zero : i32
        cf.cond_br %bad, ^early, ^late
      ^early:
        return %zero, %a : i32, i32
      ^late:
        %q = arith.divui %a, %b : i32
        %r = arith.remui %a, %b : i32
        return %q, %r : i32, i32
      }
      func.func @put(%cell: memref<i32>, %v: i32) -> memref<i32> {
        memref.store %v, %cell[] : memref<i32>
        return %cell : memref<i32>
      }"""
    body = """
      %hundred = arith.constant 100 : i32
      %q, %r = func.call @divide(%hundred, %x) : (i32, i32) -> (i32, i32)
      %first = memref.alloca() : memref<i32>
      %second = memref.alloca() : memref<i32>
      %p = func.call @put(%first, %q) : (memref<i32>, i32) -> memref<i32>
      %s = func.call @put(%second, %r) : (memref<i32>, i32) -> memref<i32>
      %u = memref.load %p[] : memref<i32>
      %v = memref.load %second[] : memref<i32>
      %y = arith.subi %u, %v : i32"""
    assert each(body, [0, 7, 100], device, beside) == [-100, 12, 1]


def test_affine_rounds_down_and_bounds_its_loops(device):
    body = """
      %i = arith.index_cast %x : i32 to index
      %mixed = affine.apply affine_map<(d) -> (d floordiv 4 + (d mod 3) * 100 + (d ceildiv 4) * 1000)>(%i)
      %low = affine.min affine_map<(d) -> (d, 5)>(%i)
      %parts:2 = affine.delinearize_index %i into (3) : index, index
      %back = affine.linearize_index [%parts#0, %parts#1] by (5) : index
      %sum = affine.for %j = max affine_map<()[s] -> (s, 0)>()[%low] to 9 step 2 iter_args(%n = %back) -> index {
        %more = affine.if affine_set<(d) : (d - 3 >= 0, d mod 4 == 0)>(%j) -> index {
          affine.yield %mixed : index
        } else {
          affine.yield %j : index
        }
        %next = arith.addi %n, %more : index
        affine.yield %next : index
      }
      %y = arith.index_cast %sum : index to i32"""

    def expected(i):
        mixed = i // 4 + i % 3 * 100 - (-i // 4) * 1000
        steps = range(max(min(i, 5), 0), 9, 2)
        return i // 3 * 5 + i % 3 + sum(mixed if j >= 3 and j % 4 == 0 else j for j in steps)

    inputs = [-7, -1, 0, 3, 4, 11]
    assert each(body, inputs, device) == list(map(expected, inputs))


def random_graph(rng, count):
    """Blocks that mix a hash and branch on it, until their fuel is spent. Most are irreducible."""
    targets = [rng.choices(range(count + 1), k=rng.choice([1, 2, 2, 4])) for _ in range(count)]
    lines = ["%one = arith.constant 1 : i32", "%fuel = arith.constant 25 : i32", "%mix = arith.constant 1103515245 : i32", "%eight = arith.constant 8 : i32", "cf.br ^b0(%x, %fuel : i32, i32)"]  # fmt: skip
    for i, successors in enumerate(targets):
        lines += [
            f"^b{i}(%h{i}: i32, %f{i}: i32):",
            f"%k{i} = arith.constant {i + 1} : i32",
            f"%m{i} = arith.muli %h{i}, %mix : i32",
            f"%n{i} = arith.addi %m{i}, %k{i} : i32",
            f"%g{i} = arith.subi %f{i}, %one : i32",
            f"%spent{i} = arith.cmpi eq, %g{i}, %one : i32",
            f"cf.cond_br %spent{i}, ^b{count}(%h{i}, %g{i} : i32, i32), ^on{i}",
            f"^on{i}:",
            f"%s{i} = arith.shrui %n{i}, %eight : i32",
        ]
        edges = [f"^b{t}(%{'nsmh'[e]}{i}, %g{i} : i32, i32)" for e, t in enumerate(successors)]
        if len(edges) == 1:
            lines.append(f"cf.br {edges[0]}")
        elif len(edges) == 2:
            lines += [
                f"%t{i} = arith.trunci %s{i} : i32 to i1",
                f"cf.cond_br %t{i}, {edges[1]}, {edges[0]}",
            ]
        else:
            cases = ", ".join(f"{e}: {edges[e]}" for e in (1, 2, 3))
            lines += [f"%three{i} = arith.constant 3 : i32", f"%t{i} = arith.andi %s{i}, %three{i} : i32", f"cf.switch %t{i} : i32, [default: {edges[0]}, {cases}]"]  # fmt: skip
    # Block 0 dominates all, so the last value that it computed can be used at the end.
    lines += [f"^b{count}(%hash: i32, %left: i32):", "%both = arith.xori %hash, %left : i32", "%y = arith.xori %both, %n0 : i32"]  # fmt: skip

    def interpret(h):
        block, fuel, last = 0, 25, 0
        while block < count:
            m = h * 1103515245 % 2**32
            n, fuel = (m + block + 1) % 2**32, fuel - 1
            last = n if block == 0 else last
            if fuel == 1:
                break
            edge = (n >> 8) % len(targets[block])
            block, h = targets[block][edge], (n, n >> 8, m, h)[edge]
        return h ^ fuel ^ last

    return "\n".join(lines), interpret


def test_random_graphs_keep_their_meaning(device, programs):
    for seed in range(programs or 8):
        body, interpret = random_graph(random.Random(seed), 2 + seed % 7)
        results = each(body, range(24), device)
        assert [n % 2**32 for n in results] == list(map(interpret, range(24))), seed


def test_structured_graphs_are_valid_mlir():
    body, _ = random_graph(random.Random(5), 7)
    module = spirvana.parse(kernel("%x: i32", body))
    spirvana.run_passes(module, "lift-cf-to-scf")
    printed = mlir_opt(str(module))
    assert "scf.while" in printed and " cf." not in printed


def test_invocations_meet_again_before_a_barrier_in_a_loop_of_branches(device):
    tile = "memref<16xi32, 3>"
    body = f"""
      %tile = memref.alloc() : {tile}
      %c15 = arith.constant 15 : index
      %mirror = arith.subi %c15, %tid : index
      cf.br ^head(%c0, %x : index, i32)
    ^head(%i: index, %v: i32):
      %odd = arith.trunci %v : i32 to i1
      cf.cond_br %odd, ^double, ^join(%v : i32)
    ^double:
      %doubled = arith.addi %v, %v : i32
      cf.br ^join(%doubled : i32)
    ^join(%w: i32):
      memref.store %w, %tile[%tid] : {tile}
      gpu.barrier
      %y = memref.load %tile[%mirror] : {tile}
      gpu.barrier
      %next = arith.addi %i, %c1 : index
      %again = arith.cmpi ule, %next, %c2 : index
      cf.cond_br %again, ^head(%next, %y : index, i32), ^done
    ^done:"""
    assert each(body, range(16), device) == [n * (1 + n % 2) for n in range(15, -1, -1)]


@pytest.mark.parametrize("barrier", ["", "gpu.barrier"])
def test_a_failed_assertion_names_itself_and_stops_the_access_that_it_guards(barrier, device):
    body = f"""
      %i = memref.load %indices[%tid] : memref<4xi32>
      %at = arith.index_cast %i : i32 to index
      %always = arith.cmpi ult, %tid, %c4 : index
      cf.assert %always, "never shown"
      %inside = arith.cmpi ult, %at, %c4 : index
      cf.assert %inside, "índex out of range"
      {barrier}
      %x = memref.load %a[%at] : memref<4xi32>
      memref.store %x, %out[%tid] : memref<4xi32>"""
    program = build(
        kernel("%indices: memref<4xi32>, %a: memref<4xi32>, %out: memref<4xi32>", body, (4, 1, 1)),
        device,
    )
    a, out = np.int32([5, 6, 7, 8]), np.zeros(4, np.int32)
    with pytest.raises(spirvana.Error, match="índex out of range"):
        program(np.int32([0, 1 << 28, 2, 3]), a, out, grid=ONE)
    program(np.int32([3, 2, 1, 0]), a, out, grid=ONE)
    assert out.tolist() == [8, 7, 6, 5]


def test_loop_control_reaches_the_binary():
    body = "scf.for %i = %c0 to %c4 step %c1 { } {loop_control = #spirv.loop_control<Unroll>}"
    assert " Unroll" in assembly(kernel("", body))


def test_branches_pass_memrefs_and_may_be_unreachable(device):
    body = """
      %p = memref.alloca() : memref<i32>
      %q = memref.alloca() : memref<i32>
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      memref.store %zero, %p[] : memref<i32>
      memref.store %one, %q[] : memref<i32>
      %bad = arith.cmpi slt, %x, %zero : i32
      cf.cond_br %bad, ^never, ^head(%x, %p, %q : i32, memref<i32>, memref<i32>)
    ^never:
      ub.unreachable
    ^orphan:
      cf.br ^orphan
    ^head(%n: i32, %older: memref<i32>, %newer: memref<i32>):
      %y = memref.load %older[] : memref<i32>
      %done = arith.cmpi eq, %n, %zero : i32
      cf.cond_br %done, ^end, ^step
    ^step:
      %v = memref.load %newer[] : memref<i32>
      %sum = arith.addi %y, %v : i32
      memref.store %sum, %older[] : memref<i32>
      %left = arith.subi %n, %one : i32
      cf.br ^head(%left, %newer, %older : i32, memref<i32>, memref<i32>)
    ^end:"""
    assert each(body, range(8), device) == [0, 1, 1, 2, 3, 5, 8, 13]


def test_a_function_that_never_returns_is_still_valid():
    beside = "func.func @spin() -> i32 { cf.br ^again\n^again: cf.br ^again }"
    assert "OpLoopMerge" in assembly(
        kernel("", "%x = func.call @spin() : () -> i32", beside=beside)
    )


def test_a_loop_carries_no_boolean(device):
    """NVIDIA's compiler crashed on this loop when its header had a boolean `OpPhi`."""
    body = """
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %odd = arith.trunci %x : i32 to i1
      %r:2 = scf.for %i = %zero to %x step %one iter_args(%same = %odd, %flips = %odd) -> (i1, i1) : i32 {
        %flipped = arith.xori %flips, %same : i1
        scf.yield %odd, %flipped : i1, i1
      }
      %first = arith.extui %r#0 : i1 to i32
      %y = arith.select %r#1, %zero, %first : i32"""
    assert each(body, [0, 1, 2, 3], device) == [0, 1, 0, 1]
    source = f"%x = memref.load %a[%tid] : memref<?xi32>\n{body}\nmemref.store %y, %a[%tid] : memref<?xi32>"
    assert "OpPhi %bool" not in assembly(kernel("%a: memref<?xi32>", source))
