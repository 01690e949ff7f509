"""Where a binary's types lie in memory, as its decorations declare."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from spirvana.binary.conventions import FLOAT_ENCODINGS
from spirvana.binary.evaluation import Evaluation
from spirvana.binary.index import Index
from spirvana.binary.instructions import Instruction
from spirvana.errors import UnsupportedError

_MAX_FIELDS = 65536
_FLOAT_NAMES = {encoding: name for name, encoding in FLOAT_ENCODINGS.items()}


@dataclass(frozen=True)
class Field:
    """A scalar or a strided array of scalars. Matrices are indexed by column, then by row."""

    name: str  # The path from the block, such as "lights[1].color".
    offset: int
    dtype: str  # As MLIR spells it, with "ui32" for unsigned and "i32" for signed.
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()  # In bytes.


class DeclaredLayouts:
    def __init__(self, index: Index, evaluation: Evaluation) -> None:
        self._index = index
        self._evaluation = evaluation
        self._sizes: dict[int, int] = {}
        self._visits = 0

    def dtype(self, scalar: Instruction) -> str:
        match scalar.name, scalar.operands:
            case "OpTypeBool", _:
                return "i1"
            case "OpTypeInt", (width, is_signed):
                return f"i{width}" if is_signed else f"ui{width}"
            case "OpTypeFloat", (width, *encoding):
                return _FLOAT_NAMES[encoding[0]] if encoding else f"f{width}"
            case "OpTypePointer" | "OpTypeUntypedPointerKHR", _:
                return "ui64"
        raise scalar.invalid("a scalar type is needed here")

    def size(self, type_id: int) -> int:
        """The bytes up to the last one in use. A runtime array has none; no layout means packed."""
        if type_id not in self._sizes:
            self._sizes[type_id] = self._measure(self._index[type_id])
        return self._sizes[type_id]

    def _measure(self, definition: Instruction) -> int:
        operands = definition.operands
        match definition.name:
            case "OpTypeInt" | "OpTypeFloat":
                return int(operands[0]) // 8
            case "OpTypeBool":
                return 4
            case "OpTypePointer" | "OpTypeUntypedPointerKHR":
                return 8
            case "OpTypeVector" | "OpTypeMatrix":
                return self.size(operands[0]) * int(operands[1])
            case "OpTypeArray":
                count, stride = self._dimension(definition)
                return max(count - 1, 0) * stride + self.size(operands[0])
            case "OpTypeStruct":
                end = 0
                for member in range(len(operands)):
                    offset = self._index.decoration(definition.result or 0, "Offset", member)
                    start = offset[0] if offset else end
                    end = max(end, start + self._member_size(definition, member))
                return end
        return 0

    def _member_size(self, struct: Instruction, member: int) -> int:
        """A matrix's extent depends on decorations of the member that holds it."""
        if self._index.decoration(struct.result or 0, "MatrixStride", member) is None:
            return self.size(struct.operands[member])
        dimensions, element = self._dimensions(struct, member)
        if any(count == 0 for count, _ in dimensions):
            return 0
        last = sum((count - 1) * stride for count, stride in dimensions)
        return last + self.size(element.result or 0)

    def _dimension(self, array: Instruction) -> tuple[int, int]:
        is_sized = array.name == "OpTypeArray"
        count = self._evaluation.integer(array, array.operands[1]) if is_sized else 0
        stride = self._index.decoration(array.result or 0, "ArrayStride")
        return count, stride[0] if stride else self.size(array.operands[0])

    def _dimensions(
        self, struct: Instruction, member: int
    ) -> tuple[list[tuple[int, int]], Instruction]:
        """The count and stride of each level of a member, and the scalar or struct within."""
        index, owner = self._index, struct.result or 0
        dimensions = []
        element = index[struct.operands[member]]
        while element.name in ("OpTypeArray", "OpTypeRuntimeArray"):
            dimensions.append(self._dimension(element))
            element = index[element.operands[0]]
        if element.name == "OpTypeMatrix":
            column = index.expect(element, element.operands[0], "OpTypeVector")
            declared = index.decoration(owner, "MatrixStride", member)
            major = declared[0] if declared else self.size(element.operands[0])
            minor = self.size(column.operands[0])
            if index.decoration(owner, "RowMajor", member) is not None:
                major, minor = minor, major
            dimensions += [(element.operands[1], major), (column.operands[1], minor)]
            element = index[column.operands[0]]
        elif element.name == "OpTypeVector":
            dimensions.append((element.operands[1], self.size(element.operands[0])))
            element = index[element.operands[0]]
        return dimensions, element

    def fields(self, struct: Instruction) -> Iterator[Field]:
        """The members of a block, with nested structs and arrays of them flattened."""
        owner = struct.result or 0
        for member in range(len(struct.operands)):
            name = self._index.member_names.get((owner, member)) or str(member)
            offset = self._index.decoration(owner, "Offset", member)
            if offset is None:
                raise struct.invalid(f"member {name} of the block has no Offset decoration")
            dimensions, element = self._dimensions(struct, member)
            if element.name == "OpTypeStruct":
                for path, start in self._elements(struct, name, offset[0], dimensions):
                    for inner in self.fields(element):
                        yield replace(
                            inner, name=f"{path}.{inner.name}", offset=start + inner.offset
                        )
            else:
                self._visit(struct)
                shape = tuple(count for count, _ in dimensions)
                strides = tuple(stride for _, stride in dimensions)
                yield Field(name, offset[0], self.dtype(element), shape, strides)

    def _elements(
        self, struct: Instruction, path: str, offset: int, dimensions: list[tuple[int, int]]
    ) -> Iterator[tuple[str, int]]:
        self._visit(struct)
        if not dimensions:
            yield path, offset
            return
        count, stride = dimensions[0]
        for i in range(count):
            yield from self._elements(struct, f"{path}[{i}]", offset + i * stride, dimensions[1:])

    def _visit(self, struct: Instruction) -> None:
        self._visits += 1
        if self._visits > _MAX_FIELDS:
            raise UnsupportedError(f"{struct.where()}: the block has over {_MAX_FIELDS} fields")
