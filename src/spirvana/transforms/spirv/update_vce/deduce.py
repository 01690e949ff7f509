"""`spirv-update-vce`: the least version, capabilities and extensions that a module needs.

    spirv.module Logical GLSL450 { … spirv.FAdd %x, %x : f64 … }
      →  spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Float64, Shader], []> { … }

`needs.py` lists what each op needs. A need may leave a choice, between several capabilities or
between an extension and a later version, and this file makes those choices.
"""

import re

from spirvana import ir, spec, target
from spirvana.dialects.spirv.attributes import VceAttr
from spirvana.target import Target
from spirvana.transforms.spirv.modules import declared_vce, spirv_modules, update_interfaces
from spirvana.transforms.spirv.update_vce.needs import Need, collect_needs

# Whether these capabilities are needed depends on which values are uniform, or on the images that
# are bound. The IR cannot tell, so they stay if they are declared.
_UNDEDUCIBLE = re.compile(
    r"Indexing|WithoutFormat|^(Clip|Cull)Distance|PointSize|ImageGatherExtended"
)
# These two say what kind of module it is, so readers look for them.
_KINDS = frozenset({"Shader", "Kernel"})
# Extensions that are written against a later version than the first.
_EXTENSION_VERSIONS = {
    "SPV_KHR_vulkan_memory_model": (1, 3),
    "SPV_KHR_cooperative_matrix": (1, 3),
    "SPV_KHR_ray_tracing": (1, 4),
    "SPV_KHR_workgroup_memory_explicit_layout": (1, 4),
    "SPV_EXT_mesh_shader": (1, 4),
    "SPV_EXT_shader_invocation_reorder": (1, 4),
    "SPV_NV_cluster_acceleration_structure": (1, 4),
    "SPV_NV_linear_swept_spheres": (1, 4),
    "SPV_NV_shader_invocation_reorder": (1, 4),
    "SPV_QCOM_cooperative_matrix_conversion": (1, 3),
    "SPV_QCOM_image_processing": (1, 4),
    "SPV_QCOM_image_processing2": (1, 4),
}


def run(root: ir.Operation) -> None:
    for module in spirv_modules(root):
        # What the entry points list follows from the version, and must not raise it.
        update_interfaces(module, (1, 0))
        update_vce(module, target.find(module))


def update_vce(
    module: ir.Operation, allowed: Target | None, *, keep_declared: bool = False
) -> VceAttr:
    """Sets `vce_triple`. Without a target anything is allowed.

    With `keep_declared` and no target, what the module already declares is only added to.
    """
    declared = declared_vce(module) or VceAttr((1, 0))
    keeps = keep_declared and allowed is None
    choice = _Choice(allowed, declared)
    if keeps:
        choice.version = declared.version
        choice.extensions.update(dict.fromkeys(declared.extensions))
    needs = collect_needs(module)
    for name in declared.capabilities:
        if keeps or (_UNDEDUCIBLE.search(name) and choice.allows(name)):
            needs.setdefault(Need(f"the capability {name}", (name,)), module)
    # Needs without a choice come first, since what they take may satisfy the others too.
    for need in sorted(needs, key=lambda need: len(need.capabilities) > 1):
        choice.meet(need, needs[need])
    for need, op in needs.items():
        if need.last_version and choice.version > need.last_version:
            raise op.unsupported(
                "uses {}, which ends with SPIR-V {}.{}, in a module that needs {}.{}".format(
                    need.what, *need.last_version, *choice.version
                )
            )
    vce = module.attributes["vce_triple"] = choice.result()
    update_interfaces(module, vce.version)
    return vce


class _Choice:
    def __init__(self, allowed: Target | None, declared: VceAttr) -> None:
        self.allowed = allowed
        self.declared = declared
        self.version: spec.Version = (1, 0)
        self.capabilities: dict[str, None] = {}
        # Each with the version that makes it unnecessary, if there is one.
        self.extensions: dict[str, spec.Version | None] = {}
        self.enabled: frozenset[str] = frozenset()

    def allows(self, capability: str) -> bool:
        return self.allowed is None or capability in self.allowed.capabilities

    def cost(self, capability: str) -> tuple[bool, bool]:
        """Least for what keeps a shader a shader, or a kernel a kernel, and is declared."""
        kinds = spec.implied_capabilities([capability]) & _KINDS
        return not kinds <= self.enabled, capability not in self.declared.capabilities

    def lacking(self, op: ir.Operation, need: Need, what: str) -> ir.UnsupportedIRError:
        name = self.allowed.name if self.allowed else "any target"
        reason = f" for {need.what}" if need.what else ""
        return op.unsupported(f"needs {what}{reason}, which the target ({name}) lacks")

    def meet(self, need: Need, op: ir.Operation) -> None:
        if need.capabilities and self.enabled.isdisjoint(need.capabilities):
            chosen = min(filter(self.allows, need.capabilities), key=self.cost, default=None)
            if chosen is None and need.is_optional:
                return
            if chosen is None:
                raise self.lacking(op, need, f"the capability {' or '.join(need.capabilities)}")
            self.capabilities[chosen] = None
            for name in sorted(spec.implied_capabilities([chosen]) - self.enabled):
                availability = spec.enumerant("Capability", name).availability
                self.provide(need, op, availability.version, availability.extensions)
                self.enabled |= {name}
        # What only a capability enables comes with that capability's version or extension.
        if need.extensions or need.version:
            self.provide(need, op, need.version, need.extensions)

    def provide(
        self,
        need: Need,
        op: ir.Operation,
        version: spec.Version | None,
        extensions: tuple[str, ...],
    ) -> None:
        """Takes one of the extensions if the target lists it, else raises the version."""
        if version and version <= self.version:
            return
        usable = [x for x in extensions if self.allowed is None or x in self.allowed.extensions]
        if usable:
            known = (*self.extensions, *self.declared.extensions)
            chosen = min(usable, key=lambda x: (x not in known, not x.startswith("SPV_KHR")))
            earlier = self.extensions.get(chosen, version)
            self.extensions[chosen] = max(earlier, version) if earlier and version else None
            version, extensions = _EXTENSION_VERSIONS.get(chosen, (1, 0)), ()
        if version is None and not extensions:
            return
        if version is None or (self.allowed and version > self.allowed.version):
            options = ["SPIR-V {}.{}".format(*version)] if version else []
            options += [f"the extension {name}" for name in extensions]
            raise self.lacking(op, need, " or ".join(options))
        self.version = max(self.version, version)

    def result(self) -> VceAttr:
        """Without capabilities that others imply, and extensions that the version includes."""
        implied = {
            x for name in self.capabilities for x in spec.implied_capabilities([name]) - {name}
        }
        capabilities = sorted((self.capabilities.keys() - implied) | (self.enabled & _KINDS))
        extensions = [x for x, core in self.extensions.items() if not core or core > self.version]
        return VceAttr(self.version, tuple(capabilities), tuple(sorted(extensions)))
