"""Makes a `FullEngine` of any `Engine`, by doing each piece of work at the moment it is queued.

The device that it describes is the simulated one. `order` says what a GPU would have waited for.
"""

import itertools
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from grader.cuda import cards, limits
from grader.cuda.arguments import Value
from grader.cuda.compile.architecture import runs_on
from grader.cuda.compile.compiler import compile_source
from grader.cuda.program import Program
from grader.cuda.shape import Shape, Triple, threads_with
from grader.cuda.stream_order import Queued, StreamOrder
from grader.devices import attributes
from grader.devices.attributes import KernelAttribute
from grader.devices.engine import DriverError, Engine
from grader.devices.full_engine import Rows
from grader.devices.in_order_streams import InOrderEvent, new_stream

_VERSION = 13000  # the release whose behaviour it follows
_BUS_ID = "0000:00:00.0"
_LIMITS = {0: 1024, 1: limits.MAX_PRINTED_BYTES, 2: 8 * 1024**2}  # stack, printf buffer and heap
_NON_BLOCKING, _DISABLE_TIMING = 1, 2


@dataclass(eq=False)
class ContextRecord:
    error: str | None = None  # what a kernel did; there is no way to clear it
    error_seen: bool = False
    limits: dict[int, int] = field(default_factory=_LIMITS.copy)
    addresses: set[int] = field(default_factory=set)


@dataclass(eq=False)
class LoadedKernel:
    """`inner` is the wrapped engine's kernel."""

    inner: Any
    attributes: dict[int, int]
    opted_in: bool = False

    def allowing(self, shape: Shape) -> Shape:
        """The shape, marked if the kernel has opted in to its dynamic shared memory."""
        allowed = self.attributes[KernelAttribute.MAX_DYNAMIC_SHARED_SIZE_BYTES]
        return replace(shape, opted_in=True) if self.opted_in and shape.shared <= allowed else shape


class _Stack(threading.local):
    def __init__(self) -> None:
        self.handles: list[int] = []


class InOrderEngine:
    """Every launch reaches `inner`, which decides whether its shape and arguments are valid."""

    def __init__(self, inner: Engine) -> None:
        self.inner = inner
        self._lock = threading.RLock()  # held while allocations change, and while a kernel runs
        self._initialised = False
        self._handles = itertools.count(1)
        self._contexts: dict[int, ContextRecord] = {}
        self._primary: list[int] = []  # its handle, once for each time that it is retained
        self._stack = _Stack()
        self.order = StreamOrder()

    def enter(self, *, waits: bool = False) -> ContextRecord:
        """Begin a call in the current context.

        A kernel's error first shows in a call that `waits` for the device, and from then on in all.
        """
        self.device_count()
        handles = self._stack.handles
        if not handles or handles[-1] not in self._contexts:
            raise DriverError("INVALID_CONTEXT")
        context = self._contexts[handles[-1]]
        if context.error is not None and (waits or context.error_seen):
            context.error_seen = True
            raise DriverError(context.error)
        return context

    # The device

    def init(self) -> None:
        self._initialised = True

    def version(self) -> int:
        return _VERSION

    api_version = version

    def device_count(self) -> int:
        if not self._initialised:
            raise DriverError("NOT_INITIALIZED")
        return 1

    def device(self, which: int | str) -> int:
        self.device_count()
        if which not in (0, _BUS_ID):
            raise DriverError("INVALID_DEVICE")
        return 0

    def device_name(self, device: int) -> str:
        return cards.device_name()

    def bus_id(self, device: int) -> str:
        return _BUS_ID

    def total_memory(self, device: int) -> int:
        return limits.MEMORY_BYTES

    def attribute(self, device: int, number: int) -> int:
        return attributes.value_of(number)

    def can_access_peer(self, device: int, other: int) -> bool:
        return False

    # Contexts

    def create_context(self, device: int, flags: int) -> int:
        handle = next(self._handles)
        self._contexts[handle] = ContextRecord()
        return handle

    def destroy_context(self, context: int) -> None:
        for address in self._contexts.pop(context).addresses:
            self.free(address)

    def retain_primary(self, device: int) -> int:
        self._primary.append(self._primary[0] if self._primary else self.create_context(device, 0))
        return self._primary[0]

    def release_primary(self, device: int) -> None:
        handle = self._primary.pop()
        if not self._primary:
            self.destroy_context(handle)

    def push_context(self, context: int) -> None:
        self._stack.handles.append(context)

    def pop_context(self) -> None:
        if not self._stack.handles:
            raise DriverError("INVALID_CONTEXT")
        self._stack.handles.pop()

    def limit(self, number: int) -> int:
        return self.enter().limits[number]

    def set_limit(self, number: int, value: int) -> None:
        self.enter().limits[number] = value

    def set_cache_config(self, config: int, kernel: Any = None) -> None:
        self.enter()

    def set_profiling(self, on: bool) -> None:
        self.enter()

    def synchronize(self) -> None:
        self.enter(waits=True)
        self.order.wait_for_all()
        self.waited()

    # Streams and events. An event records the wall clock.

    def wait(self, work: Queued) -> None:
        self.order.wait(work)
        self.waited()

    def waited(self) -> None:
        """Called each time that the host has waited for some of the work."""

    def create_stream(self, flags: int) -> int:
        self.enter()
        stream = new_stream()
        self.order.add_stream(stream, non_blocking=bool(flags & _NON_BLOCKING))
        return stream

    def destroy_stream(self, stream: Any, /) -> None:
        """It holds nothing."""

    def synchronize_stream(self, stream: Any, /) -> None:
        self.enter(waits=True)
        self.wait(self.order.queue(stream))

    def stream_is_done(self, stream: Any) -> bool:
        self.synchronize_stream(stream)
        return True

    destroy_event = destroy_stream

    def synchronize_event(self, event: InOrderEvent) -> None:
        self.enter(waits=True)
        if event.work:
            self.wait(event.work)

    def event_is_done(self, event: InOrderEvent) -> bool:
        self.synchronize_event(event)
        return True

    def wait_for_event(self, stream: Any, event: InOrderEvent) -> None:
        self.enter()
        self.order.queue(stream, after=event.work)

    def create_event(self, flags: int) -> InOrderEvent:
        self.enter()
        return InOrderEvent(timed=not flags & _DISABLE_TIMING)

    def record(self, event: InOrderEvent, stream: Any) -> None:
        self.enter()
        event.record()
        event.work = self.order.queue(stream)

    def elapsed(self, start: InOrderEvent, end: InOrderEvent) -> float:
        self.enter(waits=True)
        return start.milliseconds_until(end)

    # Memory

    def allocate(self, nbytes: int) -> int:
        context = self.enter()
        if not nbytes:
            raise DriverError("INVALID_VALUE")
        with self._lock:
            address = self.inner.allocate(nbytes)
            context.addresses.add(address)
        return address

    def free(self, address: int) -> None:
        with self._lock:
            for context in list(self._contexts.values()):
                context.addresses.discard(address)
            self.inner.free(address)

    def memory_info(self) -> tuple[int, int]:
        raise DriverError("NOT_SUPPORTED")

    def address_range(self, address: int) -> tuple[int, int]:
        raise DriverError("NOT_SUPPORTED")

    def allocate_pinned(self, nbytes: int, flags: int) -> np.ndarray:
        self.enter()
        try:
            return np.zeros(nbytes, np.uint8)
        except MemoryError:
            raise DriverError("OUT_OF_MEMORY") from None

    def free_pinned(self, data: np.ndarray) -> None:
        """It is ordinary memory."""

    def mapped_address(self, data: np.ndarray) -> int:
        raise DriverError("NOT_SUPPORTED")

    def allocate_managed(self, nbytes: int, flags: int) -> tuple[int, np.ndarray]:
        raise DriverError("NOT_SUPPORTED")

    def attach_managed(self, address: int, flags: int, stream: Any) -> None:
        self.enter()

    def write(self, address: int, data: np.ndarray, stream: Any = None) -> None:
        self.enter(waits=stream is None)
        self.order.queue(stream)
        if data.size:
            self.inner.write(address, data)
        if stream is None:
            self.order.wait(self.order.latest)

    def read(self, address: int, into: np.ndarray, stream: Any = None) -> None:
        self.enter(waits=stream is None)
        self.order.queue(stream)
        if into.size:
            self.inner.read(address, into)

    def copy(self, to: int, source: int, nbytes: int, stream: Any = None) -> None:
        self.enter()
        self.order.queue(stream)
        if nbytes:
            self.inner.copy(to, source, nbytes)

    def copy_rows(self, to: Rows, source: Rows, width: int, height: int, stream: Any) -> None:
        self.enter(waits=stream is None)
        for row in range(height):
            target, origin = (_row(side, row, width) for side in (to, source))
            if isinstance(target, int) and isinstance(origin, int):
                self.copy(target, origin, width, stream)
            elif isinstance(target, int):
                self.write(target, origin, stream)
            elif isinstance(origin, int):
                self.read(origin, target, stream)
            else:
                target[:] = origin

    def fill(self, address: int, value: int, width: int, count: int, stream: Any = None) -> None:
        self.enter()
        self.order.queue(stream)
        if count:
            self.inner.fill(address, value, width, count)

    # Code. A module is the wrapped engine's module and its program.

    def compile(self, source: str, options: Sequence[str], extern_c: bool) -> Program:
        return compile_source(source, options=options, extern_c=extern_c)

    def load(self, program: Program) -> tuple[Any, Program]:
        self.enter(waits=True)
        card = cards.current()
        if program.architecture and not runs_on(program.architecture, card.capability):
            raise DriverError(
                "NO_BINARY_FOR_GPU",
                f"It was compiled for {program.architecture}, and the simulated {card.name} "
                f"is {card.architecture}.",
            )
        with self._lock:
            return self.inner.load(program), program

    def unload(self, module: tuple[Any, Program]) -> None:
        self.inner.unload(module[0])

    def kernel(self, module: tuple[Any, Program], symbol: str) -> LoadedKernel:
        self.enter()
        inner, program = module
        kernel, entry = self.inner.kernel(inner, symbol), program.entries.get(symbol)
        threads = entry.max_threads if entry else limits.MAX_THREADS_PER_BLOCK
        registers = entry.registers if entry else 0
        major, minor = cards.current().capability
        known: dict[int, int] = {
            KernelAttribute.MAX_THREADS_PER_BLOCK: min(threads, threads_with(registers)),
            KernelAttribute.NUM_REGS: registers,
            KernelAttribute.PTX_VERSION: 10 * major + minor,
            KernelAttribute.BINARY_VERSION: 10 * major + minor,
            KernelAttribute.MAX_DYNAMIC_SHARED_SIZE_BYTES: limits.MAX_SHARED_BYTES,
            KernelAttribute.PREFERRED_SHARED_MEMORY_CARVEOUT: -1,
        }
        return LoadedKernel(kernel, known)

    def variable(self, module: tuple[Any, Program], symbol: str) -> tuple[int, int]:
        self.enter()
        return self.inner.variable(module[0], symbol)

    def kernel_attribute(self, kernel: LoadedKernel, number: int) -> int:
        return kernel.attributes.get(number, 0)

    def set_kernel_attribute(self, kernel: LoadedKernel, number: int, value: int) -> None:
        static = self.kernel_attribute(kernel, KernelAttribute.SHARED_SIZE_BYTES)
        spare = cards.current().shared_per_block - static
        allowed: dict[int, range] = {
            KernelAttribute.MAX_DYNAMIC_SHARED_SIZE_BYTES: range(spare + 1),
            KernelAttribute.PREFERRED_SHARED_MEMORY_CARVEOUT: range(-1, 101),
        }
        if value not in allowed.get(number, ()):
            if number != KernelAttribute.MAX_DYNAMIC_SHARED_SIZE_BYTES:
                raise DriverError("INVALID_VALUE")
            raise DriverError(
                "INVALID_VALUE",
                f"On the {cards.current().name}, this kernel can have up to {spare} bytes of "
                "dynamic shared memory.",
            )
        kernel.attributes[number] = value
        kernel.opted_in |= number == KernelAttribute.MAX_DYNAMIC_SHARED_SIZE_BYTES

    def check_block(self, kernel: LoadedKernel, block: Triple) -> None:
        self.enter()

    def launch(
        self, kernel: LoadedKernel, shape: Shape, arguments: Sequence[Value], stream: Any = None
    ) -> Any:
        self.enter()
        with self._lock:
            self.order.queue(stream)
            return self.inner.launch(kernel.inner, kernel.allowing(shape), arguments)


def _row(side: Rows, row: int, width: int) -> Any:
    start = side.offset + row * side.pitch
    return side.place + start if isinstance(side.place, int) else side.place[start : start + width]
