"""Kernels for the tests of Triton. Importing this skips a test file if Triton is not installed."""

import inspect

import pytest

from grader.emulation.triton.presence import why_missing

if reason := why_missing():
    pytest.skip(reason, allow_module_level=True)

import triton
import triton.language as tl
from triton.language.extra import libdevice


def line_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel.fn)
    return first + next(number for number, line in enumerate(lines) if text in line)


@triton.jit
def double(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < n
    tl.store(y_ptr + offsets, 2 * tl.load(x_ptr + offsets, mask=inside), mask=inside)


@triton.jit
def unmasked(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets, mask=offsets < n)
    tl.store(y_ptr + offsets, 2 * x)


@triton.jit
def total(x_ptr, y_ptr, n, BLOCK: tl.constexpr, ATOMIC: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    part = tl.sum(tl.load(x_ptr + offsets, mask=offsets < n, other=0.0))
    if ATOMIC:
        tl.atomic_add(y_ptr, part)
    else:
        tl.store(y_ptr, tl.load(y_ptr) + part)


@triton.jit
def gather(x_ptr, y_ptr, rows, columns, down, across, BLOCK: tl.constexpr):
    row, column = tl.arange(0, BLOCK)[:, None], tl.arange(0, BLOCK)[None, :]
    inside = (row < rows) & (column < columns)
    x = tl.load(x_ptr + row * down + column * across, mask=inside)
    tl.store(y_ptr + row * columns + column, x, mask=inside)


@triton.jit
def strided(x_ptr, y_ptr, DOWN: tl.constexpr, ACROSS: tl.constexpr):
    row, column = tl.arange(0, 8)[:, None], tl.arange(0, 16)[None, :]
    tl.store(y_ptr + row * 16 + column, tl.load(x_ptr + row * DOWN + column * ACROSS))


@triton.jit
def product(a_ptr, b_ptr, c_ptr, k, SIDE: tl.constexpr):
    row, column = tl.arange(0, SIDE)[:, None], tl.arange(0, SIDE)[None, :]
    c = tl.zeros((SIDE, SIDE), tl.float32)
    for start in range(0, k, SIDE):
        a = tl.load(a_ptr + row * k + start + column)
        c = tl.dot(a, tl.load(b_ptr + (start + row) * SIDE + column), c)
    tl.store(c_ptr + row * SIDE + column, c)


@triton.jit
def apply(x_ptr, y_ptr, FUNCTION: tl.constexpr, BLOCK: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    tl.store(y_ptr + offsets, FUNCTION(tl.load(x_ptr + offsets)))


@triton.jit
def scalars(y_ptr, small, large, real, truth, pair, nothing):
    tl.store(y_ptr, small + large + real + truth + pair[0] * tl.load(pair[1]))


@triton.jit
def mixture(x):
    """Many of the operations of `triton.language`, each of which gives other instructions."""
    whole = (x * 100).to(tl.int32)
    y = tl.exp(x) + tl.log(tl.abs(x)) + tl.sqrt(tl.abs(x)) + tl.rsqrt(tl.abs(x)) + tl.sin(x)
    y += tl.erf(x) + tl.floor(x) + tl.where(x > 0, x, 0.1 * x) + tl.clamp(x, -0.5, 0.5)
    y += tl.cumsum(x, 0) + tl.sort(x) + tl.flip(x, 0) + tl.argmax(x, 0) + tl.min(x)
    y += whole // 7 + whole % 5 + tl.sum(whole) + tl.max(whole) + (whole.to(tl.int8) >> 1)
    return y + x.to(tl.float16) * x.to(tl.float16) + x.to(tl.bfloat16) + x.to(tl.float64) / 3


@triton.jit
def printed_sine(x):
    """Both the printing and the sine of a large number use local memory."""
    tl.device_print("x", x)
    return libdevice.sin(x)


@triton.jit
def hinted(x_ptr, y_ptr):
    offsets = tl.arange(0, 256)
    x = tl.load(x_ptr + offsets, eviction_policy="evict_last")
    tl.store(y_ptr + offsets, x.to(tl.float8e5).to(tl.float32), cache_modifier=".cs")


@triton.jit
def bump(x_ptr, total_ptr, BLOCK: tl.constexpr, REVERSE: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + (BLOCK - 1 - offsets if REVERSE else offsets))
    tl.store(x_ptr + offsets, x + 1)
    tl.store(total_ptr, tl.sum(x))


@triton.jit
def count(sum_ptr, count_ptr):
    tl.atomic_add(sum_ptr, 1.0)
    tl.store(count_ptr, tl.load(count_ptr) + 1)
    tl.atomic_add(sum_ptr, 1.0)


@triton.jit
def locked_sum(y_ptr, lock_ptr, begun_ptr):
    offsets, value = tl.arange(0, 128), tl.full((128,), 1.0, tl.float32)
    while tl.atomic_cas(lock_ptr, 0, 1) == 1:
        pass
    if tl.load(begun_ptr) == 0:
        tl.atomic_xchg(begun_ptr, 1)
    else:
        value += tl.load(y_ptr + offsets)
    tl.store(y_ptr + offsets, value)
    tl.debug_barrier()
    tl.atomic_xchg(lock_ptr, 0)


@triton.jit
def double_each(table_ptr, n, BLOCK: tl.constexpr):
    x_ptr = tl.load(table_ptr + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    double_all(x_ptr + tl.arange(0, BLOCK), tl.arange(0, BLOCK) < n)


@triton.jit
def double_all(pointers, inside):
    tl.store(pointers, 2 * tl.load(pointers, mask=inside), mask=inside)


def tuned(kernel, *blocks, **options):
    configs = [triton.Config({"BLOCK": block}) for block in blocks]
    return triton.autotune(configs, key=["n"], **options)(kernel)


def grid_for(n):
    return lambda meta: (triton.cdiv(n, meta["BLOCK"]),)
