"""Decompositions, written in PyTorch, of ops for which PyTorch has none."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

FORMULAS: dict[Any, Callable[..., Any]] = {}
