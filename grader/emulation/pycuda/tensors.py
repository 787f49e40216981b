"""Lets a simulated kernel work in PyTorch's "cuda" memory, given `tensor.data_ptr()`.

PyTorch's device is the emulated one, or a real GPU on a machine where only PyTorch can use it.
"""

import contextlib
import ctypes
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from grader.cuda.arguments import Value, packed
from grader.emulation.checks.layouts import ArrayLayout
from grader.emulation.pycuda.checks.arguments import ArrayValue
from grader.emulation.torch import hook as torch_hook
from grader.emulation.torch import unwritten
from grader.simulator import Allocation, Kernel, Memory
from grader.simulator.provenance import follows_pointers

#: Smaller numbers are not taken for addresses.
LOWEST_ADDRESS = 2**20
_POINTER = struct.Struct("P")


@dataclass
class Loan:
    """A launch's arguments, with each address in a "cuda" tensor made one that kernels can use.

    `storages` has PyTorch's storage for each allocation that was lent, or None if it is a copy.
    """

    arguments: Sequence[Value]
    storages: dict[Allocation, Any] = field(default_factory=dict)


@contextlib.contextmanager
def lent(
    arguments: Sequence[Value], memory: Memory, kernel: Kernel | None = None
) -> Iterator[Loan]:
    """The tensor's storage is adopted for the launch, so its bounds are checked.

    If the `kernel` reads addresses from memory, those in its tensors of int64 are lent too.
    The address of a CPU tensor is left as it is, and is as illegal as on a GPU.
    """
    device = torch_device()
    if device is None:
        yield Loan(arguments)
        return
    translated = bytearray(packed(arguments))
    adopted: dict[int, Allocation] = {}  # by the address at which the storage starts
    layouts: dict[int, ArrayLayout | None] = {}  # by position in the arguments
    with contextlib.ExitStack() as loans:

        def lend(address: int, span: range) -> int:
            if span.start not in adopted:
                adopted[span.start] = memory.adopt(loans.enter_context(device.borrow(span)))
                adopted[span.start].written = device.written_bytes(span)
                loans.callback(memory.free, adopted[span.start])
            return adopted[span.start].address + address - span.start

        tables = set()
        for position in range(0, len(translated) - _POINTER.size + 1, _POINTER.size):
            (address,) = _POINTER.unpack_from(translated, position)
            if memory.find(address) or not (span := device.span_of(address)):
                continue
            _POINTER.pack_into(translated, position, lend(address, span))
            layout = layouts[position] = device.layout_at(span, address)
            if layout and layout.dtype in (np.int64, np.uint64):
                tables.add(adopted[span.start])
        if tables and kernel and follows_pointers(kernel):
            for table in tables:
                loans.enter_context(_translated(table.data, device, lend))
        usable = []
        for count, value in enumerate(arguments):
            end = len(packed(arguments[: count + 1]))
            start = end - len(value.data)
            data, layout = bytes(translated[start:end]), layouts.get(start)
            described = not isinstance(value, ArrayValue) and value.type != "bytes"
            usable.append(
                ArrayValue(value.type, data, layout)
                if layout and described
                else replace(value, data=data)
            )
        yield Loan(usable, {each: device.storages.get(start) for start, each in adopted.items()})


@contextlib.contextmanager
def _translated(
    table: np.ndarray, device: "TorchDevice", lend: Callable[[int, range], int]
) -> Iterator[None]:
    """Inside, each address in the table is one that kernels can use."""
    words = table[: table.size - table.size % _POINTER.size].view(np.uint64)
    given = words.copy()
    for index in np.flatnonzero(given >= LOWEST_ADDRESS).tolist():
        if span := device.span_of(address := int(given[index])):
            words[index] = lend(address, span)
    usable = words.copy()
    try:
        yield
    finally:
        np.copyto(words, given, where=words == usable)


@contextlib.contextmanager
def lent_for_copy(memory: Memory, *addresses: int) -> Iterator[Sequence[int]]:
    """`lent`, for the two ends of a copy. Only the emulated device's memory is lent for that."""
    if all(map(memory.find, addresses)) or not torch_hook.active():
        yield addresses
        return
    with lent([Value.pointer(each) for each in addresses], memory) as loan:
        yield [int.from_bytes(each.data, "little") for each in loan.arguments]


class _EmulatedDevice:
    """Its memory is the host's, so nothing is copied."""

    def __init__(self) -> None:
        from grader.emulation.torch import memory, pointers  # these import PyTorch

        self._memory, self._pointers = memory.MEMORY, pointers
        self.storages: dict[int, Any] = {}  # by the address at which each starts

    def span_of(self, address: int) -> range | None:
        if not (found := self._memory.find(address)):
            return None
        storage, offset = found
        self.storages[address - offset] = storage
        return range(address - offset, address - offset + storage.nbytes())

    def written_bytes(self, span: range) -> np.ndarray | None:
        return unwritten.written_bytes(self.storages[span.start])

    def layout_at(self, span: range, address: int) -> ArrayLayout | None:
        return self._pointers.layout_at(self.storages[span.start], address - span.start)

    @contextlib.contextmanager
    def borrow(self, span: range) -> Iterator[np.ndarray]:
        storage = (ctypes.c_uint8 * len(span)).from_address(span.start)
        yield np.frombuffer(memoryview(storage), np.uint8)


class _RealDevice:
    """A storage is copied to the host for the launch, and back after it."""

    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self.storages: dict[int, Any] = {}
        self._spans = [
            range(block["address"], block["address"] + block["requested_size"])
            for segment in torch.cuda.memory_snapshot()
            for block in segment["blocks"]
            if block["state"] == "active_allocated"
        ]

    def span_of(self, address: int) -> range | None:
        return next((span for span in self._spans if address in span), None)

    def written_bytes(self, span: range) -> None:
        """A real GPU does not say which bytes have been written, so all count as written."""

    def layout_at(self, span: range, address: int) -> None:
        """The real PyTorch does not say which tensor an address came from."""

    @contextlib.contextmanager
    def borrow(self, span: range) -> Iterator[np.ndarray]:
        layout = {"shape": (len(span),), "typestr": "|u1", "data": (span.start, False)}
        storage = SimpleNamespace(__cuda_array_interface__={**layout, "version": 2})
        on_device = self._torch.as_tensor(storage, device="cuda")
        self._torch.cuda.synchronize()
        on_host = on_device.cpu()
        yield on_host.numpy()
        on_device.copy_(on_host)
        self._torch.cuda.synchronize()


TorchDevice = _EmulatedDevice | _RealDevice


def torch_device() -> TorchDevice | None:
    """Where PyTorch has its "cuda" tensors, if it can have any."""
    if torch_hook.active():
        return _EmulatedDevice()
    torch = sys.modules.get("torch")
    return _RealDevice(torch) if torch and torch.cuda.is_initialized() else None
