"""Trials for the PyTorch function of lesson 13. Its calls are counted, and not timed."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from grader.exercise.expect import expect_equal
from grader.exercise.model import Mistake, Trial
from grader.lessons.common.torch_trials import Answer, safe_and_repeatable

#: A right answer makes about five. A loop over a large trial's images makes hundreds.
MAX_CALLS = 50


def count_right_trials(rng: np.random.Generator) -> Iterator[Trial]:
    # 23 / 37 in float32, times 37, is just under 23. A half has no odd number above 2,048.
    counts = ((1, 1), (37, 23), (600, int(rng.integers(300, 500))), (5, 0), (3001, 2069))
    return iter([_trial(rng, n, right) for n, right in counts])


def _trial(rng: np.random.Generator, n: int, right: int) -> Trial:
    # Scores are whole numbers, plus a different fraction for each class. So they never tie.
    images = np.c_[rng.integers(0, 4, (n, 7)), np.ones(n)]
    weights = np.r_[rng.integers(-3, 4, (7, 10)), [np.arange(10) / 16]]
    predicted = (images @ weights).argmax(axis=1)
    labels = (predicted + (rng.permutation(n) >= right) * rng.integers(1, 10, n)) % 10

    def run(answer: Answer) -> dict[str, Any]:
        import torch

        from grader.lessons.debugging.call_guard import CallCounter

        floats = [torch.tensor(a, dtype=torch.float32, device="cuda") for a in (images, weights)]
        labels_gpu = torch.tensor(labels, device="cuda")
        with safe_and_repeatable(), CallCounter() as counter:
            result = answer(*floats, labels_gpu)
        if not isinstance(result, int | np.integer):
            raise Mistake(
                f"The result is of type {type(result).__name__}, and should be an int.",
                kind="wrong-type",
                advice="`.item()` turns a tensor of one element into a Python number. That is an "
                "int only if the tensor holds integers.",
            )
        return {"result": int(result), "calls": dict(counter.calls), "copied": counter.copied}

    def verify(facts: dict[str, Any]) -> None:
        if n > 5 and abs(facts["result"] - right) == 1:
            raise Mistake(
                f"The result is {facts['result']}, and should be {right}.",
                advice="Does the count pass through a float, such as a mean? A float is rounded, "
                "and `int` cuts its fraction off. Count in integers.",
            )
        expect_equal(facts["result"], right, "The result")
        calls = facts["calls"]
        if sum(calls.values()) > MAX_CALLS:
            most = max(calls, key=calls.get)
            raise Mistake(
                f"The result is right, but it takes {sum(calls.values()):,} calls to PyTorch, and "
                f"the budget is {MAX_CALLS}. Of these, {calls[most]:,} are to `{most}`.",
                kind="too-slow",
                advice="Something goes through the images one by one, in Python. Which single "
                "call does that work for the whole tensor?",
            )
        if n > MAX_CALLS and facts["copied"] >= n:
            raise Mistake(
                f"The result is right, but {facts['copied']:,} values are copied to the host.",
                kind="too-slow",
                advice="Count on the GPU, and copy only the count.",
            )

    return Trial(f"{n} image{'s' * (n > 1)}", run, verify)
