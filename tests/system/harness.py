"""Runs the real program on small studies, and reads what it writes."""

import json
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
GYRUS = Path(os.environ.get("GYRUS", ROOT / "build/bin/gyrus")).resolve()
DATA = Path(os.environ.get("GYRUS_TEST_DATA", ROOT.parent / "shared/data")).resolve()
TIMEOUT = 600

Arrays = dict[str, Any]

MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # One host needs no search for networks, which is most of the time to start.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


def environment(**more: str) -> dict[str, str]:
    return {**os.environ, **MPI_ENVIRONMENT, **more}


def command(*arguments: object, ranks: int | None = None) -> list[str]:
    """The command line: bare, or under mpirun where `ranks` is given."""
    launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", ranks] if ranks else []
    return [str(word) for word in (*launcher, GYRUS, *arguments)]


def gyrus(
    *arguments: object,
    ranks: int | None = None,
    status: int | None = 0,
    timeout: float = TIMEOUT,
    env: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[str]:
    """Runs gyrus, and fails unless it exits with `status`; None accepts any."""
    line = command(*arguments, ranks=ranks)
    with subprocess.Popen(
        line,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=environment(**(env or {})),
    ) as process:
        try:
            out, log = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            process.terminate()  # A killed mpirun would leave its ranks running.
            raise
    assert status in (None, process.returncode), f"{line} exited {process.returncode}:\n{log}"
    return subprocess.CompletedProcess(line, process.returncode, out, log)


def toml(config: Mapping[str, Any]) -> str:
    """Dicts become tables, and lists of dicts become arrays of tables."""

    def pairs(table: Mapping[str, Any]) -> str:
        def plain(value: Any) -> Any:
            return value.tolist() if hasattr(value, "tolist") else str(value)

        return "".join(f"{k} = {json.dumps(v, default=plain)}\n" for k, v in table.items())

    top, tables = {}, ""
    for key, value in config.items():
        if isinstance(value, dict):
            tables += f"\n[{key}]\n{pairs(value)}"
        elif isinstance(value, list):
            tables += "".join(f"\n[[{key}]]\n{pairs(table)}" for table in value)
        else:
            top[key] = value
    return pairs(top) + tables


def write_study(folder: Path, responses: Any, bands: Arrays, **config: Any) -> Path:
    """Writes NPY files and their config, whose path it returns.

    `responses` and each of `bands` is a matrix, or a dict of them by subject. Further arguments are
    the config's tables and keys, but `band` maps a band's name to its further keys:

        write_study(tmp_path, y, {"a": x}, data={"tr": 2}, band={"a": {"delays": [1, 2]}})

    A lone matrix of responses is subject "1".
    """
    folder.mkdir(parents=True, exist_ok=True)

    def save(stem: str, values: Any) -> str:
        if not isinstance(values, dict):
            np.save(folder / f"{stem}.npy", values)
            return f"{stem}.npy"
        for subject, own in values.items():
            save(f"{stem}-{subject}", own)
        return f"{stem}-{{subject}}.npy"

    data: dict[str, Any] = {"responses": save("responses", responses)}
    if isinstance(responses, dict):
        data["subjects"] = list(responses)
    data |= config.pop("data", {})
    more = config.pop("band", {})
    tables = [{"name": n, "file": save(n, x), **more.get(n, {})} for n, x in bands.items()]
    path = folder / "study.toml"
    path.write_text(toml({"analysis": "encoding", "data": data, "band": tables, **config}))
    return path


def read_datasets(out: Path, group: str = "/") -> Arrays:
    """Every dataset below `group` in `out`/results.h5, by its path from there."""
    found = {}

    def keep(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset):
            found[name] = item.asstr()[()] if h5py.check_string_dtype(item.dtype) else item[()]

    with h5py.File(out / "results.h5") as file:
        file[group].visititems(keep)
    return found


def read_results(out: Path) -> Arrays:
    """Every dataset outside /provenance, by paths such as "subjects/1/full/r2"."""
    return {k: v for k, v in read_datasets(out).items() if not k.startswith("provenance/")}


def map_file(out: Path, who: str, name: str, measure: str, extension: str = ".nii.gz") -> Path:
    """Where a map is written: `map_file(out, "sub-01", "unique/social", "p_fwer")`."""

    def label(text: str) -> str:
        words: list[str] = re.findall(r"[a-zA-Z0-9+]+", text)
        return words[0] + "".join(word[0].upper() + word[1:] for word in words[1:])

    return out / "maps" / f"{who}_contrast-{label(name)}_stat-{label(measure)}_statmap{extension}"


def run(config: Path, *options: object, out: str | Path = "out", ranks: int | None = 1) -> Arrays:
    """Runs a study into `out`, which is relative to the config, and returns its results."""
    gyrus("run", config, "--out", config.parent / out, *options, ranks=ranks)
    return read_results(config.parent / out)


def assert_identical(first: Arrays, second: Arrays) -> None:
    """Bit for bit, so NaN equals NaN and 0 differs from -0."""

    def bits(values: Any) -> object:
        array = np.asarray(values)
        return array.tolist() if array.dtype == object else (array.shape, array.tobytes())

    assert first, "there are no results to compare"
    assert first.keys() == second.keys(), sorted(first.keys() ^ second.keys())
    differing = [name for name in first if bits(first[name]) != bits(second[name])]
    assert not differing, f"{len(differing)} datasets differ: {differing[:10]}"
