"""Words for threads that do not meet, do not end, or abort."""

from grader.cuda import limits
from grader.simulator.faults.scene import Fault, Scene
from grader.simulator.machine.state import Flag

_LOCAL_TILE = "wmma load or store on local memory"  # in NVRTC's warning
_ALL_MUST_ARRIVE = (
    "Every thread of a block must reach the same `__syncthreads()`, unless it has returned. "
)


def absent_lane(s: Scene) -> Fault:
    message = (
        f"{s.where} shuffles from a thread that does not take part. {s.Who} read lane {s.offset} "
        "of its warp, which has exited, does not exist, or is not in the mask."
    )
    advice = "What it gets is undefined. Could every lane of the warp reach the shuffle?"
    return Fault("uninitialized-read", message, s.line, advice)


def barrier_skipped(s: Scene) -> Fault:
    message = (
        f"Only {s.offset} of the block's {s.shape.block_threads} threads reach the barrier on "
        f"line {s.line}. {s.Who} waits there, but {s.neighbour} has finished without it."
    )
    advice = _ALL_MUST_ARRIVE + "Is it inside an `if` or a loop that only some threads enter?"
    return Fault("barrier-divergence", message, s.line, advice)


def barriers_differ(s: Scene) -> Fault:
    message = (
        f"The threads of a block wait at different barriers: {s.who} on line {s.line}, "
        f"and {s.neighbour} on line {s.other.line}."
    )
    advice = _ALL_MUST_ARRIVE + "Does a condition around one differ from thread to thread?"
    if s.line == s.other.line:
        message += " They came to that line by different routes."
        advice = _ALL_MUST_ARRIVE + (
            "If it is in a function, does every thread call that from the same place, and equally "
            "often? A loop or an `if` around the call can prevent it."
        )
    return Fault("barrier-divergence", message, s.line, advice, s.other.line)


def warp_stuck(s: Scene) -> Fault:
    message = (
        f"{s.where} waits for the lanes in mask {s.offset:#010x}, but they do not all come. "
        f"{s.Who} waits for ever."
    )
    advice = (
        "The mask, its first argument, names the lanes that must all make this call: 0xffffffff is "
        "all 32. Is the call, or the function that holds it, inside an `if` that only some enter?"
    )
    return Fault("barrier-divergence", message, s.line, advice)


def stack_overflow(s: Scene) -> Fault:
    message = f"{s.where} recurses more than {limits.MAX_CALL_DEPTH} calls deep, in {s.who}."
    return Fault("out-of-bounds", message, s.line, "Does every chain of calls reach a base case?")


def trap(s: Scene) -> Fault:
    advice = ""
    if _LOCAL_TILE in s.setup.kernel.module.program.log:
        advice = (
            "The compiler puts an abort in place of a wmma load or store on a thread's own array. "
            "A tile must lie in shared or global memory."
        )
    return Fault("assertion", f"{s.where} aborts the kernel, in {s.who}.", s.line, advice)


def endless(s: Scene) -> Fault:
    place = f"the loop at line {s.line}" if s.line else "a loop"
    message = (
        f"The kernel does not finish. {s.Who} was still going round {place} when it was stopped."
    )
    advice = "Does the loop's variable change on every pass, and can it reach the limit?"
    if any(
        step.line == s.line and step.flags & Flag.POLLS for step in s.setup.kernel.listing.steps
    ):
        advice = (
            "Does the loop wait for another thread, and does that thread ever get there? A GPU has "
            "room for only some blocks at a time, so a block must not wait for one that has not "
            f"started. {advice}"
        )
    return Fault("timeout", message, s.line, advice)
