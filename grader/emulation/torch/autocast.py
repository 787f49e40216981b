"""CUDA's autocast rules, which differ from the CPU's.

PyTorch's own kernels for them pass over CPU tensors, so these replace them. They run in the
dispatcher, as the real ones do, and so also apply inside a function such as `cross_entropy`.
The installed PyTorch says which operators have a rule. The sets below say which rule.
"""

import functools
import warnings
from contextlib import AbstractContextManager
from typing import Any

import torch

from grader.emulation.torch import private
from grader.emulation.torch.placement import tensors_in

_LOWER = {"_convolution", "convolution", "conv1d", "conv2d", "conv3d", "conv_tbc", "prelu"}
_LOWER |= {"conv_transpose1d", "conv_transpose2d", "conv_transpose3d", "linear", "einsum"}
_LOWER |= {"addmm", "addmv", "addr", "matmul", "mm", "mv", "addbmm", "baddbmm", "bmm"}
_LOWER |= {"chain_matmul", "linalg_multi_dot", "linalg_vecdot", "scaled_dot_product_attention"}
_LOWER |= {"lstm_cell", "gru_cell", "rnn_tanh_cell", "rnn_relu_cell"}
_WIDEST = {"addcdiv", "addcmul", "atan2", "bilinear", "cross", "dot", "vdot", "grid_sampler"}
_WIDEST |= {"index_put", "tensordot", "scatter_add"}
# These give float32 unless the caller names a type. Every other rule casts to float32.
_UNLESS_TYPED = {"prod", "softmax", "log_softmax", "cumprod", "cumsum", "sum"}
_UNLESS_TYPED |= {"linalg_vector_norm", "linalg_matrix_norm"}
# PyTorch's own kernel refuses this one, wherever its tensors are.
_REFUSED = "binary_cross_entropy"
# A GPU runs these through cuDNN, whose rule is always float16.
_RECURRENT = ("lstm", "gru", "rnn_tanh", "rnn_relu")


def cuda_rules() -> AbstractContextManager[Any]:
    """Inside, operators follow CUDA's rules while `torch.autocast("cuda")` is on."""
    _register()
    return private.cuda_autocast_keys()


def lowered(tensor: torch.Tensor) -> torch.dtype:
    """The type in which a matrix product would take this tensor."""
    lower = torch.is_autocast_enabled() and _eligible(tensor)
    return torch.get_autocast_dtype("cuda") if lower else tensor.dtype


@functools.cache
def _register() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")  # Its kernels last as long as it does.
    recurrent = [getattr(torch.ops.aten, name) for name in _RECURRENT]
    operators = [*private.cuda_autocast_operators()]
    operators += [overload for each in recurrent for overload in (each.input, each.data)]
    with warnings.catch_warnings(action="ignore"):  # PyTorch warns that kernels are replaced.
        for operator in operators:
            if (name := operator.overloadpacket.__name__) != _REFUSED:
                library.impl(operator, functools.partial(_run, operator, name), "AutocastCUDA")
    return library


def _run(operator: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    __tracebackhide__ = True
    with private.no_autocast("cuda"), private.as_host():
        if (dtype := _type_for(name, [*args, *kwargs.values()])) is not None:
            args, kwargs = private.map_only(
                torch.Tensor, lambda x: x.to(dtype) if _eligible(x) else x, (args, kwargs)
            )
        return operator(*args, **kwargs)


def _type_for(name: str, values: list[Any]) -> torch.dtype | None:
    if name in _LOWER:
        return torch.get_autocast_dtype("cuda")
    if name in _RECURRENT:
        return torch.float16
    if name in _WIDEST and all(each.dtype != torch.float32 for each in tensors_in(values)):
        return torch.get_autocast_dtype("cuda")
    if name in _UNLESS_TYPED and any(isinstance(value, torch.dtype) for value in values):
        return None
    return torch.float32


def _eligible(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() and tensor.dtype != torch.float64
