"""Times the MLP block of Llama 3 8B beside eager PyTorch, in short bursts that take turns."""

import statistics
from collections.abc import Callable
from typing import TypeAlias

import torch
import weft_torch
from torch import Tensor
from torch.nn import functional

HIDDEN = 4096
INTERMEDIATE = 14336
LAYERS = 4  # even in int4 they are several times the L2 cache
ROUNDS = 15

Block: TypeAlias = Callable[[Tensor], Tensor]


def blocks_of_one_layer() -> dict[str, Block]:
    gate_up = torch.randn(2 * INTERMEDIATE, HIDDEN, device="cuda", dtype=torch.bfloat16) * HIDDEN**-0.5
    down = torch.randn(HIDDEN, INTERMEDIATE, device="cuda", dtype=torch.bfloat16) * INTERMEDIATE**-0.5
    small_gate_up, small_down = (weft_torch.pack_int4(*weft_torch.quantise(weight)) for weight in (gate_up, down))

    def pytorch(x: Tensor) -> Tensor:
        gate, up = functional.linear(x, gate_up).chunk(2, -1)
        return functional.linear(functional.silu(gate) * up, down)

    return {
        "PyTorch": pytorch,
        "Weft": lambda x: weft_torch.linear(weft_torch.linear(x, gate_up, None, "swiglu"), down),
        "Weft int4": lambda x: weft_torch.int4_linear(
            weft_torch.int4_linear(x, small_gate_up, None, "swiglu"), small_down
        ),
    }


def microseconds(blocks: list[Block], x: Tensor) -> float:
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for block in blocks:
        block(x)
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) * 1000 / len(blocks)


def main() -> None:
    layers = [blocks_of_one_layer() for _ in range(LAYERS)]
    names = list(layers[0])
    for tokens in (1, 16, 4096):
        x = torch.randn(tokens, HIDDEN, device="cuda", dtype=torch.bfloat16)
        torch.testing.assert_close(layers[0]["Weft"](x), layers[0]["PyTorch"](x), rtol=2**-5, atol=2**-5)
        bursts = {name: [layer[name] for layer in layers] * (4 if tokens < 1024 else 1) for name in names}
        times: dict[str, list[float]] = {name: [] for name in names}
        for _ in range(ROUNDS):
            for name in names + names[::-1]:
                times[name].append(microseconds(bursts[name], x))
        for name in names:
            ratio = statistics.median(peer / own for peer, own in zip(times["PyTorch"], times[name], strict=True))
            print(f"{tokens:5} tokens  {name:10} {statistics.median(times[name]):8.1f} us  {ratio:5.2f} times as fast")


if __name__ == "__main__":
    main()
