"""The flip and refit nulls of encoding models."""

import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

import sherlock
from calibration import films
from calibration.films import DataSet, film
from calibration.rates import Row, Scenarios, below, row
from flip_oracle import p_values
from harness import Arrays, run, write_study
from synthetic import Array, per_run, zscore

TR = 1.5
# The flip test reads no fit, so its scenarios make the cheapest one.
SETTINGS: dict[str, Any] = {
    "cv": {"outer": 2, "inner": 2},
    "search": {"alphas": [100], "candidates": 1},
    "null": {"draws": 199},
    "unique": {"tested": ["tested"]},
    "data": {"tr": TR},
}
FITTED: dict[str, Any] = {"cv": {"outer": 5, "inner": 3}, "search": {"candidates": 5}}
REFIT: dict[str, Any] = FITTED | {"null": {"method": "refit", "draws": 19}}

Maker = Callable[[Generator, float], DataSet]


def analyse(rng: Generator, responses: Arrays, bands: Arrays, **settings: Any) -> Arrays:
    with tempfile.TemporaryDirectory() as folder:
        seed = int(rng.integers(2**31))
        return run(write_study(Path(folder), responses, bands, seed=seed, **SETTINGS | settings))


def analyse_apart(rng: Generator, sets: Iterable[DataSet], **settings: Any) -> list[Arrays]:
    """Each data set is a subject with its own features, which saves starting gyrus for each."""
    results = []
    sets = iter(sets)
    while batch := {str(i): each for i, each in enumerate(islice(sets, 50))}:
        bands = {name: {i: each[1][name] for i, each in batch.items()} for name in batch["0"][1]}
        found = analyse(rng, {i: each[0] for i, each in batch.items()}, bands, **settings)
        results += [below(f"subjects/{i}/", found) for i in batch]
    return results


def usual_shuffle(rng: Generator, sets: list[DataSet], **settings: Any) -> Array:
    """The p of unique variance, from shuffling the responses against fixed predictions."""
    settings |= FITTED | {"null": {"draws": 0}, "output": {"predictions": True}, "unique": {}}

    def predictions(some: list[DataSet]) -> list[Array]:
        if not some[0][1]:
            return [np.zeros_like(y) for y, _ in some]
        return [each["full/predictions"] for each in analyse_apart(rng, some, **settings)]

    reduced = [(y, {k: x for k, x in bands.items() if k != "tested"}) for y, bands in sets]
    p = []
    for (y, _), with_it, without in zip(sets, predictions(sets), predictions(reduced), strict=True):
        # The only term of the difference in squared error that a shuffle changes.
        change = with_it - without
        drawn = np.array([(rng.permutation(y) * change).sum(0) for _ in range(39)])
        p.append(p_values((y * change).sum(0), drawn))
    return np.array(p)


def simulated(
    name: str, make: Maker, effect: float, rng: Generator, count: int, **settings: Any
) -> list[Row]:
    def sets(size: float, how_many: int) -> Iterable[DataSet]:
        return (make(rng, size) for _ in range(how_many))

    found = row(name, analyse_apart(rng, sets(0, count), **settings))
    few = min(count // 4 + 1, 25)
    found.power = row(name, analyse_apart(rng, sets(effect, 2 * few), **settings)).p
    found.shuffle = usual_shuffle(rng, list(sets(0, few)), **settings)
    return [found]


def group_refit(rng: Generator, count: int, subjects: int) -> list[Row]:
    def results(effect: float, how_many: int) -> list[Arrays]:
        sets = (films.viewers(rng, effect, subjects, 200) for _ in range(how_many))
        return [
            below("group/", analyse(rng, {str(i): y for i, y in enumerate(ys)}, bands, **REFIT))
            for ys, bands in sets
        ]

    found = row(f"`refit`: group of {subjects}, 152 volumes", results(0, count))
    found.power = row("", results(0.6, count // 4 + 1)).p
    return [found]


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
    ys = [per_run(np.load(file).astype(float), sherlock.RUNS)[:, ::2] for file in files]
    # The group test is the test of the mean response, as test_null.py holds.
    ys = [y.astype("f4") for y in ([np.mean(ys, axis=0)] if as_group else ys)]

    def sets(how_many: int, effect: float) -> Iterable[DataSet]:
        # Half are played backwards, which doubles the number of distinct alignments.
        for i, shift in enumerate(np.linspace(100, len(table) - 100, how_many).astype(int)):
            moved = {name: np.roll(x[:: (-1) ** i], shift, axis=0) for name, x in bands.items()}
            y = ys[i % len(ys)]
            planted = zscore(moved["social"][:, :1]) + zscore(moved["affect"][:, :1])
            yield (y + effect * y.std() * planted).astype("f4"), moved

    settings: dict[str, Any] = {
        "data": {"tr": sherlock.TR, "runs": sherlock.RUNS},
        "unique": {"social": ["social"], "speaking": ["social:0"], "arousal": ["affect:0"]},
        "preprocess": {"standardize": False},
    }
    null = analyse_apart(rng, sets(count, 0), **settings)
    planted = analyse_apart(rng, sets(min(count, 34), 0.1), **settings)
    who = "the group" if as_group else "one subject"
    rows = []
    for name in ["full", *(f"unique/{name}" for name in settings["unique"])]:
        rows.append(row(f"Sherlock shifted, {who}, `{name}`", null, name))
        rows[-1].power = row("", planted, name).p
    some = [(y, {"tested": x.pop("social")} | x) for y, x in sets(min(count, 17), 0)]
    rows[1].shuffle = usual_shuffle(rng, some, **settings)
    return rows


def flip(name: str, make: Maker, effect: float, **settings: Any) -> Any:
    return partial(simulated, name, make, effect, **settings), 1000


def refit(name: str, make: Maker, effect: float, **settings: Any) -> Any:
    return partial(simulated, f"`refit`: {name}", make, effect, **REFIT | settings), 40


def long(samples: int = 1200, others: int = 20, **options: Any) -> Maker:
    return partial(film, samples=samples, others=others, **options)


def short(samples: int = 152, others: int = 5, **options: Any) -> Maker:
    return partial(film, samples=samples, others=others, **options)


def wide(samples: int = 160, others: int = 400, **options: Any) -> Maker:
    return partial(film, samples=samples, others=others, **options)


def repeated(kind: Any, stimuli: int, repeats: int, effect: float, labels: bool = False) -> Any:
    name = f"Trials, {stimuli} stimuli x {repeats}{', on-or-off labels' if labels else ''}"
    make = partial(films.trials, stimuli=stimuli, repeats=repeats, labels=labels)
    return kind(name, make, effect, data={"runs": [stimuli] * repeats})


def group(subjects: int) -> Any:
    name = f"Group of {subjects}, 152 volumes"
    make = partial(films.mean_viewer, subjects=subjects)
    return flip(name, make, 0.6, preprocess={"standardize": False})


SCENARIOS: Scenarios = {
    "correlated-20": flip("Correlated band, 20 other features", long(), 0.2),
    "correlated-130": flip("Correlated band, 130 other features", long(others=130), 0.2),
    "tested-wide": flip("A tested band of 100 features", long(samples=400, width=100), 0.8),
    "short": flip("152 volumes", short(), 0.6),
    "short-uneven": flip("152 volumes, autocorrelation 0 to 0.9", short(noise="uneven"), 0.6),
    "long-uneven": flip(
        "3,000 volumes, autocorrelation 0 to 0.9", long(samples=3000, noise="uneven"), 0.12
    ),
    "shown-again": flip(
        "One film shown three times", films.shown_again, 0.6, data={"tr": TR, "runs": [152] * 3}
    ),
    "heavy-tails": flip("Heavy tails", long(samples=400, noise="heavy"), 0.6),
    "spikes": flip("Spikes in all voxels at once", long(samples=400, noise="spikes"), 0.35),
    "sparse": flip("A rare label", films.rare_label, 0.12),
    "sparse-loud": flip(
        "A rare label that triples the noise", partial(films.rare_label, louder=3), 0.4
    ),
    "drift": flip("Unfiltered drift and a slow feature", films.drifting, 1),
    "wide-unrelated": flip("400 other features, unrelated", wide(correlation=0), 0.6),
    "wide-flat": flip("400 independent other features", wide(), 1),
    "wide-factors": flip("400 other features of 30 factors", wide(spectrum="factors"), 1),
    "wide-layer": flip("400 other features as in a network", wide(spectrum="power"), 1),
    "wide-two": flip("Two wide other bands", films.two_layers, 1),
    "wide-both": flip("30 features beside a network's 400", wide(spectrum="power", width=30), 2),
    "trials-12x6": repeated(flip, 12, 6, 1.5),
    "trials-24x6": repeated(flip, 24, 6, 0.8),
    "trials-60x1": repeated(flip, 60, 1, 0.6),
    "trials-labels": repeated(flip, 40, 5, 1, labels=True),
    "group-17": group(17),
    "group-155": group(155),
    "sherlock-subject": (partial(shifted_sherlock, as_group=False), 1000),
    "sherlock-group": (partial(shifted_sherlock, as_group=True), 1000),
    "transfer": flip(
        "Fitted on one film, scored on another",
        long(samples=600),
        0.6,
        data={"tr": TR, "runs": [300, 300]},
        cv={"test_runs": [2], "inner": 2},
    ),
    "refit-20": refit("20 other features", long(voxels=200), 0.2),
    "refit-100": refit("100 other features", long(others=100, voxels=200), 0.2),
    "refit-short": refit("152 volumes, uneven noise", short(noise="uneven", voxels=200), 0.6),
    "refit-trials": repeated(refit, 24, 6, 0.8),
    "refit-group": (partial(group_refit, subjects=17), 40),
}
