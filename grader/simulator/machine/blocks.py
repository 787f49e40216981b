"""Runs a grid, one block after another, and within a block one warp after another."""

from grader.simulator.machine import collectives, counting, pending, uninitialised
from grader.simulator.machine.report import halt, report
from grader.simulator.machine.state import (
    BLOCK_X,
    BLOCK_Y,
    BLOCK_Z,
    DEPTH,
    LANES,
    Machine,
    Op,
    Space,
    Status,
    Trouble,
    Turn,
    Variant,
    Warp,
)
from grader.simulator.machine.warps import park, run_warp, together
from grader.simulator.native.data import I64
from grader.simulator.native.intrinsics import clear, lanes, popcount, trailing_zeros
from grader.simulator.native.placement import cold


def fill(slots: I64, slot: int, value: int) -> None:
    for lane in range(LANES):
        slots[slot * LANES + lane] = value


def first_warp(m: Machine) -> int:
    return m.warp_count - 1 if m.warps_reversed else 0


@cold
def start_block(m: Machine) -> None:
    pending.drop_all(m)
    m.clock += 1
    m.block_start = m.barrier_time = m.clock
    m.block_starts[m.block] = m.clock
    m.block_acquired = 0
    m.block_running = True
    m.warp = first_warp(m)
    for index in range(1, m.private_count + 1):
        region = m.regions[index]
        frames = m.deepest + 1 if region.recursive else 1
        size = region.size * (m.block_threads * frames if region.space == Space.LOCAL else 1)
        clear(region.written, size)
        region.written_end = region.copies = 0
        m.work += size >> 5
    x = m.block % m.grid_x
    y = m.block // m.grid_x % m.grid_y
    z = m.block // m.grid_x // m.grid_y
    for number in range(m.warp_count):
        w = m.warps[number]
        w.live = w.present
        w.copy_count = 0
        fill(w.pcs, 0, m.entry)
        fill(w.stack_tops, 0, 0)
        fill(w.registers, DEPTH, 0)
        fill(w.registers, BLOCK_X, x)
        fill(w.registers, BLOCK_Y, y)
        fill(w.registers, BLOCK_Z, z)
    uninitialised.unset_variables(m)
    m.work += 40 + (2 + 2 * m.undefined_count) * m.block_threads
    m.block_deadline = m.work + m.block_allowance


def all_at(w: Warp, pc: int) -> int:
    return w.pcs[0] == pc and together(w)


@cold
def pass_barrier(m: Machine, pc: int, first_thread: int) -> None:
    """Every thread has exited or is at a barrier; `first_thread` is at the one at `pc`."""
    barrier = m.code[pc]
    arrived = yes_votes = 0
    plain = barrier.variant == Variant.PLAIN and not m.released
    for number in range(m.warp_count):
        w = m.warps[number]
        arrived += popcount(w.at_barrier)
        for lane in lanes(0 if plain and all_at(w, pc) else w.at_barrier):
            other = w.pcs[lane]
            yes_votes += w.registers[m.code[other].a * LANES + lane] & 1
            if other != pc:
                fault = m.faults[report(m, Trouble.BARRIERS_DIFFER, pc, first_thread, 0, 0)]
                fault.other_pc = other
                fault.other_thread = w.first_thread + lane
    result = collectives.vote_result(barrier.variant, yes_votes, arrived)
    for number in range(m.warp_count):
        w = m.warps[number]
        skipped = collectives.skipped_barrier(w, barrier)
        if skipped:
            fault = m.faults[report(m, Trouble.BARRIER_SKIPPED, pc, first_thread, 0, arrived)]
            fault.other_thread = w.first_thread + trailing_zeros(skipped)
        if plain and all_at(w, pc):
            park(w, w.at_barrier, pc + 1)
            w.at_barrier = 0
        for lane in lanes(w.at_barrier):
            if barrier.variant != Variant.PLAIN:
                collectives.deliver(w, m.code[w.pcs[lane]].d, lane, result, 0)
            m.block_acquired = max(m.block_acquired, m.acquired[w.first_thread + lane])
            w.pcs[lane] += 1
        w.at_barrier = 0
    pending.drop_all(m)
    m.clock += 1
    m.barrier_time = m.clock
    m.work += 4 * arrived


def grant_turns(m: Machine) -> int:
    granted = False
    for number in range(m.warp_count):
        if m.warps[number].turn == Turn.WAITING:
            m.warps[number].turn = Turn.GRANTED
            granted = True
    return granted


@cold
def after_round(m: Machine) -> None:
    """No warp can go on by itself. Wake those that poll, pass a barrier, or end the block."""
    m.warp = first_warp(m)
    if grant_turns(m):
        m.status = Status.GAVE_WAY if m.at_atomic else Status.RUNNING
        m.at_atomic = False
        return
    polling = False
    stuck = at_barrier = -1
    for number in range(m.warp_count):
        w = m.warps[number]
        polling |= w.polling != 0
        w.polling = w.polls = 0
        stuck = number if stuck < 0 and w.waiting else stuck
        at_barrier = number if at_barrier < 0 and w.at_barrier else at_barrier
    if polling:
        m.status = Status.GAVE_WAY if m.gives_way else Status.RUNNING
        return
    if stuck >= 0:
        w = m.warps[stuck]
        lane = trailing_zeros(w.waiting)
        if m.code[w.pcs[lane]].op == Op.WHOLE_WARP:
            collectives.meet_at(m, w, w.pcs[lane], True)
            return
        named = collectives.members(m, w, lane)
        fault = m.faults[halt(m, Trouble.WARP_STUCK, w.pcs[lane], w.first_thread + lane, 0, named)]
        fault.other_thread = w.first_thread + trailing_zeros(named & w.live & ~w.waiting)
    elif at_barrier >= 0:
        w = m.warps[at_barrier]
        lane = trailing_zeros(w.at_barrier)
        pass_barrier(m, w.pcs[lane], w.first_thread + lane)
    else:
        m.block_running = False
        m.block += 1
        for number in range(m.warp_count):
            counting.count_longest_thread(m, m.warps[number])
        m.most_block_work = max(m.most_block_work, m.work - m.block_deadline + m.block_allowance)


def run(m: Machine) -> int:
    """Run until the grid is done or Python is needed. Call again to go on."""
    m.status = Status.RUNNING
    while m.status == Status.RUNNING:
        if m.block_running:
            if m.warp == m.warp_count or m.warp < 0:
                after_round(m)
            else:
                run_warp(m, m.warps[m.warp])
                if m.status == Status.RUNNING:
                    m.warp += -1 if m.warps_reversed else 1
        elif m.block == m.blocks:
            m.status = Status.FINISHED
        elif m.work > m.pause_at:
            m.status = Status.PAUSED
        else:
            start_block(m)
    return m.status
