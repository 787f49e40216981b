"""Each fault is found and placed, and code that only looks like one is left alone."""

import pytest

from grader.cuda import limits
from tests.simulator.running import run

S = "__shared__ float s[64];"
TWO = {"blocks": 2, "threads": 32}
FAULTY = {
    "one past the end": ("\ny[i] = x[i + 1];", {}, "out-of-bounds", 2, "63 of block 0 read x[64]"),
    "one before the start": ("y[i - 1] = 1;", {}, "out-of-bounds", 1, "wrote y[-1]"),
    "wide load": (
        "y[0] = ((float4*)x)[1].x + ((float4*)x)[1].w;",
        {"n": 6},
        "out-of-bounds",
        1,
        "x[",
    ),
    "into the next shared array": (
        "__shared__ float a[64], b[64]; a[t] = b[t] = x[t]; __syncthreads();\ny[t] = a[t+1] + b[t];",
        {},
        "out-of-bounds",
        2,
        "read a[64]; a has 64 elements",
    ),
    "shared matrix": (
        "__shared__ float m[4][8]; m[t / 8][t % 8] = 1; __syncthreads(); y[t] = m[0][t % 8];",
        {},
        "out-of-bounds",
        1,
        "wrote m[4][0]; m has 4 x 8 elements",
    ),
    "dynamic shared": (
        "extern __shared__ float d[]; d[t] = 1; __syncthreads(); y[t] = d[0];",
        {"shared": 64},
        "out-of-bounds",
        1,
        "d has 16 elements",
    ),
    "into the next local array": (
        "float a[4], b[4]; for (int j = 0; j < 4; j++) a[j] = b[j] = x[j];\ny[t] = a[t % 5] + b[t % 4];",
        {},
        "out-of-bounds",
        2,
        "element 4 of a local array",
    ),
    "a named local array": (
        "float v[3], w[2] = {};\nfor (int j = 0; j < n; j++) v[j] = x[j];\ny[t] = v[t % 3] + w[t % 2];",
        {"n": 4, "threads": 4, "debug": True},
        "out-of-bounds",
        2,
        "wrote v[3]; v has 3 elements",
    ),
    "misaligned": (
        "*(float2*)(y + 1) = make_float2(1, 2);",
        {"threads": 1},
        "misaligned",
        1,
        "y[1]",
    ),
    "null": ("*(float*)(size_t)c[0] = 1;", {}, "out-of-bounds", 1, "null pointer"),
    "input": ("((float*)x)[i] = 0;", {}, "input-modified", 1, "changed x[0]"),
    "race in a warp": (
        S + "s[t] = x[t];\ny[t] = s[t ^ 1];",
        {},
        "race",
        2,
        "Lines 1 and 2 race on s",
    ),
    "race between warps": (
        S + "s[t] = x[t]; __syncwarp();\ny[t] = s[t ^ 32];",
        {},
        "race",
        1,
        "thread 0 of block 0 read s[32]",
    ),
    "race between half warps": (
        S + "s[t] = x[t]; __syncwarp(t & 16 ? 0xffff0000 : 0xffff);\ny[t] = s[t ^ 16];",
        {},
        "race",
        2,
        "Lines 1 and 2",
    ),
    "a lane that exits without the warp's barrier": (
        S + "s[t] = x[t];\nif (t % 32 < 16) { __syncwarp(); y[t] = s[t + 16]; }",
        {},
        "race",
        2,
        "Lines 1 and 2",
    ),
    "write after read": (
        S + "s[t] = x[t]; __syncthreads();\nfloat v = s[0];\nif (t == 63) s[0] = 9; y[t] = v;",
        {},
        "race",
        3,
        "Lines 2 and 3",
    ),
    "race between blocks": ("if (t == 0) c[0] += 1;", TWO, "race", 1, "thread 0 of block 1"),
    "all do all the work": ("for (int j = 0; j < n; j++) y[j] = x[j];", TWO, "race", 1, "on y"),
    "volatile is no lock": ("if (t == 0) *(volatile int*)c += 1;", TWO, "race", 1, "c[0]"),
    "zeroed beside atomics": (
        "if (i == 0) c[0] = 0;\natomicAdd(c, 1);",
        TWO,
        "race",
        2,
        "atomically",
    ),
    "read beside atomics": ("atomicAdd(c, 1);\ny[i] = c[0];", TWO, "race", 2, "c[0]"),
    "lock with no fence": (
        "if (t == 0) { while (atomicCAS(c, 0, 1)) {} c[1] += 1; atomicExch(c, 0); }",
        TWO,
        "race",
        1,
        "c[1]",
    ),
    "a byte of a word": (
        "if (t) ((char*)c)[1] = 1;\nelse c[0] = n;",
        {"threads": 2},
        "race",
        None,
        "c[0]",
    ),
    "unwritten output": ("\ny[i] += x[i];", {}, "uninitialized-read", 2, "reads y[0]"),
    "unwritten shared, passed on": (
        S + "if (t < 60) s[t] = 1; __syncthreads();\nfloat v = s[t] * 0; __syncthreads();\n"
        "s[63 - t] = v; __syncthreads();\ny[t] = s[t];",
        {},
        "uninitialized-read",
        2,
        "s[63], which nothing has written",
    ),
    "another block's shared": (
        S + "if (blockIdx.x == 0) s[t] = x[t]; __syncthreads();\ny[i] = s[t];",
        TWO,
        "uninitialized-read",
        2,
        "block 1",
    ),
    "unset variable": (
        "float sum;\nfor (int j = 0; j < n; j++) sum += x[j];\ny[i] = sum;",
        {},
        "uninitialized-read",
        2,
        "not been given a value",
    ),
    "shuffle from an exited lane": (
        "if (t >= 20) return;\ny[t] = __shfl_down_sync(~0u, x[t], 1);",
        {},
        "uninitialized-read",
        2,
        "read lane 20",
    ),
    "barrier in a branch": (
        "if (t < 9)\n__syncthreads();\ny[t] = 1;",
        {},
        "barrier-divergence",
        2,
        "Only 9 of",
    ),
    "two barriers": (
        "if (t < 32) { y[t] = 1;\n__syncthreads(); c[0] = 1; } else {\n__syncthreads(); y[t] = 2; }",
        {"debug": True},
        "barrier-divergence",
        2,
        "different barriers",
    ),
    "mask names absent lanes": (
        "if (t < 8)\ny[t] = __shfl_sync(~0u, x[t], 0);\n__syncthreads(); c[0] = 1;",
        {},
        "barrier-divergence",
        2,
        "0xffffffff",
    ),
    "assertion": ("\nassert(i < 40);", {}, "assertion", 2, "`i < 40` on line 2 fails in thread 40"),
    "bottomless recursion": (
        "y[i] = f(n);",
        {"before": "__device__ __noinline__ float f(int n) { return n ? sinf(f(n + 1)) : 0; }"},
        "out-of-bounds",
        1,
        "recurses more than",
    ),
}
SOUND = {
    "barrier": (S + "s[t] = x[t]; __syncthreads(); y[t] = s[63 - t];", {}),
    "syncwarp": (S + "s[t] = x[t]; __syncwarp(); y[t] = s[t ^ 1];", {}),
    "syncwarp among the lanes that are left": (
        S + "if (t % 32 >= 16) return; s[t] = x[t]; __syncwarp(); y[t] = s[t ^ 1];",
        {},
    ),
    "a chain of partial syncs": (
        S
        + "if (t == 0) s[0] = x[0]; if (t < 2) __syncwarp(3); if (t == 1 || t == 2) __syncwarp(6);"
        "if (t == 2) y[0] = s[0];",
        {},
    ),
    "all store one value": (S + "s[0] = x[0]; __syncthreads(); y[t] = s[0];", {}),
    "a clamped index": ("int j = min(i, 9); y[j] = x[j];", TWO),
    "neighbouring bytes": ("((char*)y)[i] = t;", TWO),
    "atomics": ("atomicAdd(c, t); atomicMax(c + 1, t);", TWO),
    "compare and swap": (
        "int seen = c[0], old; do { old = seen; seen = atomicCAS(c, old, old + 1); } while (seen != old);",
        TWO,
    ),
    "lock": (
        "while (atomicCAS(c, 0, 1)) {} __threadfence(); c[1] += 1; __threadfence(); atomicExch(c, 0);",
        TWO,
    ),
    "last block finishes": (
        "__shared__ bool last; if (t == 0) { y[blockIdx.x] = x[i]; __threadfence();"
        "last = atomicAdd(c, 1) == gridDim.x - 1; } __syncthreads(); if (last && t < 2) y[8 + t] = y[t];",
        TWO,
    ),
    "waiting for a later warp": (
        "if (t == 0) while (!*(volatile int*)c) {} if (t == 63) atomicExch(c, 1);",
        {},
    ),
    "an uninitialised value that is thrown away": (
        S + "if (t < 9) s[t] = x[t]; __syncthreads(); float v = s[t] * 2; if (t < 9) y[t] = v;",
        {},
    ),
    "set only where it is used": (
        "float v; bool mine = t < 9; if (mine) v = x[t]; __syncthreads(); if (mine && v > 0) y[t] = v;",
        {},
    ),
}


@pytest.mark.parametrize("name", FAULTY)
def test_fault_is_found_first(name):
    body, options, kind, line, fragment = FAULTY[name]
    _, outcome = run(body, **options)
    fault = outcome.faults[0]
    assert fault.kind == kind, fault
    assert fragment in fault.message
    if line is None:
        assert {fault.line, fault.other_line} == {1, 2}
    else:
        assert fault.line == line
    assert run(body, **options)[1].faults == outcome.faults


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("name", SOUND)
def test_no_false_alarm(name, debug):
    body, options = SOUND[name]
    _, outcome = run(body, debug=debug, **options)
    assert (outcome.faults, outcome.error) == ((), None)


def test_a_lock_loses_no_update():
    arrays, _ = run(SOUND["lock"][0], **TWO)
    assert arrays["c"].tolist() == [0, 64, 0, 0]


def test_only_a_distant_access_is_an_error_on_a_gpu():
    assert run("y[i + 1] = 1;")[1].error is None
    assert run("y[i + (1 << 24)] = 1;")[1].error == "illegal-address"


def test_a_read_that_the_optimiser_drops_shows_unoptimised():
    body = "float v = x[i];\nif (i < n) y[i] = 1;"
    assert run(body, n=60)[1].faults == ()
    assert "read x[60]" in run(body, n=60, debug=True)[1].faults[0].message


@pytest.mark.parametrize(
    "loop",
    [
        "while (c[0] == 0) y[i] = x[i];",
        "if (t == 5) for (unsigned char j = 0; j < 300; j++) atomicAdd(c, 1);",
        "while (c[0] == 0) __syncthreads();",
        'while (c[0] == 0) printf("again");',
        "while (!*(volatile int*)c) {}",
    ],
)
def test_endless_loop_is_stopped(loop, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_WORK", 20_000_000)
    _, outcome = run(f"\n{loop}\ny[i] = 1;", debug=True)
    assert outcome.error == "timeout"
    assert [(fault.kind, fault.line) for fault in outcome.faults] == [("timeout", 2)]


def test_a_negative_index_is_not_blamed_on_the_size_of_dynamic_shared_memory():
    body = "extern __shared__ float d[]; d[t %s] = 1; __syncthreads(); y[t] = d[1];"
    assert "`shared=`" not in run(body % "- 1", shared=256)[1].faults[0].advice
    assert "`shared=`" in run(body % "+ 1", shared=256)[1].faults[0].advice


HELPERS = """__device__ float get(const float* from, int at) { return from[at]; }
__device__ float twice(const float* from, int at) { return 2 * get(from, at); }
__device__ void put(float* to, int at, float value) { to[at] = value; }
"""


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize(
    ("body", "ending"),
    [
        ("y[t] = get(x, t);\ny[t] += get(x, t + n);", "1 was reached through the call on line 5."),
        ("y[t] = twice(x, t + 1);\ny[t] += twice(x, 0);", "through the call on line 4."),
        ("put(y, t, 1);\nput(y, t ^ 32, 2);", "3 was reached through the calls on lines 4 and 5."),
        ("y[t] = get(x, t);\ny[t] += __ldg(x + t + n);", "x has 64 elements."),
    ],
)
def test_a_fault_in_a_function_names_the_call(body, ending, debug):
    assert run(body, before=HELPERS, debug=debug)[1].faults[0].message.endswith(ending)


def test_an_element_is_named_in_every_dimension():
    body = "__shared__ float s[2][4][7 + 1]; s[t / 32][t / 8 % 4][t % 8] = 1; __syncthreads();"
    (fault,) = run(body + "y[t] = s[n / 32][1][3];")[1].faults
    assert "read s[2][1][3]; s has 2 x 4 x 8 elements" in fault.message
