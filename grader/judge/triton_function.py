"""Records an answer in Triton as plans, in the learner's process. No kernel runs here."""

import ast
import copy
import functools
import inspect
import itertools
import re
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import triton
from triton.runtime import Autotuner, JITFunction, KernelInterface

from grader.cuda.errors import TooLarge, Unsupported
from grader.cuda.plan import Plan
from grader.cuda.plan_json import to_json
from grader.cuda.program import Program
from grader.devices.recorder import NotRecordable, Recorder
from grader.emulation.triton.compiled import source_of
from grader.emulation.triton.recording import recording
from grader.exercise.model import Mistake, TritonExercise
from grader.judge.host_function import DeviceArray, not_recordable, outlines_of
from grader.judge.tracebacks import place_of
from grader.judge.triton_attempt import MAX_CONFIGURATIONS

_BINDER = "dynamic_func()"  # the function with which Triton pairs arguments and parameters
_SKIPPED = (triton.OutOfResources, triton.compiler.errors.CompileTimeAssertionFailure)


def text_of(kernel: object) -> str:
    """The cell or the file that defines the kernel, or "" if it is no kernel."""
    *_, inner = _layers(kernel)
    return source_of(inner.fn) if isinstance(inner, JITFunction) else ""


def recordings(exercise: TritonExercise, kernel: Any, function: Any) -> list[Callable[[], object]]:
    """For each case, a call that returns its plans as JSON: one for each configuration."""
    return [
        functools.partial(_record_each, kernel, function, outlines_of(case), exercise.key)
        for case in exercise.cases
    ]


def _layers(kernel: Any) -> Iterator[Any]:
    """The kernel with its decorators, such as `triton.autotune`, and then with one fewer."""
    yield kernel
    while isinstance(kernel, KernelInterface) and not isinstance(kernel, JITFunction):
        yield (kernel := kernel.fn)


def _record_each(
    kernel: Any, function: Any, outlines: dict[str, object], key: tuple[str, ...]
) -> object:
    if not text_of(kernel):
        message = f"The kernel is a {type(kernel).__name__}, not a Triton kernel."
        advice = "Put `@triton.jit` on the line above its `def`, and pass the kernel itself."
        raise Mistake(message, kind="compile-error", advice=advice, detail="no-kernel")
    if not callable(function):
        raise Mistake(
            f"The host function is a {type(function).__name__}, not a function.",
            kind="bad-launch",
            advice=f"Pass the function itself. It is called with kernel, {', '.join(outlines)}.",
        )
    plans, skipped = [], []
    try:
        for label, each in _configurations(kernel, key):
            try:
                plans.append(to_json(replace(_record(each, function, outlines), label=label)))
            except _SKIPPED as error:  # as the autotuner does
                skipped.append(error)
        if not plans:
            raise skipped[0]
    except (NotRecordable, TooLarge) as error:
        raise not_recordable(error) from None
    except Unsupported as error:
        raise Mistake(str(error), kind="unsupported") from None
    except triton.OutOfResources as error:
        unit = "bytes of shared memory" if error.name == "shared memory" else error.name
        message = f"A program needs {error.required:,} {unit}, and the limit is {error.limit:,}."
        advice = "Use smaller blocks, or a smaller `num_stages` or `num_warps`."
        raise Mistake(message, kind="bad-launch", advice=advice, detail="limit") from None
    except triton.CompilationError as error:
        raise _compile_error(kernel, error) from None
    except RuntimeError as error:
        if not str(error).startswith("Unsupported function referenced"):
            raise
        message = f"The kernel does not compile: {re.sub(' at 0x[0-9a-f]+', '', str(error))[:500]}"
        advice = "Inside a kernel, only the functions of `tl` and other Triton kernels work."
        raise Mistake(message, kind="compile-error", advice=advice) from None
    except TypeError as error:
        if not str(error).startswith(_BINDER):
            raise
        message = f"The kernel{str(error).removeprefix(_BINDER)}{place_of(error)}."
        advice = "Give one argument for each of the kernel's parameters."
        raise Mistake(
            message.replace(" missing", " is missing"), kind="wrong-signature", advice=advice
        ) from None
    except OSError as error:
        frames = traceback.walk_tb(error.__traceback__)
        if not any(f.f_globals.get("__name__") == "triton.compiler.compiler" for f, _ in frames):
            raise
        message = f"The answer was not checked, because Triton's compiler failed here: {error}"
        raise Mistake(message, kind="grader-error", detail="triton") from None
    return plans


def _configurations(kernel: Any, key: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """A GPU may choose any of an autotuner's configurations, so each gets a copy of the kernel."""
    layers = list(_layers(kernel))
    depth = next((n for n, each in enumerate(layers) if isinstance(each, Autotuner)), None)
    if depth is None:
        yield "", kernel
        return
    if len(configs := layers[depth].configs) > MAX_CONFIGURATIONS:
        raise Mistake(
            f"The kernel has {len(configs)} configurations. A check tries each of them, and takes "
            f"{MAX_CONFIGURATIONS} at most.",
            kind="too-large",
            detail="configurations",
        )
    if missing := [n for n in key if n in layers[-1].arg_names and n not in layers[depth].keys]:
        raise Mistake(
            f"The autotuner's key lacks `{missing[0]}`, so Triton would not tune again when that "
            "changes.",
            kind="bad-launch",
            advice="`key` is a list of names, spelled as the kernel's parameters are.",
            detail="configurations",
        )
    for config in configs:
        copies = [copy.copy(each) for each in layers[: depth + 1]]
        for outer, inner in itertools.pairwise(copies):
            outer.fn = inner
        copies[-1].configs = [config]
        settings = {**config.kwargs, "num_warps": config.num_warps}
        yield ", ".join(f"{name}={value}" for name, value in settings.items()), copies[0]


def _record(kernel: Any, function: Any, outlines: dict[str, object]) -> Plan:
    recorder = Recorder(Program("", "", ""))
    with recording(recorder) as tensors:
        arguments = [
            tensors.given(name, each.shape, each.dtype)
            if isinstance(each, DeviceArray)
            else np.copy(each)
            if isinstance(each, np.ndarray)
            else each
            for name, each in outlines.items()
        ]
        function(kernel, *arguments)
    return recorder.plan()


def _parameters(definition: str) -> set[str]:
    return {each.arg for each in ast.walk(ast.parse(definition)) if isinstance(each, ast.arg)}


def _compile_error(kernel: Any, error: triton.CompilationError) -> Mistake:
    """Triton counts lines from the `def`, and gives the reason in the error's innermost cause."""
    *_, inner = _layers(kernel)
    if isinstance(error.node, ast.Raise):
        message = f"Replace `raise NotImplementedError` in `{inner.__name__}` with your code."
        return Mistake(message, kind="not-attempted")
    place = "The kernel"
    if error.src == inner.src and hasattr(error.node, "lineno"):
        lines, first = inspect.getsourcelines(inner.fn)
        place = f"Line {first + len(lines) - len(inner.src.splitlines()) + error.node.lineno - 1}"
    cause: BaseException = error
    while cause.__cause__:
        cause = cause.__cause__
    reason = getattr(cause, "error_message", None) or str(cause) or type(cause).__name__
    if wrapped := re.fullmatch(r"""\w+\((['"])(.*)\1\)""", reason, re.DOTALL):
        reason = wrapped[2].replace("\\'", "'").replace("\\n", " ")
    parts = ast.walk(error.node) if isinstance(error.node, ast.AST) else ()
    indexed = {ast.unparse(each.value) for each in parts if isinstance(each, ast.Subscript)}
    if pointers := sorted(indexed & _parameters(error.src or "")):
        reason = f"`{pointers[0]}` cannot be indexed. Use `tl.load` or `tl.store` with offsets."
    return Mistake(f"{place} does not compile: {reason[:500]}", kind="compile-error")
