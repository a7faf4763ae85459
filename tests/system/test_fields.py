"""Conditional interactive fields, against planted ones and scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import interactions
from clip_study import figures, read_rows, write_clips, write_rows
from harness import assert_identical, gyrus, read_results, run

# The slope A, the drift b, and where the other agent starts.
PLANTED = {
    "approaching": ([[-0.06, 0], [0, -0.06]], [0, 0], [5, 0]),
    "passing": ([[0, 0], [0, 0]], [-0.4, 0], [4, 2]),
    "following": ([[-0.3, 0], [0, -0.3]], [-0.6, 0], [-2, 0]),
    "orbiting": ([[0, -0.3], [0.3, 0]], [0, 0], [0, -1.5]),
}
STEPS = 21


def wander(rng):
    """Velocities, as complex numbers."""
    return 0.5 * np.exp(1j * (rng.uniform(0, 7) + np.cumsum(rng.normal(0, 0.1, STEPS))))


def clip(rng, kind):
    velocity, own = wander(rng), wander(rng)
    a = np.cumsum(velocity) - velocity
    slope, drift, start = PLANTED.get(kind, (None, None, rng.normal(0, 3, 2)))
    b = [(complex(*start) + complex(*rng.normal(0, 0.7, 2))) * velocity[0] * 2]
    for step in range(STEPS - 1):
        seen = (b[-1] - a[step]) / (velocity[step] * 2)
        if slope:
            field = np.dot(slope, [seen.real, seen.imag]) + drift + rng.normal(0, 0.03, 2)
            own[step] = velocity[step] + complex(*field) * velocity[step] * 2
        b.append(b[-1] + own[step])
    return np.stack([a, b], 1).view(float).reshape(STEPS, 2, 2)


def planted(folder, rng, each=20, **config):
    kinds = [*PLANTED, "none", "none"] * each
    tracks = [clip(rng, kind) for kind in kinds]
    config["fields"] = {"interacting": list(PLANTED)} | config.get("fields", {})
    return write_clips(folder, "fields", tracks, {"label": kinds}, **config), kinds, tracks


@pytest.mark.parametrize("count", [4, 15])
def test_planted_fields_are_recovered(tmp_path, rng, count):
    config, kinds, _ = planted(tmp_path, rng, cv={"folds": 0}, fields={"count": count})
    results = run(config)
    parse = results["models/fields/parse"].ravel().astype(int)
    truth = np.repeat(kinds, STEPS)
    if count == 4:
        assert adjusted_rand_score(truth, parse) > 0.9
    arrows = read_rows(tmp_path / "out/fields_arrows.tsv")
    for kind, (slope, drift, _) in PLANTED.items():
        field = np.bincount(parse[(truth == kind) & (parse >= 0)]).argmax()
        assert (truth[parse == field] == kind).mean() > 0.9
        keys = ("x", "y", "vx", "vy", "density")
        own = np.array(
            [[float(row[k]) for k in keys] for row in arrows if row["field"] == str(field)]
        )
        own = own[own[:, 4] > 0.3]
        np.testing.assert_allclose(own[:, 2:4], own[:, :2] @ np.transpose(slope) + drift, atol=0.03)
        if count == 4:
            found = results["models/fields/weights/slope"][field].reshape(2, 2)
            np.testing.assert_allclose(found, slope, atol=0.05)


def test_held_out_scores_at_any_scale(tmp_path, rng):
    ratings = rng.random((60, STEPS))
    rows = [[i, step, ratings[i, step]] for i, step in np.ndindex(ratings.shape)]
    rated = {"ratings": write_rows(tmp_path / "ratings.csv", ["clip", "time", "rating"], rows)}
    quick = {"count": 5, "sweeps": 20, "chains": 2}
    config, kinds, tracks = planted(tmp_path, rng, 10, fields=quick, trajectories=rated)
    results, found = run(config), figures(tmp_path / "out")
    interacting = np.array(kinds) != "none"
    for model in ("fields", "distance", "speed"):
        chances = results[f"models/{model}/step_held_out"].reshape(ratings.shape)
        area = roc_auc_score(interacting, chances[:, 1:].mean(1))
        assert found[model, "auc"] == pytest.approx(area, abs=1e-3)
        assert found[model, "r"] == pytest.approx(np.corrcoef(chances.flat, ratings.flat)[0, 1])
        assert found[model, "rmse"] == pytest.approx(np.sqrt(np.mean((chances - ratings) ** 2)))
    assert found["fields", "auc"] > 0.98

    distances = np.log(np.linalg.norm(np.diff(tracks, axis=2), axis=3))[:, :-1].reshape(-1, 1)
    peer = LogisticRegression(C=1e6, class_weight="balanced", tol=1e-8)
    peer.fit(distances, np.repeat(interacting, STEPS - 1))
    ours = results["models/distance/step_probabilities"].reshape(ratings.shape)[:, 1:]
    np.testing.assert_allclose(ours.flat, peer.predict_proba(distances)[:, 1], atol=2e-3)

    assert_identical(results, run(config, out="ranks", ranks=3))
    for shard in ("0/2", "1/2"):
        gyrus("run", config, "--out", tmp_path / "shards", "--shard", shard, ranks=1)
    gyrus("merge", tmp_path / "shards", ranks=1)
    assert_identical(results, read_results(tmp_path / "shards"))


def test_a_model_trained_apart_tells_synthesised_classes_apart(tmp_path, rng):
    for seed, name in enumerate(["maker", "judge"]):
        more = {"cv": {"folds": 0}, "synthesis": {"clips": 100, "steps": STEPS}, "seed": seed}
        run(planted(tmp_path / name, rng, fields={"sweeps": 40, "chains": 1}, **more)[0])
    assert interactions.judge(tmp_path / "judge/out", tmp_path / "maker/out") >= 0.9


def test_irregular_samples_are_resampled(tmp_path, rng):
    config, kinds, tracks = planted(tmp_path, rng, 3, cv={"folds": 0}, fields={"sweeps": 5})
    regular = run(config)["models/fields/step_probabilities"]
    times = [np.union1d(np.arange(STEPS), rng.uniform(0, STEPS - 1, 30)) for _ in tracks]
    tracks = [
        np.apply_along_axis(lambda x, at=at: np.interp(at, np.arange(STEPS), x), 0, track)
        for at, track in zip(times, tracks, strict=True)
    ]
    saved = {"weights": "../out/results.h5", "interacting": list(PLANTED)}
    more = {"times": times, "fields": saved, "trajectories": {"step": 1}}
    uneven = run(write_clips(tmp_path / "uneven", "fields", tracks, {"label": kinds}, **more))
    np.testing.assert_allclose(uneven["models/fields/step_probabilities"], regular, atol=1e-9)


def test_interacting_clips_alone_can_train(tmp_path, rng):
    kinds = [*PLANTED] * 15 + [*PLANTED, "none", "none"] * 5
    columns = {
        "label": [int(kind != "none") for kind in kinds],
        "set": ["train"] * 60 + ["test"] * 30,
    }
    tracks = [clip(rng, kind) for kind in kinds]
    more = {"cv": {"split": "set"}, "fields": {"sweeps": 30, "chains": 1}}
    run(write_clips(tmp_path, "fields", tracks, columns, **more))
    assert figures(tmp_path / "out")["fields", "auc"] > 0.95


def test_pedestrians_of_another_scene(tmp_path, real_data):
    config = interactions.pedestrians(real_data("eth-pedestrians"), tmp_path, "eth")
    run(config, "--set", "fields.chains=1", "--set", "fields.sweeps=40")
    assert figures(tmp_path / "out")["fields", "auc"] > 0.9
