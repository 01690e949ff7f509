"""Condenses the Khronos SPIR-V grammars into the tables of `spirvana.spec`.

Usage: generate_spec.py INCLUDE [OUTPUT], where INCLUDE holds spirv/unified1 of SPIRV-Headers.
"""

import argparse
import json
from pathlib import Path

OUTPUT = Path(__file__).parents[1] / "src/spirvana/spec/data"

# The grammar files do not state the name by which OpExtInstImport asks for them.
IMPORT_NAMES = {
    "arm.motion-engine.100": "Arm.MotionEngine.100",
    "debuginfo": "DebugInfo",
    "glsl.std.450": "GLSL.std.450",
    "nonsemantic.clspvreflection": "NonSemantic.ClspvReflection",
    "nonsemantic.debugbreak": "NonSemantic.DebugBreak",
    "nonsemantic.debugprintf": "NonSemantic.DebugPrintf",
    "nonsemantic.shader.debuginfo": "NonSemantic.Shader.DebugInfo",
    "nonsemantic.shader.debuginfo.100": "NonSemantic.Shader.DebugInfo.100",
    "nonsemantic.vkspreflection": "NonSemantic.VkspReflection",
    "opencl.debuginfo.100": "OpenCL.DebugInfo.100",
    "opencl.std.100": "OpenCL.std",
    "spv-amd-gcn-shader": "SPV_AMD_gcn_shader",
    "spv-amd-shader-ballot": "SPV_AMD_shader_ballot",
    "spv-amd-shader-explicit-vertex-parameter": "SPV_AMD_shader_explicit_vertex_parameter",
    "spv-amd-shader-trinary-minmax": "SPV_AMD_shader_trinary_minmax",
    "tosa.001000.1": "TOSA.001000.1",
}


def operand(entry):
    """Spells an operand as `Kind[?*] name`; some names list several, one to a line."""
    name = entry.get("name", "").split(",")[0].split("\n")[0].replace("'", "").strip()
    return f"{entry['kind']}{entry.get('quantifier', '')} {name}".strip()


def shared_columns(entry, operands):
    """Operands, aliases, capabilities, extensions, first and last version."""
    version = entry.get("version", "None" if "extensions" in entry else "1.0")
    return [
        ";".join(map(operand, entry.get(operands, []))),
        " ".join(entry.get("aliases", [])),
        " ".join(entry.get("capabilities", [])) or entry.get("capability", ""),
        " ".join(entry.get("extensions", [])),
        "" if version == "None" else version,
        entry.get("lastVersion", ""),
    ]


def instruction_row(entry):
    columns = shared_columns(entry, "operands")
    return [entry["opname"], entry["opcode"], *columns, entry.get("class", "")]


def enumerant_row(entry):
    value = int(str(entry["value"]), 0)
    return [entry["enumerant"], value, *shared_columns(entry, "parameters")]


def table(rows):
    """One row to a line, so that a new grammar gives a readable diff."""
    return "[" + ",".join("\n" + json.dumps(row, separators=(",", ":")) for row in rows) + "]"


def condense(path):
    grammar = json.loads(path.read_text(encoding="utf-8"))
    keys = ("major_version", "minor_version", "version")
    version = ".".join(str(grammar[key]) for key in keys if key in grammar)
    source = " ".join(filter(None, [path.name, version, f"revision {grammar['revision']}"]))
    kinds = ",".join(
        f'\n"{kind["kind"]}":["{kind["category"]}",{json.dumps(kind.get("bases", []))},'
        f"{table(map(enumerant_row, kind.get('enumerants', [])))}]"
        for kind in grammar.get("operand_kinds", [])
    )
    instructions = table(map(instruction_row, grammar["instructions"]))
    return f'{{"source":"{source}",\n"instructions":{instructions},\n"kinds":{{{kinds}}}}}\n'


def generate(include):
    """Returns the text of each table by its file name."""
    folder = Path(include, "spirv/unified1")
    files = {"core.json": condense(folder / "spirv.core.grammar.json")}
    for path in sorted(folder.glob("extinst.*.grammar.json")):
        stem = path.name.removeprefix("extinst.").removesuffix(".grammar.json")
        files[f"{IMPORT_NAMES[stem]}.json"] = condense(path)
    return files


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("include", type=Path)
    parser.add_argument("output", type=Path, nargs="?", default=OUTPUT)
    arguments = parser.parse_args()
    for name, text in generate(arguments.include).items():
        (arguments.output / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
