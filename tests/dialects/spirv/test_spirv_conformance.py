"""Upstream's dialect and serialization tests, with mlir-opt as the judge."""

import csv
import re

import pytest

import spirvana
from spirvana import ir
from support.oracles import mlir_opt

SEPARATOR = "// -----"
EXPECTATION = re.compile(r"expected-error\s*(?:@\s*([+-]\d+|below|above))?\s*\{\{")
LEAST_ON_THE_MARKED_LINE = 0.95


def chunks(corpus, verdict):
    folder = corpus / "mlir-21"
    with open(folder / "cases.tsv", newline="") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    found = {}
    for row in rows:
        if row["verdict"] == verdict and row["file"].startswith(("Dialect/", "Target/")):
            parts = re.split(f"(?m)^{SEPARATOR}$", (folder / row["file"]).read_text())
            found[f"{row['file']}:{row['chunk']}"] = parts[int(row["chunk"])]
    assert found
    return found


def as_mlir_prints(texts):
    joined = f"\n{SEPARATOR}\n".join(re.sub(r"(?m)^\s*//.*", "", text) for text in texts)
    flags = ("--split-input-file", "--allow-unregistered-dialect", "--mlir-print-op-generic")
    return mlir_opt(joined, *flags).split(SEPARATOR)


@pytest.mark.parametrize("generic", [False, True], ids=["custom", "generic"])
def test_accepted_chunks_mean_the_same_after_printing(corpus, generic):
    originals = chunks(corpus, "accept")
    printed = [ir.print_op(spirvana.parse(text), generic) for text in originals.values()]
    pairs = zip(originals, as_mlir_prints(originals.values()), as_mlir_prints(printed), strict=True)
    assert [name for name, before, after in pairs if before != after] == []
    assert [ir.print_op(spirvana.parse(text), generic) for text in printed] == printed


def marked_lines(text):
    offsets = {"below": 1, "above": -1, None: 0}
    return {
        number + int(offsets.get(found[1], found[1]))
        for number, line in enumerate(text.split("\n"), 1)
        if (found := EXPECTATION.search(line))
    }


def test_rejected_chunks_are_refused_where_the_test_marks(corpus):
    rejects, elsewhere = chunks(corpus, "reject"), []
    for name, text in rejects.items():
        with pytest.raises(ir.InvalidIRError) as refusal:
            spirvana.parse(text)
        # Some tests leave out a terminator, which is not the fault that they mean.
        is_incidental = "no terminator" in refusal.value.message
        if is_incidental or refusal.value.location.line not in marked_lines(text):
            elsewhere.append(name)
    print(f"{len(rejects) - len(elsewhere)} of {len(rejects)} on the marked line; not {elsewhere}")
    assert 1 - len(elsewhere) / len(rejects) >= LEAST_ON_THE_MARKED_LINE, elsewhere
