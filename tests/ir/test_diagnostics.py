"""Whole messages, as the user sees them."""

import pickle

import pytest

from spirvana.errors import Error, InvalidError, UnsupportedError
from support.mlir_text import parse

HEAD = "func.func @f(%a: i32, %b: i1) {\n"
CASES = {
    "undefined value": (
        HEAD + "  %0 = arith.addi %a, %c : i32\n  return\n}",
        "in.mlir:2:23: error: %c is not defined\n"
        "  %0 = arith.addi %a, %c : i32\n"
        "                      ^",
    ),
    "wrong type": (
        HEAD + "  %0 = arith.addf %a, %a : f32\n  return\n}",
        "in.mlir:2:19: error: %a has the type i32, but is used as f32\n"
        "  %0 = arith.addf %a, %a : f32\n"
        "                  ^",
    ),
    "missing at the end of a line": (
        HEAD + "  %0 = arith.addi %a, %a :\n  return\n}",
        "in.mlir:2:27: error: expected a type, found 'return'\n"
        "  %0 = arith.addi %a, %a :\n"
        "                          ^",
    ),
    "broken rule, after a BOM, CRLF and a tab": (
        "\ufeff" + HEAD.replace("\n", "\r\n") + "\treturn %a : i32\r\n}\r\n",
        "in.mlir:2:2: error: 'func.return' operands, being the results of @f, must be (), not (i32)\n"
        " return %a : i32\n"
        " ^",
    ),
    "columns count characters": (
        HEAD + '  cf.assert %b, "größe" ?\n}',
        "in.mlir:2:25: error: expected an op, found '?'\n"
        '  cf.assert %b, "größe" ?\n'
        "                        ^",
    ),
    "literal with its fix": (
        "%0 = arith.constant 1 : f32",
        "in.mlir:1:21: error: this is no literal of type f32; write 1.0\n"
        "%0 = arith.constant 1 : f32\n"
        "                    ^",
    ),
    "no terminator": (
        HEAD + "  %0 = arith.addi %a, %a : i32\n}",
        "in.mlir:2:8: error: 'arith.addi' ends a block but is no terminator\n"
        "  %0 = arith.addi %a, %a : i32\n"
        "       ^",
    ),
    "second definition": (
        "func.func private @f()\nfunc.func private @f()",
        "in.mlir:2:1: error: 'func.func' redefines the symbol @f of in.mlir:1:1\n"
        "func.func private @f()\n"
        "^",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_rendering(name):
    text, message = CASES[name]
    with pytest.raises(InvalidError) as caught:
        parse(text)
    assert str(caught.value) == message


def test_a_foreign_dialect_is_unsupported_rather_than_invalid():
    with pytest.raises(
        UnsupportedError, match=r"the dialect 'quant' is not supported; lower 'quant\.add' first"
    ):
        parse(HEAD + "%0 = quant.add %a, %a : (i32, i32) -> i32\n}")


def test_a_huge_line_is_clipped():
    with pytest.raises(Error) as caught:
        parse(f"%0 = arith.constant dense<[{'1.0, ' * 9999}1e]> : tensor<10000xf32>")
    _, excerpt, caret = str(caught.value).split("\n")
    assert len(excerpt) <= 120
    assert excerpt[len(caret) - 1 :].startswith("1e]>")


def test_an_error_can_come_back_from_another_process():
    with pytest.raises(InvalidError) as caught:
        parse("%0 = arith.addi %a, %a : i32")
    caught.value.add_note("in a worker")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (type(caught.value), str(caught.value))
    assert copy.__notes__ == ["in a worker"]
