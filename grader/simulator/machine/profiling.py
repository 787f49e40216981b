"""Notes what an estimate of a launch's time needs: what each warp executes, and which sectors."""

from grader.simulator import addresses
from grader.simulator.machine import counting
from grader.simulator.machine.locate import WIDE_MASK, address_of, offset_of, window_of
from grader.simulator.machine.state import LANES, Machine, Op, Space, Turn, Usage, Warp
from grader.simulator.native.intrinsics import lanes, trailing_zeros
from grader.simulator.native.placement import cold


@cold
def note(m: Machine, w: Warp, pc: int, mask: int) -> None:
    """Called before the instruction runs, since a load may overwrite its own address."""
    if w.turn == Turn.GRANTED:
        return  # it was noted before the warp waited
    w.executions[pc] += 1
    instruction = m.code[pc]
    if not mask or instruction.op < Op.LOAD or instruction.op > Op.ATOMIC:
        return
    window = window_of(address_of(w, instruction, trailing_zeros(mask)))
    if window >= addresses.WINDOWS:
        return
    usage = m.usage[pc]
    usage.window = window
    usage.space = m.regions[m.region_of_window[window]].space
    # Shared memory is used most, and its conflicts are counted anyway. One look is enough.
    if usage.space == Space.SHARED and instruction.op != Op.ATOMIC and w.executions[pc] > 1:
        return
    size = instruction.item_bytes * instruction.count
    for lane in lanes(mask):
        offset = offset_of(address_of(w, instruction, lane))
        usage.offset_bits |= offset
        if usage.space == Space.LOCAL:  # the lanes' copies are interleaved
            word = max(size, 4)
            offset = (w.first_thread << 22) + offset // word * word * LANES + lane * word
        m.lane_regions[lane] = window
        m.lane_offsets[lane] = offset & WIDE_MASK
        usage.lowest = min(usage.lowest, offset)
        usage.highest = max(usage.highest, offset + size)
    usage.requests += 1
    usage.passes += counting.passes_needed(m, mask, 2 + (size > 4) + (size > 8))
    note_sectors(m, w, usage, pc, sort_positions(m, mask))


def sort_positions(m: Machine, mask: int) -> int:
    """Put the lanes' positions in order in the scratch space, and return how many there are."""
    found = m.scratch
    count = 0
    for lane in lanes(mask):
        position = counting.position(m, lane)
        index = count
        while index > 0 and found[index - 1] > position:
            found[index] = found[index - 1]
            index -= 1
        found[index] = position
        count += 1
    return count


def note_sectors(m: Machine, w: Warp, usage: Usage, pc: int, count: int) -> None:
    if w.profiled_block != m.block:
        w.profiled_block = m.block
        w.requests = w.touches = 0
    cached = usage.space == Space.GLOBAL or usage.space == Space.LOCAL
    kept = cached and w.touches < m.touches_per_warp and m.touch_count + LANES < m.touch_capacity
    w.requests += cached
    size = m.code[pc].item_bytes * m.code[pc].count
    touch = m.touches[m.touch_capacity - 1]  # the last one is never read
    last = -1
    repeats = most = 0
    for index in range(count):
        position = m.scratch[index]
        usage.lines += position >> 7 != last >> 7
        if position >> counting.SECTOR_SHIFT != last >> counting.SECTOR_SHIFT:
            usage.sectors += 1
            if kept:
                touch = m.touches[m.touch_count]
                m.touch_count += 1
                w.touches += 1
                touch.pc = pc
                touch.block = m.block
                touch.turn = w.requests
                touch.sector = position >> counting.SECTOR_SHIFT
                touch.bytes = touch.repeats = 0
        repeats = repeats + 1 if position == last else 1
        usage.addresses += position != last
        touch.bytes += size * (position != last)
        touch.repeats = max(touch.repeats, repeats)
        most = max(most, repeats)
        last = position
    usage.repeats += most
