"""Cases, references and error bounds that several lessons use."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from grader.exercise.elementwise import ROUNDOFF, elementwise_cases
from grader.exercise.model import Argument

Arguments = Mapping[str, Argument]
#: For a slip: a wrong value in which the judge has found no pattern.
NO_PATTERN = r"Wrong: \d+ of \d+ elements\.$"


def summation_bound(terms: int) -> float:
    """The largest error of a float32 sum in any order, relative to the sum of absolute values."""
    return terms * ROUNDOFF / (1 - terms * ROUNDOFF)


def sigmoid_reference(x: NDArray[np.float64]) -> NDArray[np.float64]:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-x))


# The error of `__expf` is up to 2 + 1.2|x| units in the last place. The sigmoid's slope reduces
# that to about one roundoff, and the sum and a fast division add up to five more. The bound is
# absolute because the forms `0.5 + 0.5 tanh(x / 2)` and `1 - 1 / (1 + exp(x))` are right too.
# The error of half precision is 250 times this bound.
SIGMOID_TOLERANCE = 16 * ROUNDOFF
SIGMOID_CASES = elementwise_cases(sigmoid_reference, lambda x: SIGMOID_TOLERANCE, repeat=True)
