"""Programs that torch-mlir exported, each beside its inputs and PyTorch's results."""

from pathlib import Path

import numpy as np

import spirvana

PROGRAMS = Path(__file__).parents[1] / "models" / "programs"
LAYERS = PROGRAMS.with_name("layers")
IN_16_BITS = ("bfloat", "half")


def exports_in(folder):
    paths = sorted(Path(folder).glob("*.mlir"))
    assert paths, f"{folder} holds no programs"
    return paths


def arrays(path, prefix):
    with np.load(path.with_suffix(".npz")) as archive:
        count = sum(name.startswith(prefix) for name in archive)
        return [archive[f"{prefix}{i}"] for i in range(count)]


def check_export(path, device):
    """Returns the program, which gave PyTorch's results."""
    program = spirvana.compile(path, device=device)
    results = program(*arrays(path, "arg"))
    results = results if isinstance(results, tuple) else (results,)
    tolerance = 1e-2 if path.stem in IN_16_BITS else 1e-4
    for result, expected in zip(results, arrays(path, "out"), strict=True):
        np.testing.assert_allclose(result, expected, tolerance, tolerance, strict=True)
    return program
