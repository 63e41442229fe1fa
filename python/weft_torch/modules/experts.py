"""The experts of a mixture-of-experts layer, which are called as those of transformers are."""

from torch import Tensor, nn

from ..operators.experts import expert_layer
from ..operators.operands import Weight
from ..weights.formats import QuantisedWeight
from .packed import Packed, as_parameter


class ExpertLayer(nn.Module):
    """A subclass has an `activation`, and `operands()` that gives its two weights and their biases."""

    batch_invariant = False

    def forward(self, x: Tensor, top_experts: Tensor, top_weights: Tensor) -> Tensor:
        operands: tuple[Weight, Weight, Tensor | None, Tensor | None] = self.operands()
        return expert_layer(
            x, top_experts, top_weights, *operands, self.activation, batch_invariant=self.batch_invariant
        )


class Experts(ExpertLayer):
    """The weights are experts x outputs x inputs, or with `transposed` experts x inputs x outputs."""

    def __init__(
        self,
        gate_up: Tensor,
        down: Tensor,
        gate_up_bias: Tensor | None = None,
        down_bias: Tensor | None = None,
        activation: str = "swiglu",
        *,
        transposed: bool = False,
    ) -> None:
        super().__init__()
        self.register_parameter("gate_up_proj", as_parameter(gate_up))
        self.register_parameter("down_proj", as_parameter(down))
        self.register_parameter("gate_up_proj_bias", as_parameter(gate_up_bias))
        self.register_parameter("down_proj_bias", as_parameter(down_bias))
        # PEFT reads the second by this name.
        self.activation, self.is_transposed = activation, transposed

    def operands(self) -> tuple[Tensor, Tensor, Tensor | None, Tensor | None]:
        gate_up, down = (one.mT if self.is_transposed else one for one in (self.gate_up_proj, self.down_proj))
        return gate_up, down, self.gate_up_proj_bias, self.down_proj_bias


class QuantisedExperts(ExpertLayer):
    def __init__(
        self,
        gate_up: QuantisedWeight,
        down: QuantisedWeight,
        gate_up_bias: Tensor | None = None,
        down_bias: Tensor | None = None,
        activation: str = "swiglu",
    ) -> None:
        super().__init__()
        self.gate_up, self.down = Packed(gate_up, gate_up_bias), Packed(down, down_bias)
        self.activation = activation

    def operands(self) -> tuple[QuantisedWeight, QuantisedWeight, Tensor | None, Tensor | None]:
        return self.gate_up.operand, self.down.operand, self.gate_up.bias, self.down.bias
