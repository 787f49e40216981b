"""The driver that runs Triton's launches on the simulator."""

import functools
import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from grader.cuda.arguments import Value
from grader.cuda.shape import Shape
from grader.devices.attributes import KernelAttribute
from grader.emulation.checks.reporting import KernelWarning, warn
from grader.emulation.pycuda.errors import LaunchError
from grader.emulation.triton.compiled import Compiled
from grader.emulation.triton.driver import CardDriver
from grader.emulation.watchers import Starting, announced

if TYPE_CHECKING:  # PyTorch imports Triton for itself, and loading the simulator takes time
    from grader.emulation.pycuda.simulated import ReportingEngine
    from grader.simulator import Run

_HOW_IT_CHOSE = (
    "  Note: the simulator cannot time {name}. Autotuning ran {count} configurations, and chose "
    "the one that executes the fewest instructions. A GPU may choose another."
)
_ERRORS = {
    "illegal-address": "an illegal memory access was encountered",
    "misaligned": "misaligned address",
    "assert": "device-side assert triggered",
    "trap": "unspecified launch failure",
}


class Instructions(float):
    """Stands where Triton's autotuner keeps milliseconds, and says that it is not a time."""

    def __repr__(self) -> str:
        return f"{self:,.0f} simulated instructions"


class SimulatedDriver(CardDriver):
    def __init__(self) -> None:
        super().__init__()
        self._loaded: weakref.WeakKeyDictionary[Compiled, Any] = weakref.WeakKeyDictionary()
        self._trial: list[Run] | None = None
        self._tried = 0
        self._faults: dict[tuple[str, int | None], str] = {}  # of the trials, by kind and line

    @functools.cached_property
    def _engine(self) -> "ReportingEngine":
        from grader.devices.simulator_engine import SimulatorEngine
        from grader.emulation.pycuda.simulated import ReportingEngine

        engine = ReportingEngine(SimulatorEngine())
        engine.init()
        return engine

    def launch(self, kernel: Compiled, shape: Shape, values: list[Value], stream: int) -> None:
        if self._trial is not None:
            self._trial.append(self._try(kernel, shape, values, stream))
            return
        if self._tried:
            print(_HOW_IT_CHOSE.format(name=kernel.symbol, count=self._tried))
        tried, self._tried, self._faults = self._faults, 0, {}
        starting = Starting(
            kernel.program, kernel.symbol, shape, values, self._engine, lambda symbol: None
        )
        with announced(starting, NotImplementedError) as runs:
            if runs:
                for fault in _raising(self._run(kernel, shape, values, stream)).faults:
                    tried.pop((fault.kind, fault.line), None)
        for message in tried.values():
            warn(message)

    def _try(self, kernel: Compiled, shape: Shape, values: list[Value], stream: int) -> "Run":
        """Its faults are kept until the chosen configuration has run, so each is reported once."""
        with warnings.catch_warnings(action="ignore", category=KernelWarning):
            run = self._run(kernel, shape, values, stream)
        constants = kernel.program.entries[kernel.symbol].constants
        settings = (*constants, ("num_warps", kernel.metadata.num_warps))
        tried = ", ".join(f"{name}={value}" for name, value in settings)
        for fault in run.faults:
            message = f"kernel {kernel.symbol}, as autotuning tried it with {tried}: {fault}"
            self._faults.setdefault((fault.kind, fault.line), message)
        return _raising(run)

    def _run(self, kernel: Compiled, shape: Shape, values: list[Value], stream: int) -> "Run":
        """Each launch has its own context, so an error is raised at once and does not last."""
        engine = self._engine
        engine.push_context(context := engine.create_context(0, 0))
        try:
            if kernel not in self._loaded:
                loaded = engine.kernel(engine.load(kernel.program), kernel.symbol)
                most = KernelAttribute.MAX_DYNAMIC_SHARED_SIZE_BYTES
                engine.set_kernel_attribute(loaded, most, shape.shared)
                self._loaded[kernel] = loaded
            run = engine.launch(self._loaded[kernel], shape, values, stream)
        except LaunchError as error:
            raise RuntimeError(f"Triton Error [CUDA]: {str(error).partition(': ')[2]}") from None
        finally:
            engine.pop_context()
            engine.destroy_context(context)
        assert run
        return run

    def get_benchmarker(self) -> Callable[..., Sequence[float]]:
        return self._count

    def _count(
        self, kernel_call: Callable[[], object], *, quantiles: Sequence[float], **_: object
    ) -> Sequence[float]:
        """Runs one configuration once, with every check on."""
        runs: list[Run] = []
        self._trial = runs
        try:
            kernel_call()
        except RuntimeError:  # it ends the tuning
            faults, self._tried, self._faults = self._faults, 0, {}
            for message in faults.values():
                warn(message)
            raise
        finally:
            self._trial = None
        self._tried += 1
        return [Instructions(sum(run.counts.instructions for run in runs))] * len(quantiles)


def _raising(run: "Run") -> "Run":
    if run.error:
        raise RuntimeError(f"Triton Error [CUDA]: {_ERRORS[run.error]}")
    return run


SIMULATED = SimulatedDriver()
