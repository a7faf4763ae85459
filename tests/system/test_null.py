"""The flip test against its statement in NumPy. Error rates are in test_calibration.py."""

import itertools

import numpy as np
import pytest
from scipy.stats import false_discovery_control

from flip_oracle import flip_test, p_values
from harness import gyrus, read_results, run, write_study
from oracle import assert_close
from synthetic import bands_of, per_run, responses_to, series, zscore

QUICK = {"cv": {"outer": 2, "inner": 2}, "search": {"alphas": [10], "candidates": 1}}


def all_flips(blocks):
    """But for flipping none, and for mirror images, which give the same statistic."""
    return np.array([(1, *signs) for signs in itertools.product([1, -1], repeat=blocks - 1)])[1:]


def contrasts(bands):
    a, b, c = bands.values()
    return {
        "full": ([a, b, c], []),
        "unique/wide": ([a], [b, c]),
        "unique/pair": ([b, c], [a]),
        "unique/column": ([b[:, 1:2]], [a, b[:, [0, 2]], c]),
    }


UNIQUE = {"wide": ["a"], "pair": ["b", "c"], "column": ["b:1"]}


@pytest.mark.parametrize("width", [4, 30])
def test_time_series_of_subjects_and_of_the_group(tmp_path, rng, width):
    runs, draws = [120, 80], 4000
    bands = bands_of(rng, 200, width, 3, 1, memory=0.7)
    shared = responses_to(rng, bands, 48, 0.7)
    ys = {name: 0.5 * shared + series(rng, 200, 48, 0.7) for name in ("s1", "s2")}
    settings = {"data": {"runs": runs, "tr": 1.5}, "null": {"draws": draws}, "unique": UNIQUE}
    results = run(write_study(tmp_path, ys, bands, **QUICK, **settings))

    clean = {f"subjects/{name}": per_run(y, runs) for name, y in ys.items()}
    clean["group"] = np.mean(list(clean.values()), axis=0)
    signs = rng.choice([-1.0, 1.0], (draws, 40))
    for who in ("subjects/s2", "group"):
        for name, (tested, others) in contrasts(bands).items():
            observed, drawn = flip_test(
                clean[who], tested, others, runs, np.arange(200) // 5, signs, tr=1.5
            )
            # gyrus stops its search for the AR(2) within about 0.004, and has other signs.
            assert_close(results[f"{who}/{name}/statistic"], observed, name, 0.02)
            assert_close(results[f"{who}/{name}/p"], p_values(observed, drawn), name, 0.05)
            fwer = p_values(observed, drawn.max(1, keepdims=True))
            assert_close(results[f"{who}/{name}/p_fwer"], fwer, name, 0.05)


@pytest.mark.parametrize("items", ["named", "inferred"])
def test_few_stimuli_are_enumerated_with_their_repeats(tmp_path, rng, items):
    stimulus_of = np.concatenate([rng.permutation(13) for _ in range(4)])
    x = series(rng, 13, 3)[stimulus_of]
    y = responses_to(rng, {"a": x}, 50, 1)
    (tmp_path / "trials.csv").write_text("item\n" + "".join(f"film {i}\n" for i in stimulus_of))
    data = {"runs": [26, 26]} | ({"samples": "trials.csv"} if items == "named" else {})
    config = write_study(tmp_path, y, {"a": x}, data=data, null={"draws": 5000}, **QUICK)
    log = gyrus("run", config, "--out", tmp_path / "out", ranks=2).stderr
    results = read_results(tmp_path / "out")

    assert "all 4095 sign flips of 13 blocks (13 distinct stimuli)" in log
    assert "the smallest possible p is 0.000244" in log
    observed, drawn = flip_test(per_run(y, [26, 26]), [x], [], [26, 26], stimulus_of, all_flips(13))
    maxima = drawn.max(1, keepdims=True)
    assert_close(results["subjects/1/full/statistic"], observed)
    assert_close(np.sort(results["subjects/1/full/null_max"]), np.sort(maxima[:, 0]))
    # One draw may fall on the other side by rounding.
    assert_close(results["subjects/1/full/p"], p_values(observed, drawn), "p", 1.01 / 4096)
    assert_close(results["subjects/1/full/p_fwer"], p_values(observed, maxima), "p", 1.01 / 4096)


def test_single_trials(tmp_path, rng):
    bands = bands_of(rng, 90, 20, 3, 1)
    y = responses_to(rng, bands, 30, 1)
    results = run(write_study(tmp_path, y, bands, unique=UNIQUE, null={"draws": 4000}, **QUICK))
    signs = rng.choice([-1.0, 1.0], (1000, 90))
    for name, (tested, others) in contrasts(bands).items():
        observed, drawn = flip_test(y, tested, others, [90], np.arange(90), signs)
        assert_close(results[f"subjects/1/{name}/statistic"], observed, name)
        assert_close(results[f"subjects/1/{name}/p"], p_values(observed, drawn), name, 0.07)


def test_five_runs_of_two_labels(tmp_path, rng):
    labels = np.tile(np.eye(2), (5, 1))
    y = 3 * labels[:, :1] + rng.standard_normal((10, 20))
    data = {"runs": [2] * 5}
    config = write_study(tmp_path, y, {"a": labels}, data=data, preprocess={"standardize": False})
    finished = gyrus("run", config, "--out", tmp_path / "out", ranks=1, status=None)
    # Each run holds one comparison, so there are five to flip: too few for any p under 1/16.
    assert finished.returncode == 2
    assert "5.0 effective blocks" in finished.stderr


def test_corrections_follow_from_the_counts(tmp_path, rng):
    bands = bands_of(rng, 200, 5, 1)
    y = responses_to(rng, bands, 300, 1)
    y[:, 7] = np.nan
    results = run(write_study(tmp_path, y, bands, data={"tr": 2}, null={"draws": 599}, **QUICK))
    for name in ("full", "unique/b"):
        p, fwer, q, statistic = (
            np.delete(results[f"subjects/1/{name}/{measure}"], 7)
            for measure in ("p", "p_fwer", "q", "statistic")
        )
        maxima = results[f"subjects/1/{name}/null_max"]
        np.testing.assert_allclose(p * 600, np.round(p * 600))
        np.testing.assert_allclose(fwer, p_values(statistic, maxima[:, None]))
        np.testing.assert_allclose(q, false_discovery_control(p))
        assert (p <= fwer).all()


def test_draws_depend_on_the_seed_and_their_number_alone(tmp_path, rng):
    bands = bands_of(rng, 200, 3)
    config = write_study(tmp_path, series(rng, 200, 30), bands, data={"tr": 2}, **QUICK)

    def maxima(setting):
        return run(config, "--set", setting, out=setting)["subjects/1/full/null_max"]

    few = maxima("null.draws=300")
    np.testing.assert_allclose(maxima("null.draws=900")[:300], few, rtol=1e-6)
    assert abs(np.corrcoef(maxima("seed=5")[:300], few)[0, 1]) < 0.3


def test_untestable_maps_keep_r2_and_are_named_before_fitting(tmp_path, rng):
    bands = bands_of(rng, 300, 4)
    bands["rare"] = np.isin(np.arange(300), [20, 130, 250])[:, None]
    bands["copy"] = 2 * bands["a"][:, :1]
    config = write_study(tmp_path, series(rng, 300, 20), bands, data={"tr": 2})
    plan = gyrus("plan", config).stdout
    log = gyrus("run", config, "--out", tmp_path / "out", ranks=1).stderr
    results = read_results(tmp_path / "out")
    for name, reason in {"rare": "effective blocks", "copy": "explain them fully"}.items():
        for text in (plan, log[: log.index("clean:")]):
            (line,) = (line for line in text.splitlines() if f"unique/{name} cannot" in line)
            assert reason in line
        assert np.isfinite(results[f"subjects/1/unique/{name}/r2"]).all()
        for measure in ("p", "p_fwer", "q"):
            assert np.isnan(results[f"subjects/1/unique/{name}/{measure}"]).all()
    assert np.isfinite(results["subjects/1/unique/a/p"]).all()


def test_beside_a_wide_band_a_summary_of_it_has_no_effect(tmp_path, rng):
    bands = bands_of(rng, 300, 400, 1, 1)
    drive = zscore(bands["a"] @ rng.standard_normal((400, 1)))
    bands["b"] = drive + 0.5 * bands["b"]
    y = series(rng, 300, 200) + 0.6 * drive + bands["c"]
    unique = {"b": ["b"], "c": ["c"]}
    results = run(write_study(tmp_path, y, bands, data={"tr": 2}, unique=unique))
    assert results["subjects/1/unique/b/r2"].mean() > 0.02
    assert (results["subjects/1/unique/b/p_fwer"] > 0.05).all()
    assert (results["subjects/1/unique/c/p"] <= 0.05).all()


def test_no_draws_means_no_p(tmp_path, rng):
    config = write_study(tmp_path, series(rng, 60, 5), bands_of(rng, 60, 2), null={"draws": 0})
    measures = {name.rsplit("/", 1)[1] for name in run(config)}
    assert "r2" in measures
    assert not measures & {"p", "p_fwer", "q", "null_max"}
