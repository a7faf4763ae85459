"""The tests of inter-subject correlation, and the encoding test inside an ISC mask."""

import re
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import fft, signal, stats

import sherlock
from calibration.rates import DRAWS, Row, Scenarios
from harness import Arrays, gyrus, read_results, write_study
from isc_oracle import write_isc_study
from synthetic import Array, per_run, series

VOXELS = 32
SHERLOCK_VOLUMES = 400
BATCH_VALUES = 20_000_000
# The flip test reads no fit, so this is the cheapest one.
MASKED: dict[str, Any] = {
    "data": {"tr": 1.5},
    "isc": {"min_r": 0.11, "draws": 0},
    "cv": {"outer": 2, "inner": 2},
    "search": {"alphas": [100], "candidates": 1},
    "unique": {"tested": ["tested"]},
    "null": {"draws": DRAWS},
}

Noise = Callable[[Generator, int, int], Array]
"""One subject's samples x voxels, where each VOXELS are a data set."""
Subjects = Callable[[Generator, int], list[Array]]


def autoregressive(rng: Generator, samples: int, voxels: int, memory: float = 0.8) -> Array:
    white = rng.standard_normal((voxels, samples), "f4")
    white[:, 0] /= np.sqrt(1 - memory**2)
    taps = np.array([[np.sqrt(1 - memory**2), 0], [1, -memory]], "f4")
    return np.asarray(signal.lfilter(*taps, white).T)


def uneven(rng: Generator, samples: int, voxels: int) -> Array:
    y = np.empty((samples, voxels), "f4")
    for first, memory in enumerate((0, 0.5, 0.8, 0.95)):
        y[:, first::4] = autoregressive(rng, samples, voxels // 4, memory)
    return y


def drifting(rng: Generator, samples: int, voxels: int) -> Array:
    trend = np.outer(np.linspace(-3, 3, samples), rng.standard_normal(voxels))
    return trend + sum(autoregressive(rng, samples, voxels, memory) for memory in (0.4, 0.99))


def band_passed(rng: Generator, samples: int, voxels: int) -> Array:
    """0.01 to 0.1 Hz, at one volume a second."""
    frequencies = fft.rfftfreq(2 * samples)
    spectrum = fft.rfft(rng.standard_normal((voxels, 2 * samples), "f4"))
    return np.asarray(fft.irfft(spectrum * (abs(frequencies - 0.055) < 0.045))[:, :samples].T)


def spiky(rng: Generator, samples: int, voxels: int) -> Array:
    """In 2% of the volumes, all of a data set's voxels jump the same way by about 8 SD."""
    struck = np.repeat(rng.random((samples, voxels // VOXELS)) < 0.02, VOXELS, axis=1)
    return autoregressive(rng, samples, voxels, 0.5) + struck * rng.exponential(8, voxels)


def restless(rng: Generator, samples: int, voxels: int) -> Array:
    """All subjects' noise triples at the same moments."""
    return (
        autoregressive(rng, samples, voxels, 0.5) * (1 + 2 * (np.arange(samples) % 50 < 5))[:, None]
    )


def sherlock_noise(rng: Generator, voxels: int) -> list[Array]:
    """Some real voxels of all subjects, each shifted in time by 75 s or more against any other."""
    ys = sherlock_voxels()
    parts = []
    for _ in range(voxels // VOXELS):
        chosen = rng.choice(ys[0].shape[1], VOXELS, replace=False)
        starts = 116 * rng.permutation(len(ys)) + rng.integers(66, size=len(ys))
        rows = (starts[:, None] + np.arange(SHERLOCK_VOLUMES)) % len(ys[0])
        parts.append([y[own][:, chosen] for y, own in zip(ys, rows, strict=True)])
    return [np.hstack(own) for own in zip(*parts, strict=True)]


@cache
def sherlock_voxels() -> list[Array]:
    files = (sherlock.FOLDER / f"pmc_voxels/sub-{subject}.npy" for subject in sherlock.SUBJECTS)
    return [per_run(np.load(file).astype("f4"), sherlock.RUNS) for file in files]


def watching(noise: Noise, subjects: int, samples: int) -> Subjects:
    return lambda rng, voxels: [noise(rng, samples, voxels) for _ in range(subjects)]


def analyse(rng: Generator, write: Callable[..., Path]) -> Arrays:
    with tempfile.TemporaryDirectory() as folder:
        study = write(Path(folder), seed=int(rng.integers(2**31)))
        gyrus("run", study, "--out", study.parent / "out", "--ranks", 1)
        return read_results(study.parent / "out")


def correlate(rng: Generator, ys: list[Array], shared: float, **config: Any) -> Arrays:
    """`shared` is the SD of a common signal, as a share of that of the noise."""
    common = shared * ys[0].std(0) * autoregressive(rng, *ys[0].shape) if shared else 0
    given = ((y + common).astype("f4") for y in ys)
    config.setdefault("null", {"draws": DRAWS})
    return analyse(rng, partial(write_isc_study, ys=given, **config))


def of_subjects(results: Arrays, measure: str) -> Array:
    return np.array([x for key, x in results.items() if re.match(f"subj.*/{measure}$", key)])


def subject_maps(rng: Generator, count: int, name: str, make: Subjects, shared: float) -> list[Row]:
    """A data set is one subject's map. The usual test shuffles its volumes."""
    if make is sherlock_noise and not sherlock.FOLDER.exists():
        return []
    subjects, samples, _ = np.shape(make(rng, VOXELS))
    runs = [correlate(rng, make(rng, VOXELS), 0) for _ in range(-(-count // subjects))]
    p, p_fwer, r = (np.vstack([of_subjects(x, key) for x in runs]) for key in ("p", "p_fwer", "r"))
    power = of_subjects(correlate(rng, make(rng, 8 * VOXELS), shared), "p")
    return [Row(f"ISC of a subject: {name}", p, p_fwer, power, stats.norm.sf(r * np.sqrt(samples)))]


def group_maps(rng: Generator, count: int, name: str, make: Subjects, shared: float) -> list[Row]:
    """Data sets share a run, so each gets its family-wise p from its own voxels' draws.

    Under 10 subjects, those are the draws of one of two tests, which overstates the errors. The
    usual test is that of the mean of the subjects' correlations, as if they were independent.
    """
    if make is sherlock_noise and not sherlock.FOLDER.exists():
        return []
    subjects, samples, _ = np.shape(make(rng, VOXELS))
    at_once = max(1, BATCH_VALUES // (subjects * samples * VOXELS))
    settings = {"isc": {"subject_tests": False}, "null": {"draws": DRAWS, "distribution": True}}
    batches = []
    for first in range(0, count, at_once):
        found = correlate(rng, make(rng, min(at_once, count - first) * VOXELS), 0, **settings)
        p = found["group/isc/p"].reshape(-1, VOXELS)
        drawn = found["group/isc/null"]
        largest = drawn.reshape(len(drawn), -1, VOXELS).max(2, keepdims=True)
        reached = (largest >= found["group/isc/statistic"].reshape(p.shape)).sum(0)
        r = of_subjects(found, "r")
        # Two subjects have one correlation between them, so only a shuffle can test it.
        usual = (
            stats.ttest_1samp(r, 0, alternative="greater").pvalue
            if len(r) > 2
            else stats.norm.sf(r[0] * np.sqrt(samples))
        )
        batches.append((p, np.maximum(p, (1 + reached) / (1 + len(drawn))), usual.reshape(p.shape)))
    p, p_fwer, usual = (np.vstack(parts) for parts in zip(*batches, strict=True))
    power = correlate(rng, make(rng, 16 * VOXELS), shared, **settings)["group/isc/p"]
    return [Row(f"ISC of a group: {name}", p, p_fwer, power, usual)]


def masked_encoding(rng: Generator, count: int) -> list[Row]:
    """The shared signal is so weak that chance decides which fifth of the voxels is kept."""
    subjects, samples, voxels = 4, 152, 8 * VOXELS

    def one(effect: float) -> Arrays:
        others = series(rng, samples, 5, 0.8)
        drive = others.sum(1, keepdims=True) / np.sqrt(5)
        tested = 0.8 * drive + 0.6 * series(rng, samples, 1, 0.8)
        shared = 0.6 * drive + effect * tested + series(rng, samples, voxels, 0.5)
        ys = {str(i): 0.15 * shared + uneven(rng, samples, voxels) for i in range(subjects)}
        bands = {"others": others, "tested": tested}
        return analyse(rng, partial(write_study, responses=ys, bands=bands, **MASKED))

    def inside(runs: list[Arrays], whose: list[str], measure: str, kept: int) -> Array:
        maps = (x[f"{who}/unique/tested/{measure}"] for x in runs for who in whose)
        return np.array([np.resize(p[np.isfinite(p)], kept) for p in maps])

    runs = [one(0) for _ in range(-(-count // subjects))]
    effects = [one(2) for _ in range(len(runs) // 20 + 1)]
    return [
        Row(
            f"Encoding in an ISC mask, {name}",
            inside(runs, whose, "p", VOXELS),
            inside(runs, whose, "p_fwer", voxels),
            inside(effects, whose, "p", VOXELS),
        )
        for name, whose in (
            ("a subject", [f"subjects/{i}" for i in range(subjects)]),
            ("the group of 4", ["group"]),
        )
    ]


# Each with its subjects, and the shared signal that its power is measured with.
SUBJECT_MAPS: dict[str, tuple[str, Subjects, float]] = {
    "ar": ("17, AR 0.8, 300 volumes", watching(autoregressive, 17, 300), 0.3),
    "uneven": ("155, AR 0 to 0.95, 152 volumes", watching(uneven, 155, 152), 0.3),
    "short": ("17, AR 0.8, 60 volumes", watching(autoregressive, 17, 60), 0.5),
    "drift": ("17, drift and trends", watching(drifting, 17, 300), 0.2),
    "band": ("17, band-passed noise", watching(band_passed, 17, 300), 0.3),
    "spikes": ("17, spikes", watching(spiky, 17, 152), 0.3),
    "restless": ("17, noisy at the same moments", watching(restless, 17, 152), 0.3),
    "sherlock": ("17, Sherlock shifted", sherlock_noise, 0.3),
}
GROUP_MAPS: dict[str, tuple[str, Subjects, float]] = {
    "10": ("10, AR 0.8, 152 volumes", watching(autoregressive, 10, 152), 0.2),
    "17": ("17, spikes", watching(spiky, 17, 152), 0.15),
    "155": ("155, AR 0 to 0.95, 60 volumes", watching(uneven, 155, 60), 0.08),
    "2": ("2, spikes", watching(spiky, 2, 152), 0.4),
    "5": ("5, AR 0 to 0.95, 152 volumes", watching(uneven, 5, 152), 0.3),
    "sherlock": ("17, Sherlock shifted", sherlock_noise, 0.1),
}
SCENARIOS: Scenarios = {"isc-mask": (masked_encoding, 1000)} | {
    f"isc-{whose}-{key}": (partial(measure, name=name, make=make, shared=shared), 1000)
    for whose, measure, table in (
        ("subject", subject_maps, SUBJECT_MAPS),
        ("group", group_maps, GROUP_MAPS),
    )
    for key, (name, make, shared) in table.items()
}
