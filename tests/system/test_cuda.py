"""`--device cuda` against the CPU. GYRUS_TEST_DEVICE=cuda says that this machine has a GPU."""

import os

import numpy as np
import pytest

import harness

needs_gpu = pytest.mark.skipif(os.environ.get("GYRUS_TEST_DEVICE") != "cuda", reason="needs a GPU")


def study(folder, rng, widths, voxels=1500):
    bands = {f"band{i}": rng.standard_normal((600, width)) for i, width in enumerate(widths)}
    signal = sum(
        x @ rng.standard_normal((x.shape[1], voxels)) / x.size**0.5 for x in bands.values()
    )
    responses = {s: 5 * signal + rng.standard_normal(signal.shape) for s in "ab"}
    responses["a"][:, 7] = np.nan
    return harness.write_study(
        folder,
        responses,
        bands,
        data={"tr": 2, "runs": [280, 320]},
        cv={"outer": 3, "inner": 4},
        search={"candidates": 6},
        null={"draws": 600},
    )


@needs_gpu
@pytest.mark.parametrize("widths", [(60, 8, 1), (700, 450, 3), (4, 3)], ids=str)
def test_maps_agree_with_the_cpu_and_repeat_bit_for_bit(tmp_path, rng, widths):
    config = study(tmp_path, rng, widths)
    cpu = harness.run(config, out="cpu", ranks=2)
    gpu = harness.run(config, "--device", "cuda", out="gpu")
    harness.assert_identical(gpu, harness.run(config, "--device", "cuda", out="again", ranks=3))

    def chose_alike(path):
        alike = [gpu[f"{path}/{what}"] == cpu[f"{path}/{what}"] for what in ("alpha", "candidate")]
        return np.all(alike, axis=(0, 1))

    alike = chose_alike("subjects/b/full")
    assert alike.mean() > 0.9
    r2 = [each["subjects/b/full/r2"] for each in (cpu, gpu)]
    np.testing.assert_allclose(r2[0][alike], r2[1][alike], atol=1e-6)
    # Settings whose losses tie within rounding predict nearly alike.
    assert np.quantile(abs(r2[0] - r2[1]), 0.99) < 1e-4
    for name in cpu:
        if name.endswith(("/statistic", "/null_max")):
            np.testing.assert_allclose(gpu[name], cpu[name], atol=1e-4, err_msg=name)
        if (
            name.endswith(("/p", "/p_fwer"))
            and name.rsplit("/", 1)[0] + "/gain_statistic" not in cpu
        ):
            np.testing.assert_allclose(gpu[name], cpu[name], atol=1.5 / 601, err_msg=name)


@needs_gpu
def test_shards_of_different_devices_are_not_mixed(tmp_path, rng):
    config, out = study(tmp_path, rng, (4, 3)), tmp_path / "out"
    harness.gyrus("run", config, "--out", out, "--shard", "0/2", "--device", "cuda", ranks=1)
    refused = harness.gyrus("run", config, "--out", out, "--shard", "1/2", ranks=1, status=2)
    assert "--device was cuda, and is now cpu" in refused.stderr

    harness.gyrus("run", config, "--out", out, "--shard", "1/2", "--device", "cuda", ranks=2)
    harness.gyrus("merge", out, ranks=1)
    harness.assert_identical(
        harness.read_results(out), harness.run(config, "--device", "cuda", out="whole")
    )
    versions = harness.read_datasets(out, "provenance")["versions"]
    assert any(line.startswith("device cuda, ") for line in versions)


def test_no_gpu_is_refused_before_any_work(tmp_path, rng):
    config, out = study(tmp_path, rng, (4, 3), voxels=10), tmp_path / "out"
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    refused = harness.gyrus(
        "run", config, "--out", out, "--device", "cuda", ranks=2, status=2, env=hidden
    )
    assert "gyrus: --device cuda" in refused.stderr
    assert not out.exists()


def test_a_login_node_without_a_gpu_can_plan_and_ask_slurm_for_some(tmp_path, rng):
    config, profile = study(tmp_path, rng, (4, 3), voxels=10), tmp_path / "site.toml"
    profile.write_text("gpus = 3\n")
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    harness.gyrus("plan", config, "--device", "cuda", ranks=1, env=hidden)
    options = ["--out", tmp_path / "out", "--device", "cuda", "--profile", profile, "--dry-run"]
    scripts = harness.gyrus("submit", config, *options, env=hidden).stdout
    assert "#SBATCH --gres=gpu:3" in scripts
    assert "--device" in scripts
    assert "cuda" in scripts


@needs_gpu
def test_a_study_too_large_for_the_gpu_is_refused_before_any_work(tmp_path, rng):
    bands = {name: rng.standard_normal((40, 1)) for name in "ab"}
    search = {"candidates": 10000, "alphas": np.logspace(0, 5, 500)}
    responses = rng.standard_normal((40, 140000))
    config = harness.write_study(tmp_path, responses, bands, search=search, null={"draws": 0})
    options = ["--out", tmp_path / "out", "--device", "cuda", "--memory", "1T"]
    refused = harness.gyrus("run", config, *options, ranks=1, status=2)
    assert "MiB of GPU memory" in refused.stderr
    assert not (tmp_path / "out").exists()
