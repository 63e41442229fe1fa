"""The modules of transformers whose arithmetic Weft knows. Any other keeps its own, over converted linear layers."""

from torch import nn

from ..modules.patches import is_silu

DENSE = ("Llama", "Mistral", "Qwen2", "Qwen3")
MIXTURES = ("Mixtral", "Qwen2Moe", "Qwen3Moe")

# Layers that choose experts stay unquantised: they are small, and a rounding there changes the choice.
ROUTERS = ("gate", "router", "shared_expert_gate")


def is_a(module: nn.Module, families: tuple[str, ...], part: str) -> bool:
    kind = type(module)
    return kind.__module__.startswith("transformers.models.") and kind.__name__ in [one + part for one in families]


def is_attention(module: nn.Module) -> bool:
    return is_a(module, (*DENSE, *MIXTURES, "GptOss"), "Attention")


def is_gated_mlp(module: nn.Module) -> bool:
    return is_a(module, (*DENSE, *MIXTURES), "MLP") and is_silu(module.act_fn)


def gate_of(module: nn.Module) -> str | None:
    """The activation of a module of experts, or None for any other."""
    if is_a(module, MIXTURES, "Experts") and is_silu(module.act_fn):
        return "swiglu"
    if is_a(module, ("GptOss",), "Experts") and (module.limit, module.alpha) == (7, 1.702):
        return "clamped_swiglu"
    return None
