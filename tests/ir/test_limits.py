import tracemalloc

import pytest

from spirvana import ir
from spirvana.errors import Error
from spirvana.ir.limits import MAX_NESTING
from support.mlir_text import parse, transformed

ALL_PASSES = "inline,canonicalize,cse,symbol-dce"


def attribute(text):
    return f'"my.op"() {{value = {text}}} : () -> ()'


NESTED = {
    "regions": lambda n: (
        "func.func @f(%b: i1) {" + "scf.if %b {" * n + 'cf.assert %b, ""' + "}" * n + "return }"
    ),
    "generic regions": lambda n: '"my.op"() ({' * n + "}) : () -> ()" * n,
    "modules": lambda n: "module {" * n + "}" * n,
    "arrays": lambda n: attribute("[" * n + "]" * n),
    "dictionaries": lambda n: attribute("{a = " * n + "1" + "}" * n),
    "types": lambda n: attribute("tuple<" * n + ">" * n),
    "function types": lambda n: attribute("(" * n + "i1" + ") -> i1" * n),
    "parentheses": lambda n: attribute(f"affine_map<(d0) -> ({'(' * n}d0{')' * n})>"),
    "sums": lambda n: attribute(f"affine_map<(d0) -> (d0{' + d0' * n})>"),
    "aliases": lambda n: (
        "#a0 = 1\n" + "".join(f"#a{i + 1} = [#a{i}]\n" for i in range(n)) + attribute(f"#a{n}")
    ),
}


@pytest.mark.parametrize("kind", NESTED)
def test_nesting_near_the_limit_works(kind):
    printed = str(transformed(NESTED[kind](MAX_NESTING - 6), ALL_PASSES))
    assert str(parse(printed)) == printed


@pytest.mark.parametrize("kind", NESTED)
def test_nesting_past_the_limit_is_refused(kind):
    with pytest.raises(Error, match=f"nesting is deeper than the limit of {MAX_NESTING}"):
        parse(NESTED[kind](20_000))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "#a0 = 1\n" + "".join(f"#a{i + 1} = [#a{i}, #a{i}]\n" for i in range(80)),
            "aliases expand past",
        ),
        (attribute(f"tensor<{'9x' * 10_000}f32>"), "at most 64 dimensions"),
        (attribute("i100000"), "at most 4096 bits"),
        (attribute("9" * 10_000), "at most 1300 digits"),
        (attribute(f"strided<[{'9' * 30}]>"), "out of range for i64"),
        (attribute("dense<[1, 2]> : tensor<1000000000000xi8>"), "takes 1000000000000 items, not 2"),
        (
            attribute('dense<"0x0102"> : tensor<1000000000000xi8>'),
            "takes 1000000000000 bytes, not 2",
        ),
        ('%0:999999999 = "my.op"() : () -> i1', "999999999 are named"),
        (attribute('"\ud800"'), "not valid Unicode"),
    ],
    ids=lambda text: ascii(text[-30:]),
)
def test_sizes_past_their_limit_are_refused(text, message):
    with pytest.raises(Error, match=message):
        parse(text)


def test_a_vast_splat_takes_no_memory():
    type_ = "tensor<1000000x1000000xf32>"
    text = f"""func.func @f() -> {type_} {{
      %0 = arith.constant dense<1.5> : {type_}
      %1 = arith.addf %0, %0 : {type_}
      return %1 : {type_}
    }}"""
    transformed(text, ALL_PASSES)
    tracemalloc.start()
    printed = str(transformed(text, ALL_PASSES))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert f"dense<3.000000e+00> : {type_}" in printed
    assert peak < 1 << 20


def test_long_chains_need_no_recursion():
    count = 8000  # Above the recursion limit that `deep_recursion` sets.
    blocks = "".join(f"^b{i}: cf.cond_br %c, ^b{i + 1}, ^b{count}\n" for i in range(count))
    module = transformed(f"func.func @f(%c: i1) {{ cf.br ^b0\n{blocks} ^b{count}: return }}", "cse")
    assert len(module.body.first.regions[0].blocks) == count + 2


def test_names_outside_ascii_survive():
    module = parse('\ufefffunc.func private @"größe→"()  // ✓\r\n')
    assert module.body.first.symbol_name == "größe→"
    assert ir.symbol_in(parse(str(module)), "größe→")
