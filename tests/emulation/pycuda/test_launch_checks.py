"""An ordinary launch on the simulator names its silent mistakes, and is quiet otherwise."""

import re
import warnings

import numpy as np
import pytest

from grader.emulation.pycuda.checks.array_types import wanted_instead
from grader.emulation.pycuda.reporting import KernelWarning

SOURCE = """
struct __nv_bfloat16 { short bits; };  // NVIDIA's headers take long to compile
struct half { short bits; };
__global__ void brain(__nv_bfloat16* y) { y[threadIdx.x].bits = 0x3F80; }
__global__ void by_half(half v, short* y) { *y = v.bits; }
typedef float real;
__global__ void copy(const real* x, float* y) { y[threadIdx.x] = x[threadIdx.x]; }
__global__ void rows(const float* x, int pitch, float* y) {
  y[threadIdx.x] = x[threadIdx.x * pitch];
}
__global__ void even(const float* x, float* y) { y[threadIdx.x] = x[2 * threadIdx.x]; }
__global__ void put(real v, float* y) { y[threadIdx.x] = v; }
__global__ void four(float* y, float4 v) { *y = v.w; }
__global__ void grid(float a[][3], float (*b)[3]) { a[0][threadIdx.x] = b[0][threadIdx.x]; }
__global__ void sized(const float* x, float* y, int m, int n, int k) { *y = x[1] + m * n * k; }
__global__ void led(const float* x, float* y, int lda) { *y = x[lda]; }
__global__ void flat(float* x, int n) { x[threadIdx.x] *= n; }
__global__ void invert(unsigned char* image) { image[threadIdx.x] ^= 255; }
__constant__ float weights[6];
__global__ void add(float* y) { atomicAdd(y, 1); }
"""
START = """
host = np.arange(6, dtype=np.float32).reshape(2, 3)
x, y, d = gpuarray.to_gpu(host), gpuarray.zeros(6, np.float32), cuda.mem_alloc(24)
a, b, event = cuda.Stream(), cuda.Stream(), cuda.Event()
pinned, one = cuda.pagelocked_zeros(6, np.float32), np.float32(1)
"""
DOWNLOAD = "put(one, y, stream=a); cuda.memcpy_dtoh_async(pinned, y.gpudata, a); "
MANAGED = "m = cuda.managed_zeros(6, np.float32, mem_flags=1); put(one, m); "

WRONG = {
    "copy(x.astype(np.float64), y)": r"`real\* x` is given an array of float64.*float32",
    "copy(cuda.In(np.arange(6, dtype=np.int32)), y)": "array of int32",
    "copy(cuda.to_device(np.ones(6)), y)": "array of float64",
    "w = x.astype(np.int32); copy(w.gpudata, y)": "array of int32",
    "put(one, d); cuda.memcpy_dtoh(np.empty(6, np.int32), d)": "into an array of int32",
    "put(one, cuda.Out(np.zeros(6)))": r"`float\* y` is given an array of float64",
    "grid(gpuarray.zeros(6), x)": r"`float\* a` is given an array of float64",
    "flat(cuda.InOut(np.zeros((4, 6), np.uint8)), np.int32(1))": "array of uint8",
    "invert(gpuarray.zeros((4, 8), np.int64), n=32)": "`unsigned char. image`.*int64.*uint8",
    "cuda.memcpy_htod(weights, np.ones(3))": "`float weights` is copied .* float64",
    "brain(cuda.Out(np.zeros(6, np.float16)))": "array of float16.*no bfloat16",
    "brain(d, n=12); cuda.from_device(d, 6, 'f')": "into an array of float32.*no bfloat16",
    "by_half(one, d, n=1)": r"`half v`.*view\(np.uint16\)",
    "put(one, cuda.In(host))": r"`float\* y` is written, but is given as `cuda.In`",
    "sized(gpuarray.zeros((4, 4), 'f').T, y, *np.int32([4, 4, 4]), n=1)": "transposed",
    "sized(x[:, 0], y, *np.int32([2, 3, 1]), n=1)": "sliced",
    "z = gpuarray.to_gpu(host.T); copy(z.gpudata, y)": "transposed",
    "put(np.float64(1), y)": "`real v`, but is given `np.float64`",
    "rows(x, np.float32(0), y)": "`int pitch`, but is given `np.float32`",
    "rows(x, np.int64(2**32), y)": "`int pitch`, but is given `np.int64`",
    "four(y, gpuarray.vec.make_float4(1, 2, 3, 4), n=1)": "`float4 v`, whose alignment",
    "copy(x.T, y)": r"`real\* x` is given a transposed",
    "cuda.memcpy_htod(d, host.T); copy(d, y)": "transposed",
    "copy(x[:, :2], y, n=4)": "sliced",
    "put(one, cuda.Out(host), n=4)": r"y of kernel put .* 2 of its 6 elements .* \[1, 1\]",
    "z = gpuarray.empty(6, np.float32); put(one, z, n=5); gpuarray.sum(z)": "1 of its 6",
    "x.astype(np.int32) / x.astype(np.int32)": "integer division",
    DOWNLOAD + "assert pinned.sum() == 0": "host reads pinned memory",
    DOWNLOAD + "b.synchronize(); list(pinned)": "host reads pinned memory",
    DOWNLOAD + "np.allclose(pinned, 1)": "host reads pinned memory",
    DOWNLOAD + "np.array(pinned); del pinned": "Nothing ever waited",
    "event.record(a); " + DOWNLOAD + "event.synchronize(); str(pinned)": "host reads",
    "y.set_async(pinned, a); pinned[2] = 5": "host writes pinned memory",
    MANAGED + "m[0]": "host reads managed memory while kernel put",
    "put(one, y, stream=a); copy(y, d, stream=b)": "race on y.*put.*writes.*copy.*reads",
    "y.set_async(pinned, a); copy(y, d, stream=b)": "Two streams race",
    "put(one, y, stream=free); y.get()": "race",
    "put(one, y, stream=free); y += 1": "`gpuarray` operation",
    "event.record(a).time_till(cuda.Event().record(a))": "device not ready",
}
RIGHT = [
    "brain(cuda.Out(np.zeros(6, np.uint16))); brain(d, n=12); cuda.from_device(d, 12, np.uint16)",
    "by_half(np.float16(1).view(np.uint16), d, n=1); assert cuda.from_device(d, 1, 'h') == 15360",
    "copy(x.astype(np.int32).view(np.float32), y)",
    "cuda.memcpy_htod(d, np.ones(3)); put(one, d); copy(d, y)",
    "put(one, np.uintp(y.ptr)); rows(x, np.uint32(1), y); rows(x, np.int64(1), y)",
    "four(y, np.zeros(8, np.uint8), gpuarray.vec.make_float4(1, 2, 3, 4), n=1)\n"
    "assert y.get()[0] == 4",
    "invert(gpuarray.zeros((4, 8), np.float32), n=128); cuda.memcpy_htod(weights, host)",
    "flat(gpuarray.zeros(24, np.uint8), np.int32(1)); flat(cuda.In(host), np.int32(1))",
    "flat(x.T, np.int32(6)); led(x.T, y, np.int32(3), n=1)",
    "copy(x.T, gpuarray.empty_like(x.T))",
    "rows(x[:, :2], np.int32(3), y, n=2); even(x.ravel()[::2], y, n=3); copy(x[1], y, n=3)",
    "z = gpuarray.empty(6, np.float32); put(one, z, n=4); z[:4].get()",
    DOWNLOAD + "a.synchronize(); assert pinned.sum() == 6",
    DOWNLOAD + "event.record(a).synchronize(); assert pinned.tolist() == [1] * 6",
    DOWNLOAD + "x.get(); assert (pinned == 1).all()",
    DOWNLOAD + "cuda.memcpy_htod_async(d, pinned, a); assert cuda.from_device(d, 6, 'f').all()",
    "put(one, y, stream=a); assert y.get_async(a).all()",
    "y[:3].get_async(a, pinned[:3]); pinned[3:] = 2; assert pinned[4] == 2; a.synchronize()",
    MANAGED + "cuda.Context.synchronize(); assert m.all()",
    "put(one, y, stream=a); b.wait_for_event(event.record(a)); copy(y, d, stream=b)",
    "put(one, y[:3], stream=a, n=3); put(one, y[3:], stream=b, n=3); assert y.get().all()",
    "copy(x, y, stream=a); copy(x, d, stream=b)",
    "add(y, stream=a); add(y, stream=b); assert y.get()[0] == 12",
]


@pytest.fixture
def warnings_of(simulator, cuda, gpuarray, load):
    module = load("compiler").SourceModule(SOURCE)

    def launcher(name):
        return lambda *args, n=6, **more: module.get_function(name)(*args, block=(n, 1, 1), **more)

    def run(code):
        names = {name: launcher(name) for name in re.findall(r"void (\w+)", SOURCE)}
        names["weights"] = module.get_global("weights")[0]
        names |= {"np": np, "cuda": cuda, "gpuarray": gpuarray, "free": cuda.Stream(1)}
        exec(START, names)
        cuda.Context.synchronize()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            exec(code, names)
            cuda.Context.synchronize()
        return caught

    return run


@pytest.mark.parametrize(("code", "pattern"), WRONG.items())
def test_a_mistake_is_named_once(warnings_of, code, pattern):
    (caught,) = warnings_of(code)
    assert caught.category is KernelWarning
    assert re.search(pattern, str(caught.message))


def test_arguments_that_are_too_long_are_refused_with_the_parameters_name(warnings_of, cuda):
    with pytest.raises(cuda.LaunchError, match="too many resources") as raised:
        warnings_of("flat(x, np.float64(1))")
    assert "`int n`, but is given `np.float64`" in raised.value.__notes__[0]


@pytest.mark.parametrize("code", RIGHT)
def test_right_code_is_quiet(warnings_of, code):
    assert [str(each.message) for each in warnings_of(code)] == []


@pytest.mark.parametrize(
    ("given", "pointer", "wanted"),
    [
        ("f4", "float4*", None),
        ("f2", "uint4*", None),
        ("u1", "unsigned int*", None),
        ("i4", "unsigned*", None),
        ("u4", "int*", None),
        ("f8", "char*", None),
        ("c8", "float2*", None),
        ("f4", "Particle*", None),
        ("i8", "int*", "i4"),
        ("f4", "int*", "i4"),
        ("f4", "double*", "f8"),
        ("f8", "float4*", "f4"),
        ("?", "int*", "i4"),
    ],
)
def test_reinterpreting_on_purpose_is_told_from_a_wrong_type(given, pointer, wanted):
    found = wanted_instead(np.dtype(given), pointer)
    assert (None if found is None else found.str[1:]) == wanted


def test_a_template_kernel_has_its_plain_name_and_types(simulator, load, gpuarray):
    source = "template <class T> __global__ void poke(T* y) { *y = 1; }\n"
    module = load("compiler").SourceModule(
        f"{source}template __global__ void poke<float>(float*);", no_extern_c=True
    )
    with pytest.warns(KernelWarning, match=r"^kernel poke: `T\* y` is given an array of float64"):
        module.get_function("_Z4pokeIfEvPT_")(gpuarray.zeros(1), block=(1, 1, 1))
