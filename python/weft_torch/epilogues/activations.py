"""Each activation twice: as Weft's epilogue, and in PyTorch for the passes that need its gradient."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional


class Activation(NamedTuple):
    epilogue: str
    function: Callable[[Tensor], Tensor]
    gated: bool = False

    def outputs(self, n: int) -> int:
        if self.gated and n % 2 != 0:
            raise RuntimeError(f"a gate takes a weight with an even number of outputs, but this one has {n}")
        return n // 2 if self.gated else n


def swiglu(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, -1)
    return functional.silu(gate) * up


def clamped_swiglu(x: Tensor) -> Tensor:
    gate, up = x[..., ::2].clamp(max=7), x[..., 1::2].clamp(-7, 7)
    return gate * torch.sigmoid(1.702 * gate) * (up + 1)


ACTIVATIONS = {
    "none": Activation("", lambda x: x),
    "relu": Activation("weft::Relu{}", functional.relu),
    "gelu": Activation("weft::Gelu{}", lambda x: functional.gelu(x, approximate="tanh")),
    "exact_gelu": Activation("weft::ExactGelu{}", functional.gelu),
    "silu": Activation("weft::Silu{}", functional.silu),
    "swiglu": Activation("weft::swiglu()", swiglu, gated=True),
    "clamped_swiglu": Activation("weft::interleaved(weft::gated(weft::ClampedSwiglu{}))", clamped_swiglu, gated=True),
}


def activation_named(name: str) -> Activation:
    if name not in ACTIVATIONS:
        raise RuntimeError(f"the activation is one of {', '.join(ACTIVATIONS)}, and not {name}")
    return ACTIVATIONS[name]


def chain(*steps: str | None) -> str:
    given = [step for step in steps if step] or ["weft::Identity{}"]
    return given[0] if len(given) == 1 else f"weft::chain({', '.join(given)})"
