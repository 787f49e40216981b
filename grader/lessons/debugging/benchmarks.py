"""The experiments of lesson 13, under the labels that its notebook uses."""

from functools import partial

import numpy as np

from grader.lessons.common.benchmark import Benchmark
from grader.lessons.common.clocks import REPEATS
from grader.lessons.common.measuring import compare, count_wrong, fitting_size
from grader.lessons.common.notebook_code import definitions
from grader.lessons.common.recording import Measurement
from grader.lessons.debugging.cases import weighted_average

LESSON = "13_debugging"
BATCH = 5
ROWS, DISTINCT_COLS = 128, 64
#: For each label, the notebook's source, the compiler's options and the unused shared memory.
VARIANTS = {
    "local memory": ("ring_source", [], 0),
    "registers": ("moving_average_source", [], 0),
    "48 KiB of shared memory": ("moving_average_source", [], 48 * 1024),
    "at most 32 registers": ("moving_average_source", ["--maxrregcount=32"], 0),
}


def moving_average(cols: int = 2**19, batch: int = BATCH) -> list[Measurement]:
    cols = fitting_size(cols, bytes_per_element=8 * ROWS)
    from pycuda import gpuarray
    from pycuda.compiler import SourceModule

    part = np.random.default_rng(0).integers(1, 100, (ROWS, DISTINCT_COLS)).astype(np.float32)
    x = gpuarray.to_gpu(np.tile(part, cols // DISTINCT_COLS))
    y = gpuarray.empty_like(x)
    shape = {"block": (128, 1, 1), "grid": ((cols + 127) // 128, 1)}
    contenders = {}
    for label, (name, options, shared) in VARIANTS.items():
        module = SourceModule(*definitions(LESSON, name), options=options)
        arguments = x, y, np.int32(ROWS), np.int32(cols)
        kernel = module.get_function("moving_average")
        contenders[label] = partial(kernel, *arguments, **shape, shared=shared)
    expected = np.tile(weighted_average(part)[-1], cols // DISTINCT_COLS)

    def errors(label: str) -> int:
        y.fill(np.float32(np.nan))
        contenders[label]()
        return count_wrong(y[-1].get(), expected, 1e-5 * expected)

    return compare(x.size, contenders, errors, batch)


BENCHMARKS: tuple[Benchmark, ...] = (
    Benchmark(
        name="moving-average",
        summary="a moving average in local memory and in registers, at low occupancy, and spilled",
        method=(
            f"CUDA events around {BATCH} launches, median of {REPEATS} rounds in which the "
            "contenders take turns. 128 x 2^19 floats, or as many columns as fit. The last row is "
            "checked against NumPy before and after timing."
        ),
        measure=moving_average,
        needs_gpu=True,
        baseline="local memory",
        bytes_per_element=8,
    ),
)
