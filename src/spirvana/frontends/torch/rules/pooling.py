"""Pooling over regular and adaptive windows, and most of its gradients."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from spirvana import ir
from spirvana.frontends import tensors
from spirvana.frontends.tensors import (
    Scalar,
    Shape,
    Size,
    Tensor,
    is_nan,
    maximum,
    minimum,
    select,
)
from spirvana.frontends.torch.rules.call import (
    OpCall,
)
from spirvana.frontends.torch.table import OpTable, aten
from spirvana.ir import I1, I32

RULES = OpTable()
rule = RULES.register


class _Windows(NamedTuple):
    """The windows along one axis. `start` and `end` take the number of a window."""

    start: Callable[[Scalar], Any]
    end: Callable[[Scalar], Any] | None  # None if all windows take the same number of steps.
    steps: Size
    dilation: int = 1


def _each_axis(numbers: Sequence[Size], rank: int) -> list[Any]:
    return list(numbers) * rank if len(numbers) == 1 else list(numbers)


def _regular(size: Size, stride: Size, padding: Size, dilation: int = 1) -> _Windows:
    return _Windows(lambda number: number * stride - padding, None, size, dilation)


def _adaptive(size: Size, count: Size) -> _Windows:
    if count == 1 or (
        isinstance(size, int) and isinstance(count, int) and count and size % count == 0
    ):
        return _regular(size // count, size // count, 0)
    count = maximum(count, 1)
    return _Windows(
        lambda number: number * size // count,
        lambda number: tensors.ceil_div((number + 1) * size, count),
        tensors.ceil_div(size, count) + 1,
    )


def _pool(
    x: Tensor,
    shape: Shape,
    windows: Sequence[_Windows],
    kind: str,
    element: ir.Type,
    term: Callable[..., Any] | None = None,
) -> Tensor:
    """Reduces the elements in each window, or `term(result's indices, element's indices)`."""
    leading = x.rank - len(windows)

    def guarded(indices: Sequence[Scalar], steps: Sequence[Scalar]) -> Scalar:
        source, is_inside = list(indices[:leading]), x.builder.scalar(True, I1)
        for number, step, axis, size in zip(
            indices[leading:], steps, windows, x.shape[leading:], strict=True
        ):
            position = axis.start(number) + step * axis.dilation
            is_inside &= (position >= 0) & (position < (axis.end(number) if axis.end else size))
            source.append(position)
        read = partial(term, indices, source) if term else lambda: x[source]
        return tensors.when(is_inside, read, tensors.identity(kind, element))

    return tensors.reduce_over(x.builder, shape, [w.steps for w in windows], kind, element, guarded)


def _maxima(call: OpCall, x: Tensor, windows: Sequence[_Windows]) -> Any:
    """With the place of each in its plane, if the op has a second result."""
    peaks = _pool(x, call.shape, windows, "max", x.element)
    if not isinstance(call.example, list | tuple):
        return peaks

    def place_if_best(indices: Sequence[Scalar], source: Sequence[Scalar]) -> Any:
        place = tensors.linear_index(source[-len(windows) :], x.shape[-len(windows) :])
        is_best = x[source].eq(peaks[indices]) | is_nan(x[source])
        return select(is_best, call.builder.scalar(place, I32), tensors.identity("min", I32))

    return peaks, _pool(x, call.shape, windows, "min", I32, place_if_best)


def _max_pool(
    rank: int,
    call: OpCall,
    x: Tensor,
    sizes: Any,
    strides: Any,
    padding: Any,
    dilations: Any,
    _: bool,
) -> Any:
    lists = (_each_axis(each, rank) for each in (sizes, strides or sizes, padding, dilations))
    return _maxima(call, x, list(map(_regular, *lists)))


def _max_pool_backward(
    rank: int,
    call: OpCall,
    gradient: Tensor,
    x: Tensor,
    sizes: Any,
    strides: Any,
    padding: Any,
    dilations: Any,
    _: bool,
    places: Tensor,
) -> Tensor:
    """An element sums the gradients of the windows that chose it. That takes no atomics."""
    lists = (_each_axis(each, rank) for each in (sizes, strides or sizes, padding, dilations))
    windows = [
        _Windows(partial(_first_window, reach - low, stride), None, reach // stride + 1)
        for size, stride, low, dilation in zip(*lists, strict=True)
        for reach in [(size - 1) * dilation]
    ]

    def if_chosen(indices: Sequence[Scalar], window: Sequence[Scalar]) -> Any:
        place = call.builder.scalar(tensors.linear_index(indices[-rank:], x.shape[-rank:]), I32)
        return select(places[window].to(I32).eq(place), gradient[window], 0)

    return _pool(gradient, x.shape, windows, "sum", gradient.element, if_chosen)


def _first_window(overhang: Size, stride: Size, position: Scalar) -> Any:
    """The first that reaches a position, if window 0 ends at `overhang`. It may be negative."""
    return (position - overhang + (stride - 1)) // stride


def _adaptive_max_pool(rank: int, call: OpCall, x: Tensor, _: Shape) -> Any:
    return _maxima(call, x, list(map(_adaptive, x.shape[-rank:], call.shape[-rank:])))


def _divided(pooled: Tensor, lengths: Sequence[Callable[[Scalar], Any]]) -> Tensor:
    """Divides by the size of each window, given its length along each of the last axes."""
    wide = tensors.widened(pooled.element)

    def element(*indices: Scalar) -> Any:
        size = tensors.count(
            [length(i) for length, i in zip(lengths, indices[-len(lengths) :], strict=True)]
        )
        return pooled[indices].to(wide) / pooled.builder.scalar(size, wide)

    return tensors.generate(pooled.builder, pooled.shape, element)


class _Average:
    """The arguments of `avg_pool2d` and its kin."""

    def __init__(
        self,
        rank: int,
        x: Tensor,
        sizes: Any,
        strides: Any,
        padding: Any,
        _: bool,
        counts_padding: bool,
        divisor: Any = None,
    ) -> None:
        self.sizes, self.strides, self.padding = (
            _each_axis(each, rank) for each in (sizes, strides or sizes, padding)
        )
        self.space = x.shape[-rank:]
        self.lengths: list[Callable[[Scalar], Any]] = [lambda _: divisor]
        if divisor is None:
            self.lengths = [partial(self._length, axis, counts_padding) for axis in range(rank)]

    def _length(self, axis: int, counts_padding: bool, number: Scalar) -> Any:
        margin = self.padding[axis] if counts_padding else 0
        start = number * self.strides[axis] - self.padding[axis]
        return minimum(start + self.sizes[axis], self.space[axis] + margin) - maximum(
            start, -margin
        )


def _avg_pool(rank: int, call: OpCall, x: Tensor, *arguments: Any) -> Tensor:
    average = _Average(rank, x, *arguments)
    windows = list(map(_regular, average.sizes, average.strides, average.padding))
    return _divided(
        _pool(x, call.shape, windows, "sum", tensors.widened(x.element)), average.lengths
    )


def _avg_pool_backward(
    rank: int, call: OpCall, gradient: Tensor, x: Tensor, *arguments: Any
) -> Tensor:
    """Each share is put where its window starts, and an element sums those that reach it."""
    average = _Average(rank, x, *arguments)
    shares = tensors.dilate(
        _divided(gradient, average.lengths), [1] * (x.rank - rank) + average.strides
    )
    pairs = zip(average.sizes, average.padding, strict=True)
    windows = [_regular(size, 1, size - 1 - padding) for size, padding in pairs]
    return _pool(shares, x.shape, windows, "sum", shares.element)


def _adaptive_length(windows: _Windows, number: Scalar) -> Any:
    return windows.end(number) - windows.start(number) if windows.end else windows.steps


def _adaptive_avg_pool(rank: int, call: OpCall, x: Tensor, _: Shape) -> Tensor:
    if all(size == 1 for size in call.shape[-rank:]):
        return tensors.mean(x, range(x.rank - rank, x.rank), keep_axes=True)
    windows = list(map(_adaptive, x.shape[-rank:], call.shape[-rank:]))
    sums = _pool(x, call.shape, windows, "sum", tensors.widened(x.element))
    return _divided(sums, [partial(_adaptive_length, each) for each in windows])


def _adaptive_avg_pool_backward(rank: int, call: OpCall, gradient: Tensor, x: Tensor) -> Tensor:
    """The windows that hold an element form an adaptive window themselves."""
    sizes, counts = x.shape[-rank:], gradient.shape[-rank:]
    shares = _divided(
        gradient, [partial(_adaptive_length, w) for w in map(_adaptive, sizes, counts)]
    )
    return _pool(shares, x.shape, list(map(_adaptive, counts, sizes)), "sum", shares.element)


_BY_RANK: dict[str, Callable[..., Any]] = {
    "max_pool{0}d max_pool{0}d_with_indices": _max_pool,
    "max_pool{0}d_with_indices_backward": _max_pool_backward,
    "adaptive_max_pool{0}d": _adaptive_max_pool,
    "avg_pool{0}d": _avg_pool,
    "avg_pool{0}d_backward": _avg_pool_backward,
    "adaptive_avg_pool{0}d _adaptive_avg_pool{0}d": _adaptive_avg_pool,
    "_adaptive_avg_pool{0}d_backward": _adaptive_avg_pool_backward,
}
for _rank in (1, 2, 3):
    for _names, _rule in _BY_RANK.items():
        rule(*aten(_names.format(_rank)))(partial(_rule, _rank))
