"""However a study is cut into shards, the merge gives the bits of one process."""

import shutil

import pytest

from harness import assert_identical, gyrus, read_datasets, read_results, run
from studies import journals, published_files, simulate, start, units_done


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    config = simulate(tmp_path_factory.mktemp("study"))
    run(config, out="whole")
    return config


def run_shards(config, out, shards, count, *options, ranks=1):
    for shard in shards:
        gyrus(
            "run", config, "--out", out, "--shard", f"{shard}/{count}", "--ranks", ranks, *options
        )


def assert_merges_to_whole(config, out):
    gyrus("merge", out)
    assert_identical(read_results(out), read_results(config.parent / "whole"))
    assert published_files(out) == published_files(config.parent / "whole")
    assert not (out / "work").exists()


def test_in_any_order_twice_and_at_other_rank_counts(config, tmp_path):
    run_shards(config, tmp_path, [3, 0], 4, ranks=3)
    run_shards(config, tmp_path, [2, 3, 1], 4)
    assert not (tmp_path / "results.h5").exists()
    assert_merges_to_whole(config, tmp_path)
    work = read_datasets(tmp_path, "provenance/work")
    assert set(work["units"][:, list(work["columns"]).index("shard")]) == {-1, 0, 1, 2, 3}

    assert "Already finished" in gyrus("run", config, "--out", tmp_path, "--shard", "1/4").stderr
    assert_merges_to_whole(config, tmp_path)


def test_all_at_once_and_each_twice(config, tmp_path):
    shards = [
        start("run", config, "--out", tmp_path, "--ranks", 1, "--shard", f"{i % 3}/3")
        for i in range(6)
    ]
    for shard in shards:
        log = shard.communicate()[1]
        assert shard.returncode == 0, log
    assert_merges_to_whole(config, tmp_path)


def test_more_shards_than_strands(tmp_path):
    config = simulate(tmp_path / "study", subjects=1, voxels=60)
    run(config, out="whole")
    strands = int(gyrus("plan", config).stdout.split()[-1])
    run_shards(config, tmp_path / "out", range(strands + 2), strands + 2)
    assert len(journals(tmp_path / "out")) == strands
    assert_merges_to_whole(config, tmp_path / "out")


def test_prepared_shards_read_no_responses(config, tmp_path):
    gyrus("run", config, "--out", tmp_path, "--prepare")
    done = units_done(tmp_path)
    assert [stage for stage in done if done[stage][0] == done[stage][1]] == ["unpack", "clean"]
    log = gyrus("run", config, "--out", tmp_path, "--shard", "0/1").stderr
    assert "search:" in log
    assert "unpack:" not in log
    assert "clean:" not in log
    assert_merges_to_whole(config, tmp_path)


@pytest.mark.parametrize(
    ("bands", "options", "stage"),
    [
        ("6,3,1", ["--set", "search.shared=true"], "fit"),
        ("6,3", ["--set", "null.method=refit", "--set", "null.draws=3"], "refit null"),
    ],
    ids=["shared setting", "refit"],
)
def test_stages_that_wait_for_the_merge(tmp_path, bands, options, stage):
    config = simulate(tmp_path / "study", subjects=2, bands=bands)
    options = [*options, "--set", "search.candidates=3"]
    run(config, *options, out="whole")
    run_shards(config, tmp_path / "out", [2, 0, 1], 3, *options)
    done, units = units_done(tmp_path / "out")[stage]
    assert done < units
    assert_merges_to_whole(config, tmp_path / "out")


def test_the_merge_names_the_shards_that_are_missing_or_damaged(config, tmp_path):
    run_shards(config, tmp_path, [1], 3)
    assert "Run again: --shard 0/3, --shard 2/3\n" in gyrus("merge", tmp_path, status=2).stderr
    [journal] = journals(tmp_path)
    run_shards(config, tmp_path, [0, 2], 3)
    with journal.open("r+b") as file:
        file.seek(1000)
        file.write(b"damage")
    assert "Run again: --shard 1/3\n" in gyrus("merge", tmp_path, status=2).stderr
    assert not (tmp_path / "results.h5").exists()
    run_shards(config, tmp_path, [1], 3)
    assert_merges_to_whole(config, tmp_path)


def test_journals_of_another_study_do_not_count(config, tmp_path):
    run_shards(config, tmp_path / "ours", [0], 2)
    run_shards(config, tmp_path / "theirs", [1], 2, "--set", "seed=2")
    for journal in journals(tmp_path / "theirs"):
        shutil.copy(journal, tmp_path / "ours/work")
    assert "Run again: --shard 1/2\n" in gyrus("merge", tmp_path / "ours", status=2).stderr


@pytest.mark.parametrize("shard", ["4/4", "-1/4", "0/0", "1", "1/2/3", "a/b"])
def test_a_shard_that_does_not_exist_is_refused(config, tmp_path, shard):
    log = gyrus("run", config, "--out", tmp_path, f"--shard={shard}", status=2).stderr
    assert f"--shard {shard}" in log
