"""Group tests in encoding and ISC, where all subjects saw one film."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

import sherlock
from calibration.encoding import SETTINGS, TR
from calibration.rates import Row, Scenarios
from harness import Arrays, run, toml, write_study
from stacks import group_tests, write_participants, write_stacks
from synthetic import Array, series, zscore

VOLUMES = 152
VOXELS = 64
DRAWS = 99
# Each process tests this many features, one at a time. Each of them is a data set.
FEATURES = 25

# Subjects x volumes x voxels, and volumes x features that mean nothing for them.
Film = Callable[[Generator], tuple[Array, Array]]


def simulated(rng: Generator, subjects: int, heavy: bool = False) -> tuple[Array, Array]:
    """From none to a third of a voxel's variance is shared, and the features miss it."""
    shared = series(rng, VOLUMES, VOXELS, 0.6)
    ys = []
    for _ in range(subjects):
        noise = series(rng, VOLUMES, VOXELS, rng.uniform(0.1, 0.6))
        if heavy:
            noise /= np.sqrt(rng.chisquare(3, noise.shape))
        ys.append(
            np.linspace(0, 0.7, VOXELS) * shared + np.exp(0.4 * rng.standard_normal()) * noise
        )
    return np.array(ys), series(rng, VOLUMES, FEATURES, 0.8)


def real(rng: Generator) -> tuple[Array, Array]:
    """A stretch of Sherlock, with its labels from other stretches."""
    table = np.genfromtxt(sherlock.FOLDER / "features_tr.csv", delimiter=",", skip_header=1)
    start = int(rng.integers(sherlock.RUNS[0], 1900 - VOLUMES))
    voxels = np.sort(rng.choice(481, VOXELS, replace=False))
    files = (sherlock.FOLDER / f"pmc_voxels/sub-{subject}.npy" for subject in sherlock.SUBJECTS)
    ys = [np.load(file, mmap_mode="r")[start : start + VOLUMES, voxels] for file in files]
    labels: list[Array] = []
    while len(labels) < FEATURES:
        first = rng.integers(30, sherlock.RUNS[0] - VOLUMES)
        label = table[first : first + VOLUMES, rng.integers(table.shape[1])]
        if np.count_nonzero(np.diff(label)) >= 8:
            labels.append(label)
    return np.array(ys, float), zscore(np.array(labels).T)


def analyse(rng: Generator, ys: Array, x: Array, least: list[int], uneven: bool) -> Arrays:
    """Also makes the usual test, which flips the subjects' r2."""
    lengths = {str(i): VOLUMES - (i if uneven else 0) for i in range(len(ys))}
    responses = {who: ys[int(who), :length].astype("f4") for who, length in lengths.items()}
    band = {who: x[:length] for who, length in lengths.items()} if uneven else x
    settings: dict[str, Any] = SETTINGS | {
        "unique": {f"x{i}": [f"all:{i}"] for i in range(x.shape[1])},
        "null": {"draws": DRAWS},
        "groups": {"at_least": least},
        "seed": int(rng.integers(2**31)),
    }
    with tempfile.TemporaryDirectory() as folder:
        config = write_study(Path(folder), responses, {"all": band}, **settings)
        config.write_text(config.read_text() + group_tests({"r2": {"alternative": "greater"}}))
        return run(config)


def at_least(
    rng: Generator, count: int, name: str, film: Film, least: int, uneven: bool = False
) -> list[Row]:
    """At least one where nobody responds, and `least` where one fewer respond strongly."""
    if film is real and not sherlock.FOLDER.exists():
        return []

    def stack(found: list[Arrays], path: str) -> Array:
        paths = [f"group/unique/x{i}/{path}" for i in range(FEATURES)]
        return np.array([each[p] for each in found for p in paths if np.isfinite(each[p]).all()])

    def driven(subjects: int | None, strength: float, ks: list[int]) -> Arrays:
        """Each subject has its own tuning."""
        ys, x = film(rng)
        for y in ys[:subjects]:
            y += strength * y.std(0) * (x @ rng.standard_normal((FEATURES, VOXELS)))
        return analyse(rng, ys, x, ks, uneven)

    runs = -(-count // FEATURES)
    cases = {1: ("", [driven(0, 0, [1]) for _ in range(runs)])}
    if least > 1:
        cases[least] = (
            ", where one fewer respond",
            [driven(least - 1, 1, [least]) for _ in range(-(-runs // 4))],
        )
    effect = driven(None, 0.3, list(cases))
    rows = []
    for k, (where, found) in cases.items():
        p, p_fwer = (stack(found, f"at_least/{k}/{key}") for key in ("p", "p_fwer"))
        power = stack([effect], f"at_least/{k}/p")
        rows.append(
            Row(f"At least {k} of {name}{where}", p, p_fwer, power, stack(found, "between/r2/p"))
        )
    return rows


def two_groups(rng: Generator, count: int, subjects: int, first: int, of_isc: bool) -> list[Row]:
    """Of r2 or of ISC, which rest on what all share. Each 32 voxels are a data set."""
    width, per_run = 32, 250
    p, p_fwer, power = [], [], []
    for begin in range(0, count, per_run):
        sets = min(per_run, count - begin)
        x = series(rng, VOLUMES, 2, 0.8)
        shared = series(rng, VOLUMES, (sets + 1) * width, 0.6) + 0.3 * x[:, :1]
        ys = {str(i + 1): 0.7 * shared + rng.standard_normal(shared.shape) for i in range(subjects)}
        for i in range(first):
            ys[str(i + 1)][:, -width:] += (2 / first) ** 0.5 * (
                shared[:, -width:] / 3 + x[:, :1] / 4
            )
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            table = write_participants(folder, {"group": np.arange(subjects) < first})
            settings: dict[str, Any] = SETTINGS | {"null": {"draws": 0}, "unique": {}}
            config = write_study(folder, ys, {"x": x}, **settings)
            if of_isc:
                data = {"subjects": list(ys), "responses": "responses-{subject}.npy", "tr": TR}
                config.write_text(toml({"analysis": "isc", "data": data, "null": {"draws": 0}}))
            found = run(config)
            own = [found[f"subjects/{who}/{'isc/r' if of_isc else 'full/r2'}"] for who in ys]
            maps = {f"m{i}": part for i, part in enumerate(np.split(np.array(own), sets + 1, 1))}
            config = write_stacks(
                folder,
                maps,
                tests={"x": {"compare": "group"}},
                groups={"participants": table},
                null={"draws": DRAWS},
                seed=int(rng.integers(2**31)),
            )
            found = run(config, out="groups")
        p += [found[f"group/m{i}/between/x/p"] for i in range(sets)]
        p_fwer += [found[f"group/m{i}/between/x/p_fwer"] for i in range(sets)]
        power.append(found[f"group/m{sets}/between/x/p"])
    name = f"Two groups' {'ISC' if of_isc else '`r2`'}, {first} of {subjects} subjects, one film"
    return [Row(name, np.array(p), np.array(p_fwer), np.array(power))]


def scenario(name: str, film: Film, least: int, uneven: bool = False) -> Any:
    return partial(at_least, name=name, film=film, least=least, uneven=uneven)


SCENARIOS: Scenarios = {
    "at-least-17": (
        scenario("17, heavy tails", partial(simulated, subjects=17, heavy=True), 5),
        1000,
    ),
    "at-least-155": (scenario("155", partial(simulated, subjects=155), 1), 200),
    "at-least-sherlock": (scenario("17, 152 volumes of Sherlock", real, 2), 1000),
    "at-least-uneven": (scenario("17 whose runs differ, Sherlock", real, 2, uneven=True), 200),
    "between-r2-17": (partial(two_groups, subjects=17, first=5, of_isc=False), 1000),
    "between-isc-17": (partial(two_groups, subjects=17, first=5, of_isc=True), 1000),
}
