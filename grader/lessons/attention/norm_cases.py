"""Cases for a layer norm. Any order of summation can pass them, if the variance does not cancel."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from grader.exercise.elementwise import ROUNDOFF
from grader.exercise.model import Case, Input, Output
from grader.lessons.common.cases import Arguments, summation_bound

EPSILON = 1e-5
LONGEST_KEPT_ROW = 4096
Table = NDArray[np.float64]


def _rows(
    rng: np.random.Generator, rows: int, cols: int, mean: float, spread: float, lowest: float
) -> Arguments:
    """Each row has its own mean and spread, so that no row can use another's."""
    means, spreads = rng.uniform(0.5, 2, (2, rows, 1))
    x = np.maximum(mean * means + spread * spreads * rng.uniform(-2, 2, (rows, cols)), lowest)
    weight, bias = rng.uniform(0.5, 2, (2, cols)) * rng.choice([-1, 1], (2, cols))
    inputs = {"x": x, "weight": weight, "bias": bias}
    rounded = {name: values.astype(np.float32) for name, values in inputs.items()}
    return {
        **{name: Input(values) for name, values in rounded.items()},
        "y": _normalised(*(values.astype(np.float64) for values in rounded.values())),
        "rows": np.int32(rows),
        "cols": np.int32(cols),
    }


def _normalised(x: Table, weight: Table, bias: Table) -> Output:
    deviation = np.sqrt(x.var(axis=1, keepdims=True) + EPSILON)
    z = (x - x.mean(axis=1, keepdims=True)) / deviation
    sums = summation_bound(x.shape[1] + 8)
    # An error in the mean moves every z by `shift`, and adds its square to their variance. The
    # one-pass form of Welford has an error of the first order there, so that is allowed.
    shift = sums * np.abs(x).mean(axis=1, keepdims=True) / deviation
    tolerance = np.abs(weight) * (shift + np.abs(z) * (sums + shift)) + 4 * ROUNDOFF * np.abs(bias)
    return Output(z * weight + bias, tolerance, explain=partial(_other_norm, x, weight, bias))


def _other_norm(x: Table, weight: Table, bias: Table, got: NDArray[np.float32]) -> str:
    mean, variance = x.mean(axis=1, keepdims=True), x.var(axis=1, keepdims=True)
    cols = x.shape[1]

    def norm(variance: Table) -> Table:
        return np.asarray((x - mean) / np.sqrt(variance + EPSILON))

    guesses: dict[str, Callable[[], Table]] = {
        "The weight and the bias are not applied.": lambda: norm(variance),
        "The bias is not added.": lambda: norm(variance) * weight,
        "The weight is not applied.": lambda: norm(variance) + bias,
        "The variance is divided by cols - 1. A layer norm divides by cols.": lambda: (
            norm(variance * cols / max(cols - 1, 1)) * weight + bias
        ),
        "The sum of the squares is not divided by cols.": lambda: (
            norm(variance * cols) * weight + bias
        ),
        "The row is divided by its variance, and not by the square root of that.": lambda: (
            (x - mean) / (variance + EPSILON) * weight + bias
        ),
        "The row is multiplied by the square root. `rsqrtf` already gives 1 over it.": lambda: (
            norm(variance) * (variance + EPSILON) * weight + bias
        ),
        "Each thread uses only its own sum of squares. What adds up those of the block?": lambda: (
            norm((x - mean) ** 2 / cols) * weight + bias
        ),
        "The variance includes only the elements that are not 0. A row may contain zeros, so "
        "only `j` can tell where it ends.": lambda: (
            norm(((x - mean) ** 2 * (x != 0)).mean(axis=1, keepdims=True)) * weight + bias
        ),
    }
    stored = int(np.isfinite(got).any(axis=0).sum())
    if 0 < stored < cols and np.isfinite(got).all(axis=0).sum() == stored:
        return "Some columns have no result. Does every pass go through the columns of the first?"
    # A guess can equal the right formula, as that about zeros does in a row that has none.
    right = np.isclose(got, norm(variance) * weight + bias, rtol=1e-4, atol=1e-4)
    for text, guess in guesses.items():
        if not right.all() and np.allclose(got, guess(), rtol=1e-4, atol=1e-4):
            return text
    # If m columns too many each add mean squared to the sum, every row gives the same whole m.
    with np.errstate(all="ignore"):
        scale = ((got - bias) * weight * (x - mean)).sum(1) / ((weight * (x - mean)) ** 2).sum(1)
        extra = (scale**-2 - variance[:, 0] - EPSILON) * cols / mean[:, 0] ** 2
    if len(x) > 1 and extra.min() > 0.9 and np.allclose(extra, extra[0], rtol=0.01):
        return "The variance is too large: it includes zeros from past the end of the row."
    if len(x) > 1 and right[0].all() and not right[1:].any():
        return "Only row 0 is right. `x` points to row 0, and `in` to this block's row."
    if mean.min() > 100:
        return (
            "These rows have a large mean and a small variance. Do you subtract the mean from "
            "each element before you square it?"
        )
    if variance.max() < 100 * EPSILON:
        return "The variance is 0 or tiny here. Is 1e-5f added to it, inside the square root?"
    return ""


def _case(
    rows: int,
    cols: int,
    note: str = "",
    mean: float = 20,
    spread: float = 10,
    lowest: float = -np.inf,
) -> Case:
    arguments = partial(_rows, mean=mean, spread=spread, lowest=lowest)
    return Case({"rows": rows, "cols": cols}, arguments, note)


BUDGETED = {"rows": 9, "cols": LONGEST_KEPT_ROW}
SHORT_ROW_CASES = (
    *(_case(*shape) for shape in ((5, 7), (3, 33), (1, 1))),
    _case(4, 12, "a tiny variance", mean=0.002, spread=0.002),
    _case(8, 11, "a large mean", mean=5000, spread=1),
    _case(6, 13, "many zeros", mean=0, lowest=0),
    *(_case(*shape) for shape in ((35, 2), (7, 128), (2, 513), (3, 1030), (2, 4095))),
    _case(BUDGETED["rows"], BUDGETED["cols"]),
    _case(1100, 67),
)
LONG_ROW_CASE = _case(2, 70_001)
LARGE_CASE = replace(_case(1027, 4093), large=True)
