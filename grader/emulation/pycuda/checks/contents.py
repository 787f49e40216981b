"""Remembers what each allocation holds, since a bare device pointer has no type or layout."""

import weakref
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from grader.cuda.signature import number_type
from grader.emulation.checks.layouts import ArrayLayout, unwritten_message
from grader.emulation.checks.reporting import warn
from grader.emulation.pycuda.checks.array_types import (
    BFLOAT_ADVICE,
    is_bytes,
    mistaken_for_bfloat,
    wanted_instead,
)
from grader.simulator import Allocation, Memory

_MOST_PARTS = 64


@dataclass
class _Record:
    parts: dict[range, ArrayLayout] = field(default_factory=dict)
    # The latest kernel that was given it, and that parameter's name and type.
    kernel: str = ""
    name: str = ""
    written_as: str = ""
    explained: bool = False  # whether that launch was warned of an argument
    variable: tuple[str, str] | None = None  # the name and element type of a module's variable


def _check_variable(record: _Record, given: np.dtype) -> None:
    if record.variable and not is_bytes(given):
        name, c_type = record.variable
        if remedy := _remedy(given, f"{c_type}*"):
            warn(
                f"The variable `{c_type} {name}` is copied to or from an array of {given}. {remedy}"
            )


def _remedy(given: np.dtype, pointer_type: str) -> str | None:
    """None if the host's array is of a type that fits."""
    if mistaken_for_bfloat(given, pointer_type):
        return f"Nothing converts the values. {BFLOAT_ADVICE}"
    if (wanted := wanted_instead(given, pointer_type)) is None:
        return None
    return f"Nothing converts the values: give that array the type np.{wanted}."


class Contents:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._records: weakref.WeakKeyDictionary[Allocation, _Record] = weakref.WeakKeyDictionary()

    def _record(self, allocation: Allocation) -> _Record:
        return self._records.setdefault(allocation, _Record())

    def declare(self, address: int, name: str, c_type: str) -> None:
        if c_type and (found := self._memory.find(address)):
            self._record(found[0]).variable = name, c_type

    def note(self, address: int, nbytes: int, layout: ArrayLayout | None) -> None:
        """These bytes now hold such an array, or with None something unknown."""
        if found := self._memory.find(address):
            record, new = self._record(found[0]), range(address, address + nbytes)
            parts = list(record.parts.items())[-_MOST_PARTS:]
            record.parts = {p: old for p, old in parts if p.stop <= address or new.stop <= p.start}
            record.written_as, record.explained = "", False
            if layout:
                record.parts[new] = layout
                _check_variable(record, layout.dtype)

    def layout_at(self, address: int) -> ArrayLayout | None:
        found = self._memory.find(address)
        for part, layout in self._record(found[0]).parts.items() if found else ():
            if address in part:
                return layout if address == part.start else ArrayLayout(layout.dtype)
        return None

    def note_launch(
        self, allocation: Allocation, kernel: str, name: str, written_as: str, explained: bool
    ) -> None:
        """`written_as` is the parameter's type, if the kernel wrote through it."""
        record = self._record(allocation)
        record.explained = explained
        if written_as or not record.written_as:
            record.kernel, record.name, record.written_as = kernel, name, written_as

    def name_of(self, allocation: Allocation) -> str:
        return self._record(allocation).name or allocation.name

    def check_copy_back(self, address: int, host: Any) -> None:
        """`host` is the contiguous buffer that the bytes went into."""
        found = self._memory.find(address)
        if found is None or self._record(found[0]).explained:
            return
        host = np.asarray(host if isinstance(host, np.ndarray) else memoryview(host))
        record = self._record(found[0])
        _check_variable(record, host.dtype)
        held = self.layout_at(address)
        # An array that has had this type all along was checked at the launch.
        if record.written_as and not (held and held.dtype == host.dtype):
            remedy = _remedy(host.dtype, record.written_as)
            numbers = number_type(record.written_as[:-1]) is not None
            numbers = numbers or mistaken_for_bfloat(host.dtype, record.written_as)
            if remedy and numbers and host.nbytes == found[0].size and not is_bytes(host.dtype):
                warn(
                    f"kernel {record.kernel} wrote `{record.written_as} {record.name}`, which is "
                    f"copied back into an array of {host.dtype}. {remedy}"
                )
        self.check_written(address, ArrayLayout.of(host), "copied back")

    def check_written(self, address: int, layout: ArrayLayout, used: str) -> None:
        found = self._memory.find(address)
        if found and (missing := layout.missing(found[0].written, found[1])) is not None:
            record = self._record(found[0])
            warn(unwritten_message(missing, used, record.kernel, record.name))
