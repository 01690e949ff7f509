"""A backend that counts what passes through it."""

from spirvana.runtime.backend import Discard, Dispatch
from spirvana.runtime.devices.device import Device
from spirvana.runtime.inspection.observer import Observer


class Spy(Observer):
    def __init__(self, inner):
        super().__init__(inner)
        self.has_indirect_dispatch = inner.has_indirect_dispatch
        self.max_work = inner.max_work
        self.recorded = []
        self.released = self.submitted = self.dispatched = self.written = 0

    def write(self, memory, offset, data):
        self.written += len(data)
        super().write(memory, offset, data)

    def record(self, commands):
        self.recorded.append([each for each in commands if not isinstance(each, Discard)])
        return self.inner.record(commands), sum(isinstance(each, Dispatch) for each in commands)

    def submit(self, recording):
        self.submitted += 1
        self.dispatched += recording[1]
        self.inner.submit(recording[0])

    def release(self, recording):
        self.released += 1
        self.inner.release(recording[0])


def spied(device):
    """Another device on the same backend, and its spy."""
    spy = Spy(device.engine.backend)
    return Device(spy), spy
