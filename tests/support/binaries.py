"""Binaries of our own, and the judge of whether one came back the same."""

import runpy
from functools import cache
from pathlib import Path

import spirvana
from support.oracles import glslang, run_tool, spirv_as

_TESTS = Path(__file__).parents[1]
SHADERS = sorted((_TESTS / "binary/shaders").iterdir())
ASSEMBLY = sorted((_TESTS / "binary/assembly").iterdir())

differences = runpy.run_path(str(_TESTS.parent / "tools/measure_round_trip.py"))["differences"]


@cache
def shader(name, *flags, env="vulkan1.3"):
    path = _TESTS / "binary/shaders" / name
    return glslang(path.read_text(encoding="utf-8"), *flags, stage=path.suffix[1:], env=env)


@cache
def assembled(name):
    text = (_TESTS / "binary/assembly" / name).read_text(encoding="utf-8")
    return spirv_as(text, "spv1.6" if "OpExecutionModeId" in text else "spv1.3")


def optimized(binary):
    return run_tool("spirv-opt", "-O", "-", "-o", "-", stdin=binary)


def through_text(binary):
    return spirvana.serialize(spirvana.parse(str(spirvana.deserialize(binary))))
