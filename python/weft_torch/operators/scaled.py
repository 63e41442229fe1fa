"""Products whose activations have 8 bits. They are for inference, and their backward pass raises."""

import torch
from torch import Tensor
from typing_extensions import Unpack

from ..epilogues import Bias, ColumnScales, RowScales
from ..epilogues.step import Step
from ..kernels.call import Call, by_rows, is_only_traced
from ..kernels.checks import FP8, UP_TO_FLOAT, ceil_div, expect, name_of
from ..kernels.options import Options
from ..weights.formats import BLOCK
from .fused import fused_linear
from .gemm import check_weights
from .linear import as_rows
from .operands import Weight, joined_parts
from .registry import operator, refuse_tangents


def scales_of(name: str, scales: Tensor, x: Tensor, rows: int) -> Tensor:
    single = scales.numel() == 1
    expect(name, scales, x.device, [torch.float32], scales.shape if single else [rows, 1])
    return scales.reshape(() if single else rows)


def scaled_linear(
    x: Tensor,
    x_scales: Tensor,
    weight: Weight | list[Weight],
    weight_scales: Tensor | None = None,
    bias: Tensor | None = None,
    activation: str = "none",
    *,
    out_dtype: torch.dtype = torch.bfloat16,
    **options: Unpack[Options],
) -> Tensor:
    """`linear` for fp8 or int8. The scales are one float, or one for each row, or one for each block on both sides."""
    rows, (tensors, record) = as_rows(x), joined_parts(weight)
    expect("x", rows, x.device, [*FP8, torch.int8], rows.shape)
    n, k = check_weights(rows, tensors, record, True), rows.shape[1]
    if not isinstance(x_scales, Tensor) or not isinstance(weight_scales, Tensor | None):
        raise RuntimeError("scales are tensors of float32, and not numbers")
    if (weight_scales is None) != bool(record):
        raise RuntimeError("a weight needs weight_scales, unless it is a QuantisedWeight, which has its own")
    x_scales = as_rows(x_scales) if x_scales.ndim == x.ndim else x_scales
    # With one block, scales for rows or for the whole weight mean the same.
    if weight_scales is None:
        blocks: tuple[Tensor, ...] = (x_scales,)
        in_blocks = x_scales.ndim == 2 and x_scales.shape[1] > 1
    else:
        blocks = (x_scales, weight_scales)
        in_blocks = weight_scales.shape == (ceil_div(n, BLOCK), ceil_div(k, BLOCK)) and weight_scales.numel() > 1
    steps: list[Step] = [] if in_blocks else [RowScales(scales_of("x_scales", x_scales, x, rows.shape[0]))]
    if not in_blocks and weight_scales is not None:
        steps.append(ColumnScales(scales_of("weight_scales", weight_scales, x, n)))
    if bias is not None:
        steps.append(Bias(bias))
    given = blocks if in_blocks else ()
    (y,) = fused_linear(rows, weight, *steps, activation, out_dtype=out_dtype, block_scales=given, **options)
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
