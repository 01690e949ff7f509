"""Writes docs/missing-ops.md: the ops of ONNX, StableHLO, CHLO and TOSA that are refused."""

from pathlib import Path

import onnx
from generated_file import write_or_check

from spirvana.dialects import chlo, stablehlo, tosa
from spirvana.frontends.onnx.ops.table import OPS
from spirvana.frontends.onnx.schemas import has_body
from spirvana.frontends.stablehlo import legalize as stablehlo_pass
from spirvana.frontends.tosa import legalize as tosa_pass
from spirvana.ir import Trait

OUTPUT = Path(__file__).parent.parent / "docs" / "missing-ops.md"
INTRODUCTION = f"""# Ops that models may not use

`tools/list_missing_ops.py` writes this page from the code, with onnx {onnx.__version__}.
The pages on [ONNX](onnx.md) and on [StableHLO and TOSA](stablehlo-and-tosa.md)
have the limits of the other ops.

| Set | Missing |
| --- | --- |
"""
_ELSEWHERE = ("tosa.variable",)


def listed(names):
    return ", ".join(f"`{name}`" for name in sorted(names)) or "None"


def full_name(schema):
    return f"{schema.domain}.{schema.name}".removeprefix(".")


def is_missing(schema):
    """The body of `Bernoulli` draws uniform random numbers, which are missing."""
    has_usable_body = has_body(schema) and schema.name != "Bernoulli"
    return full_name(schema) not in OPS and not has_usable_body


def missing_from(dialect, patterns):
    definitions = [each for each in dialect.ops.values() if Trait.TERMINATOR not in each.traits]
    names = [each.name for each in definitions if each.name not in (*patterns, *_ELSEWHERE)]
    return [name.partition(".")[2] for name in names]


def generate():
    missing = [schema for schema in onnx.defs.get_all_schemas() if is_missing(schema)]
    rows = {
        f"ONNX, `{domain or 'ai.onnx'}`": [each.name for each in missing if each.domain == domain]
        for domain in sorted({schema.domain for schema in missing})
    }
    rows["StableHLO"] = missing_from(stablehlo.dialect, stablehlo_pass.PATTERNS)
    rows["TOSA"] = missing_from(tosa.dialect, tosa_pass.PATTERNS)
    only = {
        "ONNX, `com.microsoft`": [
            n.rpartition(".")[2] for n in OPS if n.startswith("com.microsoft.")
        ],
        "CHLO": chlo.dialect.ops,
        "`stablehlo.custom_call`": [n[1:] for n in stablehlo_pass.PATTERNS if n.startswith("@")],
    }
    lines = [f"| {name} | {listed(ops)} |\n" for name, ops in rows.items()]
    lines += [f"| {name} | All but {listed(ops)} |\n" for name, ops in only.items()]
    return INTRODUCTION + "".join(lines)


if __name__ == "__main__":
    write_or_check(OUTPUT, generate, __doc__)
