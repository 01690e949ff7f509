"""The tables are current, and agree with the headers that Khronos generates itself."""

import json
import os
import runpy
from pathlib import Path

import pytest

from spirvana import spec
from support.oracles import missing

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def include():
    folder = Path(os.environ.get("SPIRVANA_ORACLES", ""), "include")
    return folder if (folder / "spirv/unified1").is_dir() else missing("spirv-headers")


def test_tables_are_current(include):
    generate = runpy.run_path(str(ROOT / "tools/generate_spec.py"))["generate"]
    folder = ROOT / "src/spirvana/spec/data"
    committed = {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()}
    assert committed == generate(include), "run tools/generate_spec.py"


def test_numbers_match_the_khronos_header(include):
    header = json.loads((include / "spirv/unified1/spirv.json").read_text())
    enums = {entry["Name"]: entry for entry in header["spv"]["enum"]}
    assert len(enums["Op"]["Values"]) > 800
    for name, opcode in enums.pop("Op")["Values"].items():
        assert spec.instruction(name).opcode == opcode
    for kind, entry in enums.items():
        for name, number in entry["Values"].items():
            value = 1 << number if entry["Type"] == "Bit" else number
            # In C, a name that starts with a digit gets its kind as a prefix.
            key = name if name in spec.kind(kind) else name.removeprefix(kind)
            assert spec.enumerant(kind, key).value == value


def test_instruction():
    load = spec.instruction("OpLoad")
    assert load == spec.instruction(61)
    assert (load.has_type, load.has_result, load.category) == (True, True, "Memory")
    assert load.operands == (("IdRef", "", "Pointer"), ("MemoryAccess", "?", ""))
    assert spec.instruction("OpSDotKHR").name == "OpSDot"
    assert spec.core().get("OpNothing") is None


def test_availability():
    assert spec.instruction("OpGroupNonUniformElect").availability == (
        ("GroupNonUniform",),
        (),
        (1, 3),
        None,
    )
    assert spec.enumerant("Decoration", "BufferBlock").availability.last_version == (1, 3)
    matrices = spec.enumerant("Capability", "CooperativeMatrixKHR").availability
    assert (matrices.version, matrices.extensions) == (None, ("SPV_KHR_cooperative_matrix",))
    assert spec.implied_capabilities(["Geometry"]) == {"Geometry", "Shader", "Matrix"}


def test_enumerant_parameters():
    assert [p.kind for p in spec.enumerant("ImageOperands", "Grad").parameters] == [
        "IdRef",
        "IdRef",
    ]


def test_extended_sets():
    assert spec.extended_set("GLSL.std.450")["Sqrt"].opcode == 31
    assert spec.extended_set("NonSemantic.ClspvReflection.5").name == "NonSemantic.ClspvReflection"
    assert spec.extended_set("../core") is None
    for name in spec.extended_set_names():
        grammar = spec.extended_set(name)
        kinds = {operand.kind for entry in grammar.instructions() for operand in entry.operands}
        assert all(grammar.kind(kind).name == kind for kind in kinds)
