"""Tells an array of the wrong type from one that a kernel reinterprets on purpose."""

import re

import numpy as np

from grader.cuda.signature import number_type

_VECTOR = re.compile(r"(float|double|(?:__)?half)[1-4]")
_BFLOAT = re.compile(r"(__)?nv_bfloat162?\*")
BFLOAT_ADVICE = (
    "NumPy has no bfloat16, and float16 is another format. Keep the bits as np.uint16: they are "
    "the upper half of a float32's. Or use float32, and convert in the kernel."
)


def mistaken_for_bfloat(given: np.dtype, pointer_type: str) -> bool:
    return given.kind == "f" and bool(_BFLOAT.fullmatch(pointer_type))


def wanted_for_tensor(name: str, given: np.dtype, pointer_type: str) -> str | None:
    """`wanted_instead` in PyTorch's names, which include a second float of 16 bits."""
    if _BFLOAT.fullmatch(pointer_type):
        return None if name in ("bfloat16", "uint16") or given.kind == "V" else "bfloat16"
    if name == "bfloat16" and "half" in pointer_type:
        return "float16"
    wanted = wanted_instead(given, pointer_type)
    return None if wanted is None else wanted.name


def wanted_instead(given: np.dtype, pointer_type: str) -> np.dtype | None:
    """The type that the array should have, or None if `given` may well be meant."""
    c_type = pointer_type.removesuffix("*")
    vector = _VECTOR.fullmatch(c_type)
    wanted = number_type(vector[1] if vector else c_type)
    if wanted is None or given.kind not in "biufc":
        return None
    part, wanted_part = (np.empty(0, each).real.dtype for each in (given, wanted))
    if vector:  # any data is moved in these, but float64 is NumPy's default and a likely accident
        fits = part == wanted_part or np.float64 not in (part, wanted_part) or part.kind != "f"
    elif wanted.kind in "fc":
        fits = part == wanted_part or (wanted == np.float16 and given == np.uint16)
    elif wanted.kind == "b":
        fits = given.itemsize == 1
    else:
        as_bytes = wanted.itemsize == 1
        as_words = is_bytes(given) or (given.kind == wanted.kind == "u" and given < wanted)
        same_bits = given.itemsize == wanted.itemsize and (wanted.kind == "u" or given.kind in "iu")
        fits = as_bytes or as_words or same_bits
    return None if fits else wanted


def is_bytes(dtype: np.dtype) -> bool:
    return dtype.kind in "iu" and dtype.itemsize == 1
