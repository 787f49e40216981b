"""Words for accesses that nothing orders, asynchronous copies included."""

import re

from grader.cuda import limits
from grader.cuda.source import blanked
from grader.simulator.faults.scene import VERBS, Fault, Scene
from grader.simulator.machine.state import Clue, Flag, Op, Space, Variant
from grader.simulator.provenance import pointers_behind

# A loop with no body, which can only be waiting for another thread.
_WAITS = re.compile(r"(?<![}\s])\s*\bwhile\s*\([^;{}]*\)\s*(;|\{\s*\})")


def race(s: Scene) -> Fault:
    event = s.event
    first = s.setup.name(event["other_thread"], event["other_block"])
    did = VERBS.get(s.other.op, ("", "atomically updated"))[1]
    also = VERBS.get(s.step.op, ("", "atomically updated"))[1]
    lines = sorted({s.other.line or 0, s.line or 0})
    heading = (
        f"Lines {lines[0]} and {lines[1]} race" if lines[1:] else f"{s.where} races with itself"
    )
    message = (
        f"{heading} on {s.array.name}. On line {s.other.line}, {first} {did} {s.element}; "
        f"on line {s.line}, {s.who} {also} it, and nothing decides which comes first."
    )
    mine, theirs = (pointers_behind(s.setup.kernel, step) for step in (s.step, s.other))
    if s.array.space == Space.GLOBAL and len(mine) == len(theirs) == 1 and mine != theirs:
        message += f" {theirs[0].name} and {mine[0].name} point into the same array."
    between_blocks = event["other_block"] != event["block"]
    if any(
        a.flags & Flag.COPIED and b.op == Op.LOAD for a, b in ((s.step, s.other), (s.other, s.step))
    ):
        advice = (
            "A wait covers only the thread's own copies. Is there a barrier between each thread's "
            "wait and the others' reads, and another before the next copy to the same place?"
        )
    elif between_blocks and s.step.flags & s.other.flags & Flag.INDIVISIBLE:
        advice = (
            "An atomic with the scope of a block, such as `atomicAdd_block`, is indivisible only "
            "for the threads of that block. Which threads update this element?"
        )
    elif s.step.opcode.startswith("wmma.store") and not lines[1:]:
        advice = (
            "A warp stores a whole tile. Does each warp have its own, and is the leading dimension "
            "the number of elements from one row to the next?"
        )
    elif s.step.op == s.other.op == Op.STORE and not lines[1:]:
        advice = (
            "Should both write this element? If each thread is to have its own, look at the index "
            "and its guard."
        )
    elif between_blocks and _hands_over(s):
        advice = (
            "Does one block pass a value to another, with a flag or a counter? Then the flag must "
            "be `volatile` or atomic, and a `__threadfence()` must come between writing the value "
            "and setting the flag. Are both there?"
        )
    elif between_blocks:
        advice = (
            "Blocks run in any order, and no barrier spans them. "
            "Should both touch this element at all? If so, what makes an update indivisible?"
        )
    elif event["other_thread"] // limits.WARP_SIZE == event["thread"] // limits.WARP_SIZE:
        advice = (
            "Even the threads of one warp need not run in step. "
            "Should both touch this element? If so, what makes one wait for the other?"
        )
    else:
        advice = "Should both threads touch this element? If so, what makes one wait for the other?"
    return Fault("race", message, s.line, advice, s.other.line, s.array.space)


def _hands_over(s: Scene) -> bool:
    """Whether a read races with a write, in a kernel that seems to signal."""
    if {s.step.op, s.other.op} != {Op.LOAD, Op.STORE}:
        return False
    code = blanked(s.setup.kernel.module.program.source)
    signals = _WAITS.search(code) or any(
        step.op == Op.FENCE or step.flags & Flag.TICKET for step in s.setup.kernel.listing.steps
    )
    return bool(signals)


def copy_in_flight(s: Scene) -> Fault:
    copier = "that thread" if s.neighbour == s.who else s.neighbour
    message = (
        f"{s.where} {s.does} {s.element} while a copy to it may still be under way, in {s.who}. "
        f"On line {s.other.line}, {copier} started the copy, and it has not waited for it."
    )
    return Fault("race", message, s.line, _about_the_copy(s), s.other.line, s.array.space)


def _about_the_copy(s: Scene) -> str:
    if s.event["clues"] & Clue.UNORDERED and s.step.op == Op.LOAD and _waits(s):
        return (
            f"No barrier lies between the two. If line {s.line} wants the earlier data, a barrier "
            "must come after it and before the copy. If it wants the new data, the copying thread "
            "must wait, and a barrier must follow."
        )
    advice = _why_in_flight(s)
    if s.step.op != Op.LOAD:
        return f"{advice} Should both write this element?"
    if _given_to_barrier(s):
        return advice
    return f"{advice} Other threads can read it only after a barrier that follows the wait."


def _waits(s: Scene) -> bool:
    """Whether the kernel has any wait for a copy."""
    steps = s.setup.kernel.listing.steps
    return any(step.variant in (Variant.WAIT, Variant.ARRIVED) for step in steps)


def _given_to_barrier(s: Scene) -> bool:
    return s.setup.kernel.listing.steps[s.event["wait_pc"]].variant == Variant.ARRIVE


def _why_in_flight(s: Scene) -> str:
    wait = s.setup.kernel.listing.steps[s.event["wait_pc"]]
    line = wait.kernel_line or wait.line
    if _given_to_barrier(s):
        return (
            f"Line {line} gives the copy to a barrier or a pipeline, and no thread has waited for "
            "that since. `__syncthreads()` does not wait for a copy."
        )
    if not _waits(s):
        return "This kernel never waits, and a barrier alone does not wait for a copy."
    if not s.event["wait_pc"]:
        return (
            "It has reached no wait since then, and a barrier alone does not wait for a copy. Does "
            "the wait come too late, or does the copy go to a stage that is still in use?"
        )
    if s.event["clues"] & Clue.UNCOMMITTED:
        return (
            f"The copy was not committed before the wait on line {line}, which covers only "
            "committed copies."
        )
    newest = "group" if wait.offset == 1 else f"{wait.offset} groups"
    return (
        f"The wait on line {line} leaves the newest {newest} pending, and this copy with "
        f"{'it' if wait.offset == 1 else 'them'}. Is that too many groups, or is this the wrong "
        "stage? A loop must commit on every pass, even when nothing is left to copy."
    )
