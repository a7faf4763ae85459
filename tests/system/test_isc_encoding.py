"""The ISC mask and the noise ceilings of an encoding analysis."""

import numpy as np
import pytest
from scipy.stats import false_discovery_control

import calibration
from harness import assert_identical, gyrus, read_results, run, write_study
from isc_oracle import leave_one_out
from synthetic import bands_of, series, zscore

QUICK = {"cv": {"outer": 4, "inner": 2}, "search": {"candidates": 2, "alphas": [1, 30, 1e3]}}


def film(rng, subjects, samples, shares):
    """`shares` of the variance, per subject and voxel, are a linear response to the bands."""
    bands = bands_of(rng, samples, 2, 1, memory=0.6)
    voxels = np.shape(shares)[-1]
    signal = zscore(np.hstack(list(bands.values())) @ rng.standard_normal((3, voxels)))
    ys = {
        str(i): np.sqrt(own) * signal + np.sqrt(1 - own) * series(rng, samples, voxels, 0.3)
        for i, own in enumerate(np.broadcast_to(shares, (subjects, voxels)))
    }
    return ys, bands


@pytest.fixture
def small(rng):
    return film(rng, 3, 200, rng.choice([0, 0.4], 300))


def test_the_mask_keeps_the_fits_inside_and_nothing_outside(tmp_path, small):
    ys, bands = small
    settings = QUICK | {"data": {"tr": 2}, "null": {"draws": 200}}
    masked = run(write_study(tmp_path / "masked", ys, bands, isc={"min_r": 0.25}, **settings))
    inside = leave_one_out(np.array(list(ys.values()))).mean(0) >= 0.25
    assert 100 < inside.sum() < 200
    np.testing.assert_array_equal(masked["group/isc/mask"], inside)
    assert np.isfinite(masked["subjects/0/isc/p"]).all()

    # As if the other voxels had never been measured.
    blank = {name: np.where(inside, y, np.nan) for name, y in ys.items()}
    cut = {name: y[:, inside] for name, y in ys.items()}
    blanked = run(write_study(tmp_path / "blank", blank, bands, **settings))
    alone = run(write_study(tmp_path / "cut", cut, bands, **settings))
    for name in ("subjects/1/full", "subjects/2/unique/b", "group/unique/a"):
        np.testing.assert_array_equal(masked[f"{name}/r2"], blanked[f"{name}/r2"])
        np.testing.assert_allclose(masked[f"{name}/r2"][inside], alone[f"{name}/r2"], atol=1e-6)
        for measure in ("p", "p_fwer", "q", "statistic"):
            values = masked[f"{name}/{measure}"]
            np.testing.assert_array_equal(np.isfinite(values), inside)
            np.testing.assert_allclose(values[inside], alone[f"{name}/{measure}"], atol=1e-3)


def test_a_mask_by_p_is_the_same_through_shards(tmp_path, small):
    isc = {"max_q": 0.05, "max_p_fwer": 0.5, "draws": 300}
    settings = {"data": {"tr": 2}, "null": {"draws": 50}, "isc": isc, "ceiling": {"from": "isc"}}
    config = write_study(tmp_path, *small, **QUICK, **settings)
    whole = run(config)
    passing = false_discovery_control(whole["group/isc/p"]) <= 0.05
    passing &= whole["group/isc/p_fwer"] <= 0.5
    np.testing.assert_array_equal(whole["group/isc/mask"], passing)
    np.testing.assert_array_equal(np.isfinite(whole["group/ceiling/r2"]), passing)

    for shard, ranks in (("0/2", 2), ("1/2", 1)):
        gyrus("run", config, "--out", tmp_path / "shards", "--shard", shard, ranks=ranks)
    gyrus("merge", tmp_path / "shards", "--ranks", 1)
    assert_identical(read_results(tmp_path / "shards"), whole)


@pytest.mark.parametrize("levels", [[1, 1], [0.3, 0.6, 1, 1, 1.2, 1.5]], ids=["two", "unequal"])
def test_ceilings_from_isc_find_each_subjects_share_of_signal(tmp_path, rng, levels):
    truth = np.outer(levels, np.repeat([0, 0.1, 0.3, 0.5], 200))
    ys, bands = film(rng, len(levels), 1500, truth)
    settings = {"data": {"tr": 2}, "null": {"draws": 0}, "ceiling": {"from": "isc"}}
    found = run(write_study(tmp_path, ys, bands, **QUICK, **settings))
    for subject, own in enumerate(truth):
        ceiling = found[f"subjects/{subject}/ceiling/r2"]
        medians = np.median(ceiling.reshape(4, -1), axis=1)
        np.testing.assert_allclose(medians, own[::200], atol=0.008, rtol=0.02)
        share = found[f"subjects/{subject}/full/r2_of_ceiling"]
        np.testing.assert_array_equal(np.isnan(share), ceiling < 0.02)
        # The model is the true one.
        assert np.median(share[400:]) == pytest.approx(1, abs=0.06)
    unique = found["group/unique/b/r2"] / found["group/ceiling/r2"].clip(0.02)
    np.testing.assert_allclose(found["group/unique/b/r2_of_ceiling"][400:], unique[400:], rtol=1e-5)


@pytest.mark.parametrize("trials", [False, True], ids=["runs", "items"])
def test_ceilings_from_repeats_count_what_the_model_misses(tmp_path, rng, trials):
    """The features explain half of the repeatable variance."""
    truth = np.repeat([0.1, 0.3, 0.6], 100)
    x = series(rng, 600, 2)
    signal = zscore(zscore(x @ rng.standard_normal((2, 300))) + series(rng, 600, 300))
    if trials:
        shown = rng.permutation(np.repeat(np.arange(600), np.tile([1, 2, 3], 200)))
        (tmp_path / "trials.csv").write_text("\n".join(["item", *(f"i{i}" for i in shown)]))
        settings = {"data": {"samples": "trials.csv"}, "ceiling": {"from": "repeats"}}
    else:
        shown = np.tile(np.arange(600), 2)
        ceiling = {"from": "repeats", "same_runs": [[1, 3], [2, 4]]}
        settings = {"data": {"tr": 2, "runs": [200, 400] * 2}, "ceiling": ceiling}
    y = np.sqrt(truth) * signal[shown] + np.sqrt(1 - truth) * series(rng, 1200, 300)
    config = write_study(tmp_path, y, {"a": x[shown]}, null={"draws": 0}, **QUICK, **settings)
    found = run(config)
    means = found["subjects/1/ceiling/r2"].reshape(3, -1).mean(1)
    np.testing.assert_allclose(means, truth[::100], atol=0.012)
    assert found["subjects/1/full/r2_of_ceiling"][100:].mean() == pytest.approx(0.5, abs=0.03)
    if trials:
        assert_identical(run(config, out="ranks", ranks=2), found)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"isc": {"min_r": 0.99}}, "no voxel passes the thresholds of [isc]"),
        ({"isc": {"max_p": 0.001, "draws": 99}}, "below the smallest p of isc.draws = 99"),
        ({"ceiling": {"from": "repeats"}}, "needs data.samples or ceiling.same_runs"),
        ({"ceiling": {"from": "repeats", "same_runs": [[1, 3]]}}, "subject 0 has only 2"),
        ({"ceiling": {"from": "repeats", "same_runs": [[1, 2]]}}, "has 80 and 120 samples"),
    ],
)
def test_what_cannot_be_done_is_named(tmp_path, small, settings, message):
    config = write_study(tmp_path, *small, data={"tr": 2, "runs": [80, 120]}, **settings)
    log = gyrus("run", config, "--out", tmp_path / "out", "--ranks", 1, status=2).stderr
    assert message in log
    assert "search:" not in log


def test_the_encoding_test_keeps_its_level_inside_the_mask():
    subject, _ = calibration.measure("isc-mask", 0.04)
    assert 0.03 <= subject.per_voxel()[0] <= 0.07, subject.markdown()
