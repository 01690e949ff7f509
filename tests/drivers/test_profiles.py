"""The models, on the simulator as it poses as other vendors' devices."""

import pytest

from support.models import LAYERS, PROGRAMS, check_export, exports_in
from support.oracles import spirv_val

PROFILES = ("apple", "adreno", "mali", "arc", "rdna3")


def check(path, name):
    for kernel in check_export(path, f"sim:{name}").kernels:
        spirv_val(kernel.spirv)


@pytest.mark.parametrize("name", PROFILES)
@pytest.mark.parametrize("path", exports_in(PROGRAMS), ids=lambda path: path.stem)
def test_model(path, name):
    check(path, name)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        pytest.param(path, name, id=f"{path.stem}-{name}")
        for number, path in enumerate(exports_in(LAYERS))
        for name in [PROFILES[number % len(PROFILES)]]
    ],
)
def test_layer_on_each_profile_in_turn(path, name):
    check(path, name)
