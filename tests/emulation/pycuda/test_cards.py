"""The simulated card: choosing it, its shared memory, and the code that it can run."""

import numpy as np
import pytest

import grader
from grader.authoring import Case, HostExercise, KernelExercise, Output
from grader.cuda import cards
from grader.cuda.compile.compiler import compile_source, front_end

ARCH = "__global__ void k(int* y) { *y = __CUDA_ARCH__; }"
LAST_BYTE = """__global__ void k(int* y, int n) {
    extern __shared__ char s[];
    s[n - 1] = 7;
    *y = s[n - 1];
}"""


@pytest.fixture
def cuda(cuda, simulator, monkeypatch):
    monkeypatch.setenv(cards.VARIABLE, "")
    return cuda


def kernel(source, **options):
    from pycuda.compiler import SourceModule

    return SourceModule(source, **options).get_function("k")


def result_of(cuda, function, *more, **options):
    y = np.zeros(1, np.int32)
    function(cuda.Out(y), *more, block=(1, 1, 1), **options)
    return y[0]


def test_the_card_is_chosen_and_kept_until_another_is(cuda, capsys):
    for device, capability in ((None, (7, 5)), ("a100", (8, 0)), (None, (8, 0)), ("T4", (7, 5))):
        grader.setup(explain=False, device=device)
        assert ("A100" in capsys.readouterr().out) == (capability == (8, 0))
        assert cuda.Device(0).compute_capability() == capability
        assert result_of(cuda, kernel(ARCH)) == 100 * capability[0] + 10 * capability[1]


def test_another_name_is_refused_with_the_choices(cuda, monkeypatch):
    with pytest.raises(ValueError, match=r"""device is 'cuda', but .* "T4" or "A100"."""):
        grader.setup(device="cuda")
    monkeypatch.setenv(cards.VARIABLE, "V100")
    with pytest.raises(ValueError, match="GRADER_DEVICE is 'V100'"):
        grader.setup()


@pytest.mark.parametrize(("device", "most"), [("T4", 65536), ("A100", 166912)])
def test_more_shared_memory_needs_the_attribute(cuda, device, most):
    grader.setup(explain=False, device=device)
    assert cuda.Device(0).max_shared_memory_per_block_optin == most
    function, attribute = kernel(LAST_BYTE), cuda.function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES
    refusal = f"(?s)cuLaunchKernel failed: invalid argument.*SHARED_SIZE_BYTES .* up to {most} on"
    with pytest.raises(cuda.LogicError, match=refusal):
        result_of(cuda, function, np.int32(most), shared=most)
    with pytest.raises(cuda.LogicError, match=f"(?s)invalid argument.*up to {most} bytes"):
        function.set_attribute(attribute, most + 1)
    function.set_attribute(attribute, most)
    assert result_of(cuda, function, np.int32(most), shared=most) == 7


@pytest.mark.parametrize(
    ("device", "options"),
    [
        ("T4", {"arch": "sm_80"}),
        ("T4", {"arch": "compute_75", "code": "sm_80"}),
        ("A100", {"arch": "sm_75"}),
        ("A100", {"arch": "sm_86"}),
    ],
)
def test_machine_code_for_another_card_does_not_load(cuda, device, options):
    grader.setup(explain=False, device=device)
    refusal = f"(?s)cuModuleLoadDataEx failed: no kernel image.*the simulated {device} is sm_"
    with pytest.raises(cuda.Error, match=refusal):
        kernel(ARCH, **options)


@pytest.mark.parametrize(("device", "count"), [("T4", 1), ("A100", 0)])
def test_a_source_for_a_newer_card_runs_with_one_warning(cuda, recwarn, device, count):
    grader.setup(explain=False, device=device)
    function = kernel("__global__ void k(int* y) {\n*y = __reduce_add_sync(1, 5); }")
    assert result_of(cuda, function) == result_of(cuda, function) == 5
    said = [str(each.message) for each in recwarn]
    assert len(said) == count
    assert all("Line 2 uses" in each and 'device="A100"' in each for each in said)


def test_a_block_beyond_the_launch_bounds_is_explained(cuda):
    function = kernel(ARCH.replace("void", "void __launch_bounds__(64)"))
    with pytest.raises(cuda.LogicError, match=r"(?s)128 threads.*__launch_bounds__` allows 64"):
        function(cuda.mem_alloc(4), block=(128, 1, 1))


def test_pycuda_overrules_an_architecture_in_the_options(cuda):
    with pytest.warns(UserWarning, match="incompatible redefinition for option"):
        assert result_of(cuda, kernel(ARCH, options=["-arch=sm_80"])) == 750


def test_architectures_that_nvcc_refuses(cuda):
    assert result_of(cuda, kernel(ARCH, arch="sm_75")) == 750
    with pytest.raises(cuda.CompileError, match="Unsupported gpu architecture 'ampere'"):
        kernel(ARCH, arch="ampere")
    with pytest.raises(cuda.CompileError, match="virtual compute architecture"):
        kernel(ARCH, arch="compute_75")


def test_the_assemblers_limit_on_registers_is_applied():
    source = "__global__ void k(double* y) { *y = pow(y[1], y[2]) + tgamma(y[3]); }"
    limited = compile_source(source, options=["-Xptxas", "-v,-maxrregcount=24"])
    assert limited.flags == ("--maxrregcount=24",)
    if front_end().name == "NVRTC":
        assert limited.entry("k").registers <= 24 < compile_source(source).entry("k").registers


def one_number(expected):
    return (Case({"n": 1}, lambda rng, n: {"y": Output(np.array([expected]), dtype=np.int32)}),)


@pytest.mark.parametrize(("chosen", "own", "arch"), [("A100", "T4", 750), ("T4", "A100", 800)])
def test_an_exercise_is_judged_on_its_own_card(cuda, chosen, own, arch):
    grader.setup(explain=False, device=chosen)
    exercise = KernelExercise(
        name="k", title="", hints=(), signature="k(int* y)", cases=one_number(arch), device=own
    )
    assert grader.check(exercise, ARCH, lambda n: {"block": (1, 1, 1), "grid": (1, 1)}).passed


@pytest.mark.parametrize("opts_in", [False, True])
def test_a_host_function_can_opt_in_to_more_shared_memory(cuda, opts_in):
    def run(module, y):
        function = module.get_function("k")
        if opts_in:
            function.set_attribute(cuda.function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES, 99000)
        function(y, np.int32(99000), block=(1, 1, 1), shared=99000)

    exercise = HostExercise(name="k", title="", hints=(), cases=one_number(7), device="A100")
    codes = [each.code for each in grader.check(exercise, LAST_BYTE, run).findings]
    assert codes == ([] if opts_in else ["bad-launch/limit"])
