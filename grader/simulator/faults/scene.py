"""A fault in words, and the facts that they are made from."""

from dataclasses import dataclass, field

import numpy as np

from grader.kinds import Kind
from grader.simulator.array_names import describe_array
from grader.simulator.assemble import Setup
from grader.simulator.machine.state import Op, Space

VERBS = {Op.LOAD: ("reads", "read"), Op.STORE: ("writes", "wrote")}


@dataclass(frozen=True)
class Overrun:
    """An access past the end of a global array, in words: by which thread, and what it does."""

    thread: str
    access: str


@dataclass(frozen=True)
class Fault:
    """`message` says what happened and where; `advice` what to think about.

    `detail` tells faults of one kind apart, in a finding's code. `block` is where it was seen.
    """

    kind: Kind
    message: str
    line: int | None
    advice: str = ""
    other_line: int | None = None
    space: Space | None = None
    overrun: Overrun | None = None
    detail: str = ""
    block: int | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.message} {self.advice}".strip()


class Scene:
    """The threads, lines and array that one fault concerns."""

    def __init__(self, setup: Setup, event: np.void) -> None:
        self.setup, self.shape = setup, setup.shape
        self.event = {name: int(event[name]) for name in event.dtype.names or ()}
        steps = setup.kernel.listing.steps
        self.step, self.other = steps[self.event["pc"]], steps[self.event["other_pc"]]
        self.line = self.step.line
        self.where = f"Line {self.line}" if self.line else "The kernel"
        self.who = setup.name(self.event["thread"], self.event["block"])
        self.Who = self.who[0].upper() + self.who[1:]
        self.neighbour = setup.name(self.event["other_thread"], self.event["block"])
        self.does, self.did = VERBS.get(self.step.op, ("updates", "updated"))
        self.offset = self.event["offset"]
        self.array = describe_array(
            setup, self.event["window"], self.step.item_bytes or 1, self.step
        )
        self.element = self.array.element(self.offset)

    def route(self, fault: Fault) -> str:
        """Which call in the kernel led to each of the fault's lines that is in a function."""
        calls: dict[int, set[int]] = {}
        for step in (self.step, self.other) if fault.other_line else (self.step,):
            if step.line and step.kernel_line and step.kernel_line != step.line:
                calls.setdefault(step.line, set()).add(step.kernel_line)
        return "".join(
            f" Line {line} was reached through the "
            f"{'calls on lines' if len(lines) > 1 else 'call on line'} "
            f"{' and '.join(map(str, sorted(lines)))}."
            for line, lines in calls.items()
        )
