"""Holds the simulator's counts against an exercise's budgets."""

from collections.abc import Sequence

from grader.exercise.model import Budget, Case
from grader.judge import submission
from grader.judge.attempt import Attempt
from grader.judge.credit import Miss
from grader.judge.verdict import Finding
from grader.simulator import Counts

#: In an exercise for speed, the most of the work that one block may do.
MAX_BLOCK_SHARE = 1 / 3

_Counted = Sequence[tuple[Case, Counts]]
_WORDING = {
    "instructions": "the threads execute {} instructions in all",
    "longest_thread": "the longest thread executes {} instructions",
    "tensor_operations": "the tensor cores multiply {} pairs of tiles",
    "tensor_products": "the tensor cores do {} multiply-adds",
}


def missed_budgets(attempt: Attempt, counted: _Counted, *, right: bool) -> list[Miss]:
    """Up to the first that costs all the points. `right` is whether every case has passed."""
    exercise = attempt.exercise
    misses: list[Miss] = []
    for budget in exercise.budgets:
        if miss := _over(attempt, budget, counted, right=right and not misses):
            misses.append(miss)
            if miss.share is None:
                return misses
    if exercise.for_speed and (miss := _too_few_blocks(attempt, counted, right and not misses)):
        # It costs all the points that the budgets stand for.
        shares = [budget.share or 1 for budget in exercise.budgets] or [1]
        rest = sum(shares) - sum(each.share or 0 for each in misses)
        if rest > 1e-9:
            misses.append(Miss(miss.case, miss.findings, share=rest if rest < 1 else None))
    return misses


def _over(attempt: Attempt, budget: Budget, counted: _Counted, *, right: bool) -> Miss | None:
    measure, advice = budget.measure, budget.advice
    measured = [each for each in counted if each[0].sizes == budget.sizes]
    if not measured:
        message = "The kernel does too much work for its costs to be counted."
        return Miss("", (Finding("too-slow", message, advice=advice),), share=budget.share)
    case, counts = measured[0]
    if budget.least <= (spent := getattr(counts, measure)) <= budget.limit:
        return None
    by_line = {n: getattr(each, measure) for n, each in counts.by_line.items()}
    line = max(filter(by_line.get, by_line), key=by_line.__getitem__, default=None)
    wording = _WORDING.get(measure, f"the count of {measure.replace('_', ' ')} is {{}}")
    fact = wording.format(f"{round(spent, 2):,}")
    if spent < budget.least:
        message = _sentence(
            f"{fact}, and the task needs at least {round(budget.least, 2):,}", right
        )
        finding = Finding("too-slow", message, advice=advice, detail=measure)
        return Miss(case.label, (finding,), share=budget.share)
    if measure == "longest_thread" and counts.launches > 1:
        fact += f" (summed over {counts.launches} launches)"
    message = _sentence(f"{fact}, and the budget is {round(budget.limit, 2):,}", right)
    message += f" Line {line} has the most: {round(by_line[line], 2):,}." if line else ""
    excerpt = submission.excerpt(attempt.source, line)
    if measure == "local_requests" and any("printf" in text for _, text in excerpt):
        advice = "`printf` passes its values through local memory. Take it out."
    finding = Finding("too-slow", message, line, advice, excerpt, measure)
    return Miss(case.label, (finding,), share=budget.share)


def _too_few_blocks(attempt: Attempt, counted: _Counted, right: bool) -> Miss | None:
    """Counts alone would reward one block, which needs the fewest atomics and repeats no loads."""
    largest = max(attempt.exercise.cases, key=lambda case: case.elements)
    case, counts = max(counted, key=lambda each: each[0].elements)
    if counts.busiest_block_share <= MAX_BLOCK_SHARE:
        return None
    message = _sentence(f"one block does {counts.busiest_block_share:.0%} of the work", right)
    if case is not largest:
        message += f" With {largest.label}, it was too slow to simulate."
    advice = (
        "A block runs on one multiprocessor, and a GPU has dozens of them. "
        "How can the number of blocks grow with the data?"
    )
    return Miss(case.label, (Finding("too-slow", message, advice=advice, detail="blocks"),))


def _sentence(fact: str, right: bool) -> str:
    return f"The results are right, but {fact}." if right else f"{fact[0].upper()}{fact[1:]}."
