"""Answers to lesson 15. The kernels are made by editing its solutions."""

from grader.lessons.common.notebook_code import definitions

LAUNCHES = {
    "half_length": "lambda n: dict(block=(256, 1, 1), grid=(-(-n // 256), 1))",
    "half_mean": "lambda rows, cols: dict(block=(32, 1, 1), grid=(rows, 1))",
} | {
    name: f"lambda m, k, n: dict(block=({threads}, 1, 1), grid=(-(-n // {t}), -(-m // {t})))"
    for name, threads, t in (
        ("wmma_matmul", 32, 16),
        ("tiled_wmma", 512, 64),
        ("fast_wmma", 128, 128),
    )
}
SOURCES = dict(
    zip(LAUNCHES, definitions("15_tensor_cores", *(f"{n}_source" for n in LAUNCHES)), strict=True)
)


def edited(text, edits):
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return text


def answer(name, *edits):
    """The solution, with each (old, new) edit made."""
    return f"{name}_source = {edited(SOURCES[name], edits)!r}\n{name}_launch = {LAUNCHES[name]}"


def step(*edits):
    code = """
import torch
import torch.nn.functional as F

def mixed_step(model, images, labels, optimizer, scaler):
    optimizer.zero_grad()
    with torch.autocast("cuda", dtype=torch.float16):
        scores = model(images)
        loss = F.cross_entropy(scores, labels)
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    return loss.item()
"""
    return edited(code, edits)


LENGTH = "__float2half(sqrtf(u * u + v * v))"
STORE = "store_matrix_sync(&c[top * n + left], sum, n, mem_row_major);"
ORDINARY_PRODUCT = """
    for (int e = threadIdx.x; e < 256; e += 32) {
        int row = top + e / 16, col = left + e % 16;
        float total = 0.0f;
        for (int s = 0; s < k; s++) total += float(a[row * k + s]) * float(b[s * n + col]);
        c[row * n + col] = total;
    }
"""
PRODUCT = "mma_sync(sum[i][j], from_a[i], from_b[j], sum[i][j]);"
LOAD_B = "load_matrix_sync(from_b[j], &b_tile[s][x + 16 * j], B_STRIDE);"

RIGHT = {
    "half_length": {"hypotf": answer("half_length", (LENGTH, "hypotf(u, v)"))},
    "half_mean": {
        "divides each term": answer(
            "half_mean", ("col]);", "col]) / cols;"), ("(sum / cols)", "(sum)")
        )
    },
    "mixed_step": {
        "a float32 loss outside the block": step(
            ("        loss = F.cross_entropy(scores", "    loss = F.cross_entropy(scores.float()")
        ),
    },
    "wmma_matmul": {
        "from the end of k": answer(
            "wmma_matmul",
            ("start = 0; start < k; start += 16", "start = k - 16; start >= 0; start -= 16"),
        ),
    },
    "tiled_wmma": {
        "a short last round": answer("tiled_wmma", ("s < 32;", "s < min(32, k - start);")),
    },
    "fast_wmma": {
        "the steps in reverse": answer(
            "fast_wmma", ("s = 0; s < 64; s += 16", "s = 48; s >= 0; s -= 16")
        ),
    },
}
WRONG = {
    "half_length": {
        "a float times a half": (
            answer("half_length", ("u * u", "u * x[i]")),
            "compile-error",
            "__half2float",
        ),
        "a product with rsqrtf": (
            answer(
                "half_length", ("sqrtf(u * u + v * v)", "(u * u + v * v) * rsqrtf(u * u + v * v)")
            ),
            "wrong-value",
            "should be 0 there",
        ),
        "converts the squares": (
            answer("half_length", ("u * u + v * v", "__half2float(x[i] * x[i] + y[i] * y[i])")),
            "wrong-value",
            "overflow",
        ),
    },
    "half_mean": {
        "rounds before it divides": (
            answer("half_mean", ("(sum / cols)", "(sum) / __float2half(cols)")),
            "wrong-value",
            "overflow",
        ),
        "divides each term, and adds in half": (
            answer(
                "half_mean",
                (
                    "sum += __half2float(x[row * cols + col]);",
                    "sum = half(sum + float(x[row * cols + col]) / cols);",
                ),
                ("(sum / cols)", "(sum)"),
            ),
            "wrong-value",
            "in float32",
        ),
    },
    "mixed_step": {
        "bfloat16": (
            step(("torch.float16", "torch.bfloat16")),
            "wrong-type",
            "not in torch.float16",
        ),
        "for the CPU": (step(('"cuda"', '"cpu"')), "wrong-device", "on for the CPU"),
        "half weights": (
            step(("scaler.update()", "model.half()"), ("scaler.step(optimizer)", "")),
            "wrong-type",
            "must stay in float32",
        ),
        "a half loss": (step(("        loss =", "    loss =")), "wrong-value", "inside autocast"),
        "no scale": (
            step(
                ("scaler.scale(loss)", "loss"),
                ("scaler.step(optimizer)", "optimizer.step()"),
                ("scaler.update()", ""),
            ),
            "wrong-value",
            "were not scaled",
        ),
        "the optimizer steps": (
            step(("scaler.step(optimizer)", "optimizer.step()"), ("scaler.update()", "")),
            "wrong-value",
            "still scaled",
        ),
        "never skips": (
            step(("scaler.step(optimizer)", "scaler.unscale_(optimizer); optimizer.step()")),
            "wrong-value",
            "spoiled the weights",
        ),
        "no clearing": (step(("optimizer.zero_grad()", "")), "wrong-value", "skipped too"),
        "returns the scaled loss": (
            step(("scaler.scale(loss).backward()", "loss = scaler.scale(loss); loss.backward()")),
            "wrong-value",
            "without the scale",
        ),
    },
    "wmma_matmul": {
        "the tile's width as a stride": (
            answer("wmma_matmul", ("start], k)", "start], 16)")),
            "wrong-value",
            "width of the whole matrix",
        ),
        "no tensor cores": (
            answer("wmma_matmul", (STORE, ORDINARY_PRODUCT), ("start < k", "start < 0")),
            "too-slow",
            "mma_sync",
        ),
        "tensor cores whose result is not used": (
            answer("wmma_matmul", (STORE, STORE + "__syncwarp();" + ORDINARY_PRODUCT)),
            "too-slow",
            "mma_sync",
        ),
    },
    "tiled_wmma": {
        "a stride without the padding": (
            answer("tiled_wmma", ("[y][s], 32 + 8", "[y][s], 32")),
            "uninitialized-read",
            "padding",
        ),
        "no barrier before the copy out": (
            answer("tiled_wmma", ("mem_row_major);\n    __syncthreads();", "mem_row_major);")),
            "race",
            "A thread then copies what others stored",
        ),
        "half of the tile is copied out": (
            answer("tiled_wmma", ("i < 8", "i < 4")),
            "unwritten-output",
            "last loop",
        ),
    },
    "fast_wmma": {
        "only the first step": (
            answer("fast_wmma", ("s < 64", "s < 16")),
            "wrong-value",
            "only its first 16",
        ),
        "loads b again for each product": (
            answer("fast_wmma", (LOAD_B, ""), (PRODUCT, LOAD_B + PRODUCT)),
            "too-slow",
            "only once",
        ),
    },
}
