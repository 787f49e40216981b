"""From an arithmetic opcode, such as `fma.rm.f32`, to the native function that executes it."""

import functools
import inspect
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from grader.simulator.machine.state import ALL_LANES, LANES, Instruction
from grader.simulator.native import intrinsics as native
from grader.simulator.native.data import I64
from grader.simulator.native.intrinsics import lanes
from grader.simulator.native.jit import native_address
from grader.simulator.native.placement import hot
from grader.simulator.ops import floating, formats, integer, library
from grader.simulator.ops.integer import EQUAL, GREATER, LESS, UNORDERED

Function = Callable[..., Any]
FLOAT_TYPES = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}
PAIR_TYPES = {"f16x2": 32, "bf16x2": 32}
INTEGER_TYPES = {f"{kind}{bits}": bits for kind in "bsu" for bits in (8, 16, 32, 64)} | {"pred": 1}
TYPE_BITS = FLOAT_TYPES | PAIR_TYPES | INTEGER_TYPES

# A signature lists the result's type and then each operand's: "t" is the opcode's own type, "w"
# one twice as wide, "u" u32 and "p" a predicate. Names that PTX lacks are made by the lowering.
_INTEGER: dict[str, tuple[str, Function]] = {
    "mov": ("tt", integer.same),
    "selp": ("tttp", integer.select),
    "add": ("ttt", operator.add),
    "sub": ("ttt", operator.sub),
    "mul.lo": ("ttt", operator.mul),
    "mul.wide": ("wtt", operator.mul),
    "mul.hi": ("ttt", integer.high_product),
    "mul24": ("ttt", integer.product_24),
    "mad.lo": ("tttt", integer.multiply_add),
    "mad.wide": ("wttw", integer.multiply_add),
    "div": ("ttt", integer.quotient),
    "rem": ("ttt", integer.remainder),
    "neg": ("tt", integer.negate),
    "abs": ("tt", integer.absolute),
    "min": ("ttt", integer.minimum),
    "max": ("ttt", integer.maximum),
    "sad": ("tttt", integer.absolute_difference),
    "and": ("ttt", operator.and_),
    "or": ("ttt", operator.or_),
    "xor": ("ttt", operator.xor),
    "not": ("tt", integer.invert),
    "cnot": ("tt", integer.logical_not),
    "shl": ("ttu", integer.shift_left),
    "shr": ("ttu", integer.shift_right),
    "shf": ("tttu", integer.funnel_shift),
    "popc": ("ut", integer.count_ones),
    "clz": ("ut", integer.count_leading_zeros),
    "bfind": ("ut", integer.find_top_bit),
    "brev": ("tt", integer.reverse),
    "bfe": ("ttuu", integer.extract_field),
    "bfi": ("tttuu", integer.insert_field),
    "prmt": ("tttt", integer.permute_bytes),
    "lop3": ("ttttt", integer.truth_table),
    "dp4a": ("tttt", integer.dot_bytes),
    "dp2a": ("tttt", integer.dot_halves),
    "fns": ("tttt", integer.nth_set_bit),
    "setp": ("ptt", integer.compare),
    "add_with": ("tttp", integer.sum_with_carry),
    "sub_with": ("tttp", integer.difference_with_borrow),
    "add_carry": ("pttp", integer.carry_out),
    "sub_carry": ("pttp", integer.borrow_out),
}
_FLOATING: dict[str, tuple[str, Function]] = {
    "add": ("ttt", floating.add),
    "sub": ("ttt", floating.subtract),
    "mul": ("ttt", floating.multiply),
    "fma": ("tttt", floating.multiply_add),
    "mad": ("tttt", floating.multiply_add),
    "div": ("ttt", floating.divide),
    "rcp": ("tt", floating.reciprocal),
    "sqrt": ("tt", floating.square_root),
    "rsqrt": ("tt", floating.reciprocal_root),
    "ex2": ("tt", native.exp2),
    "lg2": ("tt", native.log2),
    "sin": ("tt", native.sin),
    "cos": ("tt", native.cos),
    "tanh": ("tt", floating.coarse_tanh),
    "neg": ("tt", floating.negate),
    "abs": ("tt", native.fabs),
    "copysign": ("ttt", floating.with_sign_of),
    "min": ("ttt", floating.minimum),
    "max": ("ttt", floating.maximum),
    "setp": ("ptt", floating.compare),
    "testp": ("pt", floating.classify),
    **library.INSTRUCTIONS,
}
_MODES = {"rn": formats.NEAREST, "rz": formats.ZERO, "rm": formats.DOWN, "rp": formats.UP}
_ORDERED = {
    "eq": EQUAL,
    "ne": LESS | GREATER,
    "lt": LESS,
    "le": LESS | EQUAL,
    "gt": GREATER,
    "ge": GREATER | EQUAL,
}
_RELATIONS = (
    _ORDERED
    | {f"{name}u": outcomes | UNORDERED for name, outcomes in _ORDERED.items()}
    | {"lo": LESS, "ls": LESS | EQUAL, "hi": GREATER, "hs": GREATER | EQUAL}
    | {"num": LESS | EQUAL | GREATER, "nan": UNORDERED}
)
_CLASSES = ("finite", "infinite", "number", "notanumber", "normal", "subnormal")
_FLAGS = (
    *("ftz", "sat", "relu", "approx", "full", "NaN"),
    *("wide", "l", "r", "wrap", "clamp", "shiftamt"),
)
# A modifier that is not here changes the meaning in a way that is not simulated.
_MODIFIERS = {*_MODES, *(f"{mode}i" for mode in _MODES), *_RELATIONS, *_CLASSES, *_FLAGS}


@hot
def one_lane(
    d: I64,
    a: I64,
    b: I64,
    c: I64,
    e: I64,
    lane: int,
    *,
    compute: Function,
    read: tuple[Function, ...],
    count: int,
    write: Function,
) -> None:
    x = read[0](a[lane])
    if count == 1:
        result = compute(x)
    elif count == 2:
        result = compute(x, read[1](b[lane]))
    elif count == 3:
        result = compute(x, read[1](b[lane]), read[2](c[lane]))
    else:
        result = compute(x, read[1](b[lane]), read[2](c[lane]), read[3](e[lane]))
    d[lane] = write(result)


def each_lane(registers: I64, instruction: Instruction, mask: int, *, step: Function) -> None:
    d = I64(int(registers) + 8 * LANES * instruction.d)
    a = I64(int(registers) + 8 * LANES * instruction.a)
    b = I64(int(registers) + 8 * LANES * instruction.b)
    c = I64(int(registers) + 8 * LANES * instruction.c)
    e = I64(int(registers) + 8 * LANES * instruction.e)
    if mask == ALL_LANES:  # a loop that LLVM can vectorise
        for lane in range(LANES):
            step(d, a, b, c, e, lane)
    else:
        for lane in lanes(mask):
            step(d, a, b, c, e, lane)


def saturated(x: float, *, write: Function) -> int:
    return int(write(floating.saturate(x)))


def rectified(x: float, *, write: Function) -> int:
    return int(write(0.0 if x <= 0.0 else x))  # a NaN stays one


@functools.cache
def operation(opcode: str) -> tuple[int, tuple[str, ...]] | None:
    """The address of the opcode's native function and its operands' types; None if unknown."""
    name, *parts = opcode.split(".")
    types = [part for part in parts if part in TYPE_BITS]
    modifiers = [part for part in parts if part not in TYPE_BITS]
    if not types or any(kind in PAIR_TYPES for kind in types) or set(modifiers) - _MODIFIERS:
        return None
    found = _conversion(types, modifiers) if name == "cvt" else _listed(name, types, modifiers)
    if found is None:
        return None
    compute, result, operands = found
    settings = _settings(types, modifiers)
    write = _bind(_WRITERS.get(result, formats.extend), settings | _width(result))
    if "sat" in modifiers and result in FLOAT_TYPES:
        write = partial(saturated, write=write)
    if "relu" in modifiers:
        if result not in FLOAT_TYPES:
            return None
        write = partial(rectified, write=write)
    read = tuple(_bind(_READERS.get(t, formats.extend), settings | _width(t)) for t in operands)
    compute = _bind(compute, settings)
    step = partial(one_lane, compute=compute, read=read, count=len(read), write=write)
    return native_address(opcode, partial(each_lane, step=step)), operands


_READERS: dict[str, Function] = {
    "f16": formats.read_half,
    "bf16": formats.read_bfloat,
    "f32": formats.read_single,
    "f64": native.double_from_bits,
}
_WRITERS: dict[str, Function] = {
    "f16": formats.write_half,
    "bf16": formats.write_bfloat,
    "f32": formats.write_single,
    "f64": native.double_bits,
}
_Found = tuple[Function, str, tuple[str, ...]] | None


def _listed(name: str, types: list[str], modifiers: list[str]) -> _Found:
    kind = types[-1]
    entries = _FLOATING if kind in FLOAT_TYPES else _INTEGER
    entry = entries.get(name) or entries.get(".".join([name, *modifiers[:1]]))
    if entry is None or ("sat" in modifiers and kind not in FLOAT_TYPES):
        return None
    meaning = {"t": kind, "u": "u32", "p": "pred", "w": f"{kind[0]}{2 * TYPE_BITS[kind]}"}
    result, *operands = (meaning[letter] for letter in entry[0])
    return (entry[1], result, tuple(operands)) if result in TYPE_BITS else None


def _conversion(types: list[str], modifiers: list[str]) -> _Found:
    if len(types) != 2:
        return None
    result, source = types
    compute: Function
    if source not in FLOAT_TYPES:
        between_integers = integer.clamp if "sat" in modifiers else integer.same
        compute = floating.from_integer if result in FLOAT_TYPES else between_integers
        if compute is integer.clamp and result == "u64":
            compute = partial(integer.clamp, high=2**63 - 1) if source[0] == "s" else integer.same
    elif result not in FLOAT_TYPES:
        compute = floating.to_integer
    else:
        to_whole = any(f"{mode}i" in modifiers for mode in _MODES)
        compute = floating.round_to_whole if to_whole else floating.same
    return compute, result, (source,)


def _width(kind: str) -> dict[str, Any]:
    return {"bits": TYPE_BITS[kind], "signed": kind.startswith("s")}


def _settings(types: list[str], modifiers: list[str]) -> dict[str, Any]:
    """Every constant that an operation may ask for by naming it as a keyword-only parameter."""
    bits, signed = TYPE_BITS[types[0]], types[0].startswith("s")
    modes = [_MODES[each[:2]] for each in modifiers if each.removesuffix("i") in _MODES]
    return _width(types[-1]) | {
        "mode": modes[0] if modes else formats.NEAREST,
        "flush": "ftz" in modifiers,
        "approximate": "approx" in modifiers,
        "keep_nan": "NaN" in modifiers,
        "accepted": next((_RELATIONS[each] for each in modifiers if each in _RELATIONS), 0),
        "wanted": next((each for each in modifiers if each in _CLASSES), ""),
        "left": "l" in modifiers,
        "clamp": "clamp" in modifiers,
        "upper": "hi" in modifiers,
        "as_shift": "shiftamt" in modifiers,
        "first_signed": signed,
        "result_bits": bits,
        "low": -(2 ** (bits - 1)) if signed else 0,
        "high": 2 ** (bits - signed) - 1,
        "if_nan": 2 ** (bits - 1) if bits == 64 or types[-1] == "f64" else 0,
    }


def _bind(function: Function, settings: dict[str, Any]) -> Function:
    plain = getattr(function, "func", function)
    if not inspect.isfunction(plain):
        return function
    names = inspect.getfullargspec(plain).kwonlyargs
    return partial(
        plain, **{name: settings[name] for name in names} | getattr(function, "keywords", {})
    )
