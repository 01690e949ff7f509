"""Runs the self-test on a device, and writes what a bug report needs."""

import platform
import textwrap
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

import spirvana
from spirvana.errors import Error
from spirvana.runtime import discovery
from spirvana.runtime.devices.device import Device
from spirvana.selftest import edge_values, kernel_kinds, random_kernels
from spirvana.selftest.case import Case
from spirvana.target import Target

RANDOM_KERNELS = 24

_write = partial(print, end="", flush=True)


def system() -> str:
    return (
        f"Spirvana {spirvana.__version__}, Python {platform.python_version()}, "
        f"NumPy {np.__version__}, {platform.platform()}"
    )


def check_device(info: discovery.DeviceInfo, write: Callable[[str], object] = _write) -> bool:
    """Whether the device passed. A case is named before it runs, in case the driver crashes."""
    api = f", Vulkan {info.api_version}" if info.api_version else ""
    write(f"device {info.selector}: {info.name} ({info.kind})\n  driver: {info.driver}{api}\n")
    try:
        device = discovery.device(info.selector)
    except Error as error:
        write(f"  FAILED: {error}\n")
        return False
    write(_described(device.target))
    groups: dict[str, Iterable[Case]] = {
        "edge values": edge_values.cases(device.target),
        "kernel kinds": kernel_kinds.cases(),
        "random kernels": random_kernels.cases(RANDOM_KERNELS),
    }
    total = failed = 0
    for title, cases in groups.items():
        write(f"  {title}\n")
        for case in cases:
            write(f"    {case.name}: ")
            faults = _faults(case, device)
            write("FAILED\n" + "".join(f"      {each}\n" for each in faults) if faults else "ok\n")
            total += 1
            if faults:
                failed += 1
    write(f"  FAILED {failed} of {total} programs\n" if failed else f"  passed {total} programs\n")
    return not failed


def _faults(case: Case, device: Device) -> list[str]:
    try:
        return list(case.faults(case.compile(device)))
    except Error as error:
        return str(error).splitlines()


def _described(target: Target) -> str:
    shapes = (f"{each.m}x{each.n}x{each.k}:{each.a}:{each.result}" for each in target.matrix_shapes)
    facts = {
        "limits": (
            f"SPIR-V {target.version[0]}.{target.version[1]}, "
            f"subgroups of {target.subgroup_size or 'any size'}, "
            f"workgroups of {target.max_workgroup_invocations} "
            f"with {target.max_workgroup_memory} bytes, buffers of {target.max_buffer_size} bytes, "
            f"{target.max_registers} registers, {target.compute_units or 'unknown'} compute units"
        ),
        "emulated matrices" if target.emulates_matrices else "matrices": " ".join(shapes) or "none",
        "capabilities": " ".join(sorted(target.capabilities)),
    }
    wrap = partial(textwrap.fill, width=100, initial_indent="  ", subsequent_indent="    ")
    return "".join(wrap(f"{name}: {text}") + "\n" for name, text in facts.items())
