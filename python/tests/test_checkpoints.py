"""Whole checkpoints, which these tests write by the rules of docs/checkpoints.md."""

import itertools
import json
import re

import peft
import pytest
import safetensors.torch
import torch
import transformers
import weft_torch
from helpers import assert_same_logits, logits_of, tiny_model

GROUP = 128


def in_words(fields):
    """Eight of 4 bits to an int32, along the last dimension."""
    return (fields.long().unflatten(-1, (-1, 8)) << torch.arange(0, 32, 4)).sum(-1).int().contiguous()


def integers(weight):
    codes, scales = weft_torch.quantise(weight)
    return codes + 8, torch.full_like(scales, 8), scales, codes * scales.repeat_interleave(GROUP, 1)


def gptq(weight):
    codes, zeros, scales, values = integers(weight)
    g_idx = (torch.arange(weight.shape[1]) // GROUP).int()
    return {"qweight": in_words(codes).T, "qzeros": in_words(zeros.T - 1), "scales": scales.T, "g_idx": g_idx}, values


def awq(weight):
    codes, zeros, scales, values = integers(weight)
    words = [in_words(one.T.unflatten(1, (-1, 8))[..., [0, 2, 4, 6, 1, 3, 5, 7]].flatten(1)) for one in (codes, zeros)]
    return {"qweight": words[0], "qzeros": words[1], "scales": scales.T}, values


def compressed(weight):
    codes, _, scales, values = integers(weight)
    return {
        "weight_packed": in_words(codes),
        "weight_scale": scales,
        "weight_shape": torch.tensor(weight.shape),
    }, values


def block_fp8(weight):
    scales = (1 + torch.rand(-(-len(weight) // GROUP), weight.shape[1] // GROUP)) / 1000
    factors = scales.repeat_interleave(GROUP, 0).repeat_interleave(GROUP, 1)[: len(weight)]
    codes = (weight / factors).to(torch.float8_e4m3fn)
    return {"weight": codes, "weight_scale_inv": scales}, (codes.float() * factors).bfloat16()


def fp8_with_one_scale(weight):
    codes = (weight * 512).to(torch.float8_e4m3fn)
    return {"weight": codes, "weight_scale_inv": torch.tensor(1 / 512)}, codes.bfloat16() / 512


def int8_by_channel(weight):
    codes, scales = weft_torch.quantise(weight, "int8", 0)
    return {"weight": codes, "weight_scale": scales}, codes * scales


def int4_with_one_scale(weight):
    codes = (weight * 64).round().clamp(-8, 7)
    return {"weight_packed": in_words(codes + 8), "weight_scale": torch.tensor([1 / 64]).bfloat16()}, codes / 64


def mxfp8(weight):
    exponents = torch.randint(-10, -7, (len(weight), weight.shape[1] // 32))
    factors = (2.0**exponents).repeat_interleave(32, 1)
    codes = (weight / factors).to(torch.float8_e4m3fn)
    return {"weight": codes, "weight_scale": (exponents + 127).byte()}, codes.float() * factors


GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": GROUP, "sym": True, "desc_act": False}
COMPRESSED = {"quant_method": "compressed-tensors", "config_groups": {"group_0": {"weights": {"group_size": GROUP}}}}
CASES = {
    "gptq": ("qwen2", gptq, GPTQ),
    "gptq_experts": ("mixtral", gptq, GPTQ),
    "awq": ("llama", awq, {"quant_method": "awq", "bits": 4, "group_size": GROUP, "version": "GEMM"}),
    "compressed_tensors_experts": ("qwen3_moe", compressed, COMPRESSED),
    "int8_by_channel": ("llama", int8_by_channel, {"quant_method": "compressed-tensors"}),
    "fp8_with_one_scale": ("llama", fp8_with_one_scale, {"quant_method": "fp8", "weight_block_size": None}),
    "block_fp8": ("qwen3", block_fp8, {"quant_method": "fp8", "weight_block_size": [GROUP, GROUP]}),
}


def write(folder, tensors, settings):
    tensors = {key: tensor.contiguous() for key, tensor in tensors.items()}
    safetensors.torch.save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    config = json.loads((folder / "config.json").read_text()) | ({"quantization_config": settings} if settings else {})
    (folder / "config.json").write_text(json.dumps(config))


def saved(family, folder):
    tiny_model(family, "cpu").save_pretrained(folder)
    return {key: tensor.clone() for key, tensor in safetensors.torch.load_file(folder / "model.safetensors").items()}


def quantised_checkpoint(case, folder):
    """Gives the logits of the values that it stands for."""
    family, writer, settings = CASES[case]
    plain, quantised = saved(family, folder), {}
    for key, tensor in list(plain.items()):
        if re.search(r"(_proj|w\d)\.weight$", key):
            stored, plain[key] = writer(tensor)
            quantised |= {key.removesuffix("weight") + name: one for name, one in stored.items()}
        else:
            quantised[key] = tensor
    write(folder, plain, None)
    wanted = logits_of(transformers.AutoModelForCausalLM.from_pretrained(folder))
    write(folder, quantised, settings)
    return wanted


@pytest.mark.parametrize("case", CASES)
def test_a_checkpoint_loads_and_is_saved_again(device, case, tmp_path):
    wanted = quantised_checkpoint(case, tmp_path)
    model = weft_torch.from_pretrained(tmp_path, device_map=device)
    assert isinstance(model.model.layers[1].self_attn.o_proj, weft_torch.QuantisedLinear)
    # Fused layers are two more compilations for each format. Where gradients are enabled there are none.
    fused = device.type == "cuda"
    logits = logits_of(model, fused)
    assert_same_logits(logits.cpu(), wanted)
    model.save_pretrained(tmp_path / "again")
    assert torch.equal(logits_of(weft_torch.from_pretrained(tmp_path / "again", device_map=device), fused), logits)


def test_the_mxfp4_experts_of_gpt_oss_load(device, tmp_path):
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors

    plain, quantised = saved("gpt_oss", tmp_path), {}
    for key, tensor in list(plain.items()):
        if re.search(r"experts\.\w+_proj$", key):
            experts, k, n = tensor.shape
            blocks = torch.randint(256, (experts, n, k // 32, 16), dtype=torch.uint8)
            scales = torch.randint(119, 122, (experts, n, k // 32), dtype=torch.uint8)
            quantised |= {f"{key}_blocks": blocks, f"{key}_scales": scales}
            plain[key] = convert_moe_packed_tensors(blocks, scales).cpu()
        else:
            quantised[key] = tensor
    write(tmp_path, plain, None)
    wanted = logits_of(transformers.AutoModelForCausalLM.from_pretrained(tmp_path))
    write(tmp_path, quantised, {"quant_method": "mxfp4"})
    assert_same_logits(logits_of(weft_torch.from_pretrained(tmp_path, device_map=device)).cpu(), wanted)


@pytest.mark.parametrize(("writer", "group_size"), [(int4_with_one_scale, None), (mxfp8, 32)])
def test_other_scales_of_compressed_tensors_are_read(device, writer, group_size, tmp_path):
    tensors, name = saved("llama", tmp_path), "model.layers.0.self_attn.o_proj"
    stored, values = writer(tensors.pop(f"{name}.weight"))
    settings = COMPRESSED | {"config_groups": {"group_0": {"weights": {"group_size": group_size}}}}
    write(tmp_path, tensors | {f"{name}.{key}": one for key, one in stored.items()}, settings)
    layer = weft_torch.from_pretrained(tmp_path, device_map=device).get_submodule(name)
    assert torch.equal(weft_torch.dequantise(layer.operand).cpu(), values.float())


@pytest.mark.parametrize("quantised_layers", [(), (1,), (0, 1)])
def test_gpt_oss_loads_with_three_linear_layers_for_each_expert(device, quantised_layers, tmp_path):
    plain = saved("gpt_oss", tmp_path)
    tensors = {key: tensor for key, tensor in plain.items() if ".experts." not in key}
    parts = {
        "gate": ("gate_up", slice(0, None, 2)),
        "up": ("gate_up", slice(1, None, 2)),
        "down": ("down", slice(None)),
    }
    for layer, expert, (part, (whole, outputs)) in itertools.product(range(2), range(2), parts.items()):
        prefix = f"model.layers.{layer}.mlp.experts"
        weight = plain[f"{prefix}.{whole}_proj"][expert].T[outputs]
        stored, weight[:] = compressed(weight) if layer in quantised_layers else ({"weight": weight.clone()}, weight)
        stored["bias"] = plain[f"{prefix}.{whole}_proj_bias"][expert, outputs].clone()
        tensors |= {f"{prefix}.{expert}.{part}_proj.{name}": one for name, one in stored.items()}
    write(tmp_path, plain, None)
    wanted = logits_of(transformers.AutoModelForCausalLM.from_pretrained(tmp_path))
    write(tmp_path, tensors, COMPRESSED)
    model = weft_torch.from_pretrained(tmp_path, device_map=device)
    logits = logits_of(model, fused=False)
    assert_same_logits(logits.cpu(), wanted)
    model.save_pretrained(tmp_path / "again")
    assert torch.equal(
        logits_of(weft_torch.from_pretrained(tmp_path / "again", device_map=device), fused=False), logits
    )


@pytest.mark.parametrize("family", ["qwen3_moe", "mixtral", "gpt_oss"])
def test_experts_that_were_skipped_are_saved_and_loaded(device, family, tmp_path):
    model = weft_torch.convert(tiny_model(family, device), "int4", skip=["layers.0"])
    model.save_pretrained(tmp_path)
    loaded = weft_torch.from_pretrained(tmp_path, device_map=device)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"quant_method": "hqq"}, "this one is of hqq"),
        ({"checkpoint_format": "marlin"}, "marlin"),
        (COMPRESSED | {"sparsity_config": {"format": "sparse-24-bitmask"}}, "sparse-24-bitmask"),
        (COMPRESSED | {"config_groups": {"group_0": {"format": "mxfp6-pack-quantized"}}}, "mxfp6"),
        ({"group_size": 32}, "q_proj: the config does not say which group size"),
    ],
)
def test_what_cannot_be_read_is_refused(change, cause, tmp_path):
    quantised_checkpoint("gptq", tmp_path)
    write(
        tmp_path,
        {k: v.clone() for k, v in safetensors.torch.load_file(tmp_path / "model.safetensors").items()},
        GPTQ | change,
    )
    with pytest.raises(RuntimeError, match=cause):
        weft_torch.from_pretrained(tmp_path)


@pytest.mark.parametrize(
    ("name", "dtype", "cause"),
    [
        ("self_attn.o_proj.pre_quant_scale", torch.float32, "o_proj: Weft does not apply the pre_quant_scale"),
        ("mlp.experts.1.up_proj.bias", torch.float32, "experts that take none"),
        ("mlp.gate.weight", torch.float8_e4m3fn, r"gate\.weight is of a quantised layer"),
    ],
)
def test_no_tensor_that_would_change_a_layer_is_passed_over(name, dtype, cause, tmp_path):
    quantised_checkpoint("compressed_tensors_experts", tmp_path)
    tensors = {key: one.clone() for key, one in safetensors.torch.load_file(tmp_path / "model.safetensors").items()}
    key = f"model.layers.0.{name}"
    write(tmp_path, tensors | {key: tensors.get(key, torch.ones(256)).to(dtype)}, COMPRESSED)
    with pytest.raises(RuntimeError, match=cause):
        weft_torch.from_pretrained(tmp_path)


def move_settings(folder, key):
    config = json.loads((folder / "config.json").read_text())
    config[key] = config.pop("quantization_config")
    (folder / "config.json").write_text(json.dumps(config))


def test_the_first_key_of_compressed_tensors_is_read(tmp_path):
    wanted = quantised_checkpoint("int8_by_channel", tmp_path)
    move_settings(tmp_path, "compression_config")
    assert_same_logits(logits_of(weft_torch.from_pretrained(tmp_path, device_map="cpu"), fused=False), wanted)


@pytest.mark.parametrize("case", ["gptq", "fp8_with_one_scale"])
def test_quantised_tensors_that_the_config_does_not_announce_are_refused(case, tmp_path):
    quantised_checkpoint(case, tmp_path)
    move_settings(tmp_path, "elsewhere")
    with pytest.raises(RuntimeError, match="has no quantization_config"):
        weft_torch.from_pretrained(tmp_path)


def test_an_adapter_loads_with_its_quantised_base(device, tmp_path):
    base = quantised_checkpoint("awq", tmp_path / "base")
    lora = peft.LoraConfig(target_modules=["q_proj", "up_proj"], init_lora_weights=False)
    adapted = peft.get_peft_model(weft_torch.from_pretrained(tmp_path / "base", device_map=device), lora)
    adapted.save_pretrained(tmp_path / "adapter")
    wanted = logits_of(adapted, fused=False)
    assert (wanted.cpu() - base).norm() > 0.2 * base.norm()
    loaded = weft_torch.from_pretrained(tmp_path / "adapter", device_map=device)
    assert isinstance(loaded.model.layers[0].mlp.up_proj.base_layer, weft_torch.QuantisedLinear)
    assert_same_logits(logits_of(loaded, fused=False), wanted)


def test_a_quantised_embedding_is_refused(tmp_path):
    tensors = saved("llama", tmp_path)
    stored, _ = compressed(tensors.pop("model.embed_tokens.weight"))
    write(tmp_path, tensors | {f"model.embed_tokens.{name}": one for name, one in stored.items()}, COMPRESSED)
    with pytest.raises(RuntimeError, match=r"embed_tokens\.weight_\w+ is of a quantised layer"):
        weft_torch.from_pretrained(tmp_path)
