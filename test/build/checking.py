"""What the checks of NVIDIA's and of AMD's compiled kernels share."""

import subprocess
from pathlib import Path


def output_of(*command: str | Path, given: str = "") -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def prediction(faults: list[str], kernels: int) -> int:
    """Prints the faults and gives the exit code. To have found no kernel is a failure too."""
    print(*faults, f"{len(faults)} faults in {kernels} kernels", sep="\n")
    return 0 if kernels and not faults else 1
