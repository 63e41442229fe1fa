"""Which of a model's layers are quantised, and how."""

from collections import Counter
from collections.abc import Collection

import torch
from torch import Tensor, nn

from ..kernels.checks import UP_TO_FLOAT, expect
from ..modules.experts import Experts, QuantisedExperts
from ..modules.linear import Linear, QuantisedLinear
from ..modules.packed import Packed
from ..modules.patches import has_own_forward
from ..weights import packing
from ..weights.formats import QuantisedWeight
from . import families


def is_within(name: str, part: str) -> bool:
    return f".{part}." in f".{name}."


def layers_to_quantise(model: nn.Module, kind: str, group_size: int, skip: Collection[str]) -> list[nn.Module]:
    # This refuses a bad kind or group size.
    packing.quantise(torch.zeros(1, 1, device="cpu"), kind, group_size)
    skipped, modules = [skip] if isinstance(skip, str) else skip, dict(model.named_modules())
    if any(hasattr(module, "base_layer") for module in modules.values()):
        raise RuntimeError("quantise the model before PEFT adds its adapters, which would be frozen too")
    if unknown := [part for part in skipped if not any(is_within(name, part) for name in modules)]:
        raise RuntimeError(f"skip names {unknown[0]}, but the model has no such module")

    # In a model of transformers, what lies outside this is a head.
    body = set(getattr(model, "base_model", model).modules())
    owners = Counter(id(weight) for module in modules.values() for weight in module.parameters(recurse=False))
    layers = []
    for name, module in modules.items():
        if not (type(module) in (nn.Linear, Linear, Experts) or families.gate_of(module)) or module not in body:
            continue
        weights = list(module.parameters(recurse=False))
        tied = any(owners[id(weight)] > 1 for weight in weights)
        if tied or name.rpartition(".")[2] in families.ROUTERS or any(is_within(name, part) for part in skipped):
            continue
        if has_own_forward(module) and not isinstance(module, Linear | Experts):
            raise RuntimeError(f"{name} was given another forward, as when it is sharded, so it cannot be quantised")
        for weight in weights:
            if weight.is_meta or hasattr(weight, "device_mesh"):
                raise RuntimeError(f"{name} is offloaded or sharded, so it cannot be quantised")
            expect(name, weight, weight.device, UP_TO_FLOAT, weight.shape)
        layers.append(module)
    return layers


def quantise_layer(module: Linear | Experts, kind: str, group_size: int) -> None:
    def rounded(weight: Tensor) -> QuantisedWeight:
        """A GPU packs it if there is one, wherever it lies."""
        near = weight.detach().cuda() if weight.is_cpu and torch.cuda.is_available() else weight.detach()
        packed, record = packing.pack(*packing.quantise(near, kind, group_size), kind=kind, group_size=group_size)
        return QuantisedWeight(packed.to(weight.device), record)

    if isinstance(module, Experts):
        gate_up, down, gate_up_bias, down_bias = module.operands()
        first, second = (packing.stack(list(map(rounded, weights))) for weights in (gate_up, down))
        del module.gate_up_proj, module.down_proj, module.gate_up_proj_bias, module.down_proj_bias
        module.__class__ = QuantisedExperts
        module.gate_up, module.down = Packed(first, gate_up_bias), Packed(second, down_bias)
    else:
        weight = rounded(module.weight)
        module.__class__ = QuantisedLinear
        module.hold(weight)
