"""Unique and shared parts, overlaps, and scores on another film."""

import numpy as np
import pytest

from harness import gyrus, run, write_study
from oracle import assert_close
from synthetic import bands_of, per_run, series

QUICK = {"cv": {"outer": 5, "inner": 2}, "search": {"candidates": 3}}


def test_parts_recover_the_sources_that_sets_have_in_common(tmp_path, rng):
    parts = ["a", "b", "c", "a+b", "a+c", "b+c", "a+b+c"]
    sources = series(rng, 2000, 7)
    bands = {name: sources[:, [name in part for part in parts]] for name in "abc"}
    y = sources + series(rng, 2000, 7)
    sets = {"partition.all": {name: [name] for name in "abc"}}
    results = run(write_study(tmp_path, y, bands, null={"draws": 199}, **sets, **QUICK))
    below = "subjects/1/partition/all"
    r2 = [results[f"{below}/{'shared' if '+' in part else 'unique'}/{part}/r2"] for part in parts]
    assert_close(np.array(r2), 0.5 * np.eye(7), "parts", 0.05)
    assert_close(np.sum(r2, 0), results[f"{below}/unique/a+b+c/r2"])
    assert (results[f"{below}/unique/a+b/p_fwer"][[0, 1, 3]] <= 0.05).all()


def test_overlap_marks_where_either_map_or_both_pass(tmp_path, rng):
    bands = bands_of(rng, 400, 1, 1)
    planted = np.repeat([0, 1, 2, 3], [4, 3, 2, 1])
    y = series(rng, 400, 10) + bands["a"] * (planted % 2) + bands["b"] * (planted // 2)
    overlap = {"both": ["unique/a", "unique/b"]}
    results = run(write_study(tmp_path, y, bands, data={"tr": 2}, overlap=overlap, **QUICK))
    np.testing.assert_array_equal(results["subjects/1/overlap/both/which"], planted)
    assert "1\toverlap/both\tdice\t0.28571429" in (tmp_path / "out/summary.tsv").read_text()


def test_a_model_of_one_film_is_scored_on_another(tmp_path, rng):
    runs, x = [200, 300, 200], series(rng, 700, 2, 0.5)
    other = np.repeat([False, True, False], runs)
    # The first voxel is tuned alike in both films, and the second in opposite ways.
    y = series(rng, 700, 2) + x[:, :1] * np.where(other[:, None], [1, -1], 1)
    settings = {"cv": {"test_runs": [2]}, "search": {"alphas": [5], "candidates": 1}}
    results = run(write_study(tmp_path, y, {"a": x}, data={"runs": runs, "tr": 2}, **settings))

    x, y = (x - x[~other].mean(0)) / x[~other].std(0), per_run(y, runs)
    weights = np.linalg.solve(x[~other].T @ x[~other] + 5 * np.eye(2), x[~other].T @ y[~other])
    r2 = 1 - ((y[other] - x[other] @ weights) ** 2).sum(0) / (y[other] ** 2).sum(0)
    assert_close(results["subjects/1/full/r2"], r2)
    assert results["subjects/1/full/p"][0] < 0.01 < 0.9 < results["subjects/1/full/p"][1]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"partition.one": {"a": ["a"]}}, "two or three sets"),
        ({"partition.two": {"a": ["a"], "b": ["bb"]}}, "the nearest is 'b'"),
        ({"overlap": {"x": ["unique/a", "b"]}}, "names no map: 'b'"),
        ({"cv": {"test_runs": [1]}}, "some, but not all"),
        ({"cv": {"test_runs": [1], "outer": 3}}, "cannot be given with"),
    ],
)
def test_faults_are_named(tmp_path, rng, settings, cause):
    config = write_study(tmp_path, series(rng, 60, 2), bands_of(rng, 60, 1, 1), **settings)
    assert cause in gyrus("plan", config, status=2, ranks=1).stderr
