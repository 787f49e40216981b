"""Which of a kernel's pointers each address is computed from, as far as its code shows."""

import functools

from grader.cuda.program import EntryParameter
from grader.simulator.machine.state import DISCARD, Flag, Op
from grader.simulator.module import Kernel
from grader.simulator.ptx.frame import TEMPORARIES
from grader.simulator.ptx.listing import Listing, Step

_WORD = 8
#: A value's sources are bits: this one for a word from memory, then one for each of the arguments.
_LOADED = 1


def pointers_behind(kernel: Kernel, step: Step) -> list[EntryParameter]:
    """The parameters that the address of this load, store or atomic may come from."""
    sources = _sources(kernel.listing).get(step, 0)
    return [
        each
        for each in kernel.module.program.entries[kernel.name].parameters
        if each.type.endswith("*") and sources & _bit(each.offset)
    ]


def follows_pointers(kernel: Kernel) -> bool:
    """Whether it reads an address from memory and goes there, as with a table of matrices."""
    return any(
        sources & _LOADED and not pointers_behind(kernel, step)
        for step, sources in _sources(kernel.listing).items()
    )


def _bit(offset: int) -> int:
    return 2 << offset // _WORD


@functools.lru_cache(maxsize=16)
def _sources(listing: Listing) -> dict[Step, int]:
    """For each access that may be to global memory. A register has all that it is ever given."""
    of_slot = {
        slot: _bit(wanted[0])
        for slot, wanted in listing.inputs.items()
        if isinstance(wanted, tuple) and wanted[1] == _WORD
    }
    found: dict[Step, int] = {}
    before = None
    while before != of_slot:
        before = dict(of_slot)
        for step in listing.steps:
            results, sources = {step.d}, 0
            if step.op == Op.COMPUTE:
                for slot in (step.a, step.b, step.c, step.e):
                    sources |= of_slot.get(slot, 0)
            elif step.op <= Op.ATOMIC and not step.flags & Flag.SHARED_ADDRESS:
                found[step] = of_slot.get(step.a, 0)
            if step.op == Op.LOAD:
                results, sources = set(step.values), _LOADED * (step.item_bytes == _WORD)
            for slot in results - {DISCARD}:
                of_slot[slot] = sources | (0 if slot < TEMPORARIES else of_slot.get(slot, 0))
    return found
