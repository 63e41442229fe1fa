"""`linear` and `matmul`, which bring tensors of any rank to weft::gemm."""

import math

import torch
from torch import Tensor
from typing_extensions import Unpack

from ..epilogues.activations import activation_named
from ..kernels.options import Options, flags_of
from .gemm import _gemm, repeating_gemm
from .operands import Weight, gates_whole_strips, joined_parts
from .registry import autocast, needs_gradient, refuse_tangents


def as_rows(x: Tensor) -> Tensor:
    if x.ndim == 0:
        raise RuntimeError("x has no dimensions, but needs one for its features")
    return x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


def linear(
    x: Tensor,
    weight: Weight | list[Weight],
    bias: Tensor | None = None,
    activation: str = "none",
    *,
    residual: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """activation(x @ weight.T + bias) + residual. A list of weights stands for one with all their outputs."""
    tensors, record = joined_parts(weight)
    x = autocast(x)
    rows, step, dtype, flags = as_rows(x), activation_named(activation), out_dtype or x.dtype, flags_of(**options)
    if residual is not None and residual.shape[:-1] != x.shape[:-1]:
        raise RuntimeError(f"the residual has the shape {list(residual.shape)}, which is not the result's")
    addend = None if residual is None else as_rows(residual)

    # A backward pass needs what the activation was given. Weft's activations work in float.
    apart = needs_gradient(x, bias, residual, *tensors) or dtype == torch.float64
    if activation != "none" and (apart or (step.gated and not gates_whole_strips(record))):
        y = _gemm(rows, tensors, record, True, bias, "none", None, dtype, flags)
        shape = (len(y), step.outputs(y.shape[1]))
        if addend is not None and addend.shape != shape:
            raise RuntimeError(f"the residual has {addend.shape[1]} features, but the result has {shape[1]}")
        y = step.function(y) if addend is None else (step.function(y) + addend).to(dtype)
    else:
        y = repeating_gemm(rows, tensors, record, True, bias, activation, addend, dtype, flags)
    return y.view(*x.shape[:-1], y.shape[1])


def matmul(a: Tensor, b: Tensor, *, out_dtype: torch.dtype | None = None, **options: Unpack[Options]) -> Tensor:
    """a @ b, for matrices or batches of them, which broadcast."""
    if a.ndim < 2 or b.ndim < 2:
        raise RuntimeError(f"matmul takes matrices, but has tensors of {a.ndim} and {b.ndim} dimensions")
    if b.ndim == 2:
        return linear(a, b.mT, out_dtype=out_dtype, **options)
    refuse_tangents(a, b)
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (autocast(one).expand(*batch, *one.shape[-2:]).flatten(0, -3) for one in (a, b))
    y = _gemm(a, [b], [], False, None, "none", None, out_dtype or a.dtype, flags_of(**options))
    return y.view(*batch, *y.shape[1:])
