"""Cases for kernels that read and write halves, and must compute in float32."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from grader.exercise.elementwise import ROUNDOFF, SIZES
from grader.exercise.model import Case, Input, Output
from grader.lessons.common.cases import Arguments, summation_bound

Exact = NDArray[np.float64]


def _rounded_once(expected: Exact, error: Exact) -> Output:
    """A result that has this error in float32, and is then rounded to the nearest half."""
    half_a_gap = 2.0**-11 * np.maximum(np.abs(expected) + error, 2.0**-14)
    explain = partial(_what_half_did, expected)
    return Output(expected, error + half_a_gap, np.float16, explain=explain)


def _what_half_did(expected: Exact, got: NDArray[np.float16]) -> str:
    if np.isnan(got[expected == 0]).any():
        return "The result should be 0 there. Does your formula divide by 0, or multiply 0 by inf?"
    if np.isinf(got).any():
        return "That is an overflow: a value on the way was a half, and passed 65,504."
    if ((got == 0) & (expected != 0) & (np.abs(expected) < 1e-3)).any():
        return "That is an underflow: a value on the way was a half, and became 0."
    if (np.abs(got - expected) <= 2.0**-8 * np.abs(expected)).all():
        return "That is close, but a value on the way was rounded to a half."
    return ""


def _points(
    rng: np.random.Generator, n: int, low: float = 0.5, high: float = 8, *, zeros: bool = False
) -> Arguments:
    x, y = (rng.uniform(low, high, (2, n)) * rng.choice([-1, 1], (2, n))).astype(np.float16)
    if zeros:
        x[::2], y[::3] = 0, 0
    exact = np.hypot(x, y, dtype=np.float64)
    # A fast square root, or a product with its reciprocal, is within this too.
    length = _rounded_once(exact, 16 * ROUNDOFF * exact)
    return {"x": Input(x), "y": Input(y), "length": length, "n": np.int32(n)}


LENGTH_CASES = (
    Case({"n": 1}, partial(_points, low=300, high=400), "large values"),
    Case({"n": 40}, partial(_points, low=300, high=46_000), "large values"),
    Case({"n": 40}, partial(_points, low=1e-6, high=1e-4), "tiny values"),
    Case({"n": 40}, partial(_points, zeros=True), "zeros"),
    *(Case({"n": n}, _points) for n in SIZES),
)


def _rows(rng: np.random.Generator, rows: int, cols: int, low: float, high: float) -> Arguments:
    """Each row has one sign, so that its sum grows. Its ends are large, so that they are missed."""
    x = rng.uniform(low, high, (rows, cols)) * rng.choice([-1, 1], (rows, 1))
    if 100 < cols < 10_000:
        x[:, [0, -1]] *= 20
    halves = x.astype(np.float16)
    exact = halves.mean(axis=1, dtype=np.float64)
    means = _rounded_once(exact, summation_bound(cols + 4) * np.abs(exact))
    return {"x": Input(halves), "means": means, "rows": np.int32(rows), "cols": np.int32(cols)}


def _mean_case(rows: int, cols: int, note: str = "", low: float = 1, high: float = 4) -> Case:
    arguments = partial(_rows, low=low, high=high)
    return Case({"rows": rows, "cols": cols}, arguments, note, spread=("rows",))


MEAN_CASES = (
    _mean_case(1, 1),
    _mean_case(40, 70, "large values", low=40_000, high=65_000),
    _mean_case(3, 7),
    _mean_case(5, 33),
    _mean_case(3, 70, "tiny values", low=1e-7, high=1e-6),
    _mean_case(70, 259),
    _mean_case(37, 2051),
    _mean_case(1030, 67),
    # A 32nd of a row is enough to stall a sum in half. The length is too large for a half, too.
    _mean_case(2, 200_003, "small values", low=0.13, high=0.24),
    _mean_case(66_003, 2),
)
