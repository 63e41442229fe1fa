"""Plots the speed-up of each shape in weft-profiler's CSV files, with one panel for each suite."""

import argparse
import csv
import math
import statistics
import sys
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

COLUMNS = ("m", "n", "k", "speedup", "suite", "front_door", "winner")
MARKERS = "oDs^vP"


@dataclass
class Suite:
    """Speed-ups by series and then by shape, both in the order of the files."""

    series: dict[str, dict[str, float]] = field(default_factory=dict)

    def shapes(self) -> list[str]:
        return list(dict.fromkeys(shape for speedups in self.series.values() for shape in speedups))


def read_into(suites: dict[str, Suite], path: Path, prefix: str) -> None:
    """Takes the selector's rows and a sweep's winners. The other rows of a sweep are only rough."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        reader = csv.DictReader(file, restval="")
        if missing := [column for column in COLUMNS if column not in (reader.fieldnames or ())]:
            raise ValueError(f"{path}: no column {', '.join(missing)}; give it a file from weft-profiler --csv")
        found = False
        for row in reader:
            for column, name in (("front_door", "weft::gemm"), ("winner", "best instance")):
                if row[column] == "1" and row["speedup"]:
                    series = suites.setdefault(row["suite"] or "shapes", Suite()).series.setdefault(prefix + name, {})
                    series["\N{MULTIPLICATION SIGN}".join(row[axis] for axis in "mnk")] = as_speedup(
                        row["speedup"], f"{path}:{reader.line_num}"
                    )
                    found = True
    if not found:
        raise ValueError(f"{path}: no speed-ups; run the profiler on a GPU with --vs cublaslt")


def as_speedup(text: str, place: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ValueError(f"{place}: speedup is '{text}', but must be a positive number")
    return value


def read_suites(paths: list[Path]) -> dict[str, Suite]:
    """Files that measure the same suite are told apart by their names."""
    apart: list[dict[str, Suite]] = [{} for _ in paths]
    for suites, path in zip(apart, paths, strict=True):
        read_into(suites, path, "")
    names = [name for suites in apart for name in suites]
    if len(set(names)) == len(names):
        return {name: suite for suites in apart for name, suite in suites.items()}
    together: dict[str, Suite] = {}
    for path in paths:
        read_into(together, path, f"{path.stem}: ")
    return together


def draw(axes: Axes, name: str, suite: Suite, styles: list[str]) -> None:
    shapes = suite.shapes()
    axes.axvline(1, color="0.3", linewidth=1)
    for label, speedups in suite.series.items():
        style = styles.index(label)
        axes.plot(
            list(speedups.values()),
            [shapes.index(shape) for shape in speedups],
            MARKERS[style % len(MARKERS)],
            color=f"C{style}",
            fillstyle="full" if style == 0 else "none",
            label=f"{label}: {statistics.geometric_mean(speedups.values()):.3f}",
        )
    axes.set_yticks(range(len(shapes)), shapes, fontsize=8)
    axes.set_ylim(len(shapes) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.grid(color="0.92")
    axes.set_title(name)
    axes.legend(title="geometric mean", loc="upper center", bbox_to_anchor=(0.5, -0.07), frameon=False, fontsize=9)


def plot(suites: dict[str, Suite], title: str) -> Figure:
    styles = list(dict.fromkeys(label for suite in suites.values() for label in suite.series))
    rows = max(len(suite.shapes()) for suite in suites.values())
    figure = Figure(figsize=(max(7, 3.6 * len(suites)), max(5, 2 + 0.2 * rows)), layout="constrained")
    for index, (name, suite) in enumerate(suites.items(), start=1):
        draw(figure.add_subplot(1, len(suites), index), name, suite, styles)
    figure.suptitle(title)
    figure.supylabel("M \N{MULTIPLICATION SIGN} N \N{MULTIPLICATION SIGN} K", fontsize=10)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="script/plot", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="CSV")
    parser.add_argument("-o", "--output", type=Path, default=Path("speedup.png"), help="a .png, .svg or .pdf file")
    parser.add_argument("--title", default="Autotuned cuBLASLt's time over Weft's (above 1, Weft is faster)")
    arguments = parser.parse_args()
    try:
        plot(read_suites(arguments.files), arguments.title).savefig(arguments.output, dpi=110)
    except (OSError, ValueError) as error:
        sys.exit(f"script/plot: {error}")
    print(f"Wrote {arguments.output}")


if __name__ == "__main__":
    main()
