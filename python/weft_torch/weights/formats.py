"""A packed weight, and what its record says. docs/formats.md defines both."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ..kernels.call import ELEMENTS, Call, aligned
from ..kernels.checks import UP_TO_FLOAT, ceil_div, name_of

STRIP = 16
GROUP_SIZE = 128
# The side of a block of fp8 that shares a scale.
BLOCK = 128

# The parts of a record's `element`.
SCALES = {1: torch.bfloat16, 2: torch.float16, 3: torch.float32, 5: torch.float8_e4m3fn, 9: torch.float8_e8m0fnu}
CODES = {1: "int4", 2: "int8", 3: "e4m3", 4: "e2m1"}
ZERO_POINTS = 1 << 16
REORDERED = 1 << 17


class QuantisedWeight(NamedTuple):
    """Store both. The bytes are a vector, or have a row for each expert. The record ends with K and N."""

    packed: Tensor
    record: list[int]


@dataclass(frozen=True)
class Format:
    """A weft::Quantisation, with the type of its scales."""

    scales: torch.dtype
    codes: str
    group_size: int
    zero_points: bool = False
    reordered: bool = False

    def __post_init__(self) -> None:
        if self.codes not in CODES.values():
            raise RuntimeError(f"the codes are int4, int8, e4m3 or e2m1, and not {self.codes!r}")
        if self.scales not in (SCALES.values() if self.codes == "e2m1" else UP_TO_FLOAT):
            raise RuntimeError(f"{self.codes} codes cannot have scales of {name_of(self.scales)}")
        sizes = (0, 32, 64, 128) if self.scales in UP_TO_FLOAT else (16, 32)
        if self.group_size not in sizes:
            raise RuntimeError(f"the group size must be one of {sizes}, but is {self.group_size!r}")
        if self.zero_points and self.codes == "e2m1":
            raise RuntimeError("e2m1 codes have no zero points")

    @property
    def quantisation(self) -> str:
        members = f"{self.group_size:.0f}, {self.zero_points:d} != 0, {self.reordered:d} != 0"
        return f"weft::Quantisation{{weft::Codes::{self.codes}, {members}}}"

    @property
    def code_type(self) -> torch.dtype:
        return {"e4m3": torch.float8_e4m3fn, "e2m1": torch.uint8}.get(self.codes, torch.int8)

    @property
    def has_global_scales(self) -> bool:
        return bool(self.scales == torch.float8_e4m3fn)

    def groups(self, k: int) -> int:
        return ceil_div(k, self.group_size) if self.group_size else 1


def format_of(record: Sequence[int]) -> Format:
    if len(record) != 6 or not all(0 <= field < 2**32 for field in record[:4]):
        raise RuntimeError(f"{list(record)} is not the record of a packed weight")
    element = record[2]
    scales, codes = SCALES.get(element & 255), CODES.get(element >> 8 & 255)
    if scales is None or codes is None:
        raise RuntimeError(f"the record's element is {element}, which this release does not know")
    return Format(scales, codes, record[3], bool(element & ZERO_POINTS), bool(element & REORDERED))


def can_join(records: Sequence[list[int]]) -> bool:
    """Whether these weights' bytes, one after another, are the packed weight of all their outputs."""
    first = records[0]
    return first[2] < REORDERED and all(one[:5] == first[:5] and one[5] % STRIP == 0 for one in records)


def joined_record(records: Sequence[list[int]]) -> list[int]:
    if len(records) > 1 and not can_join(records):
        raise RuntimeError(
            f"quantised weights join only if they have one format and K, multiples of {STRIP} outputs, and no desc_act"
        )
    return [*records[0][:5], sum([record[5] for record in records])]


def view_of(call: Call, weight: QuantisedWeight) -> str:
    """Adds a packed B, or a batch of them, to a call."""
    form = format_of(weight.record)
    fields = ", ".join(map(call.argument, weight.record))
    data = aligned(weight.packed)
    packed = f"binding::bytes({call.argument(data)}, {call.argument(data.numel())})"
    view = f"binding::open_packed<{ELEMENTS[form.scales]}, {form.quantisation}>({packed}, {{{fields}}})"
    return view if data.ndim == 1 else f"weft::batched({view}, {', '.join(map(call.argument, data.shape))})"
