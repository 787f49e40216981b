"""The experiments of lesson 3, under the labels that its notebook uses."""

import functools
import statistics
import timeit
from collections.abc import Mapping, Sequence

import numpy as np

from grader.lessons.common.benchmark import Benchmark, Target
from grader.lessons.common.clocks import BATCH, REPEATS, Work, device_seconds, wall_seconds
from grader.lessons.common.measuring import (
    compare,
    count_wrong,
    expect_same,
    fitting_size,
    torch_on_device,
)
from grader.lessons.common.recording import Measurement
from grader.lessons.timing.sigmoid_rig import SigmoidRig

TRAP_SIZE = 200_000
LARGE = 2**25
HUGE = 2**28
SWEEP_SIZES = tuple(round(10 ** (power / 2)) for power in range(2, 15))


def trap(n: int = TRAP_SIZE) -> list[Measurement]:
    rig = SigmoidRig(n)
    computed = n // 1024
    launch = functools.partial(rig.launch, block=(computed, 1, 1), grid=(1, 1))
    rig.y_gpu.fill(np.float32(0))
    seconds = {"expit": wall_seconds(rig.on_cpu), "the trap": wall_seconds(launch)}
    rig.expected[computed:] = 0
    expect_same("The trap", rig.y_gpu.get(), rig.expected)
    return _rows(n, seconds)


def warm_up(n: int = TRAP_SIZE) -> list[Measurement]:
    rig = SigmoidRig(n)
    from pycuda import cumath

    def work() -> None:
        cumath.tanh(rig.x_gpu, out=rig.y_gpu)
        rig.wait()

    times = timeit.repeat(work, number=1, repeat=4)
    expect_same("cumath.tanh", rig.y_gpu.get(), np.tanh(rig.x))
    return _rows(n, {f"call {number}": time for number, time in enumerate(times, start=1)})


def asynchronous(n: int = LARGE) -> list[Measurement]:
    with SigmoidRig(n).checked() as rig:
        queueing = timeit.repeat(rig.launch, setup=rig.wait, number=1, repeat=REPEATS)
        seconds = {
            "launch only": statistics.median(queueing),
            "launch and wait": wall_seconds(rig.launch_and_wait),
            **device_seconds({"between events": rig.launch}, batch=1),
        }
    return _rows(n, seconds)


def copies(n: int = LARGE) -> list[Measurement]:
    with SigmoidRig(n).checked() as rig:
        steps: dict[str, Work] = {
            "expit": rig.on_cpu,
            "copy in": rig.copy_in,
            "kernel alone": rig.launch_and_wait,
            "copy out": rig.copy_out,
            "kernel with copies": rig.with_copies,
        }
        seconds = {label: wall_seconds(work) for label, work in steps.items()}
    return _rows(n, seconds)


def sweep(sizes: Sequence[int] = SWEEP_SIZES) -> list[Measurement]:
    rows = []
    for n in sizes:
        with SigmoidRig(n).checked() as rig:
            seconds = {
                "expit": wall_seconds(rig.on_cpu),
                "kernel alone": wall_seconds(rig.launch_and_wait),
                "kernel with copies": wall_seconds(rig.with_copies),
            }
        rows += _rows(n, seconds)
    return rows


def cheap_work(n: int = LARGE) -> list[Measurement]:
    rig = SigmoidRig(n)

    def there_and_back() -> None:
        rig.x_gpu.set(rig.x)
        rig.x_gpu.get(rig.y)

    seconds = {"NumPy's 2 * x": wall_seconds(lambda: np.multiply(rig.x, 2, out=rig.y))}
    expect_same("NumPy", rig.y, rig.x + rig.x)
    seconds["the copies alone"] = wall_seconds(there_and_back)
    expect_same("Copying", rig.y, rig.x)
    return _rows(n, seconds)


def sigmoid(largest: int = HUGE, batch: int = BATCH) -> list[Measurement]:
    n = fitting_size(largest, bytes_per_element=16)
    import pycuda.driver as cuda

    torch = torch_on_device()
    rig = SigmoidRig(n, "fast_sigmoid")
    x_torch = torch.from_numpy(rig.x).to("cuda")
    y_torch = torch.empty_like(x_torch)
    contenders: dict[str, Work] = {
        "device copy": lambda: cuda.memcpy_dtod(rig.y_gpu.gpudata, rig.x_gpu.gpudata, 4 * n),
        "torch.sigmoid": lambda: torch.sigmoid(x_torch, out=y_torch),
        "plain": rig.launcher("plain"),
        "fast_sigmoid": rig.launch,
    }

    def errors(label: str) -> int:
        y_torch.fill_(np.nan)
        rig.y_gpu.fill(np.float32(np.nan))
        contenders[label]()
        got = y_torch.cpu().numpy() if label == "torch.sigmoid" else rig.y_gpu.get(rig.y)
        return count_wrong(got, rig.x if label == "device copy" else rig.expected)

    return compare(n, contenders, errors, batch)


def sigmoid_against_expit(largest: int = HUGE) -> list[Measurement]:
    n = fitting_size(largest, bytes_per_element=16)
    with SigmoidRig(n, "fast_sigmoid").checked() as rig:
        seconds = {
            "expit": rig.on_cpu_once(),
            "fast_sigmoid alone": wall_seconds(rig.launch_and_wait),
            "fast_sigmoid with copies": wall_seconds(rig.with_copies, repeats=5),
        }
    return _rows(n, seconds)


def _rows(n: int, seconds: Mapping[str, float]) -> list[Measurement]:
    return [Measurement(label, n, time) for label, time in seconds.items()]


WALL = f"Wall clock, median of {REPEATS} calls after a warm-up."
HOST = "float32; the CPU uses one core; host memory is pageable, and allocation is not timed."
CHECKED = "Results are checked against expit before and after timing."

BENCHMARKS = (
    Benchmark(
        name="trap",
        summary="a launch that computes 195 of 200,000 elements and is not waited for",
        method=f"{WALL} Wrong on purpose: this is the mistake that lesson 3 takes apart.",
        measure=trap,
        needs_gpu=True,
        baseline="expit",
    ),
    Benchmark(
        name="warm-up",
        summary="the first four calls of a gpuarray function",
        method="Wall clock, each call of cumath.tanh timed once and waited for; then checked.",
        measure=warm_up,
        needs_gpu=True,
    ),
    Benchmark(
        name="asynchronous",
        summary="one sigmoid launch, timed without waiting, with waiting and by events",
        method=f"Median of {REPEATS} launches, by the wall clock or CUDA events. {CHECKED}",
        measure=asynchronous,
        needs_gpu=True,
    ),
    Benchmark(
        name="copies",
        summary="the sigmoid from host to host, step by step",
        method=f"{WALL} {HOST} {CHECKED}",
        measure=copies,
        needs_gpu=True,
        baseline="expit",
    ),
    Benchmark(
        name="sweep",
        summary="the sigmoid against expit, from 10 to 10,000,000 elements",
        method=f"{WALL} {HOST} {CHECKED}",
        measure=sweep,
        needs_gpu=True,
        baseline="expit",
    ),
    Benchmark(
        name="cheap-work",
        summary="doubling an array on the CPU, against only copying it to the GPU and back",
        method=f"{WALL} {HOST}",
        measure=cheap_work,
        needs_gpu=True,
        baseline="NumPy's 2 * x",
    ),
    Benchmark(
        name="sigmoid",
        summary="lesson 3's kernels against torch.sigmoid and a device copy",
        method=(
            f"CUDA events around {BATCH} launches, median of {REPEATS} rounds in which the "
            f"contenders take turns. 2^28 floats, or as many as fit. {CHECKED}"
        ),
        measure=sigmoid,
        needs_gpu=True,
        baseline="torch.sigmoid",
        bytes_per_element=8,
        targets=(
            Target("fast_sigmoid", at_least=0.99),
            Target("fast_sigmoid", at_least=0.99, peer="device copy"),
        ),
    ),
    Benchmark(
        name="sigmoid-against-expit",
        summary="the tuned sigmoid against expit, with and without copies",
        method=(
            f"Wall clock: expit once, the kernel alone as the median of {REPEATS} calls and with "
            f"copies as the median of 5, after a warm-up. {HOST} {CHECKED}"
        ),
        measure=sigmoid_against_expit,
        needs_gpu=True,
        baseline="expit",
    ),
)
