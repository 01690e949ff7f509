"""Constants have the bits that NumPy gives, in every spelling and across piece boundaries."""

import ml_dtypes
import numpy as np
import pytest

from spirvana import ir
from spirvana.errors import InvalidError
from support.mlir_text import as_mlir_reads, parse

DTYPES = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "i64": np.int64,
    "i8": np.int8,
    "ui16": np.uint16,
    "i1": np.bool_,
}


def program(literal, shape, element, tail=""):
    return f'"my.op"() {{value = {literal} : tensor<{"".join(f"{n}x" for n in shape)}{element}>}} : () -> ()\n{tail}'


def value(text):
    return parse(text).body.first.attributes["value"]


def random_array(shape, element):
    rng = np.random.default_rng(0)
    numbers = rng.normal(0, 50, shape) if "f" in element else rng.integers(-(2**62), 2**62, shape)
    return numbers > 0 if element == "i1" else numbers.astype(DTYPES[element])


def decimal(array):
    if array.ndim:
        return f"[{', '.join(map(decimal, array))}]"
    return f"{float(array):.17e}" if array.dtype.kind in "fV" else str(array).lower()


@pytest.mark.parametrize("element", DTYPES)
@pytest.mark.parametrize("shape", [(3,), (7, 1, 30), (3, 4100)])
def test_decimal_lists(shape, element):
    array = random_array(shape, element)
    text = program(f"dense<{decimal(array)}>", shape, element)
    assert value(text).array().tobytes() == array.tobytes()
    assert value(str(parse(text))) == value(text)


def test_long_list_with_bits_overflow_and_comments():
    items = ["0xFF800000", "1.0e39", "-0.0"] * 40
    expected = np.array([-np.inf, np.inf, -0.0] * 40, np.float32).tobytes()
    for separator in (",\r\n", ", // note\n"):
        assert value(program(f"dense<[{separator.join(items)}]>", [120], "f32")).data == expected


@pytest.mark.parametrize(
    ("last", "element", "message"),
    [
        ("256", "i8", "out of range for i8"),
        ("1.5", "i32", "cannot have the type i32"),
        ("1 2", "i32", "expected ',' or ']'"),
        ("", "i32", "expected a number"),
        ("1, 1", "i32", "takes 100 items, not 101"),
        ("[1]", "i32", "expected a number"),
    ],
)
def test_faults_in_long_lists(last, element, message):
    with pytest.raises(InvalidError, match=message):
        parse(program(f"dense<[{'1, ' * 99}{last}]>", [100], element))


def test_hexadecimal_and_resources():
    array = random_array((300, 301), "f32")
    digits = array.tobytes().hex()
    assert value(program(f'dense<"0x{digits}">', array.shape, "f32")).data == array.tobytes()
    tail = f'{{-# dialect_resources: {{builtin: {{w: "0x04000000{digits}"}}}} #-}}'
    printed = str(parse(program("dense_resource<w>", array.shape, "f32", tail)))
    assert value(printed).elements(ir.UNKNOWN).data == array.tobytes()


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        ("", "is not in the file"),
        ('{-# dialect_resources: {builtin: {w: "0x0100000001"}} #-}', "has 1"),
    ],
)
def test_unusable_resource(tail, message):
    with pytest.raises(InvalidError, match=f"needs 2 bytes, but the resource 'w' {message}"):
        value(program("dense_resource<w>", [2], "i8", tail)).elements(ir.UNKNOWN)


def test_long_arrays_agree_with_mlir():
    texts = [program(f"dense<{decimal(random_array((150,), t))}>", [150], t) for t in DTYPES]
    for text, printed in zip(texts, as_mlir_reads(texts), strict=True):
        assert value(printed) == value(text)
