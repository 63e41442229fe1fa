"""Times an expert layer, a gather, groups along K and convolutions beside their peers. See docs/profiler.md."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from paired import LIKE, Call, Library, Pair, Tensor, burst_of, copies_of, positive, print_pairs, torch, workspace

# Qwen3-30B-A3B's expert layer.
HIDDEN, INNER, EXPERTS, TOP_K = 2048, 768, 128, 8
# Images, their side, channels and filters.
CONVOLUTIONS = [(32, 56, 64, 128), (32, 28, 256, 256), (32, 14, 512, 512), (8, 64, 320, 320)]


def torch_layer(x: Tensor, chosen: Tensor, weights: Tensor, gate_up: Tensor, down: Tensor) -> Tensor:
    """torch._grouped_mm with the usual glue, none of which waits for the device."""
    experts, order = chosen.flatten().sort()
    ends = torch.searchsorted(experts, torch.arange(EXPERTS, device="cuda"), right=True, out_int32=True)
    gate, up = torch._grouped_mm(x[order // TOP_K], gate_up.transpose(1, 2), offs=ends).chunk(2, dim=1)
    products = torch._grouped_mm(torch.nn.functional.silu(gate) * up, down.transpose(1, 2), offs=ends)
    unsorted = torch.empty_like(products).index_copy_(0, order, products).view(-1, TOP_K, HIDDEN)
    return torch.bmm(weights.unsqueeze(1), unsorted).squeeze(1)


def layer_pair(library: Library, tokens: int) -> Iterator[Pair]:
    """Each call has its own routing, so that it does not find its experts in the L2."""
    routings = 16 if tokens * TOP_K < EXPERTS else 2
    x, y = (torch.randn(tokens, HIDDEN, **LIKE) for _ in range(2))
    gate_up = torch.randn(EXPERTS, 2 * INNER, HIDDEN, **LIKE) / HIDDEN**0.5
    down = torch.randn(EXPERTS, HIDDEN, INNER, **LIKE) / INNER**0.5
    scores, chosen = torch.randn(routings, tokens, EXPERTS, device="cuda").topk(TOP_K)
    rounded = scores.softmax(-1).bfloat16()
    weights = rounded.float()
    memory = workspace()

    def ours(copy: int) -> Tensor:
        sizes = (tokens, HIDDEN, INNER, EXPERTS, TOP_K)
        library.enqueue("weft_expert_layer", x, chosen[copy], weights[copy], gate_up, down, y, *sizes, *memory)
        return y

    peer = burst_of(lambda copy: torch_layer(x, chosen[copy], rounded[copy], gate_up, down), routings)
    yield Pair(f"expert layer, {tokens}", 6 * tokens * TOP_K * HIDDEN * INNER, burst_of(ours, routings), peer)


def gather_pair(library: Library, size: int) -> Iterator[Pair]:
    """The peer is Weft's plain product of the rows that have been gathered beforehand."""
    x = torch.randn(size, size, **LIKE)
    indices = torch.randperm(size, device="cuda", dtype=torch.int32)
    weights = copies_of(torch.randn(size, size, **LIKE))
    memory = workspace()

    def product(a: Tensor, table: Tensor) -> Call:
        y = torch.empty(size, size, **LIKE)

        def call(copy: int) -> Tensor:
            library.enqueue("weft_gathered", a, table, weights[copy], y, size, *memory)
            return y

        return call

    gathered, plain = product(x, indices), product(x[indices], None)
    yield Pair("gathered A", 2 * size**3, burst_of(gathered, len(weights)), burst_of(plain, len(weights)))


def gradient_pair(library: Library, tokens: int, m: int, n: int, experts: int) -> Iterator[Pair]:
    dy, x = torch.randn(tokens, m, **LIKE), torch.randn(tokens, n, **LIKE)
    offsets = torch.arange(experts + 1, device="cuda", dtype=torch.int32) * (tokens // experts)
    ends = offsets[1:].clone()
    gradients = torch.empty(experts, m, n, **LIKE)

    def ours(_copy: int) -> Tensor:
        library.enqueue("weft_k_groups", dy, x, offsets, gradients, tokens, m, n, experts)
        return gradients

    peer = burst_of(lambda _: torch._grouped_mm(dy.t(), x, offs=ends), 1)
    yield Pair("groups along K", 2 * tokens * m * n, burst_of(ours, 1), peer)


def convolution_pair(library: Library, shape: tuple[int, int, int, int]) -> Iterator[Pair]:
    images, side, channels, filters = shape
    x = torch.randn(images, side, side, channels, **LIKE).permute(0, 3, 1, 2)
    w = (torch.randn(filters, 3, 3, channels, **LIKE) / (9 * channels) ** 0.5).permute(0, 3, 1, 2)
    y = torch.empty(images, side, side, filters, **LIKE).permute(0, 3, 1, 2)
    memory = workspace()

    def ours(_copy: int) -> Tensor:
        library.enqueue("weft_convolution", x, w, y, *shape, *memory)
        return y

    torch.backends.cudnn.benchmark = True
    peer = burst_of(lambda _: torch.nn.functional.conv2d(x, w, padding=1), 1)
    yield Pair(f"{images}x{side}x{side}x{channels} to {filters}", 18 * channels * y.numel(), burst_of(ours, 1), peer)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("library", type=Path, help="libweft_layers.so, from the CMake target weft_layers")
    parser.add_argument("--tokens", type=positive, nargs="+", default=[1, 16, 4096], help="of the expert layer")
    parser.add_argument("--rounds", type=positive, default=21, help="paired rounds behind each figure")
    arguments = parser.parse_args()
    library = Library(arguments.library)
    torch.manual_seed(1)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    layers = [layer_pair(library, tokens) for tokens in arguments.tokens]
    products = [gather_pair(library, 4096), gradient_pair(library, 16384, 2816, 2048, 64)]
    convolutions = [convolution_pair(library, shape) for shape in CONVOLUTIONS]
    print_pairs([*convolutions, *layers, *products], arguments.rounds)
    return 0


if __name__ == "__main__":
    sys.exit(main())
