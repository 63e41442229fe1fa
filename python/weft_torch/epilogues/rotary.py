"""Rotary position embedding."""

import torch
from torch import Tensor

from ..kernels.call import Call, by_rows
from ..kernels.checks import UP_TO_FLOAT, expect
from .step import Place, Step

HEAD_SIZES = (2, 4, 8, 16, 32, 64, 128, 256)


class Rotary(Step):
    may_precede_a_gate = False

    def __init__(self, cosines: Tensor, sines: Tensor, columns: float, adjacent: float = False) -> None:
        super().__init__([cosines, sines], [columns, adjacent])
        self.columns, self.adjacent = int(columns), bool(adjacent)

    def prepare(self, place: Place) -> list[Tensor]:
        cosines, sines = self.tensors
        expect("the table of cosines", cosines, place.like.device, UP_TO_FLOAT, [place.rows, None])
        expect("the table of sines", sines, place.like.device, [cosines.dtype], cosines.shape)
        head = 2 * cosines.shape[1]
        if head not in HEAD_SIZES:
            raise RuntimeError(f"Rotary's tables are for heads of {head}, but a head is a power of two up to 256")
        if not 0 <= self.columns <= place.columns or self.columns % head != 0:
            raise RuntimeError(f"Rotary turns whole heads of {head} among {place.columns} columns, not {self.columns}")
        return []

    def source(self, call: Call, outputs: list[Tensor]) -> str:
        cosines, sines = (call.matrix(by_rows(table)) for table in self.tensors)
        form = f"{2 * int(self.tensors[0].shape[1])}, weft::Pairing::{'adjacent' if self.adjacent else 'halves'}"
        return f"weft::rotary<{form}>({cosines}, {sines}, {call.argument(self.columns)})"

    def apply(self, y: Tensor) -> tuple[Tensor, list[Tensor]]:
        cosines, sines = (table[:, None] for table in self.tensors)
        half = cosines.shape[2]
        pair, dim = ((half, 2), 3) if self.adjacent else ((2, half), 2)
        first, second = y[:, : self.columns].unflatten(1, (self.columns // (2 * half), *pair)).unbind(dim)
        turned = torch.stack([first * cosines - second * sines, second * cosines + first * sines], dim)
        return torch.cat([turned.flatten(1), y[:, self.columns :]], 1), []
