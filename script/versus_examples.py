"""Times example/own_gemm.cu in pairs with weft::gemm, and example/attention.cu with cuDNN. See docs/profiler.md."""

import argparse
import ctypes
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from paired import LIKE, Call, Library, Pair, Tensor, burst_of, copies_of, positive, print_pairs, torch

HEAD_SIZE = 128
WORKSPACE_BYTES = 64 << 20


def gemm_pairs(examples: Library, size: int) -> Iterator[Pair]:
    x = torch.randn(size, size, **LIKE)
    weights = copies_of(torch.randn(size, size, **LIKE))
    workspace = torch.empty(WORKSPACE_BYTES, device="cuda", dtype=torch.uint8)
    examples.library.weft_packed_size.restype = ctypes.c_size_t
    packed_size = examples.library.weft_packed_size(ctypes.c_void_p(weights[0].data_ptr()), size, size)
    buffers = [torch.empty(packed_size, device="cuda", dtype=torch.uint8) for _ in weights]
    packed = [ctypes.c_void_p() for _ in weights]

    def product(name: str, bs: list[Tensor], *more: object) -> Call:
        y = torch.empty(size, size, **LIKE)

        def call(copy: int) -> Tensor:
            examples.enqueue(name, x, bs[copy], y, size, size, size, *more)
            return y

        return call

    with ExitStack() as stack:
        for w, buffer, handle in zip(weights, buffers, packed, strict=True):
            examples.call("weft_pack", w, size, size, buffer, ctypes.byref(handle))
            stack.callback(examples.library.weft_close_packed, handle)
        peer = burst_of(product("weft_gemm", weights, workspace, ctypes.c_size_t(WORKSPACE_BYTES)), len(weights))
        for label, name, bs in (("shared", "weft_own_gemm", weights), ("direct", "weft_own_gemm_direct", packed)):
            yield Pair(f"own_gemm, B {label}", 2 * size**3, burst_of(product(name, bs), len(bs)), peer)


def attention_pair(examples: Library, shape: tuple[int, int, int], causal: bool) -> Iterator[Pair]:
    sequences, heads, length = shape
    q, k, v, o = (torch.randn(*shape, HEAD_SIZE, **LIKE) for _ in range(4))

    def ours(_copy: int) -> Tensor:
        examples.enqueue("weft_attention", q, k, v, o, sequences * heads, length, ctypes.c_bool(causal))
        return o

    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.CUDNN_ATTENTION):
        peer = burst_of(lambda _: torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal), 1)
    operations = (2 if causal else 4) * q.numel() * length
    yield Pair(f"attention, {'causal' if causal else 'full'}", operations, burst_of(ours, 1), peer)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("library", type=Path, help="libweft_examples.so, from the CMake target weft_examples")
    parser.add_argument("--size", type=positive, default=4096, help="M, N and K of the GEMM")
    parser.add_argument("--sequences", type=positive, default=4, help="of the attention")
    parser.add_argument("--heads", type=positive, default=32, help="of each sequence")
    parser.add_argument("--length", type=positive, default=4096, help="of each sequence")
    parser.add_argument("--rounds", type=positive, default=21, help="paired rounds behind each figure")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    examples = Library(arguments.library)
    torch.manual_seed(1)
    shape = (arguments.sequences, arguments.heads, arguments.length)
    print(f"{torch.cuda.get_device_name()}, cuDNN {torch.backends.cudnn.version()}")
    attentions = [attention_pair(examples, shape, causal) for causal in (False, True)]
    print_pairs([gemm_pairs(examples, arguments.size), *attentions], arguments.rounds)
    return 0


if __name__ == "__main__":
    sys.exit(main())
