"""mlir-opt must read the same from our text as from the original, and we from its generic form."""

import csv

import pytest

from spirvana import ir
from spirvana.ir.registry import find_dialect
from support.mlir_text import SAMPLES, as_mlir_reads, chunks, parse

# `spirv`, `linalg` and the dialects of the front ends are tested on their own.
SOURCE_DIALECTS = "affine arith bufferization builtin cf complex func gpu index math memref ml_program scf tensor ub vector".split()  # noqa: SIM905


def assert_round_trips(texts):
    modules = [parse(text) for text in texts]
    originals = as_mlir_reads(texts)
    assert as_mlir_reads([str(module) for module in modules]) == originals
    assert as_mlir_reads([ir.print_op(module, generic=True) for module in modules]) == originals
    assert as_mlir_reads([str(parse(generic)) for generic in originals]) == originals
    for module in modules:
        assert str(parse(str(module))) == str(module)


def uniform_ops():
    """A use of each op whose operands all have the type of its result."""
    lines = []
    for dialect, types in {
        "arith": ["f32", "i32"],
        "math": ["f32", "i32"],
        "complex": ["complex<f32>"],
        "index": ["index"],
    }.items():
        for definition in find_dialect(dialect).ops.values():
            rules = {group.rule for group in definition.operands}
            if rules not in ({"result"}, {ir.INDEX}) or definition.name in (
                "math.clampf",
                "index.cmp",
            ):
                continue
            accepts = getattr(definition.results[0].rule, "accepts", bool)
            (type_,) = (
                t for t in types if accepts(parse(f"%0 = ub.poison : {t}").body.first.result.type)
            )
            operands = ", ".join([f"%{type_[0:3]}"] * len(definition.operands))
            lines.append(f"{definition.name} {operands}" + f" : {type_}" * (dialect != "index"))
    body = "\n".join(f"%{index} = {line}" for index, line in enumerate(lines))
    return f"func.func @f(%f32: f32, %i32: i32, %com: complex<f32>, %ind: index) {{\n{body}\nreturn\n}}"


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_sample(sample):
    assert_round_trips([sample.read_text(encoding="utf-8")])


def test_uniform_ops():
    assert_round_trips([uniform_ops()])


def test_every_op_has_a_sample():
    texts = [uniform_ops(), *(sample.read_text(encoding="utf-8") for sample in SAMPLES)]
    used = {op.name for text in texts for op in parse(text).walk()}
    defined = {op.name for name in SOURCE_DIALECTS for op in find_dialect(name).ops.values()}
    # MLIR 22, which judges the samples, no longer has these.
    assert defined - used == {"vector.splat", "vector.extractelement", "vector.insertelement"}


def test_conversion_and_integration_corpus(corpus):
    folder = corpus / "mlir-21"
    with open(folder / "cases.tsv") as table:
        texts = [
            chunks((folder / row["file"]).read_text(encoding="utf-8"))[int(row["chunk"])]
            for row in csv.DictReader(table, delimiter="\t")
            if row["verdict"] == "accept" and row["file"].startswith(("Conversion", "Integration"))
        ]
    assert len(texts) > 300
    assert_round_trips(texts)
