"""Cases for attention. They give a kernel no memory in which to store the matrix of scores."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from grader.exercise.elementwise import ROUNDOFF
from grader.exercise.model import Case, Input, Output
from grader.lessons.common.cases import Arguments, summation_bound

HEAD_SIZE = 64
# A reference stores the matrix. Past this size, which only an estimate can run, there is none.
_MOST_SCORES = 2**24
# Fewer can be right by chance, in a kernel that mishandles a rising top.
_MANY_QUERIES = 16
Table = NDArray[np.float64]
Offsets = Callable[[int], NDArray[np.floating]]


def _attention(
    rng: np.random.Generator, heads: int, n: int, causal: bool = True, offsets: Offsets = np.zeros
) -> Arguments:
    """`offsets(n)` is added to the scores of the n keys, through one element of each vector."""
    q, k, v = rng.uniform(-2, 2, (3, heads, n, HEAD_SIZE)).astype(np.float32)
    if offsets(n).any():
        q[..., 5], k[..., 5] = np.sqrt(HEAD_SIZE), offsets(n)
    if heads * n * n > _MOST_SCORES:
        out = Output(np.broadcast_to(np.nan, q.shape))
    else:
        out = _attended(q.astype(np.float64), k.astype(np.float64), v.astype(np.float64), causal)
    sizes = {"heads": np.int32(heads), "n": np.int32(n), "causal": np.int32(causal)}
    return {"q": Input(q), "k": Input(k), "v": Input(v), "out": out, **sizes}


def _scores(q: Table, k: Table) -> Table:
    return np.asarray(q @ k.mT / np.sqrt(HEAD_SIZE))


def _weights(scores: Table, ahead: int) -> Table:
    """Query i uses the keys up to i + ahead."""
    seen = np.tri(scores.shape[-1], k=ahead, dtype=bool)
    return np.asarray(softmax(np.where(seen, scores, -np.inf), axis=-1))


def _attended(q: Table, k: Table, v: Table, causal: bool) -> Output:
    n = q.shape[1]
    scores, ahead = _scores(q, k), 0 if causal else n
    weights = _weights(scores, ahead)
    # An error in a score is a relative error in its weight, above and below the fraction line.
    # An exponential's error grows with its argument, and each key may rescale both sums.
    largest = _scores(np.abs(q), np.abs(k)).max(axis=-1, keepdims=True)
    relative = 2 * largest * (summation_bound(HEAD_SIZE) + 8 * ROUNDOFF) + summation_bound(8 * n)
    explain = partial(_other_attention, scores, v, ahead)
    return Output(weights @ v, relative * (weights @ np.abs(v)) + 1e-30, explain=explain)


def _other_attention(scores: Table, v: Table, ahead: int, got: NDArray[np.float32]) -> str:
    if not np.isfinite(got).all():
        if scores.max() < -100:
            return (
                "Every score here is far below zero, and if every exponential is 0 you get 0 / 0. "
                "What does top start from, and can a key that does not exist raise it?"
            )
        if np.abs(scores).max() > 100:
            return (
                "The exponential of a number above 88 overflows, and one below -104 gives 0. Is "
                "top always the largest score so far, among the keys that this query may use, and "
                "is it a float?"
            )
        return ""
    n, weights = scores.shape[-1], _weights(scores, ahead)
    close = np.isclose(got, weights @ v, rtol=0, atol=1e-4)
    if close.all():  # too near for a guess to tell
        return ""
    guesses: dict[str, Callable[[], Table]] = {
        "Each query also uses the keys after it, although causal is 1.": lambda: (
            _weights(scores, n) @ v
        ),
        "Each query uses only the keys up to its own, although causal is 0.": lambda: (
            _weights(scores, 0) @ v
        ),
        "Query i also uses key i + 1, which is in its future.": lambda: _weights(scores, 1) @ v,
        "The scores are not divided by 8, the square root of D.": lambda: (
            _weights(8 * scores, ahead) @ v
        ),
        "The scores are divided by 8 twice: `query` is already divided.": lambda: (
            _weights(scores / 8, ahead) @ v
        ),
        "The weighted sum is not divided by the total.": lambda: (
            weights / weights.max(axis=-1, keepdims=True) @ v
        ),
    }
    for text, guess in guesses.items():
        if np.allclose(got, guess(), rtol=0, atol=1e-4):
            return text
    if scores.max() < -100:
        return (
            "Every score here is far below zero. Does top start from minus infinity? If you give "
            "a hidden key a low score, only minus infinity is low enough."
        )
    right = int(close.all(axis=(0, 2)).argmin())
    if ahead == 0 and right >= _MANY_QUERIES:
        return (
            f"The first {right} queries are right. What changes when a query has more keys than "
            "that? With tiles, are top, total and weighted kept from one round to the next?"
        )
    if ahead == 0 and right:
        return (
            "Query 0, which has only one key, is right. Does each score start from 0, and use all "
            "64 elements of the right key? When top rises, do both total and weighted shrink, and "
            "is the new top kept for the next key?"
        )
    if ahead == 0:
        return (
            "Query 0 may use only key 0, so its output must be value 0. Does it use exactly that "
            "key? With tiles, row `j` holds key `start + j`, and that is what must be visible. "
            "A thread copies for the whole block, so only `n` may limit what it copies."
        )
    return "With no mask, a query uses each of the n keys once, and no others. Does yours?"


def _case(
    heads: int, n: int, *, causal: bool = True, note: str = "", offsets: Offsets = np.zeros
) -> Case:
    arguments = partial(_attention, causal=causal, offsets=offsets)
    mask = f"causal = {causal:d}"
    return Case({"heads": heads, "n": n}, arguments, f"{mask}, {note}" if note else mask)


BUDGETED = {"heads": 1, "n": 256}
ATTENTION_CASES = (
    _case(1, 1),
    _case(1, 5),
    _case(2, 7, causal=False),
    _case(1, 6, note="large scores", offsets=lambda n: np.full(n, 500.0)),
    _case(1, 9, causal=False, note="very negative scores", offsets=lambda n: np.full(n, -500.0)),
    _case(1, 4, note="huge scores", offsets=lambda n: np.full(n, 2.0**33)),  # past any int
    _case(1, 35, note="scores that rise steeply", offsets=lambda n: 120.0 * np.arange(n)),
    _case(1, 37, note="scores that fall steeply", offsets=lambda n: -20.0 * np.arange(n)),
    _case(33, 2),
    _case(1, 133, causal=False),
    _case(BUDGETED["heads"], BUDGETED["n"], causal=False),
    _case(4, 261),
)
