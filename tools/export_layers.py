"""Exports the layers of `layers.py` with torch-mlir, each with inputs and PyTorch's results.

    python tools/export_layers.py tests/models/layers [NAME…]
    pytest tests/models/test_layers.py

Without names it exports them all; the repository keeps a sample.
`NAME-dynamic` is exported at one set of sizes and run at another. `attention_op…` is
exported without decompositions, which leaves `tm_tensor.attention`.
"""

import re
import sys
from pathlib import Path

import numpy as np
import torch
from layers import LAYERS
from torch_mlir import fx

SIZES = {"b": 2, "n": 5, "h": 9, "w": 11}
OTHER_SIZES = {"b": 3, "n": 7, "h": 10, "w": 13}
INPUT = re.compile(r"(?P<shape>[\w,]*)(?::(?P<dtype>\w+))?(?:<(?P<bound>\d+))?")


class Layer(torch.nn.Module):
    def __init__(self, function, modules):
        super().__init__()
        self.function, self.parts = function, torch.nn.ModuleList(modules)
        for part in self.modules():
            # torch-mlir finds only the buffers that are persistent.
            for name, buffer in list(part.named_buffers(recurse=False)):
                part.register_buffer(name, buffer.clone())
            if isinstance(part, torch.nn.BatchNorm2d):
                part.running_mean.normal_()
                part.running_var.uniform_(0.5, 2)

    def forward(self, *inputs):
        return self.function(*self.parts, *inputs)


def axes(text):
    return re.findall(r"\w+", INPUT.fullmatch(text)["shape"])


def random_input(text, sizes):
    shape = [sizes.get(axis) or int(axis) for axis in axes(text)]
    dtype, bound = INPUT.fullmatch(text).group("dtype", "bound")
    if bound or dtype == "bool":
        return torch.randint(int(bound or 2), shape).to(getattr(torch, dtype))
    return torch.randn(shape).to(getattr(torch, dtype or "float32"))


def export(folder, name):
    texts, function, modules = LAYERS[name.removesuffix("-dynamic")]
    is_dynamic = name.endswith("-dynamic")
    torch.manual_seed(0)
    layer = Layer(function, modules).eval()
    open_axes = tuple(
        {i: torch.export.Dim.AUTO for i, axis in enumerate(axes(text)) if axis in SIZES}
        for text in texts
    )
    examples = tuple(random_input(text, SIZES) for text in texts)
    program = torch.export.export(
        layer, examples, dynamic_shapes=(open_axes,) if is_dynamic else None
    )
    options = {"decomposition_table": {}} if name.startswith("attention_op") else {}
    module = fx.export_and_import(program, output_type="linalg-on-tensors", **options)

    inputs = [random_input(text, OTHER_SIZES if is_dynamic else SIZES) for text in texts]
    program.module()(*inputs)  # Fails if the export holds only for other sizes.
    results = layer(*inputs)
    results = results if isinstance(results, tuple) else (results,)
    arrays = {f"arg{i}": tensor.numpy() for i, tensor in enumerate(inputs)}
    arrays |= {f"out{i}": tensor.detach().numpy() for i, tensor in enumerate(results)}
    Path(folder, f"{name}.mlir").write_text(str(module))
    np.savez_compressed(Path(folder, f"{name}.npz"), **arrays)


def main(folder, *names):
    dynamic = [name for name, (texts, *_) in LAYERS.items() if SIZES.keys() & axes(texts[0])]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name in names or [*LAYERS, *(f"{name}-dynamic" for name in dynamic)]:
        try:
            export(folder, name)
        except Exception as error:
            print(f"{name}: PyTorch or torch-mlir cannot export it: {str(error)[:300]}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
