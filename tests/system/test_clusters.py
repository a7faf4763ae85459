"""Clusters, TFCE and the other extras of [null], against nilearn and their definitions."""

import nibabel
import numpy as np
import pandas as pd
import pytest
from nilearn.mass_univariate._utils import calculate_cluster_measures, calculate_tfce
from scipy import ndimage, stats

from calibration import measure
from harness import (
    assert_identical,
    gyrus,
    map_file,
    read_datasets,
    read_results,
    run,
    write_study,
)
from phrase_study import Phrases
from stacks import write_stacks
from synthetic import bands_of
from test_calibrate import rates
from test_decoding import searchlight_study
from volumes import AFFINE, ball, blob, save_mask, smooth_noise, unmask

MASK = ball((11, 10, 9))
EVERYTHING = dict.fromkeys(["clusters", "tfce", "across_maps", "tail", "distribution"], True)
FEW_FITS = {"cv": {"outer": 2, "inner": 2}, "search": {"candidates": 2}}


def stack(rng, subjects=16, effect=1.0):
    signal = blob(MASK, (3, 4, 4), 2) - blob(MASK, (7, 5, 4), 1.5)
    return smooth_noise(rng, MASK, subjects) + effect * signal


def stack_study(folder, maps, columns=None, tests=None, groups=None, **null):
    data = {"mask": save_mask(folder, MASK)}
    more = {"groups": groups} if groups else {}
    return write_stacks(folder, maps, columns, tests, data=data, null=null, **more)


def counted(sizes, maxima):
    return (1 + (maxima[:, None] >= sizes).sum(0)) / (1 + len(maxima))


@pytest.mark.parametrize(("connectivity", "two_sided"), [(6, True), (18, False), (26, True)])
def test_clusters_and_tfce_are_nilearns(tmp_path, rng, connectivity, two_sided):
    maps = stack(rng)
    null = {**EVERYTHING, "draws": 99, "cluster_p": 0.01, "connectivity": connectivity}
    groups = {} if two_sided else {"alternative": "greater"}
    run(stack_study(tmp_path, {"a": maps}, groups=groups, **null))
    found = read_datasets(tmp_path / "out", "group/a")
    t = stats.ttest_1samp(maps, 0).statistic
    drawn = found["null"] * np.sqrt(15 / (16 - found["null"].astype(float) ** 2))
    volumes = np.stack([unmask(MASK, each) for each in (t, *drawn)], -1)
    touching = ndimage.generate_binary_structure(3, {6: 1, 18: 2, 26: 3}[connectivity])
    threshold = stats.t.isf(0.005 if two_sided else 0.01, 15)
    assert found["cluster_threshold"] == pytest.approx(threshold)

    sizes, masses = calculate_cluster_measures(volumes, threshold, touching, two_sided)
    np.testing.assert_array_equal(found["null_max_extent"], sizes[1:])
    np.testing.assert_allclose(found["null_max_mass"], masses[1:], atol=1e-3)
    table = pd.read_csv(tmp_path / "out/clusters.tsv", sep="\t")
    assert (table["size"].max(), table["mass"][0]) == pytest.approx((sizes[0], masses[0]), 1e-4)
    np.testing.assert_allclose(table.p_fwer_extent, counted(table["size"].to_numpy(), sizes[1:]))
    np.testing.assert_allclose(table.p_fwer_mass, counted(table["mass"].to_numpy(), masses[1:]))
    np.testing.assert_allclose(found["clusters"][: len(table)], table[found["cluster_columns"]])
    assert (table.peak_height < 0).any() == two_sided
    for row in table.itertuples():
        inside = found["cluster"] == row.cluster
        volume = abs(unmask(MASK, t * inside))
        peak = np.unravel_index(volume.argmax(), MASK.shape)
        assert (row.x, row.y, row.z) == pytest.approx((AFFINE @ [*peak, 1])[:3], abs=1e-4)
        assert row.size == inside.sum()
        np.testing.assert_allclose(found["p_fwer_mass"][inside], row.p_fwer_mass)
    assert (found["p_fwer_mass"][found["cluster"] == 0] == 1).all()

    # nilearn adds up 1,000 steps, and leaves their width out.
    for i, ours in enumerate([None, *found["null_max_tfce"][:2]]):
        step = (abs(volumes) if two_sided else volumes)[..., i].max() / 1000
        theirs = step * calculate_tfce(volumes[..., [i]], touching, 0.5, 2, step, two_sided)[..., 0]
        largest = abs(theirs).max()
        if ours is None:
            np.testing.assert_allclose(unmask(MASK, found["tfce"]), theirs, atol=0.004 * largest)
        else:
            assert ours == pytest.approx(largest, 0.004)
    expected = counted(abs(found["tfce"]) * (1 - 1e-5), found["null_max_tfce"])
    np.testing.assert_allclose(found["p_fwer_tfce"], expected)
    image = nibabel.load(map_file(tmp_path / "out", "group", "a", "effect-significant_tfce"))
    np.testing.assert_array_equal(image.get_fdata().T[MASK.T] != 0, expected <= 0.05)
    assert (expected <= 0.05).any()


def test_the_distribution_gives_p_and_the_correction_across_maps(tmp_path, rng):
    a = stack(rng)
    maps = {"a": a, "copy": 2 * a, "other": stack(rng, effect=0)}
    maps["other"][:, 5] = 1
    found = run(stack_study(tmp_path, maps, draws=200, distribution=True, across_maps=True))
    assert list(found["group/a/family"]) == list(maps)
    assert np.isnan(found["group/other/null"][:, 5]).all()
    maxima = []
    for name in maps:
        sizes, null = abs(found[f"group/{name}/statistic"]), abs(found[f"group/{name}/null"])
        expected = np.where(np.isnan(sizes), np.nan, (1 + (null >= sizes).sum(0)) / 201)
        np.testing.assert_allclose(found[f"group/{name}/p"], expected)
        maxima.append([np.nanmax(sizes), *np.nanmax(null, 1)])
    least = stats.rankdata(-np.array(maxima), "max", axis=1).min(0)[1:] / 201
    p = found["group/a/p_fwer"]
    expected = np.maximum(p, (1 + (least[:, None] <= p).sum(0)) / 201)
    np.testing.assert_allclose(found["group/a/p_fwer_across"], expected)
    assert p.min() < expected.min() <= 2 * p.min(), "a copy must cost nothing"


def test_tails_reach_below_the_counts_unless_those_are_exact_or_tied(tmp_path, rng):
    tied = np.sign(stack(rng, 40, 1.5))
    found = run(stack_study(tmp_path, {"a": stack(rng, 40), "tied": tied}, draws=1000, tail=True))
    p, p_tail = found["group/a/p"], found["group/a/p_tail"]
    np.testing.assert_array_equal(p_tail[p > 0.01], p[p > 0.01])
    exact = 2 * stats.t.sf(abs(found["group/a/t"]), 39)
    far = exact < 1e-5
    assert far.sum() > 10
    assert np.median(p_tail[far]) < 1e-4
    assert (p_tail[far] > exact[far]).mean() > 0.9
    assert found["group/a/p_fwer_tail"].min() < 1 / 1001
    assert np.nanmin(found["group/tied/p"]) == 1 / 1001
    np.testing.assert_array_equal(found["group/tied/p_tail"], found["group/tied/p"])

    few = run(stack_study(tmp_path / "few", {"a": stack(rng, 10, 3)}, draws=1000, tail=True))
    assert few["group/a/p"].min() == 1 / 512
    np.testing.assert_array_equal(few["group/a/p_tail"], few["group/a/p"])


def test_both_nulls_of_two_groups_must_reject(tmp_path, rng):
    maps = np.vstack([stack(rng, 12, 1.5), stack(rng, 12, 0)])
    columns = {"kind": ["x"] * 12 + ["y"] * 12}
    tests = {"kinds": {"compare": "kind", "levels": ["x", "y"]}}
    run(stack_study(tmp_path, {"a": maps}, columns, tests, draws=199, tfce=True))
    found = read_datasets(tmp_path / "out", "group/a/between/kinds")
    own = counted(abs(found["tfce"]) * (1 - 1e-5), found["null_max_tfce"])
    assert (found["p_fwer_tfce"] >= own).all()
    assert (found["p_fwer_tfce"] > own).any()
    assert found["p_fwer_tfce"].min() <= 0.05


def encoding_study(folder, rng, null, **config):
    bands = bands_of(rng, 240, 2, 2)
    signal = 0.4 * bands["a"][:, :1] * blob(MASK, (3, 4, 4), 2)
    responses = {who: smooth_noise(rng, MASK, 240) + signal for who in "12"}
    data = {"tr": 2, "mask": save_mask(folder, MASK)}
    return write_study(folder, responses, bands, data=data, null=null, **FEW_FITS, **config)


def test_a_statistic_of_unknown_scale_forms_clusters_at_its_p(tmp_path, rng):
    run(encoding_study(tmp_path, rng, {**EVERYTHING, "draws": 300, "cluster_p": 0.01}))
    found = read_datasets(tmp_path / "out", "subjects/1/unique/a")
    inside = found["cluster"] > 0
    lowest, highest = found["statistic"][inside].min(), found["statistic"][~inside].max()
    assert (found["null"] >= lowest).mean() < 0.012
    assert (found["null"] >= highest).mean() > 0.008
    truth = blob(MASK, (3, 4, 4), 2) > 0
    for name in ("extent", "mass", "tfce", "tfce_across"):
        assert (found[f"p_fwer_{name}"][truth] <= 0.05).mean() > 0.8
    assert "significant_voxels_tfce" in (tmp_path / "out/summary.tsv").read_text()


def test_refits_and_calibrations_get_them(tmp_path, rng):
    config = encoding_study(tmp_path, rng, {"tfce": True, "draws": 39}, unique={"a": ["a"]})
    p = run(config, "--set", "null.method=refit")["group/unique/a/p_fwer_tfce"]
    truth = blob(MASK, (3, 4, 4), 2) > 0
    assert (p[truth] <= 0.05).mean() > 0.9
    assert (p[~truth] <= 0.05).mean() < 0.05
    row = rates(config, "--sets", 30)["unique/a", "each subject", "family_wise_rate_tfce"]
    assert float(row["rate"]) < 0.2


@pytest.mark.parametrize("analysis", ["group", "encoding"])
def test_ranks_shards_and_added_draws_give_the_same_bits(tmp_path, rng, analysis):
    null = {**EVERYTHING, "draws": 600, "distribution": analysis == "group"}
    if analysis == "group":
        config = stack_study(tmp_path, {"a": stack(rng), "b": stack(rng)}, **null)
    else:
        config = encoding_study(tmp_path, rng, null, isc={"min_r": -0.1})
    whole = run(config)
    run(config, "--set", "null.draws=50", out="grown")
    assert_identical(whole, run(config, out="grown", ranks=3))
    for shard in (2, 0, 1):
        gyrus("run", config, "--out", tmp_path / "shards", "--shard", f"{shard}/3", ranks=1)
    log = gyrus("merge", tmp_path / "shards", ranks=1).stderr
    assert_identical(whole, read_results(tmp_path / "shards"))
    assert " maps " not in log, "the shards must have drawn the whole maps"
    assert len({(tmp_path / out / "clusters.tsv").read_text() for out in ("out", "shards")}) == 1


def test_comparisons_of_phrases_presuppose_their_maps(tmp_path, rng):
    study = Phrases.draw(rng, 24, 2)
    y = smooth_noise(rng, MASK, 48)
    y += blob(MASK, (3, 4, 4), 2) * study.responses(rng, study.features("head"), y.shape[1], 2)
    data = {"responses": "y.npy", "samples": "trials.csv", "mask": save_mask(tmp_path, MASK)}
    keys = {"models": ["head", "modifier"], "pairs": True}
    null = {"tfce": True, "across_maps": True, "draws": 99}
    found = run(study.write(tmp_path, y, composition=keys, data=data, null=null))
    own = found["subjects/1/models/head/p_fwer_tfce"]
    p = found["subjects/1/pairs/head-over-modifier/p_fwer_tfce"]
    assert (p >= own).all()
    assert p.min() <= 0.05


def test_a_searchlight_gets_them_too(tmp_path, rng):
    config, _, cells = searchlight_study(tmp_path, rng, "correlation", ("a", "b"), 1100)
    keys = ("tfce=true", "distribution=true", "tail=true")
    run(config, *(word for key in keys for word in ("--set", f"null.{key}")))
    found = read_datasets(tmp_path / "out", "group/decoding/all")
    usable = np.isfinite(found["accuracy"])
    expected = (1 + (found["null"] >= found["accuracy"]).sum(0)) / 1101
    np.testing.assert_allclose(found["p"][usable], expected[usable])
    np.testing.assert_array_equal(found["p_tail"], found["p"])
    assert (found["p_fwer_tfce"][usable & (cells[:, 0] < 2)] <= 0.05).all()


@pytest.mark.parametrize(
    ("null", "message"),
    [
        ({"tfce": True}, "null.tfce needs to know which voxels of map a touch"),
        ({"tfce": True, "connectivity": 8}, "null.connectivity must be 6, 18 or 26"),
        ({"clusters": True, "cluster_p": 3.1}, "null.cluster_p must be from"),
        ({"cluster_p": 0.01}, "null.clusters"),
        ({"distribution": True, "draws": 10**7}, "the limit is 1e+10"),
    ],
)
def test_refusals(tmp_path, rng, null, message):
    config = write_stacks(tmp_path, {"a": rng.standard_normal((40, 2000))}, null=null)
    assert message in gyrus("plan", config, status=2).stderr


@pytest.mark.parametrize(
    ("scenario", "scale"), [("clusters-group", 0.1), ("clusters-encoding", 0.02), ("tails", 0.05)]
)
def test_false_positives(scenario, scale):
    for row in measure(scenario, scale):
        rate, _, _ = row.family_wise()
        assert rate <= stats.binom.ppf(0.999, len(row.p), 0.05) / len(row.p), row.markdown()
        assert (row.power <= 0.05).mean() > 0.2, row.markdown()
