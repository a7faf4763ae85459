"""Group tests of encoding maps: in at least k subjects, between subjects, and where they differ."""

import nibabel as nib
import numpy as np
from scipy import stats

from calibration import measure
from calibration.rates import below
from harness import assert_identical, gyrus, read_results, run, toml, write_study
from stacks import group_tests, write_participants
from synthetic import series

QUICK = {"cv": {"outer": 2, "inner": 2}, "search": {"alphas": [100], "candidates": 1}}


def film(rng, subjects, samples=200, voxels=90):
    """The first 20 voxels follow x in all, by alternating signs; the next 20 in two subjects."""
    x, shared = series(rng, samples, 1, 0.6), series(rng, samples, voxels, 0.4)
    ys = {str(i + 1): 0.5 * shared + series(rng, samples, voxels, 0.3) for i in range(subjects)}
    for i, y in enumerate(ys.values()):
        y[:, :20] += 0.6 * (-1) ** i * x
        y[:, 20:40] += 2 * (i < 2) * (-1) ** i * x
    return ys, x


def passing(found, path):
    """How many pass of the first 20 voxels, of the next 20, and of the rest."""
    return [part.sum() for part in np.split(found[f"{path}/p_fwer"] <= 0.05, [20, 40])]


def test_at_least_k_finds_tuning_that_the_mean_cancels(tmp_path, rng):
    ys, x = film(rng, 8)
    groups = {"at_least": [1, 3], "participants": "participants.tsv"}
    settings = {"data": {"tr": 2}, "groups": groups, "null": {"draws": 300}, **QUICK}
    config = write_study(tmp_path, ys, {"x": x}, **settings)
    write_participants(tmp_path, {"group": "aaaabbbb"})
    config.write_text(config.read_text() + group_tests({"ab": {"compare": "group"}}))
    found = run(config)
    assert sum(passing(found, "group/full")) <= 1
    assert passing(found, "group/full/at_least/1") == [20, 20, 0]
    assert passing(found, "group/full/at_least/3") == [20, 0, 0]
    r2 = np.array([found[f"subjects/{who}/full/r2"] for who in ys])
    t = stats.ttest_ind(r2[:4], r2[4:], equal_var=False).statistic
    np.testing.assert_allclose(found["group/full/between/ab/t"], t, rtol=1e-3, atol=1e-4)

    for shard in ("1/2", "0/2"):
        gyrus("run", config, "--out", tmp_path / "shards", "--shard", shard, ranks=1)
    gyrus("merge", tmp_path / "shards", ranks=3)
    assert_identical(read_results(tmp_path / "shards"), found)


def test_masks_that_differ_give_the_maps_of_missing_voxels(tmp_path, rng):
    ys, x = film(rng, 4, voxels=300)
    masks = rng.uniform(size=(4, 300)) > 0.3
    masks[:, 7] = False
    union = masks.any(0)
    settings = {"groups": {"at_least": [2]}, "null": {"draws": 99}, **QUICK}
    own, blanked = {}, {}
    for (who, y), mask in zip(ys.items(), masks, strict=True):
        own[who], blanked[who] = y[:, mask], np.where(mask, y, np.nan)[:, union]
        grid = mask.reshape((10, 6, 5), order="F").astype("u1")
        nib.save(nib.Nifti1Image(grid, np.eye(4)), tmp_path / f"mask-{who}.nii")
    data = {"mask": "mask-{subject}.nii"}
    found = run(write_study(tmp_path, own, {"x": x}, data=data, **settings))
    expected = run(write_study(tmp_path / "blanked", blanked, {"x": x}, **settings))
    assert len(found["subjects/1/full/r2"]) == masks[0].sum()
    assert np.array_equal(np.isnan(found["group/full/at_least/2/p"]), masks.sum(0)[union] < 2)
    for key in ("r2", "statistic", "at_least/2/statistic", "at_least/2/null_max"):
        key = f"group/full/{key}"
        np.testing.assert_allclose(found[key], expected[key], rtol=1e-3, atol=1e-4, err_msg=key)


def test_where_runs_differ_the_mean_is_of_those_alike_and_p_values_are_combined(tmp_path, rng):
    ys, x = film(rng, 4)
    settings = {"data": {"tr": 2}, "null": {"draws": 199}, **QUICK}
    runs = {who: y[:170] if who == "1" else y for who, y in ys.items()}
    bands = {"x": {who: x[: len(y)] for who, y in runs.items()}}
    found = run(write_study(tmp_path, runs, bands, groups={"at_least": [2, 4]}, **settings))
    del ys["1"]
    alike = run(write_study(tmp_path / "alike", ys, {"x": x}, groups={"at_least": [2]}, **settings))
    for key in ("statistic", "at_least/2/statistic"):
        key = f"group/full/{key}"
        np.testing.assert_allclose(found[key], alike[key], rtol=1e-2, atol=1e-2, err_msg=key)
    largest = np.max([found[f"subjects/{who}/full/p"] for who in runs], axis=0)
    np.testing.assert_array_equal(below("group/full/at_least/4/", found)["p"], largest)


def test_the_mean_of_leave_one_out_correlations_is_not_flipped(tmp_path, rng):
    ys, x = film(rng, 4)
    config = write_study(tmp_path, ys, {"x": x})
    data = {"subjects": list(ys), "responses": "responses-{subject}.npy", "tr": 2}
    config.write_text(toml({"analysis": "isc", "data": data}) + group_tests({"mean": {}}))
    assert "mean cannot be made, and gets no p: each subject's" in gyrus("plan", config).stdout


def test_at_least_k_is_calibrated_on_real_noise(real_data):
    real_data("sherlock")
    for row in measure("at-least-sherlock", 0.025):
        assert row.per_voxel()[0] <= 0.065, row.markdown()
        assert row.family_wise()[1] <= 0.065, row.markdown()
