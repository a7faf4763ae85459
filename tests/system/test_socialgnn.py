"""SocialGNN and its baselines, against the published networks, NumPy and SciPy."""

import subprocess

import nibabel
import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

from calibration import measure
from clip_study import figures, read_rows, write_clips, write_rows
from harness import GYRUS, ROOT, assert_identical, environment, gyrus, read_results, run

QUICK = {"epochs": 25, "learning_rate": 0.02, "penalty": 0.001, "edge_width": 8, "hidden": 5}


def job(script, *arguments):
    command = [ROOT / "jobs" / script, *arguments]
    subprocess.run(command, check=True, env=environment(GYRUS=str(GYRUS)))


def gazing(folder, rng, clips=150, **config):
    """The label is who looks at whom, which only the directed edges show."""
    labels = rng.permutation(clips) % 3
    tracks = rng.standard_normal((clips, 5, 3, 3)).astype(object)
    tracks[..., 2] = ""
    for track, label in zip(tracks, labels, strict=True):
        track[2:, 0, 2] = ["1", "", "1|2"][label]
        track[2:, 1, 2] = ["", "0", "0"][label]
    np.save(folder / "patches.npy", rng.standard_normal((clips * 15, 3)))
    columns = {"label": np.array(["watch", "watched", "mutual"])[labels]}
    config = {"socialgnn": QUICK, "cv": {"folds": 3, "repeats": 2}} | config
    config["trajectories"] = {"edges": "gaze", "features": "patches.npy"}
    return write_clips(folder, "socialgnn", list(tracks), columns, ["gaze"], **config)


def test_published_weights_give_the_published_figures(tmp_path, real_data):
    data = real_data("phase")
    job("phase.sh", data, tmp_path, "--set", "cv.repeats=1", "--set", "socialgnn.epochs=2")
    results, found = read_results(tmp_path), figures(tmp_path)
    for model in ("socialgnn", "visualrnn"):
        states = np.load(data / model / "gen_final_hidden.npy")
        np.testing.assert_allclose(results[f"models/{model}/states"], states, atol=1e-4)
        answers = results["classes"][results[f"models/{model}/probabilities"].argmax(1)]
        assert list(answers) == [row[model] for row in read_rows(data / "gen_predictions.csv")]
    accuracies = [found[m, "accuracy"] for m in ("socialgnn", "visualrnn", "inverse-planning")]
    assert accuracies == [0.76, 0.48, 0.83]
    assert found["socialgnn", "rsa"] == pytest.approx(0.51431, abs=1e-4)
    trained = figures(tmp_path / "trained")
    assert trained["socialgnn", "accuracy_low"] < trained["socialgnn", "accuracy_high"]

    own_slots = ("--set", "model[0].slots=own")
    run(tmp_path / "inputs/published.toml", *own_slots, out=tmp_path / "own")
    assert figures(tmp_path / "own")["socialgnn", "accuracy"] == 0.75


def test_only_models_with_the_edges_learn_them_at_any_scale(tmp_path, rng):
    config = gazing(tmp_path, rng)
    results = run(config)
    found, p = figures(tmp_path / "out"), figures(tmp_path / "out", "p")
    assert found["socialgnn", "accuracy"] > 0.9
    assert found["visualrnn-edges", "accuracy"] > 0.7
    assert found["visualrnn", "accuracy_low"] < 1 / 3 < found["visualrnn", "accuracy_high"]
    assert p["socialgnn-minus-visualrnn", "accuracy_difference_fwer"] < 0.01

    assert_identical(results, run(config, out="ranks", ranks=3))
    for shard in ("0/2", "1/2"):
        gyrus("run", config, "--out", tmp_path / "shards", "--shard", shard, ranks=1)
    gyrus("merge", tmp_path / "shards", ranks=1)
    assert_identical(results, read_results(tmp_path / "shards"))

    saved = [{"name": "socialgnn", "weights": "../out/results.h5"}]
    (tmp_path / "new").mkdir()
    new = gazing(tmp_path / "new", rng, clips=30, model=saved, socialgnn={})
    run(new)
    assert figures(tmp_path / "new/out")["socialgnn", "accuracy"] > 0.9
    log = gyrus("plan", new, "--set", "trajectories.step=0.5", ranks=1, status=2).stderr
    assert "results.h5: the model has a step of 1" in log


def test_scores_of_outside_models(tmp_path, rng):
    clips, classes = 12, ["a", "b", "c"]
    votes = np.array([rng.multinomial(15, share) for share in rng.dirichlet([0.6] * 3, clips)])
    labels = votes.argmax(1)
    ratings = [
        [i, name] for i, row in enumerate(votes) for name in np.repeat(classes, row).tolist()
    ]
    tables = {"near": votes + 8 * rng.random((clips, 3)), "far": rng.random((clips, 3))}
    models = []
    for name, values in tables.items():
        rows = [[i, *values[i]] for i in rng.permutation(clips)]
        file = write_rows(tmp_path / f"{name}.csv", ["clip", *classes], rows)
        models.append({"name": name, "predictions": file})
    rated = {"ratings": write_rows(tmp_path / "ratings.csv", ["clip", "response"], ratings)}
    tracks = list(rng.random((clips, 2, 2, 2)))
    config = write_clips(
        tmp_path, "socialgnn", tracks, {"note": ["-"] * clips}, model=models, trajectories=rated
    )
    results, found = run(config), figures(tmp_path / "out")

    right = {name: values.argmax(1) == labels for name, values in tables.items()}
    wilson = stats.binomtest(int(right["far"].sum()), clips).proportion_ci(method="wilson")
    assert (found["far", "accuracy_low"], found["far", "accuracy_high"]) == pytest.approx(wilson)
    confusion = np.zeros((3, 3))
    np.add.at(confusion, (labels, tables["far"].argmax(1)), 1)
    np.testing.assert_array_equal(results["models/far/confusion"], confusion)
    wins, losses = (right["near"] > right["far"]).sum(), (right["near"] < right["far"]).sum()
    p = figures(tmp_path / "out", "p")["near-minus-far", "accuracy_difference"]
    assert p == pytest.approx(stats.binomtest(int(wins), int(wins + losses)).pvalue)
    assert found["raters", "accuracy"] == pytest.approx(votes.max(1).mean() / 15)

    people, near, far = (
        stats.rankdata(pdist(x, "correlation").round(6)) for x in (votes, *tables.values())
    )
    both = stats.pearsonr(
        people,
        np.c_[near, far] @ np.linalg.lstsq(np.c_[near - near.mean(), far - far.mean()], people)[0],
    )[0]
    assert found["near", "rsa"] == pytest.approx(stats.pearsonr(near, people)[0], abs=0.005)
    unique = both**2 - stats.pearsonr(far, people)[0] ** 2
    assert found["near", "unique_variance"] == pytest.approx(unique, abs=0.005)


def test_unusable_clips_are_named(tmp_path, rng):
    config = gazing(tmp_path, rng, clips=12, cv={"folds": 0})
    config.write_text(config.read_text().replace('features = "patches.npy"', ""))
    rows = [
        row
        for row in read_rows(tmp_path / "tracks.csv")
        if (row["clip"], row["entity"]) != ("3", "2") and (row["clip"] != "7" or row["time"] == "0")
    ]
    write_rows(tmp_path / "tracks.csv", list(rows[0]), [list(row.values()) for row in rows])
    log = gyrus("plan", config, ranks=1, status=2).stderr
    assert "tracks.csv: clip '3' lacks the entity '2'; clip '7' is too short" in log
    lenient = ("--set", "trajectories.optional=[2]", "--set", "trajectories.skip_unusable=true")
    assert list(run(config, *lenient)["clips/names"]) == [str(i) for i in range(12) if i != 7]


def test_the_paired_test_is_calibrated():
    (row,) = measure("networks-cross-validated", 0.1)
    assert (row.p <= 0.05).mean() <= 0.1
    assert (row.power <= 0.05).mean() > 0.6


def test_from_trajectories_to_unique_variance_maps(tmp_path):
    job("states.sh", tmp_path)
    out = tmp_path / "out/states"
    assert figures(out / "networks")["socialgnn", "accuracy"] > 0.8
    assert figures(out / "fields")["fields", "auc"] > 0.95
    mask, truth = (
        nibabel.load(out / f"subjects/{name}.nii.gz").get_fdata().ravel("F")
        for name in ("mask", "truth")
    )
    results = read_results(out / "encoding")
    for number, band in enumerate(["socialgnn", "fields"], 1):
        found = results[f"group/unique/{band}/p_fwer"] <= 0.05
        assert found[truth[mask > 0] == number].mean() > 0.8
        assert found[truth[mask > 0] != number].mean() < 0.01
