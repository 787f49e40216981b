"""The experiments of lesson 15, under the labels that its notebook uses."""

import functools

import numpy as np

from grader.lessons.common.benchmark import Benchmark, Target
from grader.lessons.common.clocks import BATCH, REPEATS, Work
from grader.lessons.common.measuring import compare, count_wrong, fitting_size, torch_on_device
from grader.lessons.common.notebook_code import definitions
from grader.lessons.common.recording import Measurement

LESSON = "15_tensor_cores"
#: For each label, the exercise and the padding of its shared rows, if that can be chosen.
KERNELS = {
    "wmma_matmul": ("wmma_matmul", 8),
    "tiled_wmma": ("tiled_wmma", 8),
    "fast_wmma, no padding": ("fast_wmma", 0),
    "fast_wmma": ("fast_wmma", 8),
}
PRODUCT_BATCH = 3
# At n = 4096, sums in float32 have less than a tenth of this error, and sums in half far more.
TOLERANCE = 0.05


def fewer_bytes(largest: int = 2**27) -> list[Measurement]:
    n = fitting_size(largest, bytes_per_element=24)
    torch = torch_on_device()
    values = torch.randint(1, 100, (n,), device="cuda", dtype=torch.uint8)
    types = {"float32": torch.float32, "half": torch.float16}
    arrays = {label: (values.to(dtype), values.to(dtype)) for label, dtype in types.items()}
    contenders: dict[str, Work] = {
        label: functools.partial(torch.mul, x, 2, out=y) for label, (x, y) in arrays.items()
    }

    def errors(label: str) -> int:
        _, y = arrays[label]
        y.fill_(np.nan)
        contenders[label]()
        return count_wrong(y, 2 * values, 0)

    return compare(n, contenders, errors)


def wmma(n: int = 4096) -> list[Measurement]:
    import pycuda.autoprimaryctx  # noqa: F401
    from pycuda.compiler import SourceModule

    torch = torch_on_device()
    torch.backends.cuda.matmul.allow_tf32 = False
    values = np.random.default_rng(0).standard_normal((2, n, n), dtype=np.float32)
    a, b = torch.from_numpy(values).to("cuda").half()
    expected = a.double() @ b.double()
    a_float, b_float = a.float(), b.float()
    c, c_half = torch.empty_like(a_float), torch.empty_like(a)
    arguments = [*(np.uintp(each.data_ptr()) for each in (a, b, c)), *[np.int32(n)] * 3]
    contenders: dict[str, Work] = {"cuBLAS float32": lambda: torch.matmul(a_float, b_float, out=c)}
    for label, (name, padding) in KERNELS.items():
        source, launch = definitions(LESSON, f"{name}_source", f"{name}_launch")
        source = source.replace("PAD = 8", f"PAD = {padding}")
        kernel = SourceModule(source, no_extern_c=True).get_function(name)
        contenders[label] = functools.partial(kernel, *arguments, **launch(n, n, n))
    contenders["cuBLAS half"] = lambda: torch.matmul(a, b, out=c_half)

    def errors(label: str) -> int:
        result = c_half if label == "cuBLAS half" else c
        result.fill_(np.nan)
        contenders[label]()
        rounding = torch.finfo(result.dtype).eps * expected.abs().max().item()
        return count_wrong(result, expected, TOLERANCE + rounding)

    return compare(n, contenders, errors, PRODUCT_BATCH)


BENCHMARKS: tuple[Benchmark, ...] = (
    Benchmark(
        name="fewer_bytes",
        summary="PyTorch doubles an array of float32, and an array of half",
        method=(
            f"CUDA events around {BATCH} launches, median of {REPEATS} rounds in which the "
            "contenders take turns. Results are checked before and after timing."
        ),
        measure=fewer_bytes,
        needs_gpu=True,
        baseline="float32",
    ),
    Benchmark(
        name="wmma",
        summary="lesson 15's kernels against cuBLAS, on n x n half matrices",
        method=(
            f"CUDA events around {PRODUCT_BATCH} launches, median of {REPEATS} rounds in which "
            "the contenders take turns. cuBLAS is torch.matmul, with TF32 off. The kernels write "
            "float32, and cuBLAS half writes half. Results are checked against float64 before and "
            "after timing."
        ),
        measure=wmma,
        needs_gpu=True,
        baseline="cuBLAS float32",
        targets=(Target("fast_wmma", at_least=6),),
    ),
)
