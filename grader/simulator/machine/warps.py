"""Runs one warp. Of its lanes, those with the lowest program counter go first.

The lowering puts every join after the paths that lead to it, so lanes that a branch has split
come together again as early as they can.
"""

from grader.simulator.machine import (
    calls,
    collectives,
    copies,
    counting,
    matrices,
    profiling,
    races,
    uninitialised,
    whole_warp,
)
from grader.simulator.machine.access import access
from grader.simulator.machine.report import halt
from grader.simulator.machine.state import (
    ALL_LANES,
    LANES,
    NOTHING,
    NOWHERE,
    Flag,
    GivesWay,
    Instruction,
    Machine,
    Op,
    Status,
    Stop,
    Trouble,
    Turn,
    Variant,
    Warp,
)
from grader.simulator.native.intrinsics import invoke, lanes, popcount, trailing_zeros
from grader.simulator.native.placement import cold, hot

#: After this many reads of a flag in a loop, lanes let the others run: they may hold the lock.
MAX_POLLS = 64


def park(w: Warp, mask: int, pc: int) -> None:
    pcs = w.pcs
    if mask == ALL_LANES:  # a loop that LLVM can vectorise
        for lane in range(LANES):
            pcs[lane] = pc
    else:
        for lane in lanes(mask):
            pcs[lane] = pc


@hot
def together(w: Warp) -> int:
    """Whether all 32 lanes are at one instruction."""
    pcs = w.pcs
    apart = 0
    for lane in range(LANES):
        apart |= pcs[lane] ^ pcs[0]
    return not apart


@hot
def enabled(m: Machine, w: Warp, instruction: Instruction, pc: int, mask: int) -> int:
    """Those of the lanes whose guard lets them execute the instruction."""
    if instruction.guard == NOTHING:
        return mask
    uninitialised.require_value(m, w, instruction.guard, pc, mask)
    true = 0
    if mask == ALL_LANES:  # a loop that LLVM can vectorise
        for lane in range(LANES):
            true |= (w.registers[instruction.guard * LANES + lane] & 1) << lane
    else:
        for lane in lanes(mask):
            true |= (w.registers[instruction.guard * LANES + lane] & 1) << lane
    return mask & ~true if instruction.negated else true


@hot
def compute(m: Machine, w: Warp, instruction: Instruction, pc: int, mask: int) -> None:
    unset = w.uninitialised
    if (
        unset[instruction.a] | unset[instruction.b] | unset[instruction.c] | unset[instruction.e]
    ) & mask:
        uninitialised.spread(m, w, instruction, pc, mask)
        m.work += 6 * popcount(mask)
    else:
        unset[instruction.d] &= ~mask
    invoke(instruction.function, w.registers, instruction, mask)


def check_work_limits(m: Machine, w: Warp, pc: int, mask: int) -> None:
    """Called wherever a listing may loop."""
    if m.work > m.block_deadline:
        halt(m, Trouble.ENDLESS, pc, w.first_thread + trailing_zeros(mask), 0, 0)
    elif m.work > m.pause_at and m.status == Status.RUNNING:
        m.status = Status.PAUSED


@cold
def control(m: Machine, w: Warp, instruction: Instruction, pc: int, mask: int) -> None:
    """Execute one of the rarer instructions, for lanes that are parked just after it."""
    op = instruction.op
    if op == Op.EXIT:
        w.live &= ~mask
        if w.waiting:
            collectives.meet(m, w)
    elif op == Op.BARRIER:
        park(w, mask, pc)
        w.at_barrier |= mask
    elif op == Op.WHOLE_WARP and mask == ALL_LANES:
        matrices.check_tile(m, w, instruction, pc)
    elif op == Op.MULTIPLY or op == Op.REARRANGE:
        matrices.execute(m, w, instruction, pc, mask)
    elif op == Op.COPY:
        copies.execute(m, w, instruction, pc, mask)
    elif op >= Op.SHUFFLE:
        park(w, mask, pc)
        w.waiting |= mask
        collectives.meet(m, w)
    elif op == Op.FENCE:
        for lane in lanes(mask):
            races.release(m, w.first_thread + lane, instruction.variant != Variant.BLOCK)
    elif op == Op.CALL:
        calls.call(m, w, pc, mask)
        check_work_limits(m, w, pc, mask)
    elif op == Op.RETURN:
        calls.return_from_call(m, w, mask)
    elif op == Op.HOST:
        m.status = Status.NEEDS_HOST
        m.host_pc = pc
        m.host_lanes = mask
        m.work += 30_000 * popcount(mask)
    elif op == Op.TRAP:
        halt(m, Trouble.TRAP, pc, w.first_thread + trailing_zeros(mask), 0, 0)
    else:
        for lane in lanes(mask):
            collectives.deliver(w, instruction.d, lane, m.work if op == Op.CLOCK else mask, 0)


def is_signal(instruction: Instruction) -> int:
    return instruction.op != Op.LOAD and instruction.flags & (Flag.INDIVISIBLE | Flag.VOLATILE)


@hot
def waits_for_turn(m: Machine, w: Warp, instruction: Instruction, active: int) -> int:
    """Before each atomic, a warp may let all the others run up to theirs.

    Triton's warps do so before each write to global memory. Several may load one element, and
    the compiler counts on their all getting it before its owner changes it.
    """
    in_turns = m.gives_way == GivesWay.AT_ATOMICS and active
    at_atomic = in_turns and instruction.flags & (Flag.INDIVISIBLE | Flag.VOLATILE)
    writes = instruction.op != Op.LOAD and not instruction.flags & Flag.SHARED_ADDRESS
    if not (at_atomic or (m.is_triton and writes)) or w.turn == Turn.GRANTED:
        return False
    w.turn = Turn.WAITING
    m.at_atomic |= at_atomic
    return True


def run_lanes(m: Machine, w: Warp, mask: int, pc: int, next_lowest: int) -> int:
    """Run lanes that are at `pc` together until they diverge, wait, or catch up with others.

    Returns how many instructions each executed.
    """
    width = popcount(mask)
    executed = 0
    while pc < next_lowest and m.status == Status.RUNNING:
        instruction = m.code[pc]
        active = enabled(m, w, instruction, pc, mask)
        m.work += 8 + width
        if m.usage:
            profiling.note(m, w, pc, active)
        op = instruction.op
        if op == Op.COMPUTE:
            compute(m, w, instruction, pc, active)
        elif op <= Op.ATOMIC:
            if waits_for_turn(m, w, instruction, active):
                break
            if not (m.whole_warps and whole_warp.transfer(m, w, pc, active)):
                access(m, w, pc, active)
            m.work += 30 + 16 * width * instruction.count
            if m.status != Status.RUNNING:
                break
            w.turn = Turn.NOT_THERE
            if m.has_unsignalled and active and is_signal(instruction):
                races.signal(m)
            w.polls += instruction.flags & Flag.POLLS != 0
        elif op == Op.BRANCH:
            if instruction.guard != NOTHING:
                tally = m.tallies[pc]
                tally.branches += 1
                tally.divergent_branches += active != 0 and active != mask
            backward = active and instruction.offset <= pc
            if backward:
                check_work_limits(m, w, pc, active)
            if backward and w.polls > MAX_POLLS:
                w.polling |= active
            elif active == mask and not w.stepped:
                pc = instruction.offset
                executed += 1
                continue
            if active:
                park(w, active, instruction.offset)
                mask &= ~active
                next_lowest = 0
        elif active:
            park(w, mask, pc + 1)
            control(m, w, instruction, pc, active)
            return executed + 1
        pc += 1
        executed += 1
    park(w, mask, pc)
    return executed


@cold
def stop(m: Machine, w: Warp, pc: int, mask: int) -> None:
    """Tell Python of the instruction that these lanes have just executed, if it wants to know."""
    wanted = mask if m.stops[pc] == Stop.ALWAYS else 0
    for lane in lanes(mask & ~wanted & ~w.uninitialised[m.stop_slots[pc]]):
        bits = w.registers[m.stop_slots[pc] * LANES + lane]
        if m.stops[pc] == Stop.AT_SINGLE_NAN:
            wanted |= (bits & 0x7FFFFFFF > 0x7F800000) << lane
        else:
            wanted |= (bits & 0x7FFFFFFFFFFFFFFF > 0x7FF0000000000000) << lane
    if wanted:
        m.stopped_pc = pc
        m.stopped_lanes = wanted
        if m.status == Status.RUNNING or m.status == Status.PAUSED:
            m.status = Status.STOPPED


@cold
def run_warp(m: Machine, w: Warp) -> None:
    """Run until every lane has exited, waits for another thread, or has polled for long enough."""
    while m.status == Status.RUNNING:
        ready = w.live & ~(w.at_barrier | w.waiting | w.polling)
        if not ready or w.turn == Turn.WAITING:
            return
        lowest = next_lowest = NOWHERE
        mask = 0
        if together(w):
            lowest = w.pcs[0]
            mask = ready
        for lane in lanes(ready & ~mask):
            pc = w.pcs[lane]
            if pc == lowest:
                mask |= 1 << lane
            elif pc < lowest:
                next_lowest = lowest
                lowest = pc
                mask = 1 << lane
            else:
                next_lowest = min(next_lowest, pc)
        m.work += 10 + 2 * popcount(ready)
        stepped = w.stepped and (m.stepped_block < 0 or m.stepped_block == m.block)
        executed = run_lanes(m, w, mask, lowest, lowest + 1 if stepped else next_lowest)
        counting.count_executed(m, w, mask, executed)
        if stepped and m.stops[lowest] and (executed or m.status == Status.HALTED):
            stop(m, w, lowest, mask)
