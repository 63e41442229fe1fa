"""Prints a shape file of drawn shapes: python3 script/draw_shapes.py SEED COUNT.

M, N and K are log-uniform. M is any number, and N and K are multiples of 8, 16, 64 or 128. A shape that would take an
H100 more than about half a millisecond is drawn again. The smallest come first, so that none is timed at the low clock
that a large one leaves.
"""

import argparse
import math
import random

MOST_MULTIPLY_ADDS = 1.5e11
MOST_ELEMENTS = 2.5e8


def extent(draws: random.Random, least: int, most: int, unit: int) -> int:
    drawn = math.exp(math.log(least) + draws.random() * math.log(most / least))
    return max(round(drawn / unit), 1) * unit


def shape(draws: random.Random) -> tuple[int, int, int]:
    units = [8, 16, 64, 128]
    while True:
        m = extent(draws, 1 if draws.random() < 1 / 4 else 32, 16384, 1)
        n = extent(draws, 16 if draws.random() < 1 / 4 else 256, 32768, units[int(draws.random() * len(units))])
        k_range = (32, 131072) if draws.random() < 1 / 4 else (256, 16384)
        k = extent(draws, *k_range, units[int(draws.random() * len(units))])
        if m * n * k <= MOST_MULTIPLY_ADDS and m * k + k * n + m * n <= MOST_ELEMENTS:
            return m, n, k


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("count", type=int)
    arguments = parser.parse_args()
    draws = random.Random(arguments.seed)
    print("m,n,k")
    for drawn in sorted((shape(draws) for _ in range(arguments.count)), key=math.prod):
        print(*drawn, sep=",")


if __name__ == "__main__":
    main()
