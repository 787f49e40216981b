"""Lesson 16: programs, masks, atomics, a softmax, a matrix product and autotuning in Triton."""

from grader.exercise.model import Budget, Lesson, TritonExercise
from grader.lessons.triton import cases

_FLOAT_GRID = (
    "'float' object cannot be interpreted as an integer",
    "A grid holds whole numbers, and `/` gives a float. Use `//` or `triton.cdiv`.",
)
_NO_TUPLE = (
    "object of type 'int' has no len",
    "A grid is a tuple. With one dimension it needs a comma: `(programs,)`.",
)
_NOT_TRITON = (
    "does not compile: .*(module 'numpy'|module 'math'|Unsupported function)",
    "Inside a kernel, only the functions of `tl` work, such as `tl.exp` and `tl.sum`.",
)
_IF_ON_A_BLOCK = (
    "Boolean value of Tensor",
    "`if` needs one truth value, and this test gives a whole block of them. Use it as a `mask=`.",
)
_POWER = (r"operand type\(s\) for \*\*", "Triton has no `**`. Write a square as `x * x`.")
_USUAL = (_FLOAT_GRID, _NO_TUPLE, _NOT_TRITON, _IF_ON_A_BLOCK, _POWER)

SIGMOID = TritonExercise(
    name="triton_sigmoid",
    title="The sigmoid, a block at a time",
    cases=cases.WHOLE_BLOCKS,
    hints=(
        "Start from `double_kernel`. Only the arithmetic between the load and the store changes.",
        "`tl.exp` works on a whole block, as `np.exp` does. The sigmoid is 1 / (1 + exp(-x)).",
        "Store `1 / (1 + tl.exp(-x))` at `y_ptr + offsets`. The grid is `(x.numel() // 64,)`.",
    ),
    slips=(
        (
            "out-of-bounds/*",
            "Here the length is a multiple of 64, so no mask is needed. The grid counts programs, "
            "not elements. Which offsets does the last program get?",
        ),
        (
            "unwritten-output/tail",
            "Is there a program for every 64 elements? Does program 1 start at offset 64?",
        ),
        *_USUAL,
    ),
)

MASKED_SIGMOID = TritonExercise(
    name="masked_sigmoid",
    title="A sigmoid of any length",
    cases=cases.ANY_LENGTH,
    hints=(
        "Which offsets of the last program lie inside the tensor? One comparison answers for all.",
        "Give `mask=offsets < n` to both `tl.load` and `tl.store`.",
        "The grid must round up: `kernel[(triton.cdiv(n, 1024),)](x, y, n, BLOCK=1024)`.",
    ),
    slips=_USUAL,
)

SUM_OF_SQUARES = TritonExercise(
    name="sum_of_squares",
    title="Many programs, one total",
    cases=cases.SQUARES,
    for_speed=True,
    budgets=(
        # One atomic a program passes, even with blocks of 16.
        Budget(
            measure="global_atomics",
            limit=4400,
            sizes={"n": 70_001},
            advice="Atomics on one address wait for each other. Add up the block first.",
        ),
    ),
    hints=(
        "Each program first adds up its own block. Then it must add that one number to the total.",
        "A load followed by a store is a race. Which function does both in one step?",
        "Load with `mask=offsets < n, other=0.0`, then `tl.atomic_add(total_ptr, tl.sum(x * x))`.",
    ),
    slips=(
        ("too-slow/blocks", "One program runs on one multiprocessor. Give each its own block."),
        (
            "cannot be block type",
            "`total_ptr` points to one number, and this value is a whole block. Which function "
            "turns a block into one number?",
        ),
        *_USUAL,
    ),
)

SOFTMAX = TritonExercise(
    name="triton_softmax",
    title="A softmax, one program for each row",
    points=2,
    cases=cases.SOFTMAX,
    hints=(
        "Write the three lines of NumPy for one row, with `tl.max`, `tl.exp` and `tl.sum`. The row "
        "starts at offset `row * cols`.",
        "A masked-off element must not be the maximum, and its exponential must be 0. Which value "
        "of `other` does both?",
        'Load with `mask=columns < cols, other=float("-inf")`, and store with the same mask. '
        "Launch `rows` programs, with `BLOCK=triton.next_power_of_2(cols)`.",
    ),
    slips=(
        ("power of 2", "`triton.next_power_of_2(cols)` gives a block that holds a whole row."),
        (
            "unwritten-output/top-left",
            "Is there a program for each row? Do its offsets cover exactly that row?",
        ),
        (
            "out-of-bounds/*",
            "A row has `cols` elements, and the block may have more. Where does the row start? "
            "Does the mask keep the block inside it?",
        ),
        (
            "Every wrong element is NaN",
            "Infinity minus infinity is NaN. Can the value of `other` be the row's maximum?",
        ),
        *_USUAL,
    ),
)

_OUTSIDE = (
    "out-of-bounds/*",
    "A tile can reach over two edges of its matrix. Does the mask test both the row and the "
    "column, each against the right size? Is the row multiplied by this matrix's width?",
)

MATMUL = TritonExercise(
    name="triton_matmul",
    title="A matrix product with tl.dot",
    points=3,
    cases=cases.PRODUCTS,
    hints=(
        "Each round needs a ROWS x DEPTH tile of `a` and a DEPTH x COLS tile of `b`. So `s` gives "
        "the columns of one and the rows of the other: `s[None, :]` and `s[:, None]`.",
        "`a` is `k` wide, so its tile is at `a_ptr + rows * k + s[None, :]`. Its mask is "
        "`(rows < m) & (s[None, :] < k)`, with `other=0.0`.",
        "`b`'s tile is at `b_ptr + s[:, None] * n + cols`, with the mask `(s[:, None] < k) & "
        "(cols < n)`. Then `total += tl.dot(a, b)`.",
    ),
    slips=(
        _OUTSIDE,
        (
            "make_shape_compatible",
            "These two blocks cannot be broadcast together. Should `s` be a row here, "
            "`s[None, :]`, or a column, `s[:, None]`? And `*` works element by element: the "
            "product of two tiles is `tl.dot`.",
        ),
        *_USUAL,
    ),
)

AUTOTUNED_MATMUL = TritonExercise(
    name="autotuned_matmul",
    title="Let Triton choose the tiles",
    cases=cases.TUNED_PRODUCTS,
    configurations=3,
    key=("m", "k", "n"),
    device="A100",  # the large tiles of a newer GPU do not fit a T4
    hints=(
        "Each `triton.Config` takes a dict with ROWS, COLS and DEPTH, and the list is followed by "
        "`+ large_tiles`. The launch must no longer give these three.",
        "The number of programs depends on the tile, so the grid is a function. Triton calls it "
        "with a dict of the kernel's arguments, which include the configuration.",
        'The grid is `lambda meta: (triton.cdiv(n, meta["COLS"]), triton.cdiv(m, meta["ROWS"]))`.',
    ),
    slips=(
        (
            "unwritten-output/*",
            "Each configuration needs its own grid. Does the grid use the tile's size from `meta`, "
            "with the columns first?",
        ),
        (
            "multiple values for",
            "The configuration gives the tile's size. Leave it out of the launch.",
        ),
        _OUTSIDE,
        *_USUAL,
    ),
)

LESSON = Lesson(
    name="16_triton",
    title="Triton",
    exercises=(SIGMOID, MASKED_SIGMOID, SUM_OF_SQUARES, SOFTMAX, MATMUL, AUTOTUNED_MATMUL),
)
