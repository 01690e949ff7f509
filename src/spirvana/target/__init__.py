"""What a device allows: version, capabilities, extensions and limits."""

from spirvana.target.description import MatrixShape, Target
from spirvana.target.profiles import PROFILES, profile

__all__ = ["PROFILES", "MatrixShape", "Target", "profile"]
