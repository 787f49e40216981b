"""The experiment of lesson 14, under the labels that its notebook uses."""

from functools import partial
from typing import Any

import numpy as np

from grader.lessons.common.benchmark import Benchmark, Target
from grader.lessons.common.clocks import REPEATS, Work
from grader.lessons.common.measuring import compare, count_wrong, torch_on_device
from grader.lessons.common.notebook_code import answers
from grader.lessons.common.recording import Measurement

LESSON = "14_convolution"
COPY, FIXED = "device copy", "tiled, radius fixed"
# PyTorch is several times faster on a batch than on one large image, so both are measured.
PEER, BATCH_PEER = "F.conv2d", "F.conv2d, 64 images"
RADIUS, CALLS = 3, 3
# For pixels from 0 to 1 and weights that add up to 1, float32 stays below 51 roundoffs, or 3e-6.
TOLERANCE = 1e-5


def _kernels(image: Any, mask: Any, out: Any) -> dict[str, Work]:
    """The lesson's kernels, on PyTorch's tensors, so that the device can check their results."""
    import pycuda.driver as cuda
    from pycuda.compiler import SourceModule

    weights, (rows, cols) = mask.cpu().numpy(), image.shape
    x, m, y = (np.uintp(tensor.data_ptr()) for tensor in (image, mask, out))

    def work(name: str, arrays: tuple[np.uintp, ...], *sizes: int, fixed: bool = False) -> Work:
        source, launch, fix = answers(LESSON, f"{name}_source", f"{name}_launch", "fix_radius")
        module = SourceModule(fix(source) if fixed else source)
        if m not in arrays:
            cuda.memcpy_htod(module.get_global("mask")[0], weights)
        return partial(module.get_function(name), *arrays, *map(np.int32, sizes), **launch(*sizes))

    source, run = answers(LESSON, "constant_convolve_source", "constant_convolve_run")
    return {
        "convolve": work("convolve", (x, m, y), rows, cols, RADIUS),
        "constant_convolve": partial(run, SourceModule(source), x, weights, y, rows, cols, RADIUS),
        "tiled_convolve": work("tiled_convolve", (x, y), rows, cols, RADIUS),
        FIXED: work("tiled_convolve", (x, y), rows, cols, RADIUS, fixed=True),
        "fast_convolve": work("fast_convolve", (x, y), rows, cols),
        COPY: partial(cuda.memcpy_dtod, int(y), int(x), 4 * rows * cols),
    }


def _reference(images: Any, mask: Any) -> Any:
    """In float64, from shifted copies of the images."""
    padded = torch_on_device().nn.functional.pad(images, (RADIUS,) * 4).double()
    total, side = padded.new_zeros(images.shape), images.shape[-1]
    for (i, j), weight in np.ndenumerate(mask.cpu().numpy()):
        total.add_(padded[..., i : i + side, j : j + side], alpha=float(weight))
    return total


def convolution(side: int = 8192, calls: int = CALLS) -> list[Measurement]:
    import pycuda.autoprimaryctx  # noqa: F401

    torch, width = torch_on_device(), 2 * RADIUS + 1
    torch.backends.cudnn.allow_tf32 = False
    torch.manual_seed(0)
    image, mask = torch.rand(side, side, device="cuda"), torch.rand(width, width, device="cuda")
    mask /= mask.sum()
    out, batch = torch.empty_like(image), image.view(64, 1, side // 8, side // 8)
    conv2d = partial(torch.nn.functional.conv2d, weight=mask[None, None], padding=RADIUS)
    peers = {PEER: partial(conv2d, image[None, None]), BATCH_PEER: partial(conv2d, batch)}
    contenders: dict[str, Work] = {**_kernels(image, mask, out), **peers}
    expected = dict.fromkeys(contenders, _reference(image, mask))
    expected |= {COPY: image, BATCH_PEER: _reference(batch, mask)}

    def errors(label: str) -> int:
        out.fill_(np.nan)
        returned = contenders[label]()
        return count_wrong(returned if label in peers else out, expected[label], TOLERANCE)

    return compare(side * side, contenders, errors, calls)


BENCHMARKS: tuple[Benchmark, ...] = (
    Benchmark(
        name="convolution",
        summary="lesson 14's kernels against F.conv2d and a device copy, with a 7 x 7 mask",
        method=(
            f"CUDA events around {CALLS} calls, median of {REPEATS} rounds in which the contenders "
            "take turns. One image of 8192 x 8192 float32, with zeros outside it. PyTorch also "
            "gets the same pixels as 64 images of 1024 x 1024. TF32 is off. "
            "Results are checked against float64 before and after timing."
        ),
        measure=convolution,
        needs_gpu=True,
        baseline=BATCH_PEER,
        bytes_per_element=8,
        targets=(
            Target("fast_convolve", at_least=6),
            Target("fast_convolve", at_least=6, peer=PEER),
        ),
    ),
)
