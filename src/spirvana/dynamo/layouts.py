"""The order in which each tensor's axes cross between PyTorch and a program."""

from __future__ import annotations

import operator
from typing import NamedTuple

import numpy as np
import torch
from torch.fx import Graph, Node

from spirvana.frontends import tensors
from spirvana.frontends.torch.reader import example_of

_WIDTH = 4  # Kernels gain from channels that are last only if they come in multiples of this.


class Layout(NamedTuple):
    """A tensor crosses in the order in which it lies in PyTorch's memory, and so is not copied."""

    order: list[int] | None  # None for row-major.
    dtype: torch.dtype
    device: torch.device
    is_weight: bool
    is_saved: bool  # For the backward graph, and for nothing else.
    is_chosen: bool  # Whether the order is ours, and PyTorch takes the tensor to be row-major.

    @property
    def inverse(self) -> list[int]:
        return [int(axis) for axis in np.argsort(self.order or [])]


def layout_of(node: Node) -> Layout | None:
    """None for a number."""
    example = example_of(node)
    if not isinstance(example, torch.Tensor):
        return None
    order = _order_of(example)
    is_chosen = order is None and node.meta.get("has_channels_last", False)
    return Layout(
        [0, *range(2, example.ndim), 1] if is_chosen else order,
        example.dtype,
        example.device,
        node.meta.get("is_weight", False),
        node.meta.get("is_saved", False),
        is_chosen,
    )


def _order_of(example: torch.Tensor) -> list[int] | None:
    strides = [n if isinstance(n, int) else n.node.hint for n in example.stride()]
    axes = [axis for axis, size in enumerate(example.shape) if str(size) != "1"]
    if not all(strides) or (in_memory := sorted(axes, key=lambda axis: -strides[axis])) == axes:
        return None
    return tensors.without(range(example.ndim), axes) + in_memory


def images_of(graph: Graph) -> set[Node]:
    """The results of convolutions, and what follows from them with the same batch and channels.

    PyTorch never looks at those that are saved, so they can have their channels last, as both the
    forward and the backward convolutions want them.
    """
    images: set[Node] = set()
    for node in graph.nodes:
        channels = _channels(node)
        if not (channels and isinstance(channels[-1], int) and channels[-1] % _WIDTH == 0):
            continue
        sources = [source for source in node.all_input_nodes if source in images]
        if node.target is torch.ops.aten.convolution.default or any(
            node.target is operator.getitem or _channels(source) == channels for source in sources
        ):
            images.add(node)
    return images


def _channels(node: Node) -> tuple[int, str, object] | None:
    """The rank, the batch and the channels of a node's first result, if it has more axes."""
    example = example_of(node)
    first = example[0] if isinstance(example, list | tuple) and example else example
    if not isinstance(first, torch.Tensor) or first.ndim < 3:
        return None
    channels = first.shape[1]
    return first.ndim, str(first.shape[0]), channels if isinstance(channels, int) else None
