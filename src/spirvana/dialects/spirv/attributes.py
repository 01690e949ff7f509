"""The dialect's attributes, apart from enums. Fields hold the grammar's names of enumerants."""

from __future__ import annotations

from typing import ClassVar

from spirvana.dialects.spirv.enums import enum, is_known_extension, spelling
from spirvana.ir import I32, ArrayAttr, Attribute, IntegerAttr, Type
from spirvana.ir.attributes import quote
from spirvana.ir.types import comma


class VceAttr(Attribute):
    """A version, capabilities and extensions."""

    version: tuple[int, int]
    capabilities: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()

    def __str__(self) -> str:
        capabilities = comma(spelling("Capability", name) for name in self.capabilities)
        extensions = comma(e if is_known_extension(e) else quote(e) for e in self.extensions)
        return f"#spirv.vce<v{self.version[0]}.{self.version[1]}, [{capabilities}], [{extensions}]>"


class RecordAttr(Attribute):
    """Spelt `#spirv.mnemonic<field = value, …>`, without the fields that are at their default."""

    mnemonic: ClassVar[str]

    @classmethod
    def field_names(cls) -> tuple[str, ...]:
        return cls._fields

    def spell(self, name: str) -> str:
        value = getattr(self, name)
        if isinstance(value, tuple):
            return f"[{comma(value)}]"
        if name == "scope":
            return str(enum("Scope", value))
        return str(value).lower() if isinstance(value, bool) else str(value)

    def is_default(self, name: str) -> bool:
        return hasattr(type(self), name) and getattr(self, name) == getattr(type(self), name)

    def __str__(self) -> str:
        given = (name for name in self.field_names() if not self.is_default(name))
        return f"#spirv.{self.mnemonic}<{comma(f'{n} = {self.spell(n)}' for n in given)}>"


class CoopMatrixPropsKhrAttr(RecordAttr):
    mnemonic: ClassVar[str] = "coop_matrix_props_khr"
    m_size: int
    n_size: int
    k_size: int
    a_type: Type
    b_type: Type
    c_type: Type
    result_type: Type
    acc_sat: bool
    scope: str


class CoopMatrixPropsNvAttr(RecordAttr):
    mnemonic: ClassVar[str] = "coop_matrix_props_nv"
    m_size: int
    n_size: int
    k_size: int
    a_type: Type
    b_type: Type
    c_type: Type
    result_type: Type
    scope: str


class ResourceLimitsAttr(RecordAttr):
    mnemonic: ClassVar[str] = "resource_limits"
    max_compute_shared_memory_size: int = 16384
    max_compute_workgroup_invocations: int = 128
    max_compute_workgroup_size: tuple[int, ...] = (128, 128, 64)
    subgroup_size: int = 32
    min_subgroup_size: int | None = None
    max_subgroup_size: int | None = None
    cooperative_matrix_properties_khr: tuple[CoopMatrixPropsKhrAttr, ...] | None = None
    cooperative_matrix_properties_nv: tuple[CoopMatrixPropsNvAttr, ...] | None = None
    size_type: Type = I32  # How the workgroup size was written, which MLIR keeps.

    @classmethod
    def field_names(cls) -> tuple[str, ...]:
        return cls._fields[:-1]

    def spell(self, name: str) -> str:
        if name != "max_compute_workgroup_size":
            return super().spell(name)
        sizes = (IntegerAttr(size, self.size_type) for size in self.max_compute_workgroup_size)
        return str(ArrayAttr(tuple(sizes)))

    def is_default(self, name: str) -> bool:
        is_retyped = name == "max_compute_workgroup_size" and self.size_type is not I32
        return super().is_default(name) and not is_retyped


class EntryPointAbiAttr(RecordAttr):
    mnemonic: ClassVar[str] = "entry_point_abi"
    workgroup_size: tuple[int, ...] | None = None
    subgroup_size: int | None = None
    target_width: int | None = None


class LinkageAttr(RecordAttr):
    mnemonic: ClassVar[str] = "linkage_attributes"
    linkage_name: str
    linkage_type: str

    def spell(self, name: str) -> str:
        return quote(self.linkage_name) if name == "linkage_name" else f"<{self.linkage_type}>"


class LoadCacheControlAttr(RecordAttr):
    mnemonic: ClassVar[str] = "cache_control_load_intel"
    cache_level: int
    load_cache_control: str  # In MLIR's spelling.


class StoreCacheControlAttr(RecordAttr):
    mnemonic: ClassVar[str] = "cache_control_store_intel"
    cache_level: int
    store_cache_control: str  # In MLIR's spelling.


_DEFAULT_LIMITS = ResourceLimitsAttr()


class TargetEnvAttr(Attribute):
    vce: VceAttr
    limits: ResourceLimitsAttr = _DEFAULT_LIMITS
    api: str = "Unknown"
    vendor: str = "Unknown"
    device_type: str = "Unknown"
    device_id: int | None = None

    def __str__(self) -> str:
        parts = [str(self.vce)]
        if self.api != "Unknown":
            parts.append(f"api={self.api}")
        device = [self.vendor, self.device_type, self.device_id]
        while device and device[-1] in ("Unknown", None):
            device.pop()
        if device:
            parts.append(":".join(map(str, device)))
        return f"#spirv.target_env<{comma([*parts, self.limits])}>"


class InterfaceVarAbiAttr(Attribute):
    descriptor_set: int
    binding: int
    storage_class: str | None = None

    def __str__(self) -> str:
        storage = f", {spelling('StorageClass', self.storage_class)}" if self.storage_class else ""
        return f"#spirv.interface_var_abi<({self.descriptor_set}, {self.binding}){storage}>"
