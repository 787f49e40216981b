"""Atomics, fences and flags order some accesses, and not others."""

import pytest

from tests.simulator.running import run

BLOCKS = {"blocks": 4, "threads": 32, "n": 128}
LAST = "atomicAdd(c, 1) == gridDim.x - 1"
PUBLISH = "if (t == 0) { y[blockIdx.x] = 1; __threadfence();"
SOUND = {
    "the last block resets its counter": (
        f"{PUBLISH} if ({LAST}) {{ __threadfence(); y[9] = y[0] + y[2]; c[0] = 0; }} }}"
    ),
    "another of its threads does": (
        f"__shared__ bool last; {PUBLISH} last = {LAST}; }} __syncthreads();"
        "if (last && t == 5) { y[9] = y[0]; c[0] = 0; }"
    ),
    "the ticket is shared": (
        f"__shared__ int ticket; {PUBLISH} ticket = atomicAdd(c, 1); }} __syncthreads();"
        "if (ticket == gridDim.x - 1 && t == 5) c[0] = 0;"
    ),
    "a counter alone needs no fence": f"if (t == 0 && {LAST}) c[0] = 0;",
    "a fence publishes for the lanes that met": (
        "y[i] = 1; __syncwarp(); int last = 0;"
        f"if (t == 0) {{ __threadfence(); last = {LAST}; __threadfence(); }} __syncwarp();"
        "if (__shfl_sync(~0u, last, 0)) y[t] += y[32 + t];"
    ),
    "a shuffle passes on what a lane has learnt": (
        f"int last = 0; {PUBLISH} last = {LAST}; __threadfence(); }}"
        "if (__shfl_sync(~0u, last, 0) && t < 3) y[9 + t] = y[t];"
    ),
    "one thread fences and another signals": (
        "if (t == 7) { y[blockIdx.x] = 1; __threadfence(); } __syncthreads();"
        f"if (t == 0 && {LAST}) {{ __threadfence(); y[9] = y[0]; }}"
    ),
    "a volatile flag that is a float": (
        "volatile float* f = y + 64; int b = blockIdx.x; if (t == 0) {"
        "if (b) while (f[b - 1] != 7); y[b] = b ? y[b - 1] : 0; __threadfence(); f[b] = 7; }"
    ),
    "a block's atomics on its own element": "atomicAdd_block(c + blockIdx.x, 1);",
    "a block's atomics on shared memory": (
        "__shared__ int s; if (t == 0) s = 0; __syncthreads(); atomicMax_block(&s, t);"
    ),
}
RACING = {
    "the first block resets the counter": ("if (t == 0 && atomicAdd(c, 1) == 0) c[0] = 0;", "c[0]"),
    "the last block by index resets it": (
        "if (t == 0) { atomicAdd(c, 1); if (blockIdx.x == gridDim.x - 1) c[0] = 0; }",
        "c[0]",
    ),
    "a ticket for another counter": (
        f"if (t == 0) {{ atomicAdd(c + 1, 1); if ({LAST}) y[0] = c[1]; }}",
        "c[1]",
    ),
    "no barrier after the ticket": (
        "if (t == 0) y[i] = atomicAdd(c, 1) == 3; if (i == 127) c[0] = 0;",
        "c[0]",
    ),
    "a fence does not publish for other lanes": (
        f"y[i] = 1; if (t == 0) {{ __threadfence(); if ({LAST}) c[1] = y[5]; }}",
        "y[5]",
    ),
    "the fence comes after the ticket": (
        f"if (t == 0) {{ y[blockIdx.x] = 1; bool last = {LAST}; __threadfence();"
        "if (last) y[9] = y[0]; }",
        "`__threadfence()`",
    ),
    "the ticket comes before the value": (
        f"if (t == 0) {{ bool last = {LAST}; y[blockIdx.x] = 1; __threadfence();"
        "if (last) y[9] = y[0]; }",
        "`__threadfence()`",
    ),
    "the fence comes after the unlocking": (
        "if (t == 0) { while (atomicCAS(c, 0, 1)); y[0] = blockIdx.x + 1;"
        "atomicExch(c, 0); __threadfence(); }",
        "y[0]",
    ),
    "a fence with no flag, in place of a barrier": (
        "__shared__ volatile float s[32]; s[t] = t; __threadfence_block(); s[t] += s[31 - t];",
        "on s",
    ),
    "block scope": ("atomicAdd_block(c, 1);", "scope of a block"),
    "block scope in one block": (
        "if (blockIdx.x == 2) atomicSub_block(c, 1); else atomicAdd(c, 1);",
        "scope of a block",
    ),
    "a block's compare and swap": ("if (!atomicCAS_block(c, 0, 1)) y[0] = 1;", "scope of a block"),
    "a flag with no fence": (
        "volatile int* f = c; int b = blockIdx.x;"
        "if (t == 0) { if (b) while (!f[b - 1]); y[b] = b ? y[b - 1] : 0; f[b] = 1; }",
        "`__threadfence()`",
    ),
    "the first block clears a sum that all add to": (
        "if (t == 0) { if (i == 0) c[0] = 0; __threadfence(); atomicAdd(c, 1); }",
        "c[0]",
    ),
    "what an earlier block learnt does not count": (
        "if (t == 0) { y[0] += 1; __threadfence(); y[1 + blockIdx.x] = atomicAdd(c, 1); }",
        "y[0]",
    ),
    "a flag that is not volatile": (
        "int b = blockIdx.x; if (t == 0) { if (b) while (!c[b - 1]) __threadfence(); c[b] = 1; }",
        "`volatile`",
    ),
}


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("name", SOUND)
def test_no_false_alarm(name, debug):
    assert run(SOUND[name], debug=debug, **BLOCKS)[1].faults == ()


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("name", RACING)
def test_race_is_found(name, debug):
    body, fragment = RACING[name]
    fault = run(body, debug=debug, **BLOCKS)[1].faults[0]
    assert fault.kind == "race"
    assert fragment in str(fault)


@pytest.mark.slow
def test_waiting_for_a_block_that_has_not_started_is_named():
    body = "if (t == 0) { atomicAdd(c, 1); while (atomicAdd(c, 0) < gridDim.x); }"
    fault = run(body, **BLOCKS)[1].faults[0]
    assert fault.kind == "timeout"
    assert "one that has not started" in fault.advice
