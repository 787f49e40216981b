"""Puts what the machine detected into words."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from grader.kinds import Kind
from grader.simulator import triton_words
from grader.simulator.assemble import Setup
from grader.simulator.faults import accesses, control, races, tiles
from grader.simulator.faults.scene import Fault, Scene
from grader.simulator.machine.state import Flag, Space, Trouble

__all__ = ["KINDS", "Fault", "faults_of"]

#: Kinds, from the likeliest to be the root cause of the others to the least.
KINDS: tuple[Kind, ...] = (
    "out-of-bounds",
    "barrier-divergence",
    "misaligned",
    "input-modified",
    "race",
    "uninitialized-read",
    "assertion",
    "timeout",
)
_WORDING: dict[Trouble, Callable[[Scene], Fault]] = {
    Trouble.OUT_OF_BOUNDS: accesses.out_of_bounds,
    Trouble.WILD_POINTER: accesses.wild_pointer,
    Trouble.MISALIGNED: accesses.misaligned,
    Trouble.READ_ONLY: accesses.read_only,
    Trouble.RACE: races.race,
    Trouble.UNWRITTEN_MEMORY: accesses.unwritten_memory,
    Trouble.UNSET_VARIABLE: accesses.unset_variable,
    Trouble.ABSENT_LANE: control.absent_lane,
    Trouble.BARRIER_SKIPPED: control.barrier_skipped,
    Trouble.BARRIERS_DIFFER: control.barriers_differ,
    Trouble.WARP_STUCK: control.warp_stuck,
    Trouble.STACK_OVERFLOW: control.stack_overflow,
    Trouble.TRAP: control.trap,
    Trouble.ENDLESS: control.endless,
    Trouble.PART_OF_WARP: tiles.part_of_warp,
    Trouble.TILES_DIFFER: tiles.tiles_differ,
    Trouble.MISALIGNED_TILE: tiles.misaligned_tile,
    Trouble.MISALIGNED_ROWS: tiles.misaligned_rows,
    Trouble.COPY_IN_FLIGHT: races.copy_in_flight,
}
# For the other faults, the detail is the kind of memory, if they have one.
_DETAILS = {
    Trouble.WILD_POINTER: "pointer",
    Trouble.UNSET_VARIABLE: "variable",
    Trouble.ABSENT_LANE: "lane",
    Trouble.BARRIER_SKIPPED: "skipped",
    Trouble.BARRIERS_DIFFER: "different",
    Trouble.WARP_STUCK: "warp",
    Trouble.STACK_OVERFLOW: "recursion",
    Trouble.PART_OF_WARP: "part-of-warp",
    Trouble.TILES_DIFFER: "tile",
    Trouble.MISALIGNED_TILE: "tile",
    Trouble.MISALIGNED_ROWS: "leading-dimension",
    Trouble.COPY_IN_FLIGHT: "copy",
}
# After one of these, what else goes wrong on its line is only a consequence.
_SPOIL_THE_REST = ("part-of-warp", "tile", "leading-dimension")


def _cause(trouble: Trouble, fault: Fault, scene: Scene) -> object:
    """It is the same for faults that repeat each other."""
    event = scene.event
    if trouble == Trouble.PART_OF_WARP:  # the same threads miss one call after another
        return trouble, event["offset"], event["thread"], event["other_thread"]
    if fault.kind == "race" and (scene.step.flags | scene.other.flags) & Flag.COPIED:
        # One access comes too early or too late, whichever line started the copy.
        access = scene.step if scene.other.flags & Flag.COPIED else scene.other
        return "copy", access.line, event["window"]
    lines = {fault.line, fault.other_line} if fault.kind == "race" else {fault.line}
    return fault.kind, frozenset(lines), event["window"]


def faults_of(setup: Setup, events: np.ndarray | None = None) -> list[Fault]:
    """Those of the launch or of `events`: root cause first, without repeats or consequences."""
    distinct: dict[object, Fault] = {}
    spoilt: set[int | None] = set()
    for event in setup.faults[: setup.machine["fault_count"]] if events is None else events:
        trouble = Trouble(event["trouble"])
        fault = _WORDING[trouble](scene := Scene(setup, event))
        fault = replace(fault, message=fault.message + scene.route(fault))
        if setup.kernel.module.program.triton:
            ops, apart = {scene.step.op, scene.other.op}, event["other_block"] != event["block"]
            source = setup.kernel.module.program.source
            advice = triton_words.advice_on(
                trouble, ops, source, fault.line, between_programs=apart
            )
            fault = replace(fault, advice=advice or fault.advice)
        space = "" if fault.space is None else Space(fault.space).name.lower()
        fault = replace(fault, detail=fault.detail or _DETAILS.get(trouble, space))
        fault = replace(fault, block=int(event["block"]))
        distinct.setdefault(_cause(trouble, fault, scene), fault)
        if fault.detail in _SPOIL_THE_REST:
            spoilt.add(fault.line)
    faults = sorted(distinct.values(), key=lambda fault: KINDS.index(fault.kind))
    faults = [f for f in faults if f.detail in _SPOIL_THE_REST or f.line not in spoilt]
    if any(fault.kind in ("race", "barrier-divergence") for fault in faults):
        # A thread that runs ahead reads what another has not written yet.
        faults = [f for f in faults if f.kind != "uninitialized-read" or f.space != Space.SHARED]
    return faults
