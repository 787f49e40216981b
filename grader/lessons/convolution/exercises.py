"""Lesson 14: a convolution, from a plain kernel to halo tiles and registers, and then a stencil."""

from collections.abc import Callable

from grader.exercise.model import Budget, Case, HostExercise, KernelExercise, Lesson
from grader.lessons.common.cases import Arguments
from grader.lessons.convolution import cases

# Every usual tile divides these sides, so no count includes padding.
_SIDE = 128
_COUNTED = {"rows": _SIDE, "cols": _SIDE}
_COUNTED_RADIUS = _COUNTED | {"radius": cases.FIXED_RADIUS}

# The first has both an inside and a border. A radius of 15 makes a halo wider than a usual block.
_SMALL = ((7, 9, 1), (1, 1, 1), (5, 4, 0), (2, 40, 3), (40, 2, 3), (35, 67, 2), (18, 20, 15))
# Then each side in turn is longer than a 16-bit index, and than a grid can be in y.
_LONG = ((_SIDE, _SIDE, cases.FIXED_RADIUS), (3, 66_003, 1), (66_003, 3, 1))


def _case(arguments: Callable[..., Arguments], names: str, *sizes: int) -> Case:
    named = dict(zip(names.split(), sizes, strict=True))
    return Case(named, arguments, spread=("rows", "cols"))


def _any_radius(arguments: Callable[..., Arguments]) -> tuple[Case, ...]:
    return tuple(_case(arguments, "rows cols radius", *sizes) for sizes in (*_SMALL, *_LONG))


def _budget(measure: str, per_pixel: int, sizes: dict[str, int], advice: str) -> Budget:
    advice = f"The budget is {per_pixel} for each pixel. {advice}"
    return Budget(measure=measure, limit=per_pixel * _SIDE**2, sizes=sizes, advice=advice)


#: The lesson's worked example, for `grader.show`. It is not graded.
SMOOTH = KernelExercise(
    name="smooth",
    title="A moving average",
    signature="smooth(const float* x, float* y, int n, int radius)",
    cases=(Case({"n": 24, "radius": 2}, cases.smoothing, spread=("n",)),),
    hints=(),
)

_MASK_OVERRUN = (
    r"(past the end|before the start) of mask",
    "The mask's rows and columns are numbered from 0 to `2 * radius`. How long is one of its rows?",
)
_IMAGE_OVERRUN = (
    r"(past the end|before the start) of image",
    "Near the border, the mask reaches outside the image. Does every read go through `pixel`?",
)

CONVOLVE = KernelExercise(
    name="convolve",
    title="Convolve an image",
    signature=(
        "convolve(const float* image, const float* mask, float* out, int rows, int cols, "
        "int radius)"
    ),
    cases=_any_radius(cases.mask_as_argument),
    points=2,
    slips=(_MASK_OVERRUN, _IMAGE_OVERRUN),
    hints=(
        "Follow the Python loops above. After the guard, start a `float sum` at 0, add one product "
        "for each weight, and store the sum once.",
        "Let i and j each go from 0 to `side - 1`. The mask is flat, like the image, so its "
        "element [i, j] is `mask[i * side + j]`.",
        "That weight multiplies `pixel(image, row + i - radius, col + j - radius, rows, cols)`. "
        "After both loops, write `out[row * cols + col] = sum;`.",
    ),
)

CONSTANT_CONVOLVE = HostExercise(
    name="constant_convolve",
    title="Keep the mask in constant memory",
    cases=_any_radius(cases.mask_on_host),
    points=2,
    slips=(
        _MASK_OVERRUN,
        _IMAGE_OVERRUN,
        (
            "cuMemcpyHtoD failed",
            "Is the `__constant__` array large enough? The largest mask has 31 x 31 floats.",
        ),
        (
            r"memcpy_htod\(tuple",
            "`get_global` returns two things: the address and the size. Copy to the address.",
        ),
        (
            "cuModuleGetGlobal failed",
            "`get_global` takes the name of a `__constant__` array that the source declares.",
        ),
    ),
    budgets=(
        _budget(
            "global_loads",
            60,  # The image needs up to 49, and a mask in global memory 49 more.
            _COUNTED_RADIUS,
            "Only the image should come from global memory. Is the mask declared `__constant__`?",
        ),
    ),
    hints=(
        "There are three gaps: declare the array above the kernel, use it in the kernel, and fill "
        "it before the launch. The `lookup` example has all three.",
        "The declaration is `__constant__ float mask[31 * 31];`. The kernel's body is that of "
        "exercise 1, with no change: a smaller mask uses only the start of the array.",
        'In Python, `address, size = module.get_global("mask")` finds the array, and '
        "`cuda.memcpy_htod(address, mask)` fills it.",
    ),
)

TILED_CONVOLVE = KernelExercise(
    name="tiled_convolve",
    title="Load a tile with its halo",
    signature="tiled_convolve(const float* image, float* out, int rows, int cols, int radius)",
    cases=_any_radius(cases.constant_mask),
    points=3,
    for_speed=True,
    slips=(
        _MASK_OVERRUN,
        _IMAGE_OVERRUN,
        (
            "past the end of tile",
            "`shared=` counts bytes, 4 for each float, and the halo is on all four sides. If that "
            "is right, which is the largest index that the kernel uses?",
        ),
        (
            "race/shared",
            "Each element of the tile is stored by one thread, and read by many. Do the loops give "
            "it to only one thread, and what makes the readers wait for it?",
        ),
    ),
    budgets=(
        _budget(
            "global_loads",
            5,  # Blocks of 32 x 8 need 2.1, and blocks of 8 x 8 need 3.1.
            _COUNTED_RADIUS,
            "A block should load its tile and halo once, and take every product from there. "
            "Is the block several threads wide and several high?",
        ),
    ),
    hints=(
        "The steps are those of `smooth`: fill the tile, wait, and add up from the tile. The "
        "filling needs a loop over rows around a loop over columns.",
        "The loops are `for (int i = y; i < height; i += blockDim.y)`, and the same for j with x "
        "and `width`. `tile[i * width + j]` is the pixel in row `top + i - radius` and column "
        "`left + j - radius`.",
        "After `__syncthreads();`, `mask[i * side + j]` multiplies `tile[(y + i) * width + x + "
        "j]`. Guard only the store. The launch needs `shared=4 * (32 + 2 * radius) * (8 + 2 * "
        "radius)`.",
    ),
)

# Around the sides of the usual tiles, and then as above.
_IMAGES = ((9, 10), (1, 1), (2, 70), (70, 2), (67, 37), (_SIDE, _SIDE), (3, 66_003), (66_003, 3))
_SEVERAL = "Does each thread compute four pixels or more, and read each float once for all of them?"
FAST_CONVOLVE = KernelExercise(
    name="fast_convolve",
    title="Compute several pixels in each thread",
    signature="fast_convolve(const float* image, float* out, int rows, int cols)",
    cases=tuple(_case(cases.fixed_mask, "rows cols", *sizes) for sizes in _IMAGES),
    points=3,
    for_speed=True,
    slips=(
        _MASK_OVERRUN,
        _IMAGE_OVERRUN,
        (
            "of a local array, which nothing has written",
            "A column has `OUTPUTS + SIDE - 1` floats. Are all of them read from the tile, and "
            "does every sum start at 0?",
        ),
        (
            "past the end of out",
            "A thread's first pixel can be inside the image while its last is outside. Does each "
            "store have its own guard?",
        ),
        (
            "unwritten-output/*",
            "A thread has `OUTPUTS` pixels, from row `top + y * OUTPUTS` on, and only some may be "
            "inside the image. Is each of those stored? If you changed the launch, does it cover "
            "the image?",
        ),
        (
            "race/global",
            "Two threads store the same pixel. A thread's first row is `top + y * OUTPUTS`. Is "
            "each store guarded by both its row and its column?",
        ),
    ),
    # One pixel a thread needs 49 reads, two need 28, and four 17.5. A tile is not required.
    budgets=(
        _budget("shared_accesses", 22, _COUNTED, _SEVERAL),
        _budget("global_loads", 22, _COUNTED, _SEVERAL),
    ),
    hints=(
        "Follow the NumPy loop above. For each column j of the mask, copy `OUTPUTS + SIDE - 1` "
        "floats from the tile into a small array. Then take all the products from that array.",
        "The thread's first row in the tile is `y * OUTPUTS`, so `column[i] = tile[y * OUTPUTS + "
        "i][x + j]`. Pixel k uses `column[k]` to `column[k + 6]`.",
        "For every k and i, `sum[k] += mask[i * SIDE + j] * column[k + i]`. At the end, `sum[k]` "
        "belongs in row `top + y * OUTPUTS + k` and column `left + x`, if that is in the image.",
    ),
)

# Odd and even numbers of steps end in different arrays.
_PLATES = ((6, 9, 3), (1, 1, 1), (1, 40, 2), (40, 1, 1), (35, 67, 4), (19, 37, 25))
_LONG_PLATES = ((3, 66_003, 2), (66_003, 3, 1))
HEAT = HostExercise(
    name="heat",
    title="Spread heat over many launches",
    cases=tuple(_case(cases.heating, "rows cols steps", *s) for s in (*_PLATES, *_LONG_PLATES)),
    points=2,
    slips=(
        (
            "race/global",
            "A launch must not write the array that it reads. Are `before` and `after` two "
            "different arrays in every launch?",
        ),
        (
            "Nothing writes result",
            "A launch or a copy must write into `result`. In Python, `result = ...` only gives "
            "the name to another array.",
        ),
        (
            "input-modified/*",
            "The caller still needs `start`. After a swap, does a launch write to it? Begin with a "
            "copy.",
        ),
    ),
    hints=(
        "The kernel is `heat_in_place` with two arrays: every read is from `before`, and the one "
        "store goes to `after`. The host function launches it `steps` times.",
        "Begin with `before, after = start.copy(), gpuarray.empty_like(start)`. After each launch, "
        "swap the two names: `before, after = after, before`.",
        "After the last swap, the newest plate is in `before`. `result = before` would only move a "
        "name, so copy it: `cuda.memcpy_dtod(result.gpudata, before.gpudata, result.nbytes)`.",
    ),
)

LESSON = Lesson(
    name="14_convolution",
    title="Convolution and stencils",
    exercises=(CONVOLVE, CONSTANT_CONVOLVE, TILED_CONVOLVE, FAST_CONVOLVE, HEAT),
)
