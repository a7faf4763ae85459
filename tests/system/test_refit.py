"""The refit null, against fits of the same draws made by hand in NumPy."""

import numpy as np
import pytest
from scipy.linalg import orth

from flip_oracle import p_values, without
from harness import assert_identical, gyrus, read_results, run, write_study
from oracle import assert_close
from synthetic import bands_of, responses_to, series, zscore
from test_null import all_flips

ALPHAS = [0.3, 3, 30, 300]
WEIGHTS = [[1, 1], [1, 0.05], [0.05, 1]]
SEARCH = {"cv": {"outer": 3, "inner": 2}, "search": {"alphas": ALPHAS, "candidates": WEIGHTS}}


def errors(x, y, fit, held_out, alpha):
    centred, mean = x - x[fit].mean(0), y[fit].mean(0)
    gram = centred[fit].T @ centred[fit] + alpha * np.eye(x.shape[1])
    weights = np.linalg.solve(gram, centred[fit].T @ y[fit])
    return (y[held_out] - mean - centred[held_out] @ weights) ** 2


def nested_r2(a, b, y, shared):
    rows, error, total = np.arange(len(y)), 0, 0
    for held_out in np.array_split(rows, 3):
        fit = np.setdiff1d(rows, held_out)
        inner, outer = [], []
        for g in WEIGHTS:
            x = np.hstack([np.sqrt(w) * m / m[fit].std(0) for w, m in zip(g, (a, b), strict=True)])
            for alpha in ALPHAS[::-1]:
                halves = np.array_split(fit, 2)
                inner.append(sum(errors(x, y, *halves[::s], alpha).mean(0) for s in (1, -1)))
                outer.append(errors(x, y, fit, held_out, alpha).sum(0))
        best = np.argmin(np.sum(inner, 1, keepdims=True) if shared else inner, 0)
        error += np.array(outer)[best, np.arange(y.shape[1])]
        total += ((y[held_out] - y[fit].mean(0)) ** 2).sum(0)
    return 1 - error / total


@pytest.mark.parametrize("shared", [False, True])
def test_every_draw_repeats_the_nested_search(tmp_path, rng, shared):
    items = np.repeat(np.arange(9), 6)
    (tmp_path / "trials.csv").write_text("item\n" + "".join(f"{i}\n" for i in items))
    bands = bands_of(rng, 54, 2, 2)
    a, b = bands.values()
    ys = {name: zscore(responses_to(rng, bands, 12, 1)) for name in ("s1", "s2")}
    settings = SEARCH | {"search": SEARCH["search"] | {"shared": shared}}
    null, data = {"method": "refit", "draws": 1000}, {"samples": "trials.csv"}
    results = run(
        write_study(tmp_path, ys, bands, data=data, null=null, unique={"b": ["b"]}, **settings)
    )

    others = orth(np.hstack([np.ones((54, 1)), a]))
    remainder = without(others, b)
    inflated = np.zeros_like(b)
    for rows in np.split(np.arange(54), 9):
        values, vectors = np.linalg.eigh(np.eye(6) - others[rows] @ others[rows].T)
        inflated[rows] = vectors / np.sqrt(values) @ vectors.T @ remainder[rows]
    draws = {name: [] for name in ys}
    for signs in all_flips(9):
        flipped = without(others, signs[items, None] * inflated)
        drawn = b - remainder + flipped * remainder.std(0) / flipped.std(0)
        for name, y in ys.items():
            draws[name].append(nested_r2(a, drawn, y, shared) - nested_r2(a, b, y, shared))
    changes = {"subjects/s2": np.array(draws["s2"]), "group": np.mean(list(draws.values()), 0)}
    for who, change in changes.items():
        found = {key: results[f"{who}/unique/b/{key}"] for key in ("r2", "statistic", "p")}
        assert_close(found["statistic"], found["r2"])
        assert_close(found["p"], p_values(0, change), "p", 1.01 / 256)
        # A near tie in the search may fall either way.
        maxima = np.sort((change + found["r2"]).max(1))
        assert np.median(abs(np.sort(results[f"{who}/unique/b/null_max"]) - maxima)) < 1e-5


@pytest.fixture
def film(tmp_path, rng):
    bands = bands_of(rng, 200, 4, 1, memory=0.7)
    ys = {name: responses_to(rng, bands, 70, 1) for name in ("s1", "s2")}
    null = {"method": "refit", "draws": 9}
    return write_study(tmp_path, ys, bands, data={"tr": 2}, null=null, **SEARCH)


def test_ranks_and_shards_share_the_draws(film):
    alone = run(film)
    assert_identical(alone, run(film, out="ranks", ranks=3))
    out = film.parent / "shards"
    logs = [gyrus("run", film, "--out", out, "--shard", f"{i}/4", ranks=1).stderr for i in range(4)]
    assert sum("refit: " in log for log in logs) >= 3
    assert "refit: " not in gyrus("merge", out, ranks=1).stderr
    assert_identical(alone, read_results(out))


def test_a_finished_study_gains_draws_and_keeps_the_old_ones(film):
    run(film)
    more = ("--set", "null.draws=12")
    log = gyrus("run", film, "--out", film.parent / "out", *more, ranks=1).stderr
    assert "refit: 9 units" in log  # three draws of three maps
    assert_identical(run(film, *more, out="fresh"), read_results(film.parent / "out"))


def test_beside_a_wide_band_the_flip_test_must_agree(tmp_path, rng):
    bands = bands_of(rng, 120, 200, 1)
    drive = zscore(bands["a"] @ rng.standard_normal((200, 1)))
    bands["b"] = drive + 0.5 * bands["b"]
    y = series(rng, 120, 100) + drive
    null = {"method": "refit", "draws": 19}
    results = run(write_study(tmp_path, y, bands, null=null, unique={"b": ["b"]}, **SEARCH))
    assert (results["subjects/1/unique/b/r2"] > 0.05).mean() > 0.9
    assert (results["subjects/1/unique/b/p"] <= 0.05).mean() < 0.5
    assert "subjects/1/unique/b/flip_statistic" in results
