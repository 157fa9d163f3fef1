#!/usr/bin/env python3
"""Prints pncrit's speed as a ratio to its fastest peer, both timed in this run on the same cores.

    compare.py [--threads N] ['WORKLOAD SIZE...' ...]

Without workloads it runs the table of docs/performance.md. It needs Linux, for pinning to cores,
and the packages in requirements.txt.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
BENCH = ["cargo", "bench", "--quiet", "--bench", "workloads"]
TABLE = HERE / "workloads.txt"
NO_PEER = "-"
# Workloads that differ from a peer's only on pncrit's side.
SAME_PEER = {"corollary-draws-f64": "corollary-draws"}
# Settings that would hold OpenBLAS to an older processor's kernels.
HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def timed(command: list[str]) -> dict[str, float]:
    environment = {name: value for name, value in os.environ.items() if name not in HANDICAPS}
    printed = subprocess.run(command, cwd=HERE, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return {name: seconds for name, seconds in json.loads(printed).items() if name != "workload"}


def table() -> list[tuple[str, list[str]]]:
    """Each workload with the script of its peers."""
    lines = [line.split() for line in TABLE.read_text().splitlines() if line and not line.startswith("#")]
    return [(script, workload) for script, *workload in lines]


def duration(seconds: float) -> str:
    scale, unit = next((s, u) for s, u in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (0, "ns")) if seconds >= s)
    return f"{seconds / (scale or 1e-9):.3g} {unit}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("workloads", nargs="*", type=str.split)
    arguments = parser.parse_args()
    listed = table()
    scripts = {workload[0]: script for script, workload in reversed(listed)}
    if unknown := [words for words in arguments.workloads if words[0] not in scripts]:
        parser.error(f"no workload {unknown[0][0]}; choose from {', '.join(scripts)}")

    subprocess.run([*BENCH, "--no-run"], cwd=HERE, check=True)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.threads])
    print("| workload | pncrit | fastest peer | its time | ratio |\n|---|---|---|---|---|")
    for name, *sizes in arguments.workloads or [workload for _, workload in listed]:
        script = NO_PEER if (NO_PEER, [name, *sizes]) in listed else scripts[name]
        ours = timed([*BENCH, "--", name, *sizes])["pncrit"]
        cells = [" ".join([name, *sizes]), duration(ours), "", "", ""]
        if script != NO_PEER:
            peers = timed([sys.executable, script, SAME_PEER.get(name, name), *sizes])
            peer, theirs = min(peers.items(), key=lambda item: item[1])
            cells[2:] = peer, duration(theirs), f"{theirs / ours:.1f}×"
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
