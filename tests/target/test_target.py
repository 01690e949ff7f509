import pytest

import spirvana
from spirvana import spec, target
from support.oracles import mlir_opt


@pytest.mark.parametrize("name", target.PROFILES)
def test_profile_survives_the_ir(name):
    profile = target.profile(name)
    assert spec.implied_capabilities(profile.capabilities) == profile.capabilities
    module = spirvana.parse("func.func private @f()")
    spirvana.run_passes(module, f"spirv-attach-target{{target={name}}}")
    assert target.lookup(spirvana.parse(mlir_opt(str(module))).body.first) == profile


def test_a_devices_own_target_survives_the_ir(device):
    module = spirvana.parse("func.func private @f()")
    target.attach(module, device.target)
    assert target.lookup(spirvana.parse(mlir_opt(str(module))).body.first) == device.target


@pytest.mark.parametrize(
    ("limits", "size"),
    [("", None), ("subgroup_size = 64, min_subgroup_size = 64, max_subgroup_size = 64", 64)],
)
def test_subgroup_size_counts_only_when_fixed(limits, size):
    environment = (
        f"#spirv.target_env<#spirv.vce<v1.3, [Geometry], []>, #spirv.resource_limits<{limits}>>"
    )
    found = target.lookup(
        spirvana.parse(f"module attributes {{spirv.target_env = {environment}}} {{}}")
    )
    assert found.subgroup_size == size
    assert found.capabilities == {"Geometry", "Shader", "Matrix"}


def test_attach_target_agrees_with_mlir():
    text = (
        "module attributes {gpu.container_module} { gpu.module @spv_a {}\n gpu.module @other {} }"
    )
    options = "module=spv.* ver=v1.3 caps=Shader,Int64 exts=SPV_KHR_8bit_storage vendor=AMD"
    module = spirvana.parse(text)
    spirvana.run_passes(module, f"spirv-attach-target{{{options}}}")
    assert mlir_opt(str(module)) == mlir_opt(text, f"--spirv-attach-target={options}")
    assert "Int64" in target.lookup(module.body.first).capabilities


@pytest.mark.parametrize("option", ["ver=2", "caps=Shady", "module=(", "target=gpu", "vendor=Acme"])
def test_attach_target_refuses_bad_options(option):
    with pytest.raises(spirvana.InvalidError):
        spirvana.run_passes(spirvana.parse(""), f"spirv-attach-target{{{option}}}")
