"""Compares a launch's arguments with the parameters that the kernel declares."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grader.cuda.arguments import POINTER, Value, packed
from grader.cuda.program import Entry, EntryParameter, Program
from grader.cuda.source import without_comments

RAW_BYTES = (
    "Arguments are passed as raw bytes. An `int` takes `np.int32(...)`, a `float` takes "
    "`np.float32(...)`, and a pointer takes an array on the device."
)

_NAMED = {
    "float": "f4",
    "double": "f8",
    "half": "f2",
    "__half": "f2",
    "bool": "?",
    "size_t": "u8",
    "ptrdiff_t": "i8",
    "uint": "u4",
    "uchar": "u1",
    "ushort": "u2",
    "pycuda::complex<float>": "c8",
    "pycuda::complex<double>": "c16",
    "cuFloatComplex": "c8",
    "cuComplex": "c8",
    "cuDoubleComplex": "c16",
    **{f"{sign}int{bits}_t": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
_INTEGER_WORDS = {"signed", "unsigned", "char", "short", "int", "long"}
_ALIASES = (
    r"\btypedef\s+(?P<type>[\w\s:<>*]+?)\s*\b(?P<name>\w+)\s*;",
    r"\busing\s+(?P<name>\w+)\s*=\s*(?P<type>[\w\s:<>*]+?)\s*;",
    r"#\s*define[ \t]+(?P<name>\w+)[ \t]+(?P<type>[\w :<>*]+?)[ \t]*$",
)
# How a template's argument is written in a C++ symbol.
_MANGLED = {"f": "float", "d": "double", "i": "int", "j": "unsigned", "x": "long long", "l": "long"}


@dataclass(frozen=True)
class Mismatch:
    """A parameter that does not receive its value. `padding` is the bytes missing before it."""

    number: int
    parameter: EntryParameter
    value: Value
    padding: int = 0

    def __str__(self) -> str:
        start = f"Parameter {self.number} is {declaration(self.parameter)}"
        if self.padding:
            return (
                f"{start}, whose alignment puts it at byte {self.parameter.offset} of the "
                f"arguments. PyCUDA does not align a struct or a vector, and puts it at byte "
                f"{self.parameter.offset - self.padding}."
            )
        given = {POINTER: "an array on the device", "bytes": "an array on the host"}
        return f"{start}, but is given {given.get(self.value.type, f'`np.{self.value.type}`')}."

    @property
    def advice(self) -> str:
        if self.padding:
            return (
                "Make it the first parameter, or pass the missing padding before it: "
                f"`np.zeros({self.padding}, np.uint8)`."
            )
        if self.parameter.type in ("half", "__half"):
            return "PyCUDA can pass a `half` only as its bits: `np.float16(...).view(np.uint16)`."
        return RAW_BYTES


def declaration(parameter: EntryParameter) -> str:
    if parameter.name:
        return f"`{parameter.type} {parameter.name}`"
    return f"{parameter.size} bytes wide"


def number_type(c_type: str) -> np.dtype | None:
    """NumPy's type for one of C's, if that is a single number."""
    words = c_type.removeprefix("std::").split()
    if words and _INTEGER_WORDS.issuperset(words):
        width = "b" if "char" in words else "h" if "short" in words else "ilq"[words.count("long")]
        return np.dtype(width.upper() if "unsigned" in words else width)
    name = _NAMED.get("".join(words))
    return None if name is None else np.dtype(name)


@functools.lru_cache(maxsize=256)
def plain_types(program: Program, symbol: str) -> tuple[str, ...]:
    """The parameters' types, with typedefs, macros and template parameters replaced."""
    entry, source = program.entries[symbol], without_comments(program.source)
    meanings: dict[str, set[str]] = {}
    defined = "".join(f"#define {flag[2:].replace('=', ' ')}\n" for flag in program.flags)
    for pattern in _ALIASES:
        for alias in re.finditer(pattern, defined + source, re.MULTILINE):
            meanings.setdefault(alias["name"], set()).add(alias["type"])
    # A name with several definitions depends on an `#if`, and stays as it is.
    known = {name: types.pop() for name, types in meanings.items() if len(types) == 1}
    name = re.escape(entry.name)
    template = re.search(rf"template\s*<\s*(?:class|typename)\s+(\w+)[^;{{}}]*\b{name}\b", source)
    if template and (first := re.match(rf"_Z\d+{name}I([{''.join(_MANGLED)}])", symbol)):
        known[template[1]] = _MANGLED[first[1]]

    def plain(text: str) -> str:
        for _ in range(4):
            text = re.sub(r"\w+", lambda word: known.get(word[0], word[0]), text)
        return re.sub(r" ?\*", "*", " ".join(re.sub(r"\bconst\b", "", text).split()))

    return tuple(plain(parameter.type) for parameter in entry.parameters)


def paired(entry: Entry, values: Sequence[Value]) -> list[tuple[int, int, Value]]:
    """Each parameter's index, with the value that is meant for it and where that starts.

    With more values than parameters, some are padding or the fields of a struct, and are left out.
    """
    starts = [len(packed(values[: n + 1])) - len(value.data) for n, value in enumerate(values)]
    if len(values) <= len(entry.parameters):
        return list(zip(range(len(values)), starts, values, strict=True))
    at = dict(zip(starts, values, strict=True))
    return [
        (index, each.offset, at[each.offset])
        for index, each in enumerate(entry.parameters)
        if each.offset in at and len(at[each.offset].data) >= each.size
    ]


def first_mismatch(program: Program, symbol: str, values: Sequence[Value]) -> Mismatch | None:
    """Later parameters are not looked at, since one mismatch can move all that follow it."""
    entry, types = program.entries[symbol], plain_types(program, symbol)
    for index, start, value in paired(entry, values):
        parameter = entry.parameters[index]
        fits = _fits(value, types[index], parameter.size)
        if fits and value.type == "bytes" and start < parameter.offset:
            return Mismatch(index + 1, parameter, value, parameter.offset - start)
        # A wider integer is harmless where it fills only the padding after the parameter.
        room = min((p.offset for p in entry.parameters[index + 1 :]), default=entry.parameter_bytes)
        if not (fits and start == parameter.offset and start + len(value.data) <= room):
            return Mismatch(index + 1, parameter, value)
    return None


def _fits(value: Value, c_type: str, size: int) -> bool:
    integer, given = value.type.startswith(("int", "uint")), len(value.data)
    if c_type.endswith("*"):
        return value.type == POINTER or (integer and value.data == bytes(8))
    wanted = number_type(c_type)
    if wanted is None or wanted == np.float16:  # PyCUDA can pass only the bits of a half
        return given == size or (integer and given > size)
    if value.type == "bytes":  # an array of one element, passed by value
        return given == size
    if wanted.kind in "fc":
        return value.type == wanted.name
    return integer and given >= size and set(value.data[size:]) in (set(), {0}, {255})
