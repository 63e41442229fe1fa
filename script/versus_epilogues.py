"""Times four epilogues beside Weft's plain product, and a Llama layer beside torch.compile. See docs/profiler.md."""

import argparse
import ctypes
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from paired import (
    LIKE,
    Burst,
    Library,
    Pair,
    Tensor,
    burst_of,
    copies_of,
    positive,
    print_pairs,
    record,
    torch,
    workspace,
)

# Llama 3 8B.
HIDDEN, INNER, HEADS, KV_HEADS, HEAD = 4096, 14336, 32, 8, 128
EPSILON, ROTARY_BASE = 1e-5, 5e5


def rotary_tables(tokens: int) -> tuple[Tensor, Tensor]:
    frequencies = ROTARY_BASE ** (-torch.arange(0, HEAD, 2, device="cuda") / HEAD)
    angles = torch.arange(tokens, device="cuda").unsqueeze(1) * frequencies
    return angles.cos(), angles.sin()


def rotated(x: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
    first, second = x.unflatten(1, (-1, HEAD)).chunk(2, dim=2)
    cosines, sines = cosines.unsqueeze(1), sines.unsqueeze(1)
    return torch.cat((first * cosines - second * sines, second * cosines + first * sines), dim=2).flatten(1).to(x.dtype)


def weights_of(n: int, k: int) -> Tensor:
    return torch.randn(n, k, **LIKE) / k**0.5


def expect(result: Tensor, wanted: Tensor, tolerance: float = 2**-6) -> None:
    torch.testing.assert_close(result.float(), wanted.float(), rtol=tolerance, atol=tolerance)


def epilogue_pairs(library: Library, size: int) -> Iterator[Pair]:
    """The peer is Weft's plain product."""
    x = torch.randn(size, size, **LIKE)
    weights = copies_of(weights_of(size, size))
    memory, memory_bytes = workspace()
    product = x.float() @ weights[0].float().t()

    def burst(name: str, y: Tensor, tensors: Callable[[int], tuple[Tensor, ...]]) -> Burst:
        def call(copy: int) -> Tensor:
            library.enqueue(name, record(x, weights[copy], y, size, memory, memory_bytes.value), *tensors(copy))
            return y

        return burst_of(call, len(weights))

    y, kept = torch.empty_like(x), torch.empty_like(x)
    plain = burst("weft_plain", y, lambda _: ())
    expect(y, product)

    def pair(name: str, ours: Burst, wanted: Tensor, tolerance: float = 2**-6) -> Pair:
        expect(ours.result, wanted, tolerance)
        return Pair(name, 2 * size**3, ours, plain, same_results=False)

    residuals = copies_of(torch.randn(size, size, **LIKE))
    yield pair("residual", burst("weft_residual", y, lambda copy: (residuals[copy],)), product + residuals[0])

    gelu = burst("weft_kept_gelu", y, lambda _: (kept,))
    expect(kept, product)
    yield pair("GELU and its input", gelu, torch.nn.functional.gelu(product, approximate="tanh"))

    scale, largest = torch.full((1,), 32.0, device="cuda"), torch.zeros(1, device="cuda")
    fp8 = burst("weft_fp8", torch.empty_like(x, dtype=torch.float8_e4m3fn), lambda _: (scale, largest))
    expect(largest[0], product.abs().max())
    yield pair("fp8 and its largest", fp8, product * scale, 2**-3)

    tables = rotary_tables(size)
    yield pair("rotary embedding", burst("weft_rotary", y, lambda _: tables), rotated(product, *tables))


class Layer(NamedTuple):
    """In the order of example/transformer_layer.cu."""

    out: Tensor
    mlp_norm: Tensor
    gate_up: Tensor
    down: Tensor
    next_norm: Tensor
    next_qkv: Tensor


def torch_layer(layer: Layer, attended: Tensor, cosines: Tensor, sines: Tensor, stream: Tensor) -> tuple[Tensor, ...]:
    """Gives the stream, queries, keys and values."""
    functional = torch.nn.functional
    stream = stream + functional.linear(attended, layer.out)
    normed = functional.rms_norm(stream, (HIDDEN,), layer.mlp_norm, EPSILON)
    gate, up = functional.linear(normed, layer.gate_up).chunk(2, dim=1)
    stream = stream + functional.linear(functional.silu(gate) * up, layer.down)
    qkv = functional.linear(functional.rms_norm(stream, (HIDDEN,), layer.next_norm, EPSILON), layer.next_qkv)
    q, k, v = qkv.split((HEADS * HEAD, KV_HEADS * HEAD, KV_HEADS * HEAD), dim=1)
    return stream, rotated(q, cosines, sines), rotated(k, cosines, sines), v


def layer_pair(library: Library, tokens: int) -> Iterator[Pair]:
    """The weights are many times the L2, so one copy serves."""
    qkv_columns = (HEADS + 2 * KV_HEADS) * HEAD
    layer = Layer(
        out=weights_of(HIDDEN, HEADS * HEAD),
        mlp_norm=torch.rand(HIDDEN, **LIKE) + 0.5,
        gate_up=weights_of(2 * INNER, HIDDEN),
        down=weights_of(HIDDEN, INNER),
        next_norm=torch.rand(HIDDEN, **LIKE) + 0.5,
        next_qkv=weights_of(qkv_columns, HIDDEN),
    )
    inputs = (torch.randn(tokens, HEADS * HEAD, **LIKE), *rotary_tables(tokens))
    given = torch.randn(tokens, HIDDEN, **LIKE)
    stream = given.clone()
    qkv, weighted, inner = (torch.empty(tokens, columns, **LIKE) for columns in (qkv_columns, HIDDEN, INNER))
    library.library.weft_partial_sums_size.restype = ctypes.c_int64
    squares = torch.empty(library.library.weft_partial_sums_size(tokens, HIDDEN), device="cuda")
    weights = record(HIDDEN, INNER, HEADS, KV_HEADS, *layer)
    activations = record(tokens, *inputs, stream, qkv, weighted, inner, squares)
    memory = workspace()

    def ours(_copy: int) -> Tensor:
        library.enqueue("weft_transformer_layer", weights, activations, *memory)
        return qkv

    # Each call adds to the stream, so only the first can be compared.
    ours(0)
    exact = torch_layer(Layer(*(weight.float() for weight in layer)), *(x.float() for x in (*inputs, given)))
    expect(torch.cat((stream, qkv), dim=1), torch.cat(exact, dim=1), 2**-4)

    compiled = torch.compile(torch_layer, dynamic=False, fullgraph=True)
    peer = burst_of(lambda _: compiled(layer, *inputs, given)[1], 1)
    operations = 2 * tokens * sum(weight.numel() for weight in layer if weight.dim() == 2)
    yield Pair(f"Llama 3 8B layer, {tokens}", operations, burst_of(ours, 1), peer, same_results=False)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("library", type=Path, help="libweft_epilogues.so, from the CMake target weft_epilogues")
    parser.add_argument("--size", type=positive, default=4096, help=f"of the square product: a multiple of {HEAD}")
    parser.add_argument("--tokens", type=positive, nargs="+", default=[1, 16, 4096], help="of the layer")
    parser.add_argument("--rounds", type=positive, default=21, help="paired rounds behind each figure")
    arguments = parser.parse_args()
    if arguments.size % HEAD != 0:
        parser.error(f"--size must be a multiple of {HEAD}, the size of a head")
    library = Library(arguments.library)
    torch.manual_seed(1)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    layers = [layer_pair(library, tokens) for tokens in arguments.tokens]
    print_pairs([epilogue_pairs(library, arguments.size), *layers], arguments.rounds)
    return 0


if __name__ == "__main__":
    sys.exit(main())
