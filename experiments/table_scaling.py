"""The processor time and peak memory of `pljax fit`.

    python experiments/table_scaling.py 100000 1000000

The files are simulated CSV, with 100 columns and 10 classes.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

BLOCK = 10_000


def write_table(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    centres, line = 0.4 * random.normal(size=(10, 100)), "%.4f," * 100 + "c%d|c%d,c%d\n"
    with path.open("w") as file:
        file.write(",".join([*(f"x{j}" for j in range(100)), "candidates", "truth\n"]))
        for start in range(0, rows, BLOCK):
            truth, other = random.integers(0, 10, (2, min(BLOCK, rows - start)))
            block = np.c_[random.normal(centres[truth]), truth, other, truth]
            file.writelines(line % tuple(row) for row in block.tolist())


def measure(rows: int) -> str:
    command = [sys.executable, "-m", "pljax", "fit", "table.csv", "--out", "model", "--json"]
    with tempfile.TemporaryDirectory() as folder:
        write_table(Path(folder, "table.csv"), rows)
        fit = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE)
        accuracy = json.load(fit.stdout)["held_out_accuracy"]
        usage = os.wait4(fit.pid, 0)[2]
    seconds = usage.ru_utime + usage.ru_stime
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return f"{rows:9,} rows {seconds:6.1f} s {peak:6.0f} MiB  held-out accuracy {accuracy:.1%}"


if __name__ == "__main__":
    for rows in map(int, sys.argv[1:]):
        print(measure(rows), flush=True)
