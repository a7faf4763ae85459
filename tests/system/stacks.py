"""Studies of subjects' maps, for the group analysis."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from harness import Arrays, toml


def write_participants(folder: Path, columns: Mapping[str, Any], ids: Sequence[str] = ()) -> str:
    """The subjects are sub-1, sub-2, ... unless `ids` are given."""
    rows = list(zip(*columns.values(), strict=True))
    ids = ids or [f"sub-{i + 1}" for i in range(len(rows))]
    lines = [
        ["participant_id", *columns],
        *([who, *row] for who, row in zip(ids, rows, strict=True)),
    ]
    (folder / "participants.tsv").write_text("".join("\t".join(map(str, x)) + "\n" for x in lines))
    return "participants.tsv"


def group_tests(tests: Mapping[str, Mapping[str, Any]]) -> str:
    """TOML, to follow a config."""
    return toml({"groups.test": [{"name": name, **keys} for name, keys in tests.items()]})


def write_stacks(
    folder: Path,
    maps: Arrays,
    columns: Mapping[str, Any] | None = None,
    tests: Mapping[str, Mapping[str, Any]] | None = None,
    **config: Any,
) -> Path:
    """Each map is subjects x voxels. Further arguments are the config's tables and keys."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, values in maps.items():
        np.save(folder / f"{name}.npy", values)
    if columns:
        participants = write_participants(folder, columns)
        config["groups"] = {"participants": participants, **config.get("groups", {})}
    config = {"analysis": "group", "maps": {name: f"{name}.npy" for name in maps}, **config}
    (folder / "study.toml").write_text(toml(config) + group_tests(tests or {}))
    return folder / "study.toml"
