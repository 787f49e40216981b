"""Follows asynchronous copies into shared memory, from their start until they are waited for.

A copy is carried out at once, as a load and a store. Its destination is then marked as in flight,
and any access to it is a fault. The wait removes the marks, and stamps the cells as if the thread
wrote them only now. So another thread that reads them still needs a barrier after the wait.

A copy that is given to an `mbarrier` is stamped at that point, since the barrier orders what came
before it. Its marks stay until some thread has waited there.
"""

from grader.simulator.machine import races
from grader.simulator.machine.locate import address_of, is_shared, offset_of, window_of
from grader.simulator.machine.report import report
from grader.simulator.machine.state import (
    IN_FLIGHT,
    LANES,
    SEVERAL,
    Clue,
    Copy,
    Flag,
    Instruction,
    Machine,
    Region,
    Trouble,
    Variant,
    Warp,
)
from grader.simulator.native.data import U32
from grader.simulator.native.intrinsics import lanes
from grader.simulator.native.placement import cold, hot

WORD_IN_FLIGHT = IN_FLIGHT * 0x01010101


@hot
def in_flight(region: Region, start: int, size: int) -> int:
    marks = 0
    for byte in range(start, start + size):
        marks |= region.written[byte]
    return marks & IN_FLIGHT


@hot
def mark(region: Region, start: int, words: int, bits: int) -> None:
    marks = U32(int(region.written) + start)
    for word in range(words):
        marks[word] = marks[word] & ~WORD_IN_FLIGHT | bits


@cold
def any_in_flight(m: Machine, region: Region, mask: int, size: int) -> int:
    marks = 0
    for lane in lanes(mask):
        marks |= in_flight(region, m.lane_offsets[lane], size)
    return marks


@cold
def check(m: Machine, w: Warp, pc: int, mask: int) -> None:
    """Report an access, which has been located, if a copy may still change what it touches."""
    for lane in lanes(mask):
        region = m.regions[m.lane_regions[lane]]
        if region.copies:
            check_lane(m, w, region, m.lane_offsets[lane], pc, lane)


def check_lane(m: Machine, w: Warp, region: Region, start: int, pc: int, lane: int) -> None:
    instruction = m.code[pc]
    size = instruction.item_bytes * instruction.count
    if not in_flight(region, start, size):
        return
    if instruction.flags & Flag.COPIED:  # spare threads may copy the same again
        changes = 0
        for word in range(instruction.count):
            value = w.registers[instruction.values[word] * LANES + lane] & 0xFFFFFFFF
            changes |= U32(int(region.data) + start)[word] ^ value
        if not changes:
            mark(region, start, instruction.count, 0)
            return
    if (instruction.reported >> Trouble.COPY_IN_FLIGHT) & 1:
        return
    thread = w.first_thread + lane
    fault = m.faults[report(m, Trouble.COPY_IN_FLIGHT, pc, thread, region.window, start)]
    fault.offset = start  # the spare record is not filled in
    for number in range(m.warp_count):
        other = m.warps[number]
        for index in range(other.copy_count):
            copy = other.copies[index]
            overlaps = (
                copy.offset < start + size and start < copy.offset + 4 * m.code[copy.pc].count
            )
            if overlaps and m.regions[copy.region].window == region.window:
                fault.offset = max(start, copy.offset)
                fault.other_pc = copy.pc
                fault.other_thread = other.first_thread + copy.lane
                fault.wait_pc = copy.wait_pc
                fault.clues = copy.clues
    if region.can_race:
        started = races.writer_of(region, fault.offset >> region.grain)
        if not races.ordered(m, w, region, started, thread):
            fault.clues |= Clue.UNORDERED


def begin(m: Machine, w: Warp, pc: int, mask: int) -> None:
    """The store at `pc` has just written these lanes' destinations, if they were in bounds."""
    store = m.code[pc]
    for lane in lanes(mask):
        address = address_of(w, store, lane)
        index = m.region_of_window[window_of(address)] if is_shared(address) else 0
        region = m.regions[index]
        start = offset_of(address)
        # The list has room for a copy to each word, so only repeated ones are left out.
        if start >= 0 and start + 4 * store.count <= region.size and w.copy_count < m.most_copies:
            copy = w.copies[w.copy_count]
            copy.pc = pc
            copy.lane = lane
            copy.region = index
            copy.offset = start
            copy.group = w.committed[lane]
            copy.barrier = copy.wait_pc = copy.clues = 0
            w.copy_count += 1
            region.copies += 1
            region.written_end = min(region.written_end, start)
            mark(region, start, store.count, WORD_IN_FLIGHT)


@hot
def stamp(m: Machine, w: Warp, copy: Copy) -> None:
    region = m.regions[copy.region]
    if region.can_race:
        region.changed_at = m.clock
        now = races.stamp_of(m, copy.pc, w.first_thread + copy.lane, False)
        end = copy.offset + 4 * m.code[copy.pc].count
        for cell in range(copy.offset >> region.grain, end >> region.grain):
            region.writers[cell] = now


@hot
def finish(m: Machine, w: Warp, copy: Copy) -> None:
    region = m.regions[copy.region]
    region.copies -= 1
    mark(region, copy.offset, m.code[copy.pc].count, 0)
    if not copy.barrier:
        stamp(m, w, copy)


@hot
def keep(place: Copy, copy: Copy) -> None:
    place.pc = copy.pc
    place.lane = copy.lane
    place.region = copy.region
    place.offset = copy.offset
    place.group = copy.group
    place.barrier = copy.barrier
    place.wait_pc = copy.wait_pc
    place.clues = copy.clues


def wait(m: Machine, w: Warp, pc: int, mask: int, groups_left: int) -> None:
    """With -1 `groups_left`, the copies that are in no group yet finish too."""
    kept = 0
    for index in range(w.copy_count):
        copy = w.copies[index]
        waits = (mask >> copy.lane) & 1
        if waits and copy.group < w.committed[copy.lane] - groups_left:
            finish(m, w, copy)
        else:
            if waits and not copy.barrier:
                copy.wait_pc = pc
                copy.clues = Clue.UNCOMMITTED if copy.group == w.committed[copy.lane] else 0
            keep(w.copies[kept], copy)
            kept += 1
    m.work += 8 * w.copy_count
    w.copy_count = kept


def give_to_barrier(m: Machine, w: Warp, pc: int, mask: int) -> None:
    """The barrier tracks all the earlier copies of these lanes."""
    for index in range(w.copy_count):
        copy = w.copies[index]
        if (mask >> copy.lane) & 1:
            barrier = address_of(w, m.code[pc], copy.lane)
            if not copy.barrier:
                stamp(m, w, copy)
                copy.barrier = barrier
                copy.wait_pc = pc
            elif copy.barrier != barrier:
                copy.barrier = SEVERAL
    m.work += 8 * w.copy_count


def pass_barrier(m: Machine, barrier: int) -> None:
    """A thread has seen a phase of this barrier end. Which phase a copy belongs to is not known."""
    for number in range(m.warp_count):
        w = m.warps[number]
        kept = 0
        for index in range(w.copy_count):
            copy = w.copies[index]
            if copy.barrier == barrier or copy.barrier == SEVERAL:
                finish(m, w, copy)
            else:
                keep(w.copies[kept], copy)
                kept += 1
        m.work += 8 * w.copy_count
        w.copy_count = kept


@cold
def execute(m: Machine, w: Warp, instruction: Instruction, pc: int, mask: int) -> None:
    if instruction.variant == Variant.COMMIT:
        for lane in lanes(mask):
            w.committed[lane] += 1
    elif instruction.variant == Variant.WAIT:
        wait(m, w, pc, mask, instruction.offset)
    elif instruction.variant == Variant.ARRIVE:
        give_to_barrier(m, w, pc, mask)
    elif instruction.variant == Variant.ARRIVED:
        last = 0
        for lane in lanes(mask):
            barrier = address_of(w, instruction, lane)
            if barrier != last:
                pass_barrier(m, barrier)
            last = barrier
    else:
        begin(m, w, pc - 1, mask)
        m.work += 300
