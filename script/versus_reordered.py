"""Times int4 weights under GPTQ's desc_act beside the same weights in their order. See docs/profiler.md."""

import argparse
import csv
import ctypes
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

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

DECODE_SUITE = Path(__file__).resolve().parent.parent / "profiler/shapes/decode.csv"
GROUP_SIZE = 128
SYMMETRIC_ZERO_POINTS = 0x88888888 - 2**32


def words_of(codes: Tensor) -> Tensor:
    """As GPTQ stores them: eight rows to a word."""
    shifts = torch.arange(0, 32, 4, device="cuda", dtype=torch.int32).view(1, 8, 1)
    return (codes.unflatten(0, (-1, 8)) << shifts).sum(1, dtype=torch.int32)


def reordered_pair(library: Library, m: int, n: int, k: int) -> Iterator[Pair]:
    """The peer gets A's columns and B's rows sorted by their groups."""
    x = torch.randn(m, k, **LIKE)
    codes = torch.randint(16, (k, n), device="cuda", dtype=torch.int32)
    qzeros = torch.full((k // GROUP_SIZE, n // 8), SYMMETRIC_ZERO_POINTS, device="cuda", dtype=torch.int32)
    scales = (torch.rand(k // GROUP_SIZE, n, **LIKE) + 0.5) / 4 / k**0.5
    g_idx = torch.randperm(k, device="cuda", dtype=torch.int32) // GROUP_SIZE
    order = g_idx.argsort(stable=True)
    memory = workspace()
    library.library.weft_packed_size.restype = ctypes.c_size_t
    alive: list[Tensor] = []

    def burst(a: Tensor, qweight: Tensor, groups: Tensor | int) -> Burst:
        size = library.library.weft_packed_size(record(qweight, qzeros, scales, groups, k, n, 0, 0))
        packed, y = torch.empty(size, device="cuda", dtype=torch.uint8), torch.empty(m, n, **LIKE)
        layer, packed_record = record(qweight, qzeros, scales, groups, k, n, packed, size), record(0, 0, 0, 0)
        library.enqueue("weft_pack", layer, packed_record)
        copies = copies_of(packed)
        alive.extend((a, *copies))

        def call(copy: int) -> Tensor:
            library.enqueue("weft_product", layer, packed_record, copies[copy], a, y, m, *memory)
            return y

        return burst_of(call, len(copies))

    ours, peer = burst(x, words_of(codes), g_idx), burst(x[:, order].contiguous(), words_of(codes[order]), 0)
    yield Pair(f"{m} x {n} x {k}", 2 * m * n * k, ours, peer)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("library", type=Path, help="libweft_reordered.so, from the CMake target weft_reordered")
    parser.add_argument("--rounds", type=positive, default=21, help="paired rounds behind each figure")
    arguments = parser.parse_args()
    library = Library(arguments.library)
    torch.manual_seed(1)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    shapes = csv.DictReader(DECODE_SUITE.read_text().splitlines())
    pairs = [reordered_pair(library, int(shape["m"]), int(shape["n"]), int(shape["k"])) for shape in shapes]
    print(f"The geometric mean is {statistics.geometric_mean(print_pairs(pairs, arguments.rounds)):.3f}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
