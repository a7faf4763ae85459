"""Times `gyrus run` beside himalaya on the same data and cores, and checks that they agree."""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

import peer
from workloads import CANDIDATES, FOLDS, SHAPES, Workload

CHECKED_VOXELS = 256
GYRUS = os.environ.get("GYRUS", str(Path(__file__).parents[1] / "build/bin/gyrus"))


def run_gyrus(config: Path, *options: str, ranks: int | None = None) -> float:
    """Seconds for the whole process, reading and writing included."""
    out = config.parent / "results"
    shutil.rmtree(out, ignore_errors=True)
    launcher = ["mpirun", "--allow-run-as-root", "--bind-to", "none", "-n", str(ranks)]
    command = [*(launcher if ranks else []), GYRUS, "run", str(config), "--out", str(out), *options]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return time.perf_counter() - start


def agreement(workload: Workload, setup: peer.Setup, timed: Path, device: str) -> str:
    """On the first outer fold: the timed run's choices, and the r2 of a run that predicts."""
    full = workload.models()[0]
    theirs = peer.fit(
        workload, setup, full, CANDIDATES, CHECKED_VOXELS, predict=True, precision=np.float64
    )

    def chose_alike(config: Path) -> NDArray[np.bool_]:
        with h5py.File(config.parent / "results/results.h5") as results:
            alpha = results["subjects/1/full/alpha"][0, :CHECKED_VOXELS]
            candidate = results["subjects/1/full/candidate"][0, :CHECKED_VOXELS]
        weights = workload.candidates[candidate].T / alpha
        return np.asarray(np.isclose(np.exp(theirs.log_weights), weights, 1e-3, 1e-30).all(0))

    config = workload.write(timed.parent / "few", CHECKED_VOXELS)
    run_gyrus(config, "--device", device, "--set", "output.predictions=true", "--set", "unique={}")
    held_out = len(workload.responses) // FOLDS
    with h5py.File(config.parent / "results/results.h5") as results:
        ours = results["subjects/1/full/predictions"][:held_out]
    y = workload.responses[:, :CHECKED_VOXELS].astype(float)
    total = ((y[:held_out] - y[held_out:].mean(0)) ** 2).sum(0)
    errors = [((y[:held_out] - each) ** 2).sum(0) / total for each in (ours, theirs.predictions)]
    gap = abs(errors[0] - errors[1])[chose_alike(config)].max()
    return f"{chose_alike(timed).sum()} of {CHECKED_VOXELS} | {gap:.0e}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(SHAPES), metavar="|".join(SHAPES))
    parser.add_argument("--voxels", type=int, default=50000)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--scaling", action="store_true", help="one rank against two, no peer")
    wanted = parser.parse_args()
    if wanted.scaling:
        print("| Workload | 1 rank, s | 2 ranks, s | Ratio |\n|---|---|---|---|")
    else:
        print(
            "| Workload | gyrus, s | himalaya, s | Ratio | Same setting | Largest r2 gap there "
            "| himalaya's best set-up |\n|---|---|---|---|---|---|---|"
        )
    for name in wanted.workloads:
        workload = Workload(SHAPES[name], wanted.voxels)
        with tempfile.TemporaryDirectory() as scratch:
            config = workload.write(Path(scratch) / name)
            if wanted.scaling:
                trials = [[run_gyrus(config, ranks=ranks) for ranks in (1, 2)] for _ in range(3)]
                one, two = np.median(trials, axis=0)
                print(f"| `{name}` | {one:.1f} | {two:.1f} | {one / two:.2f} |", flush=True)
                continue
            ours = run_gyrus(config, "--device", wanted.device)
            setup = peer.best_setup(workload, wanted.device)
            theirs = peer.seconds_for_job(workload, setup, in_full=wanted.device == "cuda")
            agreed = agreement(workload, setup, config, wanted.device)
        times = f"{ours:.1f} | {theirs:.0f} | {theirs / ours:.1f}x"
        print(f"| `{name}` | {times} | {agreed} | {setup} |", flush=True)


if __name__ == "__main__":
    main()
