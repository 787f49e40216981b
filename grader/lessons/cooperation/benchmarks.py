"""The experiments of lesson 7, under the labels that its notebook uses."""

from functools import partial
from typing import Any

import numpy as np

from grader.lessons.common.benchmark import Benchmark, Target
from grader.lessons.common.clocks import BATCH, REPEATS, Work
from grader.lessons.common.digits import load_digits
from grader.lessons.common.measuring import compare, count_wrong, fitting_size, torch_on_device
from grader.lessons.common.notebook_code import definitions
from grader.lessons.common.recording import Measurement

LESSON = "07_cooperation"
EVENTS = (
    f"CUDA events around {BATCH} launches, median of {REPEATS} rounds in which the contenders "
    "take turns."
)


def histogram(copies: int = 100, batch: int = BATCH) -> list[Measurement]:
    import pycuda.autoprimaryctx  # noqa: F401
    from pycuda import gpuarray

    train, _, test, _ = load_digits()
    once = (16 * np.concatenate([train, test])).astype(np.int32).ravel()
    pixels, counts = gpuarray.to_gpu(np.tile(once, copies)), gpuarray.zeros(17, np.int32)
    contenders = {
        label: _launcher(answer, "histogram", (pixels, counts), pixels.size)
        for label, answer in (("global atomics", "histogram"), ("a tally a block", "tally"))
    }

    def errors(label: str) -> int:
        counts.fill(np.int32(0))
        contenders[label]()
        return int(np.count_nonzero(counts.get() != copies * np.bincount(once)))

    return compare(pixels.size, contenders, errors, batch)


def total(largest: int = 2**28, batch: int = BATCH) -> list[Measurement]:
    n = fitting_size(largest, bytes_per_element=16)
    torch = torch_on_device()
    torch.manual_seed(0)
    # With only -1, 0 and 1, the partial sums stay small, and so are exact in any order.
    x = torch.randint(-1, 2, (n,), dtype=torch.float32, device="cuda")
    expected = x.sum(dtype=torch.float64).item()
    result = torch.zeros(1, device="cuda")

    def from_zero(launch: Work) -> Any:
        result.zero_()
        launch()
        return result

    contenders: dict[str, Work] = {"torch.sum": lambda: torch.sum(x)}
    for name in ("reduce_sum", "fast_sum"):
        contenders[name] = partial(from_zero, _launcher(name, name, _addresses(x, result), n))
    return compare(
        n, contenders, lambda label: count_wrong(contenders[label](), expected, 0), batch
    )


def softmax(rows: int = 16384, cols: int = 4096, batch: int = BATCH) -> list[Measurement]:
    rows = fitting_size(rows, bytes_per_element=32 * cols)
    torch = torch_on_device()
    torch.manual_seed(0)
    x = torch.randn(rows, cols, device="cuda")
    expected = torch.softmax(x.double(), dim=1).float()
    y = torch.empty_like(x)

    def into_y(launch: Work) -> Any:
        launch()
        return y

    launch = _launcher("row_softmax", "row_softmax", _addresses(x, y), rows, cols)
    contenders: dict[str, Work] = {
        "torch.softmax": lambda: torch.softmax(x, dim=1),
        "row_softmax": partial(into_y, launch),
    }

    def errors(label: str) -> int:
        y.fill_(np.nan)
        return count_wrong(contenders[label](), expected, 1e-4 * expected)

    return compare(rows * cols, contenders, errors, batch)


def _addresses(*tensors: Any) -> tuple[np.uintp, ...]:
    return tuple(np.uintp(tensor.data_ptr()) for tensor in tensors)


def _launcher(answer: str, kernel: str, arrays: tuple[Any, ...], *sizes: int) -> Work:
    """A call that queues the kernel which the notebook defines as `<answer>_source`."""
    from pycuda.compiler import SourceModule

    source, shape = definitions(LESSON, f"{answer}_source", f"{answer}_launch")
    function = SourceModule(source).get_function(kernel)
    return partial(function, *arrays, *map(np.int32, sizes), **shape(*sizes))


BENCHMARKS: tuple[Benchmark, ...] = (
    Benchmark(
        name="histogram",
        summary="a histogram by global atomics, against one with a tally in each block",
        method=(
            f"{EVENTS} The digits' pixels, repeated 100 times; they may stay in the cache. "
            "Results are checked against np.bincount before and after timing."
        ),
        measure=histogram,
        needs_gpu=True,
        baseline="global atomics",
    ),
    Benchmark(
        name="sum",
        summary="lesson 7's sums against torch.sum",
        method=(
            f"{EVENTS} 2^28 floats, or as many as fit; zeroing the total is timed too. Results "
            "must equal a float64 sum before and after timing."
        ),
        measure=total,
        needs_gpu=True,
        baseline="torch.sum",
        bytes_per_element=4,
        targets=(Target("fast_sum", at_least=1.0),),
    ),
    Benchmark(
        name="softmax",
        summary="lesson 7's row softmax against torch.softmax",
        method=(
            f"{EVENTS} 16384 x 4096 floats, or as many rows as fit. Results are checked against "
            "a float64 softmax before and after timing."
        ),
        measure=softmax,
        needs_gpu=True,
        baseline="torch.softmax",
        bytes_per_element=8,
        targets=(Target("row_softmax", at_least=1.0),),
    ),
)
