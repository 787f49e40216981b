"""Integer and bit instructions. Operands arrive extended to 64 bits, as their type prescribes."""

from grader.simulator.native.intrinsics import (
    leading_zeros,
    popcount,
    reverse_bits,
    unsigned_high_product,
    unsigned_less,
    unsigned_quotient,
    unsigned_shift,
)

LESS, EQUAL, GREATER, UNORDERED = 1, 2, 4, 8


def same(a: int) -> int:
    return a


def invert(a: int) -> int:
    return ~a


def logical_not(a: int) -> int:
    return a == 0


def negate(a: int) -> int:
    return -a


def absolute(a: int) -> int:
    return -a if a < 0 else a


def select(a: int, b: int, condition: int) -> int:
    return a if condition else b


def minimum(a: int, b: int, *, signed: bool) -> int:
    return a if (a < b if signed else unsigned_less(a, b)) else b


def maximum(a: int, b: int, *, signed: bool) -> int:
    return b if (a < b if signed else unsigned_less(a, b)) else a


def compare(a: int, b: int, *, signed: bool, accepted: int) -> int:
    less = a < b if signed else unsigned_less(a, b)
    return (EQUAL if a == b else LESS if less else GREATER) & accepted != 0


def high_product(a: int, b: int, *, bits: int, signed: bool) -> int:
    if bits < 64:
        return (a * b) >> bits
    high = unsigned_high_product(a, b)
    return high - (b if a < 0 else 0) - (a if b < 0 else 0) if signed else high


def multiply_add(a: int, b: int, c: int) -> int:
    return a * b + c


def product_24(a: int, b: int, *, signed: bool, upper: bool) -> int:
    product = (a << 40 >> 40) * (b << 40 >> 40) if signed else (a & 0xFFFFFF) * (b & 0xFFFFFF)
    return product >> 16 if upper else product


def quotient(a: int, b: int, *, signed: bool) -> int:
    """A GPU does not trap on division by zero: it gives all ones."""
    if b == 0:
        return -1
    if signed:
        return -a if b == -1 else a // b
    return unsigned_quotient(a, b)


def remainder(a: int, b: int, *, signed: bool) -> int:
    if b == 0:
        return -1
    if signed:
        return 0 if b == -1 else a % b
    return a - unsigned_quotient(a, b) * b


def absolute_difference(a: int, b: int, c: int, *, signed: bool) -> int:
    return c + (b - a if (a < b if signed else unsigned_less(a, b)) else a - b)


def sum_with_carry(a: int, b: int, carry: int) -> int:
    return a + b + carry


def difference_with_borrow(a: int, b: int, borrow: int) -> int:
    return a - b - borrow


def carry_out(a: int, b: int, carry: int, *, bits: int) -> int:
    total = a + b + carry
    return (((a & b) | ((a | b) & ~total)) >> (bits - 1)) & 1


def borrow_out(a: int, b: int, borrow: int, *, bits: int) -> int:
    total = a - b - borrow
    return (((~a & b) | ((~a | b) & total)) >> (bits - 1)) & 1


def shift_left(a: int, count: int, *, bits: int) -> int:
    return 0 if count >= bits else a << count


def shift_right(a: int, count: int, *, bits: int, signed: bool) -> int:
    if signed:
        return a >> min(count, 63)
    return 0 if count >= bits else unsigned_shift(a, count)


def funnel_shift(low: int, high: int, count: int, *, left: bool, clamp: bool) -> int:
    count = min(count, 32) if clamp else count & 31
    return unsigned_shift(high << 32 | low, 32 - count if left else count)


def count_ones(a: int) -> int:
    return popcount(a)


def count_leading_zeros(a: int, *, bits: int) -> int:
    return leading_zeros(a) - (64 - bits)


def find_top_bit(a: int, *, bits: int, signed: bool, as_shift: bool) -> int:
    if signed and a < 0:
        a = ~a
    position = 63 - leading_zeros(a)
    return bits - 1 - position if as_shift and a else position


def reverse(a: int, *, bits: int) -> int:
    return unsigned_shift(reverse_bits(a), 64 - bits)


def low_ones(count: int) -> int:
    return -1 if count >= 64 else (1 << count) - 1


def extract_field(a: int, start: int, length: int, *, bits: int, signed: bool) -> int:
    start &= 255
    length &= 255
    kept = low_ones(max(min(length, bits - start), 0))
    field = unsigned_shift(a, min(start, 63)) & kept
    negative = signed and length and (a >> min(start + length - 1, bits - 1)) & 1
    return field | ~kept if negative else field


def insert_field(field: int, base: int, start: int, length: int, *, bits: int) -> int:
    start &= 255
    if start >= bits:
        return base
    place = low_ones(length & 255) << start
    return base & ~place | (field << start) & place


def permute_bytes(a: int, b: int, selector: int) -> int:
    result = 0
    for position in range(4):
        choice = selector >> 4 * position
        byte = ((b << 32 | a) >> 8 * (choice & 7)) & 255
        if choice & 8:
            byte = 255 * (byte >> 7)
        result |= byte << 8 * position
    return result


def truth_table(a: int, b: int, c: int, table: int) -> int:
    result = 0
    for row in range(8):
        if (table >> row) & 1:
            result |= (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
    return result


def dot_bytes(a: int, b: int, c: int, *, first_signed: bool, signed: bool) -> int:
    for position in range(4):
        x = (a << 56 - 8 * position) >> 56
        y = (b << 56 - 8 * position) >> 56
        c += (x if first_signed else x & 255) * (y if signed else y & 255)
    return c


def dot_halves(a: int, b: int, c: int, *, first_signed: bool, signed: bool, upper: bool) -> int:
    """The two 16-bit halves of `a`, with the lower or the upper two bytes of `b`."""
    for position in range(2):
        x = (a << 48 - 16 * position) >> 48
        y = (b << (40 if upper else 56) - 8 * position) >> 56
        c += (x if first_signed else x & 65535) * (y if signed else y & 255)
    return c


def nth_set_bit(mask: int, base: int, offset: int) -> int:
    offset = offset << 32 >> 32
    if offset == 0:
        return base if (mask >> (base & 31)) & 1 else -1
    remaining = absolute(offset)
    while base >= 0 and base < 32:
        remaining -= (mask >> base) & 1
        if remaining == 0:
            return base
        base += 1 if offset > 0 else -1
    return -1


def clamp(a: int, *, signed: bool, low: int, high: int) -> int:
    if not signed and a < 0:
        return high
    return max(min(a, high), low)
