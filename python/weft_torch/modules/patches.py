"""Whether someone has changed what a module does. Weft fuses only modules that do what it knows."""

from torch import nn


def hook_count(module: nn.Module) -> int:
    own = (module._forward_pre_hooks, module._forward_hooks, module._backward_hooks, module._backward_pre_hooks)
    return sum(map(len, (*own, nn.modules.module._global_forward_pre_hooks, nn.modules.module._global_forward_hooks)))


def is_bare(module: nn.Module, own_hooks: int = 0) -> bool:
    """Whether calling it runs its class's forward, and nothing else."""
    return hook_count(module) == own_hooks and "forward" not in module.__dict__


def has_own_forward(module: nn.Module) -> bool:
    """Whether it has one that a change of its class leaves as it is. That of Accelerate's hooks can be redirected."""
    return "forward" in module.__dict__ and not hasattr(module, "_old_forward")


def is_original(function: object) -> bool:
    """Whether it is a function of one of transformers' models, and neither a replacement nor a wrapper."""
    return not hasattr(function, "__wrapped__") and function.__module__.startswith("transformers.models.")


def is_silu(module: nn.Module) -> bool:
    return type(module).__name__ in ("SiLU", "SiLUActivation") and is_bare(module)
