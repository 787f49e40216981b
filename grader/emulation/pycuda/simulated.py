"""The simulator as a notebook sees it: launches print, mistakes warn, and tensors can be used."""

import functools
import sys
import weakref
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from grader.cuda import cards
from grader.cuda.arguments import Value, packed
from grader.cuda.names import plain_name
from grader.cuda.shape import Shape
from grader.devices.engine import DriverError
from grader.devices.full_simulator_engine import FullSimulatorEngine
from grader.devices.in_order_engine import LoadedKernel
from grader.devices.in_order_streams import InOrderEvent
from grader.devices.simulator_engine import SimulatorEngine
from grader.emulation.checks.reporting import warn
from grader.emulation.checks.streams import STREAMS, Touch
from grader.emulation.pycuda import tensors
from grader.emulation.pycuda.checks.arguments import given_arrays, scalar_problem
from grader.emulation.pycuda.checks.arrays import array_problems
from grader.emulation.pycuda.checks.contents import Contents
from grader.emulation.pycuda.checks.views import view_problems
from grader.emulation.pycuda.errors import Status, failure
from grader.emulation.torch import unwritten
from grader.simulator import Allocation, Kernel, Module, Run
from grader.simulator.footprints import Spans, Use
from grader.simulator.notes import NEWER_ONLY
from grader.simulator.unoptimised import hidden_faults


class ReportingEngine(FullSimulatorEngine):
    def __init__(self, inner: SimulatorEngine) -> None:
        super().__init__(inner)
        self.contents, self.order = Contents(self.memory), STREAMS.order
        self._lock = STREAMS.lock  # with two locks, a finalizer could take them in the wrong order
        self._pinned: dict[int, np.ndarray] = {}  # by host address; managed memory is here too
        self._too_new: weakref.WeakSet[Module] = weakref.WeakSet()

    # Waiting

    def waited(self) -> None:
        STREAMS.host_waited()

    def free(self, address: int) -> None:
        """A GPU's driver waits for all queued work first."""
        if (found := self.memory.find(address)) and address not in self._mapped.values():
            self._pinned.pop(_start(found[0].data), None)
        super().free(address)
        STREAMS.wait()

    def elapsed(self, start: InOrderEvent, end: InOrderEvent) -> float:
        milliseconds = super().elapsed(start, end)
        STREAMS.check_timing(start, end)
        return milliseconds

    # Memory

    def allocate_pinned(self, nbytes: int, flags: int) -> np.ndarray:
        data = super().allocate_pinned(nbytes, flags)
        self._pinned[_start(data)] = data
        return data

    def free_pinned(self, data: np.ndarray) -> None:
        STREAMS.report_undelivered(_start(data))
        super().free_pinned(data)
        self._pinned.pop(_start(data), None)
        STREAMS.wait()

    def _in_pinned(self, data: np.ndarray, use: Use) -> list[Touch]:
        start = _start(data)
        return [
            (first, use, Spans.one(start - first, data.size), "pinned memory")
            for first, whole in list(self._pinned.items())
            if data.size and first <= start < first + whole.size
        ]

    def on_device(self, address: int, nbytes: int, use: Use) -> list[Touch]:
        found = self.memory.find(address)
        if found is None or not nbytes:
            return []
        return [self.touch(found[0], use, Spans.one(found[1], nbytes))]

    def touch(self, allocation: Allocation, use: Use, spans: Spans) -> Touch:
        return _start(allocation.data), use, spans, self.contents.name_of(allocation)

    def write(self, address: int, data: np.ndarray, stream: Any = None) -> None:
        pinned = self._in_pinned(data, Use.READ)
        for whole, *_ in pinned:
            STREAMS.deliver(whole, before=self.order.queue(stream))
        with self._lock, tensors.lent_for_copy(self.memory, address) as (address,):
            super().write(address, data, stream)
            touches = self.on_device(address, data.size, Use.WRITE)
        STREAMS.add("a copy to the device", touches + pinned)
        if stream is None:
            self.waited()

    def read(self, address: int, into: np.ndarray, stream: Any = None) -> None:
        """A copy into pageable memory returns only when it is done, even if it is asynchronous."""
        pinned = self._in_pinned(into, Use.WRITE)
        later = stream is not None and bool(pinned)
        data = np.empty_like(into) if later else into
        if pinned and not later:
            STREAMS.deliver(pinned[0][0], before=self.order.queue(stream))
        with self._lock, tensors.lent_for_copy(self.memory, address) as (address,):
            super().read(address, data, stream)
            touches = self.on_device(address, into.size, Use.READ) + pinned
        accesses = STREAMS.add("an asynchronous copy" if later else "a copy", touches)
        if later:
            whole, _, spans, _ = pinned[0]  # `into` itself would keep the memory from being freed
            part = self._pinned[whole][spans.starts[0] : spans.ends[0]]
            STREAMS.hold_back(accesses[-1], functools.partial(np.copyto, part, data))
        else:
            self.wait(self.order.latest)

    def copy(self, to: int, source: int, nbytes: int, stream: Any = None) -> None:
        with self._lock, tensors.lent_for_copy(self.memory, to, source) as (to, source):
            super().copy(to, source, nbytes, stream)
            self.contents.note(to, nbytes, None)
            touches = self.on_device(source, nbytes, Use.READ) + self.on_device(
                to, nbytes, Use.WRITE
            )
        STREAMS.add("a copy", touches)

    def fill(self, address: int, value: int, width: int, count: int, stream: Any = None) -> None:
        with self._lock, tensors.lent_for_copy(self.memory, address) as (address,):
            super().fill(address, value, width, count, stream)
            touches = self.on_device(address, width * count, Use.WRITE)
        STREAMS.add("a fill", touches)

    # Launches

    def run(self, kernel: Kernel, shape: Shape, arguments: Sequence[Value]) -> Run:
        if problem := scalar_problem(kernel.module.program, kernel.name, arguments):
            warn(f"kernel {plain_name(kernel.name)}{problem}")
        for address in list(self._mapped):
            if address in self._pinned:
                STREAMS.deliver(address, before=self.order.latest)
        hidden = hidden_faults(kernel, shape, packed(arguments))
        run = super().run(kernel, shape, arguments)
        return replace(run, faults=run.faults or hidden)

    def launch(
        self, kernel: LoadedKernel, shape: Shape, arguments: Sequence[Value], stream: Any = None
    ) -> Run | None:
        name = plain_name(kernel.inner.name)
        with self._lock, tensors.lent(arguments, self.memory, kernel.inner) as loan:
            run = self._launch(kernel, shape, loan.arguments, stream)
            if run is None:
                return None
            work = self.order.latest
            problems = self._check_arrays(name, kernel.inner, loan, run)
        if run.printed:
            sys.stdout.write(run.printed)
        for problem in problems:
            warn(f"kernel {name}: {problem}")
        self._check_card(name, kernel.inner.module, run)
        _report(name, run)
        STREAMS.add(f"kernel {name}", self._touches(loan, run), work=work)
        return run

    def _launch(
        self, kernel: LoadedKernel, shape: Shape, arguments: Sequence[Value], stream: Any
    ) -> Run | None:
        """A GPU refuses arguments that are too long, with an error that names no parameter."""
        try:
            return super().launch(kernel, shape, arguments, stream)
        except DriverError as error:
            too_long = len(packed(arguments)) > kernel.inner.parameter_bytes
            if error.status != "LAUNCH_OUT_OF_RESOURCES" or not too_long:
                raise
            problem = scalar_problem(kernel.inner.module.program, kernel.inner.name, arguments)
            problem = problem or " is given too many arguments."
            raise DriverError(
                error.status, f"kernel {plain_name(kernel.inner.name)}{problem}"
            ) from None

    def _check_card(self, name: str, module: Module, run: Run) -> None:
        """A real card's compiler would have refused the module. That is said once."""
        note = next((note for note in run.notes if NEWER_ONLY in note), None)
        if note and module not in self._too_new and not module.program.triton:
            self._too_new.add(module)
            if module.program.capability <= cards.A100.capability:
                note += ' To write for a card that has it, call `grader.setup(device="A100")`.'
            warn(f"kernel {name}: {note}", UserWarning)

    def _check_arrays(self, name: str, kernel: Kernel, loan: tensors.Loan, run: Run) -> list[str]:
        arrays = given_arrays(kernel, loan.arguments, run.footprints, self.contents)
        entry = kernel.module.program.entries[kernel.name]
        found = list(array_problems(entry, arrays, loan.arguments))
        if kernel.module.program.triton:
            found = found or list(view_problems(kernel, arrays))
        wrong, problems = [array for array, _ in found], [problem for _, problem in found]
        for each in arrays:
            written_as = each.type if each.footprint and each.footprint.writes else ""
            if written_as and not each.declared and not problems:  # it may now hold another type
                self.contents.note(each.allocation.address + each.offset, 1, None)
            self.contents.note_launch(
                each.allocation, name, each.parameter.name, written_as, each in wrong
            )
            storage = loan.storages.get(each.allocation)
            if storage is not None:
                warned = bool(problems or run.faults)
                unwritten.note_launch(storage, name, each.parameter.name, warned=warned)
        return problems

    def _touches(self, loan: tensors.Loan, run: Run) -> list[Touch]:
        """With only the default stream, a launch can race only with the host.

        A tensor is the exception, since a stream that PyTorch makes later does not wait for it.
        """
        touches = []
        for each in run.footprints:
            array = each.allocation
            if array in loan.storages:
                can_race = loan.storages[array] is not None
            else:
                can_race = self.order.has_streams or _start(array.data) in self._pinned
            if can_race:
                touches += [self.touch(array, use, spans) for use, spans in each.spans()]
        return touches


def _start(data: np.ndarray) -> int:
    return int(data.ctypes.data)


def _report(kernel: str, run: Run) -> None:
    if run.error == "timeout":
        raise failure("cuLaunchKernel", Status.LAUNCH_TIMEOUT, _why_stopped(kernel, run))
    for fault in run.faults:
        warn(f"kernel {kernel}: {fault}")


def _why_stopped(kernel: str, run: Run) -> str:
    """The simulator cannot tell a long loop from one that never ends."""
    start = f"the simulator stopped kernel {kernel}"
    causes = "".join(f"\n{fault}" for fault in run.faults if fault.kind != "timeout")
    loop = next((fault for fault in run.faults if fault.kind == "timeout"), None)
    if loop is None:
        return f"{start}, whose threads wait for each other in a deadlock.{causes}"
    place = f"the loop at line {loop.line}" if loop.line else "a loop"
    return (
        f"{start}, because the work of one block is over the simulator's limit. It was in {place}. "
        "If that loop does end, give it fewer passes here, or run it on a real GPU. "
        f"Otherwise look for an endless loop or a deadlock.{causes}"
    )
