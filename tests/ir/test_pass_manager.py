import sys

import pytest

import spirvana
from spirvana import ir
from spirvana.cli import main
from spirvana.errors import InvalidError
from spirvana.ir import pass_manager
from spirvana.ir.pass_manager import parse_pipeline
from spirvana.transforms.general.passes import PASSES


def test_anchors_and_options():
    text = "builtin.module(func.func(canonicalize{max-iterations=3 test-convergence}), cse)"
    steps = [(step.name, step.options) for step in parse_pipeline(text, PASSES)]
    assert steps == [("canonicalize", {"max_iterations": 3, "test_convergence": True}), ("cse", {})]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("canonicalise", "unknown pass 'canonicalise'; did you mean 'canonicalize'"),
        ("cse{deep}", "has no option 'deep'; its options: none"),
        ("canonicalize{max-iterations=many}", "must be int, not 'many'"),
        ("cse cse", "expected ','"),
        ("a(" * 9999, "nesting is deeper"),
    ],
    ids=range(5),
)
def test_faults(text, message):
    with pytest.raises(InvalidError, match=message):
        parse_pipeline(text, PASSES)


FUNCTION = "func.func @f(%x: i32) -> i32 {\n  %y = arith.addi %x, %x : i32\n  return %y : i32\n}"


@pytest.fixture(autouse=True)
def no_registered_passes(monkeypatch):
    monkeypatch.setattr(pass_manager, "_registered", {})
    monkeypatch.setattr("sys.path", list(sys.path))


def test_a_registered_pass_gets_its_options():
    calls = []

    @ir.register_pass("note")
    def note(module, *, count=1, ratio=0.5, is_on=False, name=""):
        calls.append((count, ratio, is_on, name))

    spirvana.run_passes(spirvana.parse(FUNCTION), "note,note{count=2 ratio=1e3 is-on name=x}")
    assert calls == [(1, 0.5, False, ""), (2, 1000.0, True, "x")]


def test_a_pass_that_breaks_the_ir_is_named():
    ir.register_pass("erase")(lambda module: module.find_all("arith.addi")[0].erase())
    with pytest.raises(InvalidError, match=r":3:3: error: after the pass 'erase': 'func.return'"):
        spirvana.run_passes(spirvana.parse(FUNCTION), "erase,cse")


def test_a_built_in_pass_cannot_be_shadowed():
    ir.register_pass("cse")(lambda module: None)
    with pytest.raises(InvalidError, match="'cse' is a built-in pass"):
        spirvana.run_passes(spirvana.parse(FUNCTION), "cse")


def test_a_loaded_file_may_import_its_neighbours(tmp_path, capsys):
    (tmp_path / "in.mlir").write_text(FUNCTION)
    (tmp_path / "its_neighbour.py").write_text("FLAG = 'my.seen'")
    (tmp_path / "mark.py").write_text(
        "from its_neighbour import FLAG\nfrom spirvana import ir\n"
        "ir.register_pass('mark')(lambda module: module.attributes.update({FLAG: ir.UNIT}))"
    )
    arguments = [str(tmp_path / "in.mlir"), "--pass-pipeline=builtin.module(mark)"]
    assert main(["opt", *arguments, f"--load={tmp_path / 'mark.py'}"]) == 0
    assert "module attributes {my.seen}" in capsys.readouterr().out
    assert main(["opt", *arguments, "--load", "absent.py"]) == 1
    assert "cannot load absent.py" in capsys.readouterr().err
