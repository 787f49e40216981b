"""Answers to lesson 13."""


def answer(name, parameters, body, sizes="rows, cols", block="128, 1", grid="-(-cols // 128), 1"):
    ints = ", ".join(f"int {size}" for size in sizes.split(", "))
    return f'''{name}_source = r"""__global__ void {name}({parameters}, float* y, {ints}) {{
int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
{body}
}}"""
def {name}_launch({sizes}):
    return dict(block=({block}, 1), grid=({grid}))
'''


def stretch(position):
    body = f"""if (i >= n * factor) return;
float position = {position};
int left = position;
y[i] = x[left] + (position - left) * (x[min(left + 1, n - 1)] - x[left]);"""
    return answer("stretch", "const float* x", body, "n, factor", grid="-(-n * factor // 128), 1")


def spread(body):
    start = "if (i >= cols) return;\nfloat mean = 0, sum = 0;\nfor (int r = 0; r < rows; r++) "
    return answer("spread", "const float* x", start + "{ float v = x[r * cols + i];\n" + body)


def add_bias(guard):
    body = f"""int row = blockIdx.y * blockDim.y + threadIdx.y;
if ({guard}) y[row * cols + i] = x[row * cols + i] + bias[i];"""
    grid = "-(-cols // 32), -(-rows // 4)"
    return answer("add_bias", "const float* x, const float* bias", body, block="32, 4", grid=grid)


def row_sums(tree, qualifier=""):
    body = f"""__shared__ {qualifier} float s[128];
if (i / 32 < rows) {{
float sum = 0;
for (int j = t % 32; j < cols; j += 32) sum += x[i / 32 * cols + j];
s[t] = sum;
for (int step = 16; step > 0; step /= 2) {{ {tree} }}
if (t % 32 == 0) y[i / 32] = s[t];
}}"""
    return answer("row_sums", "const float* x", body, grid="-(-rows // 4), 1")


def moving_average(before, each_row):
    body = f"""if (i >= cols) return;
float sum = 0;
{before}
for (int row = 0; row < rows; row++) {{
float v = x[row * cols + i];
{each_row}
y[row * cols + i] = sum / 528;
}}"""
    return answer("moving_average", "const float* x", body)


def shifted(oldest):
    return f"""for (int a = {oldest}; a > 0; a--) w[a] = w[a - 1];
w[0] = v; sum = 0; for (int a = 0; a < 32; a++) sum += (32 - a) * (float)w[a];"""


def count_right(expression):
    return f"""import torch
def count_right(images, weights, labels):
    matches = (images @ weights).argmax(1) == labels
    return {expression}
"""


ROUND = "if (t % 32 < step) s[t] += s[t + step];"
WELFORD = "float d = v - mean; mean += d / (r + 1); sum += d * (v - mean); }\n"
RUNNING_SUM = "sum += 32 * v - plain; plain += v - "

RIGHT = {
    "stretch": {"a position in a float": stretch("i / (float)factor")},
    "spread": {"Welford's method": spread(WELFORD + "y[i] = sqrtf(sum / rows);")},
    "add_bias": {"another block": add_bias("i < cols && row < rows")},
    "row_sums": {"shuffles": row_sums("s[t] += __shfl_down_sync(0xffffffff, s[t], step);")},
    "moving_average": {
        "a running sum": moving_average(
            "float plain = 0;", RUNNING_SUM + "(row < 32 ? 0 : x[(row - 32) * cols + i]);"
        )
    },
    "count_right": {"count_nonzero": count_right("int(torch.count_nonzero(matches))")},
}

WRONG = {
    "stretch": {"a cast too late": (stretch("(float)(i / factor)"), "wrong-value", "repeated")},
    "spread": {
        "the symptom hidden": (
            spread(
                "mean += v; sum += v * v; }\nmean /= rows;\n"
                "y[i] = sqrtf(fmaxf(sum / rows - mean * mean, 0));"
            ),
            "wrong-value",
            "square smaller numbers",
        ),
        "the air pressure subtracted": (
            spread(
                "v -= 101325; mean += v; sum += v * v; }\nmean /= rows;\n"
                "y[i] = sqrtf(sum / rows - mean * mean);"
            ),
            "wrong-value",
            "own column",
        ),
        "the air pressure subtracted from large values": (
            spread(
                "v -= x[i] > 5e4f ? 101325 : 0; mean += v; sum += v * v; }\nmean /= rows;\n"
                "y[i] = sqrtf(sum / rows - mean * mean);"
            ),
            "wrong-value",
            "any size",
        ),
        "one row fewer": (
            spread(WELFORD + "y[i] = sqrtf(sum / (rows - 1));"),
            "wrong-value",
            "not by `rows - 1`",
        ),
    },
    "add_bias": {"only columns": (add_bias("i < cols"), "out-of-bounds", "Which of them")},
    "row_sums": {
        "no barrier before the first round": (
            row_sums(ROUND + " __syncwarp();"),
            "race",
            "before the first round",
        ),
        "a barrier that only some lanes reach": (
            row_sums("if (t % 32 < step) { __syncwarp(); s[t] += s[t + step]; }"),
            "race",
            "all 32 lanes",
        ),
        "a fence, which waits for nobody": (
            row_sums("__threadfence_block(); " + ROUND, "volatile"),
            "race",
            "`__syncwarp()`",
        ),
        "a barrier for the block": (
            row_sums("__syncthreads(); " + ROUND),
            "barrier-divergence",
            "have no row",
        ),
    },
    "moving_average": {
        "still a ring": (
            moving_average(
                "float plain = 0, ring[32] = {0};",
                RUNNING_SUM + "ring[row % 32]; ring[row % 32] = v;",
            ),
            "too-slow",
            "local requests",
        ),
        "a ring in shared memory": (
            moving_average(
                "__shared__ float ring[32][128]; float plain = 0;",
                RUNNING_SUM + "(row < 32 ? 0 : ring[row % 32][t]); ring[row % 32][t] = v;",
            ),
            "too-slow",
            "shared accesses",
        ),
        "moved in the wrong order": (
            moving_average(
                "float w[32] = {0};",
                "for (int a = 1; a < 32; a++) w[a] = w[a - 1];\n"
                "w[0] = v; sum = 0; for (int a = 0; a < 32; a++) sum += (32 - a) * w[a];",
            ),
            "wrong-value",
            "In which order",
        ),
        "a window of ints": (
            moving_average("int w[32] = {0};", shifted(31)),
            "wrong-value",
            "fractions",
        ),
        "the oldest is not moved": (
            moving_average("float w[32] = {0};", shifted(30)),
            "wrong-value",
            "the age 31",
        ),
        "a printf left in": (
            moving_average(
                "float w[32] = {0};", shifted(31) + '\nif (i + row == 0) printf("%f", v);'
            ),
            "too-slow",
            "Take it out",
        ),
        "loaded again": (
            moving_average(
                "",
                "sum = 32 * v;\n"
                "for (int a = 1; a < 32 && a <= row; a++)\n"
                "sum += (32 - a) * x[(row - a) * cols + i];",
            ),
            "too-slow",
            "older rows",
        ),
    },
    "count_right": {
        "a loop": (count_right("sum(m.item() for m in matches)"), "too-slow", "`item`"),
        "on the host": (count_right("sum(matches.tolist())"), "too-slow", "copied to the host"),
        "from the mean": (
            count_right("int(matches.float().mean().item() * len(labels))"),
            "wrong-value",
            "Count in integers",
        ),
        "in half": (count_right("int(matches.half().sum())"), "wrong-value", "Count in integers"),
        "a tensor": (count_right("matches.sum()"), "wrong-type", "should be an int"),
    },
}
