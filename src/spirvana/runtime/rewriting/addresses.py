"""Makes a kernel reach a buffer by the address that its binding holds."""

from collections.abc import Sequence

from spirvana.binary.instructions import Id, Instruction, Mask, enum
from spirvana.errors import UnsupportedError
from spirvana.plan import Binding
from spirvana.runtime.rewriting.accesses import MEMORY_OPERANDS, AccessEditor, ElementAccess

_ALIGNED = 2
_WIDEST_ACCESS = 16


class AddressEditor(AccessEditor):
    def rewrite(self, bindings: Sequence[Binding]) -> bytes:
        variables = [variable for binding in bindings for variable in self.variables_at(binding)]
        self._strides = {variable: self.stride(variable) for variable in variables}
        self._enable_addresses()
        self.replace_accesses(variables, self._replace)
        cell = self.add(self.globals, "OpTypeStruct", None, self.unsigned(64))
        offset = (cell, 0, enum("Decoration", "Offset"), 0)
        self.head.append(Instruction("OpMemberDecorate", None, None, offset))
        for variable in variables:
            self._retype(variable, cell)
        is_old_style = self[variables[0]].operands[0] == "Uniform" if variables else False
        self.decorate(cell, "BufferBlock" if is_old_style else "Block")
        return self.finish()

    def _enable_addresses(self) -> None:
        self.require("Int64")
        self.require("PhysicalStorageBufferAddresses")
        at = next(at for at, each in enumerate(self.head) if each.name == "OpMemoryModel")
        model = enum("AddressingModel", "PhysicalStorageBuffer64"), self.head[at].operands[1]
        self.head[at] = self.head[at]._replace(operands=model)
        if self.header.version < (1, 5):
            at = sum(each.name == "OpCapability" for each in self.head)
            extension = ("SPV_KHR_physical_storage_buffer",)
            self.head.insert(at, Instruction("OpExtension", None, None, extension))

    def _retype(self, variable: Id, cell: Id) -> None:
        if self.decorations(variable).keys() & {"Coherent", "Volatile"}:
            raise UnsupportedError("the buffer is coherent or volatile")
        old = self[variable]
        pointer = self.declare("OpTypePointer", None, old.operands[0], cell)
        self.globals.remove(old)
        self.globals.append(old._replace(type=pointer))
        self.head = [
            each
            for each in self.head
            if (each.name, *each.operands[:1]) != ("OpDecorate", variable)
            or each.operands[1] in ("DescriptorSet", "Binding")
        ]
        self.decorate(variable, "NonWritable")

    def _replace(self, access: ElementAccess, body: list[Instruction]) -> None:
        """The address is computed here, since a driver may take an index's offset in 32 bits."""
        instruction, variable, index, rest, pointer_type = access
        wide, zero = self.unsigned(64), self.integer(self.unsigned(32), 0)
        stride, physical = self._strides[variable], enum("StorageClass", "PhysicalStorageBuffer")
        to_cell = self.declare("OpTypePointer", None, self[variable].operands[0], wide)
        to_block = self.declare(
            "OpTypePointer", None, physical, self[self[variable].type].operands[1]
        )
        to_element = self.declare("OpTypePointer", None, physical, self[pointer_type].operands[1])

        start = self.add(
            body, "OpLoad", wide, self.add(body, "OpAccessChain", to_cell, variable, zero)
        )
        position = self.as_unsigned(index, 64, body)
        offset = self.add(body, "OpIMul", wide, position, self.integer(wide, stride))
        address = self.add(body, "OpIAdd", wide, start, offset)
        block = self.add(body, "OpConvertUToPtr", to_block, address)
        pointer = self.add(body, "OpAccessChain", to_element, block, zero, zero, *rest)

        operands = [pointer, *instruction.operands[1:]]
        if (at := MEMORY_OPERANDS.get(instruction.name)) is not None:
            mask = operands[at] if at < len(operands) else 0
            scalar_size = self.scalar_of(self.pointee(pointer_type)).operands[0] // 8
            alignment = scalar_size if rest else min(stride & -stride, _WIDEST_ACCESS)
            if not mask & _ALIGNED:
                operands[at : at + 1] = [Mask(mask | _ALIGNED), alignment]
        body.append(instruction._replace(operands=tuple(operands)))
