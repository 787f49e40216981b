"""Copies of what a device's arrays hold, taken without changing anything there."""

import functools
from dataclasses import dataclass

import numpy as np

from grader.devices.engine import DriverError
from grader.devices.full_engine import FullEngine
from grader.emulation.checks.layouts import ArrayLayout
from grader.emulation.pycuda import tensors
from grader.emulation.pycuda.simulated import ReportingEngine
from grader.simulator import addresses


@dataclass(frozen=True)
class Contents:
    """An array's bytes. `written` has 1 for each that has a value, if some may have none."""

    data: np.ndarray
    written: np.ndarray | None = None

    @property
    def nbytes(self) -> int:
        """The memory that it takes. Zeros that were never touched take none."""
        partly = self.written is not None and self.written.any()
        return self.data.nbytes * (2 if partly else 1)

    def equals(self, other: "Contents") -> bool:
        if self.written is None or other.written is None:
            return self.written is other.written and np.array_equal(self.data, other.data)
        return np.array_equal(self.written, other.written) and np.array_equal(self.data, other.data)


class DeviceMemory:
    """The memory of an engine, and PyTorch's. Raises `DriverError` if the context is broken."""

    def __init__(self, engine: FullEngine) -> None:
        self._engine = engine
        self._simulator = engine if isinstance(engine, ReportingEngine) else None
        if self._simulator is None:
            engine.synchronize()

    @functools.cached_property
    def _torch(self) -> tensors.TorchDevice | None:
        return tensors.torch_device()

    def span_of(self, address: int) -> range | None:
        """The addresses of the array that this one is in, or is just past."""
        if address < tensors.LOWEST_ADDRESS:
            return None
        return self._holding(address) or self._holding(address - 1)

    def _holding(self, address: int) -> range | None:
        # A driver knows only the large pieces from which PyTorch cuts its tensors.
        if self._torch and (span := self._torch.span_of(address)):
            return span
        if self._simulator:
            found = self._simulator.memory.in_window(address >> addresses.WINDOW_BITS)
            return range(found.address, found.address + found.size) if found else None
        try:
            start, size = self._engine.address_range(address)
        except DriverError:
            return None
        return range(start, start + size)

    def contents(self, span: range) -> Contents:
        if self._torch and self._torch.span_of(span.start):
            with self._torch.borrow(span) as data:
                return Contents(data.copy(), self._torch.written_bytes(span))
        if self._simulator and (found := self._simulator.memory.find(span.start)):
            written = found[0].written
            if written is None or written.all():
                return Contents(found[0].data.copy())
            kept = written.copy() if written.any() else np.zeros(written.size, np.uint8)
            return Contents(found[0].data.copy(), kept)
        data = np.empty(len(span), np.uint8)
        self._engine.read(span.start, data)
        return Contents(data)

    def layout_at(self, span: range) -> ArrayLayout | None:
        """That of the tensor or the array that was last known to start there."""
        if self._torch and self._torch.span_of(span.start):
            return self._torch.layout_at(span, span.start)
        return self._simulator.contents.layout_at(span.start) if self._simulator else None
