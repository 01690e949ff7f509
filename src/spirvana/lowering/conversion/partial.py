"""Moved to `spirvana.lowering.partial`."""

from spirvana.lowering.partial import *  # noqa: F403
