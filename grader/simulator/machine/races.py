"""Detects races, whichever order the threads happened to run in.

Each cell of shared and global memory keeps a stamp of its last writer and of two readers. A stamp
holds the time, the thread and the instruction. The clock ticks at the start of a block and at each
barrier, so the time says what has synchronised since. Two accesses race if nothing orders them and
one is a write, unless both are atomic. Atomics are kept among the readers, because many may share
a cell.
"""

from grader.simulator.machine.report import report
from grader.simulator.machine.state import (
    LANES,
    Flag,
    Instruction,
    Machine,
    Op,
    Region,
    Space,
    Trouble,
    Variant,
    Warp,
)
from grader.simulator.native.intrinsics import lanes
from grader.simulator.native.placement import cold, hot

ATOMIC = 1 << 19
THREAD_SHIFT, TIME_SHIFT = 20, 30


def stamp_of(m: Machine, pc: int, thread: int, atomic: int) -> int:
    return m.clock << TIME_SHIFT | thread << THREAD_SHIFT | (ATOMIC if atomic else 0) | pc


def thread_of(stamp: int) -> int:
    return (stamp >> THREAD_SHIFT) & 1023


def block_at(m: Machine, time: int) -> int:
    low = 0
    high = m.block
    while low < high:
        middle = (low + high + 1) >> 1
        if m.block_starts[middle] <= time:
            low = middle
        else:
            high = middle - 1
    return low


def release(m: Machine, thread: int, beyond_block: int) -> None:
    """A fence: what this thread did, and what others did before they last met it, is public."""
    m.clock += 1
    publish(m, thread, m.clock, beyond_block)
    w = m.warps[thread >> 5]
    own = (thread & 31) * LANES
    if max(w.synced, w.pair_synced[own + (thread & 31)]) > m.barrier_time:
        for lane in lanes(w.present):
            met = max(w.synced, w.pair_synced[own + lane])
            publish(m, w.first_thread + lane, met, beyond_block)


def publish(m: Machine, thread: int, until: int, beyond_block: int) -> None:
    m.fenced[thread] = max(m.fenced[thread], until)
    if not beyond_block:
        return
    m.unsignalled[0] = m.barrier_time
    m.unsignalled[1 + thread] = max(m.unsignalled[1 + thread], until)
    m.has_unsignalled = True


@cold
def signal(m: Machine) -> None:
    """A flag or a counter is changed. Other blocks can learn only of the fences before that."""
    row = m.block * (m.block_threads + 1)
    for column in range(m.block_threads + 1):
        m.released[row + column] = m.unsignalled[column]
    m.has_unsignalled = False


def acquire(m: Machine, thread: int) -> None:
    """This thread has read a flag or a counter, through which it may have learnt of a fence."""
    m.acquired[thread] = m.clock


@cold
def handed_over(m: Machine, earlier: int, thread: int) -> int:
    time = earlier >> TIME_SHIFT
    row = block_at(m, time) * (m.block_threads + 1)
    released = max(m.released[row], m.released[row + 1 + thread_of(earlier)])
    if time >= m.block_start:
        released = m.fenced[thread_of(earlier)]
    acquired = max(m.acquired[thread], m.block_acquired)  # it may be left from an earlier block
    return time < released and time < acquired and acquired >= m.block_start


@hot
def ordered(m: Machine, w: Warp, region: Region, earlier: int, thread: int) -> int:
    """Must the access with stamp `earlier` have finished before what `thread` does now?"""
    time = earlier >> TIME_SHIFT
    if time < m.block_start:
        if earlier == 0 or region.space == Space.SHARED:
            return True
    else:
        other = thread_of(earlier)
        if time < m.barrier_time or other == thread:
            return True
        if other >> 5 == thread >> 5 and (
            time < w.synced or time < w.pair_synced[(thread & 31) * LANES + (other & 31)]
        ):
            return True
    return int(m.released) and handed_over(m, earlier, thread)


def is_idiom(m: Machine, read: Instruction, write: Instruction) -> int:
    """The first guess of a compare-and-swap loop, and polling a volatile flag, are not faults."""
    if read.op != Op.LOAD:
        return False
    if write.variant == Variant.COMPARE_SWAP:
        return True
    signals = write.flags & Flag.INDIVISIBLE or (write.flags & Flag.VOLATILE and int(m.released))
    return read.flags & Flag.VOLATILE and read.flags & Flag.POLLS and signals


def overwrites_anothers(m: Machine, region: Region, cell: int, earlier: int, stamp: int) -> int:
    """Whether this is a store to a cell that only one thread has read, in another warp."""
    alone = earlier == reader_of(region, cell, False) and not reader_of(region, cell, True)
    apart = thread_of(earlier) >> 5 != thread_of(stamp) >> 5
    return m.code[stamp & (ATOMIC - 1)].op == Op.STORE and alone and apart


@cold
def report_race(m: Machine, region: Region, cell: int, earlier: int, stamp: int) -> None:
    pc = stamp & (ATOMIC - 1)
    other_pc = earlier & (ATOMIC - 1)
    now = m.code[pc]
    before = m.code[other_pc]
    if now.op == Op.LOAD and before.op == Op.LOAD:
        return
    if is_idiom(m, now, before) or is_idiom(m, before, now) or (now.reported >> Trouble.RACE) & 1:
        return
    if m.is_triton and region.space == Space.GLOBAL and earlier >> TIME_SHIFT >= m.block_start:
        load_comes_first = m.code[min(pc, other_pc)].op == Op.LOAD
        # Spare threads repeat the loads of a program that changes its own elements in place.
        if load_comes_first and not overwrites_anothers(m, region, cell, earlier, stamp):
            return
    offset = cell << region.grain
    fault = m.faults[report(m, Trouble.RACE, pc, thread_of(stamp), region.window, offset)]
    fault.other_pc = other_pc
    fault.other_thread = thread_of(earlier)
    fault.other_block = block_at(m, earlier >> TIME_SHIFT)


@hot
def writer_of(region: Region, cell: int) -> int:
    return region.writers[cell] if cell < region.writers_end else 0


@hot
def reader_of(region: Region, cell: int, other: int) -> int:
    if other:
        return region.other_readers[cell] if cell < region.other_readers_end else 0
    return region.readers[cell] if cell < region.readers_end else 0


@hot
def add_reader(m: Machine, w: Warp, region: Region, cell: int, stamp: int, thread: int) -> None:
    """Keep two readers that nothing orders, from different warps if there are such."""
    first = reader_of(region, cell, False)
    if ordered(m, w, region, first, thread):
        region.readers[cell] = stamp
        region.readers_end = max(region.readers_end, cell + 1)
        return
    second = reader_of(region, cell, True)
    same_warp = (first ^ second) >> (THREAD_SHIFT + 5) & 31 == 0
    if same_warp or ordered(m, w, region, second, thread):
        region.other_readers[cell] = stamp
        region.other_readers_end = max(region.other_readers_end, cell + 1)


@cold
def out_of_scope(m: Machine, earlier: int, stamp: int) -> int:
    """Whether these are atomics of two blocks, and one of them is atomic only within its own."""
    flags = m.code[earlier & (ATOMIC - 1)].flags | m.code[stamp & (ATOMIC - 1)].flags
    return flags & Flag.BLOCK_SCOPE and block_at(m, earlier >> TIME_SHIFT) != m.block


@cold
def take_ticket(region: Region, cell: int, stamp: int) -> None:
    """The atomics on a cell happen one after another, and this thread has learnt of those so far.

    So whatever is ordered after its atomic is after them all, as when the last block to finish
    resets the counter.
    """
    if reader_of(region, cell, False) & ATOMIC:
        region.readers[cell] = stamp
    if reader_of(region, cell, True) & ATOMIC:
        region.other_readers[cell] = stamp


@cold
def check_mixed(m: Machine, w: Warp, region: Region, cell: int, stamp: int) -> None:
    """Among the readers, an atomic and a plain access race."""
    for other in range(2):
        reader = reader_of(region, cell, other)
        mixed = (reader ^ stamp) & ATOMIC or (stamp & ATOMIC and out_of_scope(m, reader, stamp))
        if mixed and not ordered(m, w, region, reader, thread_of(stamp)):
            report_race(m, region, cell, reader, stamp)


@hot
def note_read(m: Machine, w: Warp, region: Region, cell: int, stamp: int, thread: int) -> None:
    writer = writer_of(region, cell)
    if not ordered(m, w, region, writer, thread):
        report_race(m, region, cell, writer, stamp)
    if (reader_of(region, cell, False) | reader_of(region, cell, True) | stamp) & ATOMIC:
        check_mixed(m, w, region, cell, stamp)
        if m.code[stamp & (ATOMIC - 1)].flags & Flag.TICKET:
            take_ticket(region, cell, stamp)
    add_reader(m, w, region, cell, stamp, thread)


@cold
def note_repeat(m: Machine, w: Warp, region: Region, cell: int, writer: int, stamp: int) -> None:
    """Two threads stored the same value, as spare threads do when an index is clamped.

    That is harmless, though the earlier one still races with whoever stores another value. If it
    happens over and over, the threads are all doing each other's work.
    """
    m.repeats_allowed -= region.space == Space.GLOBAL
    if region.space == Space.GLOBAL and m.repeats_allowed < 0:
        report_race(m, region, cell, writer, stamp)
    if region.readers:
        add_reader(m, w, region, cell, writer, thread_of(stamp))
    else:
        region.writers[cell] = writer


@hot
def note_write(m: Machine, w: Warp, region: Region, cell: int, stamp: int, changes: int) -> None:
    thread = thread_of(stamp)
    writer = writer_of(region, cell)
    region.writers[cell] = stamp
    region.writers_end = max(region.writers_end, cell + 1)
    if not changes and writer:
        check_mixed(m, w, region, cell, stamp)
        if not ordered(m, w, region, writer, thread):
            note_repeat(m, w, region, cell, writer, stamp)
        return
    for which in range(3):
        earlier = writer if which == 2 else reader_of(region, cell, which)
        if not ordered(m, w, region, earlier, thread):
            report_race(m, region, cell, earlier, stamp)
