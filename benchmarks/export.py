"""Exports the workloads with torch-mlir, once with static and once with dynamic shapes.

python benchmarks/export.py build/workloads
"""

import re
import sys
from pathlib import Path

import torch
from workloads import WORKLOADS, weights


def mlir_path(folder, workload, dynamic):
    stem = re.sub(r"[^A-Za-z0-9ᵀ]+", "-", workload.name)
    return Path(folder, f"{stem}{'-dynamic' * dynamic}.mlir".replace("ᵀ", "t"))


class Exported(torch.nn.Module):
    """Takes a network's weights as arguments, so that the text stays small."""

    def __init__(self, workload):
        super().__init__()
        self.workload = workload
        self.names = list(weights(workload.network, "cpu")) if workload.network else []

    def forward(self, *inputs):
        function, network = self.workload.function, self.workload.network
        if not network:
            return function(*inputs)
        given = dict(zip(self.names, inputs[-len(self.names) :], strict=True))

        def call(*args, **named):
            return torch.func.functional_call(network(), given, args, named)

        return function(call, *inputs[: -len(self.names)])


def export(workload, dynamic):
    from torch_mlir import fx

    open_sizes = workload.dynamic * dynamic
    # PyTorch takes a size of 1 for a static one.
    sizes = {name: max(n, 2) if name in open_sizes else n for name, n in workload.sizes.items()}
    inputs = workload._replace(sizes=sizes).inputs("cpu" if workload.network else "meta")
    shapes = workload.shapes.split()
    shapes += [""] * (len(inputs) - len(shapes))
    open_axes = tuple(
        {axis: torch.export.Dim.DYNAMIC for axis, name in enumerate(shape) if name in open_sizes}
        for shape in shapes
    )
    program = torch.export.export(Exported(workload), tuple(inputs), dynamic_shapes=(open_axes,))
    return str(fx.export_and_import(program, output_type="linalg-on-tensors"))


def main(folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for workload in WORKLOADS:
        for dynamic in (False, True):
            path = mlir_path(folder, workload, dynamic)
            if not path.exists():
                path.write_text(export(workload, dynamic))
                print(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
