"""weft::gemm, which is one product or a batch, and its gradient."""

from typing import Any

import torch
from torch import Tensor

from ..epilogues.activations import activation_named, chain
from ..epilogues.elementwise import vector_of
from ..kernels.call import Call, is_only_traced
from ..kernels.checks import FLOATS, HALVES, UP_TO_FLOAT, expect, name_of
from ..weights.formats import format_of
from .operands import _dequantise, b_of, check_features, check_weight, joined
from .registry import Context, operator
from .repeating import Repeating


def bias_of(call: Call, bias: Tensor | None) -> str | None:
    return None if bias is None else vector_of(call, "bias", bias)


def check_weights(x: Tensor, weights: list[Tensor], record: list[int], transposed: bool) -> int:
    """Gives the product's N."""
    extents = [check_weight("the weight", weight, record, x, x.shape[:-2]) for weight in weights]
    rows, columns = extents[0] if record else (sum(rows for rows, _ in extents), extents[0][1])
    if any(other != columns for _, other in extents):
        raise RuntimeError("weights that are joined must take the same number of features")
    if (record and not transposed) or (len(weights) > 1 and x.ndim > 2):
        raise RuntimeError("a quantised weight is always transposed, and batches are never joined")
    check_features(x, columns if transposed else rows)
    return rows if transposed else columns


@operator
def _gemm(
    x: Tensor,
    weights: list[Tensor],
    record: list[int],
    transposed: bool,
    bias: Tensor | None,
    activation: str,
    residual: Tensor | None,
    dtype: torch.dtype,
    flags: int,
) -> Tensor:
    """activation(x @ W + bias) + residual. W is the weights one below another, or the transpose of that."""
    expect("x", x, x.device, FLOATS, [None] * (3 if x.ndim > 2 else 2))
    n = check_weights(x, weights, record, transposed)
    step = activation_named(activation)
    y = x.new_empty(*x.shape[:-1], step.outputs(n), dtype=dtype)
    expect("the result", y, x.device, [x.dtype, torch.float32] if x.dtype in HALVES else [x.dtype], y.shape)
    addends = FLOATS if dtype == torch.float64 else UP_TO_FLOAT
    expect("the bias", bias, x.device, addends, [n])
    expect("the residual", residual, x.device, addends, y.shape)
    if is_only_traced(y) or y.numel() == 0:
        return y

    call = Call(y, f"a product of {name_of(x.dtype)}" + (f" and {format_of(record).codes}" if record else ""))
    weight = joined(weights)
    a, b = call.matrix(x), b_of(call, weight if transposed else weight.mT, record)
    last = None if residual is None else f"weft::residual({call.matrix(residual)})"
    call.run("gemm", a, b, call.matrix(y, written=True), chain(bias_of(call, bias), step.epilogue, last), flags=flags)
    return y


repeating_gemm = Repeating(_gemm)


def product(x: Tensor, weights: list[Tensor], transposed: bool, flags: int) -> Tensor:
    return _gemm(x, weights, [], transposed, None, "none", None, x.dtype, flags)


def save(ctx: Context, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, weights, ctx.record, ctx.transposed, bias, ctx.activation, residual, _, ctx.flags = inputs
    activated = ctx.activation != "none"
    ctx.wanted = [tensor is not None and tensor.requires_grad for tensor in (x, bias, residual)]
    ctx.trained = any(weight.requires_grad for weight in weights)
    # Under LoRA the weights are frozen, and x need not be kept.
    ctx.save_for_backward(x if ctx.trained or activated else None, bias if activated else None, *weights)
    ctx.dtype = x.dtype


def backward(ctx: Context, gradient: Tensor) -> tuple[object, ...]:
    x, bias, *weights = ctx.saved_tensors
    wants_x, wants_bias, wants_residual = ctx.wanted
    for_residual = gradient if wants_residual else None
    if ctx.activation != "none":
        before = _gemm(x, weights, ctx.record, ctx.transposed, bias, "none", None, gradient.dtype, ctx.flags)
        (gradient,) = torch.func.vjp(activation_named(ctx.activation).function, before)[1](gradient)
    for_bias = gradient.flatten(0, -2).sum(0) if wants_bias else None
    gradient = gradient.to(ctx.dtype)

    for_x, for_weights = None, [None] * len(weights)
    if wants_x:
        values = [_dequantise(weights, ctx.record, ctx.dtype)] if ctx.record else weights
        for_x = product(gradient, values, not ctx.transposed, ctx.flags)
    if ctx.trained:
        left, right = (gradient, x) if ctx.transposed else (x, gradient)
        whole = product(left.mT, [right], False, ctx.flags)
        for_weights = list(whole.split([weight.shape[-2] for weight in weights], -2))
    # PyTorch takes an empty list for a list of tensors.
    return for_x, for_weights, None if ctx.record else [], None, for_bias, None, for_residual, None, None


_gemm.register_autograd(backward, setup_context=save)
