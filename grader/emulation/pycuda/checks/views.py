"""Warns of a Triton kernel that writes outside a view, into the rest of its storage.

Reads are left alone: a stencil that is given `x[1:-1]` means to read the neighbours.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from grader.emulation.checks.layouts import ArrayLayout
from grader.emulation.pycuda.checks.arguments import GivenArray
from grader.simulator import Kernel
from grader.simulator.footprints import Spans
from grader.simulator.provenance import pointers_behind


def view_problems(kernel: Kernel, arrays: Sequence[GivenArray]) -> Iterator[tuple[GivenArray, str]]:
    starts = [(each.allocation, each.offset) for each in arrays]
    for array, start in zip(arrays, starts, strict=True):
        layout = array.layout
        # Of two views that start at one address, only the later one's shape is known.
        if layout is None or not array.declared or starts.count(start) > 1:
            continue
        if stray := _first_stray_write(kernel, array, layout):
            line, offset = stray
            name, size = array.parameter.name, layout.dtype.itemsize
            strides = tuple(each // size for each in layout.strides)
            yield (
                array,
                f"Line {line} writes outside {name}, which is a view with shape {layout.shape} and "
                f"strides {strides}. It wrote {name}[{offset // size}], which is another part of "
                "the tensor that the view was taken from. Is this line's mask false for every "
                "offset outside the view? Are the strides and sizes those of the view?",
            )


def _first_stray_write(
    kernel: Kernel, array: GivenArray, layout: ArrayLayout
) -> tuple[int | None, int] | None:
    """Its line, and its distance in bytes from the view's start."""
    size = layout.dtype.itemsize
    # With no shape, the address was computed, and the view is not known.
    if not array.footprint or not layout.shape:
        return None
    if math.prod(layout.shape) * size == array.allocation.size:
        return None
    offsets, pcs = array.footprint.changes()
    if not offsets.size:
        return None
    outside = ~Spans.of_array(array.offset, layout.shape, layout.strides, size).hold(offsets)
    offsets, pcs = offsets[outside], pcs[outside]
    for pc, first in zip(*np.unique(pcs, return_index=True), strict=True):
        step = kernel.listing.steps[pc]
        if pointers_behind(kernel, step) == [array.parameter]:
            return step.line, int(offsets[first]) - array.offset
    return None
