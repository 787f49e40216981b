"""Answers to lesson 8's tiled products, made by editing its solutions. See also matmul.py."""

from grader.lessons.common.notebook_code import definitions

TILES = {"tiled_matmul": 16, "register_matmul": 64, "fast_matmul": 128, "tuned_matmul": 128}
SOURCES = dict(zip(TILES, definitions("08_matmul", *(f"{n}_source" for n in TILES)), strict=True))


def answer(name, *edits, like=None):
    """The solution of `like`, or of `name` itself, with each (old, new) edit made."""
    like = like or name
    source, tile = SOURCES[like].replace(like, name), TILES[like]
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    block = (256, 1, 1) if like == "tuned_matmul" else (16, 16, 1)
    launch = f"lambda m, k, n: dict(block={block}, grid=(-(-n // {tile}), -(-m // {tile})))"
    return f"{name}_source = {source!r}\n{name}_launch = {launch}"


TILED_PRODUCT = "a_tile[y][s] * b_tile[s][x]"
FETCH = "fetch(next_a, next_b, a, b, start + 8, m, k, n);"

RIGHT = {
    "tiled_matmul": {
        "padded, with a short last round": answer(
            "tiled_matmul", ("[16][16]", "[16][17]"), ("s < 16", "s < min(16, k - start)")
        ),
    },
    "register_matmul": {
        "products straight from the tiles": answer(
            "register_matmul",
            ("from_a[i] * from_b[j]", "a_tile[y + 16 * i][s] * b_tile[s][x + 16 * j]"),
        ),
    },
    "fast_matmul": {
        "no fetch in the last round": answer("fast_matmul", (FETCH, f"if (start + 8 < k) {FETCH}")),
    },
    "tuned_matmul": {
        "each load decides whether it can be wide": answer(
            "tuned_matmul",
            ("if (inside) return", "if (row < rows && col + 3 < cols && cols % 4 == 0) return"),
            ("if (start + 8 < k) {", "{"),
        ),
    },
}
WRONG = {
    "tiled_matmul": {
        "no second barrier": (
            answer("tiled_matmul", ("__syncthreads();  // everyone", "// everyone")),
            "race",
            "_tile",
        ),
        "always the first tile of b": (
            answer("tiled_matmul", ("start + y", "y")),
            "wrong-value",
            "next tiles along k",
        ),
        "the tiles are not used": (
            answer(
                "tiled_matmul",
                (TILED_PRODUCT, "element(a, row, start + s, m, k) * b_tile[s][x]"),
            ),
            "too-slow",
            "global loads",
        ),
    },
    "register_matmul": {
        "every block stores the first tile": (
            answer("register_matmul", ("top + y + 16", "y + 16")),
            "unwritten-output",
            "block's tile start",
        ),
        "stores without a guard": (
            answer("register_matmul", ("if (row < m && col < n) c", "c")),
            "out-of-bounds",
            "past the end",
        ),
        "the outer product transposed": (
            answer("register_matmul", ("from_a[i] * from_b[j]", "from_a[j] * from_b[i]")),
            "wrong-value",
            "c[",
        ),
        "one sum a thread": (
            answer("register_matmul", like="tiled_matmul"),
            "too-slow",
            "shared accesses",
        ),
    },
    "fast_matmul": {
        "fetches the same tiles again": (
            answer("fast_matmul", ("start + 8, m", "start, m")),
            "wrong-value",
            "c[",
        ),
        "no first barrier": (
            answer("fast_matmul", (f"__syncthreads();\n        {FETCH}", FETCH)),
            "race",
            "_tile",
        ),
        "tiles of 64": (answer("fast_matmul", like="register_matmul"), "too-slow", "128 x 128"),
    },
    "tuned_matmul": {
        "one set of tiles": (answer("tuned_matmul", ("set ^= 1", "set ^= 0")), "race", "_tile"),
        "rows of any width": (
            answer("tuned_matmul", (" && n % 4 == 0", "")),
            "misaligned",
            "widths",
        ),
        "m and n exchanged": (
            answer("tuned_matmul", ("bottom <= m && right <= n", "bottom <= n && right <= m")),
            "out-of-bounds",
            "whole tile",
        ),
        "a short last round": (
            answer("tuned_matmul", ("k % 8", "k % 4")),
            "out-of-bounds",
            "last round",
        ),
        "inside only if every block is": (
            answer("tuned_matmul", ("bottom <= m && right <= n", "m % 128 == 0 && n % 128 == 0")),
            "too-slow",
            "each block decide",
        ),
        "fetches into new variables": (
            answer("tuned_matmul", ("    next_a = four", "    float4 next_a = four")),
            "wrong-value",
            "new variables",
        ),
        "narrow loads": (answer("tuned_matmul", like="fast_matmul"), "too-slow", "wide load"),
    },
}
