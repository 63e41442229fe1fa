"""What all the operators have in common."""

from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.autograd import forward_ad

# What autograd keeps between the two passes.
Context: TypeAlias = Any


def operator(function: Callable[..., object]) -> torch.library.CustomOpDef:
    """Makes `_name` the operator weft::name. It runs on fake tensors too, where it only checks and allocates."""
    defined = torch.library.custom_op(f"weft::{function.__name__[1:]}", function, mutates_args=())
    defined.register_fake(function)
    return defined


def refuse_tangents(*tensors: Tensor | None) -> None:
    """PyTorch would take an operator's tangent to be zero."""
    if forward_ad._current_level < 0:
        return
    for tensor in tensors:
        if tensor is not None and forward_ad.unpack_dual(tensor).tangent is not None:
            raise RuntimeError("weft_torch has gradients in reverse mode only")


def needs_gradient(*tensors: Tensor | None) -> bool:
    refuse_tangents(*tensors)
    return bool(torch.is_grad_enabled()) and any(tensor is not None and tensor.requires_grad for tensor in tensors)


def autocast(tensor: Tensor) -> Tensor:
    if not torch._C._is_any_autocast_enabled():
        return tensor
    device = tensor.device.type
    eligible = tensor.dtype in (torch.float32, torch.bfloat16, torch.float16) and device != "meta"
    return tensor.to(torch.get_autocast_dtype(device)) if eligible and torch.is_autocast_enabled(device) else tensor
