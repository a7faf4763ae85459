"""Times `gyrus run` on inter-subject correlation beside BrainIAK, and checks that they agree."""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
from brainiak import isc as brainiak
from numpy.typing import NDArray
from scipy.signal import lfilter
from sklearn.utils.parallel import Parallel, delayed

from fitting import run_gyrus

SUBJECTS, SAMPLES, DRAWS = 17, 1976, 1000


def write_study(folder: Path, voxels: int) -> Path:
    """Unless it is there: the first half of the voxels share nothing."""
    config = folder / "config.toml"
    if config.exists():
        return config
    rng = np.random.default_rng(0)

    def noise() -> NDArray[np.float32]:
        white = rng.standard_normal((voxels, SAMPLES), np.float32)
        return np.ascontiguousarray(lfilter([1], [1, -0.5], white).T, np.float32)

    shared = noise() * np.linspace(-0.5, 0.5, voxels, dtype=np.float32).clip(0)
    folder.mkdir(parents=True, exist_ok=True)
    for subject in range(SUBJECTS):
        np.save(folder / f"{subject}.npy", shared + noise())
    config.write_text(
        'analysis = "isc"\n'
        f'data = {{subjects = {list(range(SUBJECTS))}, responses = "{{subject}}.npy", tr = 1.5}}\n'
        "preprocess.standardize = false\n"
        f"null.draws = {DRAWS}\n"
    )
    return config


def time_brainiak(folder: Path, voxels: slice) -> tuple[NDArray[np.float64], list[float]]:
    """The correlations, and the seconds for them, for a time shift and for a bootstrap draw."""
    ys = [
        np.load(folder / f"{subject}.npy", mmap_mode="r")[:, voxels] for subject in range(SUBJECTS)
    ]
    data = np.stack(ys).transpose(1, 2, 0)
    start = time.perf_counter()
    r = brainiak.isc(data, tolerate_nans=False)
    once = time.perf_counter() - start
    start = time.perf_counter()
    brainiak.timeshift_isc(data, summary_statistic="mean", n_shifts=1, tolerate_nans=False)
    shift = time.perf_counter() - start - once
    start = time.perf_counter()
    brainiak.bootstrap_isc(r, summary_statistic="mean", n_bootstraps=50)
    return r, [once, shift, (time.perf_counter() - start) / 50]


def measure(folder: Path, voxels: int) -> None:
    config = write_study(folder, voxels)
    ours = statistics.median(run_gyrus(config) for _ in range(3))
    with h5py.File(folder / "results/results.h5") as results:
        r = np.array([results[f"subjects/{subject}/isc/r"][:] for subject in range(SUBJECTS)])
        p = results["group/isc/p"][:]

    cores = len(os.sched_getaffinity(0))
    shares = [slice(voxels * i // cores, voxels * (i + 1) // cores) for i in range(cores)]
    parts = Parallel(n_jobs=cores)(delayed(time_brainiak)(folder, share) for share in shares)
    gap = abs(np.hstack([part[0] for part in parts]) - r).max()
    if gap > 1e-4:
        raise SystemExit(f"the correlations differ by {gap:.1e}")
    once, shift, bootstrap = np.mean([part[1] for part in parts], axis=0)
    print("| Against | gyrus, s | BrainIAK, s | Ratio |\n|---|---|---|---|")
    for name, theirs in (
        ("`timeshift_isc`", once + DRAWS * shift),
        ("`isc` and `bootstrap_isc`", once + DRAWS * bootstrap),
        ("`isc` alone", once),
    ):
        print(f"| {name} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.1f}x |")
    print(
        f"\nBrainIAK: one process a core, without reading, timed on 1 shift and 50 bootstrap draws "
        f"and scaled to {DRAWS}. The correlations differ by at most {gap:.0e}. gyrus rejects "
        f"{(p[: voxels // 2] <= 0.05).mean():.3f} of the voxels that share nothing."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voxels", type=int, default=20_000)
    parser.add_argument("--folder", type=Path, help="keeps the data for another run")
    wanted = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(wanted.folder or Path(scratch), wanted.voxels)


if __name__ == "__main__":
    main()
