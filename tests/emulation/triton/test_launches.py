import os
import re
import subprocess
import sys
import warnings

import pytest
import torch

import grader
from grader.cuda import cards
from grader.cuda.errors import Unsupported
from grader.emulation.checks.reporting import KernelWarning
from grader.simulator.machine.state import Trouble
from grader.simulator.triton_words import advice_on
from tests.emulation.triton import kernels
from tests.emulation.triton.kernels import grid_for, line_of, triton


@pytest.fixture(autouse=True)
def _no_false_alarm():
    with warnings.catch_warnings(action="error", category=KernelWarning):
        yield


def numbers(*shape, dtype=torch.float32):
    drawn = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    return drawn.to("cuda", dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.int64])
def test_a_launch_computes_on_cuda_tensors(dtype):
    x = numbers(1000, dtype=dtype)
    y = torch.empty_like(x)
    compiled = kernels.double[grid_for(1000)](x, y, 1000, BLOCK=256, num_warps=2, num_stages=1)
    assert torch.equal(y, 2 * x)
    assert 4 <= compiled.n_regs <= 64
    assert compiled.n_spills == 0


def test_a_launch_has_an_estimate_that_says_what_it_leaves_out():
    x = numbers(1000)
    with grader.watch() as launches:
        kernels.double[grid_for(1000)](x, torch.empty_like(x), 1000, BLOCK=256)
    estimate = launches[0].estimate("H100")
    assert (estimate.limit, estimate.registers) == ("too few threads", None)
    assert "tl.load" in repr(estimate) and "code that Triton made" in repr(estimate)


def test_spare_threads_do_not_race_with_a_change_in_place():
    x = numbers(100)
    expected = 2 * x
    kernels.double[grid_for(100)](x, x, 100, BLOCK=16)
    assert torch.equal(x, expected)


def test_spare_threads_get_the_values_from_before_a_change_in_place(emulated):
    x, y = torch.ones(64, device="cuda"), torch.empty(1, device="cuda")
    kernels.bump[(1,)](x, y, BLOCK=64, REVERSE=False)
    assert (x.tolist(), y.item()) == ([2] * 64, 64)


def test_a_program_races_with_itself_if_it_moves_elements_in_place(emulated):
    with pytest.warns(KernelWarning, match="race on x_ptr.*before a later one overwrites it"):
        kernels.bump[(1,)](numbers(128), numbers(1), BLOCK=128, REVERSE=True)


def test_a_lock_orders_programs_and_other_atomics_do_not(emulated):
    y, flags = torch.empty(128, device="cuda"), torch.zeros(2, 4, dtype=torch.int32, device="cuda")
    kernels.locked_sum[(3,)](y, *flags)
    assert y.tolist() == [3] * 128
    with pytest.warns(KernelWarning, match="races with itself on count_ptr"):
        kernels.count[(2,)](numbers(1), numbers(1))


@pytest.mark.parametrize("view", [lambda x: x.T, lambda x: x[3:, 1::2]])
def test_views_are_read_through_their_strides(view):
    x = view(numbers(12, 12))
    y = torch.empty(x.shape, device="cuda")
    kernels.gather[(1,)](x, y, *x.shape, *x.stride(), BLOCK=16)
    assert torch.equal(y, x)


def test_a_view_needs_no_sizes_and_may_repeat_a_row():
    for x in (numbers(16, 8).T, numbers(16).expand(8, 16), numbers(8, 1).expand(8, 16)):
        y = torch.empty(8, 16, device="cuda")
        kernels.strided[(1,)](x, y, *x.stride())
        assert torch.equal(x, y)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("x = tl.load(p + i)", "Does this line have a `mask=`"),
        ("x = tl.load(p + i, mask=i <= n)", "Are the strides and sizes those of this tensor?"),
        ("x = fetch(p, i)", "the function that this line calls"),
        ("x = tl.load(p)\np = tl.make_block_ptr()", "`boundary_check=`"),
    ],
)
def test_advice_on_an_overrun_fits_the_line(source, words):
    assert words in advice_on(Trouble.OUT_OF_BOUNDS, set(), source, 1, between_programs=False)


def test_costs_and_steps_leave_out_other_functions_and_the_compilers_memory(capsys):
    with grader.watch() as launches:
        kernels.total[(1,)](numbers(128), numbers(1), 128, BLOCK=128, ATOMIC=True)
    launches[0].costs()
    launches[0].step()
    out = capsys.readouterr().out
    assert set(re.findall(r"def (\w+)", out)) == {"total"}
    assert "writes Triton's shared memory" in out
    assert "of Triton's shared memory=" not in out


def test_every_kind_of_argument_arrives():
    y, four = torch.zeros(1, device="cuda"), torch.full((1,), 4.0, device="cuda")
    kernels.scalars[(1,)](y, -3, 2**33, -(2.0**33), True, (5, four), None)
    assert y.item() == 21  # in float32, the -3 is lost beside 2**33


@pytest.mark.slow
@pytest.mark.parametrize("card", [cards.T4, cards.A100])
def test_the_usual_operations_agree_with_pytorch(card):
    x, y = numbers(256), torch.empty(256, device="cuda")
    with cards.using(card):
        kernels.apply[(1,)](x, y, kernels.mixture, BLOCK=256)
    whole, size = (x * 100).int(), x.abs()
    parts = [x.exp(), size.log(), size.sqrt(), size.rsqrt(), x.sin(), x.erf(), x.floor()]
    parts += [torch.where(x > 0, x, 0.1 * x), x.clamp(-0.5, 0.5), x.cumsum(0), x.sort().values]
    parts += [x.flip(0), x.argmax(), x.min(), whole.div(7, rounding_mode="trunc"), whole.fmod(5)]
    parts += [whole.sum(), whole.max(), whole.to(torch.int8) >> 1, x.half() * x.half()]
    expected = sum(each.double() for each in (*parts, x.bfloat16(), x / 3))
    torch.testing.assert_close(y.double(), expected, rtol=0, atol=2e-3)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
@pytest.mark.parametrize("card", [cards.T4, cards.A100])
def test_a_product_is_compiled_for_the_card(emulated, card, dtype):
    a, b = (numbers(*shape).mul(4).round().to(dtype) for shape in ((32, 128), (128, 32)))
    c = torch.empty(32, 32, device="cuda")
    with cards.using(card):
        ptx = kernels.product[(1,)](a, b, c, 128, SIDE=32).asm["ptx"]
    assert torch.equal(c, a.float() @ b.float())
    assert f".target {card.architecture}" in ptx
    assert ("cp.async" in ptx and "mma.sync" in ptx) == (card is cards.A100)


def test_local_memory_works_with_short_addresses(emulated, capsys):
    x, y = torch.arange(128.0, device="cuda") * 1e6, torch.empty(128, device="cuda")
    kernels.apply[(1,)](x, y, kernels.printed_sine, BLOCK=128)
    torch.testing.assert_close(y, x.sin())
    assert "idx (  3) x: 3000000.000000" in capsys.readouterr().out


def test_cache_hints_and_floats_of_one_byte_work():
    x, y = numbers(256).round(), torch.empty(256, device="cuda")
    with cards.using(cards.A100):
        kernels.hinted[(1,)](x, y)
    assert torch.equal(y, x)


def test_a_missing_mask_names_the_line_the_program_and_the_argument(emulated):
    x, line = numbers(100), line_of(kernels.unmasked, "tl.store")
    with pytest.warns(KernelWarning) as seen:
        kernels.unmasked[(2,)](x, torch.empty_like(x), 100, BLOCK=64)
    assert str(seen[0].message).startswith(
        f"kernel unmasked: Line {line} writes past the end of y_ptr. Program 1 wrote y_ptr[100]; "
        "y_ptr has 100 elements. A program works on a whole block"
    )
    assert seen[0].filename == __file__
    with pytest.warns(KernelWarning, match="past the end of the array that y_ptr points into"):
        kernels.unmasked[(2,)](x, torch.empty(104, device="cuda")[4:], 100, BLOCK=64)


def test_a_fault_names_its_own_pointer_among_views_of_one_tensor(emulated):
    x, y = numbers(2, 100)
    with pytest.warns(KernelWarning, match="past the end of the array that y_ptr points into"):
        kernels.unmasked[(2,)](x, y, 100, BLOCK=64)
    x = numbers(100)
    with pytest.warns(KernelWarning, match="[xy]_ptr and [xy]_ptr point into the same array"):
        kernels.double[(2,)](x, x[4:], 96, BLOCK=64)


def test_a_write_outside_a_view_is_found_and_a_read_is_allowed(emulated):
    x, y, _ = numbers(3, 100)
    kernels.double[(2,)](x[:64], y, 100, BLOCK=64)
    line = line_of(kernels.unmasked, "tl.store")
    with pytest.warns(KernelWarning, match=rf"Line {line} writes outside y_ptr.* y_ptr\[100\]"):
        kernels.unmasked[(2,)](x, y, 100, BLOCK=64)


def test_a_table_of_pointers_is_followed_and_left_as_it_was(emulated):
    tensors = [torch.ones(n, device="cuda") for n in (32, 20)]
    addresses = [each.data_ptr() for each in tensors]
    table = torch.tensor(addresses, device="cuda")
    with grader.watch() as launches:
        kernels.double_each[(2,)](table, 20, BLOCK=32)
    assert [each.sum().item() for each in tensors] == [52, 40]
    assert (table.tolist(), launches[0].findings) == (addresses, ())
    with pytest.warns(KernelWarning, match="past the end.*Program 1"):
        kernels.double_each[(2,)](table, 30, BLOCK=32)
    doubled = torch.empty_like(table)
    kernels.double[(1,)](table, doubled, 2, BLOCK=16)  # to this kernel they are only numbers
    assert torch.equal(doubled, 2 * table)


def test_a_race_between_programs_is_found_although_the_sum_is_right(emulated):
    x, y = torch.ones(100, device="cuda"), torch.zeros(1, device="cuda")
    kernels.total[(2,)](x, y, 100, BLOCK=64, ATOMIC=True)
    line = line_of(kernels.total, "tl.store")
    with pytest.warns(KernelWarning, match=f"Line {line} races with itself on y_ptr") as seen:
        kernels.total[(2,)](x, y, 100, BLOCK=64, ATOMIC=False)
    said = str(seen[0].message)
    assert all(words in said for words in ("program 0", "program 1", "tl.atomic_add"))
    assert "thread" not in said
    assert y.item() == 200


def test_an_illegal_address_is_an_error_that_does_not_last(emulated):
    x = numbers(4, 4)
    with pytest.raises(RuntimeError, match="illegal memory access"), pytest.warns(KernelWarning):
        kernels.gather[(1,)](x, torch.empty_like(x), 4, 4, 2**24 + 1, 1, BLOCK=16)
    kernels.double[(1,)](x, x, 16, BLOCK=16)


def test_a_cpu_tensor_is_refused_as_on_a_gpu():
    with pytest.raises(ValueError, match=r"cannot be accessed from Triton \(cpu tensor\?\)"):
        kernels.double[(1,)](numbers(100), torch.empty(100), 100, BLOCK=16)


def test_grids_are_checked_as_on_a_gpu():
    x = numbers(100)
    kernels.double[(0,)](x, x, 100, BLOCK=16)
    assert torch.equal(x, numbers(100))
    with pytest.raises(TypeError):
        kernels.double[(100 / 16,)](x, x, 100, BLOCK=16)
    with pytest.raises(RuntimeError, match="invalid argument"):
        kernels.double[(1, 70_000)](x, x, 100, BLOCK=16)


def test_autotuning_counts_and_says_so(emulated, capsys):
    x, y = numbers(1000), torch.zeros(1, device="cuda")
    atomic = triton.heuristics({"ATOMIC": lambda args: args["n"] > 1})(kernels.total)
    kernel = kernels.tuned(atomic, 64, 1024, reset_to_zero=["y_ptr"])
    kernel[grid_for(1000)](x, y, 1000)
    torch.testing.assert_close(y[0], x.sum())
    assert kernel.best_config.kwargs == {"BLOCK": 1024}
    assert "ran 2 configurations, and chose the one that executes" in capsys.readouterr().out
    assert str(list(kernel.configs_timings.values())).count("simulated instructions") == 6
    kernel[grid_for(1000)](x, y, 1000)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(("n", "start"), [(100, ": Line"), (192, ", as autotuning tried it")])
def test_autotuning_reports_a_fault_once_whichever_configuration_has_it(emulated, n, start):
    configs = [
        triton.Config({"BLOCK": 64}, num_warps=1),
        triton.Config({"BLOCK": 128}, num_warps=8),
    ]
    x, kernel = numbers(n), triton.autotune(configs, key=["n"])(kernels.unmasked)
    with pytest.warns(KernelWarning) as seen:
        kernel[grid_for(n)](x, torch.empty_like(x), n)
    assert [str(each.message).startswith(f"kernel unmasked{start}") for each in seen] == [True]


@pytest.mark.slow
def test_a_lock_that_is_never_free_is_an_error_of_tritons(emulated):
    flags = torch.ones(2, 4, dtype=torch.int32, device="cuda")
    with pytest.raises(RuntimeError, match=r"^Triton Error \[CUDA\]: the launch timed out"):
        kernels.locked_sum[(1,)](numbers(128), *flags)


def test_tritons_timer_is_refused(emulated):
    with pytest.raises(Unsupported, match="say nothing about a GPU"):
        triton.testing.do_bench(lambda: None)


def test_watch_records_launches_but_not_the_autotuners(capsys):
    x, y = numbers(100), torch.zeros(128, device="cuda")
    kernels.double[(2,)](x, y, 100, BLOCK=64)
    with grader.watch() as launches, warnings.catch_warnings(action="ignore"):
        kernels.double[(2,)](x, y, 100, BLOCK=64)
        kernels.tuned(kernels.double, 16, 64)[grid_for(100)](x, y, 100)
        kernels.unmasked[(2,)](x, torch.empty_like(x), 100, BLOCK=64)
    kernels.double[(2,)](x, y, 100, BLOCK=64)
    assert [each.kernel for each in launches] == ["double", "double", "unmasked"]
    assert torch.equal(y[:100], 2 * x)
    right, _, wrong = launches
    assert right.findings == ()
    assert list(right.costs().by_line) == [line_of(kernels.double, "tl.store")]
    (finding,) = wrong.findings
    assert finding.code == "out-of-bounds/global"
    assert finding.excerpt[0][1].strip() == "tl.store(y_ptr + offsets, 2 * x)"
    wrong.show()
    assert "y_ptr" in capsys.readouterr().out
    with pytest.raises(ValueError, match="does not name a kernel's variables"):
        wrong.values("x")


SCRIPT = """
{imports}
import warnings
import triton.language as tl
{decorators}
@triton.jit
def one(y_ptr):
    tl.store(y_ptr + 1, tl.sum(tl.arange(0, 4)))
y = torch.zeros(1, device="cuda")
one[(1,)](y)
assert torch.compile(lambda x: x + 1)(y).item() == 1
"""
ORDERS = {
    "import grader; grader.setup(); import triton, torch": "@triton.heuristics({})",
    "import triton, torch, grader; grader.setup()": "@triton.heuristics({\n})",
}


@pytest.mark.slow
def test_either_order_of_imports_works_with_no_c_compiler(tmp_path):
    """The second script also gets the first one's PTX from Triton's cache, one line too early."""
    for number, (imports, decorators) in enumerate(ORDERS.items()):
        script = tmp_path / f"script{number}.py"
        script.write_text(SCRIPT.format(imports=imports, decorators=decorators))
        settings = {"GRADER_BACKEND": "sim", "PATH": "", "CC": "none"}
        done = subprocess.run(
            [sys.executable, script],
            env=os.environ | settings | {"TRITON_CACHE_DIR": str(tmp_path / "cache")},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        assert f"Line {8 + number} writes past the end of y_ptr" in done.stderr
        assert "torch.compile is not simulated" in done.stderr
