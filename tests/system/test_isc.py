"""Inter-subject correlation, against NumPy and the published figures of Sherlock."""

import itertools

import numpy as np
import pytest

import calibration
import sherlock
from harness import assert_identical, gyrus, read_results, run, toml
from isc_oracle import leave_one_out, pair_products, self_scaled, terms_of, write_isc_study
from synthetic import per_run, series


def watchers(rng, subjects, samples=240, voxels=70):
    """The first voxels share nothing, and the last a fifth of their variance."""
    shared = series(rng, samples, voxels, 0.7) * np.linspace(-0.5, 0.5, voxels).clip(0)
    return np.array([shared + series(rng, samples, voxels, 0.4) for _ in range(subjects)])


def of_subjects(results, measure, count):
    return np.array([results[f"subjects/{i}/isc/{measure}"] for i in range(count)])


@pytest.mark.parametrize("standardize", [False, True])
def test_correlations_and_statistics_follow_their_definitions(tmp_path, rng, standardize):
    runs, segments = [200, 100], [100, 100, 100]
    ys = 1000 + watchers(rng, 4, 300) * rng.uniform(1, 5, (4, 1, 70))
    ys[1, 50] += 40
    settings = {"data": {"tr": 2, "runs": runs}, "preprocess": {"standardize": standardize}}
    found = run(write_isc_study(tmp_path, ys, **settings))

    r = leave_one_out(np.array([per_run(y, runs) for y in ys]) if standardize else ys)
    np.testing.assert_allclose(of_subjects(found, "r", 4), r, atol=1e-6)
    np.testing.assert_allclose(found["group/isc/r"], r.mean(0), atol=1e-6)
    for name, terms in zip(("statistic", "time_statistic"), terms_of(ys, segments), strict=True):
        np.testing.assert_allclose(of_subjects(found, name, 4), self_scaled(terms), atol=1e-4)
        group = self_scaled([term.sum(0) for term in terms])
        np.testing.assert_allclose(found[f"group/isc/{name}"], group, atol=1e-4)
    assert np.median(found["group/isc/p_fwer"][-5:]) < 0.05
    assert (found["group/isc/p_fwer"][:35] > 0.05).all()


def test_the_test_of_ten_subjects_is_every_flip_of_their_signs(tmp_path, rng):
    ys = watchers(rng, 10, 120)
    found = run(write_isc_study(tmp_path, ys))
    products = pair_products(ys, [120])
    signs = np.array([(1, *rest) for rest in itertools.product((1, -1), repeat=9)])
    drawn = np.einsum("di,dj,ijv->dv", signs, signs, products)
    drawn /= np.sqrt(2 * (products**2).sum((0, 1)))
    np.testing.assert_allclose(found["group/isc/statistic"], drawn[0], atol=1e-4)
    np.testing.assert_allclose(found["group/isc/p"], (drawn >= drawn[0]).mean(0))
    np.testing.assert_allclose(
        found["group/isc/p_fwer"], (drawn.max(1, keepdims=True) >= drawn[0]).mean(0)
    )


def test_ten_subjects_of_autocorrelated_noise_give_5_percent(tmp_path, rng):
    ys = np.array([series(rng, 300, 4000, 0.8) for _ in range(10)], "f4")
    found = run(write_isc_study(tmp_path, ys))
    assert 0.04 < (found["group/isc/p"] <= 0.05).mean() < 0.06
    assert 0.035 < (of_subjects(found, "p", 10) <= 0.05).mean() < 0.055


def test_a_voxel_without_data_is_left_out_of_the_others(tmp_path, rng):
    ys = watchers(rng, 4)
    ys[0, 7, 0] = np.nan
    ys[1:, :, 1] = 3
    found = run(write_isc_study(tmp_path, ys))
    r = of_subjects(found, "r", 4)
    np.testing.assert_allclose(r[1:, :1], leave_one_out(ys[1:, :, :1]), atol=1e-6)
    assert found["group/isc/r"][0] == pytest.approx(r[1:, 0].mean())
    for measure in ("r", "p", "p_fwer", "q", "statistic"):
        missing = np.isnan(of_subjects(found, measure, 4))
        assert np.argwhere(missing).tolist() == [[0, 0], [0, 1], [1, 1], [2, 1], [3, 1]]
        assert np.flatnonzero(np.isnan(found[f"group/isc/{measure}"])).tolist() == [1]


def test_dropped_volumes_take_no_part(tmp_path, rng):
    ys = watchers(rng, 3)
    ys[:, :5] += 100
    settings = {"data": {"tr": 2}, "preprocess": {"drop": 5}, "null": {"draws": 0}}
    found = run(write_isc_study(tmp_path, ys, **settings))
    r = leave_one_out(np.array([per_run(y[5:], [235]) for y in ys]))
    np.testing.assert_allclose(of_subjects(found, "r", 3), r, atol=1e-6)
    assert "group/isc/p" not in found


def test_repeats_of_a_stimulus_flip_together(tmp_path, rng):
    """Each subject has a tuning of its own, which its repeats would count six times over."""
    items = np.tile(np.arange(30), 6)
    (tmp_path / "trials.csv").write_text("\n".join(["item", *(f"i{i}" for i in items)]))
    ys = [2 * series(rng, 30, 2000)[items] + series(rng, 180, 2000) for _ in range(3)]
    found = run(write_isc_study(tmp_path, ys, data={"samples": "trials.csv"}))
    assert 0.04 < (of_subjects(found, "p", 3) <= 0.05).mean() < 0.06


def test_two_groups_differ_in_how_closely_they_follow(tmp_path, rng):
    ys = watchers(rng, 16, 400)
    ys[8:] += 1.5 * rng.standard_normal(ys[8:].shape)
    rows = [f"{i}\t{'adult' if i < 8 else 'child'}" for i in range(16)]
    (tmp_path / "participants.tsv").write_text("\n".join(["participant_id\tgroup", *rows]))
    config = write_isc_study(tmp_path, ys, isc={"subject_tests": False})
    test = '{name = "age", compare = "group", levels = ["adult", "child"]}'
    groups = f'[groups]\nparticipants = "participants.tsv"\ntest = [{test}]\n'
    config.write_text(config.read_text() + groups)
    found = run(config)
    r = of_subjects(found, "r", 16)
    difference = r[:8].mean(0) - r[8:].mean(0)
    np.testing.assert_allclose(found["group/isc/between/age/effect"], difference, atol=1e-6)
    assert (found["group/isc/between/age/p"][-5:] < 0.01).all()
    assert "subjects/0/isc/p" not in found


def test_ranks_shards_and_added_draws_change_no_bit(tmp_path, rng):
    config = write_isc_study(tmp_path, watchers(rng, 34, 60, 200), null={"draws": 300})
    whole = run(config)
    assert_identical(run(config, out="ranks", ranks=3), whole)
    out = tmp_path / "shards"
    gyrus("run", config, "--out", out, "--shard", "0/2", "--ranks", 1, "--set", "null.draws=0")
    for shard in ("0/2", "1/2"):
        gyrus("run", config, "--out", out, "--shard", shard, "--ranks", 1)
    gyrus("merge", out, "--ranks", 1)
    assert_identical(read_results(out), whole)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(60, 5)], "two or more data.subjects"),
        ([(60, 5), (60, 6)], "responses-1.npy: inter-subject correlation needs the same voxels"),
        ([(60, 5), (59, 5)], "subject 1 has 59 samples and subject 0 has 60"),
        ([(5, 5), (5, 5)], "With null.draws = 0"),
    ],
)
def test_subjects_that_cannot_be_compared_are_refused(tmp_path, rng, shapes, message):
    config = write_isc_study(tmp_path, [rng.standard_normal(shape) for shape in shapes])
    assert message in gyrus("plan", config, "--ranks", 1, status=2).stderr


def test_sherlock_gives_the_published_correlations(real_data, tmp_path):
    folder = real_data("sherlock")
    data = {"subjects": sherlock.SUBJECTS, "responses": folder / "roi_means/sub-{subject}.csv"}
    config = tmp_path / "isc.toml"
    settings = {"data": data | {"tr": sherlock.TR}, "preprocess": {"standardize": False}}
    config.write_text(toml({"analysis": "isc", **settings}))
    found = run(config)
    published = np.loadtxt(folder / "roi_isc_reference.csv", delimiter=",", skiprows=1)[:, 1:]
    r = [found[f"subjects/{subject}/isc/r"] for subject in sherlock.SUBJECTS]
    np.testing.assert_allclose(r, published, atol=1e-6)
    assert (found["group/isc/p_fwer"] < 0.002).all()


@pytest.mark.parametrize("scenario", ["subject-spikes", "subject-restless", "group-17", "group-2"])
def test_false_positives(scenario):
    (row,) = calibration.measure(f"isc-{scenario}", 0.15)
    assert 0.03 <= row.per_voxel()[0] <= 0.065, row.markdown()
    assert row.family_wise()[1] <= 0.065, row.markdown()
