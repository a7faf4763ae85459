"""Times voxel-encoding RSA beside scikit-learn and himalaya, and a searchlight beside rsatoolbox.

Each checks that the answers agree. Neither side makes a null.
"""

import argparse
import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nibabel
import numpy as np
import rsatoolbox
from himalaya.kernel_ridge import KernelRidgeCV
from rsatoolbox.util import searchlight as toolbox
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.linear_model import RidgeCV
from threadpoolctl import threadpool_limits

from fitting import run_gyrus
from workloads import Floats

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/system"))

from harness import read_results
from rsa_study import write_atlas, write_config, write_models, write_patterns, write_rows

VIDEOS, TRAINING, LAYERS, UNITS, VOXELS, REGIONS = 250, 200, 100, 4700, 20_000, 8
ALPHAS = np.logspace(0, 7, 20)
ITEMS, GRID, RADIUS = 92, (30, 40, 25), 3
CORES = len(os.sched_getaffinity(0))


def layer_study(folder: Path) -> Path:
    """As in real networks, the variance of a layer's k-th axis falls as 1 / k."""
    rng = np.random.default_rng(0)
    axes = rng.standard_normal((VIDEOS, VIDEOS), np.float32) / np.sqrt(
        np.arange(1, VIDEOS + 1, dtype=np.float32)
    )
    layers = [axes @ rng.standard_normal((VIDEOS, UNITS), np.float32) for _ in range(LAYERS)]
    for layer in layers:
        layer += rng.uniform(0.5, 3) * rng.random(layer.shape, np.float32)
    strengths = rng.uniform(0, 0.7, VOXELS).astype(np.float32)
    responses = axes @ rng.standard_normal((VIDEOS, VOXELS), np.float32) * strengths
    data = write_patterns(folder, [responses + rng.standard_normal(responses.shape, np.float32)])
    write_rows(
        folder / "items.csv",
        ({"item": i, "set": "train" if i < TRAINING else "test"} for i in range(VIDEOS)),
    )
    rsa = {
        "models": write_models(folder, [(f"net{i}", layers[i::10]) for i in range(10)]),
        "atlas": write_atlas(folder, REGIONS, VOXELS // REGIONS),
        "methods": "encoding",
        "split": "set",
    }
    return write_config(
        folder, data=data, rsa=rsa, search={"alphas": ALPHAS.tolist()}, null={"draws": 0}
    )


def peer_scores(
    folder: Path, layers: int, predict: Callable[[Floats, Floats], Floats]
) -> tuple[Floats, float]:
    """Layers x regions of the first model, and the seconds per layer."""
    y = np.load(folder / "patterns-0.npy")
    y = (y - y.mean(0)) / y.std(0)
    measured = [pdist(region, "correlation") for region in np.hsplit(y[TRAINING:], REGIONS)]
    scores = []
    start = time.perf_counter()
    for layer in range(layers):
        x = np.load(folder / f"net0-{layer}.npy")
        predicted = predict((x - x[:TRAINING].mean(0)) / x[:TRAINING].std(0), y[:TRAINING])
        matrices = (pdist(region, "correlation") for region in np.hsplit(predicted, REGIONS))
        scores.append([spearmanr(*pair)[0] for pair in zip(matrices, measured, strict=True)])
    return np.array(scores), (time.perf_counter() - start) / layers


def with_scikit_learn(x: Floats, y: Floats) -> Floats:
    ridge = RidgeCV(ALPHAS.astype(np.float32), alpha_per_target=True)
    return np.asarray(ridge.fit(x[:TRAINING], y).predict(x[TRAINING:]))


def with_himalaya(x: Floats, y: Floats) -> Floats:
    """Five folds, as it has no closed form for leaving one out."""
    solver = {"n_targets_batch": 2000, "n_alphas_batch": 5}
    ridge = KernelRidgeCV(ALPHAS, cv=5, fit_intercept=True, solver_params=solver)
    return np.asarray(ridge.fit(x[:TRAINING], y).predict(x[TRAINING:]))


def time_layers(config: Path) -> None:
    ours = min(run_gyrus(config) for _ in range(2))
    found = read_results(config.parent / "results")["subjects/0/rsa/encoding"]
    print(f"{VIDEOS} videos, {LAYERS} layers x {UNITS:,}, {VOXELS:,} voxels: gyrus {ours:.2f} s")
    for name, predict, layers in (
        ("scikit-learn", with_scikit_learn, 5),
        ("himalaya", with_himalaya, 2),
    ):
        scores, seconds = peer_scores(config.parent, layers, predict)
        difference = np.abs(scores - found[:layers]).max()
        print(
            f"  {name}: {LAYERS * seconds:.1f} s, scaled from {layers} layers; "
            f"{LAYERS * seconds / ours:.1f}x; scores differ by {difference:.1g}"
        )
        if predict is with_scikit_learn and difference > 1e-3:
            raise SystemExit("The scores differ.")


def sphere_study(folder: Path) -> Path:
    rng = np.random.default_rng(0)
    latent = rng.standard_normal((ITEMS, 5), np.float32)
    patterns = rng.standard_normal((ITEMS, np.prod(GRID)), np.float32)
    patterns += 0.3 * latent @ rng.standard_normal((5, patterns.shape[1]), np.float32)
    mask = nibabel.Nifti1Image(np.ones(GRID, np.uint8), np.eye(4))
    mask.to_filename(folder / "mask.nii")
    volumes = nibabel.Nifti1Image(patterns.T.reshape((*GRID, ITEMS), order="F"), np.eye(4))
    volumes.to_filename(folder / "patterns.nii")
    np.save(folder / "model.npy", pdist(latent))
    data = write_patterns(folder, [np.asarray(patterns)]) | {
        "responses": "patterns.nii",
        "mask": "mask.nii",
    }
    # rsatoolbox leaves out the voxels at just the radius.
    rsa = {"model_rdms": "model.npy", "searchlight": RADIUS - 0.01}
    return write_config(
        folder, data=data, rsa=rsa, preprocess={"standardize": False}, null={"draws": 0}
    )


def toolbox_spheres(folder: Path, centres: Floats) -> tuple[list[float], float]:
    """And its seconds, without those to find the spheres."""
    patterns = np.load(folder / "patterns-0.npy")
    cells = np.array(np.unravel_index(np.arange(patterns.shape[1]), GRID, order="F")).T
    spheres = [np.flatnonzero(((cells - cells[c]) ** 2).sum(1) < RADIUS**2) for c in centres]
    model = rsatoolbox.rdm.RDMs(np.load(folder / "model.npy")[None])
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.perf_counter()
        rdms = toolbox.get_searchlight_RDMs(
            patterns, centres, spheres, np.arange(ITEMS), "correlation"
        )
        # One call for all spheres is far faster than its evaluate_models_searchlight.
        values = rsatoolbox.rdm.compare(rdms, model, "spearman")
        return values[:, 0].tolist(), time.perf_counter() - start


def time_spheres(config: Path) -> None:
    ours = float(np.median([run_gyrus(config) for _ in range(5)]))
    found = read_results(config.parent / "results")["subjects/0/rsa/model/r"]
    shares = [np.arange(core, len(found), 15) for core in range(CORES)]
    with ProcessPoolExecutor(CORES) as pool:
        values, seconds = zip(
            *pool.map(toolbox_spheres, [config.parent] * CORES, shares), strict=True
        )
    timed = np.concatenate(shares)
    theirs = max(seconds) * len(found) / len(timed)
    difference = np.abs(np.concatenate(values) - found[timed]).max()
    with_null = run_gyrus(config, "--set", "null.draws=1000")
    print(
        f"{ITEMS} items, {len(found):,} spheres: gyrus {ours:.2f} s, or {with_null:.1f} s with "
        f"1,000 draws\n  rsatoolbox: {theirs:.1f} s, scaled from {len(timed):,} spheres; "
        f"{theirs / ours:.0f}x; values differ by {difference:.1g}"
    )
    if difference > 1e-4:
        raise SystemExit("The values differ.")


JOBS = {"layers": (layer_study, time_layers), "spheres": (sphere_study, time_spheres)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=" or ".join(JOBS))
    parser.add_argument("--keep", type=Path, help="a folder for the inputs, which are made once")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.jobs:
            folder = (options.keep or Path(scratch)) / name
            folder.mkdir(parents=True, exist_ok=True)
            make, measure = JOBS[name]
            measure(folder / "study.toml" if (folder / "study.toml").exists() else make(folder))


if __name__ == "__main__":
    main()
