"""The flip null of encoding models."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

import sherlock
from calibration.rates import DRAWS, Row, Scenarios, below, row
from flip_oracle import flip_test, p_values
from harness import Arrays, run, write_study
from synthetic import Array, per_run, series, zscore

VOXELS = 200
TR = 1.5
# The flip test reads no fit, so most scenarios make the cheapest one.
SETTINGS: dict[str, Any] = {
    "cv": {"outer": 2, "inner": 2},
    "search": {"alphas": [100], "candidates": 1},
    "null": {"draws": DRAWS},
    "unique": {"tested": ["tested"]},
    "data": {"tr": TR},
}

DataSet = tuple[Array, dict[str, Array]]


def analyse(rng: Generator, responses: Arrays, bands: Arrays, **settings: Any) -> Arrays:
    with tempfile.TemporaryDirectory() as folder:
        seed = int(rng.integers(2**31))
        return run(write_study(Path(folder), responses, bands, seed=seed, **SETTINGS | settings))


def analyse_apart(rng: Generator, sets: Iterator[DataSet], **settings: Any) -> list[Arrays]:
    """Each data set is a subject with its own features, which saves starting gyrus for each."""
    results = []
    while batch := {str(i): each for i, each in zip(range(25), sets, strict=False)}:
        bands = {name: {i: each[1][name] for i, each in batch.items()} for name in batch["0"][1]}
        found = analyse(rng, {i: each[0] for i, each in batch.items()}, bands, **settings)
        results += [below(f"subjects/{i}/", found) for i in batch]
    return results


def film(
    rng: Generator,
    samples: int,
    others: int,
    correlation: float = 0.8,
    effect: float = 0,
    voxels: int = VOXELS,
    factors: int = 0,
) -> DataSet:
    """The other band drives the voxels. The tested one is a noisy copy of that drive."""
    x = series(rng, samples, others, 0.8)
    if factors:  # As in a network's layer, most variance lies along a few axes.
        x += 2 * zscore(series(rng, samples, factors, 0.8) @ rng.standard_normal((factors, others)))
    drive = zscore(x @ rng.standard_normal((others, 1)))
    tested = correlation * drive + np.sqrt(1 - correlation**2) * series(rng, samples, 1, 0.8)
    y = 0.6 * drive + effect * tested + series(rng, samples, voxels, 0.5)
    return y, {"others": x, "tested": tested}


def correlated(rng: Generator, count: int, others: int) -> list[Row]:
    results = analyse_apart(rng, (film(rng, 1200, others) for _ in range(count)))
    return [row(f"Correlated band, {others} other features", results)]


def group(rng: Generator, count: int) -> list[Row]:
    results = []
    for _ in range(count):
        # Here the film's "noise" is what all subjects share and the features miss.
        shared, bands = film(rng, 152, 20, voxels=64)
        subjects = {str(i): 0.5 * shared + series(rng, 152, 64, 0.3) for i in range(100)}
        results.append(below("group/", analyse(rng, subjects, bands)))
    return [row("Group of 100, 152 volumes", results)]


def power(rng: Generator, count: int) -> list[Row]:
    sets = [film(rng, 1200, 20, effect=0.2) for _ in range(count)]
    p, p_fwer = [], []
    for y, bands in sets:
        signs = rng.choice([-1.0, 1.0], (DRAWS, 40))
        blocks, noise = np.arange(1200) // 30, np.array([0.5, 0])
        observed, drawn = flip_test(
            y, [bands["tested"]], [bands["others"]], [1200], blocks, signs, TR, noise
        )
        p.append(p_values(observed, drawn))
        p_fwer.append(p_values(observed, drawn.max(1, keepdims=True)))
    return [
        row("Power: gyrus", analyse_apart(rng, iter(sets))),
        Row("Power: NumPy, given the true autocorrelation", np.array(p), np.array(p_fwer)),
    ]


def trials(
    rng: Generator, count: int, stimuli: int, repeats: int, labels: bool = False
) -> list[Row]:
    def one() -> DataSet:
        shown = np.concatenate([rng.permutation(stimuli) for _ in range(repeats)])
        y = series(rng, stimuli, VOXELS)[shown] + series(rng, len(shown), VOXELS)
        x = np.sign(series(rng, stimuli, 12)) if labels else series(rng, stimuli, 3)
        return y, {"tested": x[shown]}

    results = analyse_apart(rng, (one() for _ in range(count)), data={"runs": [stimuli] * repeats})
    name = f"Trials, {stimuli} stimuli x {repeats}{', on-or-off labels' if labels else ''}"
    return [row(name, results, "full")]


def drift(rng: Generator, count: int, cosines: int) -> list[Row]:
    """Half of the noise, and the tested feature, change over minutes."""
    slow = np.cos(np.pi * np.outer(np.arange(400) + 0.5, np.arange(1, cosines + 1)) / 400)

    def one() -> DataSet:
        y = series(rng, 400, VOXELS, 0.4) + series(rng, 400, VOXELS, 0.99)
        others = np.hstack([series(rng, 400, 3, 0.8), slow])
        return y, {"others": others, "tested": series(rng, 400, 1, 0.99)}

    name = f"Drift and a slow feature, {f'{cosines} cosines' if cosines else 'unfiltered'}"
    return [row(name, analyse_apart(rng, (one() for _ in range(count))))]


def wide(rng: Generator, count: int, correlation: float, factors: int) -> list[Row]:
    sets = (film(rng, 300, 750, correlation, factors=factors) for _ in range(count))
    results = analyse_apart(rng, sets, cv={"outer": 4, "inner": 2}, search={"candidates": 5})
    others = f"750 features of {factors} factors" if factors else "750 independent features"
    gain = np.mean([each["unique/tested/r2"] for each in results])
    return [row(f"{others}, correlation {correlation} (unique `r2` {gain:.3f})", results)]


def shifted_sherlock(rng: Generator, count: int, as_group: bool) -> list[Row]:
    """Real responses and features, shifted against each other by 2.5 minutes or more."""
    if not sherlock.FOLDER.exists():
        return []
    table = np.genfromtxt(sherlock.FOLDER / "features_tr.csv", delimiter=",", names=True)
    bands = {
        name: np.column_stack([table[c] for c in columns])
        for name, columns in sherlock.BANDS.items()
    }
    files = (sherlock.FOLDER / f"pmc_voxels/sub-{subject}.npy" for subject in sherlock.SUBJECTS)
    ys = [per_run(np.load(file).astype(float), sherlock.RUNS) for file in files]
    # The group test is the test of the mean response, as test_null.py holds.
    ys = [y.astype("f4") for y in ([np.mean(ys, axis=0)] if as_group else ys)]

    # Half are played backwards, which doubles the number of distinct alignments.
    shifts = np.linspace(100, len(table) - 100, count).astype(int)
    sets = (
        (
            ys[i % len(ys)],
            {name: np.roll(x[:: (-1) ** i], shift, axis=0) for name, x in bands.items()},
        )
        for i, shift in enumerate(shifts)
    )
    unique = {"social": ["social"], "speaking": ["social:0"], "arousal": ["affect:0"]}
    data = {"tr": sherlock.TR, "runs": sherlock.RUNS}
    results = analyse_apart(rng, sets, data=data, unique=unique, preprocess={"standardize": False})
    who = "the group" if as_group else "one subject"
    maps = ["full", *(f"unique/{name}" for name in unique)]
    return [row(f"Sherlock shifted, {who}, `{name}`", results, name) for name in maps]


# Each with its number of data sets.
SCENARIOS: Scenarios = {
    "correlated-20": (partial(correlated, others=20), 600),
    "correlated-130": (partial(correlated, others=130), 400),
    "group": (group, 75),
    "power": (power, 25),
    "trials-12x6": (partial(trials, stimuli=12, repeats=6), 400),
    "trials-24x6": (partial(trials, stimuli=24, repeats=6), 400),
    "trials-60x1": (partial(trials, stimuli=60, repeats=1), 400),
    "trials-labels": (partial(trials, stimuli=40, repeats=5, labels=True), 400),
    "drift-unfiltered": (partial(drift, cosines=0), 100),
    "drift-cosines": (partial(drift, cosines=9), 400),
    "wide-unrelated": (partial(wide, correlation=0, factors=0), 75),
    "wide-factors": (partial(wide, correlation=0.8, factors=30), 75),
    "wide-independent": (partial(wide, correlation=0.8, factors=0), 50),
    "sherlock-subject": (partial(shifted_sherlock, as_group=False), 408),
    "sherlock-group": (partial(shifted_sherlock, as_group=True), 600),
}
