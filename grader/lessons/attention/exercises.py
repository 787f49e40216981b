"""Lesson 17: layer norm, the online softmax, and attention that never stores its matrix."""

from grader.exercise.model import Budget, KernelExercise, Lesson, PythonExercise
from grader.lessons.attention import attention_cases, norm_cases
from grader.lessons.attention.online_trials import online_trials
from grader.lessons.common.cases import NO_PATTERN

_NORM_PARAMETERS = (
    "(const float* x, const float* weight, const float* bias, float* y, int rows, int cols)"
)
_NORM_ELEMENTS = norm_cases.BUDGETED["rows"] * norm_cases.BUDGETED["cols"]
_NORM_SLIPS = (
    (
        "barrier-divergence/*",
        "block_sum contains barriers, so every thread must call it, even one that has no column. "
        "Call it after the loop, and outside any `if`.",
    ),
    (
        NO_PATTERN,
        "Compare each pass with `numpy_layer_norm`. Is an element first multiplied by the weight, "
        "and then given the bias, of its own column `j`?",
    ),
)
# Five coalesced reads and a write touch 0.75 sectors an element. A thread per row touches 4.
_COALESCED = Budget(
    measure="sectors",
    limit=_NORM_ELEMENTS * 5 // 4,
    sizes=norm_cases.BUDGETED,
    advice="Let neighbouring threads take neighbouring columns of the same row.",
)

LAYER_NORM = KernelExercise(
    name="layer_norm",
    title="A layer norm, one block per row",
    points=2,
    signature=f"layer_norm{_NORM_PARAMETERS}",
    cases=(*norm_cases.SHORT_ROW_CASES, norm_cases.LONG_ROW_CASE, norm_cases.LARGE_CASE),
    for_speed=True,
    budgets=(_COALESCED,),
    slips=_NORM_SLIPS,
    hints=(
        "The second pass is the first again, but it adds up something else. Start a new sum at 0, "
        "and call `block_sum` after the loop.",
        "Add up `(in[j] - mean) * (in[j] - mean)`. The variance is `block_sum` of that, divided "
        "by `cols`.",
        "With `float scale = rsqrtf(variance + 1e-5f);`, the third pass stores "
        "`(in[j] - mean) * scale * weight[j] + bias[j]` in `out[j]`.",
    ),
)

FAST_LAYER_NORM = KernelExercise(
    name="fast_layer_norm",
    title="Keep the row in registers",
    points=2,
    signature=f"fast_layer_norm{_NORM_PARAMETERS}",
    cases=(*norm_cases.SHORT_ROW_CASES, norm_cases.LARGE_CASE),
    for_speed=True,
    budgets=(
        # One load each of x, weight and bias. A second pass over x makes four.
        Budget(
            measure="global_loads",
            limit=_NORM_ELEMENTS * 13 // 4,
            sizes=norm_cases.BUDGETED,
            advice="Load each element of x once. The later passes can take it from `kept`.",
        ),
        Budget(
            measure="local_requests",
            limit=0,
            sizes=norm_cases.BUDGETED,
            advice="`kept` is not in registers, but in slow local memory. Is every index of it a "
            "constant after unrolling? Use the same loop over `i` as the first pass.",
        ),
        _COALESCED,
    ),
    slips=_NORM_SLIPS,
    hints=(
        "Both passes have the first one's loop over `i`, and its line for `j`. Use `kept[i]` "
        "wherever exercise 1 used `in[j]`.",
        "Past the end of the row, `kept[i]` is 0. That did not change the first sum, but "
        "`0 - mean` is not 0. So both passes need `if (j < cols)`.",
        "Add up `(kept[i] - mean) * (kept[i] - mean)`, and compute `scale` as before. Then store "
        "`(kept[i] - mean) * scale * weight[j] + bias[j]` in `out[j]`.",
    ),
)

ONLINE_STEP = PythonExercise(
    name="online_step",
    title="One step of the online softmax",
    trials=online_trials,
    slips=(
        (
            "exception/OverflowError",
            "Subtract the new top inside every exponential, so that none is larger than 1.",
        ),
    ),
    hints=(
        "Start from the body of the loop above. `weighted` is a sum of the same terms as `total`, "
        "each multiplied by its value.",
        "The old terms of `weighted` were computed with the old top too, so they need the same "
        "factor, `shrink = np.exp(top - new_top)`.",
        "With `weight = np.exp(score - new_top)`, return `new_top`, `total * shrink + weight` and "
        "`weighted * shrink + weight * value`.",
    ),
)

_ATTENTION_PARAMETERS = (
    "(const float* q, const float* k, const float* v, float* out, int heads, int n, int causal)"
)
_PAIRS = attention_cases.BUDGETED["n"] ** 2
# The output has a quarter as many elements as the matrix of scores.
_NO_MATRIX = Budget(
    measure="global_stores",
    limit=_PAIRS // 2,
    sizes=attention_cases.BUDGETED,
    advice="Store nothing but the finished output. Keep the scores and the sums in variables.",
)
# A row of scores in each thread's own array is the matrix too.
_IN_REGISTERS = Budget(
    measure="local_requests",
    limit=0,
    sizes=attention_cases.BUDGETED,
    advice="An array is not in registers, but in slow local memory. Even a small one goes there, "
    "unless every loop over it is unrolled. Use each score at once, and keep no array of them. "
    "Put `#pragma unroll` before each loop over `d`.",
)
_PAST_THE_END = (
    "out-of-bounds/global",
    "A head has n queries, keys and values, of D floats each, so element d of key j is "
    "`k[j * D + d]`. Are i and j always less than n?",
)

ATTENTION = KernelExercise(
    name="attention",
    title="Attention without its matrix",
    points=3,
    signature=f"attention{_ATTENTION_PARAMETERS}",
    cases=attention_cases.ATTENTION_CASES,
    budgets=(
        _NO_MATRIX,
        # A key and a value for each pair. A first pass for the maximum loads the key again.
        Budget(
            measure="global_loads",
            limit=attention_cases.HEAD_SIZE * _PAIRS * 5 // 2,
            sizes=attention_cases.BUDGETED,
            advice="Go through the keys once, and correct the sums whenever top rises.",
        ),
        _IN_REGISTERS,
    ),
    slips=(_PAST_THE_END,),
    hints=(
        "Loop over the keys `j`, from 0 while `j < visible`. First compute the score: the sum of "
        "`query[d] * k[j * D + d]` over `d`.",
        "The rest is your `online_step`, with `fmaxf` and `__expf`. `weighted` is now D numbers, "
        "so its update is a loop over `d`. Do not forget `top = new_top;`.",
        "That update is `weighted[d] = weighted[d] * shrink + weight * v[j * D + d];`, where "
        "`shrink` is `__expf(top - new_top)` and `weight` is `__expf(score - new_top)`.",
    ),
)

FLASH_ATTENTION = KernelExercise(
    name="flash_attention",
    title="Attention in tiles",
    points=3,
    signature=f"flash_attention{_ATTENTION_PARAMETERS}",
    cases=attention_cases.ATTENTION_CASES,
    for_speed=True,
    budgets=(
        _NO_MATRIX,
        # Exercise 4 makes 128 loads a pair, or 32 with float4. Tiles that 16 queries share make 8.
        Budget(
            measure="global_loads",
            limit=10 * _PAIRS,
            sizes=attention_cases.BUDGETED,
            advice="Read the keys and values from the tiles, which a block loads once for all "
            "its queries.",
        ),
        _IN_REGISTERS,
    ),
    slips=(
        _PAST_THE_END,
        (
            "out-of-bounds/shared",
            "A tile has KEYS rows of D floats, and key `start + j` is in row `j`. Does every loop "
            "stop at the end of the tile, even if the query can see more keys?",
        ),
        (
            "race/shared",
            "A round needs two barriers: one when the tiles are full, and one when every thread "
            "has finished with them.",
        ),
        (
            "uninitialized-read/shared",
            "Is every row of the tile copied whose key exists? And does the loop over the tile "
            "stop when `start + j` reaches `visible`?",
        ),
        (
            "barrier-divergence/*",
            "The queries of a block see different numbers of keys, but every thread must reach "
            "every barrier. Keep the barriers outside anything that depends on i or visible.",
        ),
    ),
    hints=(
        "A round has four parts: copy, barrier, compute, barrier. The copying loop is "
        "`for (int e = threadIdx.x; e < KEYS * D; e += QUERIES)`.",
        "With `j = e / D` and `d = e % D`, copy `k[(start + j) * D + d]` to `k_tile[j][d]` if "
        "`start + j < n`. Do the same for `v`.",
        "Then take your loop from exercise 4. Let `j` count from 0 while "
        "`j < KEYS && start + j < visible`, and read `k_tile[j][d]` and `v_tile[j][d]`.",
    ),
)

LESSON = Lesson(
    name="17_attention",
    title="Attention",
    exercises=(LAYER_NORM, FAST_LAYER_NORM, ONLINE_STEP, ATTENTION, FLASH_ATTENTION),
)
