"""One small program for each kind of kernel that the scheduler makes.

Most inputs are small whole numbers. Their sums are exact in any order, so one wrong term shows.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from spirvana.frontends import tensors
from spirvana.frontends.tensors import Tensor
from spirvana.ir import F16, F32, I32
from spirvana.selftest.case import Case, Expectation

Array = NDArray[Any]


def cases() -> Iterator[Case]:
    yield from _elementwise_cases()
    yield from _reduction_cases()
    yield from _product_cases()
    yield from _decoder_cases()
    yield from _ordering_cases()


def _numbers(*shape: int, dtype: str = "float32", most: int = 4, seed: int = 0) -> Array:
    values = np.random.default_rng([seed, *shape]).integers(-most, most + 1, shape)
    return values.astype(dtype)


def _case(
    name: str,
    inputs: Sequence[Array],
    build: Callable[..., Tensor],
    reference: Callable[..., Any],
    error: float = 0,
) -> Case:
    return Case(name, inputs, [Expectation("the result", build, reference, error, error)])


def _elementwise_cases() -> Iterator[Case]:
    matrix = _numbers(67, 132)
    add = partial(tensors.elementwise, operator.add)
    yield _case("broadcast sum", [matrix, _numbers(132)], add, np.add)
    masks = [_numbers(1001, seed=seed) > 0 for seed in range(2)]
    yield _case("booleans", masks, partial(tensors.elementwise, operator.xor), np.logical_xor)
    yield _case(
        "transpose", [_numbers(68, 132)], lambda x: tensors.transpose(x, [1, 0]), np.transpose
    )
    rows = _numbers(50, dtype="int64", most=60)
    yield _case(
        "gather", [matrix, rows], lambda x, at: tensors.gather(x, [0], [at]), np.ndarray.__getitem__
    )
    yield _case(
        "scatter with sums",
        [matrix, rows, _numbers(50, 132)],
        lambda x, at, new: tensors.scatter(x, [0], [at], new, operator.add),
        _added_at,
    )


def _added_at(table: Array, rows: Array, updates: Array) -> Array:
    result = table.copy()
    np.add.at(result, rows, updates)
    return result


def _reduction_cases() -> Iterator[Case]:
    for name, shape, axis in (
        ("row sums", (33, 1000), 1),
        ("column sums", (1000, 68), 0),
        ("one long sum", (300_001,), 0),
    ):
        total = partial(tensors.reduce, kind="sum", axes=[axis])
        yield _case(name, [_numbers(*shape)], total, partial(np.sum, axis=axis))
    for length in (32, 1001):
        softmax = partial(tensors.softmax, axis=1)
        yield _case(f"softmax of {length}", [_numbers(37, length)], softmax, _softmax, 1e-5)
    yield _case(
        "variance",
        [_numbers(9, 768, dtype="float16")],
        lambda x: tensors.moments(x, [1])[1],
        partial(np.var, axis=1, dtype=np.float64, keepdims=True),
        1e-5,
    )
    yield _case(
        "argmax",
        [_numbers(20, 700, most=200)],
        lambda x: tensors.arg_reduce(x, "max", 1)[1],
        partial(np.argmax, axis=1),
    )
    yield _case(
        "overlapping windows",
        [_numbers(8, 16, 48, 48)],
        lambda x: tensors.reduce_window(x, "sum", [3, 3], [1, 1], [1, 1], [1, 1]),
        lambda x: _windows(x).sum((4, 5)),
    )


def _softmax(scores: Array) -> Array:
    weights = np.exp(scores - scores.max(-1, keepdims=True), dtype=np.float64)
    return np.asarray(weights / weights.sum(-1, keepdims=True))


def _product_cases() -> Iterator[Case]:
    for name, dtype, (rows, depth, columns) in (
        ("f32 product", "float32", (130, 70, 97)),
        ("f16 product", "float16", (128, 128, 192)),
        ("odd f16 product", "float16", (77, 100, 45)),
        ("i8 product", "int8", (64, 96, 80)),
        ("deep product", "float32", (20, 9000, 24)),
        ("product with one row", "float16", (1, 512, 300)),
    ):
        operands = [
            _numbers(rows, depth, dtype=dtype),
            _numbers(depth, columns, dtype=dtype, seed=1),
        ]
        product = partial(tensors.matmul, element=I32 if dtype == "int8" else None)
        yield _case(name, operands, product, partial(np.matmul, dtype=np.float64))
    for name, dtype, error in (("f32", "float32", 1e-4), ("f16", "float16", 1e-2)):
        yield _case(
            f"{name} convolution",
            [_numbers(2, 16, 14, 14, dtype=dtype), _numbers(32, 16, 3, 3, dtype=dtype)],
            lambda x, filters: tensors.convolution(x, filters, [1, 1], [1, 1], [1, 1], [1, 1]),
            _convolution,
        )
        yield _case(
            f"{name} causal attention",
            [_numbers(2, 70, 64, dtype=dtype, seed=seed) / 4 for seed in range(3)],
            partial(tensors.attention, causal_offset=0),
            _causal_attention,
            error,
        )


def _windows(images: Array) -> Array:
    padded = np.pad(images.astype(np.float64), [(0, 0), (0, 0), (1, 1), (1, 1)])
    return sliding_window_view(padded, (3, 3), axis=(2, 3))


def _convolution(images: Array, filters: Array) -> Any:
    return np.einsum("bchwij,fcij->bfhw", _windows(images), filters.astype(np.float64))


def _causal_attention(queries: Array, keys: Array, values: Array) -> Any:
    scores = np.matmul(queries, keys.swapaxes(1, 2), dtype=np.float64) / queries.shape[2] ** 0.5
    is_seen = np.tri(len(scores[0])) > 0
    return _softmax(np.where(is_seen, scores, -np.inf)) @ values


def _decoder_cases() -> Iterator[Case]:
    """What a language model spends its time on."""
    vector, weights = _numbers(1, 512, dtype="float16"), _numbers(300, 512, dtype="float16")
    yield _case("matrix-vector product", [vector, weights], _linear, _linear_reference)
    yield _case(
        "4-bit matrix-vector product",
        [vector, _numbers(300, 256, dtype="int8", most=127)],
        lambda x, packed: _linear(x, _unpacked(packed)),
        lambda x, packed: _linear_reference(x, _unpacked_reference(packed)),
    )
    gates, ups = (_numbers(128, 64, dtype="float16", seed=seed) / 4 for seed in (1, 2))
    yield _case(
        "gated product",
        [_numbers(128, 64, dtype="float16") / 4, gates, ups],
        lambda x, gate, up: tensors.elementwise(_gated, _linear(x, gate), _linear(x, up)),
        _gated_reference,
        1e-2,
    )
    keys, values = (_numbers(2, 1100, 64, dtype="float16", seed=seed) / 4 for seed in (1, 2))
    yield _case(
        "one query's attention",
        [_numbers(2, 1, 64, dtype="float16"), keys, values],
        tensors.attention,
        lambda q, k, v: _softmax(np.matmul(q, k.swapaxes(1, 2), dtype=np.float64) / 8) @ v,
        2e-3,
    )


def _linear(x: Tensor, weights: Tensor) -> Tensor:
    return tensors.matmul(x, tensors.transpose(weights, [1, 0]), F32)


def _linear_reference(x: Array, weights: Array) -> Any:
    return np.matmul(x, weights.T, dtype=np.float64)


def _unpacked(packed: Tensor) -> Tensor:
    """A byte holds two neighbouring weights, each plus 8."""
    low = tensors.elementwise(lambda byte: byte & 15, packed)
    high = tensors.elementwise(lambda byte: byte >> 4 & 15, packed)
    halves = tensors.reshape(tensors.stack([low, high], 2), [packed.shape[0], packed.shape[1] * 2])
    return tensors.elementwise(lambda half: half.to(F16) - 8, halves)


def _unpacked_reference(packed: Array) -> Array:
    return np.stack([packed & 15, packed >> 4 & 15], 2).reshape(len(packed), -1) - 8


def _gated(gate: tensors.Scalar, up: tensors.Scalar) -> tensors.Scalar:
    gated: tensors.Scalar = gate / (1 + tensors.function("exp", -gate)) * up
    return gated.to(F16)


def _gated_reference(x: Array, gates: Array, ups: Array) -> Any:
    gate = _linear_reference(x, gates)
    return gate / (1 + np.exp(-gate)) * _linear_reference(x, ups)


def _ordering_cases() -> Iterator[Case]:
    rows = _numbers(3, 1500, most=500)
    yield _case("scan", [rows], lambda x: tensors.scan(x, 1, "sum"), partial(np.cumsum, axis=1))
    line = _numbers(1, 40_000)
    yield _case(
        "long scan", [line], lambda x: tensors.scan(x, 1, "sum"), partial(np.cumsum, axis=1)
    )
    yield _case(
        "sort with merges",
        [_numbers(1, 9000, most=5000)],
        lambda x: tensors.sort(x, 1)[0],
        np.sort,
    )
    yield _case(
        "sort",
        [rows[:, :300].copy()],
        lambda x: tensors.sort(x, 1)[1],
        partial(np.argsort, axis=1, kind="stable"),
    )
    yield _case(
        "top-k", [rows], lambda x: tensors.top_k(x, 1, 5)[0], lambda x: -np.sort(-x, axis=1)[:, :5]
    )
