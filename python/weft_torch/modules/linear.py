"""Linear layers. Both are an nn.Linear, so PEFT and tensor parallelism take them."""

from torch import Tensor, nn

from ..operators.linear import linear
from ..operators.operands import Weight
from .packed import Packed
from .sharded import sharded_linear


def with_own_storage(tensor: Tensor) -> Tensor:
    """The same memory, through a storage that has nothing else."""
    if tensor.is_meta or not tensor.is_contiguous() or tensor.nbytes == tensor.untyped_storage().nbytes():
        return tensor
    start = tensor.storage_offset() * tensor.element_size()
    return tensor.new_empty(0).set_(tensor.untyped_storage()[start : start + tensor.nbytes], 0, tensor.shape)


class Linear(nn.Linear):
    batch_invariant = False
    is_joined = False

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

    def _save_to_state_dict(self, destination: dict[str, Tensor], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        # Accelerate and safetensors take tensors with one storage for tied weights, and save only one of them.
        if self.is_joined and not keep_vars and type(self.weight) is nn.Parameter:
            destination[f"{prefix}weight"] = with_own_storage(self.weight.detach())


class QuantisedLinear(Packed, Linear):
    """Its weight is frozen, and gradients pass through it."""
