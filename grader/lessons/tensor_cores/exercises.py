"""Lesson 15: arithmetic on halves, mixed precision in PyTorch, and products on tensor cores."""

from grader.exercise.model import Budget, KernelExercise, Lesson, PythonExercise
from grader.lessons.common.cases import NO_PATTERN
from grader.lessons.tensor_cores.half_cases import LENGTH_CASES, MEAN_CASES
from grader.lessons.tensor_cores.product_cases import (
    COUNTED,
    FAST_CASES,
    TILED_CASES,
    TIMED,
    WHOLE_TILE_CASES,
)
from grader.lessons.tensor_cores.trials import mixed_step_trials

PARAMETERS = "(const half* a, const half* b, float* c, int m, int k, int n)"
MULTIPLY_ADDS = COUNTED["m"] * COUNTED["k"] * COUNTED["n"]


HALF_LENGTH = KernelExercise(
    name="half_length",
    title="Store in half, compute in float32",
    signature="half_length(const half* x, const half* y, half* length, int n)",
    cases=LENGTH_CASES,
    slips=(
        (
            "on the way",
            "Do you convert each input before you square it, and round to half only once, after "
            "the square root?",
        ),
    ),
    hints=(
        "The squares and their sum must be floats. Only the result is a half.",
        "Convert `x[i]` and `y[i]` first, into two `float` variables. Converting a square is too "
        "late, because it has already overflowed.",
        "With `float u = __half2float(x[i])`, and `v` for `y[i]`, store "
        "`__float2half(sqrtf(u * u + v * v))`.",
    ),
)
HALF_MEAN = KernelExercise(
    name="half_mean",
    title="The mean of each row",
    signature="half_mean(const half* x, half* means, int rows, int cols)",
    cases=MEAN_CASES,
    slips=(
        (
            f"on the way|{NO_PATTERN}",
            "Are the accumulator, the shuffles and the division all in float32? Round to half "
            "only once, at the end.",
        ),
    ),
    hints=(
        "Which variable grows as the row gets longer? Give it more bits.",
        "Make `sum` a `float`, and convert each element as you add it. A shuffle takes floats too.",
        "Divide before you round: `__float2half(sum / cols)`.",
    ),
)
MIXED_STEP = PythonExercise(
    name="mixed_step",
    title="A training step in mixed precision",
    points=2,
    trials=mixed_step_trials,
    slips=(
        ("since the last update", "Each step ends with `scaler.update()`."),
        ("No inf checks were recorded", "The scaler must take the step, in the optimizer's place."),
        ("_scale is None", "`backward()` must start from the scaled loss."),
    ),
    hints=(
        "The line that computes the loss moves into a `with` block. The two lines after it go "
        "through the scaler, and one line is new.",
        'The block is `with torch.autocast("cuda", dtype=torch.float16):`. After it, call '
        "`backward()` on the scaled loss, and keep `loss` itself as it is.",
        "The last three lines are `scaler.scale(loss).backward()`, `scaler.step(optimizer)` and "
        "`scaler.update()`.",
    ),
)


_ON_TENSOR_CORES = (
    Budget(
        measure="tensor_products",
        least=MULTIPLY_ADDS,
        sizes=COUNTED,
        advice="Every product should come from `mma_sync`.",
    ),
    Budget(
        measure="instructions",
        limit=3 * MULTIPLY_ADDS,  # Copying the tiles takes about 1, and an ordinary loop about 9.
        sizes=COUNTED,
        advice="Leave all the multiplying to `mma_sync`, and copy each element only once a block.",
    ),
)
_FRAGMENTS_REUSED = Budget(
    measure="shared_accesses",
    limit=round(0.009 * MULTIPLY_ADDS),  # 4 x 4 fragments need 1/256, and the copies 1/512.
    sizes=COUNTED,
    advice="Load each fragment only once in a step, and use it in four of the warp's sums.",
)
_TILE_SLIPS = (
    (
        "uninitialized-read/*",
        "A stride is the whole length of a row in memory. Does yours include the padding?",
    ),
    (
        NO_PATTERN,
        "Check each fragment's corner and stride. The warp's rows are in a_tile, its columns are "
        "in b_tile, and the steps must cover the whole round.",
    ),
)
_WIDTHS = (
    "Check each tile's corner and stride. A row of a has k elements, and a row of b or c has n."
)

WMMA_MATMUL = KernelExercise(
    name="wmma_matmul",
    title="A warp for each tile",
    points=2,
    signature=f"wmma_matmul{PARAMETERS}",
    cases=WHOLE_TILE_CASES,
    timed=TIMED,
    for_speed=True,
    budgets=_ON_TENSOR_CORES,
    slips=(
        ("out-of-bounds/*", _WIDTHS),
        ("race/global", _WIDTHS),
        (
            NO_PATTERN,
            "Check each tile's corner and stride. A stride is the width of the whole matrix, and "
            "both corners move with `start`.",
        ),
    ),
    hints=(
        "Put the two loads and the `mma_sync` of `one_tile` in a loop over `start`. Store once, "
        "after the loop.",
        "The tile of `a` has its corner at row `top` and column `start`. The tile of `b` has it at "
        "row `start` and column `left`. The strides are k and n.",
        "The first load is `load_matrix_sync(from_a, &a[top * k + start], k)`. The store is "
        "`store_matrix_sync(&c[top * n + left], sum, n, mem_row_major)`.",
    ),
)
TILED_WMMA = KernelExercise(
    name="tiled_wmma",
    title="Tensor cores at any size",
    points=3,
    signature=f"tiled_wmma{PARAMETERS}",
    cases=TILED_CASES,
    timed=TIMED,
    for_speed=True,
    budgets=_ON_TENSOR_CORES,
    slips=(
        (
            r"race\w*( with itself)? on [ab]_tile",
            "A round needs two barriers for the whole block: one when the tiles are full, and one "
            "when every warp has finished with them.",
        ),
        (
            r"race\w*( with itself)? on c_tile",
            "Does each warp store into its own part of `c_tile`? A thread then copies what others "
            "stored. What makes it wait for them?",
        ),
        (
            "unwritten-output/*",
            "`c_tile` has 64 x 64 elements, and the block has 512 threads. Does the last loop "
            "reach them all, and start at row `top` and column `left` of c?",
        ),
        *_TILE_SLIPS,
    ),
    hints=(
        "The round is: wait, load and multiply for s = 0 and s = 16, wait. The end is: store the "
        "fragment, wait, copy with a guard.",
        "The corners are `&a_tile[y][s]`, `&b_tile[s][x]` and `&c_tile[y][x]`. Each stride is the "
        "length of that array's rows, with any padding: 40, 72 and 64.",
        "`c_tile` has 4,096 elements, so each thread copies 8. With `e = t + 512 * i`, "
        "`c_tile[e / 64][e % 64]` belongs in row `top + e / 64` and column `left + e % 64` of `c`, "
        "if that element exists.",
    ),
)
FAST_WMMA = KernelExercise(
    name="fast_wmma",
    title="The core of a fast tensor-core product",
    points=3,
    signature=f"fast_wmma{PARAMETERS}",
    cases=FAST_CASES,
    timed=TIMED,
    for_speed=True,
    budgets=(*_ON_TENSOR_CORES, _FRAGMENTS_REUSED),
    slips=_TILE_SLIPS,
    hints=(
        "For s = 0, 16, 32 and 48: fill two arrays of four fragments, and then do 16 products.",
        "`from_a[i]` has its corner at `&a_tile[y + 16 * i][s]`, and `from_b[j]` at "
        "`&b_tile[s][x + 16 * j]`. The strides are `A_STRIDE` and `B_STRIDE`.",
        "After the loads, for every i and j: "
        "`mma_sync(sum[i][j], from_a[i], from_b[j], sum[i][j])`. The barriers are in the kernel.",
    ),
)

LESSON = Lesson(
    name="15_tensor_cores",
    title="Fewer bits and tensor cores",
    exercises=(HALF_LENGTH, HALF_MEAN, MIXED_STEP, WMMA_MATMUL, TILED_WMMA, FAST_WMMA),
)
