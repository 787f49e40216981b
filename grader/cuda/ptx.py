"""Parses PTX into variables and functions. Names declared in nested braces are made unique."""

import math
import re
from collections import ChainMap
from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass, field, replace

from grader.cuda.errors import Unsupported

SOURCE_NAME = "kernel.cu"
#: A comment where the source has an early `return`. It is parsed as the pseudo-instruction `leave`.
RETURN_MARK = "/* early return */"
#: A comment in PTX whose addresses in local memory may be cut to 32 bits, as Triton's are.
SHORT_LOCALS_MARK = "/* short local addresses */"
#: The subjects of remarks: a kernel's registers, and the line that needs a newer GPU.
REGISTERS, STACK, NEWER = "registers", "stack", "newer"
MAX_PARAMETER_BYTES = 512 * 1024  # of a function: as much as a thread's stack can hold
NAME = re.compile(r"(?<![\w.$%])[A-Za-z_$%][\w$]*")
_STATEMENT = re.compile(
    r"""\s*(?: (?P<brace>[{}])
        | (?P<directive>\.(?:loc|file|version|target|address_size)\b[^\n]*)
        | (?P<header>(?:\.(?:visible|extern|weak)\s+)*\.(?:entry|func)\b[^{;]*)
        | (?P<label>[\w$%]+)\s*:(?!:)
        | (?P<plain>[^;]*); )""",
    re.VERBOSE,
)
_VARIABLE = re.compile(
    r"""(?P<linkage>(?:\.(?:visible|extern|weak|common)\s+)*)
        \.(?P<space>global|const|shared|local|param)\s+ (?:\.attribute\([^)]*\)\s+)?
        (?:\.align\s+(?P<align>[1-9]\d{0,5})\s+)? \.(?P<type>[a-z]+(?P<bits>8|16|32|64|128))\s+
        (?:\.ptr\s*(?:\.\w+\s+)?\.align\s+\d+\s+)?
        (?P<name>[\w$%]+) (?P<lengths>(?:\[\d{0,19}\]){0,9}) (?:\s*=\s*(?P<values>.*))?""",
    re.VERBOSE | re.DOTALL,
)
_HEADER = re.compile(
    r"\.(?P<kind>entry|func)\s*(?:\((?P<returns>[^)]*)\))?\s*(?P<name>[\w$]+)\s*"
    r"(?:\((?P<parameters>[^)]*)\))?(?P<rest>.*)",
    re.DOTALL,
)
_PLACE = re.compile(r"(?:\.loc|inlined_at)\s+(\d+)\s+(\d{1,9})\s*(\d*)")
_INSTRUCTION = re.compile(r"(?:@(!?[\w$%]+)\s+)?([\w.:]+)\s*(.*)", re.DOTALL)
_OPERAND = re.compile(r"\{[^}]*\}|\[[^\]]*\]|\([^)]*\)|[^,\s][^,]*")


@dataclass(frozen=True)
class Variable:
    name: str
    space: str
    type: str
    item_bytes: int
    size: int
    align: int
    external: bool = False
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Statement:
    """An instruction, or one of the pseudo-instructions `label`, `declare` and `leave`.

    If it was inlined, `outer_line` is the call that led to it, in the function that now holds it.
    """

    opcode: str
    operands: tuple[str, ...]
    guard: str = ""
    line: int | None = None
    outer_line: int | None = None


@dataclass
class Function:
    name: str
    is_kernel: bool
    parameters: list[Variable]
    returns: list[Variable]
    max_threads: int | None
    body: list[Statement] | None = None
    variables: dict[str, Variable] = field(default_factory=dict)
    jump_tables: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Unit:
    variables: dict[str, Variable] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    debug: bool = False
    short_locals: bool = False


def parse(ptx: str) -> Unit:
    files = re.findall(r'\.file\s+(\d+)\s+"(?:[^"\n]*[/\\])?([^"\n]*)"', ptx)
    own_files = {number for number, name in files if name == SOURCE_NAME}
    text = ptx.replace(RETURN_MARK, "leave;")
    text = re.sub(r"\.file[^\n]*|//[^\n]*|/\*.*?\*/", "", text, flags=re.DOTALL)
    text = re.sub(r"\.section\s+\S+\s*\{[^}]*\}", "", text)
    statements = _statements(text)
    unit, function = Unit(debug=bool(re.search(r"\.target\b.*\bdebug", text))), None
    unit.short_locals = SHORT_LOCALS_MARK in ptx
    for kind, content in statements:
        if kind == "header":
            function = _function(content)
            unit.functions.setdefault(function.name, function)
        elif content == "{" and function:
            _read_body(function, statements, own_files)
            unit.functions[function.name] = function
        elif kind == "plain" and content and not content.startswith((".pragma", ".alias")):
            variable = _variable(content)
            unit.variables[variable.name] = variable
    return unit


def remark(subject: str, *words: str) -> str:
    """A comment that carries, with the PTX, something that only the compiler's log said."""
    return f"\n// remark: {subject} {' '.join(words)}\n"


def remarks(ptx: str, subject: str) -> list[list[str]]:
    """The words of each remark on this subject. The last word is a number."""
    pattern = rf"^// remark: {subject} ((?:\S+ )?\d{{1,9}})$"
    return [each.split() for each in re.findall(pattern, ptx, re.MULTILINE)]


def items(operand: str) -> list[str]:
    """The elements of `{a, b}` or `(a, b)`; any other operand is its own only element."""
    return [item.strip() for item in operand.strip("{}()").split(",") if item.strip()]


def parameter_offsets(kernel: Function) -> dict[str, int]:
    """Where each parameter lies in the packed arguments. The entry "" is their total size."""
    offsets, end = {}, 0
    for parameter in kernel.parameters:
        offsets[parameter.name] = end + -end % parameter.align
        end = offsets[parameter.name] + parameter.size
    return offsets | {"": end}


def _statements(text: str) -> Iterator[tuple[str, str]]:
    position = 0
    while match := _STATEMENT.match(text, position):
        kind = match.lastgroup or ""
        position = match.end()
        yield kind, match[kind].strip()


def _variable(text: str) -> Variable:
    match = _VARIABLE.fullmatch(text.strip())
    if match is None:
        feature = "textures and surfaces" if "ref " in text else f"the declaration `{text[:60]}`"
        raise Unsupported(feature)
    item_bytes = int(match["bits"]) // 8
    lengths = [int(length or 0) for length in re.findall(r"\[(\d*)\]", match["lengths"])]
    size = item_bytes * math.prod(lengths)
    if match["space"] == "param" and size > MAX_PARAMETER_BYTES:
        raise Unsupported(f"a parameter of more than {MAX_PARAMETER_BYTES:,} bytes")
    if match["values"] and (match["values"].count(",") + 1) * item_bytes > size:
        raise Unsupported(f"the declaration `{text[:60]}`")
    return Variable(
        match["name"],
        match["space"],
        match["type"],
        item_bytes,
        size,
        int(match["align"] or item_bytes),
        "extern" in match["linkage"],
        tuple(value.strip("{} \n\t") for value in match["values"].split(","))
        if match["values"]
        else (),
    )


def _function(header: str) -> Function:
    match = _HEADER.search(header)
    if match is None:
        raise Unsupported(f"the declaration `{header[:60]}`")
    bounds = re.search(r"\.(?:maxntid|reqntid)\s+(\d{1,9}(?:\s*,\s*\d{1,9}){0,2})", match["rest"])
    function = Function(
        match["name"],
        match["kind"] == "entry",
        [_variable(each) for each in items(match["parameters"] or "")],
        [_variable(each) for each in items(match["returns"] or "")],
        math.prod(map(int, items(bounds[1]))) if bounds else None,
    )
    if any(each.space != "param" for each in (*function.parameters, *function.returns)):
        raise Unsupported(f"the declaration `{header[:60]}`")
    return function


def _read_body(function: Function, statements: Iterator[tuple[str, str]], own: set[str]) -> None:
    scopes: list[MutableMapping[str, str]] = [{}]
    read: list[tuple[Statement, list[MutableMapping[str, str]]]] = []
    line, outer_line, label, opened = None, None, "", [0]
    outermost: dict[tuple[str, ...], int | None] = {}

    def declare(name: str) -> str:
        if len(scopes) > 1:
            scopes[0][name] = f"{name}${opened[-1]}$"
        return scopes[0].get(name, name)

    for kind, text in statements:
        if text == "{":
            scopes = [{}, *scopes]
            opened.append(max(len(read), opened[-1]) + 1)
        elif text == "}":
            scopes = scopes[1:]
            if not scopes:
                break
        elif kind == "directive":
            places = _PLACE.findall(text)
            lines = [int(at) for file, at, _ in places if file in own and at != "0"]
            line = lines[0] if lines else line
            if places:
                # It names only its own caller. An earlier `.loc` for that names the next one.
                further = outermost.get(places[1]) if places[1:] else None
                outermost[places[0]] = further or (lines[-1] if lines else None)
                outer_line = outermost[places[0]] if lines else outer_line
        elif kind == "label":
            label = text
            read.append((Statement("label", (declare(text),)), []))
        elif text.startswith(".reg"):
            for name, count in re.findall(r"([\w$%]+)(?:<(\d{1,5})>)?\s*(?:,|$)", text):
                for number in range(int(count)) if count and len(scopes) > 1 else [""]:
                    declare(f"{name}{number}")
        elif text.startswith(".branchtargets"):
            function.jump_tables[label] = items(text.removeprefix(".branchtargets"))
        elif text.startswith((".shared", ".local", ".param", ".extern")):
            variable = _variable(text)
            variable = replace(variable, name=declare(variable.name))
            function.variables[variable.name] = variable
            read.append((Statement("declare", (variable.name,), line=line), []))
        elif text and not text.startswith("."):
            match = _INSTRUCTION.fullmatch(text)
            if match is None:
                raise Unsupported(f"the assembly `{text[:60]}`", line)
            operands = tuple(each.strip() for each in _OPERAND.findall(match[3]))
            read.append((Statement(match[2], operands, match[1] or "", line, outer_line), scopes))
    function.body = [_renamed(statement, chain) for statement, chain in read]


def _renamed(statement: Statement, scopes: list[MutableMapping[str, str]]) -> Statement:
    if len(scopes) < 2:
        return statement
    names = ChainMap(*scopes)

    def rename(text: str) -> str:
        return NAME.sub(lambda match: names.get(match[0], match[0]), text)

    operands = tuple(rename(operand) for operand in statement.operands)
    return replace(statement, operands=operands, guard=rename(statement.guard))
