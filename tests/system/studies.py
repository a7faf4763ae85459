"""Simulated studies, and views of a run's folder, for the tests of shards, resuming and Slurm."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from harness import command, environment, gyrus


def simulate(folder: Path, **sizes: object) -> Path:
    """A study of a second or less, unless `sizes` say otherwise. Returns its config."""
    options = {"subjects": 3, "voxels": 500, "runs": 2, "volumes": 100, "bands": "6,3,1"} | sizes
    gyrus("simulate", "--out", folder, *(f"--{name}={value}" for name, value in options.items()))
    return folder / "config.toml"


def start(*arguments: object) -> subprocess.Popen[str]:
    line = command(*arguments)
    return subprocess.Popen(line, stderr=subprocess.PIPE, text=True, env=environment())


def wait_for(holds: Callable[[], object], pause: float = 0.005) -> None:
    deadline = time.monotonic() + 180
    while not holds():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)


def journals(out: Path) -> list[Path]:
    return sorted((out / "work").glob("*.journal"))


def published_files(out: Path) -> dict[str, bytes]:
    """The summary and the maps."""
    return {file.name: file.read_bytes() for file in [out / "summary.tsv", *out.glob("maps/*")]}


def units_done(out: Path) -> dict[str, tuple[int, int]]:
    """Per stage, the units done and their number, as `gyrus status` gives them."""
    rows = [line.rsplit(maxsplit=2) for line in gyrus("status", out).stdout.splitlines()]
    return {r[0]: (int(r[1]), int(r[2])) for r in rows if r and "".join(r[1:]).isdigit()}
