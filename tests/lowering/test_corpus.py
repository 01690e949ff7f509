"""Whatever MLIR lowers of its own conversion tests, we lower too."""

import csv
import re
import subprocess
from collections import Counter

import pytest

import spirvana
from support.oracles import mlir_opt, tool

SEPARATOR = "\n// -----\n"
FOLDERS = ["Arith", "Complex", "ControlFlow", "Convert", "Func", "GPU", "Index", "Math", "MemRef", "SCF", "Tensor", "UB", "Vector"]  # fmt: skip
SOURCE_OP = re.compile(
    r'"((?:arith|cf|complex|func|gpu|index|math|memref|scf|tensor|ub|vector)\.[\w.]+)"\('
)


def accepted_chunks(corpus, folder):
    root = corpus / "mlir-21"
    files = {}
    with (root / "cases.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            if row["verdict"] == "accept" and row["file"].startswith(
                f"Conversion/{folder}ToSPIRV/"
            ):
                files.setdefault(row["file"], []).append(int(row["chunk"]))
    assert files
    for name, numbers in files.items():
        text = (root / name).read_text()
        chunks = re.split(r"^// -----$", text, flags=re.MULTILINE)
        option = re.search(r"((?:test-)?(?:convert|map)-[\w-]*spirv[\w-]*)", text)
        yield (
            name,
            option[1] if option else "test-convert-to-spirv",
            {n: chunks[n] for n in numbers},
        )


def left_by_mlir(chunks, option):
    """The source ops that remain in each chunk, or None where MLIR's pass fails."""
    command = [tool("mlir-opt-22"), f"--{option}", "--split-input-file", "--allow-unregistered-dialect", "--mlir-print-op-generic"]  # fmt: skip
    output = subprocess.run(
        command, input=SEPARATOR.join(chunks), capture_output=True, text=True
    ).stdout
    parts = output.split("// -----")
    assert len(parts) == len(chunks)
    return [Counter(SOURCE_OP.findall(part)) if part.strip() else None for part in parts]


def left_by_us(module, option):
    """A lowered kernel's source stays for its launches, and a function's return goes with it."""
    names = Counter(op.name for op in module.walk())
    if option.endswith(("convert-gpu-to-spirv", "convert-to-spirv")) and names["gpu.module"]:
        kernels = sum("gpu.kernel" in op.attributes for op in module.walk())
        assert names["spirv.module"] == kernels
        lowered = [op for op in module.walk() if op.name == "spirv.module"]
        names = Counter(op.name for each in lowered for op in each.walk())
    del names["func.return"]
    return Counter({name: count for name, count in names.items() if SOURCE_OP.match(f'"{name}"(')})


@pytest.mark.parametrize("folder", FOLDERS)
def test_conversion_chunks(folder, corpus, caplog):
    outputs, shortfalls = [], []
    for name, option, chunks in accepted_chunks(corpus, folder):
        theirs = left_by_mlir(list(chunks.values()), option)
        for (number, chunk), allowed in zip(chunks.items(), theirs, strict=True):
            module = spirvana.parse(chunk)
            caplog.clear()
            try:
                spirvana.run_passes(module, option.removeprefix("test-"))
            except spirvana.Error as error:
                reasons, excess = [str(error)], allowed is not None
            else:
                outputs.append(str(spirvana.parse(str(module))))
                ours = left_by_us(module, option)
                reasons, excess = caplog.messages, allowed is not None and ours - allowed
            if excess:
                shortfalls.append(f"{name} #{number}: {excess} {reasons}")
    assert not shortfalls, "\n".join(shortfalls)
    mlir_opt(SEPARATOR.join(outputs), "--split-input-file", "--allow-unregistered-dialect")
