"""Linear layers. Both are an nn.Linear, so PEFT and tensor parallelism take them."""

from torch import Tensor, nn

from ..operators.linear import linear
from ..operators.operands import Weight
from .packed import Packed
from .sharded import sharded_linear


class Linear(nn.Linear):
    batch_invariant = False

    # While a Joint has run this layer with its neighbours: their input, and this layer's result.
    ready: tuple[Tensor, Tensor] | None = None

    @property
    def operand(self) -> Weight:
        return self.weight

    def forward(self, x: Tensor) -> Tensor:
        ready = self.ready
        if ready is not None and ready[0] is x:
            return ready[1]
        if hasattr(self.weight, "device_mesh"):
            return sharded_linear(x, self.operand, self.bias, self.batch_invariant)
        return linear(x, self.operand, self.bias, batch_invariant=self.batch_invariant)


class QuantisedLinear(Packed, Linear):
    """Its weight is frozen, and gradients pass through it."""
