"""The experiments of lesson 17, under the labels that its notebook uses."""

import warnings
from functools import partial
from typing import Any

import numpy as np

from grader.emulation.triton.presence import why_missing
from grader.lessons.common.benchmark import Benchmark, Target
from grader.lessons.common.clocks import BATCH, REPEATS, Work
from grader.lessons.common.measuring import compare, count_wrong, fitting_size, torch_on_device
from grader.lessons.common.notebook_code import answers
from grader.lessons.common.recording import Measurement

LESSON = "17_attention"
HEAD_SIZE = 64
TURNS = f"median of {REPEATS} rounds in which the contenders take turns."


def layer_norm(rows: int = 16384, cols: int = 4096, batch: int = BATCH) -> list[Measurement]:
    rows, torch = fitting_size(rows, bytes_per_element=32 * cols), torch_on_device()
    torch.manual_seed(0)
    x = torch.randn(rows, cols, device="cuda") + 1
    weight, bias = torch.randn(2, cols, device="cuda")
    library = torch.nn.functional.layer_norm
    expected = library(x.double(), [cols], weight.double(), bias.double()).float()
    y = torch.empty_like(x)
    contenders: dict[str, Work] = {
        "device copy": partial(y.copy_, x),
        "F.layer_norm": partial(library, x, [cols], weight, bias),
        **{name: _kernel(name, (x, weight, bias), y) for name in ("layer_norm", "fast_layer_norm")},
    }

    def errors(label: str) -> int:
        y.fill_(np.nan)
        return count_wrong(contenders[label](), x if label == "device copy" else expected, 1e-4)

    return compare(x.numel(), contenders, errors, batch)


def attention(heads: int = 32, n: int = 4096, batch: int = 2) -> list[Measurement]:
    heads, torch = fitting_size(heads, bytes_per_element=8 * n * n), torch_on_device()
    torch.manual_seed(0)
    q, k, v, out = torch.randn(4, heads, n, HEAD_SIZE, device="cuda")
    eager, fused = answers(LESSON, "eager_attention", "fused_attention")
    contenders: dict[str, Work] = {
        "eager PyTorch": partial(eager, q, k, v),
        "fused PyTorch": partial(fused, q, k, v),
        **{name: _kernel(name, (q, k, v), out, 1) for name in ("attention", "flash_attention")},
    }
    expected = _exact_attention(q, k, v, causal=True)

    def errors(label: str) -> int:
        out.fill_(np.nan)
        return count_wrong(contenders[label](), expected, 1e-4)

    return compare(q.numel(), contenders, errors, batch)


def half_attention(
    texts: int = 4, heads: int = 32, n: int = 4096, batch: int = 2
) -> list[Measurement]:
    heads, torch = fitting_size(heads, bytes_per_element=4 * texts * n * n), torch_on_device()
    torch.manual_seed(0)
    q, k, v = halves = torch.randn(3, texts, heads, n, HEAD_SIZE, device="cuda").half()
    floats = tuple(halves.flatten(1, 2).float())
    out = torch.empty_like(floats[0])
    contenders: dict[str, Work] = {
        "flash_attention (float32)": _kernel("flash_attention", floats, out, 0),
        "eager PyTorch": lambda: ((q / 8) @ k.mT).softmax(dim=-1) @ v,
        **_back_ends(q, k, v),
    }
    if not why_missing():
        (triton_attention,) = answers(LESSON, "triton_attention")
        contenders["Triton"] = partial(triton_attention, q, k, v)
    else:
        warnings.warn("Triton is left out, because it is not installed.", stacklevel=2)
    expected = _exact_attention(*floats, causal=False)

    def errors(label: str) -> int:
        out.fill_(np.nan)
        result: Any = contenders[label]()
        # An output averages n values, so its size is about 1 / sqrt(n). Half keeps 3 digits.
        return count_wrong(result.reshape(expected.shape), expected, 0.1 / n**0.5)

    return compare(q.numel(), contenders, errors, batch)


def _back_ends(q: Any, k: Any, v: Any) -> dict[str, Work]:
    """PyTorch's fused attentions. A card before compute capability 8.0 has neither."""
    torch = torch_on_device()
    from torch.nn.attention import SDPBackend, sdpa_kernel

    def attend(back_end: SDPBackend) -> Any:
        with sdpa_kernel(back_end):
            return torch.nn.functional.scaled_dot_product_attention(q, k, v)

    found: dict[str, Work] = {}
    wanted = {"PyTorch flash": SDPBackend.FLASH_ATTENTION, "cuDNN": SDPBackend.CUDNN_ATTENTION}
    for label, back_end in wanted.items():
        try:
            attend(back_end)
        except RuntimeError as error:
            warnings.warn(f"{label} is left out, because it failed: {error}", stacklevel=2)
        else:
            found[label] = partial(attend, back_end)
    return found


def _exact_attention(*qkv: Any, causal: bool) -> Any:
    """In float64, and one head at a time, so that the matrix is small."""
    torch = torch_on_device()
    attend = partial(torch.nn.functional.scaled_dot_product_attention, is_causal=causal)
    heads = zip(*(each.double() for each in qkv), strict=True)
    return torch.stack([attend(*head) for head in heads]).float()


def _kernel(name: str, inputs: tuple[Any, ...], output: Any, *options: int) -> Work:
    """A call that queues the notebook's kernel, and returns `output`."""
    from pycuda.compiler import SourceModule

    source, launch = answers(LESSON, f"{name}_source", f"{name}_launch")
    function, sizes = SourceModule(source).get_function(name), output.shape[:2]
    addresses = [np.uintp(tensor.data_ptr()) for tensor in (*inputs, output)]
    queue = partial(function, *addresses, *map(np.int32, (*sizes, *options)), **launch(*sizes))

    def work() -> Any:
        queue()
        return output

    return work


_CHECKED = "Results are checked against float64 before and after timing."
BENCHMARKS: tuple[Benchmark, ...] = (
    Benchmark(
        name="layer-norm",
        summary="lesson 17's layer norms against F.layer_norm and a device copy",
        method=(
            f"CUDA events around {BATCH} launches, {TURNS} 16384 x 4096 floats, or as many rows "
            f"as fit, with a weight and a bias. {_CHECKED}"
        ),
        measure=layer_norm,
        needs_gpu=True,
        baseline="F.layer_norm",
        bytes_per_element=8,
        targets=(
            Target("fast_layer_norm", at_least=1.3),
            Target("fast_layer_norm", at_least=0.95, peer="device copy"),
        ),
    ),
    Benchmark(
        name="attention",
        summary="lesson 17's causal attention in float32 against eager and fused PyTorch",
        method=(
            f"CUDA events around 2 launches, {TURNS} 32 heads, or as many as fit, of 4096 x 64 "
            f"floats, with the causal mask. {_CHECKED}"
        ),
        measure=attention,
        needs_gpu=True,
        baseline="eager PyTorch",
    ),
    Benchmark(
        name="half-attention",
        summary="lesson 17's Triton attention against PyTorch's flash and cuDNN back ends",
        method=(
            f"CUDA events around 2 launches, {TURNS} 4 x 32 x 4096 x 64 in half, or as many heads "
            f"as fit, with no mask. The CUDA kernel has the same values in float32. {_CHECKED}"
        ),
        measure=half_attention,
        needs_gpu=True,
        baseline="eager PyTorch",
        targets=(Target("Triton", at_least=1.3, peer="PyTorch flash"),),
    ),
)
