"""Lesson 16's cases. A host function gets only tensors, and reads the sizes from their shapes.

Triton compiles a kernel anew where a size is 1 or a multiple of 16, so few cases have such sizes.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from grader.exercise import elementwise
from grader.exercise.model import Case, Input, Output
from grader.lessons.common import softmax_cases
from grader.lessons.common.cases import (
    SIGMOID_CASES,
    SIGMOID_TOLERANCE,
    Arguments,
    sigmoid_reference,
    summation_bound,
)
from grader.lessons.common.product_cases import other_product

HALF_ROUNDOFF = 2.0**-11


def _tensors(arguments: Callable[..., Arguments], rng: np.random.Generator, **n: int) -> Arguments:
    made = arguments(rng, **n)
    return {name: each for name, each in made.items() if isinstance(each, Input | Output)}


def _sigmoid(values: elementwise.Values, rng: np.random.Generator, n: int) -> Arguments:
    x = values(rng, n)
    return {"x": Input(x), "y": Output(sigmoid_reference(x.astype(np.float64)), SIGMOID_TOLERANCE)}


WHOLE_BLOCKS = (
    *(Case({"n": n}, partial(_sigmoid, elementwise.ordinary)) for n in (64, 192, 1088)),
    Case({"n": 1024}, partial(_sigmoid, elementwise.wide), "extreme values"),
    Case({"n": 70_016}, partial(_sigmoid, elementwise.ordinary)),
)
ANY_LENGTH = tuple(replace(c, arguments=partial(_tensors, c.arguments)) for c in SIGMOID_CASES)


def _squares(rng: np.random.Generator, n: int) -> Arguments:
    """Halves and their squares add up exactly in any order, so one missing term shows."""
    x = rng.choice([-2, -1.5, -0.5, 0.5, 1.5, 2], n)
    total = Output(np.sum(x**2, keepdims=True), initial=0.0)
    return {"x": Input(x.astype(np.float32)), "total": total}


def _long_squares(rng: np.random.Generator, n: int) -> Arguments:
    """These squares need the range and all the digits of a float32."""
    x = rng.uniform(-1000, 1000, n).astype(np.float32)
    exact = np.array([np.sum(x.astype(np.float64) ** 2)])
    explain = partial(_if_overflowed, "Are the squares and their sum kept in float32?")
    total = Output(exact, summation_bound(n + 2) * exact, initial=0.0, explain=explain)
    return {"x": Input(x), "total": total}


def _if_overflowed(question: str, got: NDArray[np.floating]) -> str:
    return "" if np.isfinite(got).all() else question


SQUARES = (
    *(Case({"n": n}, _squares) for n in (1, 37, 1000, 1025, 4096)),
    Case({"n": 35}, _long_squares, "large values"),
    *(Case({"n": n}, _squares) for n in (70_001, 600_003)),
)


def _not_shares(x: NDArray[np.float32], got: NDArray[np.float32]) -> str:
    if 0 < (stored := int(np.isfinite(got).any(axis=0).sum())) < got.shape[1] and (
        np.isfinite(got[:, :stored]).all()
    ):
        return f"Only the first {stored} columns have a result. Does the block hold a whole row?"
    if not np.isfinite(got).all():
        if x.max() < -100:
            return "Every score is far below zero. Can a masked-off element be the row's maximum?"
        overflows = "The exponential of a score above 88 overflows. Is the maximum subtracted?"
        return overflows if x.max() > 100 else ""
    sums = got.sum(axis=1, dtype=np.float64)
    row = int(np.abs(sums - 1).argmax())
    if abs(sums[row] - 1) <= 1e-3:
        return ""
    question = " What do the masked-off elements add to the sum?" if 0 <= sums[row] < 1 else ""
    return f"Row {row} adds up to {sums[row]:.4g}, and should add up to 1.{question}"


def _hugely_negative(rng: np.random.Generator, rows: int, cols: int) -> NDArray[np.float64]:
    return -softmax_cases.huge(rng, rows, cols)


def _softmax_case(
    rows: int, cols: int, scores: softmax_cases.Scores = softmax_cases.mild, note: str = ""
) -> Case:
    arguments = partial(softmax_cases.softmax_arguments, explain=_not_shares, scores=scores)
    return Case({"rows": rows, "cols": cols}, partial(_tensors, arguments), note)


SOFTMAX = (
    _softmax_case(5, 7),
    _softmax_case(1, 1),
    _softmax_case(4, 7, softmax_cases.high, "large scores"),
    _softmax_case(4, 7, softmax_cases.low, "very negative scores"),
    _softmax_case(4, 7, softmax_cases.huge, "huge scores"),
    _softmax_case(4, 7, _hugely_negative, "huge negative scores"),
    _softmax_case(3, 64),
    _softmax_case(2051, 5),
    _softmax_case(2, 4099),
    _softmax_case(9, 1100, softmax_cases.spiked, "one score far above the rest"),
    _softmax_case(70, 1025),
)


def _whole_product(rng: np.random.Generator, m: int, k: int, n: int) -> Arguments:
    """Small whole numbers add up exactly, and half precision holds each up to 2,048."""
    a, b = (rng.choice([-3.0, -2.0, -1.0, 1.0, 2.0, 3.0], shape) for shape in ((m, k), (k, n)))
    exact = a @ b
    rounding = HALF_ROUNDOFF * np.abs(exact) * (np.abs(exact) > 2048)
    c = Output(exact, rounding, np.float16, explain=partial(other_product, a, b))
    return {"a": Input(a.astype(np.float16)), "b": Input(b.astype(np.float16)), "c": c}


def _long_sums(rng: np.random.Generator, m: int, k: int, n: int) -> Arguments:
    """All terms are positive, so a total that is kept in half precision drifts."""
    a, b = (rng.uniform(0.5, 2, shape).astype(np.float16) for shape in ((m, k), (k, n)))
    exact = a.astype(np.float64) @ b.astype(np.float64)
    # Tensor cores cut digits off, which costs up to twice as much as rounding.
    tolerance = (HALF_ROUNDOFF + 2 * summation_bound(k)) * exact
    c = Output(exact, tolerance, np.float16, explain=partial(_drifted, exact))
    return {"a": Input(a), "b": Input(b), "c": c}


def _cancelling(rng: np.random.Generator, m: int, k: int, n: int) -> Arguments:
    """A few terms add up to more than a half can hold, and later ones take that away exactly."""
    a, b = (rng.choice([-2.0, -1.0, 1.0, 2.0], shape) for shape in ((m, k), (k, n)))
    many = k // 2 - 1
    a[:, :many], b[:many] = rng.integers(128, 256, (m, many)), rng.integers(128, 256, (many, n))
    a[:, -many:], b[-many:] = a[:, :many], -b[:many]
    question = "A part of this sum is too large for a half. Is any part narrowed before the end?"
    c = Output(a @ b, dtype=np.float16, explain=partial(_if_overflowed, question))
    return {"a": Input(a.astype(np.float16)), "b": Input(b.astype(np.float16)), "c": c}


def _drifted(exact: NDArray[np.float64], got: NDArray[np.float16]) -> str:
    close = np.abs(got - exact).max() < 0.02 * exact.max()
    return "The errors are small. Is the total kept in float32 until the end?" if close else ""


def _product_case(m: int, k: int, n: int) -> Case:
    return Case({"m": m, "k": k, "n": n}, _whole_product, spread=("m", "n"))


# Each size in turn is longer than any tile.
TUNED_PRODUCTS = tuple(_product_case(*s) for s in ((7, 5, 6), (300, 70, 9), (9, 35, 300)))
PRODUCTS = (
    *TUNED_PRODUCTS,
    *(_product_case(*sizes) for sizes in ((1, 1, 1), (64, 64, 64), (51, 51, 51), (131, 20, 141))),
    Case({"m": 30, "k": 1100, "n": 27}, _long_sums, "long sums", spread=("m", "n")),
    Case({"m": 7, "k": 70, "n": 6}, _cancelling, "large terms that cancel", spread=("m", "n")),
)
