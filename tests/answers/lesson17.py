"""Answers to lesson 17. Most wrong ones are the solution with one mistake put in."""

from grader.lessons.common.notebook_code import definitions

NORM_LAUNCH = "(rows, cols):\n    return dict(block=(512, 1, 1), grid=(rows, 1))"
ATTENTION_LAUNCH = "(heads, n):\n    return dict(block=(128, 1, 1), grid=(n // 128 + 1, heads))"


def changed(name, *edits, kernel=None):
    """The solution of `kernel` as an answer to `name`, with each (old, new) of `edits` replaced."""
    kernel = kernel or name
    (source,) = definitions("17_attention", f"{kernel}_source")
    for old, new in ((f"void {kernel}(", f"void {name}("), *edits):
        assert old in source, old
        source = source.replace(old, new)
    launch = NORM_LAUNCH if "norm" in name else ATTENTION_LAUNCH
    return f'{name}_source = r"""{source}"""\ndef {name}_launch{launch}\n'


def step(total, weighted, top="max(top, score)"):
    return f"""import math
def online_step(top, total, weighted, score, value):
    new = {top}
    shrink, weight = math.exp(top - new), math.exp(score - new)
    return new, {total}, {weighted}
"""


# The running mean and sum of squares of Welford, in every thread of a warp.
WELFORD = '''layer_norm_source = r"""
__global__ void layer_norm(const float* x, const float* w, const float* b, float* y, int r, int c) {
    x += blockIdx.x * c, y += blockIdx.x * c;
    float count = 0, mean = 0, squares = 0;
    for (int j = threadIdx.x; j < c; j += 32) {
        float d = x[j] - mean;
        mean += d / ++count;
        squares += d * (x[j] - mean);
    }
    for (int step = 16; step; step /= 2) {
        float n = __shfl_xor_sync(~0u, count, step), d = __shfl_xor_sync(~0u, mean, step) - mean;
        float share = n / fmaxf(count + n, 1);
        squares += __shfl_xor_sync(~0u, squares, step) + d * d * count * share;
        mean += d * share, count += n;
    }
    for (int j = threadIdx.x; j < c; j += 32)
        y[j] = (x[j] - mean) / sqrtf(squares / c + 1e-5f) * w[j] + b[j];
}"""
def layer_norm_launch(rows, cols):
    return dict(block=(32, 1, 1), grid=(rows, 1))
'''

# The ordinary softmax: one pass stores the scores and finds their maximum, and the next uses them.
STORED_ROW = (
    ("float query[D],", "float row[1024], query[D],"),
    (
        "float new_top =",
        """row[j] = score, top = fmaxf(top, score);
        }
        for (int j = 0; j < visible; j++) {
            float score = row[j], new_top =""",
    ),
)


# A tile's scores are kept, in registers if the compiler can unroll the loops over them.
def tile_of_scores(pragma):
    (source,) = definitions("17_attention", "flash_attention_source")
    first = source.rindex("for (", 0, source.index("float score = "))
    loop = source[first : source.index("__syncthreads();  // everyone")]
    each_key = f"{pragma}\nfor (int j = 0; j < min(KEYS, visible - start); j++)"
    each_d = "#pragma unroll\nfor (int d = 0; d < D; d++)"
    body = f"""float scores[KEYS] = {{}}, new_top = top;
{each_key} {{
{each_d} scores[j] += query[d] * k_tile[j][d];
new_top = fmaxf(new_top, scores[j]);
}}
float shrink = __expf(top - new_top);
top = new_top, total *= shrink;
{each_d} weighted[d] *= shrink;
{each_key} {{
float weight = __expf(scores[j] - top);
total += weight;
{each_d} weighted[d] += weight * v_tile[j][d];
}}
"""
    return changed("flash_attention", (loop, body), ("KEYS = 32", "KEYS = 8"))


RIGHT = {
    "layer_norm": {"Welford, in one warp": WELFORD},
    "fast_layer_norm": {
        "always 512 threads, and a square root": changed("fast_layer_norm", ("rsqrtf", "1 / sqrtf"))
    },
    "online_step": {
        "math.exp": step("weight + shrink * total", "weight * value + shrink * weighted")
    },
    "attention": {
        "base 2": changed("attention", ("/ 8.0f", "* 0.18033688f"), ("__expf", "exp2f")),
    },
    "flash_attention": {
        "tiles of 7 keys": changed("flash_attention", ("KEYS = 32", "KEYS = 7")),
        "a tile of scores in registers": tile_of_scores("#pragma unroll"),
    },
}

WRONG = {
    "layer_norm": {
        "the mean of the squares": (
            changed(
                "layer_norm",
                ("(in[j] - mean) * (in[j] - mean)", "in[j] * in[j]"),
                ("/ cols + 1e-5f", "/ cols - mean * mean + 1e-5f"),
            ),
            "wrong-value",
            "before you square",
        ),
        "a sample's variance": (
            changed("layer_norm", ("/ cols + 1e-5f", "/ (cols - 1) + 1e-5f")),
            "wrong-value",
            "divided by cols - 1",
        ),
        "no block_sum": (
            changed("layer_norm", ("block_sum(squares)", "squares")),
            "wrong-value",
            "only its own sum",
        ),
        "the squares of row 0": (
            changed("layer_norm", ("(in[j] - mean) * (in[j]", "(x[j] - mean) * (x[j]")),
            "wrong-value",
            "Only row 0",
        ),
        "an epsilon in each thread": (
            changed("layer_norm", ("(squares) / cols + 1e-5f", "(squares / cols + 1e-5f)")),
            "wrong-value",
            "errors are small",
        ),
        "no epsilon": (changed("layer_norm", (" + 1e-5f", "")), "wrong-value", "1e-5f"),
    },
    "fast_layer_norm": {
        "the padding counts": (
            changed("fast_layer_norm", ("if (j < cols) squares", "squares")),
            "wrong-value",
            "past the end of the row",
        ),
        "a zero is taken for padding": (
            changed("fast_layer_norm", ("if (j < cols) squares", "if (kept[i] != 0) squares")),
            "wrong-value",
            "may contain zeros",
        ),
        "an index that is not a constant": (
            changed("fast_layer_norm", ("out[j] = (kept[i]", "out[j] = (kept[j / blockDim.x]")),
            "too-slow",
            "local memory",
        ),
        "the bias of the first round": (
            changed("fast_layer_norm", ("bias[j]", "bias[threadIdx.x]")),
            "wrong-value",
            "its own column",
        ),
        "three reads": (changed("fast_layer_norm", kernel="layer_norm"), "too-slow", "once"),
    },
    "online_step": {
        "only the total shrinks": (
            step("total * shrink + weight", "weighted + weight * value"),
            "wrong-value",
            "the old terms",
        ),
        "the latest score as top": (
            step("total * shrink + weight", "weighted * shrink + weight * value", top="score"),
            "wrong-value",
            "largest score so far",
        ),
        "a quotient of exponentials": (
            "import numpy as np\n"
            + step(
                "total * shrink + np.exp(score) / np.exp(new)", "weighted * shrink + weight * value"
            ),
            "wrong-value",
            "overflowed",
        ),
        "a vector": (step("1", "[value]"), "wrong-type", "three numbers"),
    },
    "attention": {
        "no mask": (changed("attention", ("j < visible", "j < n")), "wrong-value", "keys after it"),
        "no shrinking": (
            changed("attention", ("weighted[d] * shrink", "weighted[d]")),
            "wrong-value",
            "shrink",
        ),
        "no maximum": (
            changed("attention", ("fmaxf(top, score)", "0.0f")),
            "wrong-value",
            "overflows",
        ),
        "a row of scores in each thread": (
            changed("attention", *STORED_ROW),
            "too-slow",
            "keep no array",
        ),
        "divided twice": (changed("attention", ("/ 8.0f", "/ 64.0f")), "wrong-value", "twice"),
        "a stored matrix": (
            changed(
                "attention",
                ("__global__", "__device__ float matrix[256][256];\n__global__"),
                ("top = new_top;", "top = new_top; if (n == 256) matrix[i][j] = score;"),
            ),
            "too-slow",
            "Store nothing but",
        ),
    },
    "flash_attention": {
        "one barrier": (
            changed("flash_attention", ("__syncthreads();  // everyone", "//")),
            "race",
            "two barriers",
        ),
        "j for start + j": (
            changed("flash_attention", ("visible - start", "visible")),
            "wrong-value",
            "Query 0 may use only key 0",
        ),
        "a tile of scores in local memory": (
            tile_of_scores("#pragma unroll 1"),
            "too-slow",
            "Even a small one",
        ),
        "a new top in each tile": (
            changed("flash_attention", ("// the tiles are full", "top = -INFINITY;")),
            "wrong-value",
            "first 32 queries",
        ),
        "no tiles": (changed("flash_attention", kernel="attention"), "too-slow", "from the tiles"),
    },
}
