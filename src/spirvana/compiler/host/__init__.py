"""Turns the code that runs on the host into the steps of a plan."""

from spirvana.compiler.host.signature import plan_function

__all__ = ["plan_function"]
