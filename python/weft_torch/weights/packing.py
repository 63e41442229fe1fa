"""Rounds a weight to codes and scales, packs those, and unpacks them again."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..kernels.call import Call
from ..kernels.checks import FLOATS, ceil_div, expect
from .formats import GROUP_SIZE, REORDERED, STRIP, Format, QuantisedWeight, format_of, view_of

LARGEST_CODE = {"int4": 7, "int8": 127, "e4m3": 448}


class Unpacked(NamedTuple):
    """The codes are N x K, the scales and zero points N x groups, and the global scales N x 1."""

    codes: Tensor
    scales: Tensor
    zero_points: Tensor | None = None
    global_scales: Tensor | None = None

    def view(self, call: Call, form: Format, *, written: bool = False) -> str:
        matrices = [call.matrix(tensor.mT, written=written, by_columns=True) for tensor in self if tensor is not None]
        return f"weft::quantised<{form.quantisation}>({', '.join(matrices)})"


def in_groups(matrix: Tensor, group_size: int) -> Tensor:
    """As floats, with a last dimension for the group. A partial group is filled with zeros."""
    if group_size == 0:
        return matrix.float()[..., None, :]
    excess = -matrix.shape[-1] % group_size
    padded = torch.nn.functional.pad(matrix.float(), (0, excess)) if excess else matrix.float()
    return padded.unflatten(-1, (-1, group_size))


@torch.no_grad()
def quantise(weight: Tensor, kind: str = "int4", group_size: int = GROUP_SIZE) -> tuple[Tensor, Tensor]:
    """Rounds each group to the nearest codes of a symmetric range. Gives codes of the weight's shape, and scales."""
    if kind not in LARGEST_CODE:
        raise RuntimeError(f"quantise rounds to int4, int8 or e4m3, and not to {kind!r}")
    expect("the weight", weight, weight.device, FLOATS, [None, None])
    form = Format(weight.dtype, kind, group_size)
    largest = LARGEST_CODE[kind]
    groups = in_groups(weight, group_size)
    scales = (groups.abs().amax(dim=2) / largest).clamp(min=torch.finfo(weight.dtype).tiny).to(weight.dtype)
    codes = (groups / scales[..., None]).clamp(-largest, largest).flatten(1)[:, : weight.shape[1]]
    return (codes if kind == "e4m3" else codes.round()).to(form.code_type), scales


def run_pack(call: Call, tensors: str) -> QuantisedWeight:
    record, fault = torch.zeros(6, dtype=torch.int64, device="cpu"), call.result.new_zeros(1, dtype=torch.int64)
    packed = call.run("pack", tensors, call.pointer(record, written=True), call.argument(fault))
    call.raise_fault(fault)
    return QuantisedWeight(fault.new_empty(0, dtype=torch.uint8) if packed is None else packed, record.tolist())


def pack(
    codes: Tensor,
    scales: Tensor,
    zero_points: Tensor | None = None,
    global_scales: Tensor | None = None,
    *,
    kind: str,
    group_size: int = GROUP_SIZE,
) -> QuantisedWeight:
    """An element of the weight is (code - zero point) * scale * global scale. It waits for the device."""
    form = Format(scales.dtype, kind, group_size, zero_points is not None)
    if form.has_global_scales != (global_scales is not None):
        raise RuntimeError("give global scales if the scales are float8_e4m3fn, and only then")
    expect("codes", codes, codes.device, [form.code_type], [None, None])
    n, k = codes.shape
    expect("scales", scales, codes.device, [form.scales], [n, form.groups(k)])
    expect("zero_points", zero_points, codes.device, [form.code_type], [n, form.groups(k)])
    expect("global_scales", global_scales, codes.device, [torch.float32], [n, 1])
    call = Call(codes, f"the packing of {kind}")
    return run_pack(call, Unpacked(codes, scales.detach(), zero_points, global_scales).view(call, form))


def pack_int4(
    codes: Tensor, scales: Tensor, zero_points: Tensor | None = None, *, group_size: int = GROUP_SIZE
) -> QuantisedWeight:
    return pack(codes, scales, zero_points, kind="int4", group_size=group_size)


def stack(experts: list[QuantisedWeight]) -> QuantisedWeight:
    if not experts or any(expert.record != experts[0].record for expert in experts):
        raise RuntimeError("stack takes one or more weights of the same format and extents")
    return QuantisedWeight(torch.stack([expert.packed for expert in experts]), experts[0].record)


def unpack(weight: QuantisedWeight) -> Unpacked:
    """Gives what `pack` takes."""
    form = format_of(weight.record)
    if form.reordered:
        raise RuntimeError("a weight with desc_act cannot be unpacked, but it can be dequantised")
    expect("the packed weight", weight.packed, weight.packed.device, [torch.uint8], [None])
    k, n = weight.record[4:]
    empty = weight.packed.new_empty
    tensors = Unpacked(
        empty(n, k, dtype=form.code_type),
        empty(n, form.groups(k), dtype=form.scales),
        empty(n, form.groups(k), dtype=form.code_type) if form.zero_points else None,
        empty(n, 1, dtype=torch.float32) if form.has_global_scales else None,
    )
    call = Call(weight.packed, f"the unpacking of {form.codes}")
    call.run("unpack", view_of(call, weight), tensors.view(call, form, written=True))
    return tensors


def values_of(weight: QuantisedWeight) -> Tensor:
    """One matrix as N x K floats."""
    form = format_of(weight.record)
    version, family, element, group_size, k, n = weight.record
    if form.reordered:
        # Its last strip says which input each packed one is.
        strips = weight.packed.view(ceil_div(n, STRIP) + 1, -1)
        values = values_of(QuantisedWeight(weight.packed, [version, family, element - REORDERED, group_size, k, n]))
        return torch.empty_like(values).index_copy_(1, strips[-1, : 4 * k].view(torch.int32).long(), values)
    codes, scales, zero_points, global_scales = unpack(weight)
    if form.codes == "e2m1":
        # As the high bits of an e4m3, these are 64 times too small.
        codes = ((codes & 8) << 4 | (codes & 7) << 2).view(torch.float8_e4m3fn).float() * 64
    groups = in_groups(codes, group_size)
    if zero_points is not None:
        groups -= zero_points.float()[..., None]
    groups *= scales.float()[..., None]
    if global_scales is not None:
        groups *= global_scales[..., None]
    return groups.flatten(1)[:, :k]
