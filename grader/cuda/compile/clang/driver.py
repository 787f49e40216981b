"""Runs clang, as a child process: CUDA C in, PTX out."""

import functools
import importlib.util
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from grader.cuda import limits
from grader.cuda.compile import headers
from grader.cuda.compile.architecture import Target
from grader.cuda.compile.clang import assembler, stack, widths, wording
from grader.cuda.errors import CompilerMissing, TooLarge
from grader.cuda.ptx import SOURCE_NAME

REQUIREMENT = "ziglang>=0.16,<0.18"

_HEADERS = Path(__file__).with_name("include")
# clang gives the calls that a line was inlined through only in a comment. The last is the kernel's.
_INLINED = re.compile(
    rf"(\.loc\s+(\d+) \d+ \d+) +// {re.escape(SOURCE_NAME)}:.*@\[ {re.escape(SOURCE_NAME)}:(\d+).*"
)
_NEWEST_GPU = 80
_ALWAYS = "--no-default-config --cuda-feature=+ptx70 -gline-directives-only -S -o -"
# The host is named too, so that types are the same everywhere and no system header is read.
_TO_IR = """
    -x cuda --target=x86_64-unknown-linux-gnu --cuda-device-only
    --cuda-path-ignore-env -nocudainc -nocudalib -nostdinc -std=gnu++17 -fno-exceptions -fno-rtti
    -fdebug-compilation-dir=. -emit-llvm -fno-discard-value-names -Xclang -disable-llvm-passes
"""
# The combiner of vectors would split a wide load into narrow ones. nvcc inlines longer functions
# and unrolls longer loops than clang does by default, which keeps their arrays in registers.
_TO_PTX = """
    -x ir --target=nvptx64-nvidia-cuda -nogpulib -w
    -mllvm -disable-vector-combine -Rpass-analysis=stack-frame-layout
    -mllvm -inline-threshold=2000 -mllvm -unroll-threshold=1000
"""
# Code with undefined behaviour must stay as it was written, for the simulator to find the fault.
_AS_WRITTEN = """
    -fno-finite-loops -fno-strict-return -fno-strict-aliasing -fno-delete-null-pointer-checks
    -Xclang -no-enable-noundef-analysis
"""
# Warn where nvcc warns, and refuse what it refuses.
_DIAGNOSTICS = """
    -fno-caret-diagnostics -fno-color-diagnostics -fno-spell-checking -fno-diagnostics-show-option
    -Wno-everything -Wunused-variable -Wunused-but-set-variable -Wuninitialized -Wreturn-type
    -Wunused-value -Wdivision-by-zero -Warray-bounds -Wformat -Wmacro-redefined -W#warnings
    -Werror=unicode-whitespace -Werror=invalid-pp-token -Werror=gnu-imaginary-constant
    -Werror=vla -Werror=return-mismatch -Xclang -fno-cuda-host-device-constexpr
"""
# nvcc ignores one that no loop follows.
_STRAY_UNROLL = re.compile(
    r"^[ \t]*#[ \t]*pragma[ \t]+unroll\b[\w \t()]*$(?!\s*(?:for\b|while\b|do\b|[/#]))", re.M
)
_FLUSH, _COARSE_ROOT = "-fgpu-flush-denormals-to-zero", "-D__SIM_COARSE_ROOT"
# What each of nvcc's options becomes, on the way to IR and on the way to PTX.
_OPTIONS = {
    "--ftz=true": (_FLUSH, ""),
    "--fmad=false": ("-ffp-contract=off", "-ffp-contract=off"),
    "--prec-div=false": ("", "-mllvm -nvptx-prec-divf32=1"),
    "--prec-sqrt=false": (_COARSE_ROOT, ""),
    "--use_fast_math": (
        f"{_FLUSH} {_COARSE_ROOT} -D__SIM_FAST_MATH",
        "-mllvm -nvptx-prec-divf32=0",
    ),
}


def build(source: str, text: str, flags: Sequence[str], target: Target) -> tuple[str | None, str]:
    """Compile `text`, which is `source` as PyCUDA wraps it, and answer as nvcc would."""
    text, debug = _STRAY_UNROLL.sub("", text), target.debug
    # Newer cards need a newer PTX than the one that the simulator is given.
    gpu = f"sm_{min(target.number, _NEWEST_GPU)}"
    both = [*_ALWAYS.split(), "-O0" if debug else "-O3"]
    with tempfile.TemporaryDirectory(prefix="grader-") as stubs:
        for name, contents in headers.STUBS.items():
            Path(stubs, name).write_text(contents, encoding="utf-8")
        ir, said = _run(
            *both,
            *f"{_TO_IR} {_AS_WRITTEN} {_DIAGNOSTICS}".split(),
            f"--cuda-gpu-arch={gpu}",
            *_for_the_source(flags),
            *_translated(flags, stage=0),
            *(f"-isystem{folder}" for folder in (_HEADERS, headers.FOLDER, stubs)),
            *("-include", str(_HEADERS / "builtins.h"), "-"),
            given=f'#line 1 "{SOURCE_NAME}"\n{text}\n',
        )
    if ir is None:
        return None, wording.as_nvcc(said, source, failed=True)
    arguments = *both, *_TO_PTX.split(), f"-march={gpu}", *_translated(flags, stage=1), "-"
    ir = widths.whole_copies(ir)
    ptx, remarks = _run(*arguments, given=ir if debug else widths.direct_shared(ir))
    if ptx is None:
        return None, wording.as_nvcc(remarks, source, failed=True)
    if not debug and (errors := assembler.errors(ptx)):
        return None, errors
    ptx = _INLINED.sub(r"\1, inlined_at \2 \3 0", ptx)
    return stack.separated(ptx, remarks), wording.as_nvcc(said, source, failed=False)


def version() -> str:
    answer, said = _run("--version")
    if match := re.search(r"clang version (\S+)", answer or ""):
        return match[1]
    raise CompilerMissing(f"clang does not start from {_program()} ({said.strip()[-200:]}).")


def _for_the_source(flags: Sequence[str]) -> Iterator[str]:
    for flag in flags:
        if flag.startswith(("-D", "-U", "-I")) and flag[2:]:  # alone, it takes the next argument
            yield flag
        elif flag.startswith("--std=") and not flag.endswith(("++03", "++11", "++14")):
            yield flag  # our own headers need C++17


def _translated(flags: Sequence[str], *, stage: int) -> Iterator[str]:
    for flag in dict.fromkeys(flags):
        if flag in _OPTIONS and not (flag == "--prec-div=false" and "--use_fast_math" in flags):
            yield from _OPTIONS[flag][stage].split()


def _run(*arguments: str, given: str = "") -> tuple[str | None, str]:
    """What clang made, or None if it failed, and what it said."""
    # Variables such as CPATH would change what is compiled. Windows needs this one.
    environment = {name: os.environ[name] for name in ["SYSTEMROOT"] if name in os.environ}
    try:
        done = subprocess.run(
            [_program(), "clang", *arguments],
            input=given.encode(errors="replace"),
            capture_output=True,
            env=environment,
            timeout=limits.COMPILE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise TooLarge(
            f"Compiling takes more than {limits.COMPILE_SECONDS} s, which is the simulator's limit."
        ) from None
    except OSError as error:
        raise CompilerMissing(f"clang could not be started ({error}).") from error
    made, said = (
        each.decode(errors="replace").replace("\r\n", "\n") for each in (done.stdout, done.stderr)
    )
    return None if done.returncode else made, said


@functools.cache
def _program() -> Path:
    package = importlib.util.find_spec("ziglang")
    if package is None or package.origin is None:
        raise CompilerMissing("clang, which comes in the package ziglang, is not installed.")
    return Path(package.origin).with_name("zig.exe" if os.name == "nt" else "zig")
