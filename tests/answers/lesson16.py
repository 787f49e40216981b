"""Answers to lesson 16, made by editing its solutions."""

from tests.mutation.solution import solution_of


def answer(name, *edits):
    code = solution_of(name).code
    for old, new in edits:
        assert old in code
        code = code.replace(old, new)
    return code


RIGHT = {
    "triton_sigmoid": {
        "Triton's own": answer("triton_sigmoid", ("1 / (1 + tl.exp(-x))", "tl.sigmoid(x)"))
    },
    "masked_sigmoid": {"other blocks": answer("masked_sigmoid", ("1024", "2048"))},
    "sum_of_squares": {
        "a relaxed atomic": answer("sum_of_squares", ("(x * x))", '(x * x), sem="relaxed")'))
    },
    "triton_softmax": {
        "tl.softmax": answer("triton_softmax", ("weights / tl.sum(weights)", "tl.softmax(x)"))
    },
    "triton_matmul": {
        "an accumulator": answer("triton_matmul", ("+= tl.dot(a, b)", "= tl.dot(a, b, total)"))
    },
    "autotuned_matmul": {
        "the large tiles of a newer card": answer("autotuned_matmul", (">= (8, 0)", ">= (7, 0)"))
    },
}

WRONG = {
    "triton_sigmoid": {
        "no program_id": (
            answer("triton_sigmoid", ("tl.program_id(0) * BLOCK + ", "")),
            "unwritten-output",
            "Does program 1 start at offset 64?",
        ),
        "a float in the grid": (answer("triton_sigmoid", ("//", "/")), "exception", "`//`"),
        "PyTorch in the kernel": (
            answer("triton_sigmoid", ("tl.exp", "torch.exp")),
            "compile-error",
            "only the functions of `tl`",
        ),
    },
    "masked_sigmoid": {
        "no mask on the load": (
            answer("masked_sigmoid", ("offsets, mask=inside", "offsets")),
            "out-of-bounds",
            "reads past the end of x_ptr. Program 0",
        ),
    },
    "sum_of_squares": {
        "a load and a store": (
            answer(
                "sum_of_squares",
                ("tl.atomic_add(total_ptr, ", "tl.store(total_ptr, tl.load(total_ptr) + "),
            ),
            "race",
            "tl.atomic_add",
        ),
        "squares in half precision": (
            answer("sum_of_squares", ("sum(x * x)", "sum((x * x).to(tl.float16).to(tl.float32))")),
            "wrong-value",
            "kept in float32",
        ),
        "an atomic for each element": (
            answer(
                "sum_of_squares", ("total_ptr, tl.sum(x * x)", "total_ptr + 0 * offsets, x * x")
            ),
            "too-slow",
            "Add up the block first",
        ),
    },
    "triton_softmax": {
        "padded with zeros": (
            answer("triton_softmax", ('float("-inf")', "0.0")),
            "wrong-value",
            "masked-off elements",
        ),
        "padded with a finite number": (
            answer("triton_softmax", ('float("-inf")', "-1e9")),
            "wrong-value",
            "masked-off elements",
        ),
        "a block of a fixed size": (
            answer("triton_softmax", ("triton.next_power_of_2(cols)", "4096")),
            "wrong-value",
            "hold a whole row",
        ),
        "no maximum": (answer("triton_softmax", (" - tl.max(x)", "")), "wrong-value", "overflows"),
    },
    "triton_matmul": {
        "half a mask": (
            answer("triton_matmul", ("(s[:, None] < k) & (cols < n)", "cols < n")),
            "out-of-bounds",
            "two edges",
        ),
        "each round in half precision": (
            answer("triton_matmul", ("tl.dot(a, b)", "tl.dot(a, b).to(tl.float16)")),
            "wrong-value",
            "too large for a half",
        ),
        "a total in half precision": (
            answer(
                "triton_matmul",
                ("+= tl.dot(a, b)", "= (total + tl.dot(a, b)).to(tl.float16).to(tl.float32)"),
            ),
            "wrong-value",
            "kept in float32",
        ),
    },
    "autotuned_matmul": {
        "the example's empty key": (
            answer("autotuned_matmul", ('["m", "k", "n"]', "[]")),
            "bad-launch",
            "key lacks `m`",
        ),
        "one grid for all": (
            answer("autotuned_matmul", ('meta["COLS"]', "64")),
            "unwritten-output",
            "The configuration is ROWS=32, COLS=32",
        ),
    },
}
