"""Two ranks on gloo, over the loopback interface."""

import copy
import os

import pytest
import torch
import weft_torch
from helpers import assert_near, normal
from torch import distributed, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor.parallel import ColwiseParallel, parallelize_module


def check_rank(rank, store, quantise):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    torch.manual_seed(1)
    layers = nn.Linear(64, 256, bias=False), nn.Linear(64, 256, bias=False), nn.Linear(256, 64)
    whole = weft_torch.convert(weft_torch.GatedMlp(*layers).bfloat16(), quantise)
    plan = {"gate_proj": ColwiseParallel(), "up_proj": ColwiseParallel(), "down_proj": weft_torch.RowwiseParallel()}
    sharded = parallelize_module(copy.deepcopy(whole), init_device_mesh("cpu", (2,)), plan)
    assert sharded.down_proj.weight.to_local().numel() * 2 == sharded.down_proj.weight.numel()

    x, gradient = normal("cpu", 2, 5, 64).requires_grad_(), normal("cpu", 2, 5, 64)
    results = []
    for block in (sharded, whole):
        y = block(x)
        trained = [parameter for parameter in block.parameters() if parameter.requires_grad]
        results.append([y, *torch.autograd.grad(y, [x, *trained], gradient)])
    for got, wanted in zip(*results, strict=True):
        assert_near(got.full_tensor() if hasattr(got, "full_tensor") else got, wanted, 2**-4)
    distributed.barrier()
    # The mesh keeps gloo's threads alive, and one that frees a tensor while Python shuts down aborts the process.
    os._exit(0)


@pytest.mark.parametrize("quantise", [None, "int4"])
def test_a_sharded_block_equals_the_whole(quantise, tmp_path):
    torch.multiprocessing.spawn(check_rank, (tmp_path / "store", quantise), nprocs=2)
