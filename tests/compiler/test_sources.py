"""What counts as a program: IR in memory, and strings that name files."""

import numpy as np
import pytest

import spirvana
from spirvana import ir
from spirvana.compiler import sources

WEIGHTED = """
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %w = arith.constant dense_resource<weights> : tensor<2xf32>
  %y = arith.mulf %x, %w : tensor<2xf32>
  return %y : tensor<2xf32>
}
{-# dialect_resources: { builtin: { weights: "0x040000000000004000004040" } } #-}
"""


def resources(module):
    values = (op.attributes.get("value") for op in module.walk())
    return [value.resource for value in values if isinstance(value, ir.DenseResourceAttr)]


def test_a_module_is_compiled_without_printing_and_stays_as_it_was(monkeypatch):
    module = spirvana.parse(WEIGHTED)
    before = str(module)
    with monkeypatch.context() as patch:
        patch.setattr(ir.Operation, "__str__", lambda op: pytest.fail("printed"))
        programs = [spirvana.compile(each, device="sim") for each in (module, module.body.first)]
    assert str(module) == before
    for program in programs:
        assert np.asarray(program(np.float32([1, 2]))).tolist() == [2, 6]


def test_a_copy_shares_the_resources():
    module = spirvana.parse(WEIGHTED)
    copy = spirvana.parse(module)
    assert copy is not module
    assert resources(copy) == resources(module) != []


def test_an_adopted_module_is_not_copied():
    module = spirvana.parse(WEIGHTED)
    assert spirvana.parse(sources.adopt(module)) is module


def test_an_op_from_inside_a_function_is_refused():
    product = spirvana.parse(WEIGHTED).body.first.body.ops[1]
    with pytest.raises(spirvana.InvalidError, match="is no module or function"):
        spirvana.compile(product)


@pytest.mark.parametrize("name", ["model", "model.txt", "sub//model.mlir", "MODEL.MLIR"])
def test_a_string_that_names_a_file_is_a_path(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sub").mkdir()
    (tmp_path / name).write_text(WEIGHTED)
    assert str(spirvana.parse(name)) == str(spirvana.parse(WEIGHTED))


@pytest.mark.parametrize("name", ["gone.mlir", "gone.spv", "gone.onnx", "gone.pt2"])
def test_a_missing_file_is_not_parsed_as_text(name):
    with pytest.raises(spirvana.InvalidError, match=f"cannot read {name}: No such file"):
        spirvana.compile(name)
