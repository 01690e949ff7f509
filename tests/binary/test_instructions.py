"""Words ↔ instructions."""

import re
import struct
import subprocess
import sys

import pytest

import spirvana
from spirvana import InvalidError, UnsupportedError, binary
from support.binaries import ASSEMBLY, assembled, shader
from support.oracles import spirv_as, spirv_dis, spirv_val


def words_of(data):
    return list(struct.unpack(f"<{len(data) // 4}I", data))


def bytes_of(words, order="<"):
    return struct.pack(f"{order}{len(words)}I", *words)


def find(data, name):
    return next(i for i in binary.decode(data).instructions if i.name == name)


@pytest.mark.parametrize("name", [path.name for path in ASSEMBLY])
def test_encode_inverts_decode_in_both_byte_orders(name):
    little = assembled(name)
    big = bytes_of(words_of(little), ">")
    assert binary.encode(binary.decode(little)) == little
    assert binary.encode(binary.decode(big)) == big
    assert binary.decode(big).instructions == binary.decode(little).instructions


def test_names_and_offsets_match_the_disassembler():
    data = shader("textures.frag")
    listed = re.findall(r"(Op\w+).*; 0x(\w+)$", spirv_dis(data, "--offsets", "--raw-id"), re.M)
    decoded = [(i.name, i.offset * 4) for i in binary.decode(data).instructions]
    assert decoded == [(name, int(offset, 16)) for name, offset in listed]
    spirv_val(data)


def test_operands_say_what_they_are():
    switch = find(assembled("nested_values.spvasm"), "OpSwitch")
    assert [type(o) for o in switch.operands[:4]] == [binary.Id, binary.Id, binary.Wide, binary.Id]
    assert switch.operands[2] == 2**64 - 5_000_000_000
    load = find(assembled("kernel.spvasm"), "OpLoad")
    assert load.operands[1].names == ("Volatile", "Aligned") and load.operands[2] == 4
    assert find(assembled("kernel.spvasm"), "OpExtInst").operands[1] == "vloadn"
    assert (
        find(assembled("specialization.spvasm"), "OpSpecConstantOp").operands[0]
        == "OpCompositeExtract"
    )


def test_strings_that_are_not_utf8_keep_their_bytes():
    data = spirv_as('OpSourceExtension "abc"').replace(b"abc", b"a\xe9c")
    assert binary.encode(binary.decode(data)) == data


SMALL = 'OpCapability Shader\n%1 = OpTypeInt 32 0\n%2 = OpConstant %1 7\nOpSourceExtension "abc"'


@pytest.mark.parametrize(
    ("position", "word", "message"),
    [
        (0, 0x12345678, "word 0: header: not a SPIR-V binary"),
        (1, 0x00010001, "word 1: header: 0x00010001 is not a SPIR-V version"),
        (3, 0xFFFFFFFF, "word 3: header: the id bound 4294967295 is past the limit 4194303"),
        (3, 2, "word 11: OpConstant: 'result' is %2, but ids run from 1 to 1"),
        (5, 17, "word 5: OpCapability: its word count is 0"),
        (
            5,
            0xFFFF0011,
            "word 5: OpCapability: truncated: its word count is 65535, but 12 words remain",
        ),
        (5, 0x00010011, "word 5: OpCapability: it ends before its operand 'Capability'"),
        (5, 0x00030011, "word 5: OpCapability: 1 words follow its last operand"),
        (9, 0xFFFFFFFF, "word 11: OpConstant: it ends before its operand 'Value'"),
        (12, 2, "word 11: OpConstant: 'Value' needs an integer or float type"),
        (13, 1, "word 11: OpConstant: %1 is already defined at word 7: OpTypeInt"),
        (
            16,
            0x64636261,
            "word 15: OpSourceExtension: the string 'Extension' has no terminating NUL",
        ),
    ],
)
def test_corruption_is_reported_with_offset_and_instruction(position, word, message):
    words = words_of(spirv_as(SMALL))
    words[position] = word
    with pytest.raises(InvalidError, match=f"^{re.escape(message)}"):
        binary.decode(bytes_of(words))


@pytest.mark.parametrize(
    ("position", "word", "message"),
    [
        (5, 0x0002FFFF, "word 5: opcode 65535: no such instruction"),
        (6, 999_999, "word 5: OpCapability: 999999 is not a known Capability"),
    ],
)
def test_what_the_grammar_lacks_may_be_newer(position, word, message):
    words = words_of(spirv_as(SMALL))
    words[position] = word
    for read in (binary.decode, spirvana.deserialize, spirvana.compile):
        with pytest.raises(UnsupportedError, match=f"{re.escape(message)}; it may be newer than"):
            read(bytes_of(words))


def test_a_newer_version_is_unsupported():
    with pytest.raises(UnsupportedError, match=r"SPIR-V 1\.7 is newer"):
        binary.decode(bytes_of([0x07230203, 0x00010700, 0, 1, 0]))


def test_reading_a_binary_does_not_import_the_ir():
    code = "import sys, spirvana.binary.reflection; sys.exit('spirvana.ir' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
