"""The machine's state, shared between Python and native code.

A warp's registers lie in slots of 32 values, one for each lane. Slots 0 and up are the listing's
registers; negative slots hold constants and special registers. A set of lanes is a bit mask.
"""

from enum import IntEnum, IntFlag

from grader.simulator.native.data import I64, U8, U32, Record

LANES = 32
ALL_LANES = 0xFFFFFFFF
NOWHERE = 1 << 30

# Slots that every listing has. `NOTHING` holds zero, and `DISCARD` takes unwanted results.
NOTHING, DISCARD, BLOCK_X, BLOCK_Y, BLOCK_Z, DEPTH = range(-1, -7, -1)
RESERVED_SLOTS = 6


class Op(IntEnum):
    """What an instruction does. Those from `SHUFFLE` on need other lanes of the warp."""

    COMPUTE = 0
    LOAD = 1
    STORE = 2
    ATOMIC = 3
    BRANCH = 4
    EXIT = 5
    BARRIER = 6
    FENCE = 7
    CALL = 8
    RETURN = 9
    HOST = 10
    TRAP = 11
    ACTIVE_MASK = 12
    CLOCK = 13
    MULTIPLY = 14  # this and the next follow a `WHOLE_WARP`
    REARRANGE = 15
    COPY = 16  # follows an asynchronous copy's store, or commits or waits for such copies
    SHUFFLE = 17
    VOTE = 18
    MATCH = 19
    REDUCE = 20
    WARP_BARRIER = 21
    WHOLE_WARP = 22  # all 32 lanes must come to this very instruction


class Variant(IntEnum):
    """What tells apart the instructions of one `Op`."""

    PLAIN = 0
    MOVE, SELECT, AND, OR, XOR = range(1, 6)
    ADD, MIN, MAX, EXCHANGE, COMPARE_SWAP, INCREMENT, DECREMENT = range(6, 13)
    ADD_F32, ADD_F64, ADD_F16, ADD_BF16 = range(13, 17)
    UP, DOWN, BUTTERFLY, INDEX = range(17, 21)
    ALL, ANY, UNIFORM, BALLOT, COUNT = range(21, 26)
    PRINT, ASSERT, BLOCK, BIT_FIELD = range(26, 30)
    TILE, COMMIT, WAIT, ARRIVE, ARRIVED = range(30, 35)


class Flag(IntFlag):
    SIGNED = 1
    SHARED_ADDRESS = 2
    VOLATILE = 4
    INDIVISIBLE = 8  # an atomic, or a load or store with a memory order
    POLLS = 16  # may be how a loop waits for another thread
    ALIGNED = 32  # the compiler chose the address
    BLOCK_SCOPE = 64  # indivisible only for the threads of one block
    TICKET = 128  # an atomic whose result decides what the thread does next
    MATRIX = 256  # a load of part of a matrix, for the whole warp
    COPIED = 512  # the store of an asynchronous copy


class Space(IntEnum):
    GLOBAL = 0
    SHARED = 1
    LOCAL = 2
    CONSTANT = 3


class Trouble(IntEnum):
    OUT_OF_BOUNDS = 0
    WILD_POINTER = 1
    MISALIGNED = 2
    READ_ONLY = 3
    RACE = 4
    UNWRITTEN_MEMORY = 5
    UNSET_VARIABLE = 6
    ABSENT_LANE = 7
    BARRIER_SKIPPED = 8
    BARRIERS_DIFFER = 9
    WARP_STUCK = 10
    STACK_OVERFLOW = 11
    TRAP = 12
    ENDLESS = 13
    RETURNED_EARLY = 14  # no fault: only a bit in `Instruction.reported`
    PART_OF_WARP = 15
    TILES_DIFFER = 16
    MISALIGNED_TILE = 17
    MISALIGNED_ROWS = 18
    COPY_IN_FLIGHT = 19


class Clue(IntFlag):
    """What else is known of a `COPY_IN_FLIGHT`."""

    UNCOMMITTED = 1  # the copy was in no group at its thread's last wait
    UNORDERED = 2  # no barrier lies between the start of the copy and the access


class Status(IntEnum):
    """Why the machine returned to Python."""

    RUNNING = 0
    FINISHED = 1
    PAUSED = 2
    NEEDS_REGION = 3
    NEEDS_HOST = 4
    HALTED = 5
    GAVE_WAY = 6
    STOPPED = 7


class Stop(IntEnum):
    """Whether a warp that is stepped returns to Python after an instruction."""

    NEVER = 0
    ALWAYS = 1
    AT_SINGLE_NAN = 2  # if the slot in `Machine.stop_slots` holds one
    AT_DOUBLE_NAN = 3


class GivesWay(IntEnum):
    """When a block lets other blocks run. See `orders`."""

    NEVER = 0
    WHEN_POLLING = 1
    AT_ATOMICS = 2  # and at volatile accesses, and when polling


class Turn(IntEnum):
    """Where a warp is with the instruction that it gives way at."""

    NOT_THERE = 0
    WAITING = 1
    GRANTED = 2


class IndexMap(Record):
    """Where a warp holds the elements of some matrices. See `matrices`."""

    m: int  # the shape of a product, or zeros
    n: int
    k: int
    elements: int
    places: U32  # for each: an index into `Instruction.values` << 11 | a lane << 6 | its first bit
    results: int  # how many of those values are results; they come first
    pieces: int  # a result holds so many elements, of so many bits
    bits: int
    sources: U32  # for each result, lane and piece, the element that it gets


class Instruction(Record):
    op: int
    variant: int
    flags: int
    guard: int  # the slot of a predicate, or NOTHING
    negated: int
    function: int  # the native function of a COMPUTE or a MULTIPLY
    d: int  # the slots of the result, and then of the operands
    a: int
    b: int
    c: int
    e: int
    values: I64  # the slots that a LOAD fills or a STORE empties; or the exits a BARRIER allows
    count: int
    item_bytes: int
    offset: int  # added to the address in slot `a`; or where a BRANCH goes; or an `IndexMap`
    reported: int  # a bit for each `Trouble` already reported here


class Tally(Record):
    """What one instruction did, summed over the launch."""

    global_requests: int
    global_accesses: int
    sectors: int
    shared_requests: int
    shared_accesses: int
    bank_conflicts: int
    branches: int
    divergent_branches: int
    tensor_operations: int
    tensor_products: int
    local_requests: int


class Usage(Record):
    """The shape of one instruction's requests to memory, summed over those that were profiled."""

    space: int
    window: int
    lowest: int  # this and the next are offsets in the array
    highest: int
    requests: int
    sectors: int
    lines: int
    passes: int  # over the banks of the cache or of shared memory
    repeats: int  # the most lanes with one address
    addresses: int  # how many differ
    offset_bits: int  # every bit that is set in some lane's offset


class Touch(Record):
    """One request's use of one sector. `turn` counts the requests of its warp in its block."""

    pc: int
    block: int
    turn: int
    sector: int  # the address, with the array's window in place, divided by the sector's size
    bytes: int
    repeats: int


class Region(Record):
    """An array as the running kernel sees it."""

    window: int
    space: int
    size: int  # in bytes; for a LOCAL array, of one thread's at one depth
    recursive: int
    read_only: int
    data: U8
    written: U8  # for each byte, 1 if it holds a value; null if all do
    written_end: int  # all the bytes of a SHARED array before this one hold values
    origins: U32  # for each uninitialised byte of a SHARED or LOCAL array, the event behind it
    can_race: int
    grain: int  # each stamp below covers 2**grain bytes; they are null until first needed
    writers: I64
    readers: I64
    other_readers: I64
    # From these cells on, each of the three is known to be zero, and its pages stay untouched.
    writers_end: int
    readers_end: int
    other_readers_end: int
    changed_at: int  # the clock at its last store or atomic
    has_pending: int  # whether `Machine.pending` holds reads of it
    copies: int  # how many are in flight into it


class Event(Record):
    """One thread meeting one instruction: a fault, an uninitialised read, or a traced access."""

    trouble: int
    pc: int
    block: int
    thread: int
    window: int
    offset: int
    other_pc: int
    other_block: int
    other_thread: int
    # Only for a `COPY_IN_FLIGHT`. See `Copy`.
    wait_pc: int
    clues: int


class PendingRead(Record):
    """A warp's read of shared memory that has left no stamps yet. See `pending`."""

    pc: int
    warp: int
    mask: int
    region: int


class Copy(Record):
    """One lane's asynchronous copy, which it has not waited for yet. See `copies`."""

    pc: int  # of its store
    lane: int
    region: int
    offset: int
    group: int
    barrier: int  # the address of the `mbarrier` that tracks it, `SEVERAL`, or 0
    wait_pc: int  # where it was given to that; or else the last wait that left it in flight, or 0
    clues: int


class Warp(Record):
    first_thread: int
    registers: I64
    uninitialised: I64  # for each slot, the lanes in which it is uninitialised
    origins: U32  # for each uninitialised slot and lane, an index into `Machine.origins`
    pcs: I64
    present: int  # the lanes that exist
    live: int
    at_barrier: int
    waiting: int  # for other lanes of this warp
    polls: int
    polling: int  # lanes that let the others go first
    turn: int
    stepped: int
    synced: int  # when all lanes last met
    pair_synced: I64  # for each two lanes, when they last met
    stack: I64
    stack_tops: I64
    # A lane has executed as many instructions as these two give together.
    all_executed: int
    executed: I64
    copies: Copy
    copy_count: int
    committed: I64  # for each lane, how many groups of copies it has closed
    # Only for `profiling`.
    executions: I64  # how often the warp has executed each instruction
    profiled_block: int
    requests: int
    touches: int


class Function(Record):
    """A function that is really called, being recursive or reached through a pointer."""

    pc: int
    first_slot: int
    slots: int


class Machine(Record):
    status: int
    code: Instruction
    entry: int
    tallies: Tally
    functions: Function
    function_count: int
    stack_size: int  # words for each lane
    deepest: int
    undefined: I64  # the slots that may be read before they are written
    undefined_count: int

    grid_x: int
    grid_y: int
    blocks: int
    block_threads: int
    block: int
    block_running: int
    warps: Warp
    warp_count: int
    warp: int
    warps_reversed: int
    gives_way: int
    at_atomic: int  # whether a warp waits for its turn at one, and other blocks may go first

    # Work depends on the kernel alone. A unit takes at most about a nanosecond.
    work: int
    pause_at: int
    block_deadline: int
    block_allowance: int
    most_block_work: int
    instructions: int
    longest_thread: int

    regions: Region
    private_count: int  # regions 1 to this are renewed for each block
    region_of_window: U32
    wanted_window: int
    wanted_bytes: int
    wanted_for_store: int
    host_pc: int
    host_lanes: int

    # The clock ticks whenever threads synchronise; see `races`.
    clock: int
    block_start: int
    barrier_time: int
    block_starts: I64
    released: I64  # for each block, then for each of its threads; null without fences
    unsignalled: I64  # the running block's part of `released`, as it will be at its next signal
    has_unsignalled: int
    fenced: I64  # this and the next are for each thread of the running block
    acquired: I64
    block_acquired: int
    repeats_allowed: int  # how many more stores may repeat another thread's in global memory
    is_triton: int  # then spare threads load what others do, and drop it

    whole_warps: int  # whether `whole_warp` may be used
    pending: PendingRead
    pending_offsets: U32  # for each pending read, one for each lane
    pending_count: int

    most_copies: int  # of one warp
    dense: I64  # scratch space for `matrices`

    stops: U8  # a `Stop` for each instruction
    stop_slots: I64
    stepped_block: int  # negative for every block
    stopped_pc: int
    stopped_lanes: int

    faults: Event
    fault_count: int
    origins: Event
    origin_count: int
    trace: Event
    trace_count: int
    trace_capacity: int

    usage: Usage  # for each instruction; null unless the launch is profiled
    touches: Touch
    touch_count: int
    touch_capacity: int
    touches_per_warp: int

    # Scratch space, a value for each lane.
    lane_regions: I64
    lane_offsets: I64
    lane_frames: I64  # which copy of a LOCAL array
    scratch: I64


#: A bit in `Region.written`: an asynchronous copy may still change this byte.
IN_FLIGHT = 4
#: As a `Copy.barrier`: more than one tracks it.
SEVERAL = -1
#: The width of each of an `mbarrier`'s two counts.
ARRIVAL_BITS = 20
MAX_PENDING = 8192
MAX_FAULTS = 64
MAX_ORIGINS = 1 << 16
