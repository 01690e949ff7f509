"""Matrix-vector products over weights in the packings that models use, with NumPy's results."""

from typing import NamedTuple

import numpy as np

from support.scheduling import DTYPES, generic, shaped

GROUP = 32
_NIBBLE = "%n = arith.shrui %p, %shift : i8\n %q = arith.andi %n, %i15 : i8"


class Packing(NamedTuple):
    """`body` makes the f32 `%v` of `%p`, the element at `[i, position]`, where `%k` is the step."""

    element: str
    per_element: int
    position: str
    body: str
    decode: object  # The weights of each row, from its elements.


def _shift(by):
    return f"%s = affine.apply affine_map<(k) -> ({by})>(%k)\n %shift = arith.index_cast %s : index to "


def _nibbles(bytes_):
    return bytes_ & 15, (bytes_ >> 4) & 15


PACKINGS = {
    "f32": Packing("f32", 1, "k", "%v = arith.maximumf %p, %p : f32", lambda w: w),
    "f16": Packing("f16", 1, "k", "%v = arith.extf %p : f16 to f32", lambda w: w),
    "bf16": Packing("bf16", 1, "k", "%v = arith.extf %p : bf16 to f32", lambda w: w),
    "int8": Packing("i8", 1, "k", "%v = arith.sitofp %p : i8 to f32", lambda w: w),
    "uint8": Packing("i8", 1, "k", "%v = arith.uitofp %p : i8 to f32", lambda w: w.view(np.uint8)),
    "int16": Packing("i16", 1, "k", "%v = arith.sitofp %p : i16 to f32", lambda w: w),
    "pairs": Packing(
        "i8", 2, "k floordiv 2",
        f"{_shift('k mod 2 * 4')}i8\n {_NIBBLE}\n %m = arith.subi %q, %i8 : i8\n %v = arith.sitofp %m : i8 to f32",
        lambda w: np.stack(_nibbles(w), -1) - 8,
    ),
    "signed pairs": Packing(
        "i8", 2, "k floordiv 2",
        f"{_shift('4 - k mod 2 * 4')}i8\n %n = arith.shli %p, %shift : i8\n %q = arith.shrsi %n, %i4 : i8\n %v = arith.sitofp %q : i8 to f32",
        lambda w: (np.stack(_nibbles(w), -1) ^ 8) - 8,
    ),
    "halves of groups": Packing(
        "i8", 2, "k floordiv 32 * 16 + k mod 16",
        f"{_shift('k mod 32 floordiv 16 * 4')}i8\n {_NIBBLE}\n %x = arith.xori %q, %i8 : i8\n %m = arith.subi %x, %i8 : i8\n %v = arith.sitofp %m : i8 to f32",
        lambda w: (np.concatenate(_nibbles(w.reshape(len(w), -1, 16)), -1) ^ 8) - 8,
    ),
    "halves of rows": Packing(
        "i8", 2, "k mod HALF",
        f"{_shift('k floordiv HALF * 4')}i8\n {_NIBBLE}\n %h = arith.uitofp %q : i8 to f16\n %eight = arith.constant 8.0 : f16\n %m = arith.subf %h, %eight : f16\n %v = arith.extf %m : f16 to f32",
        lambda w: np.concatenate(_nibbles(w), -1) - 8,
    ),
    "words": Packing(
        "i32", 8, "k floordiv 8",
        f"{_shift('k mod 8 * 4')}i32\n %n = arith.shrsi %p, %shift : i32\n %mask = arith.constant 15 : i32\n %q = arith.andi %n, %mask : i32\n %v = arith.sitofp %q : i32 to f32",
        lambda w: w[..., None] >> np.arange(0, 32, 4) & 15,
    ),
    "squares": Packing(  # No decoding is known for these.
        "i8", 1, "k", "%q = arith.muli %p, %p : i8\n %v = arith.sitofp %q : i8 to f32", lambda w: w * w
    ),
}  # fmt: skip


class Matrix(NamedTuple):
    arguments: dict  # Types by name.
    arrays: list
    text: str  # Defines the f32 matrix.
    values: np.ndarray


def matrix(name, packing, rows, depth, seed=0):
    """`%name`, decoded from packed elements and from a scale for each group."""
    element, per_element, position, body, decode = PACKINGS[packing]
    random, shape = np.random.default_rng(seed), (rows, depth // per_element)
    if element[0] == "i":
        limits = np.iinfo(DTYPES[element])
        packed = random.integers(limits.min, limits.max, shape, DTYPES[element], endpoint=True)
    else:
        packed = random.integers(-9, 10, shape).astype(DTYPES[element])
    scales = random.integers(1, 3, (rows, -(-depth // GROUP))).astype(np.float32)
    arguments = {f"{name}p": shaped(shape, element), f"{name}s": shaped(scales.shape)}
    values = np.float64(decode(packed)).reshape(rows, depth)
    scaled = "%v"
    if element[0] == "i":
        values = values * scales.repeat(GROUP, 1)[:, :depth]
        body, scaled = f"{body}\n %w = arith.mulf %v, %b : f32", "%w"
    numbers = "".join(f"%i{n} = arith.constant {n} : i8\n" for n in (4, 8, 15))
    whole = shaped((rows, depth))
    decoding = generic(
        f"i, k: [i, {position}] [i, k floordiv {GROUP}] [i, k]",
        arguments,
        {f"{name}e": whole},
        f"%k = linalg.index 1 : index\n{numbers}{body}\n yield {scaled}".replace(
            "%p", "%a"
        ).replace("%x", "%flipped"),
        "?",
    )
    text = f"%{name}e = tensor.empty() : {whole}\n" + decoding.replace("%?", f"%{name}")
    return Matrix(arguments, [packed, scales], text.replace("HALF", str(depth // 2)), values)


def product(result, name, vector, rows, depth):
    out = shaped((rows,))
    return f"""%{result}z = arith.constant dense<0.0> : {out}
  %{result} = linalg.matvec ins(%{name}, %{vector} : {shaped((rows, depth))}, {shaped((depth,))}) outs(%{result}z : {out}) -> {out}\n"""


def centred(result, vector, depth):
    """A norm whose results are whole numbers: each element less the greatest."""
    row = shaped((depth,))
    return f"""%{result}l = arith.constant dense<-1.0e9> : tensor<f32>
  %{result}m = linalg.reduce {{ arith.maximumf }} ins(%{vector} : {row}) outs(%{result}l : tensor<f32>) dimensions = [0]
  %{result}b = linalg.broadcast ins(%{result}m : tensor<f32>) outs(%{vector} : {row}) dimensions = [0]
  %{result} = arith.subf %{vector}, %{result}b : {row}\n"""
