#!/usr/bin/env python3
"""Times `pncrit check` against pandas and statsmodels, each as a whole process.

    command_line.py PATH/TO/pncrit [--rows 1000000] [--predictors 10] [--digits 17] [--cores 1]

Both read the same CSV file and fit a logistic regression with robust standard errors; pncrit also
computes both terms of the risk. Prints one JSON object with the best time and the peak memory of each.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Each child is a program of its own, so that this process stays small: a child's peak memory starts
# from its parent's.
WRITE = """
import sys
import numpy as np

path, rows, predictors, digits = sys.argv[1], *map(int, sys.argv[2:])
rng = np.random.default_rng(0)
slopes = rng.normal(size=predictors) / np.sqrt(predictors)
with open(path, "w") as file:
    print("y", *(f"x{j}" for j in range(predictors)), sep=",", file=file)
    for start in range(0, rows, 100_000):
        x = rng.normal(size=(min(100_000, rows - start), predictors))
        y = rng.random(len(x)) < 1 / (1 + np.exp(-x @ slopes - 0.3 * x[:, 0] ** 2))
        np.savetxt(file, np.column_stack([y, x]), fmt=f"%.{digits}g", delimiter=",")
"""

# Logit on arrays is the quickest and leanest way that statsmodels offers.
PEER = """
import json, sys
import numpy as np
import pandas as pd
from statsmodels.discrete.discrete_model import Logit

table = pd.read_csv(sys.argv[1])
y = table.pop("y").to_numpy()
x = np.column_stack([np.ones(len(y)), table.to_numpy()])
del table
fit = Logit(y, x, check_rank=False).fit(cov_type="HC0", disp=0)
parameters = [{"estimate": b, "robust_se": se} for b, se in zip(fit.params, fit.bse)]
print(json.dumps({"parameters": parameters}))
"""


def measure(command: list[str], repeats: int) -> tuple[float, float, list[float]]:
    """The best time in seconds, the peak memory in MB, and the estimates with their errors."""
    seconds, megabytes, output = math.inf, 0.0, b""
    for _ in range(repeats):
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout is not None
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = min(seconds, time.perf_counter() - start)
        megabytes = max(megabytes, usage.ru_maxrss * 1024 / 1e6)
        if status != 0:
            sys.exit(f"{command[0]} failed")
    parameters = json.loads(output)["parameters"]
    return seconds, megabytes, [row[field] for row in parameters for field in ("estimate", "robust_se")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pncrit")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--predictors", type=int, default=10)
    parser.add_argument("--digits", type=int, default=17, help="significant digits in the file")
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cores])

    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "data.csv")
        sizes = [str(size) for size in (options.rows, options.predictors, options.digits)]
        subprocess.run([sys.executable, "-c", WRITE, path, *sizes], check=True)
        check = [options.pncrit, "check", path, "y ~ .", "--family", "logistic", "--json"]
        our_seconds, our_megabytes, our_fit = measure(check, options.repeats)
        peer_seconds, peer_megabytes, peer_fit = measure([sys.executable, "-c", PEER, path], options.repeats)

    if not all(math.isclose(a, b, rel_tol=1e-6) for a, b in zip(our_fit, peer_fit, strict=True)):
        sys.exit(f"the fits differ: {our_fit} and {peer_fit}")
    result = {
        "workload": f"command-line {options.rows} {options.predictors}",
        "pncrit": our_seconds,
        "statsmodels": peer_seconds,
        "ratio": peer_seconds / our_seconds,
        "pncrit_mb": our_megabytes,
        "statsmodels_mb": peer_megabytes,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
