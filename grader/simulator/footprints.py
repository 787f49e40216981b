"""Which bytes of global memory a launch read and wrote, taken from the race checker's stamps."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from grader.simulator.machine.races import ATOMIC
from grader.simulator.memory import Allocation


class Use(Enum):
    """The value is the verb for a message."""

    READ = "reads"
    WRITE = "writes"
    ATOMIC = "updates"


@dataclass(frozen=True)
class Spans:
    """A set of bytes, as ranges in increasing order that do not overlap."""

    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def one(cls, start: int, nbytes: int) -> "Spans":
        return cls(np.array([start]), np.array([start + nbytes]))

    @classmethod
    def of_items(cls, offsets: np.ndarray, item_bytes: int) -> "Spans":
        """`offsets` are in increasing order, and there is at least one."""
        gaps = np.flatnonzero(np.diff(offsets) > item_bytes)
        return cls(offsets[np.append(0, gaps + 1)], offsets[np.append(gaps, -1)] + item_bytes)

    @classmethod
    def of_array(
        cls, start: int, shape: Sequence[int], strides: Sequence[int], item_bytes: int
    ) -> "Spans":
        """The elements of an array that is not empty, without the gaps between them."""
        offsets = np.array([start])
        for step, size in sorted(zip(strides, shape, strict=True), key=lambda axis: abs(axis[0])):
            if step == item_bytes and offsets.size == 1:
                item_bytes *= size
            else:
                offsets = np.add.outer(np.arange(size) * step, offsets).ravel()
        return cls.of_items(np.sort(offsets), item_bytes)

    def overlaps(self, other: "Spans") -> bool:
        if self.ends[-1] <= other.starts[0] or other.ends[-1] <= self.starts[0]:
            return False
        begun = np.searchsorted(other.starts, self.ends)
        return bool((begun > np.searchsorted(other.ends, self.starts, "right")).any())

    def hold(self, offsets: np.ndarray) -> np.ndarray:
        """For each of these bytes, whether it is in the set."""
        begun = np.searchsorted(self.starts, offsets, "right")
        return begun > np.searchsorted(self.ends, offsets, "right")

    def gaps(self) -> "Spans | None":
        """The bytes between its ranges, if there are any."""
        return Spans(self.ends[:-1], self.starts[1:]) if self.starts.size > 1 else None


@dataclass(frozen=True)
class Footprint:
    """One launch's use of one allocation. A stamp covers `cell_bytes`, and is 0 if unused.

    Memory that kernels cannot change has no stamps, and counts as read throughout.
    """

    allocation: Allocation
    cell_bytes: int
    writers: np.ndarray
    readers: tuple[np.ndarray, ...]

    @property
    def reads(self) -> bool:
        return not self.writes or any(stamps.size for stamps in self.readers)

    @property
    def writes(self) -> bool:
        """Atomics are not counted."""
        return bool(self.writers.size)

    def changes(self) -> tuple[np.ndarray, np.ndarray]:
        """The offsets that stores and atomics reached, and for each the step that did."""
        used = [(self.writers, np.flatnonzero(self.writers))]
        used += [(stamps, np.flatnonzero(stamps & ATOMIC)) for stamps in self.readers]
        offsets = np.concatenate([cells for _, cells in used]) * self.cell_bytes
        return offsets, np.concatenate([stamps[cells] for stamps, cells in used]) & (ATOMIC - 1)

    def spans(self) -> list[tuple[Use, Spans]]:
        """This goes through all the stamps, so it takes time for a large array."""
        cells = [(Use.WRITE, np.flatnonzero(self.writers))]
        for stamps in self.readers:
            used = np.flatnonzero(stamps)
            atomic = stamps[used] & ATOMIC != 0
            cells += [(Use.ATOMIC, used[atomic]), (Use.READ, used[~atomic])]
        size = self.cell_bytes
        found = [(use, Spans.of_items(each * size, size)) for use, each in cells if each.size]
        if self.allocation.constant or self.allocation.read_only:
            return [(Use.READ, Spans.one(0, self.allocation.size))]
        return found
