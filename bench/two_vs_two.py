"""Times leave-two-out matching with voxel selection beside a NumPy loop, and checks they agree."""

import argparse
import csv
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import Path

import numpy as np

from fitting import run_gyrus
from workloads import Floats

WORDS, REPEATS, FEATURES, STABLE, PENALTY = 60, 6, 25, 500, 1.0


def simulate(voxels: int) -> tuple[Floats, Floats]:
    """Words x features, and repetitions x words x voxels, a twentieth of which have a signal."""
    rng = np.random.default_rng(0)
    features = rng.standard_normal((WORDS, FEATURES), dtype=np.float32) / FEATURES**0.5
    trials = rng.standard_normal((REPEATS, WORDS, voxels), dtype=np.float32)
    driven = trials[:, :, ::20]
    driven += 0.05 * features @ rng.standard_normal((FEATURES, driven.shape[2]), dtype=np.float32)
    driven += 0.4 * rng.standard_normal(driven.shape[1:], dtype=np.float32)
    return features, trials


def write_study(folder: Path, features: Floats, trials: Floats) -> Path:
    np.save(folder / "trials.npy", trials.reshape(REPEATS * WORDS, -1))
    words = [f"word{i}" for i in range(WORDS)]
    (folder / "trials.csv").write_text("\n".join(["head", *words * REPEATS]))
    rows = [" ".join([word, *map(str, row)]) for word, row in zip(words, features, strict=True)]
    (folder / "vectors.txt").write_text("\n".join(rows))
    lines = [
        'analysis = "composition"',
        'data = {responses = "trials.npy", samples = "trials.csv"}',
        "preprocess.standardize = false",
        f"search.alphas = [{PENALTY}]",
        "null.draws = 0",
        "[composition]",
        'vectors = "vectors.txt"',
        f"stable_voxels = {STABLE}",
        "two_vs_two = true",
        "maps = false",
        "in_sample = false",
    ]
    config = folder / "config.toml"
    config.write_text("\n".join(lines) + "\n")
    return config


def numpy_accuracy(features: Floats, trials: Floats, threads: int) -> tuple[float, float]:
    """And its seconds. A loop over the pairs, with each step vectorised over the voxels."""
    start = time.perf_counter()
    means = trials.mean(0)

    def is_matched(pair: tuple[int, int]) -> bool:
        training = np.delete(np.arange(WORDS), pair)
        centred = trials[:, training]
        centred -= centred.mean(1, keepdims=True)
        scales = np.einsum("rwv,rwv->rv", centred, centred) ** -0.5
        # The squared length of a sum of unit profiles rises with their mean correlation.
        summed = np.einsum("rwv,rv->wv", centred, scales)
        stable = np.argpartition(np.einsum("wv,wv->v", summed, summed), -STABLE)[-STABLE:]

        x = features - features[training].mean(0)
        y = means[:, stable] - means[:, stable][training].mean(0)
        gram = x[training].T @ x[training] + PENALTY * np.eye(FEATURES, dtype=np.float32)
        predicted = np.linalg.solve(gram, x[list(pair)].T).T @ x[training].T @ y[training]
        ours, seen = (
            z / np.linalg.norm(z, axis=1, keepdims=True) for z in (predicted, y[list(pair)])
        )
        return bool((ours * (seen - seen[::-1])).sum() > 0)

    with ThreadPoolExecutor(threads) as pool:
        matched = list(pool.map(is_matched, combinations(range(WORDS), 2)))
    return float(np.mean(matched)), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voxels", type=int, default=20000)
    voxels = parser.parse_args().voxels
    features, trials = simulate(voxels)
    print(
        f"{WORDS} words x {REPEATS} x {voxels:,} voxels.\n\n"
        "| Cores | gyrus, s | NumPy, s | Ratio | Accuracy: gyrus, NumPy "
        "| gyrus with 1,000 draws, s |\n|---|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        config = write_study(Path(scratch), features, trials)
        for cores in sorted({1, len(os.sched_getaffinity(0))}):
            ranks = "--ranks", str(cores)
            with_null = run_gyrus(config, *ranks, "--set", "null.draws=1000")
            ours = float(np.median([run_gyrus(config, *ranks) for _ in range(5)]))
            with (config.parent / "results/summary.tsv").open() as file:
                (found,) = (float(row["value"]) for row in csv.DictReader(file, delimiter="\t"))
            expected, theirs = numpy_accuracy(features, trials, cores)
            print(
                f"| {cores} | {ours:.2f} | {theirs:.1f} | {theirs / ours:.0f}x "
                f"| {found:.4f}, {expected:.4f} | {with_null:.2f} |",
                flush=True,
            )
            # Rounding in single precision may swap the last voxel chosen, and so tip a close pair.
            if abs(found - expected) > 2.5 / (WORDS * (WORDS - 1) / 2):
                raise SystemExit("The accuracies differ.")


if __name__ == "__main__":
    main()
