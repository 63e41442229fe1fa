"""Weft's linear layers for inference, in bfloat16 or float16. They have no gradients, and backward raises.

An activation is "none", "relu", "gelu" (the tanh form), "silu" or "swiglu". Under "swiglu" the weight's rows are the
gate's and then those of "up", and the result has half as many features.
"""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

torch.ops.load_library(str(next(Path(__file__).parent.glob("_operators*.so"))))

GROUP_SIZE = 128


class Int4Weight(NamedTuple):
    """Store both. The record lets a later release check that it can read the bytes."""

    packed: Tensor
    record: list[int]


@torch.library.custom_op("weft::no_gradient", mutates_args=())  # type: ignore[untyped-decorator]
def _no_gradient(gradient: Tensor, sizes: list[int]) -> Tensor:
    raise RuntimeError("weft_torch has no gradients: call it under torch.no_grad(), or train with torch.nn.Linear")


_no_gradient.register_fake(lambda gradient, sizes: gradient.new_empty(sizes))


class _WithoutGradient(torch.autograd.Function):  # type: ignore[misc]
    """Its backward raises when it runs, and not when torch.compile traces it, which happens for any forward pass."""

    @staticmethod
    def forward(
        ctx: Any,  # noqa: ANN401
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        record: list[int] | None,
        activation: str,
    ) -> Tensor:
        ctx.sizes = [None if tensor is None else list(tensor.shape) for tensor in (x, weight, bias)]
        return _multiply(x, weight, bias, record, activation)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # noqa: ANN401
        wanted = zip(ctx.needs_input_grad, [*ctx.sizes, None, None], strict=True)
        return tuple(_no_gradient(gradient, sizes) if needed else None for needed, sizes in wanted)


def _multiply(x: Tensor, weight: Tensor, bias: Tensor | None, record: list[int] | None, activation: str) -> Tensor:
    if record is None:
        return torch.ops.weft.linear(x, weight, bias, activation)
    return torch.ops.weft.int4_linear(x, weight, record, bias, activation)


def _apply(x: Tensor, weight: Tensor, bias: Tensor | None, record: list[int] | None, activation: str) -> Tensor:
    tracked = torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in (x, weight, bias))
    return (_WithoutGradient.apply if tracked else _multiply)(x, weight, bias, record, activation)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, activation: str = "none") -> Tensor:
    return _apply(x, weight, bias, None, activation)


def int4_linear(x: Tensor, weight: Int4Weight, bias: Tensor | None = None, activation: str = "none") -> Tensor:
    return _apply(x, weight.packed, bias, weight.record, activation)


def quantise(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Rounds to the nearest of 15 steps in each group. Gives int8 codes of the weight's shape, and their scales."""
    rows, features = weight.shape
    groups = torch.nn.functional.pad(weight.float(), (0, -features % GROUP_SIZE)).reshape(rows, -1, GROUP_SIZE)
    scales = (groups.abs().amax(dim=2) / 7).clamp(min=torch.finfo(weight.dtype).tiny).to(weight.dtype)
    codes = (groups / scales[..., None]).round().clamp(-8, 7).to(torch.int8)
    return codes.flatten(1)[:, :features], scales


def pack_int4(codes: Tensor, scales: Tensor) -> Int4Weight:
    """A code outside -8 to 7 makes its output feature NaN."""
    return Int4Weight(*torch.ops.weft.pack_int4(codes, scales))


# torch.compile learns the results' shapes from these.
def _result(x: Tensor, rows: int, activation: str) -> Tensor:
    return x.new_empty((*x.shape[:-1], rows // 2 if activation == "swiglu" else rows))


torch.library.register_fake("weft::linear", lambda x, weight, bias, activation: _result(x, weight.shape[0], activation))
torch.library.register_fake(
    "weft::int4_linear", lambda x, packed, record, bias, activation: _result(x, record[5], activation)
)
