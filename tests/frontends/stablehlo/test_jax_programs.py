"""What `jax.jit(f).lower(…).as_text()` prints, judged by JAX's own results."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export, lax
from jax.scipy import linalg, special

import spirvana

jax.config.update("jax_platforms", "cpu")


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def assert_same(found, expected, tolerance=2e-5):
    expected = jax.tree.leaves(expected)
    for result, wanted in zip(
        found if expected[1:] else [found], map(np.asarray, expected), strict=True
    ):
        assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind in "biu":
            np.testing.assert_array_equal(result, wanted)
        else:
            np.testing.assert_allclose(
                result.astype(complex), wanted.astype(complex), tolerance, tolerance
            )


def check(device, function, *arguments, tolerance=2e-5):
    lowered = jax.jit(function, keep_unused=True).lower(*arguments)
    program = spirvana.compile(lowered.as_text(), device=device)
    assert_same(program(*jax.tree.leaves(arguments)), lowered.compile()(*arguments), tolerance)
    return program


X, IMAGE = normal(5, 6), normal(2, 4, 7, 6)
ROWS = np.int32([3, -1, 3, 9, 0])
EDGES = np.float32([np.nan, 0.0, -0.0, -np.inf, 2.5, np.inf, -3e9, 3e9, -2.5])
INTEGERS = np.int32([-(2**31), -7, -1, 0, 1, 7, 33, 2**31 - 1])
POSITIVE_DEFINITE = X @ X.T + np.eye(5, dtype=np.float32)


def pooled(x):
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, 1, 3, 2), (1, 1, 2, 1), "SAME")


def grouped_convolution(x, w):
    return lax.conv_general_dilated(
        x, w, (2, 1), [(1, 2), (0, -1)], None, (1, 2), feature_group_count=2
    )


def perceptron_loss(weights, x):
    logits = jax.nn.gelu(x @ weights[0]) @ weights[1]
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), jnp.arange(5)[:, None] % 3, 1).mean()


def collatz(n):
    def step(state):
        return jnp.where(state[0] % 2 == 0, state[0] // 2, 3 * state[0] + 1), state[1] + 1

    return lax.while_loop(lambda state: state[0] != 1, step, (n, 0))[1]


PROGRAMS = {
    "gathers": (
        lambda x, i: (x[i], jnp.take(x, i, 1, mode="fill"), jax.vmap(lambda r, j: r[j])(x, i)),
        X,
        ROWS,
    ),
    "scatters": (
        lambda x, i: (x.at[i].add(x), x.at[:, i].max(0.5), x.at[i[1:], 1:3].set(x[1:, :2])),
        X,
        ROWS,
    ),
    "batched_scatter": (jax.vmap(lambda row, j: row.at[j].multiply(3)), X, ROWS),
    "sorts": (lambda x: (jnp.sort(x), jnp.argsort(-x), lax.top_k(x[1:], 4)), EDGES),
    "arg_reductions": (
        lambda x, e: (x.argmax(0), x.argmin(1), e.argmax(), e[1:].argmin()),
        X,
        EDGES,
    ),
    "running_totals": (
        lambda x: (jnp.cumsum(x, 1), lax.cummax(x, 0, reverse=True), lax.cumlogsumexp(x)),
        X,
    ),
    "integer_division": (
        lambda a: (lax.div(a[:, None], a[None]), lax.rem(a[:, None], a[None])),
        INTEGERS,
    ),
    "shifts": (
        lambda a: (a[:, None] << a, a[:, None] >> a, a.astype(jnp.uint8)[:, None] >> 3),
        INTEGERS,
    ),
    "conversions": (
        lambda x: (
            x.astype(jnp.int32),
            x.astype(jnp.uint8),
            x.view(jnp.uint8),
            lax.reduce_precision(x, 5, 1),
        ),
        EDGES,
    ),
    "padding": (lambda x: lax.pad(x, 9.0, [(1, -2, 2), (-1, 3, 0)])[::-1, 1::2], X),
    "dynamic_slices": (
        lambda x, i: lax.dynamic_update_slice(x, lax.dynamic_slice(x, i[2:4], (2, 3)), i[:2]),
        X,
        ROWS,
    ),
    "pooling_gradient": (jax.value_and_grad(lambda x: (pooled(x) ** 2).sum()), IMAGE),
    "convolution_gradient": (
        jax.grad(lambda x, w: jnp.sin(grouped_convolution(x, w)).sum(), (0, 1)),
        IMAGE,
        normal(6, 2, 3, 2),
    ),
    "training_step": (jax.value_and_grad(perceptron_loss), [normal(6, 8), normal(8, 3)], X),
    "scan_gradient": (
        jax.grad(lambda x: lax.scan(lambda h, r: (jnp.tanh(h + r), h), x[0], x)[1].sum()),
        X,
    ),
    "named_functions": (
        lambda x: (lax.composite(jnp.negative, "my.negative")(x), lax.approx_max_k(x, 2)),
        X,
    ),
    "while": (collatz, np.int32(7)),
    "switch": (
        lambda x, i: [lax.switch(j, [jnp.sin, jnp.abs, jnp.exp], x) for j in (i[1], i[3])],
        X,
        ROWS,
    ),
    "attention": (
        lambda q: jax.nn.dot_product_attention(q, q[:, :, :1], q[:, :, 1:2], is_causal=True),
        normal(2, 5, 2, 8),
    ),
    "fourier": (lambda x: (jnp.fft.rfft2(x), jnp.fft.irfft(x + 1j), jnp.fft.ifft(x)), X),
    "complex": (
        lambda x: [
            f(lax.complex(x, x[::-1])) for f in (jnp.arcsin, jnp.arccosh, jnp.arctan, jnp.sinh)
        ],
        X[0],
    ),
    "linear_algebra": (
        lambda a, b: (
            jnp.linalg.cholesky(a),
            jnp.linalg.solve(b[:, 1:], b),
            linalg.solve_triangular(a, b, trans=1),
        ),
        POSITIVE_DEFINITE,
        X,
    ),
    "half_products": (
        lambda x: jnp.dot(
            x.astype(jnp.bfloat16), x.T.astype(jnp.bfloat16), preferred_element_type=jnp.float32
        ),
        X,
    ),
    "special": (
        lambda x: (
            special.gammaln(x),
            special.erfinv(jnp.tanh(x)),
            special.i1e(x * 9),
            jnp.nextafter(x, 0),
        ),
        X,
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(gpu, name):
    check(gpu, *PROGRAMS[name])


def test_random_numbers_have_the_bits_of_jax(gpu):
    def draw(seed):
        first, second = jax.random.split(jax.random.key(seed))
        return jax.random.bits(first, (7,)), jax.random.normal(second, (3, 4))

    check(gpu, draw, np.uint32(42))


@pytest.mark.parametrize(
    "algorithm", [lax.RandomAlgorithm.RNG_DEFAULT, lax.RandomAlgorithm.RNG_THREE_FRY]
)
def test_the_bit_generator_has_the_bits_of_xla(gpu, algorithm):
    def draw(state):
        state, odd = lax.rng_bit_generator(state, (3, 5), jnp.uint32, algorithm)
        state, wide = lax.rng_bit_generator(state, (3,), jnp.uint64, algorithm)
        return odd, wide, lax.rng_bit_generator(state, (3, 4), jnp.uint8, algorithm)

    with jax.enable_x64():
        check(gpu, draw, np.uint64([2**40 + 5, 2**32 - 2]))


def test_a_key_as_an_argument(gpu):
    key = jax.random.key(1)
    function = jax.jit(lambda key: jax.random.uniform(key, (5,)))
    program = spirvana.compile(function.lower(key).as_text(), device=gpu)
    assert_same(program(np.asarray(jax.random.key_data(key))), function(key), tolerance=0)


def test_symbolic_shapes(gpu):
    def function(x):
        return lax.top_k(special.erf(x).reshape(-1), 2), jnp.pad(x[1:], 1).mean(0), x[::2] @ x.T

    shape = jax.ShapeDtypeStruct(export.symbolic_shape("n, 6", constraints=["n >= 2"]), np.float32)
    program = spirvana.compile(export.export(jax.jit(function))(shape).mlir_module(), device=gpu)
    for x in (X, X[:2]):
        assert_same(program(x), function(x))
    with pytest.raises(spirvana.Error, match="n >= 2"):
        program(X[:1])


def legalized(function, *arguments):
    module = spirvana.parse(jax.jit(function).lower(*arguments).as_text())
    spirvana.run_passes(module, "stablehlo-legalize-to-linalg")
    return module


def test_a_loop_counts_on_the_host_and_carries_only_what_changes():
    module = legalized(lambda x: lax.scan(lambda h, row: (h + row, None), x[0], x)[0], X)
    (loop,) = module.find_all("scf.while")
    assert [str(result.type) for result in loop.results] == ["i32", "tensor<6xf32>"]


def test_running_sums_and_argmax_take_the_parallel_way():
    assert "tm_tensor.scan" in str(legalized(jnp.cumsum, X[0]))
    assert all(
        len(op.results) == 1 for op in legalized(jnp.argmax, X[0]).find_all("linalg.generic")
    )
