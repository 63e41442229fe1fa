"""Products whose activations have 8 bits. They are for inference, and their backward pass raises."""

import torch
from torch import Tensor
from typing_extensions import Unpack

from ..kernels.call import Call, by_rows, is_only_traced
from ..kernels.checks import FP8, UP_TO_FLOAT, ceil_div, expect, name_of
from ..kernels.options import Options, flags_of
from ..weights.formats import BLOCK
from .activations import activation_named, chain
from .gemm import bias_of
from .linear import as_rows
from .operands import check_features
from .registry import operator, refuse_tangents

FLOAT = [torch.float32]


def scale_of(call: Call, scales: Tensor, side: str) -> str:
    if scales.numel() == 1:
        return f"weft::tensor_scale({call.pointer(scales)})"
    return f"weft::{side}_scales({call.pointer(scales)}, {call.argument(len(scales))})"


@operator
def _scaled_gemm(
    x: Tensor,
    x_scales: Tensor,
    weight: Tensor,
    weight_scales: Tensor,
    bias: Tensor | None,
    activation: str,
    dtype: torch.dtype,
    flags: int,
) -> Tensor:
    expect("x", x, x.device, [*FP8, torch.int8], [None, None])
    expect("the weight", weight, x.device, FP8 if x.dtype in FP8 else [torch.int8], [None, None])
    m, (n, k) = x.shape[0], weight.shape
    check_features(x, k)
    blocks = (ceil_div(n, BLOCK), ceil_div(k, BLOCK))
    # With one scale for the whole weight, blocks would mean the same.
    in_blocks = x.dtype in FP8 and weight_scales.shape == blocks and weight_scales.numel() > 1
    if in_blocks or x_scales.numel() != 1:
        expect("x_scales", x_scales, x.device, FLOAT, [m, blocks[1] if in_blocks else 1])
    if not in_blocks and weight_scales.numel() != 1:
        expect("weight_scales", weight_scales, x.device, FLOAT, [n, 1])
    expect("x_scales", x_scales, x.device, FLOAT, x_scales.shape)
    expect("weight_scales", weight_scales, x.device, FLOAT, weight_scales.shape)
    expect("the bias", bias, x.device, UP_TO_FLOAT, [n])
    step = activation_named(activation)
    y = x.new_empty(m, step.outputs(n), dtype=dtype)
    expect("the result", y, x.device, UP_TO_FLOAT, y.shape)
    if is_only_traced(y) or y.numel() == 0:
        return y

    call = Call(y, f"a scaled product of {name_of(x.dtype)}")
    a, b = call.matrix(x), call.matrix(weight.mT, by_columns=True)
    scaling = []
    if in_blocks:
        a = f"weft::block_scaled({a}, {call.matrix(x_scales)})"
        b = f"weft::block_scaled<{BLOCK}>({b}, {call.matrix(weight_scales.mT, by_columns=True)})"
    else:
        scaling = [scale_of(call, x_scales, "row"), scale_of(call, weight_scales, "column")]
    epilogue = chain(*scaling, bias_of(call, bias), step.epilogue)
    call.run("gemm", a, b, call.matrix(y, written=True), epilogue, flags=flags)
    return y


def scaled_linear(
    x: Tensor,
    x_scales: Tensor,
    weight: Tensor,
    weight_scales: Tensor,
    bias: Tensor | None = None,
    activation: str = "none",
    *,
    out_dtype: torch.dtype = torch.bfloat16,
    **options: Unpack[Options],
) -> Tensor:
    """`linear` for fp8 or int8. The scales are one float, or one for each row, or one for each block on both sides."""
    refuse_tangents(x, x_scales, weight, weight_scales, bias)
    x_scales = as_rows(x_scales) if x_scales.ndim > 2 else x_scales
    y = _scaled_gemm(as_rows(x), x_scales, weight, weight_scales, bias, activation, out_dtype, flags_of(**options))
    return y.view(*x.shape[:-1], y.shape[1])


@operator
def _quantise_blocks(x: Tensor) -> tuple[Tensor, Tensor]:
    expect("x", x, x.device, UP_TO_FLOAT, [None, None])
    codes = x.new_empty(x.shape, dtype=torch.float8_e4m3fn)
    scales = x.new_empty(x.shape[0], ceil_div(x.shape[1], BLOCK), dtype=torch.float32)
    if not is_only_traced(codes) and codes.numel() > 0:
        call = Call(codes, f"the rounding of {name_of(x.dtype)} to fp8")
        results = [call.matrix(result, written=True) for result in (codes, scales)]
        call.run("quantise_blocks", call.matrix(by_rows(x)), *results)
    return codes, scales


def quantise_blocks(x: Tensor) -> tuple[Tensor, Tensor]:
    """Gives x as fp8, and a scale for each 128 of its features."""
    refuse_tangents(x)
    codes, scales = _quantise_blocks(as_rows(x))
    return codes.view(x.shape), scales.view(*x.shape[:-1], scales.shape[1])
