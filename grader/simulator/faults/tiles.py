"""Words for the rules of the tensor cores."""

from grader.simulator.faults.scene import Fault, Scene

_CALLED = {
    "wmma.load": "`load_matrix_sync`",
    "wmma.store": "`store_matrix_sync`",
    "wmma.mma": "`mma_sync`",
}


def _called(s: Scene) -> str:
    """A matrix instruction, as the source is likely to name it."""
    name, kind, *_ = s.step.opcode.split(".")
    return _CALLED.get(f"{name}.{kind}", f"`{name}`")


def part_of_warp(s: Scene) -> Fault:
    message = (
        f"Only {s.offset} of a warp's 32 threads reach {_called(s)} on line {s.line}. {s.Who} does"
    )
    advice = (
        "A tile is spread over all 32 threads, so they must make this call together. Is it inside "
        "an `if` or a loop that only some enter, or after a `return` that only some take?"
    )
    if s.event["other_thread"] >= s.shape.block_threads:
        message += f", but a block of {s.shape.block_threads} threads leaves its warp incomplete."
        advice = "A tile is spread over all 32 threads. Make the block's size a multiple of 32."
    else:
        message += f", but {s.neighbour} does not."
    return Fault("barrier-divergence", message, s.line, advice)


def tiles_differ(s: Scene) -> Fault:
    given = "leading dimensions" if s.offset else "pointers"
    message = (
        f"{s.where} gives {_called(s)} different {given} within one warp: "
        f"{s.who} and {s.neighbour} disagree."
    )
    advice = (
        "The 32 threads of a warp handle one tile together, so all must name the same one. "
        "Does the tile's position depend on the thread's number, and not only on its warp's?"
    )
    return Fault("barrier-divergence", message, s.line, advice)


def misaligned_tile(s: Scene) -> Fault:
    multiple = s.setup.register(0, s.step.c)
    message = (
        f"{s.where} gives {_called(s)} a misaligned pointer. In {s.who} the tile starts at "
        f"{s.element}, which is byte {s.offset} of {s.array.name}."
    )
    advice = (
        f"A tile must start at a multiple of {multiple} bytes, which is "
        f"{multiple // s.step.item_bytes} of these elements."
    )
    return Fault("misaligned", message, s.line, advice)


def misaligned_rows(s: Scene) -> Fault:
    multiple = s.setup.register(0, s.step.e)
    message = f"{s.where} gives {_called(s)} a leading dimension of {s.offset}, in {s.who}."
    advice = (
        f"It must be a multiple of {multiple // s.step.item_bytes} of these elements, which is "
        f"{multiple} bytes. Can the rows be padded, or the tile go through shared memory?"
    )
    return Fault("misaligned", message, s.line, advice)
