"""Answers to lesson 14, made by editing its solutions."""

from tests.mutation.solution import solution_of

TILED_PRODUCT = "tile[(y + i) * width + x + j]"
FROM_IMAGE = "pixel(image, top + y + i - radius, left + x + j - radius, rows, cols)"
COPY_BACK = "cuda.memcpy_dtod(result.gpudata, before.gpudata, result.nbytes)"
SWAP = "before, after = after, before"


def answer(name, *edits):
    """The solution, with each (old, new) edit made."""
    code = solution_of(name).code
    for old, new in edits:
        assert old in code, old
        code = code.replace(old, new)
    return code


def outputs(count):
    grid = f"(rows + {8 * count - 1}) // {8 * count}"
    return answer(
        "fast_convolve", ("OUTPUTS = 8", f"OUTPUTS = {count}"), ("(rows + 63) // 64", grid)
    )


SMALL_BLOCKS = (
    ("(32 + 2 * radius)", "(8 + 2 * radius)"),
    ("block=(32, 8, 1), grid=((cols + 31) // 32", "block=(8, 8, 1), grid=((cols + 7) // 8"),
)
NO_TILE = (
    ("e < HEIGHT * WIDTH", "false"),
    (
        "tile[y * OUTPUTS + i][x + j]",
        "pixel(image, top + y * OUTPUTS + i - RADIUS, left + x + j - RADIUS, rows, cols)",
    ),
)

RIGHT = {
    "convolve": {
        "adds up in the output": answer(
            "convolve",
            ("float sum = 0.0f;", "float& sum = out[row * cols + col]; sum = 0.0f;"),
        ),
    },
    "constant_convolve": {
        "a larger array": answer("constant_convolve", ("[31 * 31]", "[1024]")),
    },
    "tiled_convolve": {"blocks of 8 x 8": answer("tiled_convolve", *SMALL_BLOCKS)},
    "fast_convolve": {
        "four pixels a thread": outputs(4),
        "registers and no tile": answer("fast_convolve", *NO_TILE),
    },
    "heat": {
        "result is one of the buffers": answer(
            "heat",
            ("gpuarray.empty_like(start)", "result"),
            (COPY_BACK, f"if steps % 2 == 0: {COPY_BACK}"),
        ),
    },
}
WRONG = {
    "convolve": {
        "mask transposed": (
            answer("convolve", ("mask[i * side + j]", "mask[j * side + i]")),
            "wrong-value",
            "mask is transposed",
        ),
        "mask flipped": (
            answer("convolve", ("+ i - radius", "- i + radius"), ("+ j - radius", "- j + radius")),
            "wrong-value",
            "mask is flipped",
        ),
        "mask not centred": (
            answer("convolve", (" - radius,", ",")),
            "wrong-value",
            "its centre should be",
        ),
        "loops one short": (
            answer("convolve", ("< side", "< 2 * radius")),
            "wrong-value",
            "last row and column",
        ),
        "border clamped": (
            answer(
                "convolve",
                ("row + i - radius", "min(max(row + i - radius, 0), rows - 1)"),
                ("col + j - radius", "min(max(col + j - radius, 0), cols - 1)"),
            ),
            "wrong-value",
            "nearest pixel",
        ),
        "rows run into each other": (
            answer(
                "convolve", ("col >= 0 && col < cols", "(unsigned)(row * cols + col) < rows * cols")
            ),
            "wrong-value",
            "near the border",
        ),
        "no test for the border": (
            answer("convolve", ("row >= 0 && ", "")),
            "out-of-bounds",
            "through `pixel`",
        ),
    },
    "constant_convolve": {
        "never filled": (
            answer("constant_convolve", ("cuda.memcpy_htod(address, mask)", "pass")),
            "wrong-value",
            "has the mask been filled",
        ),
        "room for 7 x 7": (
            answer("constant_convolve", ("[31 * 31]", "[7 * 7]")),
            "exception",
            "large enough",
        ),
        "rows of 31": (
            answer("constant_convolve", ("i * side + j", "i * 31 + j")),
            "wrong-value",
            "rows of 31 floats",
        ),
        "the address with its size": (
            answer("constant_convolve", ("address, _ =", "address =")),
            "exception",
            "two things",
        ),
        "another name": (
            answer("constant_convolve", ('get_global("mask")', 'get_global("table")')),
            "exception",
            "that the source declares",
        ),
        "in global memory": (
            answer("constant_convolve", ("__constant__", "__device__")),
            "too-slow",
            "declared `__constant__`",
        ),
    },
    "tiled_convolve": {
        "shared= in floats": (
            answer("tiled_convolve", ("shared = 4 * ", "shared = ")),
            "out-of-bounds",
            "counts bytes",
        ),
        "no barrier": (
            answer("tiled_convolve", ("__syncthreads();", "")),
            "race",
            "readers wait",
        ),
        "a halo no higher than the block": (
            answer("tiled_convolve", ("i < height", "i < min(height, 2 * blockDim.y)")),
            "uninitialized-read",
            "tile",
        ),
        "the tile is not used": (
            answer("tiled_convolve", (TILED_PRODUCT, FROM_IMAGE)),
            "too-slow",
            "global loads",
        ),
    },
    "fast_convolve": {
        "one guard for all the stores": (
            answer("fast_convolve", ("if (row < rows && col", "if (row - k < rows && col")),
            "out-of-bounds",
            "its own guard",
        ),
        "a guard on the last pixel": (
            answer("fast_convolve", ("if (row < rows && col", "if (row - k + 7 < rows && col")),
            "unwritten-output",
            "each of those stored",
        ),
        "a column one float short": (
            answer("fast_convolve", ("i < OUTPUTS + SIDE - 1", "i < OUTPUTS + SIDE - 2")),
            "uninitialized-read",
            "Are all of them read",
        ),
        "one pixel a thread": (outputs(1), "too-slow", "shared accesses"),
    },
    "heat": {
        "in place": (
            answer("heat", ("heat_step(before, after,", "heat_step(before, before,")),
            "race",
            "two different arrays",
        ),
        "start is one of the buffers": (
            answer("heat", ("start.copy()", "start")),
            "input-modified",
            "Begin with a copy",
        ),
        "copies the older buffer": (
            answer("heat", ("before.gpudata", "after.gpudata")),
            "wrong-value",
            "one step behind",
        ),
        "no swap": (
            answer("heat", (SWAP, ""), ("before.gpudata", "after.gpudata")),
            "wrong-value",
            "Only one step",
        ),
        "only renames the result": (
            answer("heat", (COPY_BACK, "result = before")),
            "unwritten-output",
            "only gives the name",
        ),
    },
}
