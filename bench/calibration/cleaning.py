"""The flip null of encoding models, after cleaning."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from calibration.encoding import SETTINGS, TR
from calibration.rates import DRAWS, Row, Scenarios, below, row
from harness import Arrays, run, write_study
from synthetic import Array, series, zscore

VOLUMES = 160
VOXELS = 32
BATCH = 50
FEATURES = 4
EFFECT = 0.3
PREPROCESS: dict[str, dict[str, Any]] = {
    "high-pass": {"high_pass": 50},
    "motion": {"confounds": "motion"},
    "censoring": {"confounds": "motion", "high_pass": 128, "censor": 0.5, "drop": 3},
}
NAMES = {
    "high-pass": "High-pass of 50 s, slow features",
    "motion": "Motion that follows the features",
    "censoring": "Censoring that follows the feature, motion and high-pass",
}
HEADER = "trans_x trans_y trans_z rot_x rot_y rot_z framewise_displacement"


def film(rng: Generator, kind: str, tested: int = 1) -> tuple[Array, dict[str, Array]]:
    """The other band drives the voxels, and each tested feature correlates 0.6 with that drive."""
    memory = 0.95 if kind == "high-pass" else 0.8
    others = series(rng, VOLUMES, 4, memory)
    drive = zscore(others @ rng.standard_normal((4, 1)))
    return drive, {
        "others": others,
        "tested": 0.6 * drive + 0.8 * series(rng, VOLUMES, tested, memory),
    }


def viewer(rng: Generator, kind: str, signal: Array, tested: Array) -> tuple[Array, Array]:
    """One subject's responses, and confounds that tell of the artefacts in them."""
    y = signal * rng.uniform(0.5, 1.5) + series(rng, VOLUMES, VOXELS, 0.4)
    motion = series(rng, VOLUMES, 6, 0.9)
    motion[:, :FEATURES] += tested
    jerks = 0.5 * zscore(tested.sum(1)) + rng.standard_normal(VOLUMES) > rng.uniform(1, 2)
    if kind != "motion":
        y += 2 * series(rng, VOLUMES, VOXELS, 0.995)
    if kind != "high-pass":
        y += motion @ rng.normal(0.2, 0.3, (6, VOXELS))
    if kind == "censoring":
        y[jerks] += rng.normal(3, 3, (jerks.sum(), VOXELS))
    return y, np.column_stack([motion, jerks])


def analyse(rng: Generator, kind: str, viewers: list[tuple[Array, Array]], bands: Arrays) -> Arrays:
    with tempfile.TemporaryDirectory() as name:
        folder, data = Path(name), dict[str, Any](tr=TR)
        if kind != "high-pass":
            data["confounds"] = "{subject}.txt"
            for i, (_, table) in enumerate(viewers):
                np.savetxt(folder / f"{i}.txt", table, "%.6f", header=HEADER, comments="")
        responses = {str(i): y for i, (y, _) in enumerate(viewers)}
        more = {"data": data, "preprocess": PREPROCESS[kind], "seed": int(rng.integers(2**31))}
        if isinstance(bands["tested"], np.ndarray):
            more["unique"] = {str(i): [f"tested:{i}"] for i in range(FEATURES)}
        return run(write_study(folder, responses, bands, **SETTINGS | more))


def shuffled(rng: Generator, y: Array, tested: Array) -> Array:
    """The usual test: the feature's correlation with the voxels, against shuffled volumes."""
    x = zscore(tested)[:, 0]
    null = np.abs(rng.permuted(np.tile(x, (DRAWS, 1)), axis=1) @ y)
    return np.asarray((1 + (null >= np.abs(x @ y)).sum(0)) / (1 + DRAWS))


def subjects(rng: Generator, count: int, kind: str) -> list[Row]:
    def measure(sets: int, effect: float) -> tuple[Row, Array]:
        results, shuffles = [], []
        for first in range(0, sets, BATCH):
            films = [film(rng, kind) for _ in range(min(BATCH, sets - first))]
            viewers = [
                viewer(rng, kind, drive + effect * x["tested"], x["tested"]) for drive, x in films
            ]
            bands = {
                name: {str(i): x[name] for i, (_, x) in enumerate(films)} for name in films[0][1]
            }
            found = analyse(rng, kind, viewers, bands)
            results += [below(f"subjects/{i}/", found) for i in range(len(films))]
            shuffles += [
                shuffled(rng, viewers[i][0], films[i][1]["tested"])
                for i in range(0, len(films), 10)
            ]
        return row(f"{NAMES[kind]}: one subject", results), np.array(shuffles)

    null, shuffle = measure(count, 0)
    null.shuffle = shuffle
    null.power = measure(max(2, count // 20), 2 * EFFECT)[0].p
    return [null]


def group(rng: Generator, count: int, kind: str) -> list[Row]:
    """Ten subjects, each with their own motion, share a signal that the features miss.

    A group takes a process, so each tests several features, whose maps count as data sets.
    """

    def maps(effect: float) -> list[Arrays]:
        drive, bands = film(rng, kind, FEATURES)
        signal = drive + effect * bands["tested"].sum(1, keepdims=True)
        shared = 0.3 * series(rng, VOLUMES, VOXELS, 0.5)
        viewers = [viewer(rng, kind, signal + shared, bands["tested"]) for _ in range(10)]
        found = analyse(rng, kind, viewers, bands)
        return [below(f"group/unique/{i}", found) for i in range(FEATURES)]

    def measure(sets: int, effect: float) -> Row:
        results = [each for _ in range(0, sets, FEATURES) for each in maps(effect)]
        return row(f"{NAMES[kind]}: group of 10", results, "")

    null = measure(count, 0)
    null.power = measure(max(1, count // 25), EFFECT).p
    return [null]


SCENARIOS: Scenarios = {
    **{f"cleaning-{kind}": (partial(subjects, kind=kind), 1000) for kind in PREPROCESS},
    "cleaning-group": (partial(group, kind="censoring"), 1000),
}
