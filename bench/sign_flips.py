"""Times the sign-flip null of a group's mean beside nilearn, and checks that they agree."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
from nilearn.mass_univariate import permuted_ols

from fitting import run_gyrus

SUBJECTS, VOXELS, DRAWS = 17, 50_000, 10_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=DRAWS)
    draws = parser.parse_args().draws
    cores = len(os.sched_getaffinity(0))
    maps = np.random.default_rng(0).standard_normal((SUBJECTS, VOXELS), dtype=np.float32)
    maps[:, :1000] += np.linspace(-2, 2, 1000, dtype=np.float32)
    with tempfile.TemporaryDirectory() as scratch:
        np.save(Path(scratch) / "maps.npy", maps)
        config = Path(scratch) / "config.toml"
        config.write_text(f'analysis = "group"\nmaps.a = "maps.npy"\nnull.draws = {draws}\n')
        ours = float(np.median([run_gyrus(config) for _ in range(7)]))
        with h5py.File(config.parent / "results/results.h5") as results:
            t, p_fwer = (results[f"group/a/{name}"][:] for name in ("t", "p_fwer"))

    start = time.perf_counter()
    ones = np.ones((SUBJECTS, 1), np.float32)
    found = permuted_ols(
        ones, maps, model_intercept=False, n_perm=draws, random_state=0, n_jobs=cores
    )
    theirs = time.perf_counter() - start
    their_p = 10 ** -found["logp_max_t"][0]
    t_gap, p_gap = abs(t - found["t"][0]).max(), abs(p_fwer - their_p).max()
    print(
        f"{SUBJECTS} x {VOXELS:,}, {draws:,} draws, {cores} cores.\n\n"
        "| gyrus, s | nilearn, s | Ratio | Largest gap: t, `p_fwer` | Passing: gyrus, nilearn |\n"
        "|---|---|---|---|---|\n"
        f"| {ours:.2f} | {theirs:.1f} | {theirs / ours:.0f}x | {t_gap:.0e}, {p_gap:.3f} "
        f"| {(p_fwer <= 0.05).sum()}, {(their_p <= 0.05).sum()} |"
    )
    # Two samples of the same maxima pass Kolmogorov and Smirnov's test at 0.001.
    if t_gap > 1e-3 or p_gap > 1.95 * (2 / draws) ** 0.5:
        raise SystemExit("The answers differ.")


if __name__ == "__main__":
    main()
