"""Turns a launch that is about to start into a plan and inputs that hold no addresses."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from grader.cuda import signature
from grader.cuda.arguments import POINTER, Value, packed
from grader.cuda.compile.compiler import compile_source
from grader.cuda.names import plain_name
from grader.cuda.plan import Allocate, Copy, Free, Launch, Operation, Plan, Pointer, Variable
from grader.cuda.source import variable_type
from grader.devices.device import Buffer
from grader.devices.stored_launch import StoredLaunch
from grader.emulation.checks.layouts import ArrayLayout
from grader.emulation.pycuda.checks.arguments import ArrayValue
from grader.emulation.pycuda.simulated import ReportingEngine
from grader.emulation.pycuda.tensors import LOWEST_ADDRESS
from grader.emulation.watchers import Starting
from grader.simulator import Memory, Module, addresses
from grader.simulator.module import is_literal
from grader.simulator.provenance import follows_pointers
from grader.workbench.device_memory import Contents, DeviceMemory

#: An array of pointers or structs is searched for addresses if it has no more bytes than this.
MAX_SEARCHED_BYTES = 2**20
_WORD = 8
_FREED = "freed memory"

#: Given an array's addresses and a way to read it, returns the copy to keep.
Keep = Callable[[range, Callable[[], Contents]], Contents]


def snapshot(launch: Starting, keep: Keep) -> StoredLaunch:
    """Raises what the simulator's compiler raises, and `DriverError` if the context is broken."""
    return _Snapshot(launch, keep).stored()


class _Snapshot:
    def __init__(self, launch: Starting, keep: Keep) -> None:
        self._launch, self._keep, program = launch, keep, launch.program
        if not isinstance(launch.engine, ReportingEngine) and not program.triton:
            program = compile_source(
                program.source, options=program.flags, extern_c=program.extern_c
            )
        known = launch.symbol in program.entries
        self._entry = program.entry(launch.symbol if known else plain_name(launch.symbol))
        self._program, self._memory = program, DeviceMemory(launch.engine)
        self._before: list[Operation] = []
        self._inputs: dict[str, Buffer] = {}
        self._arrays: dict[range, str] = {}
        self._variables: dict[range, str] = {}
        self._to_search: list[str] = []

    def stored(self) -> StoredLaunch:
        self._take_variables()
        arguments = tuple(each for each in self._arguments() if each != Value("bytes", b""))
        while self._to_search:
            self._follow_pointers(self._to_search.pop())
        launch = Launch(self._entry.symbol, self._launch.shape, arguments)
        return StoredLaunch(self._program, Plan((*self._before, launch)), self._inputs)

    def _take_variables(self) -> None:
        for symbol, declared in self._program.variables.items():
            if not is_literal(symbol) and (found := self._launch.variable(symbol)):
                span, name = range(found[0], found[0] + found[1]), plain_name(symbol)
                saved = self._variables[span] = f"the variable {symbol}"
                self._take(f"{saved}, saved", span, variable_type(self._program.source, name), None)
                size = min(len(span), declared.size)
                self._before += [
                    Variable(saved, symbol),
                    Copy(Pointer(saved), Pointer(f"{saved}, saved"), size),
                ]

    def _arguments(self) -> Iterator[Pointer | Value]:
        """The packed arguments, word by word, so that an address inside a struct is found too."""
        values, entry = self._launch.arguments, self._entry
        types = signature.plain_types(self._program, entry.symbol)
        layouts = {
            start: value.layout
            for _, start, value in signature.paired(entry, values)
            if isinstance(value, ArrayValue)
        }
        data = packed(values).ljust(entry.parameter_bytes, b"\0")
        done = 0
        for number, (parameter, c_type) in enumerate(zip(entry.parameters, types, strict=True), 1):
            end = parameter.offset + parameter.size
            yield Value("bytes", data[done : parameter.offset])
            done, name = parameter.offset, parameter.name or f"parameter {number}"
            while done % _WORD == 0 and done + _WORD <= end:
                word = data[done : done + _WORD]
                address, found = int.from_bytes(word, "little"), None
                if c_type.endswith("*"):
                    found = self._pointer(address, name, c_type[:-1], layouts.get(done))
                    found = found or self._stale(address)
                elif c_type != "double":
                    found = self._pointer(address, f"an array in {name}", "float", None)
                yield found or Value(POINTER, word)
                done += _WORD
            yield Value("bytes", data[done:end])
            done = end

    def _pointer(
        self, address: int, name: str, c_type: str, layout: ArrayLayout | None
    ) -> Pointer | None:
        for place, variable in self._variables.items():
            if address in place:
                return Pointer(variable, address - place.start)
        if (span := self._memory.span_of(address)) is None:
            return None
        if span not in self._arrays:
            if address != span.start and name.isidentifier():
                name, layout = f"the array that {name} points into", None
            while name in self._inputs:
                name = f"{name.partition(' #')[0]} #{len(self._inputs) + 1}"
            self._arrays[span] = name
            self._take(name, span, c_type, layout or self._memory.layout_at(span))
        return Pointer(self._arrays[span], address - span.start)

    def _stale(self, address: int) -> Pointer | None:
        """A freed address of the simulator could be that of a live array in the next run."""
        if not addresses.FIRST_ALLOCATION <= address >> addresses.WINDOW_BITS < addresses.WINDOWS:
            return None
        if Free(_FREED) not in self._before:
            self._before += [Allocate(_FREED, 1), Free(_FREED)]
        return Pointer(_FREED)

    def _take(self, name: str, span: range, c_type: str, layout: ArrayLayout | None) -> None:
        contents = self._keep(span, lambda: self._memory.contents(span))
        number = signature.number_type(c_type)
        if number is not None:
            item_bytes = number.itemsize
        else:
            item_bytes = layout.dtype.itemsize if layout else _WORD if "*" in c_type else 4
        if len(span) <= MAX_SEARCHED_BYTES and (
            number is None or (number in (np.int64, np.uint64) and self._follows_pointers)
        ):
            self._to_search.append(name)
        values = contents.data.view(f"V{math.gcd(item_bytes, len(span))}")
        if layout and layout.shape and math.prod(layout.shape) == values.size:
            by_stride = sorted(zip(layout.strides, layout.shape, strict=True), reverse=True)
            values = values.reshape([length for _, length in by_stride])  # as it lies in memory
        self._inputs[name] = Buffer(values, written=contents.written)

    @functools.cached_property
    def _follows_pointers(self) -> bool:
        return follows_pointers(Module(self._program, Memory()).kernel(self._entry.symbol))

    def _follow_pointers(self, name: str) -> None:
        buffer = self._inputs[name]
        # Small tensors of the emulated device can lie below 2**32, where sizes and counts do too.
        lowest = LOWEST_ADDRESS if buffer.values.itemsize == _WORD else 2**32
        data = buffer.values.reshape(-1).view(np.uint8)
        words = data[: data.size - data.size % _WORD].view(np.uint64)
        owner = name.removeprefix("the variable ").removesuffix(", saved")
        pointers = {
            _WORD * index: found
            for index in np.flatnonzero((words >= lowest) & (words >> 56 == 0)).tolist()
            if (found := self._pointer(int(words[index]), f"an array in {owner}", "float", None))
            and found.array in self._inputs
        }
        self._inputs[name] = replace(buffer, pointers=pointers)
