"""Finds the line of the user's Python that made a node of a graph."""

import os
import re
from functools import lru_cache

import torch

from spirvana import ir

_FRAME = re.compile(r'File "(.+)", line (\d+)')
_TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep


def location_of(node: torch.fx.Node) -> ir.Location | None:
    trace = node.meta.get("stack_trace")
    return _innermost_frame(trace) if trace else None


@lru_cache(maxsize=1024)
def _innermost_frame(trace: str) -> ir.Location | None:
    """Frames inside PyTorch count only if there is no other, as for a bare `nn.Linear`."""
    frames = _FRAME.findall(trace)
    users = [frame for frame in frames if not frame[0].startswith(_TORCH_FOLDER)]
    if not frames:
        return None
    path, line = (users or frames)[-1]
    return ir.python_location(path, int(line))
