"""Whatever the bytes, the outcome is a result or an Error that says where."""

import random
import re
import struct

import pytest

import spirvana
from spirvana import binary
from spirvana.binary.deserializer import deserialize
from spirvana.binary.reflection import reflect
from spirvana.binary.serializer import serialize
from support.binaries import ASSEMBLY, assembled, optimized, shader
from support.oracles import spirv_as

EDGE_WORDS = (0, 1, 2, 3, 4, 7, 31, 32, 64, 0xFFFF, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)


def mutated(rng, module):
    """Most changes keep the words well formed, so that they get past the decoder."""
    instructions = list(module.instructions)
    bound = module.header.bound
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, other = rng.randrange(len(instructions)), rng.choice(instructions)
        victim = instructions[at]
        operands = list(victim.operands)
        match rng.randrange(9):
            case 0:
                del instructions[at]
            case 1:
                instructions.insert(rng.randrange(len(instructions)), instructions.pop(at))
            case 2 if victim.type:
                instructions[at] = victim._replace(type=other.type or rng.randrange(1, bound))
            case 3:
                instructions[at] = victim._replace(name=other.name)
            case 4:
                instructions[at] = victim._replace(
                    operands=(operands * 2)[: rng.randrange(len(operands) + 3)]
                )
            case _ if operands:
                position = rng.randrange(len(operands))
                old = operands[position]
                near = (
                    max(1, old + rng.randint(-4, 4))
                    if type(old) is binary.Id
                    else rng.choice(EDGE_WORDS)
                )
                operands[position] = rng.choice([near, near, rng.randrange(bound)])
                instructions[at] = victim._replace(operands=operands)
    data = bytearray(binary.encode(module._replace(instructions=instructions)))
    if rng.random() < 0.1:
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    return bytes(data)


def attempt(read, data):
    try:
        return read(data)
    except spirvana.Error as error:
        assert re.match(r"word \d+: ", str(error)), error
        return None


def seeds():
    binaries = [assembled(path.name) for path in ASSEMBLY]
    binaries += [shader(name) for name in ("pointers.comp", "textures.frag", "matrices.comp")]
    binaries += [optimized(shader(name)) for name in ("control_flow.comp", "buffers.comp")]
    return [binary.decode(each) for each in [*binaries, shader("cutout.rahit", "-gV")]]


def survives(data):
    attempt(reflect, data)
    module = attempt(deserialize, data)
    if module is not None:
        attempt(serialize, module)
        spirvana.parse(str(module))
    return module is not None


def test_mutants(programs):
    modules, rng = seeds(), random.Random(0)
    outcomes = {survives(mutated(rng, rng.choice(modules))) for _ in range(programs or 400)}
    assert outcomes == {True, False}


def test_every_truncation_is_refused():
    data = assembled("nested_values.spvasm")
    accepted = [size for size in range(len(data)) if attempt(deserialize, data[:size])]
    # Cut between the memory model and the entry point, what is left is an empty module.
    assert accepted == [48]


def declarations(lines):
    return spirv_as(
        "OpCapability Shader OpMemoryModel Logical GLSL450 %t0 = OpTypeFloat 32\n"
        + "\n".join(lines)
    )


@pytest.mark.parametrize(
    "lines",
    [
        [f"%t{i + 1} = OpTypeRuntimeArray %t{i}" for i in range(5000)],
        [f"%t{i + 1} = OpTypeStruct %t{i} %t{i}" for i in range(50)],
        [f"OpTypeForwardPointer %p{i} Generic" for i in range(2000)]
        + [f"%s{i} = OpTypeStruct %p{(i + 1) % 2000}" for i in range(2000)]
        + [f"%p{i} = OpTypePointer Generic %s{i}" for i in range(2000)],
        [f"OpTypeForwardPointer %p{i} Generic" for i in range(20)]
        + [f"%s{i} = OpTypeStruct " + " ".join(f"%p{j}" for j in range(20)) for i in range(20)]
        + [f"%p{i} = OpTypePointer Generic %s{i}" for i in range(20)],
        ["OpTypeForwardPointer %p Generic", "%p = OpTypePointer Generic %p", "%u = OpUndef %p"],
    ],
    ids=["deep", "doubling", "ring", "all to all", "itself"],
)
def test_types_past_the_limits(lines):
    with pytest.raises(spirvana.UnsupportedError, match=r"^word \d+: OpType.*limits"):
        deserialize(declarations(lines))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            ["%v = OpTypeVector %t0 2", "%m = OpTypeMatrix %v 1"],
            "OpTypeMatrix: a matrix has 2, 3 or 4",
        ),
        (["%v = OpTypeVoid", "%s = OpTypeStruct %v"], "OpTypeStruct: a composite cannot hold void"),
        (["%v = OpTypeVector %t0 7"], "OpTypeVector: .* 2, 3, 4, 8 or 16"),
        (
            ["%a = OpTypeRuntimeArray %b", "%b = OpTypeBool"],
            "OpTypeRuntimeArray: %3 is used before",
        ),
        (
            [f"OpDecorate %t0 Location {i}" for i in range(5000)],
            "OpTypeFloat: it has 5000 decorations",
        ),
    ],
)
def test_bad_declarations(lines, message):
    with pytest.raises(spirvana.Error, match=rf"^word \d+: {message}"):
        deserialize(declarations(lines))


def test_constants_that_double_stay_small():
    lines = ["%int = OpTypeInt 32 0", "%two = OpConstant %int 2", "%c0 = OpConstant %t0 1"]
    for i in range(40):
        lines += [
            f"%t{i + 1} = OpTypeArray %t{i} %two",
            f"%c{i + 1} = OpConstantComposite %t{i + 1} %c{i} %c{i}",
        ]
    lines += [
        "%fn = OpTypeFunction %t40 %f = OpFunction %t40 None %fn %l = OpLabel OpReturnValue %c40 OpFunctionEnd"
    ]
    assert len(str(deserialize(declarations(lines)))) < 100_000


def test_a_long_chain_of_specialization_constants():
    lines = ["%int = OpTypeInt 32 0", "%c0 = OpSpecConstant %int 1"]
    lines += [f"%c{i + 1} = OpSpecConstantOp %int IAdd %c{i} %c0" for i in range(3000)]
    module = deserialize(declarations([*lines, "%array = OpTypeArray %t0 %c3000"]))
    assert "3001 x f32" in str(module)
    assert len(binary.decode(serialize(module)).instructions) > 3000


def test_the_largest_id_bound_costs_nothing():
    data = bytearray(assembled("names.spvasm"))
    struct.pack_into("<I", data, 12, 0x3FFFFF)
    assert serialize(deserialize(bytes(data))) == serialize(deserialize(assembled("names.spvasm")))
