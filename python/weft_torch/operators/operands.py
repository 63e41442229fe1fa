"""A weight as operators take it: its tensors, and a record that is empty unless it is quantised."""

from typing import TypeAlias

import torch
from torch import Tensor

from ..kernels.call import Call, is_only_traced
from ..kernels.checks import FLOATS, FP8, HALVES, expect
from ..weights.formats import STRIP, QuantisedWeight, format_of, joined_record, view_of
from ..weights.packing import values_of
from .registry import autocast, operator

Weight: TypeAlias = Tensor | QuantisedWeight


def parts_of(weight: Weight) -> tuple[Tensor, list[int]]:
    if isinstance(weight, QuantisedWeight):
        if len(weight.record) != 6:
            raise RuntimeError(f"{weight.record} is not the record of a packed weight")
        return weight.packed, list(weight.record)
    if not isinstance(weight, Tensor):
        raise RuntimeError(
            f"a weight is a tensor, or the QuantisedWeight that `pack` gives, and not a {type(weight).__name__}"
        )
    return autocast(weight), []


def joined_parts(weight: Weight | list[Weight]) -> tuple[list[Tensor], list[int]]:
    """The same for a list of weights, which stands for one with all their outputs."""
    parts = [parts_of(one) for one in (weight if isinstance(weight, list) else [weight])]
    tensors, records = [tensor for tensor, _ in parts], [record for _, record in parts]
    if not parts or any(len(record) != len(records[0]) for record in records):
        raise RuntimeError("a list of weights has one or more, of which all or none are quantised")
    return tensors, joined_record(records) if records[0] else []


def gates_whole_strips(record: list[int]) -> bool:
    """Weft has no gate for a quantised weight whose halves share a strip."""
    return not record or record[5] % (2 * STRIP) == 0


def are_neighbours(tensors: list[Tensor]) -> bool:
    end = tensors[0].storage_offset()
    for tensor in tensors:
        shared = tensor.untyped_storage() is tensors[0].untyped_storage()
        if not (shared and tensor.is_contiguous() and tensor.storage_offset() == end):
            return False
        end += tensor.numel()
    return True


def joined(tensors: list[Tensor]) -> Tensor:
    """Their concatenation. It is a view if they follow one another in memory."""
    first = tensors[0]
    if len(tensors) == 1:
        return first
    if not are_neighbours(tensors):
        return torch.cat(tensors)
    return first.as_strided((sum(map(len, tensors)), *first.shape[1:]), (*first.shape[1:], 1))


def check_weight(name: str, weight: Tensor, record: list[int], x: Tensor, batch: list[int | None]) -> tuple[int, int]:
    """Gives its N and K. `batch` has the extents that come before those."""
    if record:
        form = format_of(record)
        takes_fp8 = form.codes in ("int4", "e2m1") and not form.reordered and not form.has_global_scales
        expect("beside this quantised weight, x", x, x.device, [*HALVES, *FP8] if takes_fp8 else HALVES, x.shape)
        expect(name, weight, x.device, [torch.uint8], [*batch, None])
        return record[5], record[4]
    expect(name, weight, x.device, FP8 if x.dtype in FP8 else [x.dtype], [*batch, None, None])
    return weight.shape[-2], weight.shape[-1]


def check_features(x: Tensor, k: int) -> None:
    if x.shape[-1] != k:
        raise RuntimeError(f"x has {x.shape[-1]} features, but the weight takes {k}")


def b_of(call: Call, weight: Tensor, record: list[int]) -> str:
    """Adds a weight of N x K to a call, as its B."""
    return view_of(call, QuantisedWeight(weight, record)) if record else call.matrix(weight.mT, by_columns=True)


@operator
def _dequantise(packed: list[Tensor], record: list[int], dtype: torch.dtype) -> Tensor:
    result = packed[0].new_empty(*packed[0].shape[:-1], record[5], record[4], dtype=dtype)
    expect("the result", result, result.device, FLOATS, result.shape)
    if not is_only_traced(result) and result.numel() > 0:
        whole = joined(packed)
        for values, matrix in zip(result.view(-1, *result.shape[-2:]), whole.reshape(-1, whole.shape[-1]), strict=True):
            values.copy_(values_of(QuantisedWeight(matrix, record)))
    return result


def dequantise(weight: QuantisedWeight, dtype: torch.dtype = torch.float32) -> Tensor:
    """The values that a packed weight stands for: N x K, or that for each expert."""
    packed, record = parts_of(weight)
    return _dequantise([packed], record, dtype)
