"""The vocabulary in which exercises are written."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from grader.cuda import cards
from grader.emulation.triton import presence
from grader.kinds import Kind


@dataclass(frozen=True, kw_only=True)
class Exercise:
    """What all exercises have. `hints` go from a nudge to nearly the answer.

    `slips` pairs a mistake with advice, which replaces the judge's general advice if the first
    finding is that mistake. A mistake is a finding's code, such as "race/shared" or "race/*", or a
    regular expression that occurs in its message.

    `device` is the simulated card that answers are judged on, whichever the notebook has chosen.
    An `optional` exercise is checked in the notebook, and is left out of a class's marks.
    """

    name: str
    title: str
    hints: tuple[str, ...]
    points: float = 1
    slips: tuple[tuple[str, str], ...] = ()
    device: str = cards.DEFAULT.name
    optional: bool = False

    @property
    def card(self) -> cards.Card:
        return cards.simulated(self.device, f"The `device` of {self.name}")

    @property
    def variables(self) -> tuple[str, ...]:
        """The notebook variables that hold the answer, in the order that `check` takes them."""
        raise NotImplementedError

    @property
    def obstacle(self) -> str:
        """Why no answer can be checked on this machine, and what to do; "" if one can."""
        return ""


@dataclass(frozen=True)
class Input:
    """An array that the kernel reads and must leave as it is.

    A `constant` one is not passed as an argument. It is copied to the start of the source's
    `__constant__` variable that has its name.
    """

    values: NDArray[Any]
    _: KW_ONLY
    constant: bool = False


@dataclass(frozen=True)
class Output:
    """An array that the kernel writes.

    `expected` is computed in float64 (or exactly, for integers) and has the array's shape.
    `tolerance` is the absolute error allowed, for all elements or for each. The array starts
    poisoned, unless `initial` gives it values. `explain(got)` may name a mistake that is special
    to the exercise, or return "".
    """

    expected: NDArray[Any]
    tolerance: ArrayLike = 0.0
    dtype: type[np.generic] | np.dtype[Any] = np.float32
    initial: ArrayLike | None = None
    explain: Callable[[NDArray[Any]], str] | None = None


Argument = Input | Output | np.generic | np.ndarray


def passed(arguments: Mapping[str, Argument]) -> dict[str, Argument]:
    """Those that the kernel or the host function is called with."""
    return {
        name: each
        for name, each in arguments.items()
        if not (isinstance(each, Input) and each.constant)
    }


@dataclass(frozen=True)
class Case:
    """One run of an answer.

    A launch function is called with the values of `sizes`. `arguments(rng, **sizes)` returns the
    arguments of the kernel or the host function, by name and in order. `note` says what is special
    about the values. A `large` case is timed where there is a GPU, and the simulator leaves
    it out if it is too much work. `spread` names the sizes over which
    threads are usually spread, if not all are.

    A `hidden` case is tried only in grading, and a student learns only the kind of mistake. Failing
    a case costs all the exercise's points, or only its `share` of them (from 0 to 1).

    A time is given with a rate in GB/s, unless `work` counts something else, as `(2e9, "FLOP")`
    or `(1e6, "keys")` do.
    """

    sizes: Mapping[str, int]
    arguments: Callable[..., Mapping[str, Argument]]
    note: str = ""
    large: bool = False
    spread: tuple[str, ...] = ()
    _: KW_ONLY
    hidden: bool = False
    share: float | None = None
    work: tuple[float, str] | None = None

    @property
    def elements(self) -> int:
        return math.prod(self.sizes[name] for name in self.spread or self.sizes)

    @property
    def label(self) -> str:
        sizes = [f"{name} = {value}" for name, value in self.sizes.items()]
        return ", ".join([*sizes, self.note] if self.note else sizes)


@dataclass(frozen=True, kw_only=True)
class Budget:
    """A limit on something that the simulator counts, in the case whose sizes are `sizes`.

    `measure` names a property of `grader.simulator.Counts`, which is summed over the launches.
    Going over it costs all the exercise's points, or only its `share` of them. So does staying
    under `least`, with which an exercise can demand something, such as `tensor_products`.
    """

    measure: str
    limit: float = math.inf
    least: float = 0
    sizes: Mapping[str, int]
    advice: str
    share: float | None = None


@dataclass(frozen=True, kw_only=True)
class CudaExercise(Exercise):
    """Answered by kernels, in CUDA C or in Triton, and by Python that launches them.

    Cases are tried in order, so list the smallest first. In an exercise `for_speed`, an answer
    must share the work of its largest case among many blocks.

    If no case is large enough to fill a GPU, give one that is as `timed`. `grader.check` runs it
    on a GPU after a pass, for the note on speed. It never changes the score.
    """

    cases: tuple[Case, ...]
    budgets: tuple[Budget, ...] = ()
    for_speed: bool = False
    timed: Case | None = None


@dataclass(frozen=True, kw_only=True)
class KernelExercise(CudaExercise):
    """Answered by one kernel in `<name>_source`, and a launch function in `<name>_launch`.

    `signature` is the kernel's, such as `"scale(const float* x, float* y, int n)"`.
    """

    signature: str

    @property
    def kernel(self) -> str:
        return self.signature.partition("(")[0].strip()

    @property
    def variables(self) -> tuple[str, ...]:
        return f"{self.name}_source", f"{self.name}_launch"


@dataclass(frozen=True, kw_only=True)
class HostExercise(CudaExercise):
    """Answered by any kernels in `<name>_source`, and a host function in `<name>_run`.

    The function is called as `run(module, *arguments)`. It gets each `Input` and `Output` of a case
    as a GPUArray, a NumPy scalar as a Python number, and a bare NumPy array as it is. It runs in
    the learner's process, which never has the real inputs. So the scalars, the bare arrays and all
    shapes must depend on the case's sizes alone.
    """

    @property
    def variables(self) -> tuple[str, ...]:
        return f"{self.name}_source", f"{self.name}_run"


@dataclass(frozen=True, kw_only=True)
class TritonExercise(CudaExercise):
    """Answered by a Triton kernel in `<name>_kernel`, and a host function in `<name>_run`.

    The function is called as `run(kernel, *arguments)`. It is as a `HostExercise`'s, but gets each
    `Input` and `Output` as a "cuda" tensor. Every configuration of an autotuned kernel must pass,
    and the kernel must have at least `configurations` of them. Its autotuner's key must hold each
    name in `key` that is a parameter of the kernel.
    """

    configurations: int = 1
    key: tuple[str, ...] = ()

    @property
    def variables(self) -> tuple[str, ...]:
        return f"{self.name}_kernel", f"{self.name}_run"

    @property
    def obstacle(self) -> str:
        return presence.why_missing()


class Mistake(Exception):
    """Raised by a trial to say what is wrong with an answer, without giving the right one away."""

    def __init__(
        self, message: str, *, kind: Kind = "wrong-value", advice: str = "", detail: str = ""
    ) -> None:
        super().__init__(message)
        self.message, self.kind, self.advice, self.detail = message, kind, advice, detail


@dataclass(frozen=True)
class Trial:
    """One use of a Python answer.

    `run(*answers)` executes in the learner's process and returns plain data: None, bools,
    numbers, strings, NumPy arrays, and lists and string-keyed dicts of these. Tuples arrive as
    lists. `verify(data)` may execute in another process, and raises `Mistake` if the data is
    wrong. Either may raise `Mistake`, but only `verify` can be trusted to. `hidden` and `share` are
    as for a `Case`.
    """

    label: str
    run: Callable[..., object]
    verify: Callable[[Any], None]
    _: KW_ONLY
    hidden: bool = False
    share: float | None = None


@dataclass(frozen=True, kw_only=True)
class PythonExercise(Exercise):
    """Answered by the Python objects named in `answers`; by default one, named as the exercise.

    `trials(rng)` is called once for running and once for verifying, with generators in the same
    state. It must draw all its randomness before it returns, and leave PyTorch and PyCUDA to
    `Trial.run`.
    """

    trials: Callable[[np.random.Generator], Iterable[Trial]]
    answers: tuple[str, ...] = ()

    @property
    def variables(self) -> tuple[str, ...]:
        return self.answers or (self.name,)


@dataclass(frozen=True)
class Criterion:
    """A line of a rubric: what a written answer must show, and what that earns."""

    text: str
    points: float


@dataclass(frozen=True, kw_only=True)
class WrittenQuestion(Exercise):
    """Answered in prose, and marked by hand with `grader mark`."""

    question: str
    rubric: tuple[Criterion, ...] = ()
    hints: tuple[str, ...] = ()

    @property
    def variables(self) -> tuple[str, ...]:
        return ()


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """A notebook and its exercises. `name` is the file's stem, such as `01_device_discovery`.

    `files` names the data files that travel with it, as paths from the notebook's folder.
    Neighbouring lessons with the same `part` are listed under that heading on the contents page.
    """

    name: str
    title: str
    exercises: tuple[Exercise, ...]
    files: tuple[str, ...] = ()
    part: str = ""

    @property
    def number(self) -> int:
        return int(self.name.partition("_")[0])

    @property
    def obstacle(self) -> str:
        """Why it cannot run on this machine, and what to do; "" if it can."""
        return next(filter(None, (each.obstacle for each in self.exercises)), "")

    @property
    def topic(self) -> str:
        """The name without its number. A lesson's package in `grader.lessons` has this name."""
        return self.name.partition("_")[2]


_Check = TypeVar("_Check", Case, Trial)


def in_turn(checks: Iterable[_Check]) -> tuple[_Check, ...]:
    """The order of trying them. Hidden ones come last, so no visible result can tell of them."""
    return tuple(sorted(checks, key=lambda each: (bool(each.hidden), each.share is not None)))


def checks_of(exercise: Exercise) -> tuple[Case | Trial, ...]:
    """Its cases, or one draw of its trials."""
    if isinstance(exercise, PythonExercise):
        return tuple(exercise.trials(np.random.default_rng(0)))
    return tuple(exercise.cases) if isinstance(exercise, CudaExercise) else ()


def has_hidden(exercise: Exercise) -> bool:
    return any(each.hidden for each in checks_of(exercise))
