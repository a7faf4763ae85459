"""What a user sees: help, progress, the record of a run, and the examples."""

import contextlib
import csv
import os
import pty
import re
import shutil
import subprocess
import tomllib

import h5py
import nibabel as nib
import numpy as np
import pytest

from harness import ROOT, TIMEOUT, command, environment, gyrus, read_datasets, run, write_study
from synthetic import bands_of, responses_to


@pytest.fixture
def config(tmp_path, rng):
    bands = bands_of(rng, 200, 8, 2)
    return write_study(tmp_path, responses_to(rng, bands), bands, seed=7, data={"tr": 2})


@pytest.mark.parametrize("name", ["run", "plan", "merge", "simulate"])
def test_help_shows_examples(name):
    assert re.search(rf"^  {name} ", gyrus("--help").stdout, re.MULTILINE)
    assert f"gyrus {name} " in gyrus(name, "--help").stdout.split("Examples:")[1]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["rnu"], "run"),
        (["run", "study.toml"], "--out"),
        (["run", "--out", "out"], "CONFIG"),
        (["plan", "study.toml", "--fast"], "--fast"),
        (["simulate", "--out", "out", "--voxels", "many"], "--voxels"),
    ],
)
def test_a_wrong_command_line_is_named(config, monkeypatch, arguments, named):
    monkeypatch.chdir(config.parent)
    assert named in gyrus(*arguments, status=2).stderr


def test_plan_states_sizes_memory_and_time_and_writes_nothing(config):
    before = set(config.parent.iterdir())
    plan = gyrus("plan", config).stdout
    for fact in ("200 volumes x 40 voxels", "a (8), b (2)", "Expected time", "Memory"):
        assert fact in plan
    assert set(config.parent.iterdir()) == before


def test_a_log_has_plain_lines(config):
    with (config.parent / "log").open("wb") as log:
        line = command("run", config, "--out", config.parent / "out", ranks=2)
        done = subprocess.run(
            line, stdout=subprocess.PIPE, stderr=log, env=environment(), timeout=TIMEOUT, check=True
        )
    text = (config.parent / "log").read_bytes()
    assert done.stdout == b""
    assert re.search(rb"(?s)\nsearch: .*\nnull: .*\nDone", text)
    assert not re.search(rb"[\r\x1b]", text)


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_terminal_has_a_bar_with_the_time_left(config, ranks):
    screen, terminal = pty.openpty()
    # Enough work for the bar, which is drawn ten times a second, to appear on any machine.
    line = command(
        "run", config, "--out", config.parent / "out", "--set", "null.draws=600000", ranks=ranks
    )
    with subprocess.Popen(
        ["timeout", str(TIMEOUT), *line],
        stdin=subprocess.DEVNULL,
        stderr=terminal,
        env=environment(),
    ) as process:
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with an error.
            while more := os.read(screen, 4096):
                shown += more
        os.close(screen)
    assert process.returncode == 0
    assert re.search(rb"\[[#.]+\] +\d+%.* left\r", shown)


def test_results_record_how_they_were_made(config):
    results = run(config, "--set", "null.draws=200")
    record = read_datasets(config.parent / "out", "provenance")
    assert record["config"] == config.read_text()
    assert list(record["overrides"]) == ["null.draws=200"]
    assert {os.path.basename(file) for file in record["inputs/files"]} == {
        "a.npy",
        "b.npy",
        "responses.npy",
    }
    assert len(set(record["inputs/checksums"])) == 3
    assert {"gyrus", "MPI", "PETSc", "HDF5", "BLAS"} <= {v.split()[0] for v in record["versions"]}
    with h5py.File(config.parent / "out/results.h5") as file:
        assert (file.attrs["seed"], file.attrs["format_version"]) == (7, 1)

    with (config.parent / "out/summary.tsv").open() as file:
        rows = {
            (r["subject"], r["model"], r["measure"]): r
            for r in csv.DictReader(file, delimiter="\t")
        }
    r2, fwer = results["subjects/1/unique/b/r2"], results["subjects/1/unique/b/p_fwer"]
    assert float(rows["1", "unique/b", "mean_r2"]["value"]) == pytest.approx(r2.mean())
    assert int(rows["1", "unique/b", "significant_voxels"]["value"]) == (fwer <= 0.05).sum()
    assert float(rows["1", "unique/b", "significant_voxels"]["p"]) == pytest.approx(fwer.min())


def test_the_example_config_finds_the_simulated_truth(tmp_path):
    data = tmp_path / "out/demo/data"
    gyrus("simulate", "--out", data, "--voxels", 400)
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    results = run(tmp_path / "configs/encoding.toml", ranks=2)
    inside = nib.load(data / "mask.nii.gz").get_fdata().T > 0
    truth = nib.load(data / "truth.nii.gz").get_fdata().T[inside]
    for name, bands in {"network": [1], "labels": [2, 3], "social": [3]}.items():
        found, driven = results[f"group/unique/{name}/p_fwer"] <= 0.05, np.isin(truth, bands)
        assert found[driven].mean() > 0.5, name
        assert found[~driven].sum() <= 1, name


def test_simulated_formats_hold_the_same_data(tmp_path):
    r2 = {}
    for kind in ("nii.gz", "npy"):
        gyrus(
            "simulate", "--out", tmp_path / kind, "--format", kind, "--voxels", 50, "--subjects", 2
        )
        r2[kind] = run(tmp_path / kind / "config.toml")["group/full/r2"]
    np.testing.assert_allclose(r2["nii.gz"], r2["npy"], atol=1e-6)


def test_the_example_config_and_the_reference_show_every_key():
    read = set(re.findall(r'\["(\w+)"\]', (ROOT / "src/config/settings.cpp").read_text()))
    example = (ROOT / "configs/encoding.toml").read_text()
    config = tomllib.loads(re.sub(r"(?m)^# (\w+ = )", r"\1", example))
    tables = [*config["band"], *(table for table in config.values() if isinstance(table, dict))]
    assert read <= set(config).union(*tables)
    quoted = " ".join(re.findall(r"`([^`\n]+)`", (ROOT / "docs/config.md").read_text()))
    assert read <= set(re.findall(r"\w+", quoted))
