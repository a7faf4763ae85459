"""Cluster extent and mass, TFCE, the correction across maps and tail fits, on smooth noise."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from calibration.rates import DRAWS, Row, Scenarios
from harness import Arrays, run, write_study
from stacks import write_stacks
from synthetic import Array, series
from volumes import ball, blob, save_mask, smooth_noise

MASK = ball((10, 10, 10))
EFFECT = blob(MASK, (4, 4, 4), 2.3)
SPATIAL = {"clusters": True, "cluster_p": 0.01, "tfce": True, "draws": 199}
MEASURES = {"extent": "cluster extent", "mass": "cluster mass", "tfce": "TFCE"}
BATCH = 50
# On a disk, syncing thousands of small images would take most of the time.
SCRATCH = "/dev/shm" if Path("/dev/shm").is_dir() else None
TAIL_VOXELS = 500


def in_batches(
    rng: Generator, count: int, batch: Callable[[Path, int, int], list[Arrays]]
) -> list[Arrays]:
    """`batch` takes a folder, a number of data sets and a seed."""
    results = []
    for first in range(0, count, BATCH):
        with tempfile.TemporaryDirectory(dir=SCRATCH) as folder:
            results += batch(Path(folder), min(BATCH, count - first), int(rng.integers(2**31)))
    return results


def by_data_set(results: Arrays, count: int) -> list[Arrays]:
    """Data set i is the map or the subject named di."""
    sets: list[Arrays] = [{} for _ in range(count)]
    for path, values in results.items():
        _, name, rest = path.split("/", 2)
        sets[int(name[1:])][rest] = values
    return sets


def gather(results: list[Arrays], path: str) -> Array:
    return np.array([each[path] for each in results])


def stacks(
    rng: Generator, count: int, make: Callable[[], Array], null: dict[str, Any], masked: bool = True
) -> list[Arrays]:
    def batch(folder: Path, size: int, seed: int) -> list[Arrays]:
        data = {"mask": save_mask(folder, MASK)} if masked else {}
        maps = {f"d{i}": make() for i in range(size)}
        return by_data_set(run(write_stacks(folder, maps, data=data, null=null, seed=seed)), size)

    return in_batches(rng, count, batch)


def group(rng: Generator, count: int) -> list[Row]:
    """17 subjects, whose noise differs in size."""

    def make(effect: float) -> Array:
        return smooth_noise(rng, MASK, 17) * rng.lognormal(0, 0.3, (17, 1)) + effect * EFFECT

    null = stacks(rng, count, partial(make, 0), SPATIAL)
    real = stacks(rng, max(10, count // 10), partial(make, 0.8), SPATIAL)
    rows = []
    for key, name in MEASURES.items():
        p = gather(null, f"p_fwer_{key}")
        rows.append(Row(f"group, {name}", p, p, gather(real, f"p_fwer_{key}")[:, EFFECT > 0]))
    return rows


def encoding(rng: Generator, count: int) -> list[Row]:
    """Two correlated bands and autocorrelated noise; the heights are learnt from the draws."""
    samples = 240
    maps = ("full", "unique/a", "unique/b")

    def batch(effect: float, folder: Path, size: int, seed: int) -> list[Arrays]:
        a = series(rng, samples, 2, 0.5)
        b = 0.6 * a + 0.8 * series(rng, samples, 2, 0.5)
        responses = {}
        for i in range(size):
            noise = smooth_noise(rng, MASK, samples + 1)
            responses[f"d{i}"] = noise[1:] + 0.4 * noise[:-1] + effect * a[:, :1] * EFFECT
        config = write_study(
            folder,
            responses,
            {"a": a, "b": b},
            data={"tr": 2, "mask": save_mask(folder, MASK)},
            search={"alphas": [10], "candidates": [[1, 1]]},
            cv={"outer": 2, "inner": 2},
            null={**SPATIAL, "across_maps": True, "draws": 119},
            seed=seed,
        )
        found = run(config)
        return by_data_set({k: v for k, v in found.items() if k.startswith("subjects/")}, size)

    null = in_batches(rng, count, partial(batch, 0))
    real = in_batches(rng, max(10, count // 10), partial(batch, 0.4))

    def row(name: str, key: str, over: tuple[str, ...]) -> Row:
        p = np.hstack([gather(null, f"{each}/{key}") for each in over])
        return Row(f"encoding, {name}", p, p, gather(real, f"unique/a/{key}")[:, EFFECT > 0])

    return [
        *(row(name, f"p_fwer_{key}", ("unique/a",)) for key, name in MEASURES.items()),
        row("voxels across three maps", "p_fwer_across", maps),
        row("TFCE across three maps", "p_fwer_tfce_across", maps),
    ]


def tails(rng: Generator, count: int) -> list[Row]:
    """Bonferroni's correction of p_tail asks for 0.0001, a tenth of the least that counts give."""
    null = {"tail": True, "draws": DRAWS}
    shape = (40, TAIL_VOXELS)

    def row(name: str, noise: Callable[[], Array]) -> Row:
        none = gather(stacks(rng, count, noise, null, False), "p_tail")
        real = gather(stacks(rng, 5, lambda: noise() + 1, null, False), "p_tail")
        return Row(f"p_tail x {TAIL_VOXELS}, {name}", none, none * TAIL_VOXELS, real * TAIL_VOXELS)

    return [
        row("normal noise", lambda: rng.standard_normal(shape)),
        row("heavy tails", lambda: rng.standard_t(3, shape) / 3**0.5),
    ]


SCENARIOS: Scenarios = {
    "clusters-group": (group, 1000),
    "clusters-encoding": (encoding, 1000),
    "tails": (tails, 1000),
}
