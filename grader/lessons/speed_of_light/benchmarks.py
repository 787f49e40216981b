"""The experiments of lesson 9, under the labels that its notebook uses."""

import functools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from grader.devices.select import current
from grader.lessons.common.benchmark import Benchmark, Target
from grader.lessons.common.clocks import BATCH, REPEATS, Work, wall_seconds
from grader.lessons.common.measuring import (
    compare,
    count_wrong,
    expect_same,
    fitting_size,
    torch_on_device,
)
from grader.lessons.common.notebook_code import answers
from grader.lessons.common.recording import Measurement

LESSON = "09_speed_of_light"
A, B = 1.5, -0.5
PIECES = (4, 16, 32, 64, 256)
TRIPS, SLOW_TRIPS = 7, 3


def _compiled(eager: Any, x: Any) -> dict[str, Work]:
    """`torch.compile` needs Triton and a C compiler, which not every machine with a GPU has."""
    if current().simulated:
        return {}
    try:
        compiled = torch_on_device().compile(eager)
        compiled(x)
    except Exception as error:
        warnings.warn(f"torch.compile is left out, because it failed: {error}", stacklevel=2)
        return {}
    return {"torch.compile": lambda: compiled(x)}


def fusion(largest: int = 2**28, batch: int = BATCH) -> list[Measurement]:
    n, torch = fitting_size(largest, bytes_per_element=24), torch_on_device()
    from pycuda.compiler import SourceModule

    source, shape = answers(LESSON, "fused_sigmoid_source", "fused_sigmoid_launch")
    kernel = SourceModule(source).get_function("fused_sigmoid")
    x = torch.randn(n, device="cuda")
    y = torch.empty_like(x)
    arguments = np.uintp(x.data_ptr()), np.uintp(y.data_ptr()), np.float32(A), np.float32(B)

    def eager(x: Any) -> Any:
        return torch.sigmoid(A * x + B)

    def fused() -> Any:
        kernel(*arguments, np.int32(n), **shape(n))
        return y

    contenders = {
        "device copy": lambda: y.copy_(x),
        "eager PyTorch": lambda: eager(x),
        **_compiled(eager, x),
        "fused_sigmoid": fused,
    }
    expected = eager(x)
    sample = x[:100_000].cpu().numpy().astype(np.float64)
    expect_same("Eager PyTorch", expected[:100_000].cpu().numpy(), expit(A * sample + B))

    def errors(label: str) -> int:
        y.fill_(np.nan)
        return count_wrong(contenders[label](), x if label == "device copy" else expected)

    return compare(n, contenders, errors, batch)


def host_to_host(largest: int = 10**8, counts: Sequence[int] = PIECES) -> list[Measurement]:
    n, torch = fitting_size(largest, bytes_per_element=24), torch_on_device()
    import pycuda.driver as cuda
    from pycuda import gpuarray
    from pycuda.compiler import SourceModule

    names = "plain_source", "make_stages", "cut", "new_event", "one_stream", "overlap"
    source, make_stages, cut, new_event, one_stream, overlap, _ = answers(
        LESSON, *names, "plain_launch"
    )
    kernel = SourceModule(source).get_function("plain")
    x = torch.randn(n, device="cuda").cpu().numpy()
    y = np.empty_like(x)
    x_pinned, y_pinned = (cuda.pagelocked_empty(n, np.float32) for _ in range(2))
    x_pinned[:] = x
    x_gpu, y_gpu = (gpuarray.empty(n, np.float32) for _ in range(2))
    streams, wait = [cuda.Stream() for _ in range(3)], cuda.Context.synchronize
    pageable = make_stages(kernel, x, y, x_gpu, y_gpu)
    pinned = copy_in, _, copy_out = make_stages(kernel, x_pinned, y_pinned, x_gpu, y_gpu)

    def trip(schedule: Any, count: int, stages: Any) -> None:
        schedule(cut(n, count), *stages, streams, new_event)
        wait()

    seconds = {"expit": wall_seconds(lambda: expit(x, out=y), SLOW_TRIPS)}
    expected = torch.tensor(y, device="cuda")

    def check(label: str, work: Work, result: Any) -> None:
        result.fill(np.nan)
        for array in (x_gpu, y_gpu):  # What an earlier trip left there would hide a race.
            cuda.memset_d8(array.gpudata, 0xFF, array.nbytes)
        wait()
        work()
        expect_same(label, torch.from_numpy(result).to("cuda"), expected)

    schedules = {
        "pageable": (one_stream, 1, pageable),
        "pinned": (one_stream, 1, pinned),
        **{f"overlapped, {count} pieces": (overlap, count, pinned) for count in counts},
        "dealt round 3 streams, 32 pieces": (_round_robin, 32, pinned),
    }
    for label, (schedule, count, stages) in schedules.items():
        work = functools.partial(trip, schedule, count, stages)
        result, repeats = (y_pinned, TRIPS) if stages is pinned else (y, SLOW_TRIPS)
        check(label, work, result)
        seconds[label] = wall_seconds(work, repeats)
        check(label, work, result)

    def copy(*directions: Any) -> None:
        for direction, stream in zip(directions, streams, strict=False):
            direction(slice(0, n), stream)
        wait()

    copies = {"copy in": [copy_in], "copy out": [copy_out], "both at once": [copy_in, copy_out]}
    for label, directions in copies.items():
        seconds[label] = wall_seconds(functools.partial(copy, *directions), TRIPS)
    expect_same("The copy out", torch.from_numpy(y_pinned).to("cuda"), expected)
    return _rows(n, seconds)


def _round_robin(pieces: Sequence[slice], *rest: Any) -> None:
    """The other usual schedule: all three stages of a piece go in one stream."""
    *stages, streams, _ = rest
    for number, piece in enumerate(pieces):
        for stage in stages:
            stage(piece, streams[number % len(streams)])


def _rows(n: int, seconds: Mapping[str, float]) -> list[Measurement]:
    return [Measurement(label, n, time) for label, time in seconds.items()]


BENCHMARKS: tuple[Benchmark, ...] = (
    Benchmark(
        name="fusion",
        summary="sigmoid(a * x + b) in one kernel, against eager PyTorch and torch.compile",
        method=(
            f"CUDA events around {BATCH} calls, median of {REPEATS} rounds in which the contenders "
            "take turns. 2^28 floats, or as many as fit; compiling is not timed. Results are "
            "checked against eager PyTorch's before and after timing."
        ),
        measure=fusion,
        needs_gpu=True,
        baseline="eager PyTorch",
        bytes_per_element=8,
        targets=(Target("fused_sigmoid", at_least=2.7),),
    ),
    Benchmark(
        name="host-to-host",
        summary="the sigmoid from host to host, with pinned memory and overlapping streams",
        method=(
            f"Wall clock, median of {TRIPS} calls after a warm-up ({SLOW_TRIPS} for expit and "
            "pageable). 10^8 floats; expit uses one core; allocation is not timed. The last three "
            "rows are pinned copies alone. Results are checked against expit before and after "
            "timing."
        ),
        measure=host_to_host,
        needs_gpu=True,
        baseline="expit",
        targets=(Target("overlapped, 32 pieces", at_least=30),),
    ),
)
