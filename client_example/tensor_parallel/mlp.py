"""A gated MLP with int4 weights, sharded over ranks: torchrun --standalone --nproc-per-node 2 mlp.py

Each rank has a part of the intermediate features, so the only exchange is one sum at the end. With a GPU for each rank
that goes through NCCL. With fewer the ranks share them, which only gloo allows.
"""

import copy
import os

import torch
import weft_torch
from torch import distributed, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor.parallel import ColwiseParallel, parallelize_module

HIDDEN = 4096
INTERMEDIATE = 14336


def layer(inputs: int, outputs: int) -> nn.Linear:
    return nn.Linear(inputs, outputs, bias=False, device="cuda", dtype=torch.bfloat16)


def main() -> None:
    gpus = torch.cuda.device_count()
    if gpus == 0:
        raise SystemExit("There is no CUDA GPU here.")
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % gpus)
    distributed.init_process_group("nccl" if int(os.environ["LOCAL_WORLD_SIZE"]) <= gpus else "gloo")
    mesh = init_device_mesh("cuda", (distributed.get_world_size(),))

    # Every rank draws the same weights and tokens, so none needs to be sent.
    torch.manual_seed(1)
    block = weft_torch.GatedMlp(layer(HIDDEN, INTERMEDIATE), layer(HIDDEN, INTERMEDIATE), layer(INTERMEDIATE, HIDDEN))
    whole = weft_torch.convert(block, "int4")
    plan = {"gate_proj": ColwiseParallel(), "up_proj": ColwiseParallel(), "down_proj": weft_torch.RowwiseParallel()}
    sharded = parallelize_module(copy.deepcopy(whole), mesh, plan, src_data_rank=None)
    for tokens in (1, 16, 4096):
        x = torch.randn(tokens, HIDDEN, device="cuda", dtype=torch.bfloat16)
        torch.testing.assert_close(sharded(x) + 0, whole(x), rtol=2**-5, atol=2**-7)
    if distributed.get_rank() == 0:
        print(f"{distributed.get_world_size()} ranks agree with the whole block, through {distributed.get_backend()}.")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
