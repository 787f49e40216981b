"""Inputs and expected outputs for the kernels of lesson 13."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from grader.exercise.elementwise import ROUNDOFF
from grader.exercise.expect import within
from grader.exercise.model import Case, Input, Output
from grader.lessons.common.cases import Arguments, summation_bound

WINDOW = 32
AIR_PRESSURE = 101_325  # in pascals


def _sizes(rows: int, cols: int) -> dict[str, np.int32]:
    return {"rows": np.int32(rows), "cols": np.int32(cols)}


def _stretch(rng: np.random.Generator, n: int, factor: int) -> Arguments:
    x = rng.uniform(-1, 1, n).astype(np.float32)
    position = np.arange(n * factor) / factor
    # An answer may hold the position in a float. Its error is multiplied by a slope of up to 2.
    tolerance = 4 * ROUNDOFF * (position + 4)
    y = Output(np.interp(position, np.arange(n), x), tolerance, explain=partial(_steps, x, factor))
    return {"x": Input(x), "y": y, "n": np.int32(n), "factor": np.int32(factor)}


def _steps(x: NDArray[np.float32], factor: int, got: NDArray[np.float32]) -> str:
    if np.array_equal(got, np.repeat(x, factor)):
        return (
            "Each sample is still repeated, so `weight` is always 0. Print it. What are the types "
            "of the two numbers at the moment when they are divided?"
        )
    return ""


STRETCH_CASES = tuple(
    Case({"n": n, "factor": factor}, _stretch)
    for n, factor in ((1, 1), (3, 4), (9, 5), (37, 7), (257, 1), (2, 70_001), (70_001, 3))
)


def _spread(
    rng: np.random.Generator, rows: int, cols: int, mean: int = 1, apart: int = 0
) -> Arguments:
    means = mean + apart * rng.uniform(-1, 1, cols)
    x = (means + rng.uniform(1, 30, cols) * rng.normal(size=(rows, cols))).astype(np.float32)
    expected = x.std(axis=0, dtype=np.float64)
    # An error in the mean changes the standard deviation by no more than its own size.
    tolerance = summation_bound(rows + 8) * (np.abs(x).mean(axis=0, dtype=np.float64) + expected)
    y = Output(expected, tolerance, explain=partial(_spread_mistake, expected, rows, mean))
    return {"x": Input(x), "y": y, **_sizes(rows, cols)}


def _spread_mistake(
    expected: NDArray[np.float64], rows: int, mean: int, got: NDArray[np.float32]
) -> str:
    if rows == 1:  # every formula gives 0
        return ""
    formulas = {
        "These are the variances. Take the square root.": expected**2,
        "The sum of the squares is not divided by `rows`.": expected * np.sqrt(rows),
        "Divide by `rows`, as `x.std` does, and not by `rows - 1`.": (
            expected * np.sqrt(rows / (rows - 1))
        ),
    }
    for text, guess in formulas.items():
        if np.allclose(got, guess, rtol=1e-3):
            return text
    if mean != AIR_PRESSURE:
        return ""
    return (
        "These readings are near 100,000. If you square them, a float cannot hold the last digits, "
        "and hiding a negative variance does not bring them back. Can you square smaller numbers?"
    )


_pressures = partial(_spread, mean=AIR_PRESSURE)
SPREAD_CASES = (
    Case({"rows": 3, "cols": 11}, _spread),
    *(
        Case({"rows": rows, "cols": cols}, _pressures, "air pressures", spread=("cols",))
        for rows, cols in ((3, 32), (24, 257), (7, 70_001))
    ),
    Case({"rows": 5, "cols": 33}, partial(_spread, apart=200_000), "columns far apart"),
    Case({"rows": 1, "cols": 1}, _spread),
    Case({"rows": 100_003, "cols": 3}, _spread, spread=("cols",)),
)


def _add_bias(rng: np.random.Generator, rows: int, cols: int) -> Arguments:
    x, bias = (rng.normal(size=shape).astype(np.float32) for shape in ((rows, cols), cols))
    expected = x.astype(np.float64) + bias
    y = Output(expected, 2 * ROUNDOFF * np.abs(expected))
    return {"x": Input(x), "bias": Input(bias), "y": y, **_sizes(rows, cols)}


ADD_BIAS_CASES = tuple(
    Case({"rows": rows, "cols": cols}, _add_bias)
    for rows, cols in ((1, 1), (5, 10), (16, 32), (33, 17), (3, 70_001), (70_001, 3))
)


def _row_sums(rng: np.random.Generator, rows: int, cols: int) -> Arguments:
    """Whole numbers above zero, so that the sums are exact and a dropped element shows."""
    x = rng.integers(1, 10, (rows, cols)).astype(np.float32)
    return {"x": Input(x), "y": Output(x.sum(axis=1, dtype=np.float64)), **_sizes(rows, cols)}


ROW_SUMS_CASES = tuple(
    Case({"rows": rows, "cols": cols}, _row_sums)
    for rows, cols in ((1, 1), (2, 40), (8, 32), (9, 33), (300, 67), (3, 70_001), (66_003, 3))
)


def weighted_average(x: NDArray[np.float32]) -> NDArray[np.float64]:
    """Down each column, with a weight of 32 for this row, 31 for the one before, and so on."""
    total = np.zeros(x.shape)
    for age in range(min(WINDOW, len(x))):
        total[age:] += (WINDOW - age) * x[: len(x) - age].astype(np.float64)
    return total / sum(range(WINDOW + 1))


def _moving_average(rng: np.random.Generator, rows: int, cols: int) -> Arguments:
    """An `int` or a half cannot hold these fractions, but their sums are exact in any order."""
    x = (rng.integers(256, 25_600, (rows, cols)) / 256 * rng.choice([-1, 1], cols)).astype(
        np.float32
    )
    expected = weighted_average(x)
    tolerance = summation_bound(WINDOW + 4) * np.abs(expected)
    y = Output(expected, tolerance, explain=partial(_window_mistake, x, tolerance))
    return {"x": Input(x), "y": y, **_sizes(rows, cols)}


def _window_mistake(
    x: NDArray[np.float32], tolerance: NDArray[np.float64], got: NDArray[np.float32]
) -> str:
    newest = WINDOW / sum(range(WINDOW + 1))
    if len(x) > 2 and np.allclose(got[1:], newest * x[1:] + (1 - newest) * x[:-1]):
        return (
            "Every older place in the window holds the value of the row before. In which order "
            "must the values move, so that none is overwritten before it has moved?"
        )
    if np.allclose(got, weighted_average(np.trunc(x))):
        return "The values have lost their fractions. Is the window an array of floats?"
    row = int(within(got, weighted_average(x), tolerance).all(axis=1).argmin())
    if 0 < row <= WINDOW:
        return (
            f"Every row before row {row} is right, and there the first value has the age {row}. "
            "Where in the window is it then, and which weight does it get?"
        )
    return ""


BUDGETED_AVERAGE = {"rows": 70, "cols": 300}
MOVING_AVERAGE_CASES = tuple(
    Case({"rows": rows, "cols": cols}, _moving_average, spread=("cols",))
    for rows, cols in ((1, 1), (5, 7), (33, 2), (70, 300), (66_003, 1), (3, 70_001))
)
