"""Words for an access to the wrong place, or to something that has no value."""

import itertools
from dataclasses import replace

from grader.simulator import addresses
from grader.simulator.faults.scene import Fault, Overrun, Scene
from grader.simulator.machine.state import Op, Space
from grader.simulator.notes import RETURNED, barrier_after_return

_WHOLE_TILE = (
    "A fragment always takes a whole tile. Does all of it lie inside the array, and is the leading "
    "dimension the number of elements from one row to the next?"
)


def out_of_bounds(s: Scene) -> Fault:
    side = "before the start" if s.offset < 0 else "past the end"
    element = s.element if s.offset < 0 else s.array.element(max(s.offset, s.array.size))
    it = s.array.name if s.array.name.isidentifier() else "it"
    message = (
        f"{s.where} {s.does} {side} of {s.array.name}. "
        f"{s.Who} {s.did} {element}; {it} has {s.array.extent}."
    )
    advice = "Which values can the index take, and which of them lie inside the array?"
    overruns = False
    if s.array.dynamic and s.offset >= 0:
        advice = f"Its size is the launch's `shared=`, in bytes, which is {s.shape.shared}."
    elif s.array.space == Space.SHARED and not s.step.opcode.startswith("wmma"):
        advice = f"A block has {s.shape.block_threads} threads. {advice}"
    elif s.step.opcode.startswith("wmma"):
        advice = _WHOLE_TILE
    elif len(s.step.values) > 1 and s.offset + s.step.item_bytes <= s.array.size:
        advice = f"This access takes {len(s.step.values)} elements at once. Are that many left?"
    elif s.array.from_host and s.offset >= 0 and _sized_in_items(s):
        advice = (
            f"It has {s.array.size} byte{'s' * (s.array.size != 1)}, and each element takes "
            f"{s.array.item_bytes}. Was `mem_alloc` given bytes, and not a number of elements? "
            "Is the array of the type that the kernel declares?"
        )
    else:
        overruns = s.array.space == Space.GLOBAL and s.offset > 0 and s.event["thread"] > 0
    overrun = Overrun(s.who, f"{s.does} {side} of {s.array.name}") if overruns else None
    return Fault("out-of-bounds", message, s.line, advice, None, s.array.space, overrun)


def _sized_in_items(s: Scene) -> bool:
    """Whether the array's size in bytes looks like a number of elements."""
    size, item_bytes = s.array.size, s.array.item_bytes
    kernel, packed = s.setup.kernel, s.setup.parameters
    integers = [
        int.from_bytes(packed[offset : offset + 4], "little")
        for offset, parameter in zip(kernel.parameter_offsets, kernel.parameters, strict=True)
        if parameter.size == 4
    ]
    counts = {*integers, *(a * b for a, b in itertools.combinations(integers, 2))}
    counts = counts or {s.shape.threads}
    fits = size // item_bytes in counts
    return item_bytes > 1 and bool(
        size % item_bytes or (size in {*counts, s.shape.blocks} and not fits)
    )


def wild_pointer(s: Scene) -> Fault:
    freed = addresses.FIRST_ALLOCATION <= s.event["window"] < addresses.WINDOWS
    pointer = "a pointer to memory that was freed" if freed else "a pointer that leads to no array"
    if abs(s.offset) < 2**32:
        pointer = "a null pointer"
    does = "calls" if s.step.op == Op.CALL else s.does
    advice = "Does each pointer come from an allocation on the device, and is each index in range?"
    if pointer.endswith("freed"):
        advice = (
            "Memory is freed by `free()`, and when Python drops the last reference to its array or "
            "allocation. Does that happen before this launch?"
        )
    return Fault(
        "out-of-bounds", f"{s.where} {does} through {pointer}, in {s.who}.", s.line, advice
    )


def misaligned(s: Scene) -> Fault:
    size = s.step.item_bytes * max(len(s.step.values), 1)
    message = (
        f"{s.where} {s.does} {size} bytes at a misaligned address. "
        f"{s.Who} started at {s.element}, which is byte {s.offset} of {s.array.name}."
    )
    return Fault(
        "misaligned", message, s.line, f"Such an access must start at a multiple of {size}."
    )


def read_only(s: Scene) -> Fault:
    message = f"{s.where} overwrites the input {s.array.name}. {s.Who} changed {s.element}."
    advice = "Whoever called the kernel still needs it. Where else could this value go?"
    return Fault("input-modified", message, s.line, advice)


def unwritten_memory(s: Scene) -> Fault:
    if s.array.is_variable:
        return replace(unset_variable(s), detail="variable")
    message = f"{s.where} reads {s.element}, which nothing has written, in {s.who}."
    if s.other.line != s.line:
        message += f" Line {s.other.line} uses the result."
    advice = "New memory does not start at zero. Which thread should have written it, and when?"
    if s.step.opcode.startswith("wmma"):
        advice = (
            "A fragment always takes a whole tile. Was all of it written? Is the leading dimension "
            "the number of elements from one row to the next, padding included?"
        )
    if s.array.space == Space.SHARED and (line := barrier_after_return(s.setup)):
        advice = (
            f"{RETURNED} on line {line}, and do nothing after a "
            "`return`. Should one of them have written this element?"
        )
    return Fault("uninitialized-read", message, s.line, advice, s.other.line, s.array.space)


def unset_variable(s: Scene) -> Fault:
    message = f"{s.where} uses a variable that has not been given a value, in {s.who}."
    advice = "In C, a new variable does not start at zero. Is it set on every path to this line?"
    if any(step.opcode.startswith("wmma") for step in s.setup.kernel.listing.steps):
        advice += " Nor does a fragment: it needs `fill_fragment` or `load_matrix_sync` first."
    return Fault("uninitialized-read", message, s.line, advice)
