"""Patterns made from time series and events, beside the same steps in NumPy."""

import numpy as np
import pytest

from decoding_oracle import decode, design, write_decoding, write_table
from harness import gyrus, run

TR, VOLUMES, RUNS, CLASSES = 1.5, 200, 4, 20
ALL = "subjects/1/decoding/all/"


@pytest.fixture
def session(rng):
    """Runs x volumes x voxels with slow drifts, and each run's events."""
    labels = design(rng, CLASSES, RUNS)["label"].reshape(RUNS, -1)
    onsets = 20 + 13 * np.arange(CLASSES) + rng.integers(0, 2, (RUNS, CLASSES))
    drift = rng.standard_normal((RUNS, VOLUMES, 12)).cumsum(1)
    series = rng.uniform(100, 900, (RUNS, 1, 12)) + drift + rng.standard_normal(drift.shape)
    events = [
        {"onset": [0, *times], "duration": [12] + [3] * CLASSES, "trial_type": ["+", *names]}
        for times, names in zip(onsets, labels, strict=True)
    ]
    return series, events


def write_session(folder, series, events, **config):
    files = [write_table(folder / f"{i}.tsv", table, "\t") for i, table in enumerate(events)]
    data = {"tr": TR, "runs": [VOLUMES] * RUNS, "events": files} | config.pop("data", {})
    decoding = {"label": "trial_type", "classifier": "correlation"} | config.pop("decoding", {})
    return write_decoding(folder, np.vstack(series), data=data, decoding=decoding, **config)


def between(start, end):
    times = TR * np.arange(VOLUMES)
    return (times >= start) & (times < end)


def filtered(series, order=0, cutoff=np.inf):
    time = (np.arange(VOLUMES) + 0.5) / VOLUMES
    waves = [np.cos(np.pi * k * time) for k in range(1, 1 + int(2 * VOLUMES * TR / cutoff))]
    basis = np.column_stack([np.vander(time, order + 1), *waves])
    return series - basis @ np.linalg.pinv(basis) @ series + series.mean(1, keepdims=True)


def assert_decodes_windows(results, place, series, events, start, length):
    """Ranks among 20 classes change with any small change of the patterns."""
    x = [
        volumes[between(onset + start, onset + start + length)].mean(0)
        for volumes, table in zip(series, events, strict=True)
        for onset in table["onset"][1:]
    ]
    labels = np.concatenate([table["trial_type"][1:] for table in events])
    confusion, _, rank = decode("correlation", np.array(x), labels, np.repeat(range(RUNS), CLASSES))
    np.testing.assert_array_equal(results[ALL + "confusion"][place], confusion)
    assert results[ALL + "rank/accuracy"][place] == pytest.approx(rank, abs=1e-6)


def test_high_pass_percent_change_window_and_slices(tmp_path, session):
    series, events = session
    trials = {"fixation": "+", "length": 5, "slices": [0, 4.5]}
    preprocess = {"high_pass": 190, "percent_change": True}
    results = run(write_session(tmp_path, series, events, trials=trials, preprocess=preprocess))
    clean = filtered(series, cutoff=190)
    change = 100 * (clean / clean[:, between(4, 16)].mean(1, keepdims=True) - 1)
    assert list(results[ALL + "places"]) == ["mask", "at-0s", "at-4.5s"]
    for place, window in enumerate([(4, 5), (0, TR), (4.5, TR)]):
        assert_decodes_windows(results, place, change, events, *window)


def test_unnamed_fixation_is_what_no_trial_reaches(tmp_path, session):
    series, events = session
    trials = [{name: column[1:] for name, column in table.items()} for table in events]
    results = run(write_session(tmp_path, series, trials, preprocess={"percent_change": True}))
    for volumes, table in zip(series, trials, strict=True):
        busy = np.any([between(onset, onset + 7) for onset in table["onset"]], axis=0)
        volumes[:] = 100 * (volumes / volumes[~busy].mean(0) - 1)
    assert_decodes_windows(results, 0, series, events, 4, 3)


def test_detrending_z_scores_and_one_unsorted_table(tmp_path, session, rng):
    series, events = session
    whole = {name: np.concatenate([table[name] for table in events]) for name in events[0]}
    whole["run"] = np.repeat(range(1, RUNS + 1), CLASSES + 1)
    order = rng.permutation(len(whole["run"]))
    config = {"preprocess": {"detrend": 3}, "trials": {"delay": 2, "fixation": "+"}}
    results = run(
        write_session(tmp_path, series, [{k: v[order] for k, v in whole.items()}], **config)
    )
    clean = filtered(series, order=3)
    z = (clean - clean.mean(1, keepdims=True)) / clean.std(1, keepdims=True)
    assert_decodes_windows(results, 0, z, events, 2, 3)


def test_the_run_column_cuts_one_file_for_z_scoring(tmp_path, rng):
    table = design(rng, 10, 4)
    x = rng.standard_normal((4, 10, 9)) * rng.uniform(1, 9, (4, 1, 9)) + rng.random((4, 1, 9))
    config = {"preprocess": {}, "decoding": {"classifier": "gnb"}}
    results = run(write_decoding(tmp_path, np.vstack(x), table, **config))
    z = np.vstack((x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True))
    expected = decode("gnb", z, table["label"], table["run"])[0]
    np.testing.assert_array_equal(results[ALL + "confusion"][0], expected)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"trials": {"delay": 40}}, "0.tsv: row 21: the window from"),
        ({"trials": {"length": 0.1}}, "holds no volume of run 1"),
        ({"preprocess": {"high_pass": 1 / 190}}, "(a period, in seconds)"),
        ({"preprocess": {"percent_change": True}, "trials": {"fixation": "-"}}, "no volume of fix"),
        ({"preprocess": {"percent_change": True, "standardize": True}}, "would undo"),
        ({"data": {"events": ["0.tsv", "1.tsv"]}}, "there are 4 runs"),
        ({"data": {"samples": "0.tsv"}}, "both describe the trials"),
        ({"cv": {"outer": 5}}, "unknown key"),
    ],
)
def test_faults_are_named(tmp_path, session, config, message):
    study = write_session(tmp_path, *session, **config)
    assert message in gyrus("plan", study, ranks=1, status=2).stderr
