"""Studies on a real Slurm, which slurm/local-cluster.sh starts on loopback."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import (
    GYRUS,
    ROOT,
    assert_identical,
    gyrus,
    read_datasets,
    read_results,
    run,
    toml,
    write_study,
)
from studies import simulate, wait_for
from synthetic import bands_of, series

NO_SLURM = {"PATH": "/nonexistent"}
SITE_POLICY = """
function slurm_job_submit(job)
  if job.account == "arrays-only" and job.array_inx == nil then
    slurm.log_user("this account may submit only arrays")
    return slurm.ERROR
  end
  return slurm.SUCCESS
end
function slurm_job_modify() return slurm.SUCCESS end
"""


@pytest.fixture(scope="module")
def cluster():
    if not shutil.which("slurmctld", path=f"{os.environ['PATH']}:/usr/sbin"):
        pytest.skip("slurm-wlm is not installed")
    if socket.gethostbyname(socket.gethostname()) != "127.0.0.1":
        pytest.skip("srun works on loopback only if the host's name resolves to 127.0.0.1")
    script = ROOT / "slurm/local-cluster.sh"
    settings = ["MaxArraySize=3", "MinJobAge=2", "JobSubmitPlugins=lua"]
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        Path(folder, "job_submit.lua").write_text(SITE_POLICY)
        subprocess.run([script, "start", folder, *settings], check=True)
        patch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        yield
        subprocess.run([script, "stop", folder], check=True)


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def whole(config):
    return run(config)


def slurm(*words):
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def queued():
    return sorted(slurm("squeue", "--noheader", "--array", "--format=%i").split())


def drain():
    wait_for(lambda: not queued(), pause=0.2)


def submit(config, out, *options, status=0, **profile):
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
        # Within a table, lists are written as values.
        file.write(toml({"site": profile}).replace("[site]", ""))
        file.flush()
        return gyrus(
            "submit", config, "--out", out, "--profile", file.name, *options, status=status
        )


def tasks(out, **options):
    """Each task's job, state and further words, as `gyrus status` gives them."""
    table = gyrus("status", out, **options).stdout
    rows = re.findall(r"^(prepare|shard \d+|merge) +(\S+) +(\w+) *(.*)$", table, re.MULTILINE)
    return {row[0]: row[1:] for row in rows}


def states(out, **options):
    return {task: row[1] for task, row in tasks(out, **options).items()}


def gate(file):
    """Lines of set-up that hold a task back until the file exists."""
    return [f"until [[ -e {file} ]]; do sleep 0.1 || true; done"]


@pytest.mark.usefixtures("cluster")
class TestOnSlurm:
    def test_an_array_shares_the_draws_of_a_refit(self, tmp_path, rng):
        bands = bands_of(rng, 200, 3)
        null = {"method": "refit", "draws": 20}
        study = write_study(tmp_path, series(rng, 200, 50), bands, null=null)
        submit(study, tmp_path / "array", "--tasks=3")
        drain()
        assert_identical(read_results(tmp_path / "array"), run(study))
        work = read_datasets(tmp_path / "array", "provenance/work")
        refits = work["units"][:, 0] == list(work["stages"]).index("refit")
        assert set(work["units"][refits, 1]) == {0, 1, 2}

    def test_capped_arrays_after_a_prepare_job_under_odd_names(self, config, whole, tmp_path):
        odd = tmp_path / """a b 'c' "d" $HOME %j `touch x` @command@ #é"""
        shutil.copytree(config.parent, odd, ignore=shutil.ignore_patterns("out"))
        out = odd / "out"
        profile = {"prepare": True, "concurrent": 2, "launcher": ["srun", "--mpi=pmix"]}
        log = submit(odd / config.name, out, "--tasks=4", "--memory=300M", **profile).stderr
        assert re.findall(r"Job \d+: ([^,]+)", log) == [
            "prepare",
            "shards 0-2 of 4",
            "shards 3 of 4",
            "merge",
        ]
        drain()
        assert_identical(read_results(out), whole)
        assert list(states(out).values()) == ["done"] * 6
        assert not (out / "work").exists()
        assert "Already finished" in submit(odd / config.name, out).stderr
        assert not queued()

    def test_submitting_again_runs_only_a_cancelled_task(self, config, whole, tmp_path):
        out, setup = tmp_path / "out", gate(tmp_path / "go")
        submit(config, out, "--tasks=3", setup=setup)
        wait_for(lambda: len(list(out.glob("slurm/*.log"))) == 3)
        before, first = queued(), tasks(out)
        assert "Nothing to submit" in submit(config, out).stderr
        assert "still queued" in submit(config, out, "--tasks=2", status=2).stderr
        assert queued() == before

        cancelled = first["shard 1"][0]
        slurm("scancel", cancelled)
        wait_for(lambda: cancelled not in queued(), pause=0.1)
        for environment in ({}, NO_SLURM):
            _, state, cause = tasks(out, env=environment)["shard 1"]
            assert state == "failed"
            assert "CANCELLED" in cause
            assert cause.endswith(f"see {out}/slurm/{cancelled}.log")

        assert "shards 1 of 3" in submit(config, out).stderr
        second = tasks(out)
        assert [task for task in first if first[task][0] != second[task][0]] == ["shard 1", "merge"]
        assert first["merge"][0] not in queued()
        (tmp_path / "go").touch()
        drain()
        assert_identical(read_results(out), whole)

    def test_a_warned_task_saves_and_requeues_itself(self, tmp_path):
        config = simulate(tmp_path / "study", voxels=8000, format="npy")
        out = tmp_path / "out"
        submitted = submit(config, out, "--tasks=1").stderr
        job = re.search(r"Job (\d+)", submitted)[1] + "_0"
        log = out / f"slurm/{job}.log"
        wait_for(lambda: log.exists() and "clean:" in log.read_text())
        slurm("scancel", "--batch", "--signal=USR1", job)
        expected = run(config)
        drain()
        assert re.search("stopped by a signal.*requeued.*Continuing.*done", log.read_text(), re.S)
        assert_identical(read_results(out), expected)

    def test_a_task_that_never_saves_anything_gives_up(self, config, tmp_path):
        submit(config, tmp_path, "--tasks=1", setup=["kill -USR1 $$"])
        drain()
        job, state, cause = tasks(tmp_path)["shard 0"]
        assert state == "failed"
        assert "saved nothing" in cause
        assert (tmp_path / f"slurm/{job}.log").read_text().count("task: started") == 3

    def test_a_failure_is_explained_after_slurm_has_forgotten_it(self, config, tmp_path):
        setup = ["export SLURM_MEM_PER_NODE=10"]
        submit(config, tmp_path, "--tasks=1", setup=setup)
        job = tasks(tmp_path)["shard 0"][0]
        wait_for(lambda: job not in slurm("squeue", "--array", "--states=all").split(), pause=0.5)
        assert states(tmp_path) == {"shard 0": "failed", "merge": "cancelled"}
        assert re.search(r"a rank needs.*\(exit code 2\); see", tasks(tmp_path)["shard 0"][2])

    @pytest.mark.parametrize(
        ("profile", "cause"),
        [
            ({"partition": "nowhere"}, "invalid partition"),
            ({"account": "arrays-only"}, "only arrays"),
        ],
        ids=["of the first job", "of the last job"],
    )
    def test_a_refusal_leaves_nothing_submitted(self, config, tmp_path, profile, cause):
        assert cause in submit(config, tmp_path, "--tasks=5", status=1, **profile).stderr
        assert not queued()
        assert [file.name for file in tmp_path.rglob("*")] == ["slurm", ".lock"]

    def test_the_example_study(self, tmp_path):
        environment = os.environ | {"GYRUS": str(GYRUS), "SUBJECTS": "2", "VOXELS": "300"}
        subprocess.run([ROOT / "jobs/slurm-study.sh", tmp_path / "a"], check=True, env=environment)
        assert "group/full/p_fwer" in read_results(tmp_path / "a/results")


@pytest.mark.parametrize(
    "profile", sorted(ROOT.glob("slurm/profiles/*.toml")), ids=lambda p: p.stem
)
def test_a_dry_run_needs_no_slurm_and_writes_nothing(config, tmp_path, profile):
    options = ["--tasks=5", "--dry-run", "--profile", profile, "--set", "null.draws=77"]
    scripts = gyrus("submit", config, "--out", tmp_path / "out", *options, env=NO_SLURM).stdout
    assert scripts.count("#!/bin/bash") == 2
    assert "#SBATCH --array=0-4" in scripts
    assert "--dependency=afterok:JOB1" in scripts
    assert "--set null.draws=77" in scripts
    subprocess.run(["bash", "-n"], input=scripts, text=True, check=True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("name", "cause"), [("a\nb", "a newline"), ("a\\b", "a backslash")])
def test_a_path_that_could_not_stay_text_is_refused(config, tmp_path, name, cause):
    log = submit(config, tmp_path / name, "--dry-run", status=2).stderr
    assert cause in log
    assert str(tmp_path) in log


def test_every_fault_of_a_profile_is_named(config, tmp_path):
    faults = {"account": "a\ntouch x", "sbatch": ["--array=1"], "launcher": "srun -l", "nodes": 0}
    log = submit(config, tmp_path, "--dry-run", status=2, partiton="a", **faults).stderr
    for key in faults:
        assert re.search(rf"\.toml:\d: {key}\S* must be", log)
    assert "the nearest known key is partition" in log
