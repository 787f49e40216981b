"""What a benchmark does around its timing: it sets up the device and checks the results."""

from collections.abc import Callable, Mapping
from typing import Any

from grader.devices.select import current
from grader.lessons.common.benchmark import BenchError
from grader.lessons.common.clocks import BATCH, Work, device_seconds
from grader.lessons.common.recording import Measurement

TOLERANCE = 1e-6


def compare(
    n: int, contenders: Mapping[str, Work], errors: Callable[[str], int], batch: int = BATCH
) -> list[Measurement]:
    """Time the contenders in turns on `n` elements, and check each before and after.

    `errors(label)` spoils the output, runs that contender once, and counts its wrong elements.
    """

    def check_all(when: str) -> None:
        for label in contenders:
            if count := errors(label):
                where = "1 element" if count == 1 else f"{count:,} elements"
                raise BenchError(f"{when} timing, {label} gave a wrong result in {where}.")

    check_all("Before")
    seconds = device_seconds(contenders, batch)
    check_all("After")
    return [Measurement(label, n, time) for label, time in seconds.items()]


def count_wrong(got: Any, expected: Any, tolerance: Any = TOLERANCE) -> int:
    """How many floats of an array or a tensor are NaN, or further than `tolerance` away."""
    return int((~(abs(got - expected) <= tolerance)).sum())


def expect_same(what: str, got: Any, expected: Any, tolerance: float = TOLERANCE) -> None:
    """Refuse to report the time of work whose result, an array or a tensor, is wrong."""
    error = float(abs(got - expected).max())
    if not error <= tolerance:
        raise BenchError(f"{what} gave a wrong result: the largest error is {error:.3g}.")


def fitting_size(largest: int, *, bytes_per_element: int) -> int:
    """`largest`, halved until the arrays take at most half of the device's free memory."""
    import pycuda.autoprimaryctx  # noqa: F401
    import pycuda.driver as cuda

    free, _ = cuda.mem_get_info()
    n = largest
    while n > 1 and n * bytes_per_element > free // 2:
        n //= 2
    return n


def torch_on_device() -> Any:
    """The `torch` module. Raises `BenchError` if kernels run on a GPU that PyTorch cannot use."""
    import torch

    if not (current().simulated or (torch.version.cuda and torch.cuda.is_available())):
        raise BenchError("This build of PyTorch cannot use the GPU. `grader doctor` says why.")
    return torch
