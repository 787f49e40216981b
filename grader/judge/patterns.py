"""Names the pattern in an output that is wrong or not all written."""

from collections.abc import Callable

import numpy as np

from grader.cuda.shape import Shape
from grader.exercise.expect import within
from grader.judge.outputs import Comparison
from grader.judge.verdict import Finding

#: What is seen, and what to think about.
Pattern = tuple[str, str] | None
#: Fewer elements than this fit many patterns by chance.
ENOUGH = 4


def describe(c: Comparison, shape: Shape, *, guess: bool = True) -> list[Finding]:
    """Findings for the elements that are wrong, and for those never written.

    Without `guess` they say what is there, and nothing of its cause.
    """
    findings = []
    if c.unwritten.any():
        detail, seen, advice = _gap(c, shape)
        findings.append(
            Finding("unwritten-output", seen, advice=advice if guess else "", detail=detail)
        )
    if c.wrong.any():
        first = tuple(int(i) for i in np.argwhere(c.wrong)[0])
        message = f"{_element(c.name, first)} is {_number(c.got[first], 8)}, but should be "
        message += _number(c.output.expected[first], 8, whole=c.got.dtype.kind in "iu")
        inputs = _aligned_inputs(c).items()
        given = [f"{_element(n, first)} = {_number(v[first], 6)}" for n, v in inputs]
        message += f", for {' and '.join(given)}." if given else "."
        if c.got.size > 1:
            message += f" Wrong: {c.wrong.sum()} of {c.got.size} elements."
        with np.errstate(all="ignore"):
            found = ((name, test(c, shape)) for name, test in _PATTERNS.items() if guess)
            detail, (seen, advice) = next(((n, p) for n, p in found if p), ("", ("", "")))
        finding = Finding("wrong-value", f"{message} {seen}".strip(), advice=advice, detail=detail)
        findings.insert(0 if c.wrong.sum() > c.unwritten.sum() else len(findings), finding)
    return findings


def _number(value: np.generic, digits: int, *, whole: bool = False) -> str:
    """An integer in full, and a float rounded to so many digits."""
    return str(int(value.item())) if whole or value.dtype.kind in "iu" else f"{value:.{digits}g}"


def _element(name: str, index: tuple[int, ...]) -> str:
    return name + "".join(f"[{i}]" for i in index)


def _aligned_inputs(c: Comparison) -> dict[str, np.ndarray]:
    """The inputs of an elementwise kernel."""
    return {n: v for n, v in c.inputs.items() if v.shape == c.got.shape and v.ndim == 1}


def _gap(c: Comparison, shape: Shape) -> tuple[str, str, str]:
    """The detail of the finding's code, what is seen, and what to think about."""
    missing, size, name = int(c.unwritten.sum()), c.got.size, c.name
    launched = f"You launched {shape.blocks} x {shape.block_threads} = {shape.threads} threads."
    if missing == size:
        return (
            "all",
            f"Nothing writes {name}.",
            "Does the result get stored, and can the guard be true?",
        )
    written = np.argwhere(~c.unwritten)
    low, high = written.min(0), written.max(0) + 1
    if np.prod(high - low) == len(written) and not low.any():
        if c.got.ndim == 2:
            seen = (
                f"Only the top left {high[0]} x {high[1]} elements of {name} are written; "
                f"it has {c.got.shape[0]} x {c.got.shape[1]}."
            )
            if high[0] == shape.blocks and high[1] == c.got.shape[1]:
                grid = f"The grid has {shape.blocks} blocks, and each writes one row."
                return "top-left", seen, f"{grid} Which block should write row {high[0]}?"
            reach = [a * b for a, b in zip(shape.grid, shape.block, strict=True)]
            spans = f"The grid spans {reach[0]} threads in x and {reach[1]} in y."
            fits = (np.sort(reach[:2]) >= np.sort(c.got.shape)).all()
            return (
                "top-left",
                seen,
                f"{spans} {'Which is which?' if fits else 'Is that enough for each size?'}",
            )
        if len(written) == shape.block_threads and shape.threads >= size:
            seen = f"Only the first block's share of {name} is written: {len(written)} of {size}."
            return (
                "first-block",
                seen,
                "Every block does the same elements. What tells the blocks apart?",
            )
        last = "the last element" if missing == 1 else f"the last {missing} elements"
        seen = f"The tail is missing: nothing writes {last} of {name}, from {name}[{high[0]}] on."
        if len(written) == shape.block_threads == shape.threads:
            seen += " Only the first block's share is there."
        advice = f"{launched} Which of them should write {name}[{high[0]}]?"
        if shape.threads >= size and len(written) > shape.block_threads:
            advice += " Does each get an index of its own, and does the guard allow it?"
        return "tail", seen, advice
    first = _element(name, tuple(int(i) for i in np.argwhere(c.unwritten)[0]))
    seen = f"Nothing writes {missing} of the {size} elements of {name}, the first being {first}."
    steps = np.unique(np.diff(np.flatnonzero(~c.unwritten)))
    if len(written) >= ENOUGH and len(steps) == 1 and steps[0] > 1:
        seen += f" Only one element in every {steps[0]} is written."
    return "gaps", seen, f"{launched} Which of them should write {first}?"


def _own(c: Comparison, shape: Shape) -> Pattern:
    seen = c.output.explain(c.got) if c.output.explain else ""
    return (seen, "") if seen else None


def _matches(c: Comparison, candidate: np.ndarray, slack: float = 1) -> bool:
    """Is all that was written what `candidate` holds?"""
    written = ~c.unwritten
    close = within(c.got, candidate, slack * np.max(c.output.tolerance))
    return bool(written.sum() >= ENOUGH and close[written].all())


def _not_finite(c: Comparison, shape: Shape) -> Pattern:
    if np.isfinite(c.got[c.wrong]).any():
        return None
    what = "NaN" if np.isnan(c.got[c.wrong]).any() else "infinite"
    for name, values in _aligned_inputs(c).items():
        if (least := np.abs(values[c.wrong]).min()) > 20:
            return (
                f"The result is {what} for large inputs (|{name}| of {least:.3g} and more).",
                "A float overflows to infinity above 3.4e38 (a double above 1.8e308), and "
                "infinity / infinity is NaN. Which part of your formula grows that large?",
            )
    return f"Every wrong element is {what}.", "Can anything overflow, or be divided by zero?"


def _unchanged(c: Comparison, shape: Shape) -> Pattern:
    for name, values in c.inputs.items():
        if values.size == c.got.size and _matches(c, values.reshape(c.got.shape)):
            return f"{c.name} is a plain copy of {name}.", ""
    return None


def _constant(c: Comparison, shape: Shape) -> Pattern:
    values = c.got[~c.unwritten]
    if values.size >= ENOUGH and (values == values[0]).all():
        advice = "Does the result depend on the thread's index at all?"
        if values[0] == 0:
            advice = (
                "Does every loop run at least once? Is a fraction kept in an `int`, or are two "
                "ints divided? In C, 1 / 2 is 0."
            )
        return f"Every element is {_number(values[0], 7)}.", advice
    return None


def _scaled(c: Comparison, shape: Shape) -> Pattern:
    expected, got = c.output.expected, c.got
    largest = np.unravel_index(np.argmax(np.abs(expected) * ~c.unwritten), got.shape)
    factor, offset = got[largest] / expected[largest], got[largest] - expected[largest]
    if abs(factor - 1) > 1e-3 and _matches(c, expected * factor, 4 * abs(factor) + 4):
        names = {-1.0: "has the wrong sign", 2.0: "is twice too large", 0.5: "is half as large"}
        how = names.get(round(float(factor), 4), f"is {factor:.5g} times the right one")
        return f"Every value {how}: a constant factor.", "Where could that factor come from?"
    if abs(offset) > 1e-3 and _matches(c, expected + offset, 8):
        return f"Every value is off by the same {offset:+.5g}.", "Where could that term come from?"
    if _matches(c, 1 - expected, 2):
        return "Every value is 1 minus the right one.", "Is a sign the wrong way round?"
    return None


def _misplaced(c: Comparison, shape: Shape) -> Pattern:
    expected = c.output.expected
    if _matches(c, expected):  # each is near its own value, though not within its own tolerance
        return None
    if expected.ndim == 2 and _matches(c, expected.T.reshape(expected.shape)):
        return "The result is transposed.", "Element (row, column) is at row * width + column."
    for shift in (1, -1):
        close = within(c.got, np.roll(expected, shift), np.max(c.output.tolerance)).ravel()[1:-1]
        if close.size >= ENOUGH and close.all():
            return "The values are right, but one place out.", "Indices start at 0."
    ordered = np.sort(c.got, axis=None), np.sort(expected, axis=None)
    if c.got.size >= ENOUGH and within(*ordered, np.max(c.output.tolerance)).all():
        return "The values are right, but in the wrong places.", "How long is a row of each array?"
    return None


def _truncated(c: Comparison, shape: Shape) -> Pattern:
    values = c.got[c.wrong]
    if c.got.dtype.kind == "f" and c.wrong.mean() > 0.5 and values.size >= ENOUGH:
        whole = (values == np.round(values)).all() and (c.output.expected % 1).any()
        if whole:
            return "All are whole numbers.", "Does a value pass through an `int` on its way?"
    return None


def _one_part(c: Comparison, shape: Shape) -> Pattern:
    wrong = np.flatnonzero(c.wrong)
    if c.got.ndim != 1 or wrong[0] < ENOUGH or len(wrong) < 0.9 * (c.got.size - wrong[0]):
        return None
    if wrong[0] == shape.block_threads:
        return "Only the first block is right.", "Does every index take the block into account?"
    return f"All before {c.name}[{wrong[0]}] is right, and the tail is wrong.", ""


def _by_input(c: Comparison, shape: Shape) -> Pattern:
    right = ~c.wrong & ~c.unwritten
    for name, values in _aligned_inputs(c).items():
        if min(right.sum(), c.wrong.sum()) < ENOUGH:
            return None
        for word, side in (("negative", values < 0), ("positive", values > 0)):
            if side[c.wrong].all() and c.wrong.sum() >= 2 * ENOUGH:
                return f"Only {word} values of {name} go wrong.", ""
        least = np.abs(values[c.wrong]).min()
        if (np.abs(values) < least).sum() >= max(ENOUGH, 5 * c.got.size / c.wrong.sum()):
            return (
                f"It is right only near zero, for |{name}| below {least:.3g}.",
                "Does your formula hold for every input?",
            )
    return None


def _drifting(c: Comparison, shape: Shape) -> Pattern:
    """As with a series, which is not right even near zero, but is far closer there."""
    for name, values in _aligned_inputs(c).items():
        errors = np.abs(c.got - c.output.expected)[np.argsort(np.abs(values))]
        tenth = errors.size // 10
        if tenth >= 3 and errors[-3 * tenth :].min() > max(0.02, 100 * np.median(errors[:tenth])):
            return (
                f"It is close only near zero, and the error grows with |{name}|.",
                "Does your formula hold for every input?",
            )
    return None


def _imprecise(c: Comparison, shape: Shape) -> Pattern:
    if c.unwritten.any():  # then some terms are more likely to be missing too
        return None
    error = np.abs(c.got - c.output.expected)[c.wrong].max()
    if not error < 0.02 * np.abs(c.output.expected).max() or not np.any(c.output.tolerance):
        return None
    rounding = "float32 rounding" if np.dtype(c.output.dtype).itemsize > 2 else "rounding"
    return (
        f"The errors are small ({error:.1g} at most), but more than {rounding} explains.",
        "Is there an approximation, a rounded constant or a narrower type on the way?",
    )


# The first that fits wins. The keys are details of the finding's code.
_PATTERNS: dict[str, Callable[[Comparison, Shape], Pattern]] = {
    "explained": _own,
    "not-finite": _not_finite,
    "copy": _unchanged,
    "constant": _constant,
    "scaled": _scaled,
    "misplaced": _misplaced,
    "truncated": _truncated,
    "one-part": _one_part,
    "by-input": _by_input,
    "drifting": _drifting,
    "imprecise": _imprecise,
}
