"""The experiment of lesson 12, under the labels that its notebook uses."""

from functools import partial

import numpy as np

from grader.lessons.common.benchmark import Benchmark, Target
from grader.lessons.common.clocks import REPEATS, Work
from grader.lessons.common.measuring import compare, fitting_size, torch_on_device
from grader.lessons.common.notebook_code import answers
from grader.lessons.common.recording import Measurement

LESSON = "12_scan"
SCANS = ("doubling", "prefix_sum", "single_pass_scan", "fast_scan")
#: The notebook's other definitions that these scans are made of.
PARTS = (
    "thread_each",
    "tiles_code",
    "offsets_code",
    "status_code",
    "look_back_code",
    "look_back_source",
    "single_pass_code",
    "wide_code",
    "fast_scan_code",
)
COPY, PEER, FLOAT_PEER = "device copy", "torch.cumsum", "torch.cumsum, float32"
BATCH = 10


def scan(largest: int = 2**28, batch: int = BATCH) -> list[Measurement]:
    import pycuda.driver as cuda
    from pycuda import gpuarray
    from pycuda.compiler import SourceModule

    n = fitting_size(largest, bytes_per_element=32)
    torch = torch_on_device()
    # The sums stay far below 2^24, so they are exact in float32 too, in any order.
    values = np.random.default_rng(0).integers(-9, 10, n, np.int32)
    sums = np.cumsum(values, dtype=np.int32)

    x, y = gpuarray.to_gpu(values), gpuarray.empty(n, np.int32)
    ours: dict[str, Work] = {COPY: partial(cuda.memcpy_dtod, y.gpudata, x.gpudata, x.nbytes)}
    for name in SCANS:
        source, run, *_ = answers(LESSON, f"{name}_source", f"{name}_run", *PARTS)
        ours[name] = partial(run, SourceModule(source), x, y, n)

    ints = torch.from_numpy(values).to("cuda")
    peers = {
        label: partial(torch.cumsum, tensor, 0, dtype=tensor.dtype)
        for label, tensor in ((PEER, ints), (FLOAT_PEER, ints.float()))
    }

    def result_of(label: str) -> np.ndarray:
        if label in peers:
            return np.asarray(peers[label]().cpu().numpy())
        y.fill(np.int32(2**31 - 1))
        ours[label]()
        return np.asarray(y.get())

    def errors(label: str) -> int:
        return int(np.count_nonzero(result_of(label) != (values if label == COPY else sums)))

    return compare(n, {**peers, **ours}, errors, batch)


BENCHMARKS: tuple[Benchmark, ...] = (
    Benchmark(
        name="scan",
        summary="lesson 12's scans against torch.cumsum and a device copy",
        method=(
            f"CUDA events around {BATCH} calls, median of {REPEATS} rounds in which the contenders "
            "take turns. 2^28 int32 in and out, or as many as fit. Each scan's whole host function "
            "is timed, with what it allocates and clears. Results must equal np.cumsum before and "
            "after timing."
        ),
        measure=scan,
        needs_gpu=True,
        baseline=PEER,
        bytes_per_element=8,
        targets=(
            Target("fast_scan", at_least=1.1),
            Target("fast_scan", at_least=1.1, peer=FLOAT_PEER),
        ),
    ),
)
