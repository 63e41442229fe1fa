"""RMSNorm's two parts. Between them pass the rows' sums of squares, laid out as in weft/fusions/partial_sums.hpp."""

import torch
from torch import Tensor

from ..kernels.call import Call
from ..kernels.checks import UP_TO_FLOAT, ceil_div, expect
from .step import Place, Step

# A row starts with so many words, of which the first counts its partial sums. Rows are multiples of this too.
HEADER = 4
# The fewest columns that go into a partial sum.
SUBTILE = 8


def pitch_of(features: int) -> int:
    return HEADER + HEADER * ceil_div(features, SUBTILE * HEADER)


def sums_of(call: Call, squares: Tensor, features: int) -> str:
    extents = ", ".join(map(call.argument, (*squares.shape, features)))
    return f"binding::sums({call.pointer(squares, written=True)}, {extents})"


def squares_of(x: Tensor) -> Tensor:
    """What KeepSquares would give for a matrix that no product made."""
    expect("x", x, x.device, UP_TO_FLOAT, [None, None])
    count = torch.ones(x.shape[0], HEADER, dtype=torch.int32, device=x.device).view(torch.float32)
    filled = torch.cat([count, x.float().square().sum(1, keepdim=True)], 1)
    return torch.nn.functional.pad(filled, (0, pitch_of(x.shape[1]) - HEADER - 1))


class KeepSquares(Step):
    may_precede_a_gate = False

    def __init__(self) -> None:
        super().__init__([], [])

    def prepare(self, place: Place) -> list[Tensor]:
        self.features = place.columns
        return [place.like.new_empty(place.rows, pitch_of(place.columns), dtype=torch.float32)]

    def source(self, call: Call, outputs: list[Tensor]) -> str:
        return f"weft::keep_squares({sums_of(call, outputs[0], self.features)})"

    def apply(self, y: Tensor) -> tuple[Tensor, list[Tensor]]:
        return y, [squares_of(y)]


class RmsScales(Step):
    """The norm is over the features of this product's x."""

    def __init__(self, squares: Tensor, eps: float) -> None:
        super().__init__([squares], [eps])

    def prepare(self, place: Place) -> list[Tensor]:
        self.features = place.like.shape[1]
        shape = [place.rows, pitch_of(self.features)]
        expect("the tensor of squares", self.tensors[0], place.like.device, [torch.float32], shape)
        return []

    def source(self, call: Call, outputs: list[Tensor]) -> str:
        sums = sums_of(call, self.tensors[0], self.features)
        return f"weft::rms_scales({sums}, static_cast<float>({call.argument(self.numbers[0])}))"

    def apply(self, y: Tensor) -> tuple[Tensor, list[Tensor]]:
        count, sums = self.tensors[0].detach()[:, :1].view(torch.int32), self.tensors[0][:, HEADER:]
        total = sums.where(torch.arange(sums.shape[1], device=y.device) < count, 0).sum(1, keepdim=True)
        return y * torch.rsqrt(total / self.features + self.numbers[0]), []
