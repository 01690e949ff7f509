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
from spirvana.ir import I32
from spirvana.selftest.case import Case, Expectation

Array = NDArray[Any]


def cases() -> Iterator[Case]:
    yield from _elementwise_cases()
    yield from _reduction_cases()
    yield from _product_cases()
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


def _convolution(images: Array, filters: Array) -> Any:
    padded = np.pad(images.astype(np.float64), [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = sliding_window_view(padded, (3, 3), axis=(2, 3))
    return np.einsum("bchwij,fcij->bfhw", windows, filters.astype(np.float64))


def _causal_attention(queries: Array, keys: Array, values: Array) -> Any:
    scores = np.matmul(queries, keys.swapaxes(1, 2), dtype=np.float64) / queries.shape[2] ** 0.5
    is_seen = np.tri(len(scores[0])) > 0
    return _softmax(np.where(is_seen, scores, -np.inf)) @ values


def _ordering_cases() -> Iterator[Case]:
    rows = _numbers(3, 1500, most=500)
    yield _case("scan", [rows], lambda x: tensors.scan(x, 1, "sum"), partial(np.cumsum, axis=1))
    yield _case(
        "sort",
        [rows[:, :300].copy()],
        lambda x: tensors.sort(x, 1)[1],
        partial(np.argsort, axis=1, kind="stable"),
    )
    yield _case(
        "top-k", [rows], lambda x: tensors.top_k(x, 1, 5)[0], lambda x: -np.sort(-x, axis=1)[:, :5]
    )
