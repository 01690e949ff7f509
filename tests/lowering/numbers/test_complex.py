"""Every op of the complex dialect against NumPy."""

import numpy as np
import pytest

from support.elementwise import cross

UNARY = {
    "neg": np.negative, "conj": np.conj, "sqrt": np.sqrt, "rsqrt": lambda z: 1 / np.sqrt(z), "exp": np.exp,
    "expm1": np.expm1, "log": np.log, "sin": np.sin, "cos": np.cos, "tan": np.tan, "tanh": np.tanh,
    "log1p": lambda z: np.where(abs(z) < 1e-6, z - z * z / 2 + z**3 / 3, np.log(z + complex(1, -0.0))),
    "sign": lambda z: np.where(z == 0, z, z / abs(z)),
}  # fmt: skip
TO_REAL = {"abs": np.abs, "angle": np.angle, "re": np.real, "im": np.imag}
BINARY = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "pow": np.power,
    "atan2": lambda y, x: -1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y)),
}  # fmt: skip
TYPES = {"f32": np.complex64, "f64": np.complex128}
pytestmark = pytest.mark.parametrize("runner", ["vulkan", "sim"], indirect=True)


def grid(*magnitudes):
    parts = np.array([*magnitudes, *(-each for each in magnitudes)])
    return np.stack(cross(parts, parts), axis=1).view(complex).ravel()


def run(runner, element, bodies, a, b):
    """A row of results for each body, which makes the complex %z of %x and %y."""
    type, dtype = f"complex<{element}>", TYPES[element]
    steps = "\n".join(
        f"""%r{row} = scf.execute_region -> {type} {{
          {body.replace("$T", type).replace("$E", element)}
          scf.yield %z : {type}
        }}
        %row{row} = arith.constant {row} : index
        memref.store %r{row}, %out[%row{row}, %i] : memref<?x?x{type}>"""
        for row, body in enumerate(bodies)
    )
    text = f"""module attributes {{gpu.container_module}} {{ gpu.module @m {{
      gpu.func @main(%a: memref<?x{type}>, %b: memref<?x{type}>, %out: memref<?x?x{type}>) kernel attributes {{known_block_size = array<i32: 4, 1, 1>}} {{
        %i = gpu.global_id x
        %x = memref.load %a[%i] : memref<?x{type}>
        %y = memref.load %b[%i] : memref<?x{type}>
        %zero = arith.constant 0.0 : {element}
        {steps}
        gpu.return
      }} }} }}"""
    out = np.zeros((len(bodies), len(a)), dtype)
    runner.run(text, a.astype(dtype), b.astype(dtype), out, grid=(len(a) // 4, 1, 1))
    return out


def check(runner, element, functions, a, b, ulp):
    """Errors count against the result's magnitude. Results out of range must not look finite."""
    info = np.finfo(TYPES[element])
    exact = [each.astype(TYPES[element]).astype(np.clongdouble) for each in (a, b)]
    for (body, function), actual in zip(
        functions.items(), run(runner, element, functions, a, b), strict=True
    ):
        expected = np.asarray(function(*exact), np.clongdouble)
        is_close = abs(actual - expected) <= ulp * info.eps * abs(expected) + 2 * info.tiny
        is_right = np.where(
            np.isfinite(expected.astype(actual.dtype)), is_close, ~np.isfinite(actual)
        )
        assert is_right.all(), (
            body,
            a[~is_right][:3],
            b[~is_right][:3],
            actual[~is_right][:3],
            expected[~is_right][:3],
        )


@pytest.mark.parametrize("element", TYPES)
def test_functions_of_one_number(runner, element):
    huge = float(np.finfo(TYPES[element]).max)
    z = grid(0.0, 16 / huge, 1e-9, 0.3, 0.6, 0.8, 1.0, 2.5, 30.0, np.log(huge) - 1, huge / 2)
    functions = {
        f"%z = complex.{name} %x : $T": lambda a, b, f=f: f(a) for name, f in UNARY.items()
    }
    for name, function in TO_REAL.items():
        functions[f"%v = complex.{name} %x : $T\n%z = complex.create %v, %zero : $T"] = (
            lambda a, b, f=function: f(a)
        )
    check(runner, element, functions, z, z, ulp=12)


@pytest.mark.parametrize("element", TYPES)
def test_functions_of_two_numbers(runner, element):
    a, b = cross(grid(0.3, 2.5) + 0.1, grid(0.5, 1.25) + 0.07j)  # Off the branch cuts.
    functions = {f"%z = complex.{name} %x, %y : $T": function for name, function in BINARY.items()}
    for n in (0, 1, 5, -3):
        functions[f"%n = arith.constant {n} : i32\n%z = complex.powi %x, %n : $T, i32"] = (
            lambda a, b, n=n: a**n
        )
    for name, truth in (("eq", True), ("neq", False)):
        body = f"""%k = complex.constant [2.5 : $E, -2.5 : $E] : $T
        %test = complex.{name} %x, %k : $T
        %z = arith.select %test, %k, %y : $T"""
        functions[body] = lambda a, b, truth=truth: np.where(
            (a == 2.5 - 2.5j) == truth, 2.5 - 2.5j, b
        )
    check(runner, element, functions, a, b, ulp=32)


def test_division_does_not_overflow_on_the_way(runner):
    a, b = cross(grid(0.0, 1e-30, 3.0, 1e30), grid(0.0, 2e-30, 7.0, 2e30))
    check(runner, "f32", {"%z = complex.div %x, %y : $T": np.divide}, a, b, ulp=6)


def test_infinite_parts(runner):
    inf = np.inf
    z = np.array([complex(inf, 0), complex(-inf, 1), complex(1, inf), complex(-4, -0.0)])
    bodies = ["%z = complex.sqrt %x : $T", "%z = complex.log %x : $T", "%z = complex.exp %x : $T"]
    for actual, function in zip(
        run(runner, "f32", bodies, z, z), (np.sqrt, np.log, np.exp), strict=True
    ):
        np.testing.assert_allclose(actual.view(np.float32), function(z).view(float), rtol=1e-6)


def test_bitcast_puts_the_real_part_low(runner):
    z = grid(1.0, 2.0)
    body = """%bits = complex.bitcast %x : $T to i64
    %shift = arith.constant 32 : i64
    %high = arith.shrui %bits, %shift : i64
    %z = complex.bitcast %high : i64 to $T"""
    np.testing.assert_array_equal(run(runner, "f32", [body], z, z)[0], z.imag)
