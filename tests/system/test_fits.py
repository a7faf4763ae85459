"""Choices, scores, shares, weights and predictions against direct solves, over many designs.

The search picks its algebra by cost, from the bands' widths and the number of voxels.
"""

import os
import re

import numpy as np
import pytest

from harness import gyrus, read_results, run, write_study
from oracle import Study, assert_close, assert_matches, splits
from synthetic import bands_of, responses_to, series

EXTREME_ALPHAS = 10.0 ** np.arange(-10, 11, 2)
SWEEP = int(os.environ.get("GYRUS_SWEEP", "40"))


def one_hot(samples, levels):
    return np.eye(levels)[np.arange(samples) % levels]


def rare_label(samples, *stretches):
    label = np.zeros((samples, 1))
    for begin, end in stretches:
        label[begin:end] = 1
    return label


def mixtures(rng, x, columns):
    return x @ rng.standard_normal((x.shape[1], columns))


def designs(rng):
    """By name: the bands, and the study's other settings."""
    wide, narrow, smooth = series(rng, 120, 150), series(rng, 120, 12), series(rng, 180, 5, 0.99)
    three = bands_of(rng, 150, 30, 4, 1, memory=0.6)
    zeros = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0, 5], [0, 0.2, 3], [1, 1, 1]]
    return {
        "one column": (bands_of(rng, 100, 1), {}),
        "primal": (three, {}),
        "equal widths": (bands_of(rng, 150, 6, 6, 6), {}),
        "dual": ({"a": wide}, {}),
        "dual with narrow bands": ({"a": wide, **{"b": narrow[:, :3], "c": narrow[:, 3:4]}}, {}),
        "two wide bands": (bands_of(rng, 90, 140, 200, 2), {}),
        "as wide as the inner samples": (bands_of(rng, 135, 59, 1), {}),
        "narrow bands wider than the samples": (bands_of(rng, 45, 60, 30, 10), {}),
        "tied": ({"a": one_hot(144, 8)}, {}),
        "tied and crossed": ({"a": one_hot(216, 8), "b": one_hot(216, 3)}, {}),
        "tied and dual": ({"a": np.eye(60), "b": one_hot(60, 4)}, {}),
        "rank-deficient": ({"a": mixtures(rng, narrow, 40), "b": wide[:, :2]}, {}),
        "rank-deficient and dual": ({"a": mixtures(rng, narrow, 200), "b": wide[:, :2]}, {}),
        "column in two bands": ({"a": wide[:, :30], "b": wide[:, 29:32], "c": wide[:, 31:32]}, {}),
        "band within another": ({"a": wide[:, :30], "b": mixtures(rng, wide[:, :30], 3)}, {}),
        "band rounded from another": ({"a": narrow, "b": np.round(narrow[:, :2], 2)}, {}),
        "repeated rows": ({"a": np.tile(wide[:20], (6, 1)), "b": narrow[:, :2]}, {}),
        "label off in whole folds": (
            {"a": wide[:, :25], "b": rare_label(120, (5, 15)), "c": rare_label(120, (35, 48))},
            {},
        ),
        "constant column": ({"a": np.c_[narrow, np.full(120, 0.1)], "b": np.ones((120, 1))}, {}),
        "zero weights": (three, {"candidates": zeros}),
        "lopsided weights": (three, {"candidates": [[1e-6, 1, 1e3], [1e4, 1e-4, 1], [1, 1e6, 0]]}),
        "smooth and delayed": (
            {"a": smooth, "b": smooth[:, :1] + 0.05 * series(rng, 180, 1)},
            {"delays": {"a": [0, 1, 2, 3, 4, 5], "b": [-1, 2]}, "runs": [100, 80], "gap": 5},
        ),
        "folds of runs": (three, {"runs": [30, 45, 35, 40], "outer": "runs", "inner": "runs"}),
        "runs outside only": (three, {"runs": [70, 80], "outer": "runs", "gap": 3}),
        "runs inside only": (three, {"runs": [50, 50, 50], "outer": 4, "inner": "runs", "gap": 2}),
        "uneven folds and a gap": (three, {"outer": 4, "inner": 5, "gap": 7}),
        "columns and sets of bands": (
            three,
            {
                "delays": {"b": [1, 2]},
                "unique": {"one": ["b:2"], "mix": ["a:0", "a:7", "c"], "all": ["a", "b", "c"]},
            },
        ),
        "as given": (
            {"a": 50 + narrow * np.logspace(-2, 2, 12), "b": 1e3 + wide[:, :2]},
            {"standardize": False, "runs": [50, 70]},
        ),
        "as given and dual": ({"a": 50 + wide, "b": 1e-2 * narrow[:, :2]}, {"standardize": False}),
    }


@pytest.mark.parametrize("regime", ["few voxels", "many voxels", "extreme penalties"])
@pytest.mark.parametrize("name", designs(np.random.default_rng(0)))
def test_design(tmp_path, rng, name, regime):
    bands, settings = designs(rng)[name]
    if regime == "extreme penalties":
        settings["alphas"] = EXTREME_ALPHAS
    y = 10 + 3 * responses_to(rng, bands, 1500 if regime == "many voxels" else 40)
    study = Study(y, bands, **settings)
    assert_matches(study, run(study.write(tmp_path)))


def random_band(rng, samples, earlier):
    width = rng.choice([1, 1, 2, 3, 8, 20, 50, 130])
    match rng.integers(5):
        case 0:
            return (series(rng, samples, width, 0.9) > rng.uniform(0, 2)).astype(float)
        case 1 if earlier:
            noise = rng.choice([0, 1e-2, 1]) * series(rng, samples, width)
            return mixtures(rng, earlier[-1], width) + noise
        case 2:
            return one_hot(samples, min(width + 1, 12))
        case _:
            return series(rng, samples, width, rng.choice([0, 0.8, 0.98]))


@pytest.mark.parametrize("seed", range(SWEEP))
def test_random_design(tmp_path, seed):
    rng = np.random.default_rng(seed)
    runs = rng.integers(25, 60, rng.integers(2, 5)).tolist()
    bands = {}
    for name in "abcd"[: rng.integers(1, 5)]:
        bands[name] = random_band(rng, sum(runs), list(bands.values()))
    candidates = rng.exponential(size=(rng.integers(1, 7), len(bands))) ** 3
    candidates *= (rng.uniform(size=candidates.shape) > 0.2) | (
        candidates == candidates.max(1, keepdims=True)
    )
    study = Study(
        responses_to(rng, bands, rng.choice([1, 17, 100, 700]), rng.choice([0.3, 3, 30])),
        bands,
        alphas=np.logspace(rng.uniform(-4, 1), rng.uniform(2, 7), rng.integers(1, 12)),
        candidates=candidates,
        runs=runs,
        delays={n: [0, 1, 3] for n, x in bands.items() if x.shape[1] < 50 and rng.uniform() < 0.3},
        unique={"first": ["a"], "column": [f"{list(bands)[-1]}:0"]},
        outer=[2, 3, "runs"][rng.integers(3)],
        inner=int(rng.integers(2, 5)),
        gap=int(rng.integers(4)),
        standardize=bool(rng.uniform() < 0.7),
    )
    assert_matches(study, run(study.write(tmp_path)))


@pytest.mark.parametrize("widths", [(25, 3, 1), (150, 3), (12,)])
def test_default_search(tmp_path, rng, widths):
    bands = bands_of(rng, 120, *widths, memory=0.7)
    study = Study(responses_to(rng, bands), bands)
    assert_matches(study, run(study.write(tmp_path, search={"candidates": 6})), given=False)


def test_exact_ties_go_to_the_first_candidate_and_the_larger_penalty(tmp_path, rng):
    bands = bands_of(rng, 90, 5)
    study = Study(responses_to(rng, bands), bands, candidates=[[1], [1]])
    results = run(study.write(tmp_path))
    assert (results["subjects/1/full/candidate"] == 0).all()
    assert (results["subjects/1/unique/a/alpha"] == study.alphas.max()).all()


def test_subjects_with_their_own_features_and_runs(tmp_path, rng):
    studies = {}
    for subject, runs in {"s1": [50, 60], "s2": [70, 45], "s3": [50, 60]}.items():
        bands = bands_of(rng, sum(runs), 10, 2)
        y = responses_to(rng, bands)
        studies[subject] = Study(y, bands, runs=runs, delays={"b": [1, 2]}, outer="runs")
        for number, part in enumerate(np.split(y, runs[:1])):
            np.save(tmp_path / f"{subject}-{number}.npy", part)
    config = write_study(
        tmp_path,
        {subject: study.y for subject, study in studies.items()},
        {band: {subject: study.bands[band] for subject, study in studies.items()} for band in "ab"},
        **studies["s1"].config() | {"data": {"responses": ["{subject}-0.npy", "{subject}-1.npy"]}},
    )
    results = run(config, ranks=2)
    for subject, study in studies.items():
        assert_matches(study, results, subject)
    for name in ("full/r2", "full/r", "full/shares/a", "unique/b/r2"):
        mean = np.mean([results[f"subjects/{subject}/{name}"] for subject in studies], axis=0)
        assert_close(results[f"group/{name}"], mean, name, 1e-6)


def test_weights_are_labelled_by_band_column_and_delay(tmp_path, rng):
    bands = bands_of(rng, 200, 2, 2)
    y = np.roll(bands["b"][:, 1:], 3) + 0.1 * series(rng, 200, 1)
    results = run(Study(y, bands, delays={"b": [1, 3]}).write(tmp_path))
    assert (
        results["subjects/1/full/columns"][results["subjects/1/full/weights"].argmax()] == "b:1@3"
    )


@pytest.mark.parametrize("widths", [(20, 2), (130, 2)])
@pytest.mark.parametrize("search", ["default", "shared"])
def test_nothing_is_learned_from_held_out_rows_or_the_gap(tmp_path, rng, widths, search):
    bands = bands_of(rng, 150, *widths)
    y = responses_to(rng, bands)

    def middle_fold(folder):
        # Responses as given: their z-scoring is the one step that sees every row.
        study = Study(y, bands, gap=4, standardize=False)
        results = run(study.write(tmp_path / folder, search={"shared": search == "shared"}))
        names = ("full/alpha", "full/candidate", "full/band_weights", "unique/b/alpha")
        learned = {name: results[f"subjects/1/{name}"][1] for name in names}
        return learned, results["subjects/1/full/predictions"][50:75]

    learned, predictions = middle_fold("before")
    # The mean stays, as it sets how the training rows round, and so how near ties fall.
    y[46:104] = y[46:104].mean(0) + 5 * series(rng, 58, y.shape[1])
    for x in bands.values():
        x[46:50] += 7
        x[75:104] *= -5
    learned_again, predictions_again = middle_fold("after")
    for name, values in learned.items():
        np.testing.assert_allclose(learned_again[name], values, rtol=1e-6, err_msg=name)
    assert_close(predictions_again, predictions, "predictions", 1e-5)


@pytest.mark.parametrize("name", ["primal", "two wide bands", "tied and crossed", "rank-deficient"])
def test_agrees_with_himalaya(tmp_path, rng, name):
    from himalaya.kernel_ridge import MultipleKernelRidgeCV

    bands, _ = designs(rng)[name]
    study = Study(responses_to(rng, bands, 60), bands)
    study.candidates /= study.candidates.sum(1, keepdims=True)
    results = run(study.write(tmp_path))

    y, errors, total = study.clean, 0, 0
    for fit, held in study.folds:
        x = study.features(fit)
        kernels = np.array(
            [part @ part.T for part in (x * (study.band_of == b) for b in range(len(bands)))]
        )
        model = MultipleKernelRidgeCV(
            kernels="precomputed",
            solver_params={
                "n_iter": study.candidates,
                "alphas": study.alphas,
                "progress_bar": False,
            },
            fit_intercept=True,
            cv=splits(np.arange(len(fit)), study.inner, 0, study.run_of),
        ).fit(kernels[:, fit][:, :, fit], y[fit])
        errors += ((y[held] - model.predict(kernels[:, held][:, :, fit])) ** 2).sum(0)
        total += ((y[held] - y[fit].mean(0)) ** 2).sum(0)
    assert_close(results["subjects/1/full/r2"], 1 - errors / total, "r2")


@pytest.mark.parametrize("name", ["primal", "dual with narrow bands", "smooth and delayed"])
def test_the_solver_changes_the_iterations_and_not_the_answer(tmp_path, rng, name):
    bands, settings = designs(rng)[name]
    study = Study(responses_to(rng, bands), bands, **settings)

    def solve(options):
        folder = tmp_path / f"with{options}"
        config = study.write(folder, solver={"petsc_options": options})
        log = gyrus("run", config, "--out", folder / "out", ranks=1).stderr
        solver, iterations = re.search(r"PETSc \((.*)\): (\d+) iterations", log).groups()
        assert all(word in solver for word in options.split()[1::2])
        return int(iterations), read_results(folder / "out")

    direct, expected = solve("")
    iterations = {}
    for options in ("-ksp_type cg -pc_type jacobi", "-ksp_type cg", "-pc_type cholesky"):
        iterations[options], results = solve(options)
        for key in results.keys() - {"subjects/1/full/columns"}:
            assert_close(results[key], expected[key], f"{key} with {options}", 1e-5)
    assert iterations["-ksp_type cg -pc_type jacobi"] > iterations["-ksp_type cg"] > direct
