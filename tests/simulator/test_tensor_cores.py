"""Tensor cores and asynchronous copies, with every check and count."""

import numpy as np
import pytest

from grader.authoring import Budget, Case, Input, KernelExercise, Output, bfloat16
from grader.cuda import cards
from grader.cuda.compile.compiler import CompileFailure, front_end
from grader.cuda.errors import Unsupported
from grader.cuda.shape import Shape
from grader.devices import single_launch
from grader.devices.device import Buffer
from grader.devices.simulated import Simulator
from grader.devices.single_launch import SingleLaunch
from grader.judge.assess import assess
from grader.judge.evidence import gather
from tests.simulator.running import run

PRODUCT = """#include <mma.h>
using namespace nvcuda::wmma;
extern "C" __global__ void k(const half* a, const half* b, float* c, int n) {
    __shared__ __align__(32) half tile[16][24];
    int t = threadIdx.x, warp = t / 32, row = 16 * blockIdx.x;
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, row_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0.0f);
    for (int k = 0; k < n; k += 16) {
        for (int i = t; i < 256; i += blockDim.x) tile[i/16][i%16] = a[(row + i/16)*n + k + i%16];
        __syncthreads(); // filled
        load_matrix_sync(left, &tile[0][0], 24);
        load_matrix_sync(right, b + k * n + 16 * warp, n);
        mma_sync(sum, left, right, sum);
        __syncthreads(); // used
    }
    store_matrix_sync(c + row * n + 16 * warp, sum, n, mem_row_major);
}"""
N = 32
A, B = np.random.default_rng(0).integers(-4, 5, (2, N, N)).astype(np.float16)
EXPECTED = A.astype(float) @ B.astype(float)


def multiply(source, threads=64, debug=False):
    arguments = {
        "a": Buffer(A, read_only=True),
        "b": Buffer(B, read_only=True),
        "c": Buffer(np.zeros((N, N), np.float32), initialised=False),
        "n": np.int32(N),
    }
    job = SingleLaunch(source, "k", Shape((2, 1, 1), (threads, 1, 1)), arguments)
    result, outcome = single_launch.simulate(single_launch.load(source, "k", debug=debug), job)
    return result.arrays["c"], outcome


def first_fault(outcome):
    fault = outcome.faults[0]
    return f"{fault.kind}/{fault.detail}", fault.line, str(fault)


@pytest.mark.parametrize("debug", [False, True])
def test_a_product_is_right_and_counted(debug):
    c, outcome = multiply(PRODUCT, debug=debug)
    assert outcome.faults == outcome.notes == ()
    assert (c == EXPECTED).all()
    assert (outcome.counts.tensor_operations, outcome.counts.tensor_products) == (8, N**3)
    assert outcome.counts.by_line[15].tensor_operations == 8


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "code", "line", "words"),
    [
        ("__syncthreads(); // filled", "", "race/shared", 11, "Lines 11 and 13 race on tile"),
        ("__syncthreads(); // used", "", "race/shared", 13, "Lines 11 and 13 race on tile"),
        ("fill_fragment(sum, 0.0f);", "", "uninitialized-read/variable", 15, "fill_fragment"),
        ("i < 256", "i < 255", "uninitialized-read/shared", 13, "tile[15][15]"),
        ("b + k * n", "b + (k + 8) * n", "out-of-bounds/global", 14, "whole tile"),
        ("[0][0], 24", "[0][0], 16", "uninitialized-read/shared", 13, "padding included"),
        ("[0][0], 24", "[0][0], 20", "misaligned/leading-dimension", 13, "multiple of 8 "),
        ("[0][0], 24", "[0][4], 24", "misaligned/tile", 13, "starts at tile[0][4]"),
        ("warp = t / 32", "warp = t / 16 % 2", "barrier-divergence/tile", 14, "different pointers"),
        ("mma_sync(", "if (t % 32 < 8) mma_sync(", "barrier-divergence/part-of-warp", 15, "Only 8"),
        ("row * n + 16 * warp", "16 * warp", "race/global", 18, "Does each warp have its own"),
    ],
)
def test_a_mistake_is_found(old, new, code, line, words, debug):
    found, at, text = first_fault(multiply(PRODUCT.replace(old, new), debug=debug)[1])
    assert found == code
    assert words in text
    assert at == line or code == "race/shared"  # either line of a race may come second


def test_a_tile_in_a_local_array_is_explained():
    if front_end().name != "NVRTC":
        pytest.skip("it is NVRTC that puts an abort there")
    own = "half own[256] = {b[t]}; load_matrix_sync(right, own, 16);"
    source = PRODUCT.replace("load_matrix_sync(right, b + k * n + 16 * warp, n);", own)
    assert "must lie in shared or global memory" in first_fault(multiply(source)[1])[2]


def test_two_powers_of_two_in_one_word():
    arrays, _ = run('asm("ex2.approx.f16x2 %0, %1;" : "=r"(c[0]) : "r"(0xBC004200));', threads=1)
    assert arrays["c"][:1].view(np.float16).tolist() == [8, 0.5]


def test_a_block_of_less_than_a_warp_is_named():
    outcome = multiply(PRODUCT, threads=16)[1]
    code, _, text = first_fault(outcome)
    assert len(outcome.faults) == 1  # and not one for each call
    assert code == "barrier-divergence/part-of-warp"
    assert "a multiple of 32" in text


@pytest.mark.parametrize(("stored", "faults"), [(13, 0), (14, 1)])
def test_unwritten_columns_matter_only_if_their_results_are_used(stored, faults):
    source = f"""#include <mma.h>
    using namespace nvcuda::wmma;
    extern "C" __global__ void k(const half* a, const half* b, float* c, int n) {{
        __shared__ __align__(32) half tile[16][16];
        __shared__ __align__(32) float out[16][16];
        int t = threadIdx.x;
        if (t < 13) for (int i = 0; i < 16; i++) tile[i][t] = b[i * n + t];
        __syncwarp();
        fragment<matrix_a, 16, 16, 16, half, row_major> left;
        fragment<matrix_b, 16, 16, 16, half, row_major> right;
        fragment<accumulator, 16, 16, 16, float> sum;
        fill_fragment(sum, 0.0f);
        load_matrix_sync(left, a, n);
        load_matrix_sync(right, &tile[0][0], 16);
        mma_sync(sum, left, right, sum);
        store_matrix_sync(&out[0][0], sum, 16, mem_row_major);
        __syncwarp();
        if (t < {stored}) c[blockIdx.x * n + t] = out[5][t];
    }}"""
    assert len(multiply(source, threads=32)[1].faults) == faults


def test_a_budget_can_demand_tensor_cores():
    def arguments(rng, n):
        return {"a": Input(A), "b": Input(B), "c": Output(EXPECTED), "n": np.int32(n)}

    exercise = KernelExercise(
        name="k",
        title="",
        hints=(),
        signature="k(const half* a, const half* b, float* c, int n)",
        cases=(Case({"n": N}, arguments),),
        budgets=(Budget(measure="tensor_products", least=N**3, sizes={"n": N}, advice=""),),
    )
    plain = """#include <cuda_fp16.h>
    __global__ void k(const half* a, const half* b, float* c, int n) {
        for (int i = blockIdx.x * 64 + threadIdx.x; i < n * n; i += 128) {
            float sum = 0;
            for (int k = 0; k < n; k++) sum += float(a[i / n * n + k]) * float(b[k * n + i % n]);
            c[i] = sum;
        }
    }"""

    def verdict(source):
        answers = source, lambda n: {"block": (64, 1, 1), "grid": (2, 1)}
        return assess(exercise, gather(exercise, answers, 0), 0)

    assert verdict(PRODUCT).passed
    (finding,) = verdict(plain).findings
    assert finding.code == "too-slow/tensor_products"
    assert "do 0 multiply-adds, and the task needs at least 32,768" in finding.message


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("y[t] = x[t] + x[t];", None),
        ("y[t] = x[t];", "wrong-value/copy"),
        ("if (t < 60) y[t] = x[t] + x[t];", "unwritten-output/tail"),
    ],
)
@pytest.mark.parametrize("c_type", ["half", "__nv_bfloat16"])
def test_an_exercise_can_have_16_bit_floats(c_type, body, code):
    def arguments(rng, n):
        x = rng.integers(1, 100, n) / 4
        stored = x.astype(np.float16) if c_type == "half" else bfloat16.array(x)
        return {"x": Input(stored), "y": Output(2 * x, dtype=stored.dtype)}

    signature = f"k(const {c_type}* x, {c_type}* y)"
    exercise = KernelExercise(
        name="k", title="", hints=(), signature=signature, cases=(Case({"n": 64}, arguments),)
    )
    source = f"""#include <cuda_fp16.h>\n#include <cuda_bf16.h>
    __global__ void {signature} {{ int t = threadIdx.x; {body} }}"""
    answers = source, lambda n: {"block": (n, 1, 1), "grid": (1, 1)}
    findings = assess(exercise, gather(exercise, answers, 0), 0).findings
    assert [each.code for each in findings] == [code] * bool(code)


def test_bfloat16_rounds_to_the_nearest_and_ties_to_even():
    given = [1 + 2**-8, 1 + 3 * 2**-8, -(1 + 2**-8 + 2**-20), 3.4e38, np.nan]
    rounded = bfloat16.values(bfloat16.array(given))
    np.testing.assert_equal(rounded, [1, 1 + 2**-6, -(1 + 2**-7), np.inf, np.nan])


@pytest.mark.parametrize("other", ["signed char", "precision::tf32"])
def test_clang_refuses_other_types_by_name(monkeypatch, other):
    monkeypatch.setenv("GRADER_COMPILER", "clang")
    with pytest.raises(Unsupported, match=r"wmma on another type than half .*line 6.* Colab"):
        multiply(PRODUCT.replace("half, row_major", f"{other}, row_major"))


def test_a_gpu_that_is_too_old_leaves_the_verdict_to_the_simulator():
    class OldGpu(Simulator):
        def run(self, *arguments, **options):
            raise CompileFailure("ptxas error   : Feature 'cp.async' requires .target sm_80\n")

    cases = (Case({"n": 1}, lambda rng, n: {"y": Output(np.ones(1))}),)
    answers = (
        "__global__ void k(float* y) { *y = 1; }",
        lambda n: {"block": (1, 1, 1), "grid": (1, 1)},
    )
    for device in ("T4", "A100"):
        exercise = KernelExercise(
            name="k", title="", hints=(), signature="k(float* y)", cases=cases, device=device
        )
        verdict = assess(exercise, gather(exercise, answers, 0), 0, gpu=OldGpu())
        assert verdict.passed == (device == "A100")
    assert "judged on the simulator alone" in verdict.notes[0]


@pytest.fixture
def a100():
    with cards.using(cards.A100):
        yield


COPIES = """#include <cuda_pipeline.h>
#define START(to) __pipeline_memcpy_async(to + t, x + t, 4)
#define COMMIT __pipeline_commit()
#define WAIT __pipeline_wait_prior
#line 1
"""


def copying(body, **options):
    return run(f"__shared__ float s[64], u[64];\n{body}", before=COPIES, **options)


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize(
    "body",
    [
        "START(s); COMMIT; WAIT(0); y[t] = s[t];",
        "START(s); COMMIT; START(u); COMMIT; WAIT(1); __syncthreads(); y[63 - t] = s[63 - t];",
        "START(s); COMMIT; COMMIT; WAIT(1); __syncwarp(); y[t ^ 1] = s[t ^ 1];",
    ],
)
def test_a_copy_that_is_waited_for_is_no_fault(a100, body, debug):
    arrays, outcome = copying(body, debug=debug, blocks=1)
    assert outcome.faults == outcome.notes == ()
    assert (arrays["y"] == arrays["x"]).all()


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ("START(s); COMMIT;\ny[t] = s[t];", "race/copy", "Line 3 reads s[0] while a copy"),
        ("START(s); COMMIT; __syncthreads();\ny[t] = s[63 - t];", "race/copy", "2, thread 63"),
        ("START(s); WAIT(0);\ny[t] = s[t];", "race/copy", "not committed before the wait on"),
        ("START(s); COMMIT;\ny[t] = s[t];", "race/copy", "never waits"),
        ("START(s); COMMIT; COMMIT; WAIT(2);\ny[t] = s[t];", "race/copy", "newest 2 groups"),
        ("START(s); WAIT(0); COMMIT;\ny[t] = s[t];", "race/copy", "not committed"),
        ("START(s); COMMIT;\ny[t] = s[t]; WAIT(0);", "race/copy", "reached no wait"),
        ("START(s); COMMIT;\ny[t] = s[t ^ 1]; WAIT(0);", "race/copy", "before the copy"),
        ("START(s); COMMIT; START(u); COMMIT; WAIT(1);\ny[t] = u[t];", "race/copy", "u[0]"),
        ("START(s); COMMIT;\ns[t] = 0; WAIT(0); y[t] = s[t];", "race/copy", "Line 3 writes s[0]"),
        ("START(s); COMMIT; WAIT(0);\ny[t] = s[t ^ 1];", "race/shared", "own copies"),
        (
            "START(s); COMMIT; __syncthreads(); WAIT(0);\ny[t] = s[t % 32];",
            "race/shared",
            "own copies",
        ),
        ("\n__pipeline_memcpy_async(s + t, x + t + 1, 4);", "out-of-bounds/global", "x[64]"),
        ("\n__pipeline_memcpy_async(s + t + 1, x + t, 4);", "out-of-bounds/shared", "s[64]"),
        ("\nif (!t) __pipeline_memcpy_async(s, x + 1, 16);", "misaligned/global", "16 bytes"),
        (
            "\n__pipeline_memcpy_async(s + t, y + t, 4); COMMIT; WAIT(0); c[0] = s[t] * (t == n);",
            "uninitialized-read/global",
            "y[0]",
        ),
    ],
)
def test_a_mistake_with_a_copy_is_found(a100, body, code, words):
    found, line, text = first_fault(copying(body)[1])
    assert (found.replace("misaligned/", "misaligned/global"), line) == (code, 3)
    assert words in text


def test_one_misplaced_wait_is_one_fault(a100):
    body = """__shared__ float stages[2][64]; START(stages[0]); COMMIT;
    for (int k = 0; k < n / 16; k++) {
        START(stages[(k + 1) % 2]); COMMIT;
        __syncthreads(); WAIT(1);
        y[t] = stages[k % 2][63 - t];
        __syncthreads();
    }"""
    assert [fault.line for fault in copying(body)[1].faults] == [6]


MBARRIER = r"""#define AT(b) "r"((unsigned)__cvta_generic_to_shared(b))
#define INIT(b) asm volatile("mbarrier.init.shared.b64 [%0], 64;" :: AT(b) : "memory")
#define GIVE(b) asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" :: AT(b) : "memory")
#define PASS(b) for (int over = 0; !over;) asm volatile("{ .reg .pred p;" \
    "mbarrier.test_wait.parity.shared.b64 p, [%1], 0; selp.s32 %0, 1, 0, p; }" \
    : "=r"(over) : AT(b) : "memory")
"""


@pytest.mark.parametrize(
    ("rest", "right"),
    [
        ("PASS(b); y[t] = s[63 - t];", True),
        ("PASS(b + 1); y[t] = s[63 - t] + u[63 - t];", True),  # it tracks the earlier copy too
        ("PASS(b); y[t] = u[t];", False),
        ("y[t] = s[t];", False),
        ("__syncthreads(); y[t] = s[63 - t];", False),
    ],
)
def test_a_copy_that_is_given_to_a_barrier_needs_a_wait_there(a100, rest, right):
    body = f"""__shared__ float s[64], u[64]; __shared__ long long b[2];
    if (t < 2) INIT(b + t); __syncthreads();
    START(s); GIVE(b); START(u); GIVE(b + 1);
    {rest}"""
    faults = run(body, before=MBARRIER + COPIES)[1].faults
    assert [(each.detail, each.line) for each in faults] == ([] if right else [("copy", 4)])
    assert right or "Line 3 gives the copy to a barrier" in faults[0].advice


BLOCK = "auto block = cooperative_groups::this_thread_block();"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "wait"),
    [
        ("cooperative_groups::memcpy_async(block, s, x, 256);", "cooperative_groups::wait(block);"),
        (
            "auto p = cuda::make_pipeline(); p.producer_acquire();"
            "cuda::memcpy_async(s + t, x + t, 4, p); p.producer_commit();",
            "p.consumer_wait(); block.sync();",
        ),
        (
            "__shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;"
            "auto p = cuda::make_pipeline(block, &state); p.producer_acquire();"
            "cuda::memcpy_async(block, s, x, 256, p); p.producer_commit();",
            "p.consumer_wait();",
        ),
        (
            "__shared__ cuda::barrier<cuda::thread_scope_block> b; if (!t) init(&b, 64);"
            "block.sync(); cuda::memcpy_async(block, s, x, 256, b);",
            "b.arrive_and_wait();",
        ),
    ],
)
def test_the_libraries_for_copies(a100, start, wait):
    if front_end().name != "NVRTC":
        pytest.skip("NVIDIA's C++ libraries need NVRTC")
    headers = ("cuda/pipeline", "cuda/barrier", "cooperative_groups/memcpy_async.h")
    before = "".join(f"#include <{name}>\n" for name in ("cooperative_groups.h", *headers))
    body = f"__shared__ float s[64]; {BLOCK} {start} if (n == 64) {{ {wait} }}"
    body += "else block.sync(); y[t] = s[63 - t];"
    arrays, outcome = run(body, before=before)
    assert outcome.faults == ()
    assert (arrays["y"] == arrays["x"][::-1]).all()
    assert run(body, before=before, n=65)[1].faults[0].detail == "copy"


@pytest.mark.parametrize(
    ("instruction", "feature"),
    [
        ("wgmma.fence.sync.aligned", "the tensor cores of the H100"),
        ("cp.async.bulk.commit_group", r"tensor memory accelerator \(TMA\)"),
        ("mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 a, b, c, d, e, 0", "sparse"),
        ("mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 a, b, c, d", "8-bit and narrower"),
        ("mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32 a, b, c, d", "instruction `mma.*m8n8k4"),
    ],
)
def test_what_is_not_simulated_is_refused_by_name(instruction, feature):
    with pytest.raises(Unsupported, match=feature):
        run(f'asm volatile("{instruction};");', debug=True)
