"""Every integer op of arith, math and index, in every width, against Python's integers."""

import pytest

from support import number_reference as reference
from support.elementwise import Case, Runner, in_region, samples
from support.number_cases import defined_divisions, integer_cases
from support.number_reference import I1, I8, I16, I32, I64, Integer

TYPES = [I1, Integer(5), I8, I16, Integer(24), I32, Integer(48), I64]
native_and_emulated = pytest.mark.parametrize("runner", ["vulkan", "sim-phone"], indirect=True)


@pytest.mark.parametrize(
    ("runner", "type"),
    [*(("vulkan", type) for type in TYPES), ("vulkan-bare", I64), ("sim", I8), ("sim", I64), *(("sim-phone", type) for type in TYPES)],
    indirect=["runner"],
    ids=str,
)  # fmt: skip
def test_integer_ops(runner, type):
    runner.check(list(integer_cases(type)))


def test_vectors_of_the_devices_own_i64(gpu):
    Runner(gpu, lanes=2).check(list(integer_cases(I64)))


@native_and_emulated
def test_integer_casts(runner):
    cases = []
    for narrow in TYPES:
        for wide in TYPES[TYPES.index(narrow) + 1 :]:
            cases += [
                Case("arith.extui {a} : {A} to {R}", samples(narrow), [wide], lambda a: a),
                Case("arith.extsi {a} : {A} to {R}", samples(narrow), [wide], narrow.signed),
                Case("arith.trunci {a} : {A} to {R}", samples(wide), [narrow], lambda a: a),
            ]
    runner.check(cases)


INDEX_OPS = {
    "add": "addi", "sub": "subi", "mul": "muli", "and": "andi", "or": "ori", "xor": "xori",
    "mins": "minsi", "minu": "minui", "maxs": "maxsi", "maxu": "maxui", "divs": "divsi", "divu": "divui",
    "rems": "remsi", "remu": "remui", "ceildivs": "ceildivsi", "ceildivu": "ceildivui",
    "floordivs": "floordivsi", "shl": "shli", "shrs": "shrsi", "shru": "shrui",
}  # fmt: skip


@native_and_emulated
def test_index_ops(runner):
    runner.lanes = 1
    functions = reference.INTEGER_BINARY | reference.DIVISIONS | reference.SHIFTS
    operands = defined_divisions(I32, samples(I32, I32))
    entry = "%x = index.casts {a} : i32 to index\n%y = arith.index_castui {b} : i32 to index\n"
    cases = []
    for name, twin in INDEX_OPS.items():
        function = functions[f"arith.{twin}"]
        inputs = [operands[0], (I32, operands[1][1] % 32)] if name.startswith("sh") else operands
        body = f"{entry}%z = index.{name} %x, %y\n%out = index.casts %z : index to i64"
        cases.append(
            Case(
                in_region(body, I64),
                inputs,
                [I64],
                lambda a, b, f=function: I32.signed(I32.round(f(I32, a, b))),
            )
        )
    for name, function in reference.INTEGER_PREDICATES.items():
        body = f"{entry}%out = index.cmp {name}(%x, %y)"
        cases.append(
            Case(in_region(body, I1), operands, [I1], lambda a, b, f=function: f(I32, a, b))
        )
    body = """%bits = index.sizeof
    %two = index.constant -2
    %yes = index.bool.constant true
    %z = index.mul %bits, %two
    %chosen = arith.select %yes, %z, %two : index
    %out = index.castu %chosen : index to i64"""
    cases.append(Case(in_region(body, I64), samples(I1), [I64], lambda a: a * 0 + 2**32 - 64))
    runner.check(cases)


@pytest.mark.parametrize("type", [I8, I32, I64], ids=str)
@native_and_emulated
def test_constant_right_operands(runner, type):
    """These take shorter paths than run-time operands do."""
    runner.lanes = 1
    divisors, amounts = (1, 7, 16, -3, 1 << type.width - 1), (0, 1, type.width // 2, type.width - 1)
    cases = []
    for functions, constants in ((reference.DIVISIONS, divisors), (reference.SHIFTS, amounts)):
        for name, function in functions.items():
            for constant in constants:
                body = f"%k = arith.constant {constant} : {type}\n%out = {name} {{a}}, %k : {type}"
                cases.append(
                    Case(
                        in_region(body, type),
                        samples(type),
                        [type],
                        lambda a, f=function, k=constant: f(type, a, type.round(a * 0 + k)),
                    )
                )
    runner.check(cases)
