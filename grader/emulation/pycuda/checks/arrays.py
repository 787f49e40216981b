"""Warns of arrays that a kernel sees as something other than what was meant."""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np

from grader.cuda.arguments import Value
from grader.cuda.program import Entry, Program
from grader.cuda.signature import declaration, number_type, paired, plain_types
from grader.emulation.checks.layouts import ArrayLayout
from grader.emulation.pycuda.checks.arguments import ArrayValue, GivenArray
from grader.emulation.pycuda.checks.array_types import (
    BFLOAT_ADVICE,
    is_bytes,
    mistaken_for_bfloat,
    wanted_for_tensor,
    wanted_instead,
)
from grader.simulator.footprints import Spans

_NAMES_A_STRIDE = re.compile(r"stride|pitch|step|lead|^ld|^inc|^$", re.IGNORECASE)

#: The name and the absolute value of each integer that a launch passes.
Integers = list[tuple[str, int]]


def array_problems(
    entry: Entry, arrays: Sequence[GivenArray], values: Sequence[Value]
) -> Iterator[tuple[GivenArray, str]]:
    integers = [
        (entry.parameters[index].name, abs(int.from_bytes(value.data, "little", signed=True)))
        for index, _, value in paired(entry, values)
        if value.type.startswith(("int", "uint"))
    ] + [(name, abs(value)) for name, value in entry.constants]
    layouts = [each.layout for each in arrays if each.layout and each.layout.shape]
    any_order = _order_is_no_matter(layouts, [number for _, number in integers])
    for array in arrays:
        # A bare pointer may be to memory that is being used again, for other data.
        if array.layout is None or not (array.declared or _is_read(array)):
            continue
        name = f"`{array.parameter.type} {array.parameter.name}`"
        name = name if array.parameter.name else "A pointer parameter"
        if wrong := _type_problem(array, array.layout):
            yield array, f"{name} {wrong}"
        if not any_order and _ignores_strides(array, array.layout, integers):
            yield array, f"{name} {_layout_problem(array.layout)}"
        if array.input_only and array.footprint and not array.footprint.reads:
            yield (
                array,
                f"{name} is written, but is given as `cuda.In`, which copies nothing back. The "
                "array on the host stays as it was. Use `cuda.Out` or `cuda.InOut`.",
            )


def _is_read(array: GivenArray) -> bool:
    return array.footprint is not None and array.footprint.reads


def _type_problem(array: GivenArray, layout: ArrayLayout) -> str | None:
    used = array.footprint
    if is_bytes(layout.dtype) and (used is None or (used.writes and len(layout.shape) < 2)):
        return None  # it is a workspace
    return _wrong_type(array.type, layout, _meant_as_bytes(array, layout))


def type_problems(program: Program, symbol: str, values: Sequence[Value]) -> Iterator[str]:
    """Those that show before the launch has run."""
    entry, types = program.entries[symbol], plain_types(program, symbol)
    for index, _, value in paired(entry, values):
        if not isinstance(value, ArrayValue) or is_bytes(value.layout.dtype):
            continue
        if wrong := _wrong_type(types[index], value.layout):
            yield f"{declaration(entry.parameters[index])} {wrong}"


def _wrong_type(c_type: str, layout: ArrayLayout, otherwise: np.dtype | None = None) -> str | None:
    if not c_type.endswith("*"):
        return None
    wanted: object
    if name := layout.tensor_type:
        wanted = wanted_for_tensor(name, layout.dtype, c_type)
        what, convert, module = f"a tensor of {name}", "to", "torch"
    elif mistaken_for_bfloat(layout.dtype, c_type):
        return f"is given an array of {layout.dtype}. Nothing converts it. {BFLOAT_ADVICE}"
    else:
        wanted = wanted_instead(layout.dtype, c_type)
        what, convert, module = f"an array of {layout.dtype}", "astype", "np"
    wanted = otherwise if wanted is None else wanted
    if wanted is None:
        return None
    return (
        f"is given {what}. Nothing converts it: the kernel takes its bytes for {wanted} values. "
        f"Use `.{convert}({module}.{wanted})`, or `.view({module}.{wanted})` if that is meant."
    )


def _meant_as_bytes(array: GivenArray, layout: ArrayLayout) -> np.dtype | None:
    """Any array may go to a `char*`, but not if the kernel uses one byte for each element."""
    wanted, count = number_type(array.type[:-1]), math.prod(layout.shape)
    wider = layout.dtype.kind in "iuf" and layout.dtype.itemsize > 1 and count >= 16
    if wanted is None or not (is_bytes(wanted) and wider and array.footprint):
        return None
    used = [spans for _, spans in array.footprint.spans()]
    reach = max((int(spans.ends[-1]) for spans in used), default=0) - array.offset
    return wanted if 0 <= reach - count < array.footprint.cell_bytes else None


def _order_is_no_matter(layouts: list[ArrayLayout], numbers: list[int]) -> bool:
    """Column-major code, and code that treats every element alike, is right if the arrays agree."""
    orders = {_dense_axes(each) for each in layouts}
    if not layouts or None in orders:
        return False
    shape = layouts[0].shape
    told_the_shape = bool((set(shape) - {1, math.prod(shape)}) & set(numbers))
    if len(layouts) == 1:
        return math.prod(shape) in numbers and not told_the_shape
    # `torch.empty_like` copies a transpose, and code for PyTorch's matrices is rarely column-major.
    if layouts[0].tensor_type and len(shape) == 2 and told_the_shape:
        return False
    by_columns = all(_is_column_major(each) for each in layouts)
    return by_columns or (len(orders) == 1 and len({each.shape for each in layouts}) == 1)


def _dense_axes(layout: ArrayLayout) -> tuple[int, ...] | None:
    """For an array with no gaps, its axes longer than 1, from the fastest to the slowest."""
    axes = [axis for axis, size in enumerate(layout.shape) if size > 1]
    axes.sort(key=lambda axis: layout.strides[axis])
    step = layout.dtype.itemsize
    for axis in axes:
        if layout.strides[axis] != step:
            return None
        step *= layout.shape[axis]
    return tuple(axes)


def _is_column_major(layout: ArrayLayout) -> bool:
    axes = _dense_axes(layout)
    return axes is not None and len(axes) > 1 and list(axes) == sorted(axes)


def _ignores_strides(array: GivenArray, layout: ArrayLayout, integers: Integers) -> bool:
    axes = _dense_axes(layout)
    if 0 in layout.shape or (axes is not None and list(axes) == sorted(axes, reverse=True)):
        return False
    if _passes_stride(layout, integers, has_gaps=axes is None):
        return False
    return _is_column_major(layout) or not _stays_inside(array, layout)


def _passes_stride(layout: ArrayLayout, integers: Integers, *, has_gaps: bool) -> bool:
    """Whether the launch has the longest stride among its numbers, other than as a size."""
    longest, numbers = max(map(abs, layout.strides)), [number for _, number in integers]
    strides = {longest, longest // layout.dtype.itemsize} - {0, 1}
    if 0 in layout.strides and longest <= layout.dtype.itemsize:  # it repeats a row or a column
        return 0 in numbers
    if any(number in strides and _NAMES_A_STRIDE.search(name) for name, number in integers):
        return True
    # Otherwise it must be a number that the shape does not explain. The sizes of a square matrix
    # equal its stride, so with no gaps the shortest stride must be there too.
    possible = len(layout.shape) > 1 if has_gaps else 1 in numbers
    sizes = layout.shape if has_gaps or set(layout.shape) <= set(numbers) else ()
    return possible and any(
        numbers.count(each) > sizes.count(each) and each != math.prod(layout.shape)
        for each in strides
    )


def _stays_inside(array: GivenArray, layout: ArrayLayout) -> bool:
    """Whether the view has gaps and the kernel kept out of them, and so knows of them."""
    elements = Spans.of_array(array.offset, layout.shape, layout.strides, layout.dtype.itemsize)
    gaps = elements.gaps()
    if gaps is None or array.footprint is None:
        return array.footprint is None
    return not any(spans.overlaps(gaps) for _, spans in array.footprint.spans())


def _layout_problem(layout: ArrayLayout) -> str:
    kind, strides = "sliced or permuted view", layout.strides
    if _is_column_major(layout):
        kind = f"transposed or column-major {'tensor' if layout.tensor_type else 'array'}"
    fix = "Make the array with `np.ascontiguousarray` before it goes to the device"
    if layout.tensor_type:
        fix = "Call `.contiguous()` and keep the result"
        strides = tuple(each // layout.dtype.itemsize for each in strides)
    return (
        f"is given a {kind} that is not C-contiguous, with shape {layout.shape} and strides "
        f"{strides}. A kernel gets only a pointer, so the strides are ignored and it sees the "
        f"elements as they lie in memory. {fix}, or pass the strides to the kernel."
    )
