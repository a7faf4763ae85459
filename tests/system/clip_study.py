"""Writes trajectory tables and their configs, and reads the figures back."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from harness import toml


def write_rows(file: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    with file.open("w", newline="") as out:
        csv.writer(out).writerows([header, *rows])
    return file.name


def read_rows(file: Path) -> list[dict[str, str]]:
    with file.open(newline="") as table:
        return list(csv.DictReader(table, delimiter="\t" if file.suffix == ".tsv" else ","))


def write_clips(
    folder: Path,
    analysis: str,
    tracks: Sequence[Any],
    clips: Mapping[str, Sequence[Any]],
    attributes: Sequence[str] = (),
    times: Sequence[Any] | None = None,
    **config: Any,
) -> Path:
    """Each of `tracks` is steps x entities x (x, y, attributes); `clips` has columns by name."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = (
        [clip, time, entity, *values]
        for clip, track in enumerate(tracks)
        for time, nodes in zip(times[clip] if times else np.arange(len(track)), track, strict=True)
        for entity, values in enumerate(nodes)
    )
    header = ["clip", "time", "entity", "x", "y", *attributes]
    listed = zip(range(len(tracks)), *clips.values(), strict=True)
    trajectories = {
        "file": write_rows(folder / "tracks.csv", header, rows),
        "clips": write_rows(folder / "clips.csv", ["clip", *clips], listed),
    } | config.pop("trajectories", {})
    path = folder / "study.toml"
    path.write_text(toml({"analysis": analysis, "trajectories": trajectories, **config}))
    return path


def figures(out: Path, column: str = "value") -> dict[tuple[str, str], float]:
    """From summary.tsv, by model and measure."""
    rows = read_rows(out / "summary.tsv")
    return {(r["model"], r["measure"]): float(r[column].replace("n/a", "nan")) for r in rows}
