"""Advice on the faults of a Triton kernel, whose author thinks of programs and masks."""

import re

from grader.simulator.machine.state import Op, Trouble

_WHOLE_BLOCK = (
    "A program works on a whole block of offsets, even where the tensor ends inside that block."
)
_ADVICE = {
    Trouble.WILD_POINTER: "Is each pointer a tensor on the GPU plus offsets that lie inside it?",
    Trouble.MISALIGNED: "Is every promise true that `tl.multiple_of` makes to the compiler?",
    Trouble.UNWRITTEN_MEMORY: (
        "`torch.empty` does not start at zero. What should have written this element, and when?"
    ),
    Trouble.ENDLESS: "Can the loop's condition become false? Does it wait for another program?",
}


def _about_the_mask(source: str, line: int | None) -> str:
    text = "".join(source.split("\n")[line - 1 : line]) if line else ""
    mask = "a `mask=` that is false for every offset outside the tensor?"
    if line and not re.search(r"\b(load|store|atomic_\w+)\s*\(", text):
        return f"Does each load and store in the function that this line calls have {mask}"
    if re.search(r"\bmask\b", text):
        return (
            "Is this line's mask false for every offset outside the tensor, along each dimension? "
            "Are the strides and sizes those of this tensor?"
        )
    question = f"Does this line have {mask}"
    if "make_block_ptr" in source:
        question += " A block pointer needs `boundary_check=` in its place."
    return question


def advice_on(
    trouble: Trouble, ops: set[Op], source: str, line: int | None, *, between_programs: bool
) -> str:
    """`ops` are those of the one or two instructions that it concerns. "" keeps the usual text."""
    if trouble == Trouble.OUT_OF_BOUNDS:
        return f"{_WHOLE_BLOCK} {_about_the_mask(source, line)}"
    if trouble != Trouble.RACE:
        return _ADVICE.get(trouble, "")
    if not between_programs:
        return (
            "The elements of a block are worked on at the same time. Do two of its offsets lead to "
            "one element? If a line needs what an earlier one stored, or must read an element "
            "before a later one overwrites it, put `tl.debug_barrier()` between them."
        )
    start = "Programs run at the same time, in any order."
    if ops == {Op.STORE}:
        return (
            f"{start} Do the offsets depend on `tl.program_id`, and does the mask keep each "
            "program inside its own part? Are the strides those of this tensor? If all must add to "
            "one element, use `tl.atomic_add`."
        )
    return (
        f"{start} Should both touch this element? If all must add to it, use `tl.atomic_add`. "
        "If one needs the other's result, use a second launch."
    )
