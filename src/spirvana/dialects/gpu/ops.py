"""The `gpu` dialect, put together from its parts."""

from spirvana.dialects.gpu import device, host, kernels, types
from spirvana.ir import Dialect

dialect = Dialect("gpu")
dialect.include(types.part, kernels.part, device.part, host.part)
dialect.verify_attribute = kernels.verify_attribute
