"""[preprocess], beside nilearn and beside studies whose volumes were cut by hand."""

import numpy as np
import pandas as pd
import pytest
from nilearn import signal
from scipy.stats import binom

from calibration import measure
from fmriprep import MOTION, confounds_table
from harness import assert_identical, gyrus, read_results, run, write_study
from synthetic import bands_of, responses_to, series, zscore

TR = 2.0
RUNS = [90, 110]
FIT = {"search": {"alphas": [3.0], "candidates": 1}, "cv": {"outer": 4, "inner": 2, "gap": 0}}
QUICK = FIT | {"null": {"draws": 0}, "output": {"predictions": True}}


def save_tables(folder, tables, stem="confounds"):
    folder.mkdir(exist_ok=True)
    for number, table in enumerate(tables, 1):
        table.to_csv(folder / f"{stem}-{number}.tsv", sep="\t", index=False, na_rep="n/a")
    return f"{stem}-{{run}}.tsv"


def by_run(values):
    return np.split(values, np.cumsum(RUNS)[:-1])


def assert_same_fit(found, expected, kept=slice(None)):
    for key, rows in (("predictions", kept), ("r2", slice(None))):
        key = f"subjects/1/full/{key}"
        np.testing.assert_allclose(found[key][rows], expected[key], atol=2e-5)


def derivative(table):
    return table.diff().bfill()


def expanded(table):
    return pd.concat([table, derivative(table), table**2, derivative(table) ** 2], axis=1)


@pytest.mark.parametrize(
    ("preprocess", "columns"),
    [
        ({"confounds": "motion", "detrend": 1}, lambda t: t[MOTION]),
        ({"confounds": ["motion24"], "high_pass": 100}, lambda t: expanded(t[MOTION])),
        (
            {"confounds": "36P"},
            lambda t: expanded(t[[*MOTION, "csf", "white_matter", "global_signal"]]),
        ),
        (
            {"confounds": ["ROT_?", "csf", "cosine*"]},
            lambda t: t.filter(regex="^rot_.$|^csf$|^cos"),
        ),
        ({"confounds": "compcor"}, lambda t: t.filter(regex="comp_cor_0[0-5]|^cosine")),
        ({"confounds": "motion", "high_pass": 128, "censor": 0.5}, lambda t: t[MOTION]),
    ],
)
def test_cleaning_agrees_with_nilearn(tmp_path, rng, preprocess, columns):
    bands = bands_of(rng, sum(RUNS), 3, memory=0.7)
    tables = [confounds_table(rng, length, spikes=4) for length in RUNS]
    y = 1000 + responses_to(rng, bands) + 3 * series(rng, sum(RUNS), 40, 0.99)
    y += np.vstack([zscore(t[MOTION].to_numpy()) for t in tables]) @ rng.normal(size=(6, 40))
    kept = [~(t.framewise_displacement > preprocess.get("censor", np.inf)) for t in tables]
    parts = [
        signal.clean(
            part,
            confounds=columns(table).to_numpy(),
            sample_mask=np.flatnonzero(keep),
            detrend="detrend" in preprocess,
            filter="cosine" if "high_pass" in preprocess else False,
            high_pass=1 / preprocess["high_pass"] if "high_pass" in preprocess else None,
            t_r=TR,
            standardize=None,
        )
        for part, table, keep in zip(by_run(y), tables, kept, strict=True)
    ]
    kept = np.concatenate(kept)
    assert kept.all() != ("censor" in preprocess)

    data = {"tr": TR, "runs": RUNS, "confounds": save_tables(tmp_path, tables)}
    found = run(write_study(tmp_path, y, bands, data=data, preprocess=preprocess, **QUICK))
    data = {"tr": TR, "runs": [len(part) for part in parts]}
    by_hand = write_study(
        tmp_path / "b", np.vstack(parts), {"a": bands["a"][kept]}, data=data, **QUICK
    )
    assert_same_fit(found, run(by_hand), kept)
    assert np.isnan(found["subjects/1/full/predictions"][~kept]).all()


def test_delays_come_before_dropping_and_censoring(tmp_path, rng):
    x = series(rng, 40, 1)
    delayed = np.vstack([np.zeros((2, 1)), x[:-2]])
    y = delayed * [1, -2]
    displacement = np.where(np.isin(np.arange(40), [11, 12, 30]), 2, 0.1)
    y[[0, 1, 2, 11, 12, 13, 30, 31]] = [1e6, np.nan]
    table = pd.DataFrame({"framewise_displacement": displacement})
    config = write_study(
        tmp_path,
        y,
        {"a": x},
        data={"tr": TR, "confounds": save_tables(tmp_path, [table])},
        band={"a": {"delays": [2]}},
        preprocess={"drop": 3, "censor": 0.5, "censor_after": 1},
        **QUICK | {"search": {"alphas": [1e-6]}},
    )
    np.testing.assert_allclose(run(config)["subjects/1/full/r2"], 1, atol=1e-5)
    assert "8 of 40 volumes dropped or censored" in gyrus("plan", config, ranks=1).stdout


def test_dropping_volumes_is_cutting_them_from_the_files(tmp_path, rng):
    bands = bands_of(rng, sum(RUNS), 3)
    y = responses_to(rng, bands)
    motion = series(rng, sum(RUNS), 6, 0.9)
    kept = np.concatenate([np.arange(length) >= 5 for length in RUNS])

    def study(folder, rows, runs, **more):
        folder.mkdir()
        np.savetxt(folder / "motion.txt", motion[rows])
        data = {"tr": TR, "runs": runs, "confounds": "motion.txt"}
        preprocess = {"high_pass": 60, "detrend": 2, **more}
        x = {"a": bands["a"][rows]}
        return run(write_study(folder, y[rows], x, data=data, preprocess=preprocess, **QUICK))

    cut = study(tmp_path / "cut", kept, [length - 5 for length in RUNS])
    assert_same_fit(study(tmp_path / "whole", slice(None), RUNS, drop=5), cut, kept)


def test_the_test_allows_for_what_was_removed(tmp_path, rng):
    """Its p is that of raw data with the confounds and the spikes among the others."""
    bands = bands_of(rng, 200, 1, 3, memory=0.7)
    table = confounds_table(rng, 200, spikes=8)
    table["trans_x"] += bands["a"][:, 0] * table["trans_x"].std()
    y = responses_to(rng, bands) + series(rng, 200, 40, 0.6)
    data = {"tr": TR, "confounds": save_tables(tmp_path, [table])}
    preprocess = {"confounds": "motion", "censor": 0.5, "standardize": False}
    found = run(write_study(tmp_path, y, bands, data=data, preprocess=preprocess, **FIT))

    spikes = np.eye(200)[:, table.framewise_displacement > 0.5]
    bands["nuisance"] = np.hstack([table[MOTION], spikes])
    more = {"data": {"tr": TR}, "preprocess": {"standardize": False}}
    modelled = run(write_study(tmp_path / "modelled", y, bands, **more, **FIT))
    for key in ("subjects/1/unique/a/p", "subjects/1/unique/b/p"):
        np.testing.assert_allclose(found[key], modelled[key], atol=0.01)


def test_a_feature_that_cleaning_removes_is_not_tested(tmp_path, rng):
    bands = {"a": series(rng, 200, 2), "time": np.arange(200.0)[:, None]}
    y = series(rng, 200, 8)
    y[:, 0] = np.arange(200)
    found = run(write_study(tmp_path, y, bands, data={"tr": TR}, preprocess={"detrend": 1}, **FIT))
    assert np.isnan(found["subjects/1/unique/time/p"]).all()
    assert np.isnan(found["subjects/1/unique/a/p"]).tolist() == [True] + [False] * 7


def test_a_group_with_its_own_censoring_is_tested_alike_on_ranks_and_shards(tmp_path, rng):
    bands = bands_of(rng, 160, 2, 2, memory=0.6)
    y = {s: 0.4 * bands["a"][:, :1] * (np.arange(200) < 50) + series(rng, 160, 200) for s in "abcd"}
    for subject in y:
        save_tables(tmp_path, [confounds_table(rng, 160, spikes=5)], subject)
    data = {"tr": TR, "confounds": "{subject}-{run}.tsv"}
    preprocess = {"confounds": "motion", "censor": 0.5, "high_pass": 128}
    config = write_study(tmp_path, y, bands, data=data, preprocess=preprocess, **FIT)
    found = run(config)
    assert (found["group/unique/a/p_fwer"][:50] <= 0.05).mean() > 0.8
    assert (found["group/unique/a/p_fwer"][50:] <= 0.05).sum() <= 1
    assert_identical(found, run(config, out="two", ranks=2))
    for shard in ("0/2", "1/2"):
        gyrus("run", config, "--out", tmp_path / "shards", "--shard", shard, ranks=1)
    gyrus("merge", tmp_path / "shards", ranks=1)
    assert_identical(found, read_results(tmp_path / "shards"))


@pytest.mark.parametrize(
    ("preprocess", "rows", "message"),
    [
        ({"confounds": "motoin"}, 100, "no column 'motoin'; the nearest is 'motion'"),
        ({"confounds": "t_comp_*"}, 100, "no column matches 't_comp_*'"),
        ({"confounds": "motion"}, 97, "has 97 rows, but run 1 of subject 1 has 100"),
        ({"censor": 1e-9}, 100, "of which 99 are dropped or censored"),
        ({"censor_after": 1}, 100, "needs preprocess.censor"),
    ],
)
def test_refusals(tmp_path, rng, preprocess, rows, message):
    data = {"tr": TR, "confounds": save_tables(tmp_path, [confounds_table(rng, rows)])}
    y, bands = series(rng, 100, 4), bands_of(rng, 100, 2)
    config = write_study(tmp_path, y, bands, data=data, preprocess=preprocess)
    assert message in gyrus("plan", config, status=2, ranks=1).stderr


@pytest.mark.parametrize(("scenario", "scale"), [("censoring", 0.05), ("group", 0.04)])
def test_false_positives(scenario, scale):
    (row,) = measure(f"cleaning-{scenario}", scale)
    assert row.per_voxel()[0] <= 0.065, row.markdown()
    assert row.family_wise()[0] <= binom.ppf(0.999, len(row.p), 0.05) / len(row.p), row.markdown()
