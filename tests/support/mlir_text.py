"""Helpers for tests that work on MLIR text."""

import re
from pathlib import Path

from spirvana import ir
from spirvana.transforms.general.passes import PASSES
from support.oracles import mlir_opt

SAMPLES = sorted(Path(__file__).parent.parent.glob("dialects/samples/*.mlir"))
SEPARATOR = "// -----\n"


def parse(text):
    module = ir.parse_module(text, "in.mlir")
    ir.verify(module)
    return module


def transformed(text, pipeline):
    module = parse(text)
    ir.run_pipeline(module, pipeline, PASSES)
    ir.verify(module)
    return module


def assert_becomes(pipeline, before, after):
    assert str(transformed(before, pipeline)) == str(parse(after))


def chunks(text):
    return re.split(r"(?m)^// -----$", text)


def as_mlir_reads(texts, *flags):
    """The generic form that mlir-opt gives each text."""
    flags += ("--split-input-file", "--allow-unregistered-dialect", "--mlir-print-op-generic")
    output = mlir_opt(f"\n{SEPARATOR}".join(texts), *flags, "--mlir-print-local-scope")
    forms = [form.strip() for form in output.split(SEPARATOR)]
    assert len(forms) == len(texts)
    return forms
