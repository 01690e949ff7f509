"""Reads MLIR in its December 2019 spelling by rewriting the text into today's."""

from spirvana.legacy.detect import modernize

__all__ = ["modernize"]
