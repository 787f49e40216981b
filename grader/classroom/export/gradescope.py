"""The zip that configures a Gradescope autograder. `autograder` is what runs there."""

import json
import re
from collections.abc import Iterator, Sequence
from importlib import resources

from grader.classroom.export.autograder import COURSE, SETTINGS, VERSION, written_points
from grader.classroom.export.wheel import student_wheel, zipped
from grader.classroom.extract.notebook import as_typed
from grader.classroom.handout import Handout
from grader.course.instructor_folder import EXERCISES, NOTEBOOKS
from grader.display.text import points
from grader.exercise.model import (
    Exercise,
    HostExercise,
    KernelExercise,
    TritonExercise,
    WrittenQuestion,
)
from grader.judge.cases import SIMULATED_ELEMENTS

DEFAULT_MB = 768
# From the peaks of the bootcamp's lessons, each also run in order, with some room to spare.
_GRADER_MB, _TORCH_MB, _TRITON_MB = 400, 300, 300
_BYTES_AN_ELEMENT = {KernelExercise: 44, HostExercise: 60, TritonExercise: 60}


def autograder_zip(handouts: Sequence[Handout], *, seed: int, seconds: int) -> bytes:
    scripts = resources.files(__package__) / "scripts"
    # Reading as text undoes the line ends of a checkout on Windows, which bash would refuse.
    texts = {name: (scripts / name).read_text("utf-8") for name in ("setup.sh", "run_autograder")}
    lessons = [handout.name for handout in handouts]
    settings = {"version": VERSION, "lessons": lessons, "seed": seed, "seconds": seconds}
    texts[SETTINGS] = json.dumps(settings, indent=1) + "\n"
    for handout in handouts:
        if handout.source.definition:
            texts[f"{COURSE}/{EXERCISES}/{handout.name}.py"] = handout.source.definition
            texts[f"{COURSE}/{NOTEBOOKS}/{handout.name}.ipynb"] = _notebook(handout)
    name, wheel = student_wheel()
    texts["requirements.txt"] = f"./{name}{'[triton]' if _needs_triton(handouts) else ''}\n"
    return zipped({path: text.encode() for path, text in texts.items()} | {name: wheel})


def settings_to_make(handouts: Sequence[Handout]) -> Iterator[str]:
    """What the instructor must set in Gradescope."""
    exercises = _exercises(handouts)
    automatic = sum(each.points for each in exercises) - written_points(exercises)
    yield f"In Gradescope, set the autograder's points to {round(automatic, 2):g}."
    needed, offered = memory_mb(handouts), DEFAULT_MB
    while offered < needed:
        offered *= 2
    if offered > DEFAULT_MB:
        yield (
            f"Under Settings > Autograder Settings, choose {offered / 1024:g} GB of memory or "
            f"more. Grading needs about {needed} MB, and would be killed at the default "
            f"{DEFAULT_MB} MB."
        )
    if written := [each for each in exercises if isinstance(each, WrittenQuestion)]:
        listed = ", ".join(f"{each.name} ({points(each.points)})" for each in written)
        yield f"Enable manual grading, and add these questions under Edit Outline: {listed}."


def memory_mb(handouts: Sequence[Handout]) -> int:
    """An estimate. PyTorch stays loaded once a lesson has used it."""
    largest = max(map(_case_bytes, _exercises(handouts)), default=0)
    torch = any(re.search(r"\b(import|from) torch\b", c) for h in handouts for c in h.cells)
    libraries = _TORCH_MB * torch + _TRITON_MB * _needs_triton(handouts)
    return int(round(_GRADER_MB + libraries + largest / 2**20, -1))


def _exercises(handouts: Sequence[Handout]) -> list[Exercise]:
    return [each for handout in handouts for each in handout.source.load().exercises]


def _needs_triton(handouts: Sequence[Handout]) -> bool:
    return any(isinstance(each, TritonExercise) for each in _exercises(handouts))


def _case_bytes(exercise: Exercise) -> int:
    """A host function makes arrays of its own, besides those of the case."""
    sizes = [case.elements for case in getattr(exercise, "cases", ())]
    largest = max((size for size in sizes if size <= SIMULATED_ELEMENTS), default=0)
    return largest * _BYTES_AN_ELEMENT.get(type(exercise), 0)


def _notebook(handout: Handout) -> str:
    """With its text, by which written answers are found."""
    from nbformat import v4

    cells = [
        (v4.new_code_cell if cell.is_code else v4.new_markdown_cell)(cell.source)
        for cell in handout.all_cells or as_typed(handout.cells)
    ]
    return str(v4.writes(v4.new_notebook(cells=cells)))
