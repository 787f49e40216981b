"""Lesson 8: a matrix product, from a plain kernel to tiles in shared memory and registers."""

from dataclasses import replace

from grader.exercise.model import Budget, KernelExercise, Lesson
from grader.lessons.common.cases import NO_PATTERN
from grader.lessons.matmul.cases import MATMUL_CASES, STRIPS, TIMED

PARAMETERS = "(const float* a, const float* b, float* c, int m, int k, int n)"

# Every usual tile divides these sizes, so no count includes padding.
COUNTED = {"m": 128, "k": 64, "n": 128}
MULTIPLY_ADDS = COUNTED["m"] * COUNTED["k"] * COUNTED["n"]
# Large tiles are slow to simulate on the longest, thinnest cases, so shorter ones are used.
_EXTRA = ({"m": 260, "k": 9, "n": 21}, {"m": 21, "k": 9, "n": 260}, COUNTED)
_SHORT = (
    *(case for case in MATMUL_CASES if max(case.sizes.values()) < 1000),
    *(replace(MATMUL_CASES[0], sizes=sizes) for sizes in _EXTRA),
)
_LONG = tuple(case for case in MATMUL_CASES if case.large or tuple(case.sizes.values()) in STRIPS)
CASES = (*_SHORT, *_LONG)

_SLIPS = (
    (
        "Only the top left",
        "Where in c does this block's tile start? If you changed the launch, does it cover c?",
    ),
    (
        NO_PATTERN,
        "Does each round load the next tiles along k, of both a and b? Then check which row and "
        "column of each tile a product takes.",
    ),
)


def _budget(measure: str, per_multiply_add: float, advice: str) -> Budget:
    limit = round(per_multiply_add * MULTIPLY_ADDS)
    return Budget(measure=measure, limit=limit, sizes=COUNTED, advice=advice)


MATMUL = KernelExercise(
    name="matmul",
    title="Multiply two matrices",
    signature="matmul(const float* a, const float* b, float* c, int m, int k, int n)",
    cases=MATMUL_CASES,
    timed=TIMED,
    points=2,
    hints=(
        "`a` is m x k, `b` is k x n and `c` is m x n. Let one thread compute one element of `c`.",
        "The thread for (row, col) goes along a row of `a` and down a column of `b`, k steps, "
        "adding the products to a variable that starts at 0.",
        "Step j adds `a[row * k + j] * b[j * n + col]`. Store the sum in `c[row * n + col]`, if "
        "row < m and col < n.",
    ),
)
TILED_MATMUL = KernelExercise(
    name="tiled_matmul",
    title="Share tiles within a block",
    points=3,
    signature=f"tiled_matmul{PARAMETERS}",
    cases=CASES,
    timed=TIMED,
    slips=_SLIPS,
    for_speed=True,
    budgets=(
        _budget(
            "global_loads",
            0.15,  # A tile of 16 needs 1/8.
            "A block should load each float that it needs once, for all of its threads. "
            "Do the products come from the shared tiles, and are those at least 16 wide?",
        ),
    ),
    hints=(
        "Each round has four steps: load one element of each tile, wait, add 16 products, wait.",
        "The tile of `a` has the block's rows, and the columns from `start`. The tile of `b` has "
        "the rows from `start`, and the block's columns. Thread (x, y) fills `[y][x]` of both.",
        "`a_tile[y][x]` is `element(a, row, start + x, m, k)`. For `b_tile[y][x]` the row is "
        "`start + y`, in a matrix of k rows and n columns.",
        "Between two `__syncthreads()`, add `a_tile[y][s] * b_tile[s][x]` to `sum`, for s from 0 "
        "to 15. The second barrier keeps the next round from overwriting tiles still in use.",
    ),
)
REGISTER_MATMUL = KernelExercise(
    name="register_matmul",
    title="Keep a tile in each thread's registers",
    points=3,
    signature=f"register_matmul{PARAMETERS}",
    cases=CASES,
    timed=TIMED,
    slips=_SLIPS,
    for_speed=True,
    budgets=(
        _budget(
            "shared_accesses",
            0.7,  # 4 x 4 sums a thread need 1/2, and a little for filling the tiles.
            "A float read from shared memory should be used in four of the thread's sums.",
        ),
        _budget(
            "global_loads",
            0.04,  # A tile of 64 needs 1/32.
            "A block should compute 64 x 64 elements, and load what they need only once.",
        ),
    ),
    hints=(
        "For each step s of the 16, first copy four floats of each tile into small arrays. Then "
        "multiply every one of the first four by every one of the second.",
        "The thread's rows in the tile are `y + 16 * i`, and its columns are `x + 16 * j`. Step s "
        "needs column s of `a_tile` and row s of `b_tile`.",
        "Inside the loop over s: `from_a[i] = a_tile[y + 16 * i][s]` and `from_b[i] = "
        "b_tile[s][x + 16 * i]`; then, for every i and j, `sum[i][j] += from_a[i] * from_b[j]`.",
        "At the end, `sum[i][j]` belongs in row `top + y + 16 * i` and column `left + x + 16 * j` "
        "of `c`. Each of the 16 stores needs its own guard.",
    ),
)
FAST_MATMUL = KernelExercise(
    name="fast_matmul",
    title="The core of a fast matrix product",
    points=3,
    signature=f"fast_matmul{PARAMETERS}",
    cases=CASES,
    timed=TIMED,
    slips=_SLIPS,
    for_speed=True,
    budgets=(
        _budget(
            "global_loads",
            0.02,  # A tile of 128 needs 1/64.
            "A block should compute 128 x 128 elements, and fetch what they need only once.",
        ),
        _budget(
            "shared_accesses",
            0.3,  # 8 x 8 sums a thread need 1/4, or less if the compiler widens the loads.
            "A float read from shared memory should be used in eight of the thread's sums.",
        ),
    ),
    hints=(
        "The steps are: wait, fetch the next tiles, add the outer products of these tiles, wait.",
        "The next tiles begin at `start + 8`. Past the end of the matrices `fetch` gives zeros, "
        "so the last round needs no special case.",
        "The outer products are those of `register_matmul`, with 8 steps and 8 floats of each "
        "tile. Both tiles now have the step as their first index.",
        "For step s, `from_a[i] = a_tile[s][spot(y, i)]` and `from_b[i] = b_tile[s][spot(x, i)]`.",
    ),
)
# Each has a block at, or just short of, one of the conditions for loading with no guards.
_ALMOST_INSIDE = (
    (127, 8, 128),
    (128, 8, 124),
    (128, 12, 128),
    (128, 10, 128),
    (128, 8, 130),
    (130, 24, 132),
    (255, 8, 252),
    (129, 8, 256),  # the second row of blocks would be inside if m were n
)
TUNED_MATMUL = KernelExercise(
    name="tuned_matmul",
    title="Wide loads, and one barrier a round",
    points=2,
    optional=True,  # so a class that got the lesson without it is graded as before
    signature=f"tuned_matmul{PARAMETERS}",
    cases=(
        *_SHORT,
        *(replace(CASES[0], sizes=dict(m=m, k=k, n=n)) for m, k, n in _ALMOST_INSIDE),
        # Its loop over k is given, so the longest k is enough. Each takes a second or more.
        *(case for case in _LONG if case.sizes["k"] != 1100),
    ),
    timed=TIMED,
    slips=(
        (
            "misaligned",
            "A wide load needs a multiple of 16 bytes. For which widths do all rows start at one?",
        ),
        (
            "out-of-bounds/global",
            "A block that is `inside` has no guards. Does its whole tile exist, and is its last "
            "round complete? Does it fetch after the last round?",
        ),
        (
            "race/shared",
            "Does every round, including the last, have a barrier between filling a set of tiles "
            "and reading it? Does the next round fill the other set?",
        ),
        (
            NO_PATTERN,
            "Does `four` give four neighbouring floats of one row? Does each round fetch the next "
            "tiles along k? Assign to `next_a` and `next_b` with no `float4` before the names: "
            "that would make new variables, and leave the old ones unchanged.",
        ),
        *_SLIPS,
    ),
    for_speed=True,
    budgets=(
        _budget(
            "global_loads",
            0.005,  # A tile of 128 needs 1/256 with wide loads.
            "With these sizes, the block's tile is inside the matrices. Is `inside` true there, "
            "and does `four` then make one wide load?",
        ),
        FAST_MATMUL.budgets[1],
        Budget(
            measure="global_loads",
            limit=10_000,  # 7,968 if the first block's loads are wide, and 12,576 if none are.
            sizes={"m": 130, "k": 24, "n": 132},
            advice="With these sizes, the first block is inside the matrices, and the other three "
            "are at an edge. Does each block decide for itself whether it is `inside`?",
        ),
    ),
    hints=(
        "Start with gaps 1 and 2, and leave `inside` false. The results should then be right, "
        "with too many loads.",
        "The fetch is like the two lines before the loop, with `start + 8` added to the step, and "
        "without the word `float4`. With no guards, a fetch after the last round would be outside "
        "the matrices.",
        "A block is inside if its tile ends within `m` rows and `n` columns, every round has all "
        "8 steps, and the rows of `b` start at multiples of 16 bytes.",
        "`inside` is `bottom <= m && right <= n && k % 8 == 0 && n % 4 == 0`.",
    ),
)

LESSON = Lesson(
    name="08_matmul",
    title="Matrix multiplication",
    exercises=(MATMUL, TILED_MATMUL, REGISTER_MATMUL, FAST_MATMUL, TUNED_MATMUL),
)
