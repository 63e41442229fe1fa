"""Puts Weft's layers into a model."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from ..modules.experts import Experts, QuantisedExperts
from ..modules.joint import GatedMlp, Joint
from ..modules.linear import Linear, QuantisedLinear
from ..weights import packing
from ..weights.formats import GROUP_SIZE, QuantisedWeight
from . import families


def replace(model: nn.Module, replacement_of: Callable[[str, nn.Module], nn.Module | None]) -> None:
    """One module at a time, so that what is replaced is freed before the next is made."""
    for name in list(model._modules):
        old = getattr(model, name)
        if old is None:
            continue
        if (new := replacement_of(name, old)) is None:
            replace(old, replacement_of)
        else:
            setattr(model, name, new)
            new.training = old.training


def adopt_experts(_name: str, module: nn.Module) -> Experts | None:
    gate = families.gate_of(module)
    if gate is None:
        return None
    biases = getattr(module, "gate_up_proj_bias", None), getattr(module, "down_proj_bias", None)
    return Experts(module.gate_up_proj, module.down_proj, *biases, gate, transposed=module.is_transposed)


def rounded(weight: Tensor, kind: str, group_size: int) -> QuantisedWeight:
    """A GPU packs it if there is one, wherever it lies."""
    near = weight.detach().cuda() if weight.is_cpu and torch.cuda.is_available() else weight.detach()
    packed, record = packing.pack(*packing.quantise(near, kind, group_size), kind=kind, group_size=group_size)
    return QuantisedWeight(packed.to(weight.device), record)


def quantise_layers(model: nn.Module, round_weight: Callable[[Tensor], QuantisedWeight]) -> None:
    output = model.get_output_embeddings() if hasattr(model, "get_output_embeddings") else None

    def replacement_of(name: str, module: nn.Module) -> nn.Module | None:
        if type(module) is Linear and module is not output and name not in families.ROUTERS:
            return QuantisedLinear(round_weight(module.weight), module.bias)
        if type(module) is Experts:
            gate_up, down, first_bias, second_bias = module.operands()
            first, second = (packing.stack(list(map(round_weight, weights))) for weights in (gate_up, down))
            return QuantisedExperts(first, second, first_bias, second_bias, module.activation)
        return None

    replace(model, replacement_of)
    if hasattr(model, "save_pretrained"):
        model.config.quantization_config = {"quant_method": "weft"}


def project_together(attention: nn.Module, args: tuple[Tensor, ...], kwargs: dict[str, Tensor]) -> None:
    """The attention's own code then calls its three layers, and each has its result ready."""
    joint = attention.joint
    if joint.applies():
        x = args[0] if args else kwargs["hidden_states"]
        results = joint(x).split([layer.out_features for layer in joint.layers], -1)
        for layer, result in zip(joint.layers, results, strict=True):
            layer.ready = (x, result)


def forget_projections(attention: nn.Module, _args: object, _result: object) -> None:
    for layer in attention.joint.layers:
        layer.ready = None


def base_of(layer: nn.Module) -> nn.Module:
    """The layer inside one of PEFT's adapters."""
    return getattr(layer, "base_layer", layer)


def fuse(_name: str, module: nn.Module) -> nn.Module | None:
    if isinstance(module, GatedMlp):
        module.joint = Joint(base_of(module.gate_proj), base_of(module.up_proj))
    elif families.is_gated_mlp(module) and all(isinstance(one, Linear) for one in (module.gate_proj, module.up_proj)):
        return GatedMlp(module.gate_proj, module.up_proj, module.down_proj)
    elif families.is_attention(module):
        layers = [base_of(layer) for layer in (module.q_proj, module.k_proj, module.v_proj)]
        if all(isinstance(layer, Linear) for layer in layers):
            if not hasattr(module, "joint"):
                module.register_forward_pre_hook(project_together, with_kwargs=True)
                module.register_forward_hook(forget_projections, always_call=True)
            module.joint = Joint(*layers)
    return None


def convert(
    model: nn.Module, quantise: str | None = None, *, group_size: int = GROUP_SIZE, batch_invariant: bool = False
) -> nn.Module:
    """Makes a model run its linear layers and experts on Weft, in place, and gives it back."""
    if quantise is not None:
        # A bad argument is refused before anything has changed.
        packing.quantise(torch.zeros(1, 1), quantise, group_size)
        if isinstance(model, nn.Linear | Experts):
            raise RuntimeError("convert quantises the layers inside a module: put this one in an nn.Sequential")
        if any(hasattr(module, "base_layer") for module in model.modules()):
            raise RuntimeError("quantise the model before PEFT adds its adapters, which would be frozen too")
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear
    replace(model, adopt_experts)
    if quantise is not None:
        quantise_layers(model, partial(rounded, kind=quantise, group_size=group_size))
    replace(model, fuse)
    fuse("", model)
    for module in model.modules():
        if isinstance(module, Linear | Experts | QuantisedExperts):
            module.batch_invariant = batch_invariant
    return model
