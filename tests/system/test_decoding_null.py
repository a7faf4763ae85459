"""The permutation nulls of decoding: exact where they can be listed, and honest on noise."""

import itertools

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import binom

from decoding_oracle import (
    CLASSIFIERS,
    decode,
    design,
    patterns,
    read_summary,
    write_decoding,
    write_table,
)
from harness import gyrus, read_results, run

ALL = "subjects/1/decoding/all/"


def run_regions(folder, x, width, table, draws=39, **config):
    """Each `width` voxels are a region, and so a study of their own."""
    np.save(folder / "atlas.npy", 1 + np.arange(x.shape[1])[None] // width)
    config["decoding"] |= {"atlas": "atlas.npy"}
    return run(write_decoding(folder, x, table, draws, **config))


def rejects_too_often(p):
    return (p <= 0.05).sum() > binom.isf(0.001, len(p), 0.05)


def assert_honest(p):
    assert not rejects_too_often(p)
    assert p.mean() == pytest.approx(0.55, abs=0.1)


def test_five_runs_of_two_labels_are_enumerated(tmp_path, rng):
    table = design(rng, 2, 5)
    x = patterns(rng, table["label"], 30, 2)
    config = write_decoding(tmp_path, x, table, 1000, decoding={"classifier": "gnb"})
    log = gyrus("run", config, "--out", tmp_path / "out", ranks=1).stderr
    # Swapping the labels in every run decodes as well as swapping none.
    assert "all 31 shuffles of 10 blocks within runs; the smallest possible p is 0.0625" in log
    assert read_summary(tmp_path / "out")["1", "all", "accuracy"] == (1, 2 / 32)
    pairs = table["label"].reshape(5, 2)
    labellings = list(itertools.product(*([pair, pair[::-1]] for pair in pairs)))[1:]
    expected = [decode("gnb", x, np.ravel(labels), table["run"])[1] for labels in labellings]
    found = read_results(tmp_path / "out")[ALL + "null_max"]
    np.testing.assert_allclose(np.sort(found), np.sort(expected), atol=1e-6)


def test_every_draw_chooses_its_own_voxels(tmp_path, rng):
    table = design(rng, 3, 3)
    x = rng.standard_normal((9, 40))
    decoding = {"classifier": "correlation", "stable_voxels": 6}
    found = run(write_decoding(tmp_path, x, table, 1000, decoding=decoding))[ALL + "null_max"]
    labellings = list(itertools.product(*map(itertools.permutations, table["label"].reshape(3, 3))))
    expected = [
        decode("correlation", x, np.ravel(labels), table["run"], stable=6)[1]
        for labels in labellings[1:]
    ]
    np.testing.assert_allclose(np.sort(found), np.sort(expected), atol=1e-6)


def test_every_draw_makes_its_own_averages(tmp_path, rng):
    table = {"label": np.array(list("aab" * 3)), "run": np.repeat([1, 2, 3], 3)}
    x = rng.standard_normal((3, 3, 12))
    decoding = {"classifier": "gnb", "average": True}
    results = run(write_decoding(tmp_path, x.reshape(9, 12), table, 1000, decoding=decoding))
    expected = []
    for lone in itertools.product([2, 1, 0], repeat=3):
        b = x[range(3), lone]
        means = np.r_[(x.sum(1) - b) / 2, b]
        expected.append(decode("gnb", means, np.repeat(["a", "b"], 3), np.tile(range(3), 2))[1])
    assert results[ALL + "accuracy"] == pytest.approx(expected[0])
    np.testing.assert_allclose(np.sort(results[ALL + "null_max"]), np.sort(expected[1:]), atol=1e-6)


def test_a_strong_effect_gets_the_floor_and_never_zero(tmp_path, rng):
    table = design(rng, 5, 5)
    run(write_decoding(tmp_path, patterns(rng, table["label"], 30, 2), table, 99))
    summary = read_summary(tmp_path / "out")
    assert summary["1", "all", "accuracy"] == summary["1", "all", "rank_accuracy"] == (1, 0.01)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_noise_with_voxel_selection(tmp_path, rng, classifier):
    table = design(rng, 6, 4)
    decoding = {"classifier": classifier, "stable_voxels": 5}
    results = run_regions(tmp_path, rng.standard_normal((24, 6000)), 30, table, decoding=decoding)
    assert_honest(results[ALL + "rank/p"])
    assert results[ALL + "accuracy"].mean() == pytest.approx(1 / 6, abs=0.025)


def test_autocorrelated_noise_in_a_block_design(tmp_path, rng):
    table = {name: np.repeat(column, 16) for name, column in design(rng, 4, 5).items()}
    table["volume"] = range(320)
    x = lfilter([1], [1, -0.9], rng.standard_normal((320, 4000)), axis=0)
    config = {"data": {"tr": 2}, "decoding": {"classifier": "gnb"}, "preprocess": {"detrend": 1}}
    assert_honest(run_regions(tmp_path, x, 10, table, **config)[ALL + "p"])
    # The same test tells that shuffling single volumes is not valid.
    p = run(tmp_path / "study.toml", "--set", "decoding.blocks=volume", out="volumes")[ALL + "p"]
    assert rejects_too_often(p)


@pytest.mark.parametrize("classes", [2, 6])
def test_autocorrelated_noise_between_events_in_a_random_order(tmp_path, rng, classes):
    table = design(rng, classes, 4, repeats=24 // classes) | {"onset": np.tile(range(0, 96, 4), 4)}
    x = lfilter([1], [1, -0.8], rng.standard_normal((4 * 52, 4000)), axis=0)
    data = {"tr": 2, "runs": [52] * 4, "events": write_table(tmp_path / "events.csv", table)}
    config = {"data": data, "decoding": {}, "preprocess": {}, "trials": {"length": 4}}
    assert_honest(run_regions(tmp_path, x, 10, None, **config)[ALL + "p"])


def test_a_group_that_shares_a_signal_unrelated_to_the_labels(tmp_path, rng):
    shared = rng.standard_normal((24, 3000))
    subjects = {s: shared + 0.3 * rng.standard_normal(shared.shape) for s in "abcde"}
    np.save(tmp_path / "atlas.npy", 1 + np.arange(3000)[None] // 10)
    decoding = {"classifier": "correlation", "atlas": "atlas.npy"}
    results = run(write_decoding(tmp_path, subjects, design(rng, 6, 4), 39, decoding=decoding))
    assert_honest(results["group/decoding/all/rank/p"])


@pytest.mark.parametrize(("first", "signal", "apart"), [(6, 0, 0), (6, 0.5, 3), (4, 0.5, 1)])
def test_sets_that_decode_equally_well(tmp_path, rng, first, signal, apart):
    table = design(rng, 12, 5)
    names = list(np.unique(table["label"]))
    x = patterns(rng, table["label"], 3600, signal)
    x += apart * np.outer(np.isin(table["label"], names[:first]), rng.standard_normal(3600))
    config = {"decoding": {"classifier": "gnb", "compare": [["a", "b"]]}}
    config["decoding.sets"] = {"a": names[:first], "b": names[first:]}
    assert_honest(run_regions(tmp_path, x, 12, table, **config)["subjects/1/comparisons/a-vs-b/p"])
