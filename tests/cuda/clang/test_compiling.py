"""What clang refuses, in which words, and what our headers add to it."""

import re

import numpy as np
import pytest
from scipy import special

from grader.cuda import limits
from grader.cuda.compile.compiler import CompileFailure, compile_source
from grader.cuda.errors import TooLarge, Unsupported
from grader.lessons.common.notebook_code import definitions
from tests.simulator.running import run

# Each mistake is on line 2, and has the line and the words that NVRTC gives it.
ERRORS = {
    "float v = 1\ny[i] = v;": (3, 'expected a ";"'),
    "y[i] = v;": (2, 'identifier "v" is undefined'),
    "x[i] = 1;": (2, "expression must be a modifiable lvalue"),
    "threadIdx.x = 1;": (2, "expression must be a modifiable lvalue"),
    "y[i] = x[i] % 2;": (2, "expression must have integral or unscoped enum type"),
    "y[i] = 2 * x;": (2, "expression must have arithmetic or unscoped enum type"),
    "y += x[i];": (2, "expression must have integral or unscoped enum type"),
    "y[i] = x + 1.0f;": (2, "expression must have integral or unscoped enum type"),
    "y[i] = x * 2.0f;": (2, "expression must have arithmetic or unscoped enum type"),
    "y[i] = sqrt(n);": (2, 'more than one instance of overloaded function "sqrt"'),
    "atomicAdd(y[0], 1.0f);": (2, 'no instance of overloaded function "atomicAdd"'),
    "__shared__ float s[n];": (2, "expression must have a constant value"),
    "/* σ */ y[i] = 1; # a note": (2, '"#" not expected here'),
    "__shared__ float s[20000]; s[t] = 1; __syncthreads(); y[i] = s[n];": (
        None,
        "uses too much shared data (0x13880 bytes, 0xc000 max)",
    ),
}


@pytest.fixture(params=["clang", "nvrtc"])
def either(request, monkeypatch):
    if request.param == "nvrtc":
        pytest.importorskip("cuda.bindings")
    monkeypatch.setenv("GRADER_COMPILER", request.param)


@pytest.mark.parametrize("body", ERRORS)
def test_both_compilers_give_the_same_error(body, either):
    with pytest.raises(CompileFailure) as failure:
        run(f"\n{body}")
    first = next(each for each in failure.value.diagnostics if each.is_error)
    line, words = ERRORS[body]
    assert first.line == line
    assert words in first.message


def test_a_missing_brace_is_named(either):
    with pytest.raises(CompileFailure) as failure:
        run("if (t) { y[i] = 1;")
    assert failure.value.diagnostics[0].message == 'expected a "}"'


def test_what_nvcc_takes_compiles(either):
    own = "__device__ float max(float a, float b) { return a > b ? a : b; }"
    body = "register float v = pow(2.0, x[i]);\n#pragma unroll\ny[i] = max(v, pow(x[i], 2.0f));"
    assert run(body, before=own, threads=4, n=4)[0]["y"].tolist() == [2, 4, 9, 16]


def test_neighbouring_loads_of_an_aligned_shared_array_are_one(either):
    body = (
        "__shared__ __align__(16) float s[2][256]; float sum = 0;"
        "for (int j = 0; j < n / 128; j++) {"
        "s[j % 2][t] = s[j % 2][t + 128] = j; __syncthreads();\n"
        "for (int k = 0; k < 4; k++) sum += s[j % 2][t % 32 * 4 + k]; }\ny[t] = sum;"
    )
    counts = run(body, threads=128, n=128)[1].counts.by_line[2]
    assert (counts.shared_requests, counts.bank_conflicts) == (4, 0)


@pytest.mark.parametrize(
    ("before", "body", "feature"),
    [
        ("", "y[i] = j0f(x[i]);", "`j0f` when its compiler is clang"),
        ("", "#include <cuda/std/limits>", "`cuda/std/limits` when its compiler is clang"),
        ("", "y[i] = __lowhigh2highlow(x[i]);", "`__lowhigh2highlow` when"),
        ("", "y[i] = tex1Dfetch<float>(0, i);", "textures"),
        ("__global__ void child() {}", "child<<<1, 1>>>();", "dynamic parallelism"),
    ],
)
def test_what_our_headers_lack_is_refused_by_name(before, body, feature):
    with pytest.raises(Unsupported, match=re.escape(feature)) as refusal:
        run(f"\n{body}", before=before)
    assert refusal.value.line == 2


def test_functions_that_no_gpu_recording_covers():
    x = np.arange(1, 65, dtype=float)
    expected = {
        "erfcinvf(v / 33)": special.erfcinv(np.float32(x / 33).astype(float)),
        "erfcinv(exp(-10.0 * v))": special.erfcinv(np.exp(-10 * x)),
        "normcdfinvf(v / 128)": special.ndtri(x / 128),
        "lgammaf(v)": special.gammaln(x),
        "rcbrtf(v) + rhypotf(v, 2)": 1 / np.cbrt(x) + 1 / np.hypot(x, 2),
        "norm3df(v, 2, 3) + rnorm4df(v, 1, 1, 1)": np.sqrt(x * x + 13) + (x * x + 3) ** -0.5,
        "(w = frexpf(v, &e), w + 100 * e)": np.frexp(x)[0] + 100 * np.frexp(x)[1],
        "(v = modff(-v / 8, &w), v + 100 * w)": np.modf(-x / 8)[0] + 100 * np.modf(-x / 8)[1],
        "lroundf(v / 2) + 100 * lrintf(v / 2)": np.floor(x / 2 + 0.5) + 100 * np.rint(x / 2),
        "cg::reduce(cg::tiled_partition<8>(cg::this_thread_block()), v, cg::plus<float>())": (
            x.reshape(-1, 8).sum(1).repeat(8)
        ),
    }
    body = "float v, w; int e;" + "".join(
        f"v = x[t]; y[{64 * row} + t] = {call};" for row, call in enumerate(expected)
    )
    before = "#include <cooperative_groups/reduce.h>\nnamespace cg = cooperative_groups;"
    got = run(body, before=before, n=64 * len(expected))[0]["y"].reshape(-1, 64)
    for row, (call, values) in zip(got, expected.items(), strict=True):
        np.testing.assert_allclose(row, values, rtol=3e-7, atol=1e-12, err_msg=call)


def test_a_header_of_ones_own_may_lie_in_any_folder(tmp_path):
    folder = tmp_path / "Zoë's files"
    folder.mkdir()
    (folder / "own.h").write_text("#define VALUE 1234\n")
    source = '#include "own.h"\n__global__ void k(int* y) { *y = VALUE; }'
    assert "1234" in compile_source(source, options=[f"-I{folder}"]).ptx


def test_a_compilation_that_does_not_end_is_stopped(monkeypatch):
    compile_source("")  # the compiler is found with the usual limit
    monkeypatch.setattr(limits, "COMPILE_SECONDS", 0)
    with pytest.raises(TooLarge, match="more than 0 s"):
        compile_source("__global__ void endless() {}")


@pytest.mark.slow
def test_an_array_that_a_long_function_updates_stays_in_registers(either):
    [source] = definitions("15_tensor_cores", "fast_wmma_source")
    assert ".local" not in compile_source(source, extern_c=False).ptx
