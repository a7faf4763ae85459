"""Times a localiser's GLM beside nilearn's on the same images, and checks that they agree."""

import argparse
import os
import sys
import tempfile
import time
import warnings
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from nilearn.glm.first_level import FirstLevelModel
from nilearn.image import get_data
from threadpoolctl import threadpool_limits

from fitting import run_gyrus

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/system"))

from harness import toml
from localiser_study import TR, blocks, response, save_image
from synthetic import Array, series

GRID = 53, 63, 46
RUNS = range(1, 7)
VOLUMES = 300
CONTRASTS = {"ab": "a - b", "ac": "a - c", "de": "d - e", "a": "a"}


def write(folder: Path, voxels: int) -> Path:
    rng = np.random.default_rng(0)
    radii = sum(
        axis**2 for axis in np.meshgrid(*(np.linspace(-1, 1, n) for n in GRID), indexing="ij")
    )
    mask = np.argsort(np.argsort(np.ravel(radii))).reshape(GRID) < voxels
    save_image(folder / "mask.nii", mask.astype("u1"))
    amplitudes = {name: 0.3 * rng.standard_normal(voxels) for name in "abcde"}
    for run in RUNS:
        events = blocks(rng, VOLUMES, "abcde")
        signal = response([events], VOLUMES, amplitudes) + series(rng, VOLUMES, voxels, 0.4)
        image = np.zeros((*GRID, VOLUMES), "f4")
        image[mask] = 100 + signal.T
        save_image(folder / f"{run}.nii", image)
        table = pd.DataFrame(events, columns=["onset", "duration", "trial_type"])
        table.to_csv(folder / f"{run}.tsv", sep="\t", index=False)
        motion = pd.DataFrame(series(rng, VOLUMES, 6, 0.9), columns=list("xyzuvw"))
        motion.to_csv(folder / f"{run}.csv", index=False)
    suffixes = {"responses": "nii", "events": "tsv", "confounds": "csv"}
    files = {key: [f"{run}.{suffix}" for run in RUNS] for key, suffix in suffixes.items()}
    config = {
        "analysis": "contrast",
        "data": files | {"mask": "mask.nii", "tr": TR},
        "preprocess": {"percent_change": True},
        "contrasts": CONTRASTS,
    }
    (folder / "study.toml").write_text(toml(config))
    return folder / "study.toml"


def run_nilearn(folder: Path, jobs: int) -> tuple[float, dict[str, Array]]:
    """Seconds from files to files, without its imports; and the maps of t."""
    start = time.perf_counter()
    model = FirstLevelModel(
        t_r=TR, hrf_model="spm", high_pass=1 / 128, mask_img=folder / "mask.nii", n_jobs=jobs
    )
    model.fit(
        [folder / f"{run}.nii" for run in RUNS],
        [folder / f"{run}.tsv" for run in RUNS],
        [pd.read_csv(folder / f"{run}.csv") for run in RUNS],
    )
    t = {}
    for name, text in CONTRASTS.items():
        maps = model.compute_contrast([text] * len(RUNS), output_type="all")
        for kind in "effect_size", "stat", "z_score":
            maps[kind].to_filename(folder / f"nilearn_{name}_{kind}.nii.gz")
        t[name] = maps["stat"].get_fdata().ravel("F")
    return time.perf_counter() - start, t


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voxels", type=int, default=50000)
    parser.add_argument("--inputs", type=Path, help="a folder that keeps them between runs")
    wanted = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        folder = wanted.inputs or Path(scratch)
        config = folder / "study.toml"
        if not config.exists():
            write(folder, wanted.voxels)
        plain = np.median([run_gyrus(config, "--set", "null.draws=0") for _ in range(3)])
        tested = np.median([run_gyrus(config) for _ in range(3)])
        cores = len(os.sched_getaffinity(0))
        trials = []
        for jobs, threads in (1, 1), (1, cores), (cores, 1):
            with threadpool_limits(threads):
                trials.append(run_nilearn(folder, jobs))
        theirs, t = min(trials, key=lambda trial: trial[0])
        inside = get_data(folder / "mask.nii").ravel("F") != 0
        with h5py.File(folder / "results/results.h5") as results:
            ours = np.concatenate([results[f"subjects/1/contrast/{name}/t"][:] for name in t])
    reference = np.concatenate([values[inside] for values in t.values()])
    gap = np.linalg.norm(ours - reference) / np.linalg.norm(reference)
    print("| gyrus | Seconds | nilearn, s | Ratio | Relative gap in t |\n|---|---|---|---|---|")
    for name, seconds in ("maps alone", plain), ("with 1,000 draws", tested):
        print(f"| {name} | {seconds:.2f} | {theirs:.1f} | {theirs / seconds:.1f}x | {gap:.4f} |")


if __name__ == "__main__":
    main()
