"""Behaviour that the recorded table cannot show: values, warnings, and the T4's own limits."""

import warnings

import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention


def test_autocast_computes_exp_and_sums_in_float32():
    x = torch.full((1, 8), 12.0, device="cuda")
    with torch.autocast("cuda"):
        half = x @ torch.eye(8, device="cuda")
        assert half.dtype == torch.float16
        assert half.exp()[0, 0].item() == pytest.approx(162754.8)
        assert (5000 * half).sum().item() == 480_000
    assert half.exp().isinf().all()


@pytest.mark.parametrize("also_cuda", [False, True])
def test_each_autocast_changes_only_its_own_device(also_cuda):
    on_host, on_device = torch.ones(2, 2), torch.ones(2, 2, device="cuda")
    with torch.autocast("cpu"), torch.autocast("cuda", enabled=also_cuda):
        assert (on_device @ on_device).dtype == (torch.float16 if also_cuda else torch.float32)
        assert (on_host @ on_host).dtype == torch.bfloat16


@pytest.mark.parametrize(
    ("back_end", "dtype"),
    [
        (SDPBackend.FLASH_ATTENTION, torch.float16),
        (SDPBackend.CUDNN_ATTENTION, torch.float16),
        (SDPBackend.EFFICIENT_ATTENTION, torch.bfloat16),
    ],
)
def test_a_t4_lacks_the_attention_that_needs_ampere(back_end, dtype, emulated):
    q = torch.ones(1, 2, 8, 16, device="cuda", dtype=dtype)
    with (
        pytest.warns(UserWarning) as reasons,
        pytest.raises(RuntimeError, match="No available kernel"),
        sdpa_kernel(back_end),
    ):
        scaled_dot_product_attention(q, q, q)
    assert any("compute capability 8.0" in str(each.message) for each in reasons)


def test_a_custom_operator_has_a_kernel_for_each_side():
    @torch.library.custom_op("rules::sided", mutates_args=(), device_types="cpu")
    def sided(x: torch.Tensor) -> torch.Tensor:
        return x + 1

    sided.register_kernel("cuda")(lambda x: x + 2 * x.is_cuda)
    assert sided(torch.zeros(1)).item() == 1
    assert sided(torch.zeros(1, device="cuda")).item() == 2


def test_a_custom_operator_sees_the_device_in_a_backward_pass():
    @torch.library.custom_op("rules::twice", mutates_args=())
    def twice(x: torch.Tensor) -> torch.Tensor:
        seen.append(x.device.type)
        return 2 * x

    twice.register_autograd(lambda ctx, gradient: twice(gradient))
    seen, x = [], torch.ones(2, device="cuda", requires_grad=True)
    twice(x).sum().backward()
    assert seen == ["cuda", "cuda"]
    assert x.grad.tolist() == [2, 2]


def test_dlpack_shares_a_view_and_takes_no_memory():
    x = torch.zeros(4, 4, device="cuda")
    before = torch.cuda.memory_allocated()
    shared = torch.from_dlpack(x[1:, 2])
    assert torch.cuda.memory_allocated() == before
    shared += 1
    assert x[:, 2].tolist() == [0, 1, 1, 1] and x.sum().item() == 3


def test_the_profiler_gives_a_table_and_says_whose_times_they_are(emulated, capfd):
    x = torch.ones(8, device="cuda")
    with (
        pytest.warns(UserWarning, match="CPU's times"),
        torch.profiler.profile(
            activities=[torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.CUDA]
        ) as profile,
    ):
        x.sigmoid()
    assert "aten::sigmoid" in profile.key_averages().table()
    assert "frame #" not in capfd.readouterr().err


def test_sync_debug_mode_warns_once_for_a_printed_tensor(emulated):
    x = torch.ones(3, device="cuda")
    torch.cuda.set_sync_debug_mode("warn")
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            repr(x + 1)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert [str(each.message) for each in caught] == ["called a synchronizing CUDA operation"]


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
@pytest.mark.parametrize(
    "operation",
    [
        lambda x: x @ x,
        lambda x: x[0, 0] @ x[0, 0, 0],
        lambda x: torch.einsum("abij,abjk->abik", x, x),
        lambda x: torch.nn.functional.linear(x, x[0, 0]),
        lambda x: torch.nn.functional.conv2d(x, x),
        lambda x: torch.nn.functional.avg_pool2d(x, 2),
    ],
)
def test_only_the_cpu_has_these_for_integers(operation, mode, emulated):
    x = torch.ones(2, 2, 2, 2, dtype=torch.int64)
    with mode():
        assert operation(x).dtype == torch.int64
        with pytest.raises(RuntimeError, match="not implemented for 'Long'"):
            operation(x.cuda())


def test_sync_debug_mode_refuses_only_calls_that_wait():
    x = torch.ones(3, device="cuda")
    torch.cuda.set_sync_debug_mode("error")
    try:
        assert (x + x).is_cuda and x.to("cpu", non_blocking=True).is_cpu
        for waits in (x.cpu, x.sum().item, x.nonzero, lambda: x[x > 0]):
            with pytest.raises(RuntimeError, match="synchronizing CUDA operation"):
                waits()
    finally:
        torch.cuda.set_sync_debug_mode("default")
