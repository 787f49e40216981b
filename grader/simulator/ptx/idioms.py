"""Marks runs of steps that look like faults one by one, but are right together."""

from collections.abc import Sequence

from grader.simulator.machine.state import DISCARD, NOTHING, Flag, Op, Variant
from grader.simulator.ptx.listing import Step

#: How many steps ahead an atomic's result is followed, and the store of a bit field looked for.
TICKET_REACH, BIT_FIELD_REACH = 200, 8


def mark(steps: Sequence[Step]) -> None:
    fenced = any(step.op == Op.FENCE for step in steps)
    read = {slot for s in steps for slot in (s.a, s.b, s.c, s.e, *s.values)}
    for pc, step in enumerate(steps):
        if step.op == Op.ATOMIC and step.d not in read:
            step.flags &= ~Flag.POLLS  # the thread learns nothing from it
        elif step.op == Op.ATOMIC and _is_ticket(step, steps[pc + 1 : pc + TICKET_REACH], fenced):
            step.flags |= Flag.TICKET
        elif step.op == Op.LOAD or step.variant == Variant.MOVE:
            _mark_bit_field(step, steps[pc + 1 : pc + BIT_FIELD_REACH])
    if fenced and not _may_wait(steps):
        for step in steps:
            step.flags &= ~int(Flag.POLLS)


def _may_wait(steps: Sequence[Step]) -> bool:
    """Whether a value that is polled can be tested. If none can, a fence orders nothing."""
    if any(step.flags & Flag.INDIVISIBLE for step in steps):
        return True
    readers: dict[int, list[Step]] = {}
    for step in steps:
        for slot in (step.a, step.b, step.c, step.e, *(step.values if step.op != Op.LOAD else ())):
            readers.setdefault(slot, []).append(step)
    slots = [slot for step in steps if step.flags & Flag.POLLS for slot in step.values]
    readers[DISCARD], readers[NOTHING] = [], []
    while slots:
        for step in readers.pop(slots.pop(), ()):
            if step.op == Op.STORE and (step.flags & Flag.VOLATILE or "global" in step.opcode):
                continue  # another thread can learn of it only by polling in its turn
            if step.op != Op.COMPUTE or step.opcode.startswith(("set", "testp")):
                return True
            slots.append(step.d)
    return False


def _is_ticket(atomic: Step, following: Sequence[Step], fenced: bool) -> bool:
    """Whether its result is compared, or is passed on to other threads by a kernel with fences."""
    holders = {atomic.d}
    for step in following:
        holders.discard(DISCARD)
        if not holders:
            break
        reads = not holders.isdisjoint((step.a, step.b, step.c, step.e))
        if reads and step.opcode.startswith("set"):
            return True
        if fenced and step.op == Op.STORE and not holders.isdisjoint(step.values):
            return True
        holders = holders | {step.d} if reads else holders - {step.d}
    return False


def _mark_bit_field(load: Step, following: Sequence[Step]) -> None:
    """A bit field is set by loading its word, masking that with a constant, and storing it back.

    Under clang a small struct lies in a register, so the load and the store are moves.
    """
    loaded = load.values or (load.d,)
    for step in following:
        if step.opcode.startswith("and.b") and (step.a,) == loaded and step.b < 0:
            stored = (
                s.op == Op.STORE and (s.a, s.offset) == (load.a, load.offset) for s in following
            )
            moved = (s.variant == Variant.MOVE and s.d == load.a for s in following)
            if any(stored if load.op == Op.LOAD else moved):
                step.variant = Variant.BIT_FIELD
