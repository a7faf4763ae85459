"""Contrasts of subjects and groups, localised regions, and the regions of an atlas.

Conditions a and b are alike, and c exceeds b, so one data set gives the rate and the power. The
usual test is the p of z for a subject, and choosing and measuring voxels in the same runs for a
localiser.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import stats

import sherlock
from calibration.rates import DRAWS, Row, Scenarios, below
from harness import Arrays, run, toml, write_study
from localiser_study import TR, Events, blocks, brief_events, response, save_image, write_localiser
from synthetic import Array, series, zscore

ATLAS = np.repeat(np.arange(1, 9), [1, 2, 4, 8, 13, 20, 32, 48])
VOXELS = len(ATLAS)
SUBJECTS = 17
CONTRASTS = {"null": "a - b", "real": "c - b"}
MEANS = {"a": 1, "b": 1, "c": 1.4}

Noise = Callable[[Generator, int], Array]
Schedule = Callable[[Generator, int], Events]


def smooth(rng: Generator, volumes: int, voxels: int = VOXELS) -> Array:
    """Each 16 neighbours share a third of their variance."""
    shared = np.repeat(series(rng, volumes, voxels // 16, 0.6), 16, axis=1)
    return zscore(series(rng, volumes, voxels, 0.3) + 0.7 * shared)


def uneven(rng: Generator, volumes: int) -> Array:
    noise = rng.standard_normal((volumes + 30, VOXELS))
    memory = np.linspace(0, 0.9, VOXELS)
    for volume in range(1, len(noise)):
        noise[volume] += memory * noise[volume - 1]
    return zscore(noise[30:])


def spiky(rng: Generator, volumes: int) -> Array:
    """Heavy tails, and a drop of about 6 deviations in all voxels in 2% of the volumes."""
    drops = (rng.random((volumes, 1)) < 0.02) * rng.gamma(4, 1.5, (volumes, VOXELS))
    return np.asarray(smooth(rng, volumes) + 0.5 * rng.standard_t(3, (volumes, VOXELS)) - drops)


@cache
def viewers() -> list[Array]:
    # One viewer's last 51 volumes are padding.
    files = (sherlock.FOLDER / f"pmc_voxels/sub-{subject}.npy" for subject in sherlock.SUBJECTS)
    return [np.load(file)[:-51].astype(float) for file in files]


def real(rng: Generator, volumes: int) -> Array:
    viewer = viewers()[rng.integers(len(viewers()))]
    start = rng.integers(len(viewer) - volumes)
    return viewer[start : start + volumes, rng.choice(viewer.shape[1], VOXELS, replace=False)]


def analyse(
    rng: Generator,
    subjects: dict[str, tuple[Array, list[Events]]],
    atlases: dict[str, Any],
    **config: Any,
) -> Arrays:
    with tempfile.TemporaryDirectory() as scratch:
        for name, labels in atlases.items():
            np.save(Path(scratch) / name, labels[None])
        seed = int(rng.integers(2**31))
        return run(write_localiser(Path(scratch), subjects, seed=seed, **config))


def row_of(name: str, sets: list[Arrays], p: str, usual: Array | None = None) -> Row:
    """`p` is a path with a gap for the contrast. Leaves out what gyrus declines to test."""
    null, family, power = (
        np.array([each[path] for each in sets])
        for path in (p.format("null"), p.format("null") + "_fwer", p.format("real"))
    )
    tested = np.isfinite(null).all(1)
    return Row(name, null[tested], family[tested], power[np.isfinite(power).all(1)], usual)


def batches(count: int, size: int) -> Iterator[range]:
    return (range(min(size, count - first)) for first in range(0, count, size))


def subject(
    rng: Generator, count: int, name: str, noise: Noise, schedule: Schedule, runs: int, gain: float
) -> list[Row]:
    if noise is real and not sherlock.FOLDER.exists():
        return []

    def one() -> tuple[Array, list[Events]]:
        events = [schedule(rng, 160) for _ in range(runs)]
        signal = response(events, 160, {"a": gain, "b": gain, "c": 2 * gain})
        return noise(rng, 160 * runs) + signal, events

    config = {"contrasts": CONTRASTS, "null": {"draws": DRAWS}, "regions": {"atlas": "atlas.npy"}}
    sets = []
    for batch in batches(count, 100):
        found = analyse(rng, {str(i): one() for i in batch}, {"atlas": ATLAS}, **config)
        sets += [below(f"subjects/{i}/contrast/", found) for i in batch]
    of_z = stats.norm.sf([each["null/z"] for each in sets])
    return [
        row_of(f"Contrast: {name}", sets, "{}/p", of_z),
        row_of(f"Contrast, 8 regions: {name}", sets, "{}/regions/statistic_p"),
    ]


def cohort(
    rng: Generator, voxels: int, runs: int, amplitudes: Callable[[], dict[str, Any]]
) -> dict[str, tuple[Array, list[Events]]]:
    """Subjects differ in their events, and threefold in their noise."""
    subjects = {}
    for number, level in enumerate(np.linspace(0.5, 1.5, SUBJECTS)):
        events = [blocks(rng, 64) for _ in range(runs)]
        signal = response(events, 64, amplitudes())
        subjects[str(number)] = signal + level * smooth(rng, 64 * runs, voxels), events
    return subjects


def group(rng: Generator, count: int) -> list[Row]:
    """One GLM fits many data sets side by side. Their effects then get the same tests as stacks."""
    sets = []
    for batch in batches(count, 100):
        voxels = len(batch) * VOXELS

        def amplitudes(voxels: int = voxels) -> dict[str, Any]:
            return {c: mean + 0.3 * rng.standard_normal(voxels) for c, mean in MEANS.items()}

        fits = analyse(
            rng, cohort(rng, voxels, 1, amplitudes), {}, contrasts=CONTRASTS, null={"draws": 0}
        )
        with tempfile.TemporaryDirectory() as scratch:
            folder, maps = Path(scratch), {}
            for name in CONTRASTS:
                effects = [fits[f"subjects/{i}/contrast/{name}/effect"] for i in range(SUBJECTS)]
                for i, stack in enumerate(np.split(np.array(effects), len(batch), axis=1)):
                    np.save(folder / f"{name}{i}.npy", stack)
                    maps[f"{name}{i}"] = f"{name}{i}.npy"
            np.save(folder / "atlas.npy", ATLAS[None])
            config = {"analysis": "group", "seed": int(rng.integers(2**31)), "maps": maps}
            more = {"null": {"draws": DRAWS}, "regions": {"atlas": "atlas.npy"}}
            (folder / "study.toml").write_text(toml(config | more))
            found = run(folder / "study.toml")
        sets += [
            {f"{c}/{k}": x for c in CONTRASTS for k, x in below(f"group/{c}{i}/", found).items()}
            for i in batch
        ]
    return [
        row_of("Contrast: group of 17", sets, "{}/p"),
        row_of("Contrast, 8 regions: group of 17", sets, "{}/regions/statistic_p"),
        row_of("Contrast, 8 regions' means: group of 17", sets, "{}/regions/between_t_p"),
    ]


def localised(rng: Generator, count: int, runs: int) -> list[Row]:
    """A data set is a localiser with four parcels of 16 voxels, which the null contrast chooses."""
    sets, circular = [], []
    for batch in batches(count, 50):
        voxels = np.arange(64 * len(batch))
        parcels = {f"p{i}": (voxels // 64 == i) * (1 + voxels % 64 // 16) for i in batch}
        found = analyse(
            rng,
            cohort(rng, len(voxels), runs, lambda: MEANS | {"c": 1.15}),
            parcels,
            contrasts=CONTRASTS,
            null={"draws": DRAWS},
            localiser=[
                {"name": name, "contrast": "null", "parcels": f"{name}.npy", "top": 0.2}
                for name in parcels
            ],
        )
        effects = np.array([found[f"subjects/{i}/contrast/null/effect"] for i in range(SUBJECTS)])
        for name in parcels:
            sets.append(below(f"group/localiser/{name}/contrast/", found))
            labels = np.array(
                [found[f"subjects/{i}/localiser/{name}/label"] for i in range(SUBJECTS)]
            )
            means = [effects.mean(1, where=labels == parcel) for parcel in range(1, 5)]
            circular.append(stats.ttest_1samp(means, 0, axis=1).pvalue)
    name = f"Localised regions: group of 17, {runs} runs"
    return [row_of(name, sets, "{}/regions/between_t_p", np.array(circular))]


def encoding(rng: Generator, count: int, name: str, noise: Noise) -> list[Row]:
    """The regions of an encoding study's maps. Of two correlated bands, one drives the voxels."""
    if noise is real and not sherlock.FOLDER.exists():
        return []
    sets = []
    for batch in batches(count, 50):
        driving = {str(i): series(rng, 320, 2, 0.8) for i in batch}
        bands = {"real": driving}
        bands["null"] = {
            i: 0.7 * x[:, :1] + 0.7 * series(rng, 320, 1, 0.8) for i, x in driving.items()
        }
        responses = {i: noise(rng, 320) + 0.2 * x[:, :1] for i, x in driving.items()}
        with tempfile.TemporaryDirectory() as scratch:
            np.save(Path(scratch) / "atlas.npy", ATLAS[None])
            config = write_study(
                Path(scratch),
                responses,
                bands,
                seed=int(rng.integers(2**31)),
                data={"tr": TR},
                cv={"outer": 2, "inner": 2},
                search={"alphas": [100], "candidates": 1},
                null={"draws": DRAWS},
                regions={"atlas": "atlas.npy"},
            )
            found = run(config)
        sets += [below(f"subjects/{i}/unique/", found) for i in batch]
    return [row_of(f"Encoding, 8 regions: {name}", sets, "{}/regions/statistic_p")]


def clusters(rng: Generator, count: int) -> list[Row]:
    """Each slice of a 4 x 4 x 8 grid shares noise, which has more memory than its voxels' own."""
    sets = []
    for batch in batches(count, 100):
        subjects = {}
        for i in batch:
            events = [blocks(rng, 160) for _ in range(2)]
            signal = response(events, 160, {"a": 0.7, "b": 0.7, "c": 1.4})
            subjects[str(i)] = smooth(rng, 320) + signal, events
        with tempfile.TemporaryDirectory() as scratch:
            mask = save_image(Path(scratch) / "mask.nii", np.ones((4, 4, 8), "u1"))
            config = write_localiser(
                Path(scratch),
                subjects,
                seed=int(rng.integers(2**31)),
                data={"mask": mask},
                contrasts=CONTRASTS,
                null={"draws": 199, "clusters": True, "tfce": True},
            )
            found = run(config)
        sets += [below(f"subjects/{i}/contrast/", found) for i in batch]
    rows = []
    for kind in "extent", "mass", "tfce":
        null, power = (np.array([each[f"{c}/p_fwer_{kind}"] for each in sets]) for c in CONTRASTS)
        rows.append(Row(f"Contrast: blocks, {kind}", null, null, power))
    return rows


def subject_scenario(name: str, noise: Noise, schedule: Schedule, runs: int = 2) -> Any:
    gain = 0.7 if schedule is blocks else 2.5
    return partial(subject, name=name, noise=noise, schedule=schedule, runs=runs, gain=gain), 1000


SCENARIOS: Scenarios = {
    "contrast-blocks": subject_scenario("blocks", smooth, blocks),
    "contrast-events": subject_scenario("brief events", smooth, brief_events),
    "contrast-uneven": subject_scenario("one run, autocorrelation 0 to 0.9", uneven, blocks, 1),
    "contrast-spikes": subject_scenario("heavy tails and spikes", spiky, brief_events),
    "contrast-sherlock-blocks": subject_scenario("Sherlock, made-up blocks", real, blocks),
    "contrast-sherlock-events": subject_scenario("Sherlock, made-up events", real, brief_events),
    "contrast-clusters": (clusters, 1000),
    "contrast-group": (group, 1000),
    "regions-encoding": (partial(encoding, name="smooth noise", noise=smooth), 1000),
    "regions-sherlock": (partial(encoding, name="Sherlock", noise=real), 1000),
    "localiser": (partial(localised, runs=2), 1000),
}
