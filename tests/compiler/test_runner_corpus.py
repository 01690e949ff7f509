"""MLIR's Vulkan runner programs print, unedited, what their CHECK lines expect."""

import re

import pytest

from spirvana.cli import main


def squeezed(text):
    return re.sub(r"[ \t]+", " ", text)


@pytest.mark.parametrize("selector", ["vulkan", "sim"])
def test_programs_print_what_they_expect(corpus, gpu, selector, capsys):
    rows = [line.split("\t") for line in (corpus / "mlir-21/cases.tsv").read_text().splitlines()]
    names = [row[0] for row in rows if "Integration/GPU/Vulkan" in row[0] and row[2] == "accept"]
    assert names
    for name in names:
        path = corpus / "mlir-21" / name
        status = main(["run", str(path), "--device", selector])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        checks = re.findall(r"// CHECK(?:-COUNT-(\d+))?: (.*)", path.read_text())
        assert checks, name
        rest = squeezed(printed.out)
        for count, expected in checks:
            for _ in range(int(count or 1)):
                _, found, rest = rest.partition(squeezed(expected))
                assert found, f"{name} should print {expected}, but printed:\n{printed.out}"
