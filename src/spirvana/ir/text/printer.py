"""Prints ops in custom or generic syntax. Methods return text for directives to join."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.errors import InvalidError
from spirvana.ir.attributes import quote, spell_dictionary, spell_name
from spirvana.ir.core import Block, Operation, Region, Value
from spirvana.ir.definition import SEGMENT_SIZES, Trait
from spirvana.ir.elements import DenseResourceAttr, Resource
from spirvana.ir.process import deep_recursion
from spirvana.ir.text import verbatim
from spirvana.ir.types import FunctionType, comma

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Sequence


class Printer:
    def __init__(self, generic: bool = False) -> None:
        self.generic = generic
        self.indent = ""
        self.resources: dict[Resource, None] = {}
        self._names: dict[Operation | Value, str] = {}
        self._labels: dict[Block, str] = {}
        self._results_named = self._arguments_named = 0

    def value(self, value: Value) -> str:
        op = value.op
        if op is None:
            if value not in self._names:
                self._names[value] = f"%arg{self._arguments_named}"
                self._arguments_named += 1
            return self._names[value]
        return self._result_name(op) + (f"#{value.index}" if len(op.results) > 1 else "")

    def _result_name(self, op: Operation) -> str:
        if op not in self._names:
            self._names[op] = f"%{self._results_named}"
            self._results_named += 1
        return self._names[op]

    def values(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.value, values))

    def typed_values(self, values: Sequence[Value]) -> str:
        """`%a, %b : i32, f32`, or nothing."""
        return f"{self.values(values)} : {comma(v.type for v in values)}" if values else ""

    def arguments(self, values: Iterable[Value]) -> str:
        """`%a: i32, %b: f32`."""
        return comma(f"{self.value(value)}: {value.type}" for value in values)

    def label(self, block: Block) -> str:
        if block not in self._labels:
            blocks = block.region.blocks if block.region else [block]
            self._labels |= {sibling: f"^bb{i}" for i, sibling in enumerate(blocks)}
        return self._labels[block]

    def attributes(self, op: Operation, shown: Collection[str] = (), keyword: bool = False) -> str:
        """` {…}` with the attributes that are neither `shown` nor at their default."""
        defaults = op.definition.defaults
        entries = [
            (name, value)
            for name, value in op.attributes.items()
            if name not in shown and name != SEGMENT_SIZES and value != defaults.get(name)
        ]
        if not entries:
            return ""
        return (" attributes " if keyword else " ") + spell_dictionary(entries)

    def region(self, region: Region, entry_arguments: bool = True, terminator: bool = False) -> str:
        """Pass `entry_arguments=False` when the op's syntax has declared them.

        A bare terminator that the parser would put back is left out, unless `terminator` is set.
        """
        explicit = terminator or self.generic
        implicit = region.op.definition.terminator if region.op and not explicit else ""
        outer, lines = self.indent, ["{"]
        self.indent += "  "
        for index, block in enumerate(region.blocks):
            ops = block.ops
            if index or (entry_arguments and block.arguments) or (explicit and not ops):
                arguments = f"({self.arguments(block.arguments)})" if block.arguments else ""
                lines.append(f"{outer}{self.label(block)}{arguments}:")
            if len(region.blocks) == 1 and ops and ops[-1].name == implicit:
                last = ops[-1]
                ops = ops if last.operands or last.attributes or last.regions else ops[:-1]
            lines += [self.indent + self.operation(op) for op in ops]
        self.indent = outer
        return "\n".join([*lines, outer + "}"])

    def operation(self, op: Operation) -> str:
        if op.name.startswith(verbatim.KEPT_DIALECT) and verbatim.TEXT in op.attributes:
            return verbatim.show(op, self.indent)
        definition = op.definition
        for attribute in op.attributes.values():
            if isinstance(attribute, DenseResourceAttr):
                self.resources[attribute.resource] = None
        results = ""
        if op.results:
            several = f":{len(op.results)}" if len(op.results) > 1 else ""
            results = f"{self._result_name(op)}{several} = "
        if Trait.ISOLATED in definition.traits:
            self.values(op.operands)  # Their names must outlive those given inside.
        numbers = self._results_named, self._arguments_named
        is_special = definition.has_custom_form and not definition.has_custom_form(op)
        if self.generic or definition.syntax is None or is_special:
            text = self.generic_operation(op)
        else:
            rest = definition.syntax.show(self, op)
            implied = op.parent.definition.default_dialect if op.parent else "builtin"
            name = op.name.removeprefix(f"{implied}.") if op.name.count(".") == 1 else op.name
            space = "" if rest.startswith((" ", "(")) else " "
            text = f"{name}{space}{rest}".rstrip()
        if Trait.ISOLATED in definition.traits:
            # The names inside are out of scope again, so the next function starts afresh.
            self._results_named, self._arguments_named = numbers
        return results + text

    def generic_operation(self, op: Operation) -> str:
        inherent = op.definition.attributes
        properties = [entry for entry in op.attributes.items() if entry[0] in inherent]
        others = [entry for entry in op.attributes.items() if entry[0] not in inherent]
        text = f"{quote(op.name)}({self.values(op.operands)})"
        if op.successors:
            text += f"[{comma(map(self.label, op.successors))}]"
        if properties:
            text += f" <{spell_dictionary(properties)}>"
        if op.regions:
            text += f" ({comma([self.region(region, terminator=True) for region in op.regions])})"
        if others:
            text += f" {spell_dictionary(others)}"
        inputs, results = (
            tuple(value.type for value in part) for part in (op.operands, op.results)
        )
        return f"{text} : {FunctionType(inputs, results)}"

    def metadata(self) -> str:
        names: dict[str, Resource] = {}
        for resource in self.resources:
            first = names.setdefault(resource.name, resource)
            if first is not resource and first.data != resource.data:
                raise InvalidError(f"two different resources are named '{resource.name}'")
        blobs = [
            f'      {spell_name(resource.name)}: "0x'
            f"{resource.alignment.to_bytes(4, 'little').hex().upper()}"
            f'{resource.data.hex().upper()}"'
            for resource in names.values()
            if resource.data is not None
        ]
        if not blobs:
            return ""
        entries = ",\n".join(blobs)
        return f"\n{{-#\n  dialect_resources: {{\n    builtin: {{\n{entries}\n    }}\n  }}\n#-}}\n"


@deep_recursion()
def print_op(op: Operation, generic: bool = False, resources: bool = True) -> str:
    """With `resources=False` the text names the weights but leaves out their data."""
    printer = Printer(generic)
    return f"{printer.operation(op)}\n{printer.metadata() if resources else ''}"
