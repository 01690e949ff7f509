"""What each global id becomes: a type, a string, a constant in place, or a symbol."""

from collections.abc import Iterable
from typing import Any

from spirvana import ir
from spirvana.binary.conventions import NAME, is_anonymous
from spirvana.binary.deserializer.symbols import Namespace
from spirvana.binary.deserializer.types import TypeReader
from spirvana.binary.evaluation import Evaluation
from spirvana.binary.index import Index, ids_of, is_type
from spirvana.binary.instructions import Id, Instruction, Name
from spirvana.dialects.spirv.decorations import add_decoration

ENTRY_POINTS = {"OpEntryPoint": "OpFunction", "OpGraphEntryPointARM": "OpGraphARM"}
SPEC_SCALARS = ("OpSpecConstant", "OpSpecConstantTrue", "OpSpecConstantFalse")
SCALARS = ("OpConstant", "OpConstantTrue", "OpConstantFalse")

_MAX_INLINE_ELEMENTS = 1 << 16
_NAMELESS = ("OpString", "OpExtInstImport")
_SYMBOL_KINDS = {"OpFunction": "fn", "OpGraphARM": "fn", "OpVariable": "var"}


def location_of(instruction: Instruction) -> ir.Location:
    """So that the verifier's errors, too, give the word offset and the instruction."""
    return ir.Location(ir.Source(instruction.where()))


class Globals:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.evaluation = Evaluation(index)
        self.types = TypeReader(self)
        self.referenced = self._find_referenced()
        self.plain = self._find_plain()  # Scalars and vectors, which a typed attribute can hold.
        self.inline = self._find_inline()  # Arrays and OpUndefs that functions spell themselves.
        self.symbols = self._assign_symbols()
        self.spec_constants: set[int] = set()  # Those with an op of MLIR's own.
        self._literals: dict[int, ir.Attribute] = {}

    def is_annotated(self, result: int) -> bool:
        return result in self.index.names or bool(self.index.decorations.get(result))

    def _find_referenced(self) -> set[int | None]:
        index = self.index
        instructions = list(index.globals)
        for function in index.functions.values():
            instructions += [function.definition, *function.lines, *function.parameters]
            instructions += function.instructions()
        referenced: set[int | None] = {instruction.type for instruction in instructions}
        referenced.update(o for i in instructions for o in i.operands if type(o) is Id)
        for decorations in (*index.decorations.values(), *index.member_decorations.values()):
            referenced.update(o for decoration in decorations for o in decoration if type(o) is Id)
        return referenced

    def _type_name(self, constant: Instruction) -> str:
        return self.index[constant.type].name if constant.type else ""

    def _find_plain(self) -> set[int]:
        plain: set[int] = set()
        for instruction in self.index.globals:
            is_composite = instruction.name == "OpConstantComposite"
            is_vector = is_composite and self._type_name(instruction) == "OpTypeVector"
            parts = (self.index[part].name for part in ids_of(instruction))
            if instruction.name in SCALARS or (is_vector and all(p in SCALARS for p in parts)):
                plain.add(instruction.result or 0)
        return plain

    def _find_inline(self) -> set[int]:
        sizes: dict[int, int] = {}
        for instruction in self.index.globals:
            result = instruction.result or 0
            is_composite = instruction.name == "OpConstantComposite"
            if result not in self.referenced or self.is_annotated(result):
                continue
            if instruction.name in ("OpUndef", "OpGraphConstantARM"):
                sizes[result] = _MAX_INLINE_ELEMENTS  # No attribute can hold it, so no array may.
            elif is_composite and self._type_name(instruction) == "OpTypeArray":
                size = 1 + sum(
                    1 if part in self.plain else sizes.get(part, _MAX_INLINE_ELEMENTS)
                    for part in instruction.operands
                )
                if size <= _MAX_INLINE_ELEMENTS:
                    sizes[result] = size
        # What a global refers to needs a symbol, and then so do its own parts.
        inline = set(sizes)
        for decorations in self.index.decorations.values():
            inline.difference_update(o for entry in decorations for o in entry if type(o) is Id)
        for instruction in reversed(self.index.globals):
            if instruction.result not in inline:
                inline.difference_update(ids_of(instruction))
        return inline

    def _assign_symbols(self) -> dict[int, str]:
        index, namespace = self.index, Namespace()
        symbols: dict[int, str] = {}
        for entry in index.globals:  # An entry point is known by its own name, not its function's.
            if entry.name in ENTRY_POINTS:
                has_model = entry.name == "OpEntryPoint"
                function, text = entry.operands[1:3] if has_model else entry.operands[:2]
                index.expect(entry, function, ENTRY_POINTS[entry.name])
                if function not in symbols:
                    symbols[function] = namespace.claim(text, "fn")
        functions = (function.definition for function in index.functions.values())
        for definition in (*index.globals, *functions):
            result, name = definition.result, definition.name
            if result is None or result in symbols or is_type(definition) or name in _NAMELESS:
                continue
            if result not in self.plain and result not in self.inline:
                default = "spec_const" if name.startswith("OpSpecConstant") else "id"
                kind = _SYMBOL_KINDS.get(name, default)
                symbols[result] = namespace.claim(index.names.get(result), kind)
        return symbols

    def symbol(self, user: Instruction, result: int) -> str:
        if result not in self.symbols:
            raise user.invalid(f"it cannot refer to %{result}, an {self.index[result].name}")
        return self.symbols[result]

    def integer(self, result: int) -> int | None:
        """The value of an integer constant that cannot be specialized."""
        return self.evaluation.get(result) if self.index[result].name == "OpConstant" else None

    def result_type(self, instruction: Instruction) -> ir.Type:
        return self.types.get(instruction, instruction.type) if instruction.type else ir.NONE

    def scalar(self, constant: Instruction) -> ir.IntegerAttr | ir.FloatAttr:
        type_ = self.result_type(constant)
        if constant.operands and isinstance(type_, ir.IntegerType | ir.FloatType):
            return ir.scalar_from_bits(constant.operands[0] & ((1 << type_.width) - 1), type_)
        if type_ is not ir.I1:
            raise constant.invalid(f"it cannot have the type {type_}")
        return ir.TRUE if constant.name.endswith("True") else ir.FALSE

    def literal(self, result: int) -> ir.Attribute:
        """The value of a plain or inline constant."""
        if result not in self._literals:
            constant = self.index[result]
            is_scalar = constant.name in SCALARS
            self._literals[result] = (
                self.scalar(constant) if is_scalar else self._composite(constant)
            )
        return self._literals[result]

    def _composite(self, constant: Instruction) -> ir.Attribute:
        type_, parts = self.result_type(constant), [self.index[p] for p in constant.operands]
        element = getattr(type_, "element", None)
        if len(parts) != getattr(type_, "count", None) or any(
            self.result_type(part) is not element for part in parts
        ):
            raise constant.invalid(f"its {len(parts)} constituents do not make a {type_}")
        if isinstance(type_, ir.VectorType):
            return ir.dense_attr(type_, map(self.scalar, parts))
        return ir.ArrayAttr(tuple(map(self.literal, constant.operands)))

    def attribute(self, user: Instruction, result: int) -> ir.Attribute:
        """What stands for a global id among the operands of a spirv.mlir.instruction."""
        definition = self.index[result]
        if result in self.plain:
            return self.literal(result)
        if is_type(definition):
            return ir.TypeAttr(self.types.get(user, result))
        if definition.name == "OpString":
            return ir.StringAttr(definition.operands[0])
        return ir.SymbolRefAttr(self.symbol(user, result))

    def operands(self, user: Instruction, operands: Iterable[Any]) -> tuple[ir.Attribute, ...]:
        attributes: list[ir.Attribute] = []
        for operand in operands:
            if type(operand) is Id:
                attributes.append(self.attribute(user, operand))
            elif isinstance(operand, str):  # Enumerants too: MLIR lacks attributes for many.
                attributes.append(ir.StringAttr(str(operand)))
            else:
                attributes.append(ir.integer_attr(operand))
        return tuple(attributes)

    def annotations(
        self, definition: Instruction, *, argument: bool = False
    ) -> dict[str, ir.Attribute]:
        """The symbol, name and decorations of a result, as attributes."""
        result = definition.result or 0
        attributes: dict[str, ir.Attribute] = {}
        name, symbol = self.index.names.get(result), self.symbols.get(result)
        if symbol is not None:
            attributes["sym_name"] = ir.StringAttr(symbol)
        if name != (None if symbol is None or is_anonymous(symbol) else symbol):
            attributes[NAME] = ir.UNIT if name is None else ir.StringAttr(name)
        for decoration, *operands in self.index.decorations.get(result, ()):
            parameters = [self._parameter(definition, operand) for operand in operands]
            add_decoration(attributes, str(decoration), parameters, argument=argument)
        return attributes

    def _parameter(self, user: Instruction, operand: Any) -> Any:
        if type(operand) is Id:
            return self.attribute(user, operand)
        return operand.value if isinstance(operand, Name) else operand
