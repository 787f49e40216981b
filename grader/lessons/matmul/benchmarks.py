"""The experiments of lesson 8, under the labels that its notebook uses."""

import dataclasses
import functools

import numpy as np

from grader.lessons.common.benchmark import Benchmark, Target
from grader.lessons.common.clocks import REPEATS, Work
from grader.lessons.common.measuring import (
    compare,
    count_wrong,
    fitting_size,
    torch_on_device,
)
from grader.lessons.common.notebook_code import definitions
from grader.lessons.common.recording import Measurement

LESSON = "08_matmul"
KERNELS = ("matmul", "tiled_matmul", "register_matmul", "fast_matmul", "tuned_matmul")
BATCH = 2
# At n = 4096 float32 has about a tenth of this error, and TF32 about ten times this error.
TOLERANCE = 0.01


def roofline(largest: int = 2**26, threads: int = 2**22, steps: int = 8192) -> list[Measurement]:
    """The two speed limits. Each measurement's `n` counts what its label names."""
    floats = fitting_size(largest, bytes_per_element=8)
    import pycuda.driver as cuda
    from pycuda import gpuarray
    from pycuda.compiler import SourceModule

    (source,) = definitions(LESSON, "spin_source")
    spin = SourceModule(source).get_function("spin")
    x = np.random.default_rng(0).random(floats, dtype=np.float32)
    x_gpu, y_gpu = gpuarray.to_gpu(x), gpuarray.empty(floats, np.float32)
    out = gpuarray.empty(threads, np.float32)
    shape = dict(block=(256, 1, 1), grid=(threads // 256, 1))
    contenders: dict[str, Work] = {
        "bytes copied": lambda: cuda.memcpy_dtod(y_gpu.gpudata, x_gpu.gpudata, x.nbytes),
        "FLOPs in registers": lambda: spin(out, np.float32(1), np.int32(steps), **shape),
    }
    results = {"bytes copied": (y_gpu, x), "FLOPs in registers": (out, 2 * steps)}

    def errors(label: str) -> int:
        array, expected = results[label]
        array.fill(np.float32(np.nan))
        contenders[label]()
        return count_wrong(array.get(), expected)

    copy, arithmetic = compare(2 * x.nbytes, contenders, errors, batch=5)
    return [copy, dataclasses.replace(arithmetic, n=4 * steps * threads)]


def matmul(n: int = 4096) -> list[Measurement]:
    import pycuda.autoprimaryctx  # noqa: F401
    from pycuda import gpuarray
    from pycuda.compiler import SourceModule

    torch = torch_on_device()
    torch.backends.cuda.matmul.allow_tf32 = False
    a, b = np.random.default_rng(0).standard_normal((2, n, n), dtype=np.float32)
    a_torch, b_torch = torch.from_numpy(a).to("cuda"), torch.from_numpy(b).to("cuda")
    expected = (a_torch.double() @ b_torch.double()).float().cpu().numpy()
    c_torch, c_gpu = torch.empty_like(a_torch), gpuarray.empty((n, n), np.float32)
    arguments = [gpuarray.to_gpu(a), gpuarray.to_gpu(b), c_gpu, *[np.int32(n)] * 3]
    contenders: dict[str, Work] = {}
    for name in KERNELS:
        source, launch = definitions(LESSON, f"{name}_source", f"{name}_launch")
        kernel = SourceModule(source).get_function(name)
        contenders[name] = functools.partial(kernel, *arguments, **launch(n, n, n))
    contenders["cuBLAS"] = lambda: torch.matmul(a_torch, b_torch, out=c_torch)

    def errors(label: str) -> int:
        c_gpu.fill(np.float32(np.nan))
        c_torch.fill_(np.nan)
        contenders[label]()
        got = c_gpu.get() if label in KERNELS else c_torch.cpu().numpy()
        return count_wrong(got, expected, TOLERANCE)

    return compare(n, contenders, errors, BATCH)


BENCHMARKS: tuple[Benchmark, ...] = (
    Benchmark(
        name="roofline",
        summary="the device's two speed limits: a copy, and a kernel that does only multiply-adds",
        method=(
            f"CUDA events, median of {REPEATS} rounds. n counts the bytes read and written, or "
            "the float32 operations. Results are checked before and after timing."
        ),
        measure=roofline,
        needs_gpu=True,
    ),
    Benchmark(
        name="matmul",
        summary="lesson 8's kernels against cuBLAS, on n x n float32 matrices",
        method=(
            f"CUDA events around {BATCH} launches, median of {REPEATS} rounds in which the "
            "contenders take turns. cuBLAS is torch.matmul with TF32 off. Results are checked "
            "against float64 before and after timing."
        ),
        measure=matmul,
        needs_gpu=True,
        baseline="cuBLAS",
        targets=(Target("fast_matmul", at_least=0.7), Target("tuned_matmul", at_least=0.87)),
    ),
)
