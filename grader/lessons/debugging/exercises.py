"""Lesson 13: five kernels and a PyTorch function to diagnose, each with a different tool."""

from grader.exercise.model import Budget, KernelExercise, Lesson, PythonExercise
from grader.lessons.debugging import cases
from grader.lessons.debugging.trials import count_right_trials

STRETCH = KernelExercise(
    name="stretch",
    title="Stretch a signal",
    signature="stretch(const float* x, float* y, int n, int factor)",
    cases=cases.STRETCH_CASES,
    hints=(
        'Before the last line, add `if (i < 8) printf("%d: left %d, weight %f\\n", i, left, '
        "weight);`. Run the small case, and compare what it prints with your prediction.",
        "`weight` is always 0. C decides how to divide from the types of the two numbers, and "
        "not from the variable that gets the result.",
        "Turn one of the numbers into a float before the division: `(float)(i % factor)`.",
    ),
)

SPREAD = KernelExercise(
    name="spread",
    title="A standard deviation with no NaN",
    signature="spread(const float* x, float* y, int rows, int cols)",
    cases=cases.SPREAD_CASES,
    points=2,
    slips=(
        (
            r"Wrong: \d+ of \d+ elements\.( Every wrong element is NaN\.)?$",
            "The kernel must work for data of any size, and the columns can differ. Is each "
            "distance measured from the mean of this thread's own column?",
        ),
    ),
    hints=(
        "Go back from the NaN. `variance` is the difference of two numbers near 10,000,000,000. "
        "How far apart are neighbouring floats there?",
        "The variance is also the mean of the squared distances from the mean. Those distances "
        "are small, so their squares keep their digits.",
        "Use two loops. The first finds `mean`. The second adds up `d * d`, where "
        "`float d = x[row * cols + col] - mean;`. Divide that sum by `rows`.",
    ),
)

ADD_BIAS = KernelExercise(
    name="add_bias",
    title="Add a bias to each row",
    signature="add_bias(const float* x, const float* bias, float* y, int rows, int cols)",
    cases=cases.ADD_BIAS_CASES,
    slips=(
        (
            "out-of-bounds/*",
            "Work out this thread's `row` and `col`. Which of them is too large, and why does "
            "the guard let it through?",
        ),
    ),
    hints=(
        "The report names an allocation of 40 bytes, which is 10 floats. Which array is that, "
        "and which variable is its index?",
        "The thread with `row` 0 and `col` 10 has `i` = 10, which is less than `rows * cols`. "
        "But the matrix has no column 10.",
        "Test `row` and `col` separately, and join the two tests with `&&`.",
    ),
)

ROW_SUMS = KernelExercise(
    name="row_sums",
    title="A warp for each row",
    signature="row_sums(const float* x, float* y, int rows, int cols)",
    cases=cases.ROW_SUMS_CASES,
    points=2,
    slips=(
        (
            "barrier-divergence/*",
            "Some warps of the last block have no row, so `__syncthreads()` cannot be inside "
            "`if (row < rows)`. `__syncwarp()` can, but all 32 lanes of the warp must reach it.",
        ),
        (
            "race/shared",
            "A lane reads what another lane wrote. Is there a `__syncwarp()` between every such "
            "write and its read, before the first round too? Do all 32 lanes reach it?",
        ),
    ),
    hints=(
        "The report names lines that write `s`, and a line that reads it. Which lane wrote the "
        "element that lane 0 reads in each round?",
        "Every round reads what other lanes wrote just before it. That includes the first round.",
        "Put `__syncwarp();` at the start of the loop's body, outside `if (lane < step)`.",
    ),
)

MOVING_AVERAGE = KernelExercise(
    name="moving_average",
    title="Keep the window in registers",
    signature="moving_average(const float* x, float* y, int rows, int cols)",
    cases=cases.MOVING_AVERAGE_CASES,
    points=3,
    for_speed=True,
    budgets=(
        Budget(
            measure="local_requests",
            limit=0,
            sizes=cases.BUDGETED_AVERAGE,
            advice="One index that the compiler cannot work out puts the whole array in local "
            "memory. Does any index of `recent` still depend on `row`?",
        ),
        Budget(
            measure="shared_accesses",
            limit=0,
            sizes=cases.BUDGETED_AVERAGE,
            advice="Shared memory allows any index, but each use is still a load or a store. Keep "
            "the window in the thread's own array, with indices that the compiler knows.",
        ),
        # Each element once is 21,000. A running sum loads each twice.
        Budget(
            measure="global_loads",
            limit=42_000,
            sizes=cases.BUDGETED_AVERAGE,
            advice="Do not load the older rows again. Keep them in the thread's own array.",
        ),
    ),
    hints=(
        "An index that depends on `row` is not known when the kernel is compiled. One that "
        "depends only on `age` is known, because the compiler unrolls that loop.",
        "Let `recent[age]` always be the value from `age` rows ago. For each new row, move every "
        "value up by one place, and put the new value in `recent[0]`.",
        "Move the oldest first, or one value overwrites all the others: "
        "`for (int age = WINDOW - 1; age > 0; age--) recent[age] = recent[age - 1];`.",
    ),
)

COUNT_RIGHT = PythonExercise(
    name="count_right",
    title="Find the hidden loop",
    trials=count_right_trials,
    hints=(
        "`aten::add` is called once for each image. Which line adds things up?",
        "`sum` is Python's own function. It takes the elements of a tensor one at a time, and "
        "launches a kernel for each.",
        "A tensor has a method of the same name, which needs only one call: `matches.sum()`.",
    ),
)

LESSON = Lesson(
    name="13_debugging",
    title="Debugging and profiling",
    exercises=(STRETCH, SPREAD, ADD_BIAS, ROW_SUMS, MOVING_AVERAGE, COUNT_RIGHT),
)
