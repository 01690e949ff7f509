"""Fourier transforms. ONNX holds a complex number as two floats along the last axis."""

from __future__ import annotations

from typing import Any

import numpy as np

from spirvana import ir
from spirvana.errors import InvalidError
from spirvana.frontends import tensors as tb
from spirvana.frontends.onnx import files
from spirvana.frontends.onnx.node import Node, along, axis_in
from spirvana.frontends.onnx.values import Known
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Tensor
from spirvana.frontends.tensors.fourier import Parts, fourier, real_inverse, resized

OPS = Table()


def _parts(node: Node, signal: Tensor) -> Parts:
    *shape, last = signal.shape
    (count,) = node.static([last])
    if count not in (1, 2):
        raise InvalidError(f"the last size must be 1 or 2, for real or complex, but is {count}")
    wide = tb.cast(signal, tb.widened(signal.element))
    parts = [tb.reshape(tb.narrow(wide, len(shape), i, 1), shape) for i in range(count)]
    return parts[0], parts[1] if count == 2 else None


def _joined(parts: Any, element: ir.Type) -> Tensor:
    return tb.cast(tb.stack(parts, parts[0].rank), element)


@OPS.enter("DFT")
def _dft(node: Node) -> Tensor:
    signal, is_inverse = node.tensor(0), bool(node["inverse"])
    given = node.constant(2).item() if node.has(2) else node.get("axis", -2)
    axis, parts = axis_in(given, signal.rank), _parts(node, signal)
    is_to_real = is_inverse and node["onesided"]
    own = 2 * (signal.shape[axis] - 1) if is_to_real else signal.shape[axis]
    (length,) = node.static(node.sizes(1) if node.has(1) else [own])
    if is_to_real:
        return _joined([real_inverse(parts, axis, length)], signal.element)
    spectrum = fourier(resized(parts, axis, length), axis, is_inverse)
    kept = length // 2 + 1 if node["onesided"] else length
    return _joined(resized(spectrum, axis, kept), signal.element)


@OPS.enter("STFT")
def _stft(node: Node) -> Tensor:
    signal, window, (step,) = node.tensor(0), node.optional(2), node.static(node.sizes(1))
    if signal.rank == 2:  # PyTorch exports a real signal without its last axis.
        signal = tb.unsqueeze(signal, 2)
    batch, samples, parts = signal.shape
    (length,) = node.static(
        node.sizes(3) if node.has(3) else (window.shape if window else [samples])
    )
    node.builder.require(step > 0, "the step must be positive")

    def sample(member: Scalar, frame: Scalar, place: Scalar, part: Scalar) -> Scalar:
        return signal[member, frame * step + place, part].to(tb.widened(signal.element))

    shape = [batch, tb.window_count(samples, length, step), length, parts]
    frames = tb.generate(node.builder, shape, sample)
    if window is not None:
        frames = tb.elementwise(lambda x, y: x * y.to(x.type), frames, along(window, 2, 4))
    kept = length // 2 + 1 if node["onesided"] else length
    return _joined(resized(fourier(_parts(node, frames), 2), 2, kept), signal.element)


@OPS.enter("MelWeightMatrix")
def _mel_weight_matrix(node: Node) -> Known:
    """A triangular filter for each band. Its corners are evenly spaced in mels, at whole bins."""
    bands, length, rate, *edges = (node.constant(position).item() for position in range(5))
    low, high = 2595 * np.log10(1 + np.array(edges) / 700)
    mels = low + np.arange(bands + 2) * (high - low) / (bands + 2)
    corners = (length + 1) * 700 * (10 ** (mels / 2595) - 1) // rate
    left, peak, right = corners[:-2], corners[1:-1], corners[2:]
    bins = np.arange(length // 2 + 1)[:, None]
    rising, falling = (bins - left) / (peak - left), (right - bins) / (right - peak)
    weights = np.where(bins == peak, 1, np.clip(np.where(bins < peak, rising, falling), 0, 1))
    return Known(weights.astype(files.dtype_of(node["output_datatype"])))
