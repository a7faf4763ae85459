"""Made-up localiser experiments."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.random import Generator
from scipy.special import gammainc

from harness import toml
from synthetic import Array

Events = list[tuple[float, float, str]]
"""Of one run: each onset, duration and condition."""

TR = 1.5


def blocks(rng: Generator, volumes: int, conditions: str = "abc", seconds: float = 16) -> Events:
    """Blocks of each condition and of rest, in shuffled rounds."""
    onsets = np.arange(rng.uniform(0, 10), volumes * TR - seconds, seconds + 4)
    order = [name for _ in onsets for name in rng.permutation([*conditions, ""])]
    return [(onset, seconds, name) for onset, name in zip(onsets, order, strict=False) if name]


def brief_events(rng: Generator, volumes: int, conditions: str = "abc") -> Events:
    onsets = np.cumsum(rng.uniform(2, 8, volumes))
    onsets = onsets[onsets < volumes * TR - 10]
    order = rng.permutation(len(onsets)) % len(conditions)
    return [(onset, 1.0, conditions[i]) for onset, i in zip(onsets, order, strict=True)]


def response(runs: list[Events], volumes: int, amplitudes: dict[str, Any]) -> Array:
    """Volumes x voxels. An amplitude is a number, or one per voxel."""

    def step(times: Array) -> Array:
        times = np.clip(times, 0, 32)
        return np.asarray(gammainc(6, times) - gammainc(16, times) / 6)

    def regressor(events: Events, name: str) -> Array:
        own = np.array([event[:2] for event in events if event[2] == name]).reshape(-1, 2)
        since = TR * np.arange(volumes)[:, None] - own[:, 0]
        return np.asarray((step(since) - step(since - own[:, 1])).sum(1) / step(np.array(32)))

    x = np.vstack([np.column_stack([regressor(e, name) for name in amplitudes]) for e in runs])
    return np.asarray(x @ np.array(np.broadcast_arrays(*map(np.atleast_1d, amplitudes.values()))))


def save_image(file: Path, values: Any) -> str:
    kind: Any = nibabel.Nifti1Image
    nibabel.save(kind(values, np.eye(4)), file)
    return file.name


def write_localiser(
    folder: Path, subjects: dict[str, tuple[Array, list[Events]]], **config: Any
) -> Path:
    """Each subject has its responses and its runs, which are equally long. Returns the config."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, (responses, runs) in subjects.items():
        np.save(folder / f"{name}.npy", responses.astype("f4"))
        rows = [(run, *event) for run, events in enumerate(runs, 1) for event in events]
        lines = ["run\tonset\tduration\ttrial_type", *("\t".join(map(str, row)) for row in rows)]
        (folder / f"{name}.tsv").write_text("\n".join(lines) + "\n")
    data = {
        "subjects": list(subjects),
        "responses": "{subject}.npy",
        "events": "{subject}.tsv",
        "runs": [len(responses) // len(runs)] * len(runs),
        "tr": TR,
    } | config.pop("data", {})
    settings = {"analysis": "contrast", "data": data, "contrasts": {"ab": "a - b"}} | config
    (folder / "study.toml").write_text(toml(settings))
    return folder / "study.toml"
