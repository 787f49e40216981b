"""Names and shapes of arrays as the learner declared them, for messages and pictures.

PTX knows only bytes, so this reads the source. Where it cannot, plainer words are used.
"""

import math
import re
from dataclasses import dataclass

from grader.cuda.names import plain_name
from grader.cuda.signature import number_type
from grader.cuda.source import without_comments
from grader.simulator.assemble import Setup
from grader.simulator.machine.state import Space
from grader.simulator.provenance import pointers_behind
from grader.simulator.ptx.listing import Step

BFLOAT16 = "V2"  # NumPy has no such type
# The first that occurs in a declaration decides its type, as in `unsigned short int`.
_SCALARS = {
    **{"char": "i1", "bool": "b1", "short": "i2", "half": "f2", "__half": "f2", "double": "f8"},
    **{"long": "i8", "int": "i4", "float": "f4", "unsigned": "i4"},
    **{"__nv_bfloat16": BFLOAT16, "nv_bfloat16": BFLOAT16},
}


@dataclass(frozen=True)
class ArrayName:
    """`inner` holds the lengths of the dimensions after the first, if they are known.

    `from_host` says that the learner's host code allocated it. `is_variable` says that it is no
    array in the source, but a variable that the compiler keeps in local memory. `type` is NumPy's
    code for the items of a shared array, if that is known.
    """

    name: str
    space: Space
    size: int
    item_bytes: int
    inner: tuple[int, ...] = ()
    dynamic: bool = False
    from_host: bool = False
    is_variable: bool = False
    type: str = ""

    @property
    def row(self) -> int:
        """The length of a row if there are two dimensions, or else 0."""
        return self.inner[0] if len(self.inner) == 1 else 0

    def element(self, offset: int) -> str:
        index = offset // self.item_bytes
        if not self.name.isidentifier():
            return f"element {index} of {self.name}"
        places = ""
        for length in reversed(self.inner if index >= 0 else ()):
            index, place = divmod(index, length)
            places = f"[{place}]{places}"
        return f"{self.name}[{index}]{places}"

    @property
    def extent(self) -> str:
        count = self.size // self.item_bytes
        if self.inner:
            lengths = (count // math.prod(self.inner), *self.inner)
            return f"{' x '.join(map(str, lengths))} elements"
        return f"{count} element{'' if count == 1 else 's'}"


def describe_array(
    setup: Setup, window: int, access_bytes: int, step: Step | None = None
) -> ArrayName:
    """The `step` that accessed it tells local arrays apart, and pointers into one array."""
    kernel, line = setup.kernel, step.line if step else None
    program = kernel.module.program
    source = "" if program.triton else without_comments(program.source)
    own = next((array for array in kernel.listing.arrays if array.window == window), None)
    if own and own.space == Space.LOCAL:
        name, single = _local_name(source, line), own.size <= access_bytes
        if name is None or (single and not re.search(rf"\b{name}\s*\[\s*1\s*\]", source)):
            return ArrayName("a local array", own.space, own.size, access_bytes, is_variable=True)
        return ArrayName(name, own.space, own.size, access_bytes)
    if own and program.triton:
        size = setup.regions.size_of(window)
        return ArrayName("Triton's shared memory", own.space, size, access_bytes)
    if own:
        code, inner = _declared(source, own.name)
        size, item_bytes = setup.regions.size_of(window), int(code[1:] or access_bytes)
        return ArrayName(own.name, own.space, size, item_bytes, inner, own.size < 0, type=code)
    allocation = kernel.module.memory.in_window(window)
    if allocation is None:
        return ArrayName("an array", Space.GLOBAL, 0, access_bytes)
    name, item_bytes = allocation.name, allocation.item_bytes
    pointers = [
        (inside, each)
        for each in program.entries[kernel.name].parameters
        if each.type.endswith("*")
        and 0 <= (inside := _address(setup, each.offset) - allocation.address) <= allocation.size
    ]
    if step and pointers[1:]:
        used = pointers_behind(kernel, step)
        pointers = [pair for pair in pointers if pair[1] in used] or pointers
    if pointers:
        inside, parameter = min(pointers, key=lambda pair: pair[0])
        if not inside or not name:
            name = f"the array that {parameter.name} points into" if inside else parameter.name
            item_bytes = item_bytes or _item_bytes(parameter.type)
    space = Space.CONSTANT if allocation.constant else Space.GLOBAL
    item_bytes = item_bytes or access_bytes
    # An exercise's own arrays come with their type, and a `__device__` variable with its symbol.
    symbols = map(plain_name, kernel.module.program.variables)
    from_host = not (allocation.item_bytes or program.triton) and allocation.name not in symbols
    return ArrayName(name or "an array", space, allocation.size, item_bytes, from_host=from_host)


def _address(setup: Setup, offset: int) -> int:
    return int.from_bytes(setup.parameters[offset : offset + 8], "little")


def _item_bytes(pointer_type: str) -> int:
    """0 if that is not known."""
    number = number_type(pointer_type[:-1])
    return 2 * ("bfloat16*" in pointer_type) if number is None else number.itemsize


def _local_name(source: str, line: int | None) -> str | None:
    """The one local array that the line indexes, or else the only one. None if there is none."""
    declared = set()
    for statement in re.split(r"[;{}]", source):
        match = re.match(r"\s*((?:\w+\s+)+)(\w+\s*\[[^=]*)", statement)
        if match and not re.search(r"__(shared|constant|device)__|return|else", match[1]):
            declared.update(re.findall(r"(?:^|,)\s*(\w+)\s*\[", match[2]))
    if not declared:
        return None
    text = "".join(source.split("\n")[line - 1 : line]) if line else ""
    names = declared & set(re.findall(r"(\w+)\s*\[", text)) or declared
    return names.pop() if len(names) == 1 else "a local array"


def _declared(source: str, name: str) -> tuple[str, tuple[int, ...]]:
    """NumPy's code for a shared array's type, and its inner dimensions. Either may be empty."""
    dimensions = r"((?:\s*\[[^\]]*\])*)\s*[,;]"
    match = re.search(rf"__shared__\b([^;]*?)\b{re.escape(name)}\b{dimensions}", source)
    if match is None:
        return "", ()
    words = re.findall(r"\w+", match[1])
    code = next((code for word, code in _SCALARS.items() if word in words), "")
    code = code.replace("i", "u") if "unsigned" in words else code
    constants = dict(re.findall(r"(?:#define\s+|\bint\s+)(\w+)[ \t=]+\(?(\d+)\)?\s*[;\n]", source))
    inner = tuple(_sum(each, constants) for each in re.findall(r"\[([^\]]*)\]", match[2])[1:])
    return code, inner if code and all(inner) else ()


def _sum(text: str, constants: dict[str, str]) -> int:
    """The value of a length such as `TILE + 1`, or 0 if it is not so simple."""
    terms = [constants.get(term.strip(), term.strip()) for term in text.split("+")]
    return sum(map(int, terms)) if all(term.isdecimal() for term in terms) else 0
