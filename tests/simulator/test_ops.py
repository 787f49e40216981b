"""Instructions against exact arithmetic, on operands that Hypothesis draws."""

import ctypes
import operator
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from grader.simulator.machine.operations import operation
from grader.simulator.machine.state import LANES, Instruction
from grader.simulator.native.data import address, table

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)
REALS = {"f16": np.float16, "f32": np.float32, "f64": np.float64}
words = st.integers(0, 2**64 - 1) | st.integers(-70, 70).map(lambda small: small % 2**64)


def execute(opcode, *operands, lane=5):
    registers = np.zeros((5, LANES), np.uint64)
    registers[1 : 1 + len(operands), lane] = operands
    instruction = table(Instruction, 1)
    for slot, name in enumerate("dabce"):
        instruction[name] = slot
    function = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)(operation(opcode)[0])
    function(address(registers), address(instruction), 1 << lane)
    assert not np.delete(registers[0], lane).any(), "a lane that is masked off was written"
    return int(registers[0, lane])


def truncated(a, b):
    return int(Fraction(a, b))


INTEGER_RULES = {
    "add": lambda a, b, bits: a + b,
    "mul.lo": lambda a, b, bits: a * b,
    "mul.hi": lambda a, b, bits: a * b >> bits,
    "div": lambda a, b, bits: truncated(a, b) if b else -1,
    "rem": lambda a, b, bits: a - b * truncated(a, b) if b else -1,
    "max": lambda a, b, bits: max(a, b),
    "shr": lambda a, b, bits: a >> min(b % 2**32, 64),
}


@pytest.mark.parametrize("kind", ["s32", "u32", "s64", "u64"])
@pytest.mark.parametrize("name", INTEGER_RULES)
@seeded
@given(words, words)
def test_integers(name, kind, a, b):
    bits = int(kind[1:])
    half = 2 ** (bits - 1) * (kind[0] == "s")
    x, y = ((raw + half) % 2**bits - half for raw in (a, b))
    assert (execute(f"{name}.{kind}", a, b) - INTEGER_RULES[name](x, y, bits)) % 2**bits == 0


def rounded(exact, real, mode):
    """The neighbour of `exact` that the mode picks, found by comparing fractions."""
    guess = real(float(exact))
    near = [np.nextafter(guess, real(-np.inf)), guess, np.nextafter(guess, real(np.inf))]
    below = max(x for x in near if Fraction(float(x)) <= exact)
    above = min(x for x in near if Fraction(float(x)) >= exact)
    if mode == "rn":
        return min(below, above, key=lambda x: (abs(Fraction(float(x)) - exact), bits_of(x) & 1))
    return {"rm": below, "rp": above, "rz": below if exact > 0 else above}[mode]


def bits_of(value):
    return int.from_bytes(value.tobytes(), "little")


def value_of(raw, real):
    return np.frombuffer(raw.to_bytes(8, "little"), real)[0]


FLOAT_RULES = {"add": operator.add, "mul": operator.mul, "div": operator.truediv}
FLOAT_RULES["fma"] = lambda a, b, c: a * b + c
numbers = st.builds(
    lambda m, e: m * 2.0 ** (e - 53), st.integers(-(2**53), 2**53), st.integers(-9, 20)
)


@pytest.mark.parametrize("mode", ["rn", "rz", "rm", "rp"])
@pytest.mark.parametrize("kind", ["f32", "f64"])
@pytest.mark.parametrize("name", FLOAT_RULES)
@seeded
@given(st.tuples(numbers, numbers.filter(bool), numbers))
def test_floats_are_rounded_once(name, kind, mode, drawn):
    real = REALS[kind]
    operands = [real(x) for x in drawn[: 3 if name == "fma" else 2]]
    exact = FLOAT_RULES[name](*(Fraction(float(x)) for x in operands))
    raw = execute(f"{name}.{mode}.{kind}", *map(bits_of, operands))
    assert value_of(raw, real) == rounded(exact, real, mode)


@pytest.mark.parametrize("mode", ["rz", "rm", "rp"])
@pytest.mark.parametrize("name", ["mul", "div", "fma"])
@seeded
@given(st.tuples(numbers, numbers.filter(lambda x: abs(x) > 1e-9), numbers), st.integers(990, 1074))
def test_doubles_near_underflow_are_rounded_once(name, mode, drawn, exponent):
    a, b, c = np.ldexp(drawn, [-exponent, 0, -exponent])
    operands = (a, b, c) if name == "fma" else (a, b)
    exact = FLOAT_RULES[name](*(Fraction(float(x)) for x in operands))
    raw = execute(f"{name}.{mode}.f64", *map(bits_of, operands))
    assert value_of(raw, np.float64) == rounded(exact, np.float64, mode)


@pytest.mark.parametrize("mode", ["rn", "rz", "rm", "rp"])
@seeded
@given(numbers, words)
def test_conversions_are_rounded_once(mode, number, word):
    raw = execute(f"cvt.{mode}.f32.u64", word)
    assert value_of(raw, np.float32) == rounded(Fraction(word), np.float32, mode)
    assume(abs(number) < 65000)
    raw = execute(f"cvt.{mode}.f16.f64", bits_of(np.float64(number)))
    assert value_of(raw, np.float16) == rounded(Fraction(number), np.float16, mode)


@pytest.mark.parametrize(("half", "first", "second"), [("lo", "s", "u"), ("hi", "u", "s")])
@seeded
@given(words, words)
def test_a_dot_product_of_two_pairs(half, first, second, a, b):
    shorts = np.uint64([a]).view(np.int16 if first == "s" else np.uint16)[:2]
    small = np.uint64([b]).view(np.int8 if second == "s" else np.uint8)[2 * (half == "hi") :][:2]
    expected = 7 + int(shorts.astype(int) @ small.astype(int))
    assert execute(f"dp2a.{half}.{first}32.{second}32", a, b, 7) % 2**32 == expected % 2**32


@pytest.mark.parametrize(
    ("number", "expected"), [(1.5, 0x3E00), (-1.5, 0), (-0.0, 0), (-np.inf, 0), (np.nan, 0x7FFF)]
)
def test_relu_clamps_to_zero_and_keeps_a_nan(number, expected):
    operands = (bits_of(np.float16(each)) for each in (number, 1, -0.0))
    assert execute("fma.rn.relu.f16", *operands) & 0xFFFF == expected
    assert execute("cvt.rn.relu.f16.f32", bits_of(np.float32(number))) & 0xFFFF == expected


@pytest.mark.parametrize(
    "opcode", ["add.sat.s32", "max.relu.s32", "prmt.b32.f4e", "frobnicate.u32"]
)
def test_an_unknown_modifier_is_never_ignored(opcode):
    assert operation(opcode) is None
