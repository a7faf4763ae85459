"""Faults that users met in other tools."""

import os
import shutil

import h5py
import numpy as np
import pytest

from harness import gyrus, read_results, run, write_study
from oracle import Study, assert_close, assert_matches
from synthetic import bands_of, responses_to, series

SCORES = [f"subjects/1/{name}" for name in ("full/r2", "full/r", "unique/a/r2", "unique/b/r2")]


def assert_same_maps(first, second):
    for name in SCORES:
        assert_close(first[name], second[name], name)
    for name in ("full/p", "unique/b/p", "unique/b/p_fwer"):
        assert_close(first[f"subjects/1/{name}"], second[f"subjects/1/{name}"], name, 0.0011)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("width", [10, 200])
def test_offsets_and_units_change_no_score(tmp_path, rng, standardize, width):
    bands = bands_of(rng, 160, width, 2)
    y = responses_to(rng, bands, 30, 0.5)
    settings = {"preprocess": {"standardize": standardize}, "search": {"candidates": 3}}

    def maps(folder, responses, **changed):
        return run(write_study(tmp_path / folder, responses, bands | changed, **settings))

    plain = maps("plain", y)
    assert_same_maps(maps("plus 100", y + 100), plain)
    assert_same_maps(maps("plus a million", y + 1e6, a=bands["a"] + 1e6), plain)
    assert_same_maps(maps("times 1000", y, a=1000 * bands["a"], b=bands["b"] / 1000), plain)
    # Magnetic fields in tesla, say, whose squares are near the end of single precision.
    assert_same_maps(maps("tiny", y * 1e-14), plain)
    assert_same_maps(maps("huge", y * 1e14), plain)


@pytest.mark.parametrize(
    ("of_responses", "of_features"), [(1e-22, 1), (1e25, 1), (1, np.logspace(0, 7, 10))]
)
def test_scales_that_would_lose_the_answer_are_refused(tmp_path, rng, of_responses, of_features):
    y, x = of_responses * series(rng, 160, 5), of_features * series(rng, 160, 10)
    search = {"alphas": [0.1, 100]}
    config = write_study(tmp_path, y, {"a": x}, preprocess={"standardize": False}, search=search)
    assert (
        "standardize" in gyrus("run", config, "--out", tmp_path / "out", ranks=3, status=2).stderr
    )


@pytest.mark.parametrize("width", [20, 200])
def test_the_default_grid_never_cuts_off_the_best_penalty(tmp_path, rng, width):
    bands = {"a": 1000 * series(rng, 150, width, 0.8)}
    signal = responses_to(rng, bands, 40, 1e9)[:, -1:] / 1e9
    y = signal * np.logspace(-2, 3, 40) + series(rng, 150, 40)
    study = Study(y, bands, standardize=False)
    results = run(study.write(tmp_path, search={}))
    for fold, (fit, _) in enumerate(study.folds):
        chosen = results["subjects/1/full/alpha"][fold].astype(float)
        weights = results["subjects/1/full/band_weights"][fold].astype(float)
        beyond = np.r_[chosen.min() * np.logspace(-6, -1, 6), chosen.max() * np.logspace(1, 6, 6)]
        own = np.diag(study.losses(fit, 1, weights, chosen)[0])
        gain = (own - study.losses(fit, 1, weights, beyond)[0].min(0)) / y[fit].var(0)
        assert gain.max() < 1e-3


def test_a_shared_penalty_is_one_penalty_on_two_ranks(tmp_path, rng):
    bands = bands_of(rng, 120, 15, 2)
    study = Study(responses_to(rng, bands, 1200, 10), bands)
    results = run(study.write(tmp_path), "--set", "search.shared=true", ranks=2)
    assert (np.ptp(results["subjects/1/full/alpha"], axis=1) == 0).all()
    assert (np.ptp(results["subjects/1/full/candidate"], axis=1) == 0).all()
    assert_matches(study, results, shared=True)


def test_a_strong_effect_gets_the_smallest_possible_p(tmp_path, rng):
    bands = bands_of(rng, 300, 1)
    y = 5 * bands["a"] + series(rng, 300, 10)
    config = write_study(tmp_path, y, bands, data={"tr": 2}, null={"draws": 99})
    log = gyrus("run", config, "--out", tmp_path / "out", ranks=1).stderr
    assert "the smallest possible p is 0.01\n" in log
    for measure in ("p", "p_fwer", "q"):
        np.testing.assert_allclose(
            read_results(tmp_path / "out")[f"subjects/1/full/{measure}"], 0.01
        )


@pytest.mark.parametrize("standardize", [True, False])
def test_bad_voxels_are_nan_and_count_in_no_correction(tmp_path, rng, standardize):
    bands = bands_of(rng, 160, 6, 2)
    good = responses_to(rng, bands, 30, 1)
    bad = series(rng, 160, 4)
    bad[:, 0], bad[:, 1], bad[70, 2], bad[3, 3] = 0, 0.1, np.nan, np.inf
    settings = {"data": {"tr": 2}, "preprocess": {"standardize": standardize}}
    expected = run(write_study(tmp_path / "good", good, bands, **settings))
    config = write_study(tmp_path, np.c_[bad, good], bands, **settings)
    assert "4 of 34 voxels" in gyrus("run", config, "--out", tmp_path / "out", ranks=1).stderr

    results = read_results(tmp_path / "out")
    maps = {name: values for name, values in results.items() if values.shape == (34,)}
    assert len(maps) == 18
    for name, values in maps.items():
        assert np.isnan(values[:4]).all(), name
        assert_close(values[4:], expected[name], name)
    assert_close(results["subjects/1/full/null_max"], expected["subjects/1/full/null_max"])


def test_the_group_keeps_a_voxel_that_one_subject_lacks(tmp_path, rng):
    bands = bands_of(rng, 160, 3)
    ys = {subject: responses_to(rng, bands, 8) for subject in ("s1", "s2")}
    ys["s1"][:, :2] = ys["s2"][:, 0] = np.nan
    results = run(write_study(tmp_path, ys, bands))
    for measure in ("r2", "statistic", "p"):
        group, second = results[f"group/full/{measure}"], results[f"subjects/s2/full/{measure}"]
        assert np.isnan(group[0])
        assert group[1] == pytest.approx(second[1], rel=1e-5)


def test_a_negative_correlation_is_not_squared_into_variance(tmp_path, rng):
    bands = bands_of(rng, 200, 1)
    y = bands["a"] * np.repeat([[3], [-3]], 100, axis=0) + series(rng, 200, 10)
    results = run(write_study(tmp_path, y, bands, cv={"outer": 2}))
    assert (results["subjects/1/full/r"] < -0.8).all()
    assert (results["subjects/1/full/r2"] < -1).all()


def test_delays_stop_at_run_edges(tmp_path, rng):
    bands = bands_of(rng, 120, 1)
    y = np.roll(bands["a"].reshape(6, 20), 4, axis=1) * (np.arange(20) >= 4)
    study = Study(y.reshape(-1, 1), bands, runs=[20] * 6, delays={"a": [4]}, standardize=False)
    assert run(study.write(tmp_path))["subjects/1/full/r2"][0] > 0.9999


def test_five_predictors_for_twelve_phrases_of_noise_explain_nothing(tmp_path, rng):
    bands, y = bands_of(rng, 12, 5), series(rng, 12, 500)
    results = run(write_study(tmp_path, y, bands, cv={"outer": 12}, null={"draws": 0}))
    assert results["subjects/1/full/r2"].mean() < 0


@pytest.mark.skipif(
    "GYRUS_LARGE_TESTS" not in os.environ, reason="set GYRUS_LARGE_TESTS: needs 9 GB of disk"
)
def test_input_and_output_above_two_gibibytes(tmp_path, rng):
    bands = bands_of(rng, 2000, 2)
    study = Study(responses_to(rng, bands).astype("f4"), bands, alphas=[10], outer=2, inner=2)
    config = study.write(tmp_path, search={"alphas": [10], "candidates": 1})
    y = np.lib.format.open_memmap(tmp_path / "responses.npy", "w+", "f4", (2000, 270_000))
    y[:, -40:] = study.y
    y.flush()
    gyrus("run", config, "--out", tmp_path / "out", ranks=2)
    with h5py.File(tmp_path / "out/results.h5") as file:
        assert file["subjects/1/full/predictions"].nbytes > 2**31
        last = file["subjects/1/full/predictions"][:, -40:]
    shutil.rmtree(tmp_path)
    choices = np.zeros((2, 40), int), np.full((2, 40), 10), np.ones((2, 1, 1))
    assert_close(last, study.measures(np.ones(2), *choices)["predictions"])


def test_input_beyond_the_first_two_gibibytes_of_a_file(tmp_path, rng):
    bands = bands_of(rng, 100, 3)
    study = Study(responses_to(rng, bands), bands)
    with h5py.File(tmp_path / "large.h5", "w", userblock_size=2**31) as file:  # sparse on disk
        file["bold"] = study.y
    assert_matches(study, run(study.write(tmp_path, data={"responses": "large.h5"})))
