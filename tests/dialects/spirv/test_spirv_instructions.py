"""The rule that maps ops to instructions, over the whole grammar."""

import pytest

from spirvana import InvalidError, ir, spec
from spirvana.dialects.spirv.decorations import add_decoration, decorations_of
from spirvana.dialects.spirv.enums import enum, enum_names, enum_value
from spirvana.dialects.spirv.instructions import from_instruction, instruction_of, operands_of
from spirvana.dialects.spirv.naming import is_plain, op_name
from spirvana.dialects.spirv.types import PointerType
from spirvana.ir.verifier import check_declared

SI32 = ir.IntegerType(32, "s")


class Ids:
    """Ids below 100 are those constants, and the others values of the given types."""

    def __init__(self, *types):
        self.values = dict(enumerate(ir.Block(types).arguments, 100))

    def value(self, id_):
        return self.values.setdefault(id_, ir.Block([ir.I32]).arguments[0])

    def integer(self, id_):
        return id_ if id_ < 100 else None

    def type(self, _):
        return ir.F32

    def raw(self, op):
        numbers = {value: id_ for id_, value in self.values.items()}
        return [numbers.get(value, value) for _, value in operands_of(op)]


def sample(grammar, operands):
    """Raw operands with every optional one, and every bit of each mask."""
    raw = []
    for operand in operands:
        kind = grammar.kind(operand.kind)
        for _ in range(2 if operand.quantifier == "*" else 1):
            if kind.category == "BitEnum":
                bits = {e.value: e for e in kind.enumerants() if e.value.bit_count() == 1}
                raw.append(sum(bits))
                raw += [
                    word for bit in sorted(bits) for word in sample(grammar, bits[bit].parameters)
                ]
            elif kind.category == "ValueEnum":
                raw.append(next(e.value for e in kind.enumerants() if not e.parameters))
            else:
                raw += ["text"] if operand.kind == "LiteralString" else [1] * (len(kind.bases) or 1)
    return raw


@pytest.mark.parametrize("set_name", [None, *spec.extended_set_names()])
def test_every_instruction_has_ops_that_give_it_back(set_name):
    grammar = spec.extended_set(set_name) if set_name else spec.core()
    instructions = [i for i in grammar.instructions() if set_name or is_plain(i)]
    assert instructions
    for instruction in instructions:
        for verbatim in (False, True):
            name = op_name(instruction.name, set_name, verbatim)
            assert instruction_of(name) == instruction
            assert ir.Operation(name).definition.name == name
        if instruction.name == "OpGenericCastToPtrExplicit":
            continue  # Its storage class is its result's.
        ids, raw = Ids(), sample(grammar, instruction.operands)
        result = ir.I32 if set_name or instruction.has_result else None
        op = from_instruction(instruction.name, result, raw, ids, extended_set=set_name)
        assert [1 if word is ir.F32 else word for word in ids.raw(op)] == raw, instruction.name


@pytest.mark.parametrize(
    ("instruction", "result", "types", "raw", "name"),
    [
        ("OpIAdd", SI32, [SI32, SI32], [100, 101], "spirv.IAdd"),
        ("OpIAdd", SI32, [ir.I32, SI32], [100, 101], "spirv.OpIAdd"),
        ("OpFConvert", ir.BF16, [ir.F16], [100], "spirv.OpFConvert"),
        ("OpBitcast", ir.I64, [PointerType(ir.F32, "Generic")], [100], "spirv.OpBitcast"),
        ("OpMemoryBarrier", None, [], [1, 0], "spirv.MemoryBarrier"),
        ("OpMemoryBarrier", None, [ir.I32], [100, 0], "spirv.OpMemoryBarrier"),
        ("OpReadClockKHR", ir.I64, [], [3], "spirv.KHR.ReadClock"),
    ],
)
def test_mlirs_op_is_used_where_it_fits(instruction, result, types, raw, name):
    ids = Ids(*types)
    op = from_instruction(instruction, result, raw, ids)
    assert op.name == name
    assert ids.raw(op) == raw
    check_declared(op)
    if op.definition.verify:
        op.definition.verify(op)


def test_memory_operands_become_attributes():
    pointer = PointerType(ir.F32, "StorageBuffer")
    op = from_instruction(
        "OpCopyMemory", None, [100, 101, 0x0A, 8, 5, 0x12, 4, 1], Ids(pointer, pointer)
    )
    assert op.attributes == {
        "memory_access": enum("MemoryAccess", "Aligned|MakePointerAvailable"),
        "alignment": ir.integer_attr(8, ir.I32),
        "make_pointer_available": enum("Scope", "QueueFamily"),
        "source_memory_access": enum("MemoryAccess", "Aligned|MakePointerVisible"),
        "source_alignment": ir.integer_attr(4, ir.I32),
        "source_make_pointer_visible": enum("Scope", "Device"),
    }
    assert decorations_of(op.attributes) == []


def test_every_enumerant_survives_its_attribute():
    for name in spec.core().kind_names():
        kind = spec.kind(name)
        for enumerant in kind.enumerants():
            attribute = enum(name, enumerant.name)
            assert enum_value(attribute) == enumerant.value
            assert enum(name, attribute.value) is attribute
    assert enum_names(enum("CooperativeMatrixLayout", "RowMajor")) == ("RowMajorKHR",)


@pytest.mark.parametrize("argument", [False, True])
def test_every_decoration_survives_its_attribute(argument):
    attributes, wanted = {}, []
    for decoration in spec.kind("Decoration").enumerants():
        raw = sample(spec.core(), decoration.parameters)
        if any(parameter.kind.startswith("Id") for parameter in decoration.parameters):
            raw = [ir.SymbolRefAttr("other")]
        add_decoration(attributes, decoration.name, raw, argument=argument)
        wanted.append((decoration.name, raw))
    found = [(name, [value for _, value in raw]) for name, raw in decorations_of(attributes)]
    assert found == wanted


def test_a_decoration_may_repeat():
    attributes = {}
    for value in (4, 5, 6):
        add_decoration(attributes, "FuncParamAttr", [value])
    assert [raw[0][1] for _, raw in decorations_of(attributes)] == [4, 5, 6]


def test_a_malformed_decoration_is_refused():
    with pytest.raises(InvalidError, match="'built_in' takes a BuiltIn"):
        decorations_of({"built_in": ir.StringAttr("Nothing")})
