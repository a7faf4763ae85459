"""Writes similarity studies, simulates a benchmark of networks, and reads the tables."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from synthetic import Array

Rows = list[dict[str, str]]


def write_rows(file: Path, rows: Iterable[Mapping[str, Any]]) -> str:
    table = list(rows)
    with file.open("w", newline="") as out:
        writer = csv.DictWriter(out, list(table[0]))
        writer.writeheader()
        writer.writerows(table)
    return file.name


def read_rows(file: Path, **wanted: str) -> Rows:
    with file.open() as table:
        rows = csv.DictReader(table, delimiter="\t")
        return [row for row in rows if all(row[key] == text for key, text in wanted.items())]


def numbers(rows: Rows, column: str) -> Array:
    return np.array([float(row[column].replace("n/a", "nan")) for row in rows])


def write_config(folder: Path, seed: int = 1, **tables: Mapping[str, Any]) -> Path:
    def lines(prefix: str, table: Mapping[str, Any]) -> Iterable[str]:
        for key, value in table.items():
            if isinstance(value, Mapping):
                yield from lines(f"{prefix}{key}.", value)
            else:
                yield f"{prefix}{key} = {json.dumps(value)}\n"

    config = folder / "study.toml"
    config.write_text("".join(lines("", {"analysis": "rsa", "seed": seed, **tables})))
    return config


def item_names(count: int) -> list[str]:
    return [f"item{i:04}" for i in range(count)]


def write_patterns(folder: Path, subjects: Sequence[Array]) -> dict[str, Any]:
    """Each is items x voxels. The last quarter of the items is for the test. Returns [data]."""
    names = item_names(len(subjects[0]))
    sets = ["train" if i < 0.75 * len(names) else "test" for i in range(len(names))]
    write_rows(
        folder / "items.csv", ({"item": n, "set": s} for n, s in zip(names, sets, strict=True))
    )
    for subject, patterns in enumerate(subjects):
        np.save(folder / f"patterns-{subject}.npy", patterns)
    return {
        "responses": "patterns-{subject}.npy",
        "samples": "items.csv",
        "subjects": [str(subject) for subject in range(len(subjects))],
    }


def write_models(
    folder: Path, models: Iterable[tuple[str, Sequence[Array]]], **columns: Mapping[str, str]
) -> str:
    """Each model's layers are items x units. A column gives each model's description."""
    rows = []
    for name, layers in models:
        for number, layer in enumerate(layers):
            np.save(folder / f"{name}-{number}.npy", layer)
            described = {column: values[name] for column, values in columns.items()}
            rows.append(
                {"model": name, "layer": f"block{number}", "file": f"{name}-{number}.npy"}
                | described
            )
    return write_rows(folder / "models.csv", rows)


def write_atlas(folder: Path, regions: int, voxels: int) -> str:
    np.save(folder / "atlas.npy", np.repeat(np.arange(1, regions + 1), voxels))
    return "atlas.npy"


def stages(rng: Generator, items: int, count: int, width: int = 6) -> list[Array]:
    """What a hierarchy knows of the items at each stage, which is half of what the last knew."""
    found = [rng.standard_normal((items, width))]
    while len(found) < count:
        found.append(np.sqrt(0.5) * (found[-1] + rng.standard_normal((items, width))))
    return found


def express(rng: Generator, latent: Array, units: int, noise: float) -> Array:
    """Units that mix the latent columns, with all directions equally strong, and add noise."""
    mixing = np.linalg.qr(rng.standard_normal((units, latent.shape[1])))[0]
    signal = latent @ mixing.T * np.sqrt(units / latent.shape[1])
    values: Array = (signal + noise * rng.standard_normal(signal.shape)).astype(np.float32)
    return values


def network(rng: Generator, shared: Sequence[Array], units: int, own: float = 0.7) -> list[Array]:
    """A layer per stage, which also holds something that no other network does."""
    return [express(rng, z + own * rng.standard_normal(z.shape), units, 1) for z in shared]


def brain(rng: Generator, latents: Sequence[Array], voxels: int, noise: float = 1.5) -> Array:
    """A region for each latent. Its voxels share part of their noise."""
    regions = [express(rng, z + 0.5 * rng.standard_normal(z.shape), voxels, noise) for z in latents]
    return np.hstack(regions)
