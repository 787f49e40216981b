"""The experiments of lesson 6, under the labels that its notebook uses."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grader.lessons.common.benchmark import Benchmark, Target
from grader.lessons.common.clocks import BATCH, REPEATS, Work
from grader.lessons.common.measuring import compare, fitting_size, torch_on_device
from grader.lessons.common.notebook_code import definitions
from grader.lessons.common.recording import Measurement

LESSON = "06_memory"
SIDE = 8192
METHOD = (
    f"CUDA events around {BATCH} launches, median of {REPEATS} rounds in which the contenders "
    f"take turns. {SIDE} x {SIDE} floats, or as many as fit. Every element is compared with "
    "NumPy's before and after timing."
)
Matrix = NDArray[np.float32]


@dataclass(frozen=True)
class _Contender:
    """`result()` does the work once on a poisoned output, and returns that output."""

    work: Work
    result: Callable[[], Matrix]
    expected: Matrix


class _Rig:
    """A square matrix on the device, and room for another."""

    def __init__(self, largest_side: int) -> None:
        self.side = math.isqrt(fitting_size(largest_side**2, bytes_per_element=16))
        from pycuda import gpuarray

        self.a = np.random.default_rng(0).random((self.side, self.side), dtype=np.float32)
        self.a_gpu = gpuarray.to_gpu(self.a)
        self.b_gpu = gpuarray.empty_like(self.a_gpu)

    @functools.cached_property
    def transposed(self) -> Matrix:
        return self.a.T.copy()

    def copy(self) -> _Contender:
        import pycuda.driver as cuda

        to, source = self.b_gpu.gpudata, self.a_gpu.gpudata
        return self._writing_b(lambda: cuda.memcpy_dtod(to, source, self.a.nbytes), self.a)

    def kernel(self, answer: str, name: str, expected: Matrix) -> _Contender:
        """The kernel called `name` in the notebook's `<answer>_source`."""
        from pycuda.compiler import SourceModule

        source, launch = definitions(LESSON, f"{answer}_source", f"{answer}_launch")
        kernel = SourceModule(source).get_function(name)
        side, shape = np.int32(self.side), launch(self.side, self.side)
        work = functools.partial(kernel, self.a_gpu, self.b_gpu, side, side, **shape)
        return self._writing_b(work, expected)

    def pytorch(self) -> _Contender:
        torch = torch_on_device()
        a = torch.from_numpy(self.a).to("cuda")
        b = torch.empty_like(a)

        def result() -> Matrix:
            b.fill_(math.nan)
            return b.copy_(a.T).cpu().numpy()

        return _Contender(lambda: b.copy_(a.T), result, self.transposed)

    def compare(self, contenders: Mapping[str, _Contender], batch: int) -> list[Measurement]:
        def errors(label: str) -> int:
            return int(np.count_nonzero(contenders[label].result() != contenders[label].expected))

        work = {label: each.work for label, each in contenders.items()}
        return compare(self.a.size, work, errors, batch)

    def _writing_b(self, work: Work, expected: Matrix) -> _Contender:
        def result() -> Matrix:
            self.b_gpu.fill(np.float32(np.nan))
            work()
            return np.asarray(self.b_gpu.get())

        return _Contender(work, result, expected)


def coalescing(side: int = SIDE, batch: int = BATCH) -> list[Measurement]:
    rig = _Rig(side)
    expected = np.float32(1) - rig.a
    contenders = {
        "along rows": rig.kernel("negative", "negative", expected),
        "down columns": rig.kernel("downward", "negative", expected),
    }
    return rig.compare(contenders, batch)


def transpose(side: int = SIDE, batch: int = BATCH) -> list[Measurement]:
    rig = _Rig(side)
    contenders = {
        "device copy": rig.copy(),
        "PyTorch": rig.pytorch(),
        "transpose": rig.kernel("transpose", "transpose", rig.transposed),
        "tiled_transpose": rig.kernel("tiled_transpose", "tiled_transpose", rig.transposed),
        "strips": rig.kernel("strips", "transpose", rig.transposed),
        "fast_transpose": rig.kernel("fast_transpose", "fast_transpose", rig.transposed),
    }
    return rig.compare(contenders, batch)


def transpose_against_pytorch(side: int = SIDE, batch: int = BATCH) -> list[Measurement]:
    rig = _Rig(side)
    contenders = {
        "PyTorch": rig.pytorch(),
        "fast_transpose": rig.kernel("fast_transpose", "fast_transpose", rig.transposed),
    }
    return rig.compare(contenders, batch)


BENCHMARKS: tuple[Benchmark, ...] = (
    Benchmark(
        name="coalescing",
        summary="a picture's negative, with warps along its rows and down its columns",
        method=METHOD,
        measure=coalescing,
        needs_gpu=True,
        baseline="along rows",
        bytes_per_element=8,
    ),
    Benchmark(
        name="transpose",
        summary="lesson 6's transposes against a device copy",
        method=METHOD,
        measure=transpose,
        needs_gpu=True,
        baseline="device copy",
        bytes_per_element=8,
        targets=(Target("fast_transpose", at_least=0.85),),
    ),
    Benchmark(
        name="transpose-against-pytorch",
        summary="the tuned transpose against PyTorch's b.copy_(a.T)",
        method=METHOD,
        measure=transpose_against_pytorch,
        needs_gpu=True,
        baseline="PyTorch",
        bytes_per_element=8,
        targets=(Target("fast_transpose", at_least=1.0),),
    ),
)
