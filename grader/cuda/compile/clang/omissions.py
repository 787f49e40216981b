"""The parts of CUDA that our headers leave out. Using one is not the learner's mistake."""

import re

from grader.cuda.errors import Unsupported

_MISSING = re.compile(
    r"(?:undeclared identifier|unknown type name|no (?:template|member|type) named) '(\w+)'"
    r"|'(.*)' file not found"
)
_LAUNCH = re.compile(r"reference to __global__ function|kernel launch|call to __global__ function")
# NVRTC compiles these, and the simulator still refuses them.
_FEATURES = {
    r"(tex|surf)(1D|2D|3D|Cubemap)\w*|cuda(Texture|Surface)Object_t": "textures and surfaces",
    r"cudaConfigureCall|__cudaPushCallConfiguration|cudaLaunchDevice": "dynamic parallelism",
    r"this_cluster|cluster_group|__cluster\w+": "thread block clusters",
}
# These run only with NVRTC.
_HEADERS = re.compile(
    r"(cuda|nv|cub|thrust|cooperative_groups)/.*|cuda_(fp[468]|tf32|awbarrier\w*)\.h|cuComplex\.h"
)
_FUNCTIONS = re.compile(
    r"([jy][01n]|cyl_bessel_i[01]|remquo|erfcx|r?norm)f?"
    r"|__v(abs|add|avg|cmp|hadd|max|min|neg|sad|set|sub|iadd|ibm|im)\w*"
    r"|__dp2a_(lo|hi)|__nv_\w+|__cvta_\w+|__is(Grid)?Constant|atomic\w+_system"
    r"|__(h|hb)(add|sub|mul|fma|cmadd|max|min|eq|ne|le|ge|lt|gt)\w+"
    r"|__(u?ll|u?short|u?int|double|float2?|half2?|bfloat162?|lows?|highs?|halves)2\w+"
    r"|__hcmadd|__hisnan2|__lowhigh2highlow|h2?tanh_approx"
    r"|coalesced_(threads|group)|(labeled|binary)_partition|(in|ex)clusive_scan|invoke_one"
    r"|block_tile_memory|invoke_one_broadcast|barrier_(arrive|wait)|this_thread"
    r"|memcpy_async|__pipeline_arrive_on|__float_to_tf32|CUDART_\w+|__fmaf_ieee_\w+"
    r"|(make_)?u?(long|longlong|double)4_(16|32)a"
)
# Our headers assert that these are not used.
_ASSERTED = ("a tile larger than a warp", "wmma on another type than half")
_ELSEWHERE = "NVIDIA's compiler has it, on Colab, Linux and Windows."


def refuse(error: str, line: int | None) -> None:
    """Raises `Unsupported` if one of clang's errors is about such a part."""
    if _LAUNCH.search(error):
        raise Unsupported("dynamic parallelism", line)
    for feature in _ASSERTED:
        if error.endswith(feature):
            raise Unsupported(f"{feature} when its compiler is clang", line, _ELSEWHERE)
    if missing := _MISSING.search(error):
        name = missing[1] or missing[2]
        for pattern, feature in _FEATURES.items():
            if re.fullmatch(pattern, name):
                raise Unsupported(feature, line)
        if _HEADERS.fullmatch(name) or _FUNCTIONS.fullmatch(name):
            raise Unsupported(f"`{name}` when its compiler is clang", line, _ELSEWHERE)
