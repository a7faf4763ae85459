"""Runs a simulated benchmark of 300 networks through a local Slurm, within a memory budget.

Four regions lie at known stages of the hierarchy that the networks share, and four more all mix
its stages alike. It fails unless the first four are placed within half a layer and the budget is
kept, and it counts the pairs that the tests tell apart.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/system"))

from harness import GYRUS, ROOT, gyrus
from rsa_study import (
    brain,
    network,
    numbers,
    read_rows,
    stages,
    write_atlas,
    write_config,
    write_models,
    write_patterns,
)

ITEMS, LAYERS, UNITS, VOXELS = 100, 8, 500, 48
PLANTED = [0, 2, 5, 7]
METHODS = ["classical", "encoding"]
TASKS, MEBIBYTES = 3, 200


def simulate(folder: Path, models: int) -> Path:
    rng = np.random.default_rng(0)
    shared = stages(rng, ITEMS, LAYERS)
    latents = [shared[stage] for stage in PLANTED] + [np.hstack(shared)] * 4
    family = {f"net{i}": ["close", "loose"][i % 2] for i in range(models)}
    networks = (
        (name, network(rng, shared, UNITS, 0.7 if kind == "close" else 1.2))
        for name, kind in family.items()
    )
    rsa = {
        "models": write_models(folder, networks, family=family),
        "atlas": write_atlas(folder, len(latents), VOXELS),
        "methods": METHODS,
        "test_share": 0.4,
    }
    data = write_patterns(folder, [brain(rng, latents, VOXELS) for _ in range(2)])
    return write_config(folder, data=data, rsa=rsa)


def peak_mebibytes(out: Path) -> float:
    """The largest peak so far among the processes that work in this folder."""
    peaks = [0.0]
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words = (process / "cmdline").read_bytes().split(b"\0")
            if words[0] == bytes(GYRUS) and bytes(out) in words:
                peaks += map(float, re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text()))
        except OSError:
            continue
    return max(peaks) / 1024


def run_through_slurm(config: Path, out: Path) -> float:
    """Returns the most memory that a rank held."""
    script, cluster = ROOT / "slurm/local-cluster.sh", config.parent / "slurm"
    subprocess.run([script, "start", cluster], check=True)
    os.environ["SLURM_CONF"] = str(cluster / "slurm.conf")
    try:
        profile = config.parent / "profile.toml"
        profile.write_text("ranks = 1\n")
        gyrus(
            "submit",
            config,
            "--out",
            out,
            "--tasks",
            TASKS,
            "--memory",
            f"{MEBIBYTES}M",
            "--profile",
            profile,
        )
        peak = 0.0
        while subprocess.check_output(["squeue", "--noheader"]):
            for _ in range(10):
                peak = max(peak, peak_mebibytes(out))
                time.sleep(0.2)
        return peak
    finally:
        subprocess.run([script, "stop", cluster], check=True)


def report(out: Path, method: str) -> bool:
    depths = numbers(
        read_rows(out / "summary.tsv", subject="group", measure=f"{method}_depth"), "value"
    )
    tests = read_rows(out / "depth_tests.tsv", subject="group", method=method)
    planted = {f"region-{i + 1}" for i in range(len(PLANTED))}
    ordered = numbers([row for row in tests if row["second"] in planted], "p_fwer") <= 0.05
    alike = numbers([row for row in tests if row["first"] not in planted], "p") <= 0.05
    families = numbers(read_rows(out / "model_tests.tsv", subject="group", method=method), "p_fwer")
    print(
        f"{method}: depths {np.round(depths, 2)}, "
        f"planted {np.round(np.divide(PLANTED, LAYERS - 1), 2)}\n"
        f"  planted pairs that differ, corrected: {ordered.sum()} of {len(ordered)}; "
        f"other pairs, uncorrected: {alike.sum()} of {len(alike)}; "
        f"regions where the families differ, corrected: {(families <= 0.05).sum()}"
    )
    return bool((np.abs(depths[: len(PLANTED)] * (LAYERS - 1) - PLANTED) < 0.5).all())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=300)
    with tempfile.TemporaryDirectory() as scratch:
        config, out = simulate(Path(scratch), parser.parse_args().models), Path(scratch) / "out"
        start = time.perf_counter()
        peak = run_through_slurm(config, out)
        print(
            f"{len(read_rows(out / 'rsa.tsv')):,} rows in {time.perf_counter() - start:.0f} s; "
            f"a rank held {peak:.0f} of {MEBIBYTES} MiB"
        )
        found = [report(out, method) for method in METHODS]
    if not all(found) or not 0 < peak <= MEBIBYTES:
        raise SystemExit("The order was missed, or the budget was not kept.")


if __name__ == "__main__":
    main()
