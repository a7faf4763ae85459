"""The tests of representational similarity.

A data set is a subject. Every few dozen of them get new items and models.
"""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.random import Generator
from scipy import stats
from scipy.spatial.distance import pdist

from calibration.rates import DRAWS, Row, Scenarios
from harness import Arrays, run
from rsa_study import (
    brain,
    express,
    network,
    numbers,
    read_rows,
    stages,
    write_atlas,
    write_config,
    write_models,
    write_patterns,
)
from synthetic import Array

TOGETHER = 40
WITH_EFFECT = 4
"""Further subjects in each run, for the power."""
METHODS = ["classical", "encoding"]


def runs(count: int) -> Iterator[tuple[Path, int]]:
    for done in range(0, count, TOGETHER):
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder), min(TOGETHER, count - done)


def analyse(rng: Generator, folder: Path, data: dict[str, Any], **rsa: Any) -> Arrays:
    seed = int(rng.integers(2**31))
    return run(write_config(folder, seed, data=data, rsa=rsa, null={"draws": DRAWS}))


class Collected:
    """Each test's p and p_fwer. A run's first `nulls` subjects have no effect."""

    def __init__(self) -> None:
        self.found: dict[str, dict[str, list[Array]]] = defaultdict(lambda: defaultdict(list))

    def add(self, name: str, nulls: int, read: Callable[[int, str], Array]) -> None:
        for key in ("p", "p_fwer"):
            self.found[name][key] += [read(subject, key).ravel() for subject in range(nulls)]
        self.found[name]["power"] += [read(nulls + i, "p").ravel() for i in range(WITH_EFFECT)]

    def rows(self) -> list[Row]:
        return [
            Row(name, **{key: np.array(values) for key, values in own.items()})
            for name, own in self.found.items()
        ]


def dataset(results: Arrays, path: str) -> Callable[[int, str], Array]:
    return lambda subject, key: results[f"subjects/{subject}/{path}{key}"]


def table(file: Path, method: str) -> Callable[[int, str], Array]:
    rows = read_rows(file, method=method)
    return lambda subject, key: numbers([r for r in rows if r["subject"] == str(subject)], key)


def layers_and_regions(rng: Generator, count: int) -> list[Row]:
    """Regions have a low-dimensional geometry of their own, unrelated to the layers'."""
    all_tests = Collected()
    for folder, nulls in runs(count):
        shared = stages(rng, 40, 3)
        layers = network(rng, shared, 30, 0.3)
        subjects = [brain(rng, stages(rng, 40, 2), 20) for _ in range(nulls)]
        subjects += [brain(rng, shared[1:], 20, 0.5) for _ in range(WITH_EFFECT)]
        models, atlas = write_models(folder, [("net", layers)]), write_atlas(folder, 2, 20)
        data = write_patterns(folder, subjects)
        results = analyse(rng, folder, data, models=models, atlas=atlas, methods=METHODS)
        for method in METHODS:
            all_tests.add(f"RSA, {method}", nulls, dataset(results, f"rsa/{method}_"))
        # The usual mistake takes the pairs of items for independent.
        model = pdist(layers[0], "correlation")
        all_tests.found["RSA, classical"]["shuffle"] += [
            stats.spearmanr(model, results[f"subjects/{i}/rsa/rdms"][0], alternative="greater")[1:]
            for i in range(nulls)
        ]
    return all_tests.rows()


def partial(rng: Generator, count: int) -> list[Row]:
    """The tested model shares half its features with a control, which alone drives the region."""
    all_tests = Collected()
    for folder, nulls in runs(count):
        control, own = rng.standard_normal((2, 40, 4))
        models = write_models(folder, [("tested", [np.c_[control, own]]), ("control", [control])])
        subjects = [brain(rng, [control], 20, 1) for _ in range(nulls)]
        subjects += [brain(rng, [np.c_[control, 0.7 * own]], 20, 1) for _ in range(WITH_EFFECT)]
        data = write_patterns(folder, subjects)
        distances = {"distance": "euclidean", "model_distance": "euclidean"}
        results = analyse(rng, folder, data, models=models, control=["control"], **distances)
        # The control is truly unique, so the tested model is a family of its own.
        tested = {key: values[0] for key, values in results.items() if key.endswith("_p")}
        tested |= {key + "_fwer": values for key, values in tested.items()}
        all_tests.add("RSA, partial", nulls, dataset(tested, "rsa/partial_"))
        all_tests.found["RSA, partial"]["shuffle"] += [
            tested[f"subjects/{i}/rsa/classical_p"] for i in range(nulls)
        ]
    return all_tests.rows()


def searchlight(rng: Generator, count: int) -> list[Row]:
    all_tests = Collected()
    for folder, nulls in runs(count):
        mask = nibabel.Nifti1Image(np.ones((4, 4, 4), np.uint8), np.eye(4))
        mask.to_filename(folder / "mask.nii")
        shared = stages(rng, 20, 1)
        subjects = [brain(rng, stages(rng, 20, 2), 32) for _ in range(nulls)]
        subjects += [brain(rng, shared, 64) for _ in range(WITH_EFFECT)]
        data = write_patterns(folder, subjects) | {"mask": "mask.nii"}
        models = write_models(folder, [("net", network(rng, shared, 30))])
        results = analyse(rng, folder, data, models=models, searchlight=1.5)
        all_tests.add("RSA, searchlight", nulls, dataset(results, "rsa/net_block0/"))
    return all_tests.rows()


def sign_flips(rng: Generator, differences: Array) -> Array:
    draws = rng.choice([-1, 1], (DRAWS, len(differences))) @ differences
    reached = np.abs(draws) >= np.abs(differences.sum()) - 1e-9
    return np.array([(1 + reached.sum()) / (1 + DRAWS)])


def depths(rng: Generator, count: int) -> list[Row]:
    """Three regions of unequal noise mix all stages alike. The networks resemble each other."""
    all_tests = Collected()
    for folder, nulls in runs(count):
        shared = list(rng.standard_normal((3, 80, 6)))
        mixed = np.hstack(shared)
        subjects = [
            np.hstack([brain(rng, [mixed], 24, noise) for noise in (1, 1, 2)]) for _ in range(nulls)
        ]
        subjects += [brain(rng, shared, 24) for _ in range(WITH_EFFECT)]
        models = write_models(folder, [(f"net{i}", network(rng, shared, 20)) for i in range(10)])
        data, atlas = write_patterns(folder, subjects), write_atlas(folder, 3, 24)
        results = analyse(
            rng,
            folder,
            data,
            models=models,
            atlas=atlas,
            methods=METHODS,
            voxel_scores=False,
            test_share=0.5,
        )
        for method in METHODS:
            name = f"RSA, depth of regions, {method}"
            all_tests.add(name, nulls, table(folder / "out/depth_tests.tsv", method))
            # The usual test takes the models for independent.
            for subject in range(nulls):
                best = results[f"subjects/{subject}/rsa/{method}_best"].reshape(10, 3, 3).argmax(1)
                all_tests.found[name]["shuffle"].append(sign_flips(rng, best[:, 0] - best[:, 1]))
    return all_tests.rows()


def groups_of_models(rng: Generator, count: int) -> list[Row]:
    """Two families of networks each know a half of what drives the regions."""
    all_tests = Collected()
    for folder, nulls in runs(count):
        halves = rng.standard_normal((2, 80, 6))
        subjects = [brain(rng, [np.hstack(list(halves))] * 2, 24) for _ in range(nulls)]
        subjects += [brain(rng, [halves[0]] * 2, 24) for _ in range(WITH_EFFECT)]
        networks = [(f"net{i}", [express(rng, halves[i % 2], 20, 1)]) for i in range(14)]
        family = {name: "ab"[i % 2] for i, (name, _) in enumerate(networks)}
        models = write_models(folder, networks, family=family)
        data, atlas = write_patterns(folder, subjects), write_atlas(folder, 2, 24)
        results = analyse(
            rng, folder, data, models=models, atlas=atlas, methods=METHODS, voxel_scores=False
        )
        for method, column in zip(METHODS, ("classical_test", "encoding"), strict=True):
            name = f"RSA, groups of models, {method}"
            all_tests.add(name, nulls, table(folder / "out/model_tests.tsv", method))
            for subject in range(nulls):
                scores = results[f"subjects/{subject}/rsa/{column}"]
                all_tests.found[name]["shuffle"].append(
                    stats.ttest_ind(scores[::2], scores[1::2])[1]
                )
    return all_tests.rows()


SCENARIOS: Scenarios = {
    "rsa-layers": (layers_and_regions, 1000),
    "rsa-partial": (partial, 1000),
    "rsa-searchlight": (searchlight, 1000),
    "rsa-depths": (depths, 1000),
    "rsa-models": (groups_of_models, 1000),
}
