"""Times the null of `gyrus run` decoding beside scikit-learn's, and checks that they agree."""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from fitting import run_gyrus

CLASSES, RUNS, VOXELS = 24, 6, 120
FOLDS = np.repeat(np.arange(RUNS), CLASSES)
DRAWS = {"gnb": 10_000, "svm": 1_000, "logistic": 1_000}
SOLVERS: dict[str, list[Any]] = {
    "gnb": [GaussianNB()],
    "svm": [LinearSVC(dual=True), LinearSVC(dual=False)],
    "logistic": [LogisticRegression(solver="lbfgs"), LogisticRegression(solver="newton-cg")],
}
CONVERGED = {
    "gnb": GaussianNB(),
    "svm": LinearSVC(dual=True, tol=1e-6, max_iter=100_000),
    "logistic": LogisticRegression(solver="newton-cg", tol=1e-7),
}

Labels = NDArray[np.int64]
Floats = NDArray[np.float32]


def shuffled(rng: np.random.Generator) -> Labels:
    return np.concatenate([rng.permutation(CLASSES) for _ in range(RUNS)])


def split(patterns: Floats, scale: bool) -> list[tuple[Floats, Floats]]:
    """Scaling needs no labels, so the peer too does it once for all draws."""
    scalers = [StandardScaler(with_std=scale).fit(patterns[run != FOLDS]) for run in range(RUNS)]
    scaled = [scaler.transform(patterns) for scaler in scalers]
    return [(x[run != FOLDS], x[run == FOLDS]) for run, x in enumerate(scaled)]


def predict(model: Any, folds: list[tuple[Floats, Floats]], labels: Labels) -> Labels:
    with config_context(assume_finite=True, skip_parameter_validation=True):
        parts = [model.fit(x, labels[i != FOLDS]).predict(y) for i, (x, y) in enumerate(folds)]
    return np.concatenate(parts)


def draws_per_second(model: Any, folds: list[tuple[Floats, Floats]], seconds: float) -> float:
    rng = np.random.default_rng(1)
    with threadpool_limits(1):
        predict(model, folds, shuffled(rng))
        start, draws = time.perf_counter(), 0
        while time.perf_counter() < start + seconds:
            predict(model, folds, shuffled(rng))
            draws += 1
        return draws / (time.perf_counter() - start)


def write_study(folder: Path, patterns: Floats, labels: Labels, classifier: str) -> Path:
    np.save(folder / "patterns.npy", patterns)
    rows = [f"c{label:02},{run}" for label, run in zip(labels, FOLDS, strict=True)]
    (folder / "trials.csv").write_text("\n".join(["label,run", *rows]) + "\n")
    config = folder / "config.toml"
    config.write_text(
        'analysis = "decoding"\n'
        'data = {responses = "patterns.npy", samples = "trials.csv"}\n'
        "preprocess.standardize = false\n"
        f'decoding.classifier = "{classifier}"\n'
        f"null.draws = {DRAWS[classifier]}\n"
    )
    return config


def measure(classifier: str, seconds: float) -> str:
    rng = np.random.default_rng(0)
    labels = shuffled(rng)
    means = 0.35 * rng.standard_normal((CLASSES, VOXELS))
    patterns = (means[labels] + rng.standard_normal((len(labels), VOXELS))).astype(np.float32)
    with tempfile.TemporaryDirectory() as scratch:
        config = write_study(Path(scratch), patterns, labels, classifier)
        ours = statistics.median(run_gyrus(config) for _ in range(3))
        with h5py.File(config.parent / "results/results.h5") as results:
            confusion = results["subjects/1/decoding/all/confusion"][0]

    folds = split(patterns, scale=classifier != "gnb")
    np.subtract.at(confusion, (labels, predict(CONVERGED[classifier], folds, labels)), 1)
    same = len(labels) - abs(confusion).sum() // 2
    if same < len(labels) - 1:
        raise SystemExit(f"{classifier}: only {same} of {len(labels)} predictions agree")
    best = max(SOLVERS[classifier], key=lambda model: draws_per_second(model, folds, seconds / 5))
    cores = len(os.sched_getaffinity(0))
    jobs = (delayed(draws_per_second)(best, folds, seconds) for _ in range(cores))
    theirs = DRAWS[classifier] / sum(Parallel(n_jobs=cores)(jobs))
    times = f"{ours:.2f} | {theirs:.1f} | {theirs / ours:.0f}x"
    return (
        f"| `{classifier}` | {DRAWS[classifier]:,} | {times} | {same} of {len(labels)} | `{best}` |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("classifiers", nargs="*", default=list(DRAWS), metavar="|".join(DRAWS))
    parser.add_argument("--seconds", type=float, default=8, help="to time scikit-learn for")
    wanted = parser.parse_args()
    print(
        "| Classifier | Draws | gyrus, s | scikit-learn, s | Ratio | Same predictions "
        "| scikit-learn's best solver |\n|---|---|---|---|---|---|---|"
    )
    for classifier in wanted.classifiers:
        print(measure(classifier, wanted.seconds), flush=True)
    print(f"\nscikit-learn: one process a core, timed for {wanted.seconds:g} s and scaled up.")


if __name__ == "__main__":
    main()
