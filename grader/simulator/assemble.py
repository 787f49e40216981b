"""Lays a listing and a launch shape out in memory, as the native machine reads them."""

import functools

import numpy as np

from grader.cuda import limits
from grader.cuda.errors import TooLarge
from grader.cuda.shape import Shape
from grader.simulator.machine import state
from grader.simulator.machine.state import LANES, Op
from grader.simulator.module import Kernel
from grader.simulator.native.data import address, table
from grader.simulator.ops.matrix import MAX_ELEMENTS
from grader.simulator.ptx.listing import Input, Listing, PerLane
from grader.simulator.regions import Regions

#: Tests turn this off, to compare the fast path with the one that goes lane by lane.
WHOLE_WARPS = True
_COPIED = (
    "op",
    "variant",
    "flags",
    "guard",
    "negated",
    "function",
    *"dabce",
    "item_bytes",
    "offset",
)


class Setup:
    """Owns every buffer that the machine points to."""

    def __init__(
        self,
        kernel: Kernel,
        shape: Shape,
        parameters: bytes,
        trace: int,
        dry_run: bool,
        races: bool = True,
    ) -> None:
        listing = kernel.listing
        self.kernel, self.shape, self.parameters = kernel, shape, parameters
        self.regions = Regions(kernel, shape, parameters, on_copies=dry_run, races=races)
        self.tallies = table(state.Tally, len(listing.steps))
        self.faults = table(state.Event, state.MAX_FAULTS + 1)
        self.trace = table(state.Event, trace)
        self._kept: list[np.ndarray] = []
        code, self._values = _encode(listing)
        self.code = code.copy()
        stack_size = limits.MAX_CALL_DEPTH * max(
            (2 * routine.slots + 2 for routine in listing.routines), default=0
        )
        copies = (code["op"] == Op.COPY).any()
        self._most_copies = (kernel.shared_bytes + shape.shared) // 4 + LANES if copies else 0
        self.warps = warps = self._warps(parameters, stack_size)
        routines = [(each.pc, each.first_slot, each.slots) for each in listing.routines]
        fenced = any(step.op == Op.FENCE for step in listing.steps)
        # Triton has no unset variables, but its compiler computes with registers that it drops.
        is_triton = kernel.module.program.triton is not None
        self._machine = table(state.Machine, 1)
        self.machine = self._machine[0]
        self.address = address(self._machine)
        fields = {
            "code": self.code,
            "entry": listing.entry,
            "tallies": self.tallies,
            "functions": np.array(routines, np.int64),
            "function_count": len(routines),
            "stack_size": stack_size,
            "undefined": np.array(listing.undefined, np.int64),
            "undefined_count": 0 if is_triton else len(listing.undefined),
            "grid_x": shape.grid[0],
            "grid_y": shape.grid[1],
            "blocks": shape.blocks,
            "block_threads": shape.block_threads,
            "warps": warps,
            "warp_count": len(warps),
            "block_allowance": limits.DRY_RUN_WORK if dry_run else limits.BLOCK_WORK,
            "repeats_allowed": limits.REPEATED_STORES * shape.threads,
            "is_triton": is_triton,
            "regions": self.regions.records,
            "private_count": self.regions.private_count,
            "region_of_window": self.regions.of_window,
            "block_starts": _words(shape.blocks),
            "released": _words(shape.threads + shape.blocks) if fenced else 0,
            "unsignalled": _words(shape.block_threads + 1),
            "fenced": _words(shape.block_threads),
            "acquired": _words(shape.block_threads),
            "whole_warps": WHOLE_WARPS and not trace,
            "pending": np.empty_like(table(state.PendingRead, 0), shape=state.MAX_PENDING),
            "pending_offsets": np.empty(state.MAX_PENDING * LANES, np.uint32),
            "most_copies": self._most_copies,
            "dense": _words(2 * MAX_ELEMENTS),
            "faults": self.faults,
            "origins": np.empty(state.MAX_ORIGINS, self.faults.dtype),
            "trace": self.trace,
            "trace_capacity": trace,
            "lane_regions": _words(LANES),
            "lane_offsets": _words(LANES),
            "lane_frames": _words(LANES),
            "scratch": _words(LANES * (LANES + 1)),
        }
        for name, value in fields.items():
            self.machine[name] = self._keep(value) if isinstance(value, np.ndarray) else value

    def name(self, thread: int, block: int) -> str:
        """A thread as the kernel's author would name it. In Triton, only programs have names."""
        if self.kernel.module.program.triton:
            return f"program {self.shape.block_name(block)}"
        return self.shape.name(thread, block)

    def register(self, thread: int, slot: int) -> int:
        return int(self._registers[thread // LANES, self._below + slot, thread % LANES])

    def lanes(self, warp: int, slot: int) -> tuple[np.ndarray, int]:
        """A copy of the slot's bits in each lane of a warp, and the lanes where it has no value."""
        place = warp, self._below + slot
        return self._registers[place].copy(), int(self._uninitialised[place])

    def _keep(self, buffer: np.ndarray) -> int:
        self._kept.append(buffer)
        return address(buffer)

    def _warps(self, parameters: bytes, stack_size: int) -> np.ndarray:
        listing, threads = self.kernel.listing, self.shape.block_threads
        count = -(-threads // LANES)
        self._below = below = state.RESERVED_SLOTS + len(listing.inputs)
        slots = below + listing.slots
        if 8 * count * LANES * (slots + stack_size) > limits.MAX_REGISTER_BYTES:
            raise TooLarge(
                f"The registers of one block take more than {limits.MAX_REGISTER_BYTES:,} bytes, "
                "which is the simulator's limit."
            )
        self._registers = np.zeros((count, slots, LANES), np.int64)
        thread = np.arange(count * LANES).reshape(count, LANES)
        for slot, wanted in listing.inputs.items():
            self._registers[:, below + slot] = _input(wanted, self.shape, parameters, thread)
        warps = table(state.Warp, count)
        warps["first_thread"] = thread[:, 0]
        warps["present"] = (1 << np.minimum(threads - thread[:, 0], LANES)) - 1
        self._uninitialised = np.zeros((count, slots), np.int64)
        buffers: dict[str, tuple[np.ndarray, int]] = {
            "registers": (self._registers, below),
            "uninitialised": (self._uninitialised, below),
            "origins": (np.zeros((count, slots, LANES), np.uint32), below),
            "pcs": (np.zeros((count, LANES), np.int64), 0),
            "committed": (np.zeros((count, LANES), np.int64), 0),
            "copies": (table(state.Copy, count * self._most_copies).reshape(count, -1), 0),
            "executed": (np.zeros((count, LANES), np.int64), 0),
            "pair_synced": (np.zeros((count, LANES * LANES), np.int64), 0),
            "stack": (np.zeros((count, LANES * stack_size + 1), np.int64), 0),
            "stack_tops": (np.zeros((count, LANES), np.int64), 0),
        }
        for name, (buffer, start) in buffers.items():
            first = self._keep(buffer) + start * buffer.strides[1]
            warps[name] = first + np.arange(count) * buffer.strides[0]
        return warps


def _words(count: int) -> np.ndarray:
    return np.zeros(count, np.int64)


@functools.lru_cache(maxsize=16)
def _encode(listing: Listing) -> tuple[np.ndarray, np.ndarray]:
    """The instructions, and the lists of slots that they point to."""
    code = table(state.Instruction, len(listing.steps))
    for name in _COPIED:
        code[name] = [getattr(step, name) for step in listing.steps]
    values = np.array([slot for step in listing.steps for slot in step.values], np.int64)
    counts = np.array([len(step.values) for step in listing.steps])
    code["values"] = address(values) + 8 * (np.cumsum(counts) - counts)
    code["count"] = np.maximum(counts, 1)
    return code, values


def _input(wanted: Input, shape: Shape, parameters: bytes, thread: np.ndarray) -> int | np.ndarray:
    if isinstance(wanted, int):
        return wanted
    if isinstance(wanted, PerLane):
        return np.array(wanted.values)
    if isinstance(wanted, tuple):
        offset, size, signed = wanted
        return int.from_bytes(
            parameters[offset : offset + size], "little", signed=signed or size == 8
        )
    name, _, axis = wanted.partition(".")
    (width, height, _), lane = shape.block, thread % LANES
    if axis:
        position = (thread % width, thread // width % height, thread // (width * height))
        triples = {"%tid": position, "%ntid": shape.block, "%nctaid": shape.grid}
        return triples[name]["xyz".index(axis)]
    others: dict[str, int | np.ndarray] = {
        "%laneid": lane,
        "%warpid": thread // LANES,
        "%dynamic_smem_size": shape.shared,
        "%lanemask_eq": 1 << lane,
        "%lanemask_lt": (1 << lane) - 1,
        "%lanemask_le": (2 << lane) - 1,
        "%lanemask_gt": -(2 << lane),
        "%lanemask_ge": -(1 << lane),
    }
    return others[name]
