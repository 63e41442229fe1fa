"""A gated MLP sharded over ranks: torchrun --standalone --nproc-per-node 2 mlp.py. It needs ../torch installed.

Each rank has a part of the intermediate features, so the only exchange is one sum at the end. With a GPU for each rank
that goes through NCCL. With fewer the ranks share them, which only gloo allows.
"""

import os

import torch
import weft_torch
from torch import Tensor, distributed
from torch.nn import functional

HIDDEN = 4096
INTERMEDIATE = 14336


class ShardedMlp:
    def __init__(self, gate: Tensor, up: Tensor, down: Tensor) -> None:
        def own_part(weight: Tensor, dim: int) -> Tensor:
            return weight.tensor_split(distributed.get_world_size(), dim)[distributed.get_rank()]

        self.gate_up = torch.cat([own_part(gate, 0), own_part(up, 0)]).cuda()
        self.down = own_part(down, 1).contiguous().cuda()

    def __call__(self, x: Tensor) -> Tensor:
        y = weft_torch.linear(weft_torch.linear(x, self.gate_up, None, "swiglu"), self.down)
        distributed.all_reduce(y)
        return y


def normal(rows: int, columns: int, deviation: float) -> Tensor:
    return (torch.randn(rows, columns, device="cuda") * deviation).bfloat16()


def main() -> None:
    gpus = torch.cuda.device_count()
    if gpus == 0:
        raise SystemExit("There is no CUDA GPU here.")
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % gpus)
    distributed.init_process_group("nccl" if int(os.environ["LOCAL_WORLD_SIZE"]) <= gpus else "gloo")

    # Every rank draws the same weights and tokens, and checks against the whole block.
    torch.manual_seed(1)
    gate, up = (normal(INTERMEDIATE, HIDDEN, HIDDEN**-0.5) for _ in range(2))
    down = normal(HIDDEN, INTERMEDIATE, INTERMEDIATE**-0.5)
    mlp = ShardedMlp(gate, up, down)
    for tokens in (1, 16, 4096):
        x = normal(tokens, HIDDEN, 1)
        whole = functional.linear(functional.silu(functional.linear(x, gate)) * functional.linear(x, up), down)
        torch.testing.assert_close(mlp(x), whole, rtol=2**-5, atol=2**-5)
    if distributed.get_rank() == 0:
        print(f"{distributed.get_world_size()} ranks agree with the whole block, through {distributed.get_backend()}.")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
