"""Combines several `spirv.module`s into one, as `spirvana link` and MLIR's module combiner do.

1. Symbols, structs and entry points whose names are taken get new ones: `@main`, `@main_1`.
2. The ops of all modules go into one, in order.
3. Equal declarations of one binding, built-in or specialization constant become one.
4. An imported function or variable is replaced by the one that is exported under its name.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import takewhile

from spirvana import ir
from spirvana.dialects.spirv.attributes import LinkageAttr, VceAttr
from spirvana.dialects.spirv.types import STRUCT_NAMES, StructType
from spirvana.ir import Operation, StringAttr
from spirvana.transforms.spirv.modules import (
    FULL_INTERFACE,
    declared_vce,
    require,
    update_interfaces,
)
from spirvana.transforms.spirv.renaming import (
    Renaming,
    identified_structs,
    rename_structs,
    replace_symbol_uses,
)

_NAME = "spirvana.name"
_IDENTITIES = ("binding", "built_in", "spec_id")  # What the world outside knows a declaration by.
_WORKGROUP_SIZE = StringAttr("WorkgroupSize")
_MADE_UP_NAME = re.compile(r"(spirv_[a-z_]+)_\d+")  # The deserializer's, for an id without one.


def link(modules: Sequence[Operation]) -> Operation:
    """A new `spirv.module`. The given ones are left as they are."""
    combined, *others = [module.clone() for module in modules]
    if not others:
        return combined
    names = _Names()
    size_declarations = []
    for module in (combined, *others):
        if module is not combined:
            _merge_requirements(combined, module)
        _settle_constant_workgroup_size(module)
        names.make_distinct(module)
        if module.find_all("spirv.EntryPoint"):
            size_declarations.append((module, _specialized_workgroup_size(module)))
    for module in others:
        _append(combined, module)
    if names.member_names:
        combined.attributes[STRUCT_NAMES] = ir.dictionary_attr(names.member_names)
    merged = _merge_declarations(combined)
    _check_workgroup_sizes(size_declarations, merged)
    _resolve_imports(combined)
    if vce := declared_vce(combined):
        _check_version(combined, vce)
        update_interfaces(combined, vce.version)
    return combined


def _append(combined: Operation, module: Operation) -> None:
    """Debug information must stay ahead of all functions, with the declarations that it names."""
    declarations = list(takewhile(lambda op: op.name != "spirv.func", module.body.ops))
    if any(op.name == "spirv.mlir.instruction" for op in declarations):
        first_function = next((op for op in combined.body.ops if op.name == "spirv.func"), None)
        for op in declarations:
            combined.body.insert(op.detach(), first_function)
    for op in module.body.ops:
        combined.body.insert(op.detach())


def _merge_requirements(combined: Operation, module: Operation) -> None:
    for model in ("addressing_model", "memory_model"):
        first, second = (each.attr(model, ir.EnumAttr).value for each in (combined, module))
        if first != second:
            what = model.replace("_", " ")
            raise module.invalid(f"has the {what} {second}, but the first module has {first}")
    known, more = declared_vce(combined), declared_vce(module)
    if known and more:
        combined.attributes["vce_triple"] = known.replace(version=max(known.version, more.version))
        require(combined, more.capabilities, more.extensions)
    elif known or more:
        raise module.invalid(
            "cannot be linked: only some modules have `requires #spirv.vce<…>`; "
            "run --spirv-update-vce on the others"
        )


def _check_version(combined: Operation, vce: VceAttr) -> None:
    if vce.version >= FULL_INTERFACE:
        for variable in combined.find_all("spirv.GlobalVariable"):
            if "BufferBlock" in str(variable.attributes["type"]):
                raise variable.unsupported(
                    "is a BufferBlock, which SPIR-V 1.4 of another module no longer has; "
                    "compile all shaders for the same version"
                )


class _Names:
    """The names that the modules so far have taken."""

    def __init__(self) -> None:
        self._symbols: set[str] = set()
        self._entry_points: set[tuple[ir.Attribute, str]] = set()
        self._structs: dict[str, object] = {}
        self.member_names: dict[str, ir.Attribute] = {}

    def make_distinct(self, module: Operation) -> None:
        entry_names = {op: _entry_name(op) for op in module.find_all("spirv.EntryPoint")}
        self._rename_symbols(module)
        self._rename_structs(module)
        for op, name in entry_names.items():
            self._name_entry_point(op, name)

    def _rename_symbols(self, module: Operation) -> None:
        defined = {op.symbol_name: op for op in module.body.ops if op.symbol_name is not None}
        renamed = _fresh_names([n for n in defined if n in self._symbols], self._symbols, defined)
        for old, new in renamed.items():
            attributes = defined[old].attributes
            attributes["sym_name"] = StringAttr(new)
            # Callers pass buffers and specialization constants by the names in the binary.
            is_parameter = "binding" in attributes or "spec_id" in attributes
            if is_parameter and not _MADE_UP_NAME.fullmatch(old):
                attributes.setdefault(_NAME, StringAttr(old))
        if renamed:
            replace_symbol_uses(module, renamed)
        self._symbols.update(renamed.get(name, name) for name in defined)

    def _rename_structs(self, module: Operation) -> None:
        table = module.attributes.get(STRUCT_NAMES)
        member_names = dict(table.entries) if isinstance(table, ir.DictionaryAttr) else {}
        # A recursive struct has several spellings, one for each struct that it is found inside.
        spellings: dict[str, set[StructType]] = defaultdict(set)
        for struct in identified_structs(module):
            spellings[struct.name or ""].add(struct)
        meanings = {name: (types, member_names.get(name)) for name, types in spellings.items()}
        renamed: dict[str, str] = {}
        # A struct that holds a renamed one differs from its namesake as well.
        while clashes := [
            name
            for name in sorted(spellings.keys() & self._structs.keys() - renamed.keys())
            if self._structs[name] != meanings[name]
        ]:
            renamed |= _fresh_names(clashes, self._structs, [*spellings, *renamed.values()])
            renaming = Renaming({}, renamed)
            for name, types in spellings.items():
                meanings[name] = set(map(renaming, types)), member_names.get(name)
        if renamed:
            rename_structs(module, renamed)
        self._structs |= {renamed.get(name, name): value for name, value in meanings.items()}
        for name, names in member_names.items():
            if name in spellings:
                self.member_names[renamed.get(name, name)] = names

    def _name_entry_point(self, op: Operation, name: str) -> None:
        """It keeps its name, whatever its function is called, unless one of its stage has that."""
        model = op.attributes["execution_model"]
        taken = {other for other_model, other in self._entry_points if other_model is model}
        if name in taken:
            name = _fresh_names([name], taken, ())[name]
        if name != _entry_name(op):
            op.attributes[_NAME] = StringAttr(name)
        self._entry_points.add((model, name))


def _entry_name(entry_point: Operation) -> str:
    given = entry_point.attributes.get(_NAME)
    symbol = entry_point.attr("fn", ir.SymbolRefAttr)
    return given.value if isinstance(given, StringAttr) else symbol.root


def _fresh_names(
    old: Iterable[str], taken: Collection[str], own: Collection[str]
) -> dict[str, str]:
    used, fresh = {*taken, *own}, {}
    for name in old:
        made_up = _MADE_UP_NAME.fullmatch(name)
        stem, number = made_up[1] if made_up else name, 1
        while f"{stem}_{number}" in used:
            number += 1
        fresh[name] = f"{stem}_{number}"
        used.add(fresh[name])
    return fresh


def _settle_constant_workgroup_size(module: Operation) -> None:
    """A constant that is the built-in WorkgroupSize would size the other modules' kernels too.

    glslang makes one for every shader. It becomes the LocalSize of its own module's entry points.
    """
    for op in module.find_all("spirv.mlir.instruction", "spirv.Constant"):
        size = op.attributes.get("value")
        if op.attributes.get("opcode") is StringAttr("OpDecorate"):
            size, *decoration = op.attr("operands", ir.ArrayAttr).values
            is_size = decoration == [StringAttr("BuiltIn"), _WORKGROUP_SIZE]
        else:
            is_size = op.attributes.get("built_in") is _WORKGROUP_SIZE
        if is_size and isinstance(size, ir.DenseElementsAttr):
            _set_local_sizes(module, size.integers())
            if op.results:
                del op.attributes["built_in"]
            else:
                op.erase()


def _set_local_sizes(module: Operation, size: Sequence[int]) -> None:
    local_size = ir.EnumAttr("spirv.execution_mode", "LocalSize")
    for mode in module.find_all("spirv.ExecutionMode"):
        if mode.attributes["execution_mode"] is local_size:
            mode.erase()
    values = ir.ArrayAttr(tuple(ir.integer_attr(number, ir.I32) for number in size))
    for entry_point in module.find_all("spirv.EntryPoint"):
        function = entry_point.attributes["fn"]
        attributes = {"fn": function, "execution_mode": local_size, "values": values}
        ir.Builder.after(entry_point).create("spirv.ExecutionMode", attributes=attributes)


def _specialized_workgroup_size(module: Operation) -> str | None:
    """The symbol of a specialization constant that is the built-in WorkgroupSize."""
    for op in module.body.ops:
        if op.attributes.get("built_in") is _WORKGROUP_SIZE and op.name != "spirv.GlobalVariable":
            return op.symbol_name
    return None


def _check_workgroup_sizes(
    declarations: Sequence[tuple[Operation, str | None]], merged: dict[str, str]
) -> None:
    sizes = [merged.get(symbol, symbol) if symbol else None for _, symbol in declarations]
    for (module, _), size in zip(declarations, sizes, strict=True):
        if size != sizes[0]:
            raise module.unsupported(
                "cannot share a module with the first, since a specialized WorkgroupSize holds "
                "for all entry points; compile for Vulkan 1.3, which has LocalSizeId"
            )


def _merge_declarations(combined: Operation) -> dict[str, str]:
    """Returns, for the symbol of each op that went, that of the op that stands for it."""
    first: dict[Hashable, str] = {}
    merged: dict[str, str] = {}
    for op in combined.body.ops:
        if op.symbol_name is None or op.attributes.keys().isdisjoint(_IDENTITIES):
            continue
        renaming = Renaming(merged, {})
        declared = {
            k: renaming(v) for k, v in op.attributes.items() if k not in ("sym_name", _NAME)
        }
        symbol = first.setdefault((op.name, ir.dictionary_attr(declared)), op.symbol_name)
        if symbol != op.symbol_name:
            merged[op.symbol_name] = symbol
            op.erase()
    replace_symbol_uses(combined, merged)
    return merged


def _linked(module: Operation, *types: str) -> list[tuple[str, Operation]]:
    """The ops with one of these linkage types, each with its name for linking."""
    return [
        (linkage.linkage_name, op)
        for op in module.body.ops
        if isinstance(linkage := op.attributes.get("linkage_attributes"), LinkageAttr)
        and linkage.linkage_type in types
    ]


def _declared_type(op: Operation) -> ir.Attribute:
    return op.attributes["function_type" if op.name == "spirv.func" else "type"]


def _resolve_imports(combined: Operation) -> None:
    exports: dict[str, Operation] = {}
    for name, op in _linked(combined, "Export"):
        if exports.setdefault(name, op) is not op:
            raise op.invalid(f'exports "{name}", and so does {exports[name].location}')
    for name, op in _linked(combined, "LinkOnceODR"):
        exports.setdefault(name, op)
    resolved = {}
    for name, op in _linked(combined, "Import"):
        if export := exports.get(name):
            if _declared_type(op) is not _declared_type(export):
                raise op.invalid(
                    f'imports "{name}" as {_declared_type(op)}, '
                    f"but {export.location} exports it as {_declared_type(export)}"
                )
            resolved[op.symbol_name or ""] = export.symbol_name or ""
            op.erase()
    if not resolved:
        return
    replace_symbol_uses(combined, resolved)
    if combined.find_all("spirv.EntryPoint") and not _linked(combined, "Import"):
        _drop_linkage(combined)


def _drop_linkage(program: Operation) -> None:
    """The program is whole, and Vulkan takes none that has the capability Linkage."""
    for op in program.body.ops:
        op.attributes.pop("linkage_attributes", None)
    if vce := declared_vce(program):
        capabilities = tuple(name for name in vce.capabilities if name != "Linkage")
        program.attributes["vce_triple"] = vce.replace(capabilities=capabilities)
