"""A run continues after anything, never trusts damaged work, and never mixes two studies."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

from harness import GYRUS, ROOT, assert_identical, command, environment, gyrus, read_results, run
from studies import journals, simulate, start, units_done, wait_for


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("study"), format="npy")


@pytest.fixture(scope="module")
def whole(config):
    return run(config, out="whole")


def begin(config, out, *options):
    """Leaves most of the work done, and none published."""
    gyrus("run", config, "--out", out, "--shard", "0/1", "--ranks", 1, *options)


def assert_continues_to(expected, config, out, *options):
    log = gyrus("run", config, "--out", out, *options).stderr
    assert_identical(read_results(out), expected)
    assert not (out / "work").exists()
    return log


def cut(data):
    return data[: len(data) // 2]


def flip_bits(data):
    damaged = np.frombuffer(data, np.uint8).copy()
    damaged[len(data) // 7 :: len(data) // 7 + 1] ^= 1
    return damaged.tobytes()


def zero_the_end(data):
    return cut(data).ljust(len(data), b"\0")


@pytest.mark.parametrize("damage", [cut, flip_bits, zero_the_end])
def test_damage_to_every_file_is_redone(config, whole, tmp_path, damage):
    begin(config, tmp_path)
    for file in (tmp_path / "work").iterdir():
        file.write_bytes(damage(file.read_bytes()))
    assert "Continuing" in assert_continues_to(whole, config, tmp_path)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_signal_saves_and_stops(tmp_path, ranks):
    config = simulate(tmp_path / "study", voxels=4000, format="npy")
    out = tmp_path / "out"
    process = start("run", config, "--out", out, "--ranks", ranks)
    next(line for line in process.stderr if line.startswith("clean:"))
    process.send_signal(signal.SIGUSR1)
    assert "stopped by a signal" in process.communicate()[1]
    assert process.returncode == 75
    status = gyrus("status", out).stdout
    assert "Time left: about" in status
    assert "not running" in status
    saved = sum(done for done, _ in units_done(out).values())
    log = assert_continues_to(run(config, ranks=None), config, out)
    assert f"Continuing: {saved} units" in log
    assert "Finished" in gyrus("status", out).stdout


def test_a_signal_before_any_work_has_an_exit_code_of_its_own(config, tmp_path):
    with (tmp_path / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = start("run", config, "--out", tmp_path, "--ranks", 1)
        descriptors = f"/proc/{process.pid}/fd"
        wait_for(
            lambda: (
                lock.name
                in subprocess.run(["ls", "-l", descriptors], capture_output=True, text=True).stdout
            )
        )
        process.send_signal(signal.SIGUSR1)
    assert "with 0 more units saved" in process.communicate()[1]
    assert process.returncode == 76


def test_a_file_size_limit(tmp_path):
    # Open MPI's own files need more than the journal of a small study.
    config = simulate(tmp_path / "study", voxels=4000, format="npy")
    line = command("run", config, "--out", tmp_path / "out", "--ranks", 1)
    limited = subprocess.run(
        ["prlimit", "--fsize=8000000", *line], capture_output=True, text=True, env=environment()
    )
    assert limited.returncode == 1
    assert ".journal: cannot write: File too large" in limited.stderr
    assert "Continuing" in assert_continues_to(run(config, ranks=None), config, tmp_path / "out")


def test_a_disk_that_fills_at_each_step(config, whole, tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k", "none", tmp_path]).returncode:
        pytest.skip("mounting is not allowed here; the file-size limit stands in")
    try:
        logs = []
        while (ended := gyrus("run", config, "--out", tmp_path, status=None)).returncode != 0:
            assert ended.returncode == 1
            assert "No space left" in ended.stderr
            assert not (tmp_path / "results.h5").exists()
            logs.append(ended.stderr.splitlines()[-1])
            size = shutil.disk_usage(tmp_path).total + 600_000
            subprocess.run(["mount", "-o", f"remount,size={size}", tmp_path], check=True)
        assert_identical(read_results(tmp_path), whole)
        assert any(".journal" in log for log in logs)
        assert any("work/output-" in log for log in logs)
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.parametrize("finished", [False, True])
def test_a_changed_study_is_refused_with_what_changed(tmp_path, finished):
    config = simulate(tmp_path / "study", format="npy")
    out = tmp_path / "out"
    begin(config, out)
    if finished:
        gyrus("merge", out)

    def refusal(*options):
        return gyrus("run", config, "--out", out, "--ranks", 1, *options, status=2).stderr

    assert "seed was 1, and is now 2" in refusal("--set", "seed=2")
    assert "null.draws was 1000, and is now 10" in refusal("--set", "null.draws=10")
    responses = config.parent / "sub-02_run-1_bold.npy"
    original, times = responses.read_bytes(), responses.stat()
    responses.write_bytes(original[:-1] + b"\1")
    os.utime(responses, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert f"{responses} has other contents" in refusal()
    assert f"{responses} has other contents" in refusal("--shard", "0/2")

    responses.write_bytes(original)
    config.write_text(config.read_text() + "# A comment changes nothing.\n")
    moved = config.parent.rename(tmp_path / "moved") / config.name
    assert "search:" not in gyrus("run", moved, "--out", out).stderr


def test_an_input_that_was_at_fault_may_be_mended(tmp_path):
    config = simulate(tmp_path / "study")
    image = config.parent / "sub-03_run-2_bold.nii.gz"
    original = image.read_bytes()
    image.write_bytes(cut(original))
    assert image.name in gyrus("run", config, "--out", tmp_path, "--prepare", status=2).stderr
    image.write_bytes(original)
    assert_continues_to(run(config), config, tmp_path)


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize(
    ("first", "more"),
    [
        (["null.draws=300"], ["null.draws=700"]),
        (["null.draws=0"], ["null.draws=300"]),
        (['unique.a=["band1"]'], ['unique.a=["band1"]', 'unique.b=["band2","band3"]']),
    ],
    ids=["more draws", "first draws", "more maps"],
)
def test_an_extended_study_equals_a_fresh_one(config, tmp_path, first, more, finished):
    first, more = ([f"--set={text}" for text in texts] for texts in (first, more))
    begin(config, tmp_path / "out", *first)
    if finished:
        gyrus("merge", tmp_path / "out")
    fresh = run(config, *more, out=tmp_path / "fresh", ranks=None)
    log = assert_continues_to(fresh, config, tmp_path / "out", *more)
    if not finished and "draws" in more[0]:
        assert "search:" not in log


def test_more_draws_that_make_the_flips_exhaustive(tmp_path):
    config = simulate(tmp_path / "study", runs=1, volumes=70)
    out = tmp_path / "out"
    begin(config, out, "--set=null.draws=512")
    fresh = run(config, "--set=null.draws=100000")
    assert "Null: all" in assert_continues_to(fresh, config, out, "--set=null.draws=100000")


def test_two_runs_on_one_folder(config, whole, tmp_path):
    runs = [start("run", config, "--out", tmp_path, "--ranks", ranks) for ranks in (1, 2)]
    ends = [(process.communicate()[1], process.returncode) for process in runs]
    assert sum("Done in" in log and code == 0 for log, code in ends) == 1
    assert sum("Already finished" in log or "another gyrus run" in log for log, _ in ends) == 1
    assert_identical(read_results(tmp_path), whole)


def test_of_two_studies_that_start_at_once_one_is_refused(config, tmp_path):
    options = ["--out", tmp_path, "--shard", "0/2", "--ranks", 1]
    runs = [start("run", config, *options, f"--set=seed={seed}") for seed in (1, 2)]
    for process in runs:
        process.communicate()
    assert sorted(process.returncode for process in runs) == [0, 2]
    assert len(journals(tmp_path)) == 1


def test_a_folder_of_other_work_is_left_alone(config, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/thesis.tex").write_text("years of it")
    assert "not from this study" in gyrus("run", config, "--out", tmp_path, status=2).stderr
    assert os.listdir(tmp_path / "work") == ["thesis.tex"]


def test_a_short_soak():
    soak = [sys.executable, ROOT / "bench/soak.py", "--gyrus", GYRUS, "--kills", "15"]
    subprocess.run(soak, check=True)
