"""Each new combination of types, layouts and epilogue is a compilation, so the tests share as many as they can."""

from pathlib import Path

import torch
import transformers
import weft_torch
from torch.nn import functional

ROOT = Path(__file__).parents[2]


def normal(device, *sizes, dtype=torch.bfloat16):
    return (torch.randn(sizes) * max(sizes[-1], 1) ** -0.25).to(device, dtype)


def assert_near(got, exact, tolerance=2**-6):
    torch.testing.assert_close(got.double(), exact.double(), rtol=tolerance, atol=tolerance * exact.abs().mean().item())


def cosine(first, second):
    return functional.cosine_similarity(first.flatten().double(), second.flatten().double(), dim=0, eps=1e-30).item()


def swiglu(x):
    return functional.silu(x[..., : x.shape[-1] // 2]) * x[..., x.shape[-1] // 2 :]


def as_int4(weight):
    """With the values that it stands for."""
    codes, scales = weft_torch.quantise(weight)
    values = codes * scales.double().repeat_interleave(weft_torch.GROUP_SIZE, 1)[:, : codes.shape[1]]
    return weft_torch.pack_int4(codes, scales), values


def exact(*tensors):
    return [tensor.detach().double().requires_grad_() for tensor in tensors]


def assert_same_gradients(got, given, wanted, originals):
    assert_near(got, wanted, 2**-5)
    gradient = torch.randn_like(got)
    own = torch.autograd.grad(got, given, gradient)
    for first, second in zip(own, torch.autograd.grad(wanted, originals, gradient.double()), strict=True):
        assert_near(first, second, 2**-4)


def tiny_model(family, device, **changes):
    sizes = {"vocab_size": 96, "hidden_size": 256, "intermediate_size": 256, "num_hidden_layers": 2, "head_dim": 32}
    sizes |= {"num_attention_heads": 8, "num_key_value_heads": 2, "initializer_range": 0.04, "pad_token_id": 0}
    sizes |= {"bos_token_id": 1, "eos_token_id": 2}
    sizes |= {
        "qwen3_moe": {"num_experts": 3, "num_experts_per_tok": 3, "moe_intermediate_size": 256},
        "mixtral": {"num_local_experts": 2, "num_experts_per_tok": 2},
        "gpt_oss": {"num_local_experts": 2, "num_experts_per_tok": 2},
    }.get(family, {})
    config = transformers.AutoConfig.for_model(family, **(sizes | changes))
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            parameter.data.normal_(std=0.3)
        elif name.endswith("norm.weight"):
            parameter.data.uniform_(0.5, 1.5)
    return model.to(device).eval()


def logits_of(model, fused=True):
    with torch.set_grad_enabled(not fused):
        return model(torch.arange(3, 9, device=model.device)[None]).logits.detach().float()


def assert_same_logits(got, wanted):
    assert (got - wanted).norm() < 0.03 * wanted.norm()
