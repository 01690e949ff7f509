"""The arrays that last on the device from one call to the next."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spirvana.errors import InvalidError
from spirvana.plan import Constant
from spirvana.runtime.backend import CopyBytes
from spirvana.runtime.calling.arguments import spell
from spirvana.runtime.calling.weights import check_fits, unknown_name
from spirvana.runtime.devices.arrays import DeviceArray
from spirvana.runtime.devices.constants import size_of, write_constant
from spirvana.runtime.devices.device import Device
from spirvana.runtime.devices.host_arrays import as_array, bytes_of, packed
from spirvana.runtime.devices.pool import Lease
from spirvana.runtime.devices.verdicts import Holder
from spirvana.runtime.dtypes import numpy_dtype
from spirvana.runtime.execution.recordings import MemoryGroup


class State(Mapping[str, NDArray[Any]]):
    """A program's mutable buffers by name. Reading one waits for it, and gives a copy."""

    def __init__(self, device: Device) -> None:
        self.device = device
        # One verdict for all of the arrays keeps a call cheap, however many there are.
        self.holder = Holder()
        self._arrays: dict[str, tuple[Constant, Lease]] = {}

    def __len__(self) -> int:
        return len(self._arrays)

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __contains__(self, name: object) -> bool:
        return name in self._arrays

    def __getitem__(self, name: str) -> NDArray[Any]:
        constant, lease = self._arrays[name]
        host, engine = np.empty(constant.shape, numpy_dtype(constant.dtype)), self.device.engine
        with engine.lock:
            engine.download(lease, 0, host)
            engine.assertions.check(self.holder.doubt())
        return host

    def __setitem__(self, name: str, value: Any) -> None:
        """Copies an array of the same shape and dtype, from the host or from the device."""
        if name not in self._arrays:
            raise unknown_name("state", name, self)
        constant, lease = self._arrays[name]
        engine, what = self.device.engine, f"the state '{name}'"
        is_here = isinstance(value, DeviceArray) and value.device is self.device
        array = value if is_here else as_array(value, what)
        check_fits(constant, array, what)
        if not array.nbytes:
            return
        with engine.lock:
            if is_here:
                engine.assertions.check(value.lease.doubt())
                source = value.lease.memory, value.byte_offset
                engine.backend.run([CopyBytes(*source, lease.memory, 0, value.nbytes)])
            else:
                engine.backend.write(lease.memory, 0, bytes_of(packed(array)))

    def reset(self) -> None:
        """Gives every array its initial value again."""
        engine = self.device.engine
        with engine.lock:
            for constant, lease in self._arrays.values():
                write_constant(engine.backend, lease, constant, lambda _: None)
            self.holder.verdict = None

    def adopt(self, constants: Sequence[Constant]) -> list[Lease]:
        """For the runtime: the memories of a plan's state. Names that are new here are added."""
        engine = self.device.engine
        with engine.lock:
            for constant in constants:
                held, _ = self._arrays.get(constant.label, (constant, None))
                if (held.dtype, held.shape) != (constant.dtype, constant.shape):
                    raise InvalidError(
                        f"the state '{constant.label}' is {spell(held.dtype, held.shape)}, but "
                        f"this program needs {spell(constant.dtype, constant.shape)}"
                    )
            for constant in constants:
                if constant.label not in self._arrays:
                    lease = engine.pool.lease_exactly(size_of(constant))
                    write_constant(engine.backend, lease, constant, lambda _: None)
                    self._arrays[constant.label] = constant, lease
            return [self._arrays[constant.label][1] for constant in constants]

    # Comparing and printing a mapping would download all of it.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        types = (f"{name}: {spell(x.dtype, x.shape)}" for name, (x, _) in self._arrays.items())
        return f"<State {', '.join(types)}>"


class BoundState:
    """A state, and the memories that one plan uses of it, in that plan's order."""

    def __init__(self, state: State, constants: Sequence[Constant]) -> None:
        self.state = state
        self.holder = state.holder
        self.leases = state.adopt(constants)
        self.memories = MemoryGroup([lease.memory for lease in self.leases])
