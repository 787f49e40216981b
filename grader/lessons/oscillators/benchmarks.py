"""The experiments of lesson 11, under the labels that its notebook uses."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.lessons.common.benchmark import Benchmark, Target
from grader.lessons.common.clocks import REPEATS, wall_seconds
from grader.lessons.common.measuring import expect_same, torch_on_device
from grader.lessons.common.notebook_code import answers
from grader.lessons.common.recording import Measurement

NAMES = (
    *("DT", "STEPS", "TIMES", "make_ensemble", "acceleration", "solve_one", "rk4_step"),
    *("eager_paths", "oscillate_source", "oscillate_launch"),
)
SWEEP_SIZES = tuple(2**power for power in range(5, 19))
TOLERANCE = 1e-3
CHECKED = (
    "Before and after timing, every position is checked against the same steps in float64, "
    "and those against solve_ivp for 8 oscillators."
)


class Rig:
    """The notebook's code, with an ensemble of `n` oscillators and their paths in float64."""

    def __init__(self, n: int) -> None:
        self.lesson = dict(zip(NAMES, answers("11_oscillators", *NAMES), strict=True))
        from pycuda.compiler import SourceModule

        torch = torch_on_device()
        self.kernel = SourceModule(self.lesson["oscillate_source"]).get_function("oscillate")
        self.p, self.start = self.lesson["make_ensemble"](n)
        self.tensors = [torch.from_numpy(array).to("cuda") for array in (self.p, self.start)]
        self.expected = self.lesson["eager_paths"](*(t.double() for t in self.tensors)).float()
        for i in range(min(n, 8)):
            self.expect_right("solve_ivp", self.solve(i)[:, None], first=i)

    def solve(self, i: int) -> NDArray[np.float64]:
        return self.lesson["solve_one"](self.p[:, i], self.start[:, i])

    def expect_right(self, what: str, paths: Any, first: int = 0) -> None:
        """Refuse to report the time of wrong work. `paths` starts with oscillator `first`."""
        import torch

        got = torch.as_tensor(paths).to("cuda")
        expect_same(what, got, self.expected[:, first : first + got.shape[1]], TOLERANCE)

    def kernel_seconds(self, n: int) -> float:
        import pycuda.driver as cuda
        from pycuda import gpuarray

        steps = self.lesson["STEPS"]
        p, start = (gpuarray.to_gpu(array[:, :n].copy()) for array in (self.p, self.start))
        path = gpuarray.empty((steps, n), np.float32)
        scalars = np.float32(self.lesson["DT"]), np.int32(steps), np.int32(n)
        shape = self.lesson["oscillate_launch"](n)

        def work() -> None:
            self.kernel(p, start, path, *scalars, **shape)
            cuda.Context.synchronize()

        path.fill(np.float32(np.nan))
        work()
        self.expect_right("oscillate", path.get())
        path.fill(np.float32(np.nan))
        seconds = wall_seconds(work)
        self.expect_right("oscillate", path.get())
        return seconds

    def eager_seconds(self) -> float:
        import torch

        def work() -> Any:
            paths = self.lesson["eager_paths"](*self.tensors)
            torch.cuda.synchronize()
            return paths

        self.expect_right("Eager PyTorch", work())
        seconds = wall_seconds(work, repeats=3)
        self.expect_right("Eager PyTorch", work())
        return seconds


def race(n: int = 100_000) -> list[Measurement]:
    rig = Rig(n)
    one = wall_seconds(functools.partial(rig.solve, 0), repeats=3)
    rig.expect_right("solve_ivp", rig.solve(0)[:, None])
    return [
        Measurement("eager PyTorch", n, rig.eager_seconds()),
        Measurement("oscillate", n, rig.kernel_seconds(n)),
        Measurement("solve_ivp, one trajectory", 1, one),
    ]


def sweep(sizes: Sequence[int] = SWEEP_SIZES) -> list[Measurement]:
    rig = Rig(max(sizes))
    return [Measurement("oscillate", n, rig.kernel_seconds(n)) for n in sizes]


BENCHMARKS: tuple[Benchmark, ...] = (
    Benchmark(
        name="oscillators",
        summary="100,000 oscillators, one per thread, against the same steps in eager PyTorch",
        method=(
            "400 Runge-Kutta steps in float32, every position stored, data on the device. Wall "
            f"clock after a warm-up: median of {REPEATS} calls for the kernel and 3 for the "
            f"others. solve_ivp (DOP853, tolerances 1e-8) uses one CPU core. {CHECKED}"
        ),
        measure=race,
        needs_gpu=True,
        baseline="eager PyTorch",
        targets=(Target("oscillate", at_least=20),),
    ),
    Benchmark(
        name="oscillators-sweep",
        summary="the oscillator kernel, from 32 to 262,144 trajectories",
        method=f"Wall clock, median of {REPEATS} launches after a warm-up. {CHECKED}",
        measure=sweep,
        needs_gpu=True,
    ),
)
