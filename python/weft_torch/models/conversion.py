"""Puts Weft's layers into a model. Each module changes its class, so it keeps its hooks and all who refer to it."""

import importlib
from collections.abc import Collection
from functools import partial

from torch import Tensor, nn

from ..modules.experts import ExpertLayer, Experts
from ..modules.joint import GatedMlp, Joint
from ..modules.linear import Linear
from ..modules.patches import has_own_forward
from ..weights.formats import GROUP_SIZE
from . import families
from .decoder import start_carry
from .rounding import layers_to_quantise, quantise_layer


def call_forward(module: nn.Module, *args: object, **kwargs: object) -> object:
    return type(module).forward(module, *args, **kwargs)


def become(module: nn.Module, kind: type[nn.Module]) -> None:
    module.__class__ = kind
    # Accelerate's hooks call this.
    if hasattr(module, "_old_forward"):
        module._old_forward = partial(call_forward, module)


def adopt(module: nn.Module) -> None:
    if type(module) is nn.Linear:
        become(module, Linear)
    elif (gate := families.gate_of(module)) and not has_own_forward(module):
        become(module, Experts)
        module.activation = gate
        for name in ("gate_up_proj_bias", "down_proj_bias"):
            if not hasattr(module, name):
                module.register_parameter(name, None)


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


def fuse(module: nn.Module) -> None:
    if isinstance(module, GatedMlp) or families.is_gated_mlp(module):
        layers = [base_of(module.gate_proj), base_of(module.up_proj)]
    elif families.is_attention(module):
        layers = [base_of(module.q_proj), base_of(module.k_proj), base_of(module.v_proj)]
    else:
        return
    if not all(isinstance(layer, Linear) for layer in layers):
        return
    if families.is_gated_mlp(module):
        module.original = type(module)
        become(module, GatedMlp)
    elif not hasattr(module, "joint"):
        module.register_forward_pre_hook(project_together, with_kwargs=True)
        module.register_forward_hook(forget_projections, always_call=True)
    module.joint = Joint(*layers)


def fuse_layers(module: nn.Module) -> None:
    if families.is_a(module, families.DENSE, "DecoderLayer"):
        become(module, getattr(importlib.import_module(".decoder_classes", __package__), type(module).__name__))
    elif families.is_a(module, families.DENSE, "Model") and start_carry not in module._forward_pre_hooks.values():
        module.register_forward_pre_hook(start_carry, with_kwargs=True)


def convert(
    model: nn.Module,
    quantise: str | None = None,
    *,
    group_size: int = GROUP_SIZE,
    skip: Collection[str] = (),
    batch_invariant: bool | None = None,
) -> nn.Module:
    """Makes a model run its linear layers and experts on Weft, in place, and gives it back."""
    # Whatever is refused is refused here, before anything has changed.
    rounded = [] if quantise is None else layers_to_quantise(model, quantise, group_size, skip)
    modules = list(model.modules())
    for module in modules:
        if (vars(module).get("_tp_size") or 1) > 1:
            importlib.import_module(".tensor_parallel", __package__).follow_plan(module, adopt)
        adopt(module)
    if quantise is not None:
        for module in rounded:
            quantise_layer(module, quantise, group_size)
        for config in [
            module.config for module in modules if hasattr(getattr(module, "config", None), "save_pretrained")
        ]:
            config.quantization_config = {"quant_method": "weft"}
    for module in modules:
        fuse(module)
        fuse_layers(module)
        if batch_invariant is not None and isinstance(module, Linear | ExpertLayer):
            module.batch_invariant = batch_invariant
    return model
