"""What the simulator lacks is refused by name, and with no advice to install anything."""

import os
import pickle
import subprocess
import sys
import traceback

import pytest

from grader.cuda.compile.compiler import CompileFailure, compile_source
from grader.cuda.errors import Unsupported
from grader.diagnose.matching import find_matches
from grader.diagnose.traits import this_machine

INLINE = "from torch.utils.cpp_extension import load_inline\nload_inline('m', '', 'int x;')"
# Where Numba is installed, its own error says this, above our explanation.
NUMBAS_OWN = "If you are sure that a CUDA driver is installed,"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.py", "import cupy\ncupy.ones(1)", "CuPy is not simulated"),
        ("a.py", "from numba import cuda\ncuda.to_device([1])", "Numba's CUDA is not simulated"),
        ("a.py", INLINE, "does not support torch.utils.cpp_extension.load_inline"),
        ("a.py", "import torch; torch.Stream('cuda')", "CUDA support is not simulated"),
        ("a.cu", "int main() {}", "`main`"),
        ("a.py", "import pycuda.gl", "does not support pycuda.gl"),
    ],
)
def test_a_refusal_names_the_feature(tmp_path, name, text, said):
    if this_machine("gpu-works"):
        pytest.skip("these libraries can use this machine's GPU")
    (tmp_path / name).write_text(text, encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "grader", "exec", str(tmp_path / name)],
        env=os.environ | {"GRADER_BACKEND": "sim"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode
    assert said in done.stderr
    ours = done.stderr.replace(NUMBAS_OWN, "")
    assert not [word for word in ("nstall", "toolkit", "grader.") if word in ours]


KERNEL = 'extern "C" __global__ void k() {}\n'
MAIN = "int main() {\n  float* d; cudaMalloc(&d, 4);\n  k<<<1, 1>>>();\n}"


@pytest.mark.parametrize(
    ("source", "said", "entry"),
    [
        ("#include <curand_kernel.h>", r"cuRAND \(line 2\). Draw", "curand-not-simulated"),
        (MAIN, r"with `main` \(line 2\). Keep", "main-not-simulated"),
        ("#include <thrust/sort.h>", "(?i)thrust", "not-simulated"),
        ("#include <torch/extension.h>", "PyTorch's C.. headers", "not-simulated"),
        ("#include <vector>", "standard library", "not-simulated"),
    ],
)
def test_a_source_is_refused_by_name_and_explained(source, said, entry):
    with pytest.raises(Unsupported, match=said) as raised:
        compile_source(KERNEL + source, extern_c=False)
    assert [each.id for each in find_matches(raised.value)] == [entry]
    assert traceback.format_exception_only(raised.value)[0].startswith("Unsupported: ")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), str(copy), copy.line) == (Unsupported, str(raised.value), 2)


def test_a_mistake_in_a_kernel_is_not_blamed_on_main():
    with pytest.raises(CompileFailure, match="oops"):
        compile_source("__global__ void k() { oops = 1; }\n" + MAIN)


def test_the_simulators_limit_is_not_a_watchdog():
    text = "cuLaunchKernel failed: the launch timed out and was terminated"
    assert [entry.id for entry in find_matches(text)] == ["watchdog"]
    on_simulator = find_matches(f"{text} - the simulator stopped kernel k")
    assert [entry.id for entry in on_simulator] == ["simulator-limit"]
