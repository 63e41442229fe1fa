"""Weft's linear layers for inference, in bfloat16 or float16. They have no gradients.

An activation is "none", "relu", "gelu" (the tanh form), "silu" or "swiglu". Under "swiglu" the weight's rows are the
gate's and then those of "up", and the result has half as many features.
"""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

torch.ops.load_library(str(next(Path(__file__).parent.glob("_operators*.so"))))

GROUP_SIZE = 128


class Int4Weight(NamedTuple):
    """Store both. The record lets a later release check that it can read the bytes."""

    packed: Tensor
    record: list[int]


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, activation: str = "none") -> Tensor:
    return torch.ops.weft.linear(x, weight, bias, activation)


def int4_linear(x: Tensor, weight: Int4Weight, bias: Tensor | None = None, activation: str = "none") -> Tensor:
    return torch.ops.weft.int4_linear(x, weight.packed, weight.record, bias, activation)


def quantise(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Rounds to the nearest of 15 steps in each group. Gives int8 codes of the weight's shape, and their scales."""
    rows, features = weight.shape
    groups = torch.nn.functional.pad(weight.float(), (0, -features % GROUP_SIZE)).reshape(rows, -1, GROUP_SIZE)
    scales = (groups.abs().amax(dim=2) / 7).clamp(min=torch.finfo(weight.dtype).tiny).to(weight.dtype)
    codes = (groups / scales[..., None]).round().clamp(-8, 7).to(torch.int8)
    return codes.flatten(1)[:, :features], scales


def pack_int4(codes: Tensor, scales: Tensor) -> Int4Weight:
    return Int4Weight(*torch.ops.weft.pack_int4(codes, scales))


# torch.compile learns the results' shapes from these.
def _result(x: Tensor, rows: int, activation: str) -> Tensor:
    return x.new_empty((*x.shape[:-1], rows // 2 if activation == "swiglu" else rows))


torch.library.register_fake("weft::linear", lambda x, weight, bias, activation: _result(x, weight.shape[0], activation))
torch.library.register_fake(
    "weft::int4_linear", lambda x, packed, record, bias, activation: _result(x, record[5], activation)
)
