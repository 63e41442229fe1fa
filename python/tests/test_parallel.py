"""Two ranks on gloo, over the loopback interface."""

import copy
import os
from collections import Counter

import pytest
import torch
import transformers
import weft_torch
from helpers import assert_near, assert_same_logits, cosine, logits_of, normal, tiny_model
from torch import distributed, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor.parallel import ColwiseParallel, parallelize_module


def run_rank(rank, folder, check, *arguments):
    os.environ |= {"GLOO_SOCKET_IFNAME": "lo", "LOCAL_RANK": str(rank)}
    distributed.init_process_group("gloo", f"file://{folder / 'store'}", rank=rank, world_size=2)
    torch.manual_seed(1)
    check(init_device_mesh("cpu", (2,)), *arguments)
    distributed.barrier()
    # The mesh keeps gloo's threads alive, and one that frees a tensor while Python shuts down aborts the process.
    os._exit(0)


def whole_of(tensor):
    return tensor.full_tensor() if hasattr(tensor, "full_tensor") else tensor


def check_block(mesh, quantise):
    layers = nn.Linear(64, 256, bias=False), nn.Linear(64, 256, bias=False), nn.Linear(256, 64)
    whole = weft_torch.convert(weft_torch.GatedMlp(*layers).bfloat16(), quantise)
    plan = {"gate_proj": ColwiseParallel(), "up_proj": ColwiseParallel(), "down_proj": weft_torch.RowwiseParallel()}
    sharded = parallelize_module(copy.deepcopy(whole), mesh, plan)
    assert sharded.down_proj.weight.to_local().numel() * 2 == sharded.down_proj.weight.numel()

    x, gradient = normal("cpu", 2, 5, 64).requires_grad_(), normal("cpu", 2, 5, 64)
    results = []
    for block in (sharded, whole):
        y = block(x)
        trained = [parameter for parameter in block.parameters() if parameter.requires_grad]
        results.append([y, *torch.autograd.grad(y, [x, *trained], gradient)])
    for got, wanted in zip(*results, strict=True):
        assert_near(whole_of(got), wanted, 2**-4)


@pytest.mark.parametrize("quantise", [None, "int4"])
def test_a_sharded_block_equals_the_whole(quantise, tmp_path):
    torch.multiprocessing.spawn(run_rank, (tmp_path, check_block, quantise), nprocs=2)


def check_plan(mesh, folder, quantise):
    def load(**settings):
        config = transformers.distributed.DistributedConfig(tp_size=2, **settings)
        return weft_torch.from_pretrained(folder, distributed_config=config, device_mesh=mesh)

    sharded, whole = load(), weft_torch.from_pretrained(folder, device_map="cpu")
    weight = sharded.model.layers[0].self_attn.o_proj.weight
    assert weight.to_local().numel() * 2 == weight.numel()

    tokens = torch.arange(3, 9)[None]
    for model in (sharded, whole):
        model(tokens, labels=tokens).loss.backward()
    for name, parameter in whole.named_parameters():
        # PyTorch cannot gather the strided shards of the second.
        if parameter.requires_grad and not name.endswith("gate_up_proj"):
            assert cosine(whole_of(sharded.get_parameter(name).grad), parameter.grad) > 0.99, name

    wanted = logits_of(whole)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], acc_events=True) as profile:
        assert_same_logits(logits_of(sharded), wanted)
    counts = Counter(event.name for event in profile.events())
    assert (counts["weft::gemm"], counts["weft::expert_layer"]) == (2 * 4 + 1, 2)

    if quantise:
        with pytest.raises(ValueError, match="not serializable"):
            sharded.save_pretrained(folder / "again")
        with pytest.raises(RuntimeError, match="only by tensor parallelism"):
            load(enable_expert_parallel=True)
    else:
        assert_same_logits(logits_of(load(enable_expert_parallel=True)), wanted)


@pytest.mark.parametrize("quantise", [None, "int4"])
def test_a_model_follows_the_plan_of_transformers(quantise, tmp_path):
    model = tiny_model("qwen3_moe", "cpu", num_experts=4, num_experts_per_tok=4)
    weft_torch.convert(model, quantise).save_pretrained(tmp_path)
    torch.multiprocessing.spawn(run_rank, (tmp_path, check_plan, tmp_path, quantise), nprocs=2)
