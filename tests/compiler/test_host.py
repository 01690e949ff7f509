"""Host functions: what runs around the kernels, or without any."""

import numpy as np
import pytest

import spirvana

SCALE = """
gpu.module @kernels {
  gpu.func @scale(%a: memref<?xf32, strided<[?], offset: ?>>, %by: f32) kernel {
    %i = gpu.block_id x
    %x = memref.load %a[%i] : memref<?xf32, strided<[?], offset: ?>>
    %y = arith.mulf %x, %by : f32
    memref.store %y, %a[%i] : memref<?xf32, strided<[?], offset: ?>>
    gpu.return
  }
}
func.func private @scale(%a: memref<?xf32, strided<[?], offset: ?>>, %by: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %a, %c0 : memref<?xf32, strided<[?], offset: ?>>
  gpu.launch_func @kernels::@scale blocks in (%n, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%a : memref<?xf32, strided<[?], offset: ?>>, %by : f32)
  return
}
"""
VIEW = "memref<?xf32, strided<[?], offset: ?>>"


def with_kernel(host):
    return f"module attributes {{gpu.container_module}} {{{SCALE}{host}}}"


def on_simulator(text):
    return spirvana.compile(text, device="sim")


def test_launches_in_a_loop_on_views(device):
    program = spirvana.compile(
        with_kernel(f"""
        func.func @main(%m: memref<?x3xf32>) {{
          %c0 = arith.constant 0 : index
          %rows = memref.dim %m, %c0 : memref<?x3xf32>
          affine.for %j = 0 to 3 {{
            %column = memref.subview %m[0, %j] [%rows, 1] [1, 1]
                : memref<?x3xf32> to memref<?xf32, strided<[3], offset: ?>>
            %view = memref.cast %column : memref<?xf32, strided<[3], offset: ?>> to {VIEW}
            %whole = arith.index_cast %j : index to i32
            %by = arith.sitofp %whole : i32 to f32
            func.call @scale(%view, %by) : ({VIEW}, f32) -> ()
          }}
          return
        }}"""),
        device=device,
    )
    matrix = np.arange(12, dtype=np.float32).reshape(4, 3)
    expected = matrix * [0, 1, 2]
    program(matrix)
    np.testing.assert_array_equal(matrix, expected)
    assert len(program.kernels) == 1


def test_loop_that_reads_back_what_a_kernel_wrote(device):
    program = spirvana.compile(
        with_kernel(f"""
        func.func @main(%a: memref<2xf32>, %limit: f32) -> i32 {{
          %c0 = arith.constant 0 : index
          %zero = arith.constant 0 : i32
          %one = arith.constant 1 : i32
          %half = arith.constant 0.5 : f32
          %view = memref.cast %a : memref<2xf32> to {VIEW}
          %steps = scf.while (%n = %zero) : (i32) -> i32 {{
            %x = memref.load %a[%c0] : memref<2xf32>
            %more = arith.cmpf ogt, %x, %limit : f32
            scf.condition(%more) %n : i32
          }} do {{
          ^body(%n: i32):
            func.call @scale(%view, %half) : ({VIEW}, f32) -> ()
            %next = arith.addi %n, %one : i32
            scf.yield %next : i32
          }}
          return %steps : i32
        }}"""),
        device=device,
    )
    values = np.float32([40, 8])
    assert program(values, 3.0) == 4
    assert values.tolist() == [2.5, 0.5]


def test_gpu_launch_with_device_memory_and_tokens(device):
    program = spirvana.compile(
        """
        func.func @main(%x: memref<?xi32>, %width: index) -> memref<?xi32> {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %seven = arith.constant 7 : i32
          %n = memref.dim %x, %c0 : memref<?xi32>
          %t0 = gpu.wait async
          %a, %t1 = gpu.alloc async [%t0] (%n) : memref<?xi32>
          %b = gpu.alloc (%n) : memref<?xi32>
          %t2 = gpu.memcpy async [%t1] %a, %x : memref<?xi32>, memref<?xi32>
          gpu.memset %b, %seven : memref<?xi32>, i32
          gpu.wait [%t2]
          gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                     threads(%tx, %ty, %tz) in (%sx = %width, %sy = %c1, %sz = %c1) {
            %v = memref.load %a[%tx] : memref<?xi32>
            %square = arith.muli %v, %v : i32
            memref.store %square, %b[%tx] : memref<?xi32>
            gpu.terminator
          }
          gpu.dealloc %a : memref<?xi32>
          return %b : memref<?xi32>
        }""",
        device=device,
    )
    assert program(np.int32([1, 2, 3, 4, 5]), 3).tolist() == [1, 4, 9, 7, 7]
    assert program(np.int32([6, 5]), 2).tolist() == [36, 25]


def test_plain_loops_and_scalar_results():
    program = on_simulator("""
        func.func @main(%a: memref<?xi32>) -> (i32, i1, index) {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %zero = arith.constant 0 : i32
          %n = memref.dim %a, %c0 : memref<?xi32>
          %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> i32 {
            %x = memref.load %a[%i] : memref<?xi32>
            %t = arith.addi %s, %x : i32
            memref.store %t, %a[%i] : memref<?xi32>
            scf.yield %t : i32
          }
          %negative = arith.cmpi slt, %sum, %zero : i32
          %half = index.ceildivu %n, %c1
          return %sum, %negative, %half : i32, i1, index
        }""")
    values = np.int32([1, 2, 2**31 - 1])
    assert program(values) == (2 - 2**31, True, 3)
    assert values.tolist() == [1, 3, 2 - 2**31]
    assert program(np.int32([])) == (0, False, 0)
    assert not program.kernels


def test_branches_and_switches():
    program = on_simulator("""
        func.func @main(%k: index, %a: i64, %b: i64) -> i64 {
          %zero = arith.constant 0 : i64
          cf.br ^loop(%a, %b : i64, i64)
        ^loop(%x: i64, %y: i64):
          %done = arith.cmpi eq, %y, %zero : i64
          cf.cond_br %done, ^exit, ^step
        ^step:
          %r = arith.remsi %x, %y : i64
          cf.br ^loop(%y, %r : i64, i64)
        ^exit:
          %picked = scf.index_switch %k -> i64
          case 2 { scf.yield %a : i64 }
          case 5 { scf.yield %b : i64 }
          default { scf.yield %x : i64 }
          return %picked : i64
        }""")
    assert [program(k, 84, 36) for k in (2, 5, 0)] == [84, 36, 12]


def test_buffers_swap_through_a_loop():
    program = on_simulator("""
        func.func @main(%a: memref<1xi8>, %b: memref<1xi8>, %n: index, %first: i1) -> memref<1xi8> {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a, %y = %b)
              -> (memref<1xi8>, memref<1xi8>) {
            scf.yield %y, %x : memref<1xi8>, memref<1xi8>
          }
          %picked = arith.select %first, %r#0, %r#1 : memref<1xi8>
          return %picked : memref<1xi8>
        }""")
    calls = [(0, True), (3, True), (3, False)]
    assert [program(np.int8([1]), np.int8([2]), *call)[0] for call in calls] == [1, 2, 1]


def test_views():
    program = on_simulator("""
        func.func @main(%a: memref<2x6xf32>) -> (memref<4x3xf32>, memref<6x2xf32, strided<[1, 6]>>) {
          %flat = memref.collapse_shape %a [[0, 1]] : memref<2x6xf32> into memref<12xf32>
          %tall = memref.expand_shape %flat [[0, 1]] output_shape [4, 3]
              : memref<12xf32> into memref<4x3xf32>
          %turned = memref.transpose %a (i, j) -> (j, i)
              : memref<2x6xf32> to memref<6x2xf32, strided<[1, 6]>>
          return %tall, %turned : memref<4x3xf32>, memref<6x2xf32, strided<[1, 6]>>
        }""")
    values = np.arange(12, dtype=np.float32).reshape(2, 6)
    tall, turned = program(values)
    np.testing.assert_array_equal(tall, values.reshape(4, 3))
    np.testing.assert_array_equal(turned, values.T)


@pytest.mark.parametrize(
    "layout", ["strided<[1, 5], offset: 2>", "strided<[1, ?]>", "strided<[?, ?]>"]
)
def test_kernel_argument_with_a_layout(layout, device):
    type_ = f"memref<2x3xindex, {layout}>"
    program = spirvana.compile(
        f"""gpu.module @m {{ gpu.func @number(%a: {type_}) kernel {{
          %i = gpu.block_id x
          %j = gpu.block_id y
          %x = memref.load %a[%i, %j] : {type_}
          %y = arith.addi %x, %j : index
          memref.store %y, %a[%i, %j] : {type_}
          gpu.return
        }} }}""",
        device=device,
    )
    values = np.int64([[10, 20, 30], [40, 50, 60]])
    program(values, grid=(2, 3))
    assert values.tolist() == [[10, 21, 32], [40, 51, 62]]


def test_globals_keep_their_contents_between_calls():
    program = on_simulator("""
        memref.global "private" constant @steps : memref<2xindex> = dense<[3, -1]>
        memref.global "private" @total : memref<index> = dense<10>
        func.func @main(%i: index) -> index {
          %steps = memref.get_global @steps : memref<2xindex>
          %total = memref.get_global @total : memref<index>
          %step = memref.load %steps[%i] : memref<2xindex>
          %old = memref.load %total[] : memref<index>
          %new = arith.addi %old, %step : index
          memref.store %new, %total[] : memref<index>
          return %new : index
        }""")
    assert [program(0), program(1), program(0)] == [13, 12, 15]


def test_what_the_host_lacks_runs_on_the_device(device):
    program = spirvana.compile(
        """
        func.func @main(%a: memref<2x4xf32>, %z: complex<f32>) -> (f32, vector<4xf32>, complex<f32>) {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %x = vector.load %a[%c1, %c0] : memref<2x4xf32>, vector<4xf32>
          %y = arith.addf %x, %x : vector<4xf32>
          %sum = vector.reduction <add>, %y : vector<4xf32> into f32
          %reversed = vector.shuffle %y, %y [3, 2, 1, 0] : vector<4xf32>, vector<4xf32>
          %square = complex.mul %z, %z : complex<f32>
          return %sum, %reversed, %square : f32, vector<4xf32>, complex<f32>
        }""",
        device=device,
    )
    total, reversed_, square = program(np.arange(8, dtype=np.float32).reshape(2, 4), 1 + 2j)
    assert (total, reversed_.tolist(), square) == (44, [14, 12, 10, 8], -3 + 4j)


def test_printing(capsys):
    on_simulator("""
        func.func private @fillResource1DFloat(memref<?xf32>, f32)
        func.func private @printMemrefF32(memref<*xf32>)
        func.func private @printI64(i64)
        func.func private @printNewline()
        func.func @main() {
          %n = arith.constant 2 : index
          %x = arith.constant 1.5 : f32
          %k = arith.constant -7 : i64
          %v = arith.constant dense<[[1, 2], [3, 4]]> : vector<2x2xi32>
          %a = memref.alloc(%n) : memref<?xf32>
          %any = memref.cast %a : memref<?xf32> to memref<*xf32>
          call @fillResource1DFloat(%a, %x) : (memref<?xf32>, f32) -> ()
          call @printMemrefF32(%any) : (memref<*xf32>) -> ()
          call @printI64(%k) : (i64) -> ()
          call @printNewline() : () -> ()
          vector.print %v : vector<2x2xi32>
          vector.print str "{} done\\n"
          return
        }""")()
    lines = capsys.readouterr().out.splitlines()
    assert lines[1:] == ["[1.5,  1.5]", "-7", "( ( 1, 2 ), ( 3, 4 ) )", "{} done"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('%no = arith.constant false\n cf.assert %no, "a {} b"', "a {} b"),
        ("%b = memref.cast %a : memref<?xf32> to memref<4xf32>", "size 0 is 3"),
        (
            "%i = arith.constant 3 : index\n %x = memref.load %a[%i] : memref<?xf32>",
            "out of bounds",
        ),
    ],
)
def test_faults_at_run_time(body, message):
    program = on_simulator(f"func.func @main(%a: memref<?xf32>) {{ {body}\n return }}")
    with pytest.raises(spirvana.ExecutionError) as caught:
        program(np.zeros(3, np.float32))
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("callee", "message"),
    [("main", "calls @main recursively"), ("outside", "calls @outside, which has no body")],
)
def test_calls_that_cannot_run_are_refused_at_their_line(callee, message):
    text = f"func.func private @outside()\nfunc.func @main() {{\n  call @{callee}() : () -> ()\n  return\n}}"
    with pytest.raises(spirvana.UnsupportedError, match=f":3:3: error: 'func.call' {message}"):
        on_simulator(text)


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("divs", -3),
        ("ceildivs", -3),
        ("floordivs", -4),
        ("rems", -1),
        ("remu", 1),
        ("maxs", 2),
        ("maxu", -7),
        ("shrs", -2),
        ("shru", 2**62 - 2),
        ("shl", -28),
        ("xor", -5),
    ],
)
def test_index_arithmetic_has_64_bits(op, expected):
    text = f"func.func @main(%a: index, %b: index) -> index {{ %r = index.{op} %a, %b\n return %r : index }}"
    assert on_simulator(text)(-7, 2) == expected


@pytest.mark.parametrize("element", ["vector<3xf32>", "vector<4xf32>", "vector<2x3xf32>"])
def test_host_and_kernel_agree_on_buffers_of_vectors(element, device):
    rows, row = f"memref<?x2x{element}>", f"memref<?x{element}, strided<[2], offset: ?>>"
    program = spirvana.compile(
        f"""func.func @main(%a: {rows}, %j: index) -> {element} {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %n = memref.dim %a, %c0 : {rows}
          %column = memref.subview %a[0, %j] [%n, 1] [1, 1] : {rows} to {row}
          scf.parallel (%i) = (%c0) to (%n) step (%c1) {{
            %x = memref.load %column[%i] : {row}
            %y = arith.negf %x : {element}
            memref.store %y, %column[%i] : {row}
          }}
          %last = memref.load %a[%c1, %j] : {rows}
          return %last : {element}
        }}""",
        device=device,
    )
    shape = (3, *program.plan.parameters[0].shape[1:])
    values = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    expected = values.copy()
    expected[:, 1] *= -1
    np.testing.assert_array_equal(program(values, 1), expected[1, 1])
    np.testing.assert_array_equal(values, expected)


def test_realloc_clone_and_indirect_calls():
    program = on_simulator("""
      func.func private @grown(%a: memref<2xi32>) -> memref<3xi32> {
        %c2 = arith.constant 2 : index
        %last = arith.constant 9 : i32
        %copy = bufferization.clone %a : memref<2xi32> to memref<2xi32>
        %grown = memref.realloc %copy : memref<2xi32> to memref<3xi32>
        memref.store %last, %grown[%c2] : memref<3xi32>
        return %grown : memref<3xi32>
      }
      func.func @main(%a: memref<2xi32>) -> memref<3xi32> {
        %f = func.constant @grown : (memref<2xi32>) -> memref<3xi32>
        %r = func.call_indirect %f(%a) : (memref<2xi32>) -> memref<3xi32>
        return %r : memref<3xi32>
      }""")
    assert program(np.int32([4, 5])).tolist() == [4, 5, 9]


def test_a_parallel_loop_that_prints_stays_on_the_host(capsys):
    on_simulator("""func.func @main() {
        scf.forall (%i) in (3) { vector.print %i : index }
        return }""")()
    assert capsys.readouterr().out.split() == ["0", "1", "2"]
