"""The failures that input or a device can cause. Every layer may import this module."""


class Error(Exception):
    """Any failure caused by input or by a device."""


class InvalidError(Error):
    """The input breaks a rule of MLIR, of SPIR-V or of the program's signature."""


class UnsupportedError(Error):
    """The input is valid, but Spirvana or the target cannot express it."""


class DeviceError(Error):
    """A device is missing, out of memory or lost."""


class ExecutionError(Error):
    """A running program failed an assertion or one of the simulator's checks."""
