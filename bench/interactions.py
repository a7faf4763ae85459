"""Scores the interactive fields and their baselines on held-out pedestrians and animations."""

import argparse
import itertools
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/system"))

from clip_study import figures, read_rows, write_clips
from harness import run, toml

MODELS = ["fields", "distance", "speed", "distance_and_speed"]
LEAST_STEPS = 8
SYNTHESIS = {"clips": 200, "steps": 20}


def pairs_in(data: Path, scene: str) -> list[tuple[Any, bool]]:
    """Every two people who share the scene for long enough, and whether they are of one group."""
    people: dict[str, dict[float, list[float]]] = defaultdict(dict)
    for row in read_rows(data / f"{scene}_tracks.csv"):
        people[row["person"]][float(row["frame"])] = [float(row["x"]), float(row["y"])]
    groups = defaultdict(set)
    for row in read_rows(data / f"{scene}_groups.csv"):
        groups[row["person"]].add(row["group"])
    pairs = []
    for a, b in itertools.combinations(people, 2):
        frames = sorted(people[a].keys() & people[b].keys())
        if len(frames) >= LEAST_STEPS:
            track = np.array([[people[a][frame], people[b][frame]] for frame in frames])
            pairs.append((track, bool(groups[a] & groups[b])))
    return pairs


def pedestrians(data: Path, folder: Path, trained_on: str) -> Path:
    """Trains on a scene, or on its "-early" or "-late" half, and tests on all other pairs."""
    tracks, columns = [], defaultdict[str, list[Any]](list)
    for scene in ("eth", "hotel"):
        pairs = pairs_in(data, scene)
        for number, (track, together) in enumerate(pairs):
            half = f"{scene}-{'early' if 2 * number < len(pairs) else 'late'}"
            tracks.append(track)
            columns["label"].append(int(together))
            columns["set"].append("train" if trained_on in (scene, half) else "test")
    times = [0.4 * np.arange(len(track)) for track in tracks]
    more: dict[str, Any] = {"cv": {"split": "set"}, "synthesis": SYNTHESIS}
    return write_clips(folder, "fields", tracks, columns, times=times, **more)


def charades(data: Path, folder: Path, against: str) -> Path:
    """Nine actions against "ignore", or against triangles of two different clips of them."""
    samples = np.load(data / "samples.npy").astype(float)
    clips = [
        (samples[int(row["first_row"]) :][: int(row["n_rows"])], row["action"] != "ignore")
        for row in read_rows(data / "clips.csv")
    ]
    clips = [(rows - [rows[0, 0], 0, 0, 0, 0, 0, 0], label) for rows, label in clips]
    groups = list(range(len(clips)))
    if against == "strangers":
        # Both clips of a couple, and the two made of them, are held out together.
        acted = [rows for rows, label in clips if label]
        order = np.random.default_rng(0).permutation(len(acted))[: len(acted) // 2 * 2]
        clips, groups = [], []
        for couple, (i, j) in enumerate(order.reshape(-1, 2)):
            for own, other in ((acted[i], acted[j]), (acted[j], acted[i])):
                real = own[own[:, 0] <= other[-1, 0]]
                mixed = real.copy()
                for column in (4, 5):
                    mixed[:, column] = np.interp(real[:, 0], other[:, 0], other[:, column])
                clips += [(real, True), (mixed, False)]
                groups += [couple] * 2
    return write_clips(
        folder,
        "fields",
        [rows[:, [1, 2, 4, 5]].reshape(-1, 2, 2) for rows, _ in clips],
        {"label": [int(label) for _, label in clips], "couple": groups},
        times=[rows[:, 0] / 1000 for rows, _ in clips],
        trajectories={"step": 0.2, "skip_unusable": True},
        cv={"group": "couple"},
    )


def judge(model: Path, maker: Path) -> float:
    """The accuracy of one run's fields on the clips that another synthesised."""
    config = maker / "judged.toml"
    tables = {
        "trajectories": {"file": "synthesised.tsv"},
        "fields": {"weights": model / "results.h5"},
    }
    config.write_text(toml({"analysis": "fields", **tables}))
    run(config, out="judged")
    return figures(maker / "judged")["fields", "accuracy"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds eth-pedestrians and triangle-charades")
    data = parser.parse_args().data
    print(f"| Study | {' | '.join(MODELS)} |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for write, name, case in [
            (pedestrians, "eth-pedestrians", "eth"),
            (pedestrians, "eth-pedestrians", "hotel"),
            (pedestrians, "eth-pedestrians", "eth-early"),
            (pedestrians, "eth-pedestrians", "eth-late"),
            (charades, "triangle-charades", "ignore"),
            (charades, "triangle-charades", "strangers"),
        ]:
            run(write(data / name, Path(scratch, case), case))
            found = figures(Path(scratch, case, "out"))
            areas = " | ".join(f"{found[model, 'auc']:.3f}" for model in MODELS)
            print(f"| {name}, {case} | {areas} |", flush=True)
        for maker, model in [
            *itertools.permutations(["eth-early", "eth-late"]),
            *itertools.permutations(["eth", "hotel"]),
        ]:
            accuracy = judge(Path(scratch, model, "out"), Path(scratch, maker, "out"))
            print(f"Synthesised from {maker}, judged by {model}: {accuracy:.3f} right")


if __name__ == "__main__":
    main()
