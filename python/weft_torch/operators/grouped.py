"""Products whose rows are sorted into groups, each with its own weight, and their gradients."""

from typing import Any

import torch
from torch import Tensor
from typing_extensions import Unpack

from ..kernels.call import Call, by_rows, is_only_traced
from ..kernels.checks import FLOATS, expect, name_of
from ..kernels.options import Options, flags_of
from .operands import Weight, _dequantise, b_of, check_features, check_weight, parts_of
from .registry import Context, autocast, operator, refuse_tangents


@operator
def _grouped_gemm(x: Tensor, weights: Tensor, record: list[int], offsets: Tensor, flags: int) -> Tensor:
    expect("x", x, x.device, FLOATS, [None, None])
    n, k = check_weight("the weights", weights, record, x, [None])
    check_features(x, k)
    expect("offsets", offsets, x.device, [torch.int32], [weights.shape[0] + 1])
    y = x.new_empty(x.shape[0], n)
    if not is_only_traced(y) and y.numel() > 0:
        call = Call(y, f"a grouped product of {name_of(x.dtype)}")
        matrices = call.matrix(by_rows(x)), b_of(call, weights, record), call.matrix(y, written=True)
        call.run("grouped_gemm", *matrices, call.pointer(offsets), call.argument(len(weights)), flags=flags)
    return y


@operator
def _grouped_weight_gradient(gradient: Tensor, x: Tensor, offsets: Tensor, flags: int) -> Tensor:
    expect("x", x, x.device, FLOATS, [None, None])
    expect("the gradient", gradient, x.device, [x.dtype], [x.shape[0], None])
    expect("offsets", offsets, x.device, [torch.int32], [None])
    result = x.new_empty(offsets.shape[0] - 1, gradient.shape[1], x.shape[1])
    if not is_only_traced(result) and result.numel() > 0:
        call = Call(result, f"the gradient of grouped weights of {name_of(x.dtype)}")
        a = f"weft::grouped_along_k({call.matrix(by_rows(gradient).mT, by_columns=True)}, {call.pointer(offsets)})"
        call.run("gemm", a, call.matrix(by_rows(x)), call.matrix(result, written=True), flags=flags)
    return result


def save(ctx: Context, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, weights, ctx.record, offsets, ctx.flags = inputs
    ctx.wants_x = x.requires_grad
    ctx.save_for_backward(x if weights.requires_grad else None, weights, offsets)


def backward(ctx: Context, gradient: Tensor) -> tuple[object, ...]:
    x, weights, offsets = ctx.saved_tensors
    for_x = None
    if ctx.wants_x:
        values = _dequantise([weights], ctx.record, gradient.dtype) if ctx.record else weights
        for_x = _grouped_gemm(gradient, values.mT, [], offsets, ctx.flags)
    for_weights = None if x is None else _grouped_weight_gradient(gradient, x, offsets, ctx.flags)
    return for_x, for_weights, None, None, None


_grouped_gemm.register_autograd(backward, setup_context=save)


def grouped_linear(x: Tensor, weights: Weight, offsets: Tensor, **options: Unpack[Options]) -> Tensor:
    """The rows from offsets[g] up to offsets[g + 1] go with weights[g]. A row in no group gives zeros."""
    tensor, record = parts_of(weights)
    refuse_tangents(x, tensor)
    return _grouped_gemm(autocast(x), tensor, record, offsets, flags_of(**options))
