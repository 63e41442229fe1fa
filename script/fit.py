"""Fits the selector's constants to the profiler's --samples, and writes them to their header."""

import argparse
import ctypes
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import minimize

ROOT = Path(__file__).resolve().parent.parent
COSTS = ROOT / "include/weft/device/costs"
CONSTANT = re.compile(r"(?<=\n  double )(\w+) = ([^;]+);")

# The loss treats predictions that differ by less than this as a toss-up, which makes it smooth.
TOSS_UP = 0.015
# Its other terms keep the predictions near the measured times, and a constant that no sample bears on where it was.
ERROR_WEIGHT = 0.5
DRIFT_WEIGHT = 2e-5
# One fit moves a constant's logarithm by at most this much.
MOST_STEP = 2
# An error that all of a problem's rows share changes no choice.
SHARED_ERROR_DISCOUNT = 0.8
# Most calls are plain products, so these sweeps count twice.
PLAIN_SWEEPS = ("suites", "drawn")

Floats = NDArray[np.float64]


@dataclass
class Samples:
    table: pd.DataFrame
    inputs: Floats
    starts: NDArray[np.intp]  # of each problem's rows
    problem: NDArray[np.intp]  # of each row
    weights: Floats  # of the problems, so that a large sweep does not drown a small one
    log_us: Floats
    regret: Floats  # the logarithm of a row's time over its problem's best


def read_samples(files: list[Path]) -> Samples:
    names = re.findall(r"input\((\w+)\)", (COSTS / "cost_inputs.hpp").read_text(encoding="utf-8"))
    tables = [pd.read_csv(file).assign(file=file.name) for file in files]
    for file, table in zip(files, tables, strict=True):
        if missing := {"problem", "us", *names} - set(table.columns):
            raise SystemExit(f"{file} lacks the columns {', '.join(sorted(missing))}: sweep again with --samples")
    table = pd.concat(tables).sort_values(["file", "problem"], kind="stable", ignore_index=True)
    problem = table.groupby(["file", "problem"]).ngroup().to_numpy()
    starts = np.flatnonzero(np.diff(problem, prepend=-1))
    log_us = np.log(table["us"].to_numpy())
    regret = log_us - np.minimum.reduceat(log_us, starts)[problem]
    weights = table.groupby("file")["problem"].transform("nunique").to_numpy()[starts] ** -0.5
    weights *= 1 + table["file"].str.startswith(PLAIN_SWEEPS).to_numpy()[starts]
    inputs = np.ascontiguousarray(table[names], dtype=np.float64)
    return Samples(table, inputs, starts, problem, weights, log_us, regret)


def compile_model(folder: str) -> ctypes.CDLL:
    library = Path(folder) / "model.so"
    flags = ["-std=c++20", "-O2", "-fno-math-errno", "-shared", "-fPIC", f"-I{ROOT / 'include'}"]
    subprocess.run([os.environ.get("CXX", "c++"), *flags, ROOT / "profiler/fit/predict.cpp", "-o", library], check=True)
    return ctypes.CDLL(str(library))


def predict(model: ctypes.CDLL, samples: Samples, costs: Floats) -> Floats:
    """Gives the logarithms of the times."""
    times = np.empty(len(samples.inputs))
    model.weft_predict(costs.ctypes, samples.inputs.ctypes, ctypes.c_size_t(len(times)), times.ctypes)
    return np.log(times)


def loss_of(samples: Samples, predicted: Floats) -> float:
    def per_problem(weights: Floats, values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(weights * values, samples.starts) / np.add.reduceat(weights, samples.starts))

    behind = predicted - np.minimum.reduceat(predicted, samples.starts)[samples.problem]
    chosen = np.exp(-behind / TOSS_UP)
    regret = per_problem(chosen, samples.regret + 5 * samples.regret**2)
    # An error matters in a row that is fast or is said to be.
    matters = np.exp(-4 * samples.regret) + np.exp(-4 * behind)
    errors = predicted - samples.log_us
    error = per_problem(matters, errors**2) - SHARED_ERROR_DISCOUNT * per_problem(matters, errors) ** 2
    return float(np.average(regret + ERROR_WEIGHT * error, weights=samples.weights))


def report(samples: Samples, predicted: Floats) -> None:
    table = samples.table.assign(predicted=predicted, regret=samples.regret)
    choices = table.loc[table.groupby(samples.problem)["predicted"].idxmin()]
    for file, rows in choices.groupby("file"):
        worst = rows.loc[rows["regret"].idxmax()]
        print(
            f"{file:24} {len(rows):4} problems: the choice over the best is {np.exp(rows['regret'].mean()):.3f},"
            f" and {np.exp(worst['regret']):.3f} at {worst['problem']}"
        )


def fit(model: ctypes.CDLL, samples: Samples, start: Floats) -> Floats:
    def loss(steps: Floats) -> float:
        return loss_of(samples, predict(model, samples, start * np.exp(steps))) + DRIFT_WEIGHT * float(steps @ steps)

    bounds = [(-MOST_STEP, MOST_STEP)] * len(start)
    options = {"maxiter": 80, "maxcor": 40, "eps": 1e-5}
    found = minimize(loss, np.zeros(len(start)), method="L-BFGS-B", bounds=bounds, options=options)
    return np.array([float(f"{value:.4g}") for value in start * np.exp(found.x)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", nargs="*", type=Path, help="by default, those in profiler/fit/samples")
    parser.add_argument("--check", action="store_true", help="only tell how well the present constants choose")
    arguments = parser.parse_args()
    samples = read_samples(arguments.samples or sorted((ROOT / "profiler/fit/samples").glob("*.csv*")))
    header = COSTS / "fitted_costs.hpp"
    text = header.read_text(encoding="utf-8")
    costs = np.array([float(value) for _, value in CONSTANT.findall(text)])
    with tempfile.TemporaryDirectory() as folder:
        model = compile_model(folder)
        if not arguments.check:
            costs = fit(model, samples, costs)
            values = iter(costs)
            header.write_text(CONSTANT.sub(lambda old: f"{old[1]} = {next(values):.4g};", text), encoding="utf-8")
        report(samples, predict(model, samples, costs))


if __name__ == "__main__":
    main()
