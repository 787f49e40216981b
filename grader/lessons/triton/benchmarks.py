"""The experiments of lesson 16, under the labels that its notebook uses."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from grader.emulation.triton.presence import why_missing
from grader.lessons.common.benchmark import BenchError, Benchmark, Target
from grader.lessons.common.clocks import REPEATS, Work
from grader.lessons.common.measuring import compare, count_wrong, torch_on_device
from grader.lessons.common.notebook_code import answers
from grader.lessons.common.recording import Measurement

LESSON = "16_triton"
# A card slows down after a long run of work on its tensor cores, so each turn is short.
BATCH = 5


def _torch() -> Any:
    if reason := why_missing():
        raise BenchError(reason)
    import pycuda.autoprimaryctx  # noqa: F401

    return torch_on_device()


def _timed(
    contenders: Mapping[str, Work], n: int, out: Any, expected: Any, tolerance: Any
) -> list[Measurement]:
    """A contender returns its result, or leaves it in `out`."""

    def errors(label: str) -> int:
        out.fill_(float("nan"))
        result = contenders[label]()
        return count_wrong(out if result is None else result, expected, tolerance)

    return compare(n, contenders, errors, BATCH)


def softmax(n: int = 8192) -> list[Measurement]:
    torch = _torch()
    names = "triton_softmax_kernel", "triton_softmax_run", "softmax_in_steps"
    kernel, run, in_steps = answers(LESSON, *names)
    x = torch.randn(n, n // 2, device="cuda")
    y, expected = torch.empty_like(x), torch.softmax(x.double(), 1)
    contenders: dict[str, Work] = {
        "softmax_in_steps": partial(in_steps, x),
        "torch.softmax": partial(torch.softmax, x, 1),
        "triton_softmax": partial(run, kernel, x, y),
    }
    return _timed(contenders, x.numel(), y, expected, 1e-5 * expected)


def matmul(n: int = 4096) -> list[Measurement]:
    torch = _torch()
    import triton

    kernel, run = answers(LESSON, "triton_matmul_kernel", "triton_matmul_run")
    names = "autotuned_matmul_kernel", "autotuned_matmul_run", "small_tiles"
    tuned, run_tuned, small_tiles = answers(LESSON, *names)
    small = triton.autotune(small_tiles, key=["m", "k", "n"])(kernel)
    a, b = torch.randn(2, n, n, device="cuda", dtype=torch.float16)
    c, expected = torch.empty_like(a), a.double() @ b.double()
    contenders: dict[str, Work] = {
        "triton_matmul": partial(run, kernel, a, b, c),
        "autotuned, no large tiles": partial(run_tuned, small, a, b, c),
        "autotuned_matmul": partial(run_tuned, tuned, a, b, c),
        "cuBLAS": partial(torch.matmul, a, b, out=c),
    }
    # One rounding to half precision, and the float32 errors of a sum that may come to nearly 0.
    return _timed(contenders, n, c, expected, 2**-10 * expected.abs() + 0.01)


_METHOD = (
    f"CUDA events around {BATCH} launches, median of {REPEATS} rounds in which the contenders take "
    "turns. Results are checked against float64 before and after timing."
)
BENCHMARKS: tuple[Benchmark, ...] = (
    Benchmark(
        name="triton-softmax",
        summary="lesson 16's softmax in Triton against PyTorch, on rows of 4,096 floats",
        method=_METHOD,
        measure=softmax,
        needs_gpu=True,
        baseline="torch.softmax",
        bytes_per_element=8,
    ),
    Benchmark(
        name="triton-matmul",
        summary="lesson 16's product in Triton against cuBLAS, on n x n half-precision matrices",
        method=f"{_METHOD} Autotuning comes before the timing. cuBLAS is torch.matmul.",
        measure=matmul,
        needs_gpu=True,
        baseline="cuBLAS",
        targets=(Target("autotuned_matmul", at_least=0.9),),
    ),
)
