"""Every use of a private part of PyTorch or Python. Look here first when a release breaks."""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import torch
import torch.utils._device
import torch.utils.checkpoint
import torch.utils.dlpack
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

as_host = torch._C.DisableTorchFunction
"""Inside this context, every tensor is the CPU tensor that it really is."""

parse_to: Callable[..., Any] = torch._C._nn._parse_to
map_only: Callable[..., Any] = tree_map_only
describe: Callable[..., str] = torch._tensor_str._str


class OperatorMode(TorchDispatchMode):
    """Sees each ATen operator that runs while it is entered."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Otherwise the first operator imports the compiler, which takes seconds.

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        __tracebackhide__ = True
        with as_host():
            return self.run(func, args, kwargs or {})

    def run(self, operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError


def version_of(tensor: torch.Tensor) -> int:
    """A number that grows whenever an operator changes the tensor in place."""
    return int(tensor._version)


def arguments(operator: Any, args: Any, kwargs: Any) -> Iterator[tuple[str, Any, bool]]:
    """The name and value of each argument of an ATen operator, and whether it is written to."""
    for position, formal in enumerate(operator._schema.arguments):
        value = args[position] if position < len(args) else kwargs.get(formal.name)
        yield formal.name, value, formal.alias_info is not None and formal.alias_info.is_write


def storage_of(tensor: torch.Tensor) -> torch.UntypedStorage | None:
    """The storage that holds a tensor's values. PyTorch keeps one such object for its lifetime."""
    try:
        return torch._C.TensorBase.untyped_storage(tensor)
    except (RuntimeError, ValueError):
        if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
            return storage_of(torch._C._functorch.get_unwrapped(tensor))
        if tensor.is_sparse:
            return storage_of(tensor._values())
        return None


def is_plain(tensor: torch.Tensor) -> bool:
    """Whether a tensor's shape and strides say where in its storage the values are."""
    wrapped = torch._C._functorch.is_functorch_wrapped_tensor(tensor)
    return tensor.layout == torch.strided and not (wrapped or tensor.is_nested)


def default_device(func: Callable[..., Any]) -> torch.device | None:
    """What `torch.set_default_device` or `with torch.device(...)` asks of this function."""
    device = torch.utils._device.CURRENT_DEVICE
    if device is not None and func in torch.utils._device._device_constructors():
        return device
    return None


def wrap_backward(wrapper: Callable[..., Any]) -> None:
    """Run each backward pass as `wrapper(engine, roots, root_gradients, *args, **kwargs)`."""
    autograd: Any = torch.autograd
    autograd._engine_run_backward = functools.partial(wrapper, autograd._engine_run_backward)


def enter_in_new_threads(context: Callable[[], AbstractContextManager[Any]]) -> None:
    """PyTorch's modes belong to one thread, and a device belongs to all of them."""
    thread_class: Any = threading.Thread
    bootstrap = thread_class._bootstrap_inner

    def bootstrap_in_context(thread: threading.Thread) -> None:
        with context():
            bootstrap(thread)

    thread_class._bootstrap_inner = bootstrap_in_context


def reconcile_checkpointing() -> None:
    """`torch.utils.checkpoint` compares devices seen outside a function mode and inside one."""
    checks = torch.utils.checkpoint._allowed_determinism_checks_to_fns
    summarise = checks["default"]

    def summarise_as_host(tensor: torch.Tensor) -> Any:
        with as_host():
            return summarise(tensor)

    checks["default"] = summarise_as_host


def skip_driver_start() -> None:
    """Parts of PyTorch start the driver before asking `torch.cuda` anything."""
    cuda: Any = torch.cuda
    cuda._lazy_init = lambda: None
    cuda._sleep = lambda cycles: None
    cuda._exchange_device = cuda._maybe_exchange_device = lambda index: min(index, 0)


def mode_is_active(kind: type) -> bool:
    return any(
        isinstance(mode, kind) for mode in torch.overrides._get_current_function_mode_stack()
    )


with_modes = torch._C._EnableTorchFunction  # type: ignore[attr-defined]
"""Undoes `as_host`."""


def operator_name(func: Any) -> str | None:
    """Such as "mine::twice" or "mine::twice.out", if `func` comes from `torch.ops`."""
    if isinstance(func, torch._ops.OpOverload):
        return func.name()
    return func._qualified_op_name if isinstance(func, torch._ops.OpOverloadPacket) else None


def cuda_autocast_keys() -> AbstractContextManager[Any]:
    """Inside, CPU tensors go through the kernels that are registered for CUDA's autocast."""
    return torch._C._IncludeDispatchKeyGuard(torch._C.DispatchKey.AutocastCUDA)


def no_autocast(device: str) -> AbstractContextManager[Any]:
    """Inside, no operator goes through the autocast kernels of "cpu", or those of "cuda"."""
    key = getattr(torch._C.DispatchKey, f"Autocast{device.upper()}")
    return torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(key))


def cuda_autocast_operators() -> Iterator[Any]:
    """The ATen operators for which this release of PyTorch has a CUDA autocast rule."""
    for full_name in torch._C._dispatch_get_registrations_for_dispatch_key("AutocastCUDA"):
        namespace, _, rest = full_name.partition("::")
        name, _, overload = rest.partition(".")
        if namespace == "aten":
            yield getattr(getattr(torch.ops.aten, name), overload or "default")


def wrap_dlpack(exporter: Callable[..., Any], importer: Callable[..., Any]) -> None:
    """Make capsules with `exporter(real, tensor)`, and read them with `importer(real, capsule)`."""
    core: Any = torch._C
    core._from_dlpack = functools.partial(importer, core._from_dlpack)
    for module in (torch, torch.utils.dlpack):
        vars(module)["to_dlpack"] = functools.partial(exporter, core._to_dlpack)


def profile_host_only(notify: Callable[[], None]) -> None:
    """Make every profiler leave CUDA out, and call `notify` when one asks for it."""
    profile: Any = torch.autograd.profiler.profile
    start = profile.__init__

    @functools.wraps(start)
    def start_on_host(self: Any, *args: Any, **options: Any) -> None:
        if options.pop("use_cuda", False) or options.get("use_device") == "cuda":
            notify()
            options |= {"use_device": None, "use_cpu": True}
        start(self, *args, **options)

    profile.__init__ = start_on_host
