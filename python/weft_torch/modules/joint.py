"""Linear layers that take the same input, run as one product. Each keeps its own parameters and their names."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from ..kernels.checks import HALVES
from ..operators.gated_mlp import _gated_mlp
from ..operators.linear import as_rows, linear
from ..operators.operands import are_neighbours
from ..operators.registry import autocast, needs_gradient, refuse_tangents
from ..weights.formats import can_join
from .linear import Linear, QuantisedLinear
from .patches import is_bare, is_original, is_silu


def is_plain(layer: nn.Module) -> bool:
    """Whether calling it does nothing but its product."""
    if type(layer) not in (Linear, QuantisedLinear) or not is_bare(layer):
        return False
    return not hasattr(layer.weight, "device_mesh")


def joined_bias(layers: tuple[Linear, ...]) -> Tensor | None:
    """All of them have a bias, or none has."""
    first = layers[0].bias
    return first if first is None or len(layers) == 1 else torch.cat([layer.bias for layer in layers])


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

    def applies_to(self, layers: tuple[nn.Module, ...]) -> bool:
        """Its parent may have been given other layers since, such as adapters."""
        return all(given is own for given, own in zip(layers, self.layers, strict=True)) and self.applies()

    def bring_together(self) -> None:
        weights = [layer.weight for layer in self.layers]
        if self.applies() and all(type(weight) is nn.Parameter for weight in weights) and not are_neighbours(weights):
            whole = torch.cat([weight.detach() for weight in weights])
            for weight, part in zip(weights, whole.split(list(map(len, weights))), strict=True):
                weight.data = part

    def forward(self, x: Tensor, activation: str = "none") -> Tensor:
        first = self.layers[0]
        weights = [layer.operand for layer in self.layers]
        return linear(x, weights, joined_bias(self.layers), activation, batch_invariant=first.batch_invariant)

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

    # The class that a converted module had.
    original: type[nn.Module] | None = None

    def __init__(self, gate_proj: Linear, up_proj: Linear, down_proj: nn.Module) -> None:
        super().__init__()
        self.gate_proj, self.up_proj, self.down_proj = gate_proj, up_proj, down_proj
        self.act_fn = nn.SiLU()
        self.joint = Joint(gate_proj, up_proj)

    def is_fused(self) -> bool:
        if not is_silu(self.act_fn) or not (self.original is None or is_original(self.original.forward)):
            return False
        gate, up = self.gate_proj, self.up_proj
        return self.joint.applies_to((gate, up)) and gate.out_features == up.out_features

    def trains_whole(self) -> bool:
        layers = (self.gate_proj, self.up_proj, self.down_proj)
        if not is_plain(self.down_proj) or any(one.bias is not None or one.batch_invariant for one in layers):
            return False
        return all(needs_gradient(one.weight) for one in layers)

    def forward(self, x: Tensor) -> Tensor:
        if not self.is_fused():
            if self.original is not None:
                return self.original.forward(self, x)
            return self.down_proj(self.act_fn(self.gate_proj(x)) * self.up_proj(x))
        if self.trains_whole():
            refuse_tangents(x)
            rows = autocast(as_rows(x))
            weights = [autocast(layer.weight) for layer in (self.gate_proj, self.up_proj, self.down_proj)]
            if rows.dtype in HALVES:
                y = _gated_mlp(rows, *weights)[0]
                return y.view(*x.shape[:-1], y.shape[1])
        return self.down_proj(self.joint(x, "swiglu"))
