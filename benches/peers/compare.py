#!/usr/bin/env python3
"""Prints pncrit's speed as a ratio to its fastest peer, both timed in this run on the same cores.

    compare.py [--threads N] [--avx2] ['WORKLOAD SIZE...' ...]

Where both sides print a value, the two must agree. With --avx2 neither side uses AVX-512.
Without workloads it runs the tables of docs/performance.md. It needs Linux, for pinning to cores,
and the packages in requirements.txt.
"""

import argparse
import json
import math
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
BENCH = ["cargo", "bench", "--quiet", "--bench", "workloads"]
TABLE = HERE / "workloads.txt"
NO_PEER = "-"
# Workloads that differ from a peer's only on pncrit's side.
SAME_PEER = {
    "corollary-draws-f64": "corollary-draws",
    "ccsd-doubles-antisymmetric": "ccsd-doubles",
    "ccd-antisymmetric": "ccd",
}
# Settings that would hold OpenBLAS to an older processor's kernels.
HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
# What holds pncrit, OpenBLAS, NumPy's own loops, XLA and its oneDNN to AVX2. XLA's YNNPACK ignores the
# limit, so it is turned off.
AVX2 = {
    "PNCRIT_NO_AVX512": "1",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2 --xla_cpu_experimental_ynn_fusion_type=",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}
BLAS_KERNELS = "import numpy, threadpoolctl; print(*{i['architecture'] for i in threadpoolctl.threadpool_info()})"
# Sums in another order differ by rounding, which cancellation can magnify.
TOLERANCE = 1e-8


def printed(command: list[str]) -> str:
    return subprocess.run(command, cwd=HERE, stdout=subprocess.PIPE, check=True, text=True).stdout


def timed(command: list[str]) -> tuple[dict[str, float], float | None]:
    """The seconds of each contender, and the value if there is one."""
    fields = json.loads(printed(command))
    del fields["workload"]
    value = fields.pop("value", None)
    return fields, value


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
    parser.add_argument("--avx2", action="store_true")
    parser.add_argument("workloads", nargs="*", type=str.split)
    arguments = parser.parse_args()
    listed = table()
    scripts = {workload[0]: script for script, workload in reversed(listed)}
    if unknown := [words for words in arguments.workloads if words[0] not in scripts]:
        parser.error(f"no workload {unknown[0][0]}; choose from {', '.join(scripts)}")

    subprocess.run([*BENCH, "--no-run"], cwd=HERE, check=True)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.threads])
    for name in HANDICAPS:
        os.environ.pop(name, None)
    if arguments.avx2:
        os.environ.update(AVX2)
    print("OpenBLAS runs its kernels for", printed([sys.executable, "-c", BLAS_KERNELS]))
    print("| workload | pncrit | fastest peer | its time | ratio |\n|---|---|---|---|---|")
    for name, *sizes in arguments.workloads or [workload for _, workload in listed]:
        script = NO_PEER if (NO_PEER, [name, *sizes]) in listed else scripts[name]
        times, value = timed([*BENCH, "--", name, *sizes])
        ours = times["pncrit"]
        cells = [" ".join([name, *sizes]), duration(ours), "", "", ""]
        if script != NO_PEER:
            peers, expected = timed([sys.executable, script, SAME_PEER.get(name, name), *sizes])
            if value is not None and expected is not None and not math.isclose(value, expected, rel_tol=TOLERANCE):
                sys.exit(f"{cells[0]}: pncrit finds {value}, and its peers {expected}")
            peer, theirs = min(peers.items(), key=lambda item: item[1])
            cells[2:] = peer, duration(theirs), f"{theirs / ours:.{1 if theirs > 2 * ours else 2}f}×"
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
