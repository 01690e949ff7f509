"""What host programs print, and the unranked tensors and narrow integers that they hold."""

import numpy as np
import pytest

import spirvana


def printed(body, capsys, declarations=""):
    spirvana.compile(f"func.func @main() {{ {body}\n return }} {declarations}", device="sim")()
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("source", "result", "expected"),
    [
        ("dense<[-8, -1, 7]> : vector<3xi4>", "vector<3xsi4>", "( -8, -1, 7 )"),
        ("dense<[-8, -1, 7]> : vector<3xi4>", "vector<3xui4>", "( 8, 15, 7 )"),
        ("dense<[-2048, 5]> : vector<2xi12>", "vector<2xsi12>", "( -2048, 5 )"),
        ("dense<[true, false]> : vector<2xi1>", "vector<2xsi1>", "( 1, 0 )"),
    ],
)
def test_narrow_integers_have_their_sign(source, result, expected, capsys):
    body = f"""%a = arith.constant {source}
      %b = vector.bitcast %a : {source.partition(" : ")[2]} to {result}
      vector.print %b : {result}"""
    assert printed(body, capsys) == f"{expected}\n"


def test_an_index_has_no_sign(capsys):
    body = "%a = arith.constant -1 : index\n vector.print %a : index"
    assert printed(body, capsys) == f"{2**64 - 1}\n"


def test_an_unranked_tensor_is_chosen_measured_and_given_its_rank_back():
    program = spirvana.compile(
        """func.func @main(%first: i1, %a: tensor<2xf32>, %b: tensor<?xf32>)
            -> (tensor<?xf32>, index) {
          %x = tensor.cast %a : tensor<2xf32> to tensor<*xf32>
          %u = scf.if %first -> tensor<*xf32> {
            scf.yield %x : tensor<*xf32>
          } else {
            %negated = arith.negf %b : tensor<?xf32>
            %y = tensor.cast %negated : tensor<?xf32> to tensor<*xf32>
            scf.yield %y : tensor<*xf32>
          }
          %zero = arith.constant 0 : index
          %size = tensor.dim %u, %zero : tensor<*xf32>
          %ranked = tensor.cast %u : tensor<*xf32> to tensor<?xf32>
          %sum = arith.addf %ranked, %ranked : tensor<?xf32>
          return %sum, %size : tensor<?xf32>, index
        }""",
        device="sim",
    )
    for first, expected in [(True, [2, 4]), (False, [-6, -8, -10])]:
        values, size = program(first, np.float32([1, 2]), np.float32([3, 4, 5]))
        assert (values.tolist(), size) == (expected, len(expected))


def test_dealloc_tells_which_retained_memrefs_are_owned(capsys):
    body = """%a = memref.alloc() : memref<2xf32>
      %b = memref.alloc() : memref<2xf32>
      %view = memref.cast %a : memref<2xf32> to memref<?xf32>
      %yes = arith.constant true
      %owned:2 = bufferization.dealloc (%a : memref<2xf32>) if (%yes)
        retain (%view, %b : memref<?xf32>, memref<2xf32>)
      vector.print %owned#0 : i1
      vector.print %owned#1 : i1"""
    assert printed(body, capsys) == "1\n0\n"


def test_static_positions_in_a_vector_need_no_kernel():
    program = spirvana.compile(
        """func.func @main(%v: vector<3x2xi32>) -> (vector<3x2xi32>, i32) {
          %row = vector.extract %v[2] : vector<2xi32> from vector<3x2xi32>
          %x = vector.extract %v[1, 0] : i32 from vector<3x2xi32>
          %a = vector.insert %row, %v[0] : vector<2xi32> into vector<3x2xi32>
          %b = vector.insert %x, %a[2, 1] : i32 into vector<3x2xi32>
          return %b, %x : vector<3x2xi32>, i32
        }""",
        device="sim",
    )
    vector, scalar = program([[1, 2], [3, 4], [5, 6]])
    assert (vector.tolist(), scalar, program.kernels) == ([[5, 6], [3, 4], [5, 3]], 3, ())
