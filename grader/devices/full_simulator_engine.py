"""The simulator as a `FullEngine`. It refuses what a GPU refuses, and keeps a kernel's error."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.cuda import cards
from grader.cuda.arguments import Value, packed
from grader.cuda.program import Program
from grader.cuda.ptx import STACK, remarks
from grader.cuda.shape import Shape, Triple, shape_problem
from grader.devices.attributes import KernelAttribute
from grader.devices.engine import DriverError
from grader.devices.in_order_engine import InOrderEngine, LoadedKernel
from grader.devices.simulator_engine import SimulatorEngine
from grader.simulator import Kernel, OutOfMemory, Run

_FATAL = {
    "illegal-address": "ILLEGAL_ADDRESS",
    "misaligned": "MISALIGNED_ADDRESS",
    "assert": "ASSERT",
    "trap": "LAUNCH_FAILED",
}
_ATTACH_FLAGS = (1, 2)  # GLOBAL and HOST


class FullSimulatorEngine(InOrderEngine):
    def __init__(self, inner: SimulatorEngine) -> None:
        super().__init__(inner)
        self.memory = inner.memory
        self._mapped: dict[int, int] = {}  # device addresses, by host address

    def total_memory(self, device: int) -> int:
        return self.memory.capacity

    def memory_info(self) -> tuple[int, int]:
        self.enter()
        return self.memory.capacity - self.memory.used, self.memory.capacity

    def address_range(self, address: int) -> tuple[int, int]:
        self.enter()
        found = self.memory.find(address)
        if found is None or found[1] >= found[0].size:
            raise DriverError("NOT_FOUND")
        return int(found[0].address), int(found[0].size)

    def mapped_address(self, data: np.ndarray) -> int:
        self.enter()
        if data.ctypes.data not in self._mapped:
            self._mapped[data.ctypes.data] = self._adopt(data)
        return self._mapped[data.ctypes.data]

    def free_pinned(self, data: np.ndarray) -> None:
        if address := self._mapped.pop(data.ctypes.data, None):
            self.free(address)

    def allocate_managed(self, nbytes: int, flags: int) -> tuple[int, np.ndarray]:
        data = self.allocate_pinned(nbytes, 0)
        if flags not in _ATTACH_FLAGS or not nbytes:
            raise DriverError("INVALID_VALUE")
        return self._adopt(data), data

    def _adopt(self, data: np.ndarray) -> int:
        try:
            with self._lock:
                address = int(self.memory.adopt(data).address)
        except OutOfMemory as error:
            raise DriverError("OUT_OF_MEMORY", str(error)) from None
        self.enter().addresses.add(address)
        return address

    def kernel(self, module: tuple[Any, Program], symbol: str) -> LoadedKernel:
        kernel = super().kernel(module, symbol)
        known = kernel.attributes
        known[KernelAttribute.SHARED_SIZE_BYTES] = kernel.inner.shared_bytes
        stacks = {words[0]: words[-1] for words in remarks(module[1].ptx, STACK)}  # with spills
        local = stacks.get(kernel.inner.name, kernel.inner.local_bytes)
        known[KernelAttribute.LOCAL_SIZE_BYTES] = int(local)
        known[KernelAttribute.MAX_DYNAMIC_SHARED_SIZE_BYTES] -= kernel.inner.shared_bytes
        return kernel

    def check_block(self, kernel: LoadedKernel, block: Triple) -> None:
        self.enter()
        shape, most = Shape((1, 1, 1), block), kernel.inner.max_threads
        if shape_problem(shape):
            raise DriverError("INVALID_VALUE")
        if shape_problem(shape, most):
            raise DriverError(
                "INVALID_VALUE",
                f"The block has {shape.block_threads} threads, but this kernel's "
                f"`__launch_bounds__` allows {most}.",
            )

    def launch(
        self, kernel: LoadedKernel, shape: Shape, arguments: Sequence[Value], stream: Any = None
    ) -> Run | None:
        context = self.enter()
        dynamic = kernel.attributes[KernelAttribute.MAX_DYNAMIC_SHARED_SIZE_BYTES]
        shape = kernel.allowing(shape)
        if shape.shared > dynamic:
            card = cards.current()
            raise DriverError(
                "INVALID_VALUE",
                f"The launch is refused: shared is {shape.shared} bytes, but this kernel may have "
                f"{dynamic}. Its attribute MAX_DYNAMIC_SHARED_SIZE_BYTES sets that limit, up to "
                f"{card.shared_per_block - kernel.inner.shared_bytes} on the {card.name}.",
            )
        if problem := shape_problem(shape, kernel.inner.max_threads):
            raise DriverError("INVALID_VALUE", f"The launch is refused: {problem}")
        if problem := shape_problem(shape, registers=kernel.inner.registers):
            raise DriverError("LAUNCH_OUT_OF_RESOURCES", f"The launch is refused: {problem}")
        if len(packed(arguments)) > kernel.inner.parameter_bytes:
            raise DriverError("LAUNCH_OUT_OF_RESOURCES")
        if context.error is not None:
            return None  # queued behind a kernel that failed, so it never runs
        with self._lock:
            self.order.queue(stream)
            run = self.run(kernel.inner, shape, arguments)
        context.error = _FATAL.get(run.error or "")
        return run

    def run(self, kernel: Kernel, shape: Shape, arguments: Sequence[Value]) -> Run:
        """Carry out a launch that has been accepted."""
        return self.inner.launch(kernel, shape, arguments)
