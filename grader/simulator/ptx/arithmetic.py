"""Lowers the instructions that only compute, splitting those that do more than one thing."""

from collections.abc import Sequence

from grader.cuda.errors import Unsupported
from grader.cuda.ptx import items
from grader.simulator import addresses
from grader.simulator.machine.operations import PAIR_TYPES, TYPE_BITS
from grader.simulator.machine.state import NOTHING, Op
from grader.simulator.ptx.frame import Frame
from grader.simulator.ptx.literals import literal

_CLOCKS = ("%clock", "%clock64", "%globaltimer")
_ONE = {"f32": 0x3F800000, "f16": 0x3C00, "bf16": 0x3F80}
_WINDOWS = {
    "shared": (addresses.SHARED, 1),
    "local": (addresses.FIRST_PRIVATE, addresses.FIRST_ALLOCATION - addresses.FIRST_PRIVATE),
    "global": (addresses.FIRST_ALLOCATION, addresses.WINDOWS),
}


def plain(frame: Frame, parts: list[str], operands: Sequence[str]) -> None:
    if not operands:
        raise Unsupported(f"the instruction `{'.'.join(parts)}`", frame.line)
    if any(part in PAIR_TYPES for part in parts):
        _pairs(frame, parts, operands)
    elif "cc" in parts or parts[0] in ("addc", "subc", "madc"):
        _with_carry(frame, parts, operands)
    elif parts[:2] == ["mad", "hi"] or parts[0] == "mad24":
        frame.require(len(operands) == 4)
        product = frame.compute(".".join(parts).replace("mad", "mul"), None, *operands[1:3])
        frame.compute(f"add.{parts[-1]}", operands[0], product, operands[3])
    elif parts == ["cvt", "rna", "tf32", "f32"]:
        _to_tf32(frame, operands)
    elif parts[0] == "add" and (local := _on_stack(frame, operands)) is not None:
        frame.compute("mov.b64", operands[0], local)
    else:
        frame.compute(".".join(parts), operands[0], *operands[1:])


def _to_tf32(frame: Frame, operands: Sequence[str]) -> None:
    """A tf32 is a single without its last 13 bits. A tie is rounded away from zero."""
    frame.require(len(operands) == 2)
    single = frame.source(operands[1], "f32")
    is_nan = frame.compute("setp.nan.f32", None, single, single)
    half_way = frame.compute("add.u32", None, single, "0x1000")
    rounded = frame.compute("selp.b32", None, single, half_way, is_nan)
    frame.compute("and.b32", operands[0], rounded, "0xFFFFE000")


def _on_stack(frame: Frame, operands: Sequence[str]) -> int | None:
    offset = literal(operands[-1])
    return (
        None if offset is None or len(operands) != 3 else frame.stack_address(operands[1], offset)
    )


def move(frame: Frame, parts: list[str], operands: Sequence[str]) -> None:
    result, source = operands
    frame.require(parts[-1] in TYPE_BITS and items(result))
    bits = TYPE_BITS[parts[-1]]
    if source in _CLOCKS:
        frame.emit(Op.CLOCK, d=frame.result(result))
    elif result.startswith("{"):
        targets = items(result)
        for index, target in enumerate(targets):
            frame.compute("shr.u64", target, source, str(index * bits // len(targets)))
    elif len(pieces := items(source)) > 1:
        pack(frame, result, pieces, bits)
    else:
        frame.compute("mov.b64", result, frame.source(source.strip("{ }"), parts[-1]))


def pack(frame: Frame, result: str | int, pieces: Sequence[str | int], bits: int) -> None:
    frame.require(len(pieces) > 1)
    width = bits // len(pieces)
    so_far = pieces[0]
    for index, piece in enumerate(pieces[1:], 1):
        target = result if index == len(pieces) - 1 else None
        place = str(index * width), str(width)
        so_far = frame.compute("bfi.b64", target, piece, so_far, *place, tolerates_undefined=True)


def select(frame: Frame, parts: list[str], operands: Sequence[str]) -> None:
    result, a, b, condition = operands
    a_slot, b_slot = frame.source(a, parts[-1]), frame.source(b, parts[-1])
    frame.compute("selp.b64", result, a_slot, b_slot, condition)


def compare(frame: Frame, parts: list[str], operands: Sequence[str]) -> None:
    """`setp` may give its opposite too, and may combine both with a third predicate."""
    results = operands[0].split("|")
    logic = [part for part in parts if part in ("and", "or", "xor")]
    opcode = ".".join(part for part in parts if part not in logic)
    if len(results) == 1 and not logic:
        frame.compute(opcode, results[0], *operands[1:])
        return
    first = frame.compute(opcode.removesuffix("x2"), None, *operands[1:3])
    if parts[-1] in PAIR_TYPES:
        uppers = [frame.compute("shr.u32", None, each, "16") for each in operands[1:3]]
        second = frame.compute(opcode.removesuffix("x2"), None, *uppers)
    else:
        second = frame.compute("not.pred", None, first)
    others = [frame.compute("mov.b64", None, each) for each in operands[3:]]
    for result, truth in zip(results, (first, second), strict=False):
        frame.compute(f"{logic[0]}.pred" if logic else "mov.b64", result.strip(), truth, *others)


def compare_to_number(frame: Frame, parts: list[str], operands: Sequence[str]) -> None:
    frame.require(len(parts) >= 3)
    *modifiers, result_type, source_type = parts[1:]
    true = str(_ONE.get(result_type.removesuffix("x2"), -1))
    opcode = ".".join(["setp", *modifiers, source_type.removesuffix("x2")])
    halves: list[Sequence[str | int]] = [operands[1:]]
    if source_type in PAIR_TYPES:
        halves.append([frame.compute("shr.u32", None, each, "16") for each in operands[1:]])
    numbers = [
        frame.compute("selp.b64", None, true, "0", frame.compute(opcode, None, *half))
        for half in halves
    ]
    if len(numbers) == 1:
        frame.compute("mov.b64", operands[0], numbers[0])
    else:
        pack(frame, operands[0], numbers, 32)


def convert_address(frame: Frame, parts: list[str], operands: Sequence[str]) -> None:
    if "shared" in parts:
        opcode = "sub.s64" if "to" in parts else "add.s64"
        frame.compute(opcode, *operands, str(addresses.SHARED_BASE))
    elif "local" in parts:
        frame.compute("mov.b64", operands[0], frame.whole_local_address(frame.source(operands[1])))
    else:
        frame.compute("mov.b64", *operands)


def cache_policy(frame: Frame, parts: list[str], operands: Sequence[str]) -> None:
    """It makes a hint for loads and stores, which ignore it."""
    frame.compute("mov.b64", operands[0], NOTHING)


def in_space(frame: Frame, parts: list[str], operands: Sequence[str]) -> None:
    if parts[1:] == ["const"]:
        symbols, variables = frame.builder.symbols, frame.builder.unit.variables.values()
        constants = [symbols[each.name] for each in variables if each.space == "const"]
        _in_windows(frame, operands, [each >> addresses.WINDOW_BITS for each in constants])
        return
    if parts[1:] == ["param"]:
        parameters = frame.builder.arrays.get("parameters")
        _in_windows(frame, operands, [parameters.window] if parameters else [])
        return
    if len(parts) < 2 or parts[1] not in _WINDOWS:
        raise Unsupported(f"the instruction `{'.'.join(parts)}`", frame.line)
    first, count = _WINDOWS[parts[1]]
    window = frame.compute("shr.u64", None, operands[1], str(addresses.WINDOW_BITS))
    beyond_first = frame.compute("sub.s64", None, window, str(first))
    frame.compute("setp.lt.u64", operands[0], beyond_first, str(count))


def _in_windows(frame: Frame, operands: Sequence[str], windows: list[int]) -> None:
    """For the kinds of memory whose windows lie among those of another kind."""
    window = frame.compute("shr.u64", None, operands[1], str(addresses.WINDOW_BITS))
    found, here = frame.compute("mov.b64", None, "0"), frame.temporary()
    for each in windows:
        frame.compute("setp.eq.u64", here, window, str(each))
        frame.compute("or.pred", found, found, here)
    frame.compute("mov.b64", operands[0], found)


def _pairs(frame: Frame, parts: list[str], operands: Sequence[str]) -> None:
    """Two halves in one word."""
    opcode = ".".join(part.removesuffix("x2") if part in PAIR_TYPES else part for part in parts)
    result, *sources = operands
    if parts[0] == "cvt":
        halves = [frame.compute(opcode, None, source) for source in reversed(sources)]
    else:
        uppers = [frame.compute("shr.u32", None, source, "16") for source in sources]
        halves = [frame.compute(opcode, None, *sources), frame.compute(opcode, None, *uppers)]
    pack(frame, result, halves, 32)


def _with_carry(frame: Frame, parts: list[str], operands: Sequence[str]) -> None:
    name, kind = parts[0], parts[-1]
    terms: Sequence[str | int] = operands[1:]
    if name.startswith("mad"):
        frame.require(len(parts) > 1 and len(terms) == 3)
        terms = [frame.compute(f"mul.{parts[1]}.{kind}", None, *terms[:2]), terms[2]]
    verb = "sub" if name.startswith("sub") else "add"
    carry = frame.carry if name.endswith("c") else NOTHING
    total = frame.compute(f"{verb}_with.{kind}", None, *terms, carry)
    if "cc" in parts:
        frame.compute(f"{verb}_carry.{kind}", frame.carry, *terms, carry)
    frame.compute("mov.b64", operands[0], total)
