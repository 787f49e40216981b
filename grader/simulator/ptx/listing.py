"""A kernel as the machine runs it: one flat list of steps, with every call inlined that can be."""

from collections.abc import Mapping
from dataclasses import dataclass

from grader.cuda.ptx import Function
from grader.simulator.machine.state import DISCARD, NOTHING, Op, Space, Variant


@dataclass(eq=False, slots=True)
class Step:
    """An `Instruction` before it is encoded. A branch names its `target` until layout."""

    op: Op
    d: int = DISCARD
    a: int = NOTHING
    b: int = NOTHING
    c: int = NOTHING
    e: int = NOTHING
    variant: Variant = Variant.PLAIN
    flags: int = 0
    guard: int = NOTHING
    negated: bool = False
    function: int = 0
    values: tuple[int, ...] = ()
    item_bytes: int = 0
    offset: int = 0
    results: int = 0  # how many of a matrix's `values` it writes; they come first
    counted: bool = True  # false for a branch that a GPU does not have
    target: "Label | None" = None
    line: int | None = None
    kernel_line: int | None = None  # `line`, or in an inlined function the call that led to it
    opcode: str = ""
    # Compilers pack an undefined half into a word when they will not use that half.
    tolerates_undefined: bool = False
    # In a debug build: the copy of a function that it belongs to, and which of its statements.
    copy: "Copy | None" = None
    statement: int = 0


@dataclass(frozen=True, eq=False)
class Copy:
    """One copy of a function in a listing. `statement` is the one of `caller` that calls it.

    `registers` gives each register's slot. `stack` gives, for the window of each of its local
    arrays, where that starts in the function's local memory.
    """

    function: Function
    registers: Mapping[str, int]
    stack: dict[int, int]
    caller: "Copy | None" = None
    statement: int = 0


@dataclass(frozen=True)
class PerLane:
    """A constant that differs from lane to lane."""

    values: tuple[int, ...]


#: What a launch puts in a negative slot. See `Listing`.
Input = int | str | PerLane | tuple[int, int, bool]


class Label:
    """A place between steps."""


@dataclass(frozen=True)
class Array:
    """An array that belongs to a launch, not to the device. Dynamic shared memory has size -1."""

    name: str
    space: Space
    window: int
    size: int
    recursive: bool = False


@dataclass(frozen=True)
class Routine:
    """A function that is really called."""

    pc: int
    first_slot: int
    slots: int


@dataclass(frozen=True, eq=False)
class Listing:
    """`inputs` maps negative slots to what a launch puts there.

    That is a number, one for each lane, the name of a special register, or the (offset, size,
    signed) of a piece of the kernel's parameters.
    """

    steps: tuple[Step, ...]
    entry: int
    slots: int
    inputs: Mapping[int, Input]
    arrays: tuple[Array, ...]
    routines: tuple[Routine, ...]
    undefined: tuple[int, ...]
    loops: bool
