"""Steps that give further results: a copy, a reduction, or the scales of a result of fp8."""

import math

import torch
from torch import Tensor

from ..kernels.call import Call
from ..kernels.checks import FP8, ceil_div, name_of
from ..weights.formats import BLOCK
from .step import Place, Step


class Keep(Step):
    """The copy has the result's type, or float32 beside a result of fp8."""

    def __init__(self) -> None:
        super().__init__([], [])

    def prepare(self, place: Place) -> list[Tensor]:
        dtype = torch.float32 if place.dtype in FP8 else place.dtype
        return [place.like.new_empty(place.rows, place.columns, dtype=dtype)]

    def source(self, call: Call, outputs: list[Tensor]) -> str:
        return f"weft::keep({call.matrix(outputs[0], written=True)})"

    def apply(self, y: Tensor) -> tuple[Tensor, list[Tensor]]:
        return y, [y]


class Reduction(Step):
    may_precede_a_gate = False
    operation: str

    def __init__(self, dim: float | None = None) -> None:
        if dim not in (None, -2, -1, 0, 1):
            raise RuntimeError(f"a matrix is reduced along dimension 0 or 1, or None for both, and not {dim}")
        super().__init__([], [] if dim is None else [dim])
        self.dim = None if dim is None else int(dim) % 2

    def prepare(self, place: Place) -> list[Tensor]:
        shape = [] if self.dim is None else [place.rows if self.dim == 1 else place.columns]
        return [place.like.new_empty(shape, dtype=torch.float32)]

    def source(self, call: Call, outputs: list[Tensor]) -> str:
        results = call.pointer(outputs[0], written=True)
        if self.dim is not None:
            results += f", {call.argument(len(outputs[0]))}"
        name = {None: "reduction", 0: "column_reduction", 1: "row_reduction"}[self.dim]
        return f"weft::reduce(weft::{name}({results}, {self.operation}))"


class Sum(Reduction):
    operation = "weft::Add{}"

    def apply(self, y: Tensor) -> tuple[Tensor, list[Tensor]]:
        return y, [y.sum(self.dim)]


def largest(y: Tensor, dim: int | None, identity: float) -> Tensor:
    """As in Weft, NaN counts for nothing, and an empty matrix gives the identity."""
    lines = y.flatten() if dim is None else y.movedim(dim, -1)
    return torch.nn.functional.pad(lines.masked_fill(lines.isnan(), identity), (0, 1), value=identity).amax(-1)


class Max(Reduction):
    operation = "weft::Max{}"

    def apply(self, y: Tensor) -> tuple[Tensor, list[Tensor]]:
        return y, [largest(y, self.dim, -math.inf)]


class LargestMagnitude(Reduction):
    def __init__(self) -> None:
        super().__init__()

    def source(self, call: Call, outputs: list[Tensor]) -> str:
        return f"weft::largest_magnitude({call.pointer(outputs[0], written=True)})"

    def apply(self, y: Tensor) -> tuple[Tensor, list[Tensor]]:
        return y, [largest(y.abs(), None, 0)]


class BlockScales(Step):
    """A result of fp8 has no gradient, so this is never applied in PyTorch."""

    may_precede_a_gate = False

    def __init__(self, power_of_two: float = False) -> None:
        super().__init__([], [power_of_two])

    def prepare(self, place: Place) -> list[Tensor]:
        if place.dtype not in FP8:
            raise RuntimeError(f"BlockScales needs an out_dtype of fp8, and not {name_of(place.dtype)}")
        return [place.like.new_empty(place.rows, ceil_div(place.columns, BLOCK), dtype=torch.float32)]

    def source(self, call: Call, outputs: list[Tensor]) -> str:
        rounding = "up_to_power_of_two" if self.numbers[0] else "none"
        return f"weft::block_scales<{BLOCK}>({call.matrix(outputs[0], written=True)}, weft::ScaleRounding::{rounding})"
