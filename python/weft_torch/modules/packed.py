"""A module that holds a quantised weight, as the parameter `weight` and the buffer `record`."""

from typing import Any

import torch
from torch import Tensor, nn

from ..weights.formats import QuantisedWeight, format_of


def as_parameter(tensor: Tensor | None) -> nn.Parameter | None:
    return tensor if tensor is None or isinstance(tensor, nn.Parameter) else nn.Parameter(tensor)


class Packed(nn.Module):
    """Both are integers, so a change of dtype leaves them alone. Loading takes on the format of what is loaded."""

    def __init__(self, weight: QuantisedWeight, bias: Tensor | None = None) -> None:
        # Not the constructor of nn.Linear, which would allocate a weight.
        nn.Module.__init__(self)
        self.hold(weight)
        self.register_parameter("bias", as_parameter(bias))

    def hold(self, weight: QuantisedWeight) -> None:
        self.weight = nn.Parameter(weight.packed, requires_grad=False)
        self.register_buffer("record", torch.tensor(weight.record, device=weight.packed.device))
        # The record again, for the host.
        self.fields = list(weight.record)
        self.in_features, self.out_features = self.fields[4:]

    @property
    def operand(self) -> QuantisedWeight:
        return QuantisedWeight(self.weight, self.fields)

    def extra_repr(self) -> str:
        form = format_of(self.fields)
        return f"{self.in_features} to {self.out_features}, {form.codes}, group_size={form.group_size}"

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *more: Any) -> None:  # noqa: ANN401
        weight, record = state_dict.get(f"{prefix}weight"), state_dict.get(f"{prefix}record")
        if weight is not None or record is not None:
            if weight is None or record is None or weight.dtype != torch.uint8:
                raise RuntimeError(f"{prefix}weight is quantised, and loads only from packed bytes and their record")
            fields = (record.full_tensor() if hasattr(record, "full_tensor") else record).tolist()
            format_of(fields)
            if fields[4:] != self.fields[4:] or weight.shape[:-1] != self.weight.shape[:-1]:
                raise RuntimeError(f"{prefix}weight was stored for a layer of other extents, or sharded otherwise")
            if weight.shape != self.weight.shape:
                self.weight.data = self.weight.new_empty(weight.shape)
            self.fields = fields
        super()._load_from_state_dict(state_dict, prefix, *more)
