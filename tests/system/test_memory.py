"""A rank's peak stays within --memory, however large the data are."""

import re
import subprocess
import sys

import pytest

from harness import command, environment, gyrus
from studies import simulate

CHEAP = ["--set=search.candidates=2", "--set=cv.outer=2", "--set=cv.inner=2", "--set=null.draws=50"]
PRINT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
sys.stdout.write(f"{resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss}\\n")
"""


def planned_mebibytes(config, *options):
    return int(re.search(r"Memory: (\d+) MiB", gyrus("plan", config, *options).stdout)[1])


def peak_mebibytes(config, *options):
    """Of each of two ranks."""
    *launcher, program = command(ranks=2)
    run = [program, "run", config, "--out", config.parent / "out", *options]
    line = [*launcher, sys.executable, "-c", PRINT_PEAK, *run]
    kibibytes = subprocess.check_output(line, env=environment()).split()
    return [int(each) / 1024 for each in kibibytes]


def test_data_four_times_the_budget(tmp_path):
    config = simulate(tmp_path, subjects=2, voxels=64_000, volumes=500, bands="2,1", format="npy")
    budget = planned_mebibytes(config, *CHEAP)
    assert sum(file.stat().st_size for file in tmp_path.glob("sub-*")) >= 4 * budget * 2**20
    peaks = peak_mebibytes(config, *CHEAP, f"--memory={budget}M")
    for file in tmp_path.glob("sub-*"):
        file.unlink()
    assert len(peaks) == 2
    assert max(peaks) <= budget


@pytest.mark.parametrize(
    ("sizes", "options"),
    [
        ({"subjects": 1, "voxels": 8000, "volumes": 300}, []),
        ({"subjects": 1, "volumes": 400, "bands": "900,300,1", "format": "npy"}, []),
        ({"subjects": 1, "voxels": 200}, ["--set=null.draws=200000"]),
        ({"subjects": 60, "voxels": 100, "format": "npy"}, []),
    ],
    ids=["compressed images", "wide bands", "many draws", "many subjects"],
)
def test_the_plan_bounds_the_peak(tmp_path, sizes, options):
    config = simulate(tmp_path, **sizes)
    planned = planned_mebibytes(config, *CHEAP, *options)
    assert planned / 3 < max(peak_mebibytes(config, *CHEAP, *options)) <= planned


def test_too_little_memory_is_refused_before_any_work(tmp_path):
    config = simulate(tmp_path)
    line = ["run", config, "--out", tmp_path / "out"]
    needs = f"a rank needs {planned_mebibytes(config)} MiB"
    log = gyrus(*line, "--memory=20M", status=2).stderr
    assert needs in log
    assert "--memory allows 20 MiB" in log
    allocation = {"SLURM_MEM_PER_CPU": "30", "SLURM_CPUS_ON_NODE": "2"}
    assert "each of the 3 on this host has 20 MiB" in (
        gyrus(*line, "--ranks=3", status=2, env=allocation).stderr
    )
    assert not (tmp_path / "out").exists()
