"""The function mode through which every PyTorch call passes."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from grader.emulation.torch import (
    activity,
    attention,
    autocast,
    custom_ops,
    dtypes,
    errors,
    private,
    randomness,
    result_size,
    unwritten,
    waiting,
)
from grader.emulation.torch.methods import METHODS
from grader.emulation.torch.mixing import SideChecker
from grader.emulation.torch.placement import HOST, names_device, on_device, pin, place, tensors_in

# Results that are on the host wherever the inputs are, by their position.
_HOST_RESULTS = {"_pack_padded_sequence": 1, "_pad_packed_sequence": 1}

# A tensor given to these is only read as a number, and does not say where the result goes.
_FACTORIES = {"empty", "zeros", "ones", "full", "arange", "linspace", "eye"}
_FACTORIES |= {"rand", "randn", "randint", "randperm"}


class DeviceMode(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        __tracebackhide__ = True
        name, kwargs = _name(func), dict(kwargs or {})
        activity.before(name, args, kwargs)
        result = self._answer(func, name, args, kwargs)
        if name in unwritten.MAKERS and "out" not in kwargs:  # A host tensor may be moved later.
            unwritten.mark(private.storage_of(result))
        if not custom_ops.is_in_python(func):  # The calls inside such an operator have been seen.
            activity.after(name, args, kwargs, result)
        if waiting.SYNC_DEBUG.level and waiting.waited(name, args, kwargs, result, on_device):
            waiting.SYNC_DEBUG.report()
        return result

    def _answer(self, func: Any, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
        __tracebackhide__ = True
        if custom_ops.is_in_python(func):
            with autocast.cuda_rules() if torch.is_autocast_enabled() else contextlib.nullcontext():
                return func(*args, **kwargs)
        if name in METHODS:
            return METHODS[name](func, *args, **kwargs)
        if name in ("__repr__", "__format__") and on_device(args[0]):
            # PyTorch's own printer, asking us where the tensor is. It counts as one wait.
            activity.after(name, args, kwargs, None)
            with self, waiting.SYNC_DEBUG.paused():
                return _show(*args, **kwargs)
        return _call(func, name, args, kwargs)


def _name(func: Any) -> str:
    name = getattr(func, "__name__", "")
    if name in ("__get__", "__set__"):
        owner = getattr(func.__self__, "fget", func.__self__)
        return f"{owner.__name__}.{name}"
    return name


def _show(tensor: torch.Tensor, spec: str | None = None, **options: Any) -> str:
    if spec is None:
        return private.describe(tensor, **options)
    if tensor.dim() == 0:
        return format(tensor.item(), spec)
    return object.__format__(tensor, spec)


def _call(func: Callable[..., Any], name: str, args: Any, kwargs: dict[str, Any]) -> Any:
    __tracebackhide__ = True
    inputs = tensors_in([*args, *kwargs.values()])
    sides = [on_device(tensor) for tensor in inputs]
    device = kwargs.get("device")
    if device is None:
        device = private.default_device(func)
    if device is None and name in _FACTORIES and "out" not in kwargs:
        device = HOST
    if not (any(sides) if device is None else names_device(device)):
        if kwargs.get("pin_memory"):
            return pin(func(*args, **kwargs | {"pin_memory": False}))
        if torch.is_autocast_enabled():
            with private.no_autocast("cuda"):  # A custom operator may have switched the rules on.
                return func(*args, **kwargs)
        return func(*args, **kwargs)

    if device is not None:
        kwargs["device"] = HOST
    if (generator := kwargs.get("generator")) is not None and generator.device == HOST:
        raise errors.host_generator()
    result_size.require_room(func, args, kwargs, inputs)
    if name == "scaled_dot_product_attention":
        func = functools.partial(attention.attend, func)
    func = dtypes.as_on_gpu(func, name, inputs)
    checker = SideChecker(inputs) if device is None and not all(sides) else None
    try:
        if checker or _draws(name) or any(map(torch.is_autocast_enabled, ("cuda", "cpu"))):
            with _surroundings(name, checker):
                result = func(*args, **kwargs)
        else:
            result = func(*args, **kwargs)
    except (IndexError, RuntimeError) as error:
        if errors.is_asserted(error) and _checked_by_kernel(name, args):
            raise errors.device_assert(error) from None
        raise
    if name != "tolist":
        for position, tensor in enumerate(tensors_in([result])):
            stays = checker is not None and checker.side(tensor) is False
            if not stays and _HOST_RESULTS.get(name) != position:
                place(tensor)
    return result


_draws = functools.cache(randomness.draws)


def _surroundings(name: str, checker: SideChecker | None) -> contextlib.ExitStack:
    stack = contextlib.ExitStack()
    if _draws(name):
        stack.enter_context(randomness.device_stream())
    if torch.is_autocast_enabled():
        stack.enter_context(autocast.cuda_rules())
    if torch.is_autocast_enabled("cpu"):  # The device's tensors are the CPU's underneath.
        stack.enter_context(private.no_autocast("cpu"))
    if checker is not None:
        stack.enter_context(checker)
    return stack


def _checked_by_kernel(name: str, args: Any) -> bool:
    """A plain number as an index is checked on the host, before any kernel starts."""
    if name not in ("__getitem__", "__setitem__"):
        return True
    indices = args[1] if isinstance(args[1], tuple) else (args[1],)
    return any(isinstance(index, list) or getattr(index, "ndim", 0) for index in indices)
