"""Says what a launch did that is legal, but does not work on every GPU."""

import re

import numpy as np

from grader.cuda import cards
from grader.cuda.ptx import NEWER, remarks
from grader.simulator.assemble import Setup
from grader.simulator.machine.state import Op, Trouble

#: How the note on an early `return` begins.
RETURNED = "Some threads return before the barrier"
#: In the note on a source that the simulated card could not compile.
NEWER_ONLY = "uses something that only newer GPUs have"
_AMPERE = re.compile(r"bf16|tf32|f64|m16n8k(16|32)")  # products that a T4 lacks


def notes_of(setup: Setup) -> tuple[str, ...]:
    """They name no thread or size, so that each launch of a kernel gives the same words."""
    notes = []
    card = cards.current()
    if place := _needs_newer_gpu(setup, card.capability):
        name = "Colab's T4" if card is cards.T4 else f"an {card.name}"
        notes.append(
            f"{place} {NEWER_ONLY}. It does not compile for compute "
            f"capability {card.capability[0]}.{card.capability[1]}, so it would not run on {name}."
        )
    if line := barrier_after_return(setup):
        notes.append(
            f"{RETURNED} on line {line}. That is legal on Volta (2017) "
            "and later GPUs, where a barrier waits only for the threads that have not exited. "
            "On older GPUs it is undefined."
        )
    return tuple(notes)


def barrier_after_return(setup: Setup) -> int | None:
    """The first line with a barrier that was passed after some of its block had returned."""
    passed = np.flatnonzero(setup.code["reported"] >> Trouble.RETURNED_EARLY & 1)
    return min(filter(None, (setup.kernel.listing.steps[pc].line for pc in passed)), default=None)


def _needs_newer_gpu(setup: Setup, capability: tuple[int, int]) -> str | None:
    """Where, if it does. clang has no assembler to refuse `__reduce_add_sync` for a T4."""
    program = setup.kernel.module.program
    newer = program.capability > capability
    lines = [words[-1] for words in remarks(program.ptx, NEWER)] if newer else []
    if capability < (8, 0):
        rare = np.flatnonzero(np.isin(setup.code["op"], (Op.REDUCE, Op.COPY, Op.WHOLE_WARP)))
        steps = (setup.kernel.listing.steps[pc] for pc in rare)
        lines += [
            str(step.line)
            for step in steps
            if step.line and (step.op != Op.WHOLE_WARP or _AMPERE.search(step.opcode))
        ]
    if lines:
        return f"Line {lines[0]}"
    return "The source" if newer else None
