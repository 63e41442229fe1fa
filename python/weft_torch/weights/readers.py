"""Packs a layer's tensors as published checkpoints store them. docs/checkpoints.md has their shapes."""

import torch
from torch import Tensor

from ..kernels.call import Call
from ..kernels.checks import UP_TO_FLOAT, ceil_div, expect
from .formats import BLOCK, GROUP_SIZE, Format, QuantisedWeight
from .packing import run_pack

WORDS = [torch.int32]


def integer_format(scales: Tensor, bits: int, group_size: int, zero_points: bool, g_idx: Tensor | None) -> Format:
    if bits not in (4, 8):
        raise RuntimeError(f"Weft reads integer codes of 4 or 8 bits, and these have {bits!r}")
    reordered = False
    if g_idx is not None and group_size > 0:
        reordered = bool((g_idx != torch.arange(len(g_idx), device=g_idx.device) // group_size).any())
    return Format(scales.dtype, f"int{bits}", group_size, zero_points, reordered)


def read(reader: str, tensors: list[Tensor | None], k: int, n: int, *more: str) -> QuantisedWeight:
    call = Call(tensors[0], f"the reader {reader.partition('<')[0]}")
    operands = [*map(call.pointer, tensors), call.argument(k), call.argument(n), *more]
    return run_pack(call, f"weft::{reader}({', '.join(operands)})")


def pack_gptq(
    qweight: Tensor,
    qzeros: Tensor,
    scales: Tensor,
    g_idx: Tensor | None = None,
    *,
    bits: int = 4,
    group_size: int = GROUP_SIZE,
    symmetric: bool = False,
    v2: bool = False,
) -> QuantisedWeight:
    device = qweight.device
    expect("qweight", qweight, device, WORDS, [None, None])
    expect("g_idx", g_idx, device, WORDS, [None])
    form = integer_format(scales, bits, group_size, not symmetric, g_idx)
    k, n = len(qweight) * 32 // bits if g_idx is None else len(g_idx), qweight.shape[1]
    expect("qweight", qweight, device, WORDS, [ceil_div(k * bits, 32), n])
    expect("qzeros", qzeros, device, WORDS, [form.groups(k), ceil_div(n * bits, 32)])
    expect("scales", scales, device, UP_TO_FLOAT, [form.groups(k), n])
    config = "{.v2 = true}" if v2 else "{}"
    return read(f"gptq<{form.quantisation}>", [qweight, qzeros, scales, g_idx], k, n, config)


def pack_awq(qweight: Tensor, qzeros: Tensor, scales: Tensor, *, group_size: int = GROUP_SIZE) -> QuantisedWeight:
    device = qweight.device
    form = integer_format(scales, 4, group_size, True, None)
    expect("qweight", qweight, device, WORDS, [None, None])
    k, words = qweight.shape
    expect("qzeros", qzeros, device, WORDS, [form.groups(k), words])
    expect("scales", scales, device, UP_TO_FLOAT, [form.groups(k), 8 * words])
    return read(f"awq<{form.quantisation}>", [qweight, qzeros, scales], k, 8 * words)


def pack_compressed_tensors(
    weight_packed: Tensor,
    weight_scale: Tensor,
    weight_zero_point: Tensor | None = None,
    weight_g_idx: Tensor | None = None,
    *,
    in_features: int,
    bits: int = 4,
    group_size: int = GROUP_SIZE,
) -> QuantisedWeight:
    device, k, n = weight_packed.device, in_features, len(weight_packed)
    expect("weight_g_idx", weight_g_idx, device, WORDS, [k])
    form = integer_format(weight_scale, bits, group_size, weight_zero_point is not None, weight_g_idx)
    expect("weight_packed", weight_packed, device, WORDS, [n, ceil_div(k * bits, 32)])
    expect("weight_scale", weight_scale, device, UP_TO_FLOAT, [n, form.groups(k)])
    expect("weight_zero_point", weight_zero_point, device, WORDS, [ceil_div(n * bits, 32), form.groups(k)])
    tensors = [weight_packed, weight_scale, weight_zero_point, weight_g_idx]
    return read(f"compressed_tensors<{form.quantisation}>", tensors, k, n)


def fp4_extents(codes: Tensor, scales: Tensor, scale_type: torch.dtype, group_size: int) -> tuple[int, int]:
    expect("the codes", codes, codes.device, [torch.uint8], [None, None])
    k, n = 2 * codes.shape[1], len(codes)
    expect("the scales", scales, codes.device, [scale_type, torch.uint8], [n, ceil_div(k, group_size)])
    return k, n


def pack_mxfp4(blocks: Tensor, scales: Tensor) -> QuantisedWeight:
    """`blocks` is N x K / 2, or N x K / 32 x 16 as gpt-oss has it."""
    codes = blocks.flatten(1) if blocks.ndim == 3 else blocks
    return read("mxfp4", [codes, scales], *fp4_extents(codes, scales, torch.float8_e8m0fnu, 32))


def pack_nvfp4(weight: Tensor, weight_scale: Tensor, global_scale: Tensor, *, divides: bool) -> QuantisedWeight:
    """The global scale of compressed-tensors divides, and that of ModelOpt and torchao multiplies."""
    k, n = fp4_extents(weight, weight_scale, torch.float8_e4m3fn, 16)
    expect("global_scale", global_scale.flatten(), weight.device, [torch.float32], [1])
    call = Call(weight, "the reader nvfp4")
    factor = f"weft::{'divided' if divides else 'multiplied'}_by({call.pointer(global_scale)})"
    operands = [call.pointer(weight), call.pointer(weight_scale), factor, call.argument(k), call.argument(n)]
    return run_pack(call, f"weft::nvfp4({', '.join(operands)})")


def pack_block_fp8(weight: Tensor, weight_scale_inv: Tensor) -> QuantisedWeight:
    expect("weight", weight, weight.device, [torch.float8_e4m3fn], [None, None])
    n, k = weight.shape
    expect("weight_scale_inv", weight_scale_inv, weight.device, UP_TO_FLOAT, [ceil_div(n, BLOCK), ceil_div(k, BLOCK)])
    return read("block_fp8", [weight, weight_scale_inv], k, n)
