"""Random kernels agree on NumPy, the simulator and Vulkan. `--programs N` sets how many."""

from dataclasses import replace

import numpy as np

import spirvana
from spirvana.target import profile
from support.devices import vulkan_device
from support.number_reference import Real
from support.oracles import spirv_val
from support.random_chains import Chains, Clamps
from support.random_kernels import Kernel

QUICK = 12
KINDS = [Kernel, Chains, Kernel, Chains, Clamps]
# Without this capability a driver may assume that no number is NaN, infinite or -0.
PHONE = replace(
    profile("phone"),
    capabilities=profile("phone").capabilities | {"SignedZeroInfNanPreserve"},
    extensions=profile("phone").extensions | {"SPV_KHR_float_controls"},
)
TARGETS = [None, PHONE, profile("vulkan1.2")]  # The last has f16, but no rounding mode for it.


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(metafunc.config.getoption("--programs") or QUICK))


def check_values(kernel, program):
    arrays = [type.store(kernel.inputs[type]) for type in kernel.types]
    program(*arrays, *kernel.scalars, grid=(1, 1, 1))
    for type, array in zip(kernel.types, arrays, strict=True):
        actual, expected = type.load(array.ravel()).reshape(array.shape), kernel.outputs[type]
        is_right = actual == expected
        if isinstance(type, Real):
            is_right &= np.signbit(actual) == np.signbit(expected)
            is_right |= np.isnan(actual) & np.isnan(expected)
        is_wrong = ~is_right & ~kernel.unsure
        assert not is_wrong.any(), (
            f"{type} at {np.argwhere(is_wrong)[0]}: {actual[is_wrong][0]}, not {expected[is_wrong][0]}\n{kernel.text}"
        )


def check_fixed_points(text, binary):
    printed = str(spirvana.parse(text))
    assert str(spirvana.parse(printed)) == printed
    once = spirvana.serialize(spirvana.parse(str(spirvana.deserialize(binary))))
    spirv_val(once)
    assert spirvana.serialize(spirvana.deserialize(once)) == once


def test_random_kernel(seed):
    target = TARGETS[seed % len(TARGETS)]
    # A subnormal number made of arguments and constants leaves nothing to check.
    drawn = (KINDS[seed % len(KINDS)]([seed, attempt]) for attempt in range(10))
    kernel = next(each for each in drawn if not each.unsure.all())
    program = spirvana.compile(kernel.text, device=vulkan_device(), target=target)
    binary = program.kernels[0].spirv
    spirv_val(binary)
    check_values(kernel, program)
    check_values(kernel, spirvana.compile(kernel.text, device="sim", target=target))
    check_fixed_points(kernel.text, binary)
