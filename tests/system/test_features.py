"""Bands on their own clock, with categories, raters and reductions."""

import numpy as np
import pandas as pd
import pytest
from nilearn.glm.first_level import compute_regressor
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from harness import gyrus, read_results, run, toml, write_study
from synthetic import series

TR = 2.0
RUNS = [50, 40]


def study(folder, y, band, runs=RUNS, tr=TR):
    np.save(folder / "y.npy", y)
    config = {
        "analysis": "encoding",
        "data": {"responses": "y.npy", "tr": tr, "runs": runs},
        "preprocess": {"standardize": False},
        "search": {"alphas": [1e-9]},
        "cv": {"outer": 3, "inner": 2, "gap": 0},
        "null": {"draws": 0},
        "output": {"weights": True},
    }
    keys = "".join(f"{key} = {value}\n" for key, value in band.items())
    (folder / "study.toml").write_text(f'{toml(config)}\n[[band]]\nname = "a"\n{keys}')
    return folder / "study.toml"


def assert_features(folder, expected, band, atol=1e-4):
    """Each expected column is a voxel, which only its own feature explains, with a weight of 1."""
    found = run(study(folder, expected, band))
    np.testing.assert_allclose(found["subjects/1/full/r2"], 1, atol=atol)
    weights = found["subjects/1/full/weights"]
    np.testing.assert_allclose(weights, np.eye(expected.shape[1]), atol=20 * atol)


def on_fine_grid(table, values, volumes):
    """Each volume's mean of the signal, from its value in every tenth of a second."""
    time = (np.arange(round(volumes * TR * 10))[:, None] + 0.5) / 10
    active = (table.start.to_numpy() <= time) & (time < table.end.to_numpy())
    return (active @ values).reshape(volumes, -1, values.shape[1]).mean(1)


def segments(rng, volumes):
    cuts = np.unique(rng.uniform(0, volumes * TR, 40).round(1))
    table = pd.DataFrame({"start": cuts[:-1], "end": cuts[1:]})
    table[["Rater 1", "Rater 2"]] = rng.integers(1, 6, (len(table), 2))
    table["mood"] = rng.choice(["+", "-"], len(table))
    table["who"] = rng.choice(["Ann", "Bo, Ann", " Bo", ""], len(table))
    table.loc[3, "Rater 2"] = np.nan
    return table


@pytest.mark.parametrize("layout", ["restarts", "column", "continuous", "files", "spreadsheet"])
def test_segments_are_averaged_by_overlap(tmp_path, rng, layout):
    tables = [segments(rng, volumes) for volumes in RUNS]
    expected = []
    for table, volumes in zip(tables, RUNS, strict=True):
        raters = table[["Rater 1", "Rater 2"]].mean(axis=1)
        people = [table.who.str.contains(name) for name in ("Ann", "Bo")]
        values = np.column_stack([np.where(table.mood == "+", 1, -1), raters, *people])
        covered = on_fine_grid(table, np.ones((len(table), 1)), volumes).clip(1e-9)
        expected.append(
            on_fine_grid(table, values, volumes) / (1 if layout == "files" else covered)
        )

    if layout == "continuous":
        tables[1][["start", "end"]] += RUNS[0] * TR
    joined = pd.concat(table.assign(run=number) for number, table in enumerate(tables, 1))
    if layout == "files":
        for number, table in enumerate(tables, 1):
            table.iloc[::-1, ::-1].to_csv(tmp_path / f"a{number}.csv", index=False)
    elif layout == "column":
        joined.sample(frac=1, random_state=0).to_csv(tmp_path / "a.csv", index=False)
    else:
        saved = (
            {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"} if layout == "spreadsheet" else {}
        )
        joined.drop(columns="run").to_csv(tmp_path / "a.csv", index=False, **saved)
    band = {
        "file": '"a{run}.csv"' if layout == "files" else '"a.csv"',
        "onset": '"start"',
        "offset": '"end"',
        "columns": '["mood"]',
        "codes": '{"+" = 1, "-" = -1}',
        "average.arousal": '"rater *"',
        "categories": '["who"]',
        "separator": '","',
    }
    if layout == "files":
        band["resample"] = '"overlap"'
    assert_features(tmp_path, np.vstack(expected), band)


def test_restarts_are_told_from_sorting_and_from_uncut_runs(tmp_path, rng):
    table = segments(rng, sum(RUNS))
    expected = on_fine_grid(table, table[["Rater 1"]].to_numpy(), sum(RUNS))
    band = {"file": '"a.csv"', "onset": '"start"', "offset": '"end"', "columns": ["Rater 1"]}
    table.sort_values(["mood", "start"]).to_csv(tmp_path / "a.csv", index=False)
    assert_features(tmp_path, expected, band | {"resample": '"overlap"'})

    pd.concat(segments(rng, volumes) for volumes in RUNS).to_csv(tmp_path / "a.csv", index=False)
    uncut = study(tmp_path, expected, band, [sum(RUNS)])
    assert "cut it with data.runs" in gyrus("plan", uncut, status=2, ranks=1).stderr


def test_events_get_the_haemodynamic_response(tmp_path, rng):
    onsets = np.concatenate([[-3], rng.uniform(0, 95, 30)])
    table = pd.DataFrame(
        {"onset": onsets, "duration": rng.uniform(1, 5, 31), "size": rng.random(31)}
    )
    table.to_csv(tmp_path / "a.tsv", sep="\t", index=False)
    expected = [
        compute_regressor(table.to_numpy().T, "spm", TR * np.arange(volumes), oversampling=500)[0]
        for volumes in RUNS
    ]
    band = {"file": '["a.tsv", "a.tsv"]', "onset": '"onset"', "hrf": "true"}
    assert_features(tmp_path, np.vstack(expected), band, atol=1e-3)


def test_samples_at_another_rate_then_delays(tmp_path, rng):
    frames = series(rng, sum(RUNS) * 50, 2, 0.9)
    np.save(tmp_path / "a.npy", frames)
    runs = np.split(frames.reshape(-1, 50, 2).mean(1), RUNS[:1])
    expected = np.vstack([np.vstack([np.zeros((2, 2)), part[:-2]]) for part in runs])
    assert_features(tmp_path, expected, {"file": '"a.npy"', "rate": 25, "delays": [2]})


def test_words_of_an_embedding_through_a_lanczos_filter(tmp_path, rng):
    times, vectors = np.sort(rng.uniform(0, 80, 200)), rng.standard_normal((200, 3))
    np.save(tmp_path / "a.npy", vectors)
    pd.DataFrame({"word": "la", "onset": times}).to_csv(tmp_path / "words.csv", index=False)
    lags = np.concatenate([np.arange(volumes) + 0.5 for volumes in RUNS])[:, None] - times / TR
    expected = (np.sinc(lags) * np.sinc(lags / 3) * (np.abs(lags) < 3)) @ vectors / TR
    band = {"file": ["a.npy"] * 2, "times": ["words.csv"] * 2, "resample": '"lanczos"'}
    assert_features(tmp_path, expected, band)


def test_components_are_learned_from_training_rows(tmp_path, rng):
    x = series(rng, 90, 120) * np.linspace(1, 3, 120)
    y = x @ rng.standard_normal((120, 5))
    config = write_study(
        tmp_path,
        y,
        {"a": x},
        band={"a": {"pca": 6}},
        search={"alphas": [5.0]},
        null={"draws": 0},
        output={"predictions": True},
    )
    model = make_pipeline(PCA(6, svd_solver="full"), StandardScaler(), Ridge(5))
    expected = cross_val_predict(model, x, (y - y.mean(0)) / y.std(0), cv=KFold(5))
    np.testing.assert_allclose(run(config)["subjects/1/full/predictions"], expected, atol=1e-4)


def test_a_random_projection_keeps_a_few_factors(tmp_path, rng):
    factors = series(rng, 90, 4)
    np.save(tmp_path / "a.npy", factors @ rng.standard_normal((4, 2000)))
    config = study(tmp_path, factors, {"file": '"a.npy"', "project": 12})
    found = run(config, "--set", "search.alphas=[1e-3]")
    assert found["subjects/1/full/weights"].shape == (12, 4)
    np.testing.assert_allclose(found["subjects/1/full/r2"], 1, atol=1e-3)


def test_plan_shows_what_is_nearly_collinear(tmp_path, rng):
    a, b = series(rng, 200, 3), series(rng, 200, 2)
    b[:, 1] = 0.3 * b[:, 1] - a[:, 2]
    config = write_study(tmp_path, series(rng, 200, 4), {"a": a, "b": b}, data={"tr": TR})
    notes = [
        line for line in gyrus("plan", config, ranks=1).stdout.splitlines() if "collinear" in line
    ]
    others = np.column_stack([np.ones(200), a, b[:, 0]])
    share = 1 - np.linalg.lstsq(others, b[:, 1])[1][0] / 200 / b[:, 1].var()
    r = np.corrcoef(a[:, 2], b[:, 1])[0, 1]
    assert len(notes) == 2
    assert any(f"{share:.0%} of b:1; closest is a:2 (r = {r:.2f})" in note for note in notes)


@pytest.mark.parametrize(
    ("scale", "band", "message"),
    [
        (1000, {"onset": '"start"', "columns": ["Rater 1"]}, "times are in seconds"),
        (0.5, {"onset": '"start"', "columns": ["Rater 1"]}, "never reaches the last run"),
        (
            1,
            {"onset": '"end"', "offset": '"start"', "columns": ["Rater 1"]},
            "row 1 ends before it starts",
        ),
        (
            1,
            {"onset": '"start"', "columns": ["mood"]},
            "text belongs under the band's `categories`",
        ),
        (1, {"onset": '"start"', "columns": ["Rater 2"]}, 'needs missing = "zero" or "mean"'),
        (1, {"rate": 1, "columns": ["Rater 1"]}, "but the scans end at 180 s"),
        (1, {"rate": 1, "onset": '"start"'}, "rate cannot go with onsets"),
    ],
)
def test_refusals(tmp_path, rng, scale, band, message):
    table = segments(rng, sum(RUNS))
    table[["start", "end"]] *= scale
    table.to_csv(tmp_path / "a.csv", index=False)
    config = study(tmp_path, series(rng, sum(RUNS), 2), {"file": '"a.csv"'} | band)
    assert message in gyrus("plan", config, status=2, ranks=1).stderr


def test_sherlock_arousal_from_its_segments(tmp_path, real_data):
    folder = real_data("sherlock")
    arousal = pd.read_csv(folder / "features_tr.csv")[["arousal"]].to_numpy()
    band = {
        "file": f'"{folder}/segments.csv"',
        "onset": '"start_s"',
        "offset": '"end_s"',
        "average.arousal": '"arousal_rater*"',
    }
    gyrus(
        "run", study(tmp_path, arousal, band, [946, 1030], 1.5), "--out", tmp_path / "out", ranks=1
    )
    # A prediction from one feature correlates as the feature does.
    found = read_results(tmp_path / "out")
    assert found["subjects/1/full/r"][0] > 0.98
    assert found["subjects/1/full/r2"][0] > 0.98**2
