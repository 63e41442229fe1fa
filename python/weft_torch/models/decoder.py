"""A decoder layer of transformers for serving, whose norms, residuals and rotary embedding are epilogues.

All of it but attention is then four kernels. A layer runs its own code instead if anything could tell the difference.
"""

import sys
from dataclasses import dataclass
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from ..epilogues import Bias, ColumnScales, Keep, KeepSquares, Residual, RmsScales, Rotary, squares_of
from ..epilogues.rotary import HEAD_SIZES
from ..epilogues.step import Step
from ..modules.joint import GatedMlp, is_plain, joined_bias
from ..modules.linear import Linear, QuantisedLinear
from ..modules.patches import hook_count, is_bare, is_original
from ..operators.fused import fused_linear
from . import families

# How many hooks `convert` itself gives an attention module.
JOINT_HOOKS = 2


@dataclass
class ResidualStream:
    """The residual stream as a matrix, the same times a norm's weights, and the sums of its rows' squares."""

    values: Tensor
    weighted: Tensor
    squares: Tensor
    norm: nn.Module

    def into(self, layers: tuple[Linear, ...], *then: Step | str) -> Tensor:
        """The layers' joint product with the normalised stream."""
        scales = RmsScales(self.squares, self.norm.variance_epsilon)
        return fused_linear(self.weighted, [layer.operand for layer in layers], scales, *bias_of(layers), *then)[0]

    def plus(self, layer: Linear, x: Tensor, norm: nn.Module) -> "ResidualStream":
        steps = (Residual(self.values), Keep(), KeepSquares(), ColumnScales(norm.weight))
        weighted, values, squares = fused_linear(x, layer.operand, *bias_of((layer,)), *steps)
        return ResidualStream(values, weighted, squares, norm)


def bias_of(layers: tuple[Linear, ...]) -> list[Step]:
    bias = joined_bias(layers)
    return [] if bias is None else [Bias(bias)]


Link: TypeAlias = "tuple[nn.Module, Link] | None"


class Carry:
    """What each layer leaves for the next, during one call of a model."""

    def __init__(self, layers: list[nn.Module]) -> None:
        # Those still to run, as a linked list. torch.compile would compile a layer again for each length of a list.
        self.layers: Link = None
        for layer in reversed(layers):
            self.layers = layer, self.layers
        self.result: Tensor | None = None
        self.stream: ResidualStream | None = None
        self.cosines: Tensor | None = None
        self.tables: tuple[Tensor, Tensor]

    def stream_of(self, x: Tensor, norm: nn.Module) -> ResidualStream:
        if self.stream is not None and self.result is x and self.stream.norm is norm:
            return self.stream
        values = x.flatten(0, -2)
        return ResidualStream(values, (values * norm.weight).to(x.dtype), squares_of(values), norm)

    def tables_of(self, embeddings: tuple[Tensor, Tensor], x: Tensor) -> tuple[Tensor, Tensor]:
        """With a row for each token. In transformers' own, the second half of a row repeats the first."""
        if self.cosines is not embeddings[0]:
            self.cosines = embeddings[0]
            cosines, sines = (
                table.chunk(2, -1)[0].expand(*x.shape[:-1], -1).contiguous().flatten(0, -2) for table in embeddings
            )
            self.tables = cosines, sines
        return self.tables

    def norm_after(self, layer: nn.Module) -> nn.Module | None:
        """The next layer's, unless a hook could change the stream in place on its way there."""
        if self.layers is None or hook_count(layer) > 0 or not is_untouched(self.layers[0]):
            return None
        norm = self.layers[0].input_layernorm
        return norm if is_plain_norm(norm, layer.input_layernorm) else None


def start_carry(model: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
    """A model passes its keywords on to each layer."""
    layers = list(model.layers)
    if torch.is_grad_enabled() or not all(isinstance(layer, DecoderLayer) for layer in layers):
        return None
    return args, {**kwargs, "carry": Carry(layers)}


def is_untouched(module: nn.Module, own_hooks: int = 0) -> bool:
    kind = module.original if isinstance(module, DecoderLayer) else type(module)
    return is_bare(module, own_hooks) and is_original(kind.forward)


def is_plain_norm(norm: nn.Module, beside: nn.Module) -> bool:
    if not families.is_a(norm, families.DENSE, "RMSNorm") or not is_untouched(norm):
        return False
    return not hasattr(norm.weight, "device_mesh") and norm.weight.device == beside.weight.device


def can_fuse(layer: nn.Module, x: Tensor) -> bool:
    attention, mlp, first = layer.self_attn, layer.mlp, layer.input_layernorm
    # The stream is multiplied before it is normalised, which could overflow float16.
    if x.dtype != torch.bfloat16 or x.is_meta or torch.is_autocast_enabled(x.device.type) or torch.is_grad_enabled():
        return False
    if not (families.is_attention(attention) and hasattr(attention, "joint") and is_untouched(attention, JOINT_HOOKS)):
        return False
    if type(mlp) is not GatedMlp or not mlp.is_fused() or not is_bare(mlp):
        return False
    projections = (attention.q_proj, attention.k_proj, attention.v_proj)
    if not attention.joint.applies_to(projections) or not is_plain(attention.o_proj) or not is_plain(mlp.down_proj):
        return False
    # The order in which the squares are added depends on the number of rows.
    for one in (attention.q_proj, attention.o_proj, mlp.gate_proj, mlp.down_proj):
        if one.batch_invariant or not (type(one) is QuantisedLinear or one.weight.dtype == x.dtype):
            return False
    # The layer's own hooks run around it either way.
    return (
        is_untouched(layer, hook_count(layer))
        and is_plain_norm(first, first)
        and is_plain_norm(layer.post_attention_layernorm, first)
    )


def attend(
    attention: nn.Module,
    stream: ResidualStream,
    x: Tensor,
    carry: Carry,
    *,
    position_embeddings: tuple[Tensor, Tensor],
    attention_mask: Tensor | None = None,
    past_key_values: Any = None,  # noqa: ANN401
    **kwargs: object,
) -> Tensor:
    """All of an attention module before its last product."""
    family = sys.modules[type(attention).__module__]
    widths = [layer.out_features for layer in attention.joint.layers]
    # Qwen3 normalises each head before it turns it.
    has_norms = hasattr(attention, "q_norm")
    turns = not has_norms and attention.head_dim in HEAD_SIZES and is_original(family.apply_rotary_pos_emb)
    rotary = [Rotary(*carry.tables_of(position_embeddings, x), widths[0] + widths[1])] if turns else []
    parts = stream.into(attention.joint.layers, *rotary).split(widths, 1)
    queries, keys, values = (part.view(*x.shape[:-1], -1, attention.head_dim) for part in parts)
    if has_norms:
        queries, keys = attention.q_norm(queries), attention.k_norm(keys)
    queries, keys, values = (part.transpose(1, 2) for part in (queries, keys, values))
    if not turns:
        queries, keys = family.apply_rotary_pos_emb(queries, keys, *position_embeddings)
    if past_key_values is not None:
        keys, values = past_key_values.update(keys, values, attention.layer_idx)

    config = attention.config
    if not families.is_a(attention, ("Llama",), "Attention"):
        kwargs["sliding_window"] = getattr(attention, "sliding_window", config.sliding_window)
    function = family.ALL_ATTENTION_FUNCTIONS.get_interface(config._attn_implementation, family.eager_attention_forward)
    dropout = attention.attention_dropout if attention.training else 0.0
    result, _ = function(
        attention, queries, keys, values, attention_mask, dropout=dropout, scaling=attention.scaling, **kwargs
    )
    return result.reshape(stream.values.shape[0], widths[0])


class DecoderLayer(nn.Module):
    """It comes before the layer's class of transformers among the bases of one in decoder_classes.py."""

    def __init_subclass__(cls) -> None:
        if cls.__bases__[0] is DecoderLayer:
            cls.original = cls.__bases__[1]

    def forward(self, hidden_states: Tensor, *args: object, carry: Carry | None = None, **kwargs: Any) -> Tensor:  # noqa: ANN401
        if carry is not None and carry.layers is not None:
            carry.layers = carry.layers[1]
        if carry is None or args or not can_fuse(self, hidden_states):
            return super().forward(hidden_states, *args, **kwargs)
        attention, mlp, following = self.self_attn, self.mlp, carry.norm_after(self)
        stream = carry.stream_of(hidden_states, self.input_layernorm)
        attended = attend(attention, stream, hidden_states, carry, **kwargs)
        stream = stream.plus(attention.o_proj, attended, self.post_attention_layernorm)
        # Where no layer follows, any norm spares a kernel that would do without one.
        stream = stream.plus(mlp.down_proj, stream.into(mlp.joint.layers, "swiglu"), following or stream.norm)
        carry.stream, carry.result = stream, stream.values.view(hidden_states.shape)
        return carry.result
