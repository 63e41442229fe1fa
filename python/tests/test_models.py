import copy
import functools

import accelerate
import peft
import pytest
import safetensors.torch
import torch
import transformers
import weft_torch
from helpers import assert_same_logits, cosine, logits_of, tiny_model
from transformers.models.llama import modeling_llama
from weft_torch.operators.operands import are_neighbours


def with_values_of(quantised, model):
    for name, module in quantised.named_modules():
        if isinstance(module, weft_torch.QuantisedLinear):
            model.get_submodule(name).weight.data.copy_(weft_torch.dequantise(module.operand))
        elif isinstance(module, weft_torch.QuantisedExperts):
            model.get_submodule(name).gate_up_proj.data.copy_(weft_torch.dequantise(module.gate_up.operand))
            model.get_submodule(name).down_proj.data.copy_(weft_torch.dequantise(module.down.operand))
    return model


@pytest.mark.parametrize("family", ["llama", "mistral", "qwen2", "qwen3", "qwen3_moe", "mixtral", "gpt_oss"])
def test_a_converted_model_keeps_its_logits_and_its_state(device, family, tmp_path):
    model = tiny_model(family, device)
    wanted, state = logits_of(model), copy.deepcopy(model.state_dict())
    weft_torch.convert(model)
    assert not any(type(module) is torch.nn.Linear for module in model.modules())
    assert_same_logits(logits_of(model), wanted)
    torch.testing.assert_close(model.state_dict(), state, rtol=0, atol=0)
    model.save_pretrained(tmp_path)
    reloaded = transformers.AutoModelForCausalLM.from_pretrained(tmp_path).to(device)
    torch.testing.assert_close(reloaded.state_dict(), state, rtol=0, atol=0)


def test_a_layer_takes_four_products(device):
    model = weft_torch.convert(tiny_model("llama", device))
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], acc_events=True) as profile:
        logits_of(model)
    names = [event.name for event in profile.events()]
    # What is left is the last norm, and the head.
    assert [names.count(name) for name in ("weft::fused_gemm", "aten::rsqrt", "weft::gemm")] == [2 * 4, 1, 1]
    # PyTorch's rotary embedding would have this.
    assert "aten::neg" not in names


@pytest.mark.parametrize("family", ["llama", "mistral", "qwen3"])
def test_fused_layers_follow_padding_and_a_cache(device, family):
    original = tiny_model(family, device)
    original.config.sliding_window = 4 if family == "mistral" else None
    tokens = torch.tensor([[0, 0, 5, 9, 7, 3], [4, 8, 6, 3, 9, 5]], device=device)
    inputs = {"input_ids": tokens, "attention_mask": (tokens > 0).long()}
    model = weft_torch.convert(copy.deepcopy(original))
    steps = model.generate(
        **inputs, max_new_tokens=2, min_new_tokens=2, output_logits=True, return_dict_in_generate=True
    )
    for row, start in enumerate([2, 0]):
        assert_same_logits(steps.logits[1][row], original(steps.sequences[None, row, start:-1]).logits[0, -1])


def test_fused_layers_compile_and_give_their_states(device):
    original = tiny_model("llama", device)
    original.set_attn_implementation("eager")
    model, tokens = weft_torch.convert(copy.deepcopy(original)), torch.arange(3, 11, device=device).view(2, 4)
    with torch.no_grad():
        compiled = torch.compile(model, fullgraph=True, backend="aot_eager", dynamic=True)
        assert torch.equal(compiled(tokens).logits, model(tokens).logits)
        got, wanted = (one(tokens, output_hidden_states=True, output_attentions=True) for one in (model, original))
    for pair in zip(got.hidden_states + got.attentions, wanted.hidden_states + wanted.attentions, strict=True):
        assert_same_logits(*pair)


@pytest.mark.parametrize(
    "name",
    ["0", "0.self_attn", "0.self_attn.o_proj", "0.mlp.act_fn", "0.post_attention_layernorm", "1.input_layernorm"],
)
def test_a_hook_that_steers_a_layer_in_place_is_heeded(device, name):
    def steer(_module, _inputs, result):
        (result[0] if isinstance(result, tuple) else result)[..., ::2] *= -1

    model = tiny_model("llama", device)
    model.model.layers.get_submodule(name).register_forward_hook(steer)
    wanted = logits_of(model)
    assert_same_logits(logits_of(weft_torch.convert(model)), wanted)


@pytest.mark.parametrize("name", ["LlamaAttention", "LlamaMLP", "LlamaRMSNorm", "apply_rotary_pos_emb"])
def test_a_patch_of_transformers_still_runs(device, monkeypatch, name):
    model = tiny_model("llama", device)
    converted, unpatched = weft_torch.convert(copy.deepcopy(model)), logits_of(model)
    owner, member = (getattr(modeling_llama, name), "forward") if name.startswith("Llama") else (modeling_llama, name)
    function = getattr(owner, member)

    @functools.wraps(function)
    def negated(*args, **kwargs):
        result = function(*args, **kwargs)
        return (-result[0], result[1]) if isinstance(result, tuple) else -result

    monkeypatch.setattr(owner, member, negated)
    assert cosine(logits_of(model), unpatched) < 0.99
    assert_same_logits(logits_of(converted), logits_of(model))


def test_layers_that_are_compiled_one_by_one_share_their_graphs(device):
    model, graphs = weft_torch.convert(tiny_model("llama", device)), []
    model.model.layers.extend(copy.deepcopy(model.model.layers[1]) for _ in range(4))
    model.config.num_hidden_layers, model.config.use_cache = 6, False
    wanted = logits_of(model)
    torch.compiler.reset()

    def backend(graph, _inputs):
        graphs.append(graph)
        return graph.forward

    for layer in model.model.layers:
        layer.compile(fullgraph=True, backend=backend)
    assert torch.equal(logits_of(model), wanted)
    # The first layer, the last, and those between.
    assert len(graphs) <= 3


def test_joined_weights_stay_together(device):
    model = weft_torch.convert(tiny_model("llama", "cpu"))
    loaded = copy.deepcopy(model)
    loaded.load_state_dict({key: tensor.clone() for key, tensor in model.state_dict().items()}, assign=True)
    for other in (loaded, copy.deepcopy(model), model.to(device, torch.float16)):
        assert are_neighbours([layer.weight for layer in other.model.layers[0].self_attn.joint.layers])


def test_hooks_on_a_joined_layer_still_run(device):
    model = tiny_model("llama", device)
    for layer in (model.model.layers[0].mlp.up_proj, model.model.layers[0].self_attn.v_proj):
        layer.register_forward_hook(lambda _module, _inputs, result: -result)
    wanted = logits_of(model)
    assert_same_logits(logits_of(weft_torch.convert(model)), wanted)


@pytest.mark.parametrize("family", ["llama", "qwen3_moe"])
def test_a_quantised_model_survives_each_way_to_save_it(device, family, tmp_path):
    original = tiny_model(family, device)
    model = weft_torch.convert(copy.deepcopy(original), "int4")
    logits = logits_of(model)
    assert_same_logits(logits, logits_of(with_values_of(model, original)))

    model.save_pretrained(tmp_path / "model")
    assert torch.equal(logits_of(weft_torch.from_pretrained(tmp_path / "model", device_map=device)), logits)
    torch.save(model.model.layers[0], tmp_path / "layer.pt")
    model.model.layers[0] = torch.load(tmp_path / "layer.pt", weights_only=False).cpu().to(device, torch.bfloat16)
    assert torch.equal(logits_of(model), logits)
    safetensors.torch.save_file(model.state_dict(), tmp_path / "state.safetensors")
    other = weft_torch.convert(tiny_model(family, device), "e4m3", group_size=0)
    other.load_state_dict(safetensors.torch.load_file(tmp_path / "state.safetensors"))
    assert torch.equal(logits_of(other), logits)
    with pytest.raises(RuntimeError, match="is quantised"):
        other.load_state_dict(original.state_dict(), strict=False)


@pytest.mark.parametrize("quantise", [None, "int4"])
def test_lora_gets_true_gradients(device, quantise):
    original = tiny_model("llama", device)
    model = weft_torch.convert(copy.deepcopy(original), quantise)
    gradients = []
    for one in (model, with_values_of(model, original).float()):
        torch.manual_seed(2)
        adapted = peft.get_peft_model(one, peft.LoraConfig(target_modules="all-linear", init_lora_weights=False))
        tokens = torch.arange(3, 19, device=device)[None]
        adapted(tokens, labels=tokens).loss.backward()
        gradients.append([parameter.grad for parameter in adapted.parameters() if parameter.requires_grad])
    assert len(gradients[0]) == 2 * 7 * 2
    assert min(cosine(*pair) for pair in zip(*gradients, strict=True)) > 0.999


def test_a_compiled_model_trains_and_generates(device):
    original = tiny_model("llama", device)
    model = weft_torch.convert(copy.deepcopy(original))
    tokens = torch.arange(3, 11, device=device)[None]
    torch.compile(model, fullgraph=True, backend="aot_eager")(tokens, labels=tokens, use_cache=False).loss.backward()
    original.float()(tokens, labels=tokens).loss.backward()
    pairs = zip(model.parameters(), original.parameters(), strict=True)
    assert min(cosine(own.grad, true.grad) for own, true in pairs) > 0.999
    steps = model.generate(tokens, max_new_tokens=2, min_new_tokens=2, output_logits=True, return_dict_in_generate=True)
    assert_same_logits(steps.logits[1], original(steps.sequences[:, :-1]).logits[:, -1])


@pytest.mark.parametrize("quantise", [None, "int4"])
def test_savers_that_look_for_tied_weights_drop_nothing(device, quantise, tmp_path):
    model = weft_torch.convert(tiny_model("llama", device), quantise)
    accelerate.Accelerator().save_model(model, tmp_path)
    safetensors.torch.save_model(model, tmp_path / "second.safetensors")
    for name in ("model", "second"):
        other = weft_torch.convert(tiny_model("llama", device), quantise)
        safetensors.torch.load_model(other, tmp_path / f"{name}.safetensors")
        assert torch.equal(logits_of(other), logits_of(model))


@pytest.mark.parametrize("quantise", [None, "int4"])
def test_modules_keep_their_hooks(device, quantise):
    model, seen = tiny_model("llama", device), []
    for module in (model.model.layers[0].mlp, model.model.layers[0].mlp.down_proj):
        module.register_forward_hook(lambda module, _inputs, _result: seen.append(module))
    logits_of(weft_torch.convert(model, quantise))
    assert seen == [model.model.layers[0].mlp.down_proj, model.model.layers[0].mlp]


@pytest.mark.parametrize("name", ["mlp.experts", "self_attn.o_proj"])
def test_a_layer_whose_forward_is_wrapped_keeps_it(device, name):
    model = tiny_model("mixtral", device)
    layer = model.model.layers[0].get_submodule(name)
    inner = layer.forward
    layer.forward = lambda *args: 2 * inner(*args)
    wanted = logits_of(model)
    with pytest.raises(RuntimeError, match="another forward"):
        weft_torch.convert(model, "int4")
    assert_same_logits(logits_of(weft_torch.convert(model)), wanted)


def test_an_adapter_of_transposed_experts_means_the_same(device):
    original = tiny_model("gpt_oss", device)
    logits = []
    for model in (weft_torch.convert(copy.deepcopy(original)), original):
        torch.manual_seed(2)
        config = peft.LoraConfig(
            target_modules=[], target_parameters=["mlp.experts.down_proj"], init_lora_weights=False
        )
        logits.append(logits_of(peft.get_peft_model(model, config)))
    assert_same_logits(*logits)


def test_an_offloaded_model_runs_on_weft(tmp_path):
    original = tiny_model("qwen3_moe", "cpu")
    original.save_pretrained(tmp_path)
    places = dict.fromkeys(["model.embed_tokens", "model.layers.0", "model.norm", "model.rotary_emb", "lm_head"], "cpu")
    model = weft_torch.from_pretrained(
        tmp_path, device_map=places | {"model.layers.1": "disk"}, offload_folder=tmp_path / "disk"
    )
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], acc_events=True) as profile:
        assert_same_logits(logits_of(model), logits_of(original))
    assert sum(event.name == "weft::expert_layer" for event in profile.events()) == 2
    with pytest.raises(RuntimeError, match="offloaded"):
        weft_torch.convert(model, "int4")


def test_heads_and_skipped_layers_stay_unquantised(device):
    model = transformers.LlamaForSequenceClassification(tiny_model("llama", "cpu").config).to(device, torch.bfloat16)
    with pytest.raises(RuntimeError, match="no such module"):
        weft_torch.convert(model, "int4", skip=["down"])
    weft_torch.convert(model, "int4", skip=["layers.0", "down_proj"])
    plain = {name for name, module in model.named_modules() if type(module) is weft_torch.Linear}
    assert {name for name in plain if "layers.0" not in name} == {"score", "model.layers.1.mlp.down_proj"}
    assert len(plain) == 2 + 7


def test_a_partly_quantised_model_loads(device, tmp_path):
    model = tiny_model("llama", device)
    weft_torch.convert(model.model.layers[1], "int4")
    weft_torch.convert(model).save_pretrained(tmp_path)
    loaded, information = weft_torch.from_pretrained(tmp_path, device_map=device, output_loading_info=True)
    assert not information["missing_keys"] and not information["unexpected_keys"]
    assert torch.equal(logits_of(loaded), logits_of(model))
    assert isinstance(
        transformers.AutoModel.from_pretrained(tmp_path).layers[1].mlp.up_proj, weft_torch.QuantisedLinear
    )
