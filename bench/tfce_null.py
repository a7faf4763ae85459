"""Times a TFCE null beside nilearn and the `tfce` package, and checks that they agree."""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import nibabel
import numpy as np
import tfce
from nilearn.maskers import NiftiMasker
from nilearn.mass_univariate import permuted_ols
from scipy import stats

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/system"))

from fitting import run_gyrus
from stacks import write_stacks
from synthetic import Array
from volumes import Mask, ball, blob, save_mask, smooth_noise, unmask

SUBJECTS, DRAWS, SHAPE = 17, 1000, (44, 54, 42)


def scaled_seconds(run: Callable[[int], Array], few: int, more: int) -> tuple[float, Array]:
    """For all the draws, from the fixed cost and that of a draw; and the observed TFCE."""
    seconds = []
    for draws in (few, few, more):  # The first starts the workers.
        start = time.perf_counter()
        observed = run(draws)
        seconds.append(time.perf_counter() - start)
    return seconds[1] + (seconds[2] - seconds[1]) * (DRAWS - few) / (more - few), observed


def with_nilearn(maps: Array, mask: Mask, folder: Path, cores: int) -> Callable[[int], Array]:
    masker = NiftiMasker(nibabel.load(folder / "mask.nii")).fit()
    values = np.array([unmask(mask, each)[mask] for each in maps], np.float32)

    def run(draws: int) -> Array:
        found = permuted_ols(
            np.ones((SUBJECTS, 1)),
            values,
            model_intercept=False,
            n_perm=draws,
            masker=masker,
            tfce=True,
            n_jobs=cores,
            random_state=0,
        )
        volume = np.zeros(mask.shape)
        # It adds up 100 steps, and leaves their width out.
        volume[mask] = found["tfce"][0] * abs(found["t"]).max() / 100
        return volume

    return run


def with_package(maps: Array, mask: Mask, cores: int) -> Callable[[int], Array]:
    """The package enhances maps; their t comes from one product in single precision."""
    values = np.array([unmask(mask, each)[mask] for each in maps], np.float32)
    values /= np.linalg.norm(values, axis=0)

    def run(draws: int) -> Array:
        signs = np.random.default_rng(0).choice(
            np.array([-1, 1], np.float32), (1 + draws, SUBJECTS)
        )
        signs[0] = 1
        sums = signs @ values
        volumes = np.zeros((*mask.shape, 1 + draws), np.float32)
        volumes[mask] = (sums * np.sqrt((SUBJECTS - 1) / (SUBJECTS - sums**2))).T
        enhanced = tfce.tfce(volumes, E=0.5, H=2.0, connectivity=6, n_jobs=cores)
        abs(enhanced).max((0, 1, 2))
        return np.asarray(enhanced[..., 0])

    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--sigma", type=float, default=1.0, help="of the smoothing, in voxels")
    options = parser.parse_args()
    mask = ball(SHAPE)
    maps = smooth_noise(np.random.default_rng(0), mask, SUBJECTS, options.sigma)
    maps += blob(mask, (15, 20, 20), 4)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data, null = {"mask": save_mask(folder, mask)}, {"draws": DRAWS, "tfce": True}
        config = write_stacks(folder, {"a": maps}, data=data, null=null)
        seconds = np.median([run_gyrus(config, ranks=options.cores) for _ in range(3)])
        with h5py.File(folder / "results/results.h5") as results:
            ours = unmask(mask, results["group/a/tfce"][:])
            np.testing.assert_allclose(
                results["group/a/t"], stats.ttest_1samp(maps, 0).statistic, atol=1e-3
            )
        print(f"{SUBJECTS} x {mask.sum():,}, {DRAWS:,} draws, two-sided: gyrus {seconds:.2f} s\n")
        print("| Peer | Seconds | Ratio | Largest difference / peak |\n|---|---|---|---|")
        for peer, run, few, more, tolerance in (
            ("nilearn", with_nilearn(maps, mask, folder, options.cores), 4, 104, 0.03),
            ("tfce", with_package(maps, mask, options.cores), 20, 220, 1e-4),
        ):
            their_seconds, theirs = scaled_seconds(run, few, more)
            gap = abs(ours - theirs).max() / abs(ours).max()
            print(f"| {peer} | {their_seconds:.1f} | {their_seconds / seconds:.1f}x | {gap:.0e} |")
            if gap > tolerance:
                raise SystemExit(f"gyrus and {peer} disagree")


if __name__ == "__main__":
    main()
