"""Writes docs/driver-faults.md from the table of quirks."""

from pathlib import Path

from generated_file import write_or_check

from spirvana.target.quirks import QUIRKS, Quirk

OUTPUT = Path(__file__).parent.parent / "docs" / "driver-faults.md"
INTRODUCTION = """# Driver faults

Some drivers compile valid SPIR-V wrongly, or hang. Each known fault is a *quirk* with a name,
and `Target.quirks` holds the names to work around. `tools/generate_driver_faults.py` writes this
page from `target/quirks.py`.

The `convert-…-to-spirv` passes emit plain SPIR-V. The pass `spirv-avoid-driver-faults` then
rewrites it, before `spirv-update-vce`. `spirvana.compile` runs that pass on its own kernels and on
compute shaders in the `spirv` dialect. A `.spv` binary, a graphics shader and an OpenCL kernel stay
as they are.

A saved program may run anywhere, so every Vulkan target has the default quirks. To drop them:

```python
from spirvana.target import profile

plain = profile("vulkan1.3").replace(quirks=frozenset())
program = spirvana.compile(source, target=plain)
```

To *hide* a value is to `or` or `xor` it with a zero that is computed from `NumWorkgroups`. The
driver cannot know that zero, so it no longer recognizes the run of instructions, however the source
spelled it. Hiding a constant costs a register, and hiding another value one instruction. A value
that comes straight from a buffer needs no hiding.

[Random kernels](accuracy.md#random-kernels) found most of these, and the list may not be complete.
Several of NVIDIA's show only in a kernel that also divides in 64 bits or converts to `f64`
somewhere. Debian 12 has lavapipe 22. A quirk that is not default is added for a device with its
driver, and for no named target. Every lavapipe before 26 counts as 22.

| Quirk | Driver | Default | Symptom | Workaround |
| --- | --- | --- | --- | --- |
"""
REPRODUCERS = """
## Reproducers

Each makes `%r` of a value `%a` that the kernel has loaded.

```mlir
{}
```
"""


def row(quirk: Quirk) -> str:
    default = "Yes" if quirk.is_default else "No"
    cells = (f"`{quirk.name}`", quirk.driver, default, quirk.symptom, quirk.workaround)
    return f"| {' | '.join(cells)} |\n"


def reproducer(quirk: Quirk) -> str:
    return f"// {quirk.name}, %a : {quirk.types[0]}\n" + quirk.reproducer.replace("; ", "\n")


def generate() -> str:
    rows = "".join(map(row, QUIRKS.values()))
    return INTRODUCTION + rows + REPRODUCERS.format("\n\n".join(map(reproducer, QUIRKS.values())))


if __name__ == "__main__":
    write_or_check(OUTPUT, generate, __doc__)
