"""Linear layers that take the same input, run as one product. Each keeps its own parameters and their names."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from ..operators.linear import linear
from ..operators.operands import are_neighbours
from ..weights.formats import can_join
from .linear import Linear, QuantisedLinear


def is_plain(layer: nn.Module) -> bool:
    """Whether calling it does nothing but its product."""
    hooked = layer._forward_pre_hooks or layer._forward_hooks or layer._backward_hooks or layer._backward_pre_hooks
    if type(layer) not in (Linear, QuantisedLinear) or hooked or "forward" in layer.__dict__:
        return False
    return not hasattr(layer.weight, "device_mesh")


class Joint(nn.Module):
    """It keeps the layers' weights side by side in memory. They are not its children, but those of its parent."""

    def __init__(self, *layers: Linear) -> None:
        super().__init__()
        self.layers = layers
        for layer in layers:
            layer.is_joined = True
        self.bring_together()

    def applies(self) -> bool:
        first = self.layers[0]
        for layer in self.layers:
            if not is_plain(layer) or type(layer) is not type(first) or (layer.bias is None) != (first.bias is None):
                return False
            if layer.weight.dtype != first.weight.dtype or layer.weight.device != first.weight.device:
                return False
        return type(first) is Linear or can_join([layer.fields for layer in self.layers])

    def bring_together(self) -> None:
        weights = [layer.weight for layer in self.layers]
        if self.applies() and all(type(weight) is nn.Parameter for weight in weights) and not are_neighbours(weights):
            whole = torch.cat([weight.detach() for weight in weights])
            for weight, part in zip(weights, whole.split(list(map(len, weights))), strict=True):
                weight.data = part

    def forward(self, x: Tensor, activation: str = "none") -> Tensor:
        first = self.layers[0]
        bias = None if first.bias is None else torch.cat([layer.bias for layer in self.layers])
        weights = [layer.operand for layer in self.layers]
        return linear(x, weights, bias, activation, batch_invariant=first.batch_invariant)

    def extra_repr(self) -> str:
        return " + ".join(str(layer.out_features) for layer in self.layers)

    # A move, a copy or a load may give each weight memory of its own. The layers have had their turn by then.
    def _apply(self, function: Callable[[Tensor], Tensor], recurse: bool = True) -> "Joint":
        self.bring_together()
        return self

    def _load_from_state_dict(self, *args: object) -> None:
        self.bring_together()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.bring_together()


class GatedMlp(nn.Module):
    """down_proj(silu(gate_proj(x)) * up_proj(x)). The gate is part of the first product, unless a layer is wrapped."""

    def __init__(self, gate_proj: Linear, up_proj: Linear, down_proj: nn.Module) -> None:
        super().__init__()
        self.gate_proj, self.up_proj, self.down_proj = gate_proj, up_proj, down_proj
        self.joint = Joint(gate_proj, up_proj)

    def forward(self, x: Tensor) -> Tensor:
        gate, up = self.joint.layers
        if gate is self.gate_proj and up is self.up_proj and self.joint.applies():
            return self.down_proj(self.joint(x, "swiglu"))
        return self.down_proj(nn.functional.silu(self.gate_proj(x)) * self.up_proj(x))
