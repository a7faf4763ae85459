"""Tests between subjects on stacks of maps, beside SciPy, nilearn and direct fits."""

import csv

import nibabel as nib
import numpy as np
import pytest
from nilearn.mass_univariate import permuted_ols
from scipy import stats

from calibration import measure
from calibration.rates import below
from harness import assert_identical, gyrus, map_file, read_results, run, toml
from stacks import group_tests, write_participants, write_stacks


def robust_t(x, y, families=None):
    """Of the last column of x, with its estimate: the sandwich with HC2's inflation."""
    inverse = np.linalg.pinv(x)
    say = inverse[-1] / np.sqrt(1 - np.diag(x @ inverse))
    scores = say[:, None] * (y - x @ inverse @ y)
    if families is not None:
        scores = (np.unique(families)[:, None] == families) @ scores
    return inverse[-1] @ y / np.linalg.norm(scores, axis=0), inverse[-1] @ y


def exact_p(observed, drawn):
    """`drawn` holds every rearrangement, the observed one too."""
    least = observed - 1e-6 * abs(observed)
    return (drawn >= least).mean(0), (drawn.max(1)[:, None] >= least).mean(0)


@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
def test_all_flips_of_a_few_subjects_are_scipys(tmp_path, rng, alternative):
    y = rng.standard_normal((9, 150)).astype("f4") + np.linspace(-2, 2, 150, dtype="f4")
    config = write_stacks(tmp_path, {"a": y}, groups={"alternative": alternative})
    found = below("group/a/", run(config))
    exact = stats.permutation_test(
        [y.astype(float)],
        lambda x, axis: stats.ttest_1samp(x, 0, axis=axis).statistic,
        permutation_type="samples",
        alternative=alternative,
    )
    np.testing.assert_allclose(found["t"], exact.statistic, rtol=1e-5)
    np.testing.assert_allclose(found["effect"], y.mean(0), atol=1e-6)
    np.testing.assert_allclose(found["p"], exact.pvalue, atol=1.01 / 256)
    assert np.isclose(found["p"], exact.pvalue).mean() > 0.98
    size = abs if alternative == "two-sided" else np.positive
    _, p_fwer = exact_p(size(exact.statistic), size(exact.null_distribution))
    np.testing.assert_allclose(found["p_fwer"], p_fwer, atol=1.01 / 256)


def test_a_mean_agrees_with_nilearn(tmp_path, rng):
    y = rng.standard_normal((17, 300)) + np.linspace(-1.5, 1.5, 300)
    found = below("group/a/", run(write_stacks(tmp_path, {"a": y}, null={"draws": 4000})))
    theirs = permuted_ols(np.ones((17, 1)), y, n_perm=4000, model_intercept=False, random_state=0)
    np.testing.assert_allclose(found["t"], theirs["t"][0], rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(found["p_fwer"], 10 ** -theirs["logp_max_t"][0], atol=0.04)


def test_two_groups_take_the_larger_p_of_all_permutations_and_all_flips(tmp_path, rng):
    y = rng.standard_normal((10, 100)).astype("f4").astype(float)
    y[:5] = 2 * y[:5] + np.linspace(-4, 4, 100)
    tests = {"age": {"compare": "group", "levels": ["child", "adult"]}}
    config = write_stacks(tmp_path, {"a": y}, {"group": ["child"] * 5 + ["adult"] * 5}, tests)
    found = below("group/a/between/age/", run(config))

    def welch(first, second, axis=0):
        return stats.ttest_ind(first, second, axis=axis, equal_var=False).statistic

    permuted = stats.permutation_test([y[:5], y[5:]], welch).null_distribution
    signs = 1 - 2 * (np.arange(1024)[:, None, None] >> np.arange(10)[:, None] & 1)
    flipped = (1 + 1 / 5**2) * welch(*np.split(signs * (y - y.mean(0)), 2, axis=1), axis=1)
    t = welch(y[:5], y[5:])
    p, p_fwer = np.maximum(exact_p(abs(t), abs(permuted)), exact_p(abs(t), abs(flipped)))
    np.testing.assert_allclose(found["t"], t, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(found["effect"], y[:5].mean(0) - y[5:].mean(0), atol=1e-5)
    np.testing.assert_allclose(found["p"], p, atol=0.009)
    np.testing.assert_allclose(found["p_fwer"], p_fwer, atol=0.009)
    assert np.isclose(found["p"], p).mean() > 0.95
    assert len(found["permutation_null_max"]) == 251


def test_a_covariate_with_nuisance_agrees_with_a_direct_fit_and_nilearn(tmp_path, rng):
    motion, sex = rng.standard_normal(120), rng.choice(["f", "m"], 120)
    age = 20 + 3 * motion + 4 * rng.standard_normal(120)
    y = rng.standard_normal((120, 200)) + 2 * motion[:, None] + (sex == "f")[:, None]
    y += np.outer(age, np.linspace(-0.1, 0.1, 200))
    tests = {"age": {"covariate": "age", "nuisance": ["motion", "sex"]}}
    columns = {"age": age, "motion": motion, "sex": sex}
    config = write_stacks(tmp_path, {"a": y}, columns, tests, null={"draws": 2000})
    found = below("group/a/between/age/", run(config))
    nuisance = np.c_[motion, sex == "f"]
    t, effect = robust_t(np.c_[np.ones(120), nuisance, age], y)
    np.testing.assert_allclose(found["t"], t, atol=1e-4)
    np.testing.assert_allclose(found["effect"], effect, atol=1e-6)
    # Its t assumes equal variances, which hold here.
    theirs = permuted_ols(age[:, None], y, nuisance, n_perm=1000, random_state=0)
    assert np.corrcoef(found["t"], theirs["t"][0])[0, 1] > 0.99
    assert ((found["p_fwer"] <= 0.05) == (10 ** -theirs["logp_max_t"][0] <= 0.05)).mean() > 0.9


def test_paired_maps_subsets_blocks_and_families(tmp_path, rng):
    first, second = rng.standard_normal((2, 24, 70)).astype("f4") + rng.standard_normal((24, 1))
    old, site, family = np.arange(24) % 2, np.arange(24) // 8, np.arange(24) // 3
    columns = {"old": old, "site": [f"s{i}" for i in site], "family": family}
    tests = {
        "gain": {"paired": ["a", "b"]},
        "interaction": {"paired": ["a", "b"], "compare": "old", "levels": [1, 0]},
        "old": {"where.old": 1, "maps": ["a"]},
        "by-site": {"compare": "old", "blocks": "site"},
        "related": {"families": "family"},
    }
    found = run(write_stacks(tmp_path, {"a": first, "b": second}, columns, tests))
    ones = np.ones((24, 1))
    for path, t in {
        "between/gain": stats.ttest_rel(first, second).statistic,
        "between/interaction": robust_t(np.c_[ones, old], first - second)[0],
        "a/between/old": stats.ttest_1samp(first[1::2], 0).statistic,
        "b/between/by-site": robust_t(np.c_[site[:, None] == range(3), 1 - old], second)[0],
        "b/between/related": robust_t(ones, second, family)[0],
    }.items():
        np.testing.assert_allclose(found[f"group/{path}/t"], t, atol=1e-4, err_msg=path)
    assert "group/b/between/old/t" not in found
    assert len(found["group/a/between/related/null_max"]) == 2**7 - 1


def test_subjects_trade_places_within_blocks_only(tmp_path, rng):
    columns = {"treated": [0, 1] * 7, "twins": np.arange(14) // 2}
    y = rng.standard_normal((14, 50)) + 100 * rng.standard_normal((7, 50)).repeat(2, 0)
    tests = {"x": {"compare": "treated", "blocks": "twins"}}
    found = below("group/a/between/x/", run(write_stacks(tmp_path, {"a": y}, columns, tests)))
    np.testing.assert_allclose(found["t"], stats.ttest_rel(y[::2], y[1::2]).statistic, atol=1e-3)
    assert len(found["permutation_null_max"]) == 2**7 - 1


def test_a_voxel_is_tested_in_the_subjects_who_have_it(tmp_path, rng):
    y = rng.standard_normal((20, 130)) + 5
    y[:, 4:][rng.uniform(size=(20, 126)) < 0.12] = np.nan
    y[:, 0], y[:, 1], y[:11, 2], y[:6, 3] = 3, np.nan, np.inf, np.nan
    tests = {"x": {"compare": "group"}}
    found = run(write_stacks(tmp_path, {"a": y}, {"group": ["a"] * 8 + ["b"] * 12}, tests))
    mean, difference = below("group/a/", found), below("group/a/between/x/", found)
    assert np.array_equal(mean["subjects"], np.isfinite(y).sum(0))
    for key in ("effect", "t", "p", "p_fwer", "q"):
        assert np.isnan(mean[key]).nonzero()[0].tolist() == [0, 1, 2]
        assert np.isnan(difference[key]).nonzero()[0].tolist() == [0, 1, 2, 3]
    t = stats.ttest_1samp(y[:, 3:], 0, nan_policy="omit").statistic
    np.testing.assert_allclose(mean["t"][3:], t, rtol=1e-4)
    t = stats.ttest_ind(y[:8, 4:], y[8:, 4:], equal_var=False, nan_policy="omit").statistic
    np.testing.assert_allclose(difference["t"][4:], t, atol=1e-4)


def test_images_apart_or_together_with_own_masks_or_zeros(tmp_path, rng):
    maps = (rng.standard_normal((6, 5, 4, 12)) + 1).astype("f4")
    masks = rng.uniform(size=maps.shape) > 0.1
    masks[0] = False
    maps[3, 2, 1] = -10 - maps[3, 2, 1]

    def save(name, values):
        nib.save(nib.Nifti1Image(values.astype("f4"), np.diag([2, 2, 2, 1])), tmp_path / name)

    ids = [f"{i:02}" for i in range(12)]
    for i, who in enumerate(ids):
        save(f"map-{who}.nii.gz", maps[..., i])
        save(f"mask-{who}.nii", masks[..., i])
    save("all.nii.gz", maps * masks)
    images = []
    for name, keys in {
        "map-{subject}.nii.gz": {"subjects": ids, "mask": "mask-{subject}.nii"},
        "all.nii.gz": {},
    }.items():
        config = tmp_path / "study.toml"
        config.write_text(toml({"analysis": "group", "data": keys, "maps": {"a": name}}))
        run(config, out=name[:3])
        files = (
            map_file(tmp_path / name[:3], "group", "a", x) for x in ("p", "effect-significant")
        )
        images.append(np.nan_to_num([nib.load(file).get_fdata() for file in files]))
    np.testing.assert_array_equal(*images)
    assert images[0][1][3, 2, 1] == pytest.approx(maps[3, 2, 1][masks[3, 2, 1]].mean())


def test_rows_join_by_name_and_missing_values_leave_a_subject_out(tmp_path, rng):
    y, age = rng.standard_normal((14, 40)), rng.uniform(3, 12, 14).round(1)
    ids = [f"{i + 1:03}" for i in range(14)]
    for who, values in zip(ids, y, strict=True):
        np.save(tmp_path / f"{who}.npy", values)
    # As a spreadsheet leaves it: reordered, without the zeros, and with someone who has no map.
    cells = ["n/a", *age[1:], 50]
    write_participants(tmp_path, {"Age": cells[::-1]}, [str(i) for i in range(15, 0, -1)])
    config = {"analysis": "group", "data": {"subjects": ids}, "maps": {"a": "{subject}.npy"}}
    config["groups"] = {"participants": "participants.tsv"}
    (tmp_path / "study.toml").write_text(toml(config) + group_tests({"age": {"covariate": "age"}}))
    log = gyrus("run", tmp_path / "study.toml", "--out", tmp_path / "out", ranks=1).stderr
    assert "for a missing value: 001\n" in log
    t, _ = robust_t(np.c_[np.ones(13), age[1:]], y[1:])
    np.testing.assert_allclose(
        read_results(tmp_path / "out")["group/a/between/age/t"], t, atol=1e-4
    )


def test_a_design_that_cannot_be_tested_is_named_and_gets_no_p(tmp_path, rng):
    columns = {"group": ["a"] + ["b"] * 9, "age": range(10), "months": range(0, 120, 12)}
    tests = {"one": {"compare": "group"}, "same": {"covariate": "age", "nuisance": "months"}}
    config = write_stacks(tmp_path, {"a": rng.standard_normal((10, 20))}, columns, tests)
    plan = gyrus("plan", config).stdout
    assert "one cannot be made, and gets no p: one subject alone decides" in plan
    assert "same cannot be made, and gets no p: what it tests is constant, or the nuis" in plan
    found = run(config)
    assert all(np.isnan(found[f"group/a/between/{name}/p"]).all() for name in tests)
    with (tmp_path / "out/summary.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["p"] != "n/a"]
    assert [(row["model"], float(row["p"])) for row in rows] == [
        ("a", pytest.approx(found["group/a/p_fwer"].min()))
    ]


@pytest.mark.parametrize(
    ("test", "ids", "message"),
    [
        ({"covariate": "aeg"}, "123456", "has no column 'aeg'; the nearest is 'age'"),
        ({"nuisance": "age"}, "123456", "row 3, column 'age': 'five' is not a number"),
        ({"compare": "group"}, "123456", "column 'group' has 3 values"),
        ({"compare": "group", "levels": ["a", "bb"]}, "123456", "no value 'bb'"),
        ({"paired": ["a", "c"]}, "123456", "names no map: 'c'"),
        ({"compare": "group", "covariate": "age"}, "123456", "are two tests"),
        ({}, "123455", "rows 5 and 6 are both subject '5'"),
        ({}, "123457", "lacks subject '6'"),
    ],
)
def test_bad_input(tmp_path, test, ids, message):
    columns = {"age": [3, 4, "five", 6, 7, 8], "group": "aabbcc"}
    data = {"subjects": list("123456")}
    config = write_stacks(tmp_path, {"a": np.eye(6)}, columns, {"x": test}, data=data)
    write_participants(tmp_path, columns, ids)
    assert message in gyrus("plan", config, status=2).stderr


def test_a_stack_of_the_wrong_height_is_refused(tmp_path):
    config = write_stacks(tmp_path, {"a": np.eye(6), "b": np.eye(5, 6)})
    assert "b.npy: has 5 rows or volumes, but must have one for each of 6" in (
        gyrus("plan", config, status=2).stderr
    )


def test_ranks_and_shards_give_the_same_bits(tmp_path, rng):
    y = rng.standard_normal((15, 700))
    y[rng.uniform(size=y.shape) < 0.03] = np.nan
    columns = {"age": rng.standard_normal(15), "motion": rng.standard_normal(15)}
    tests = {"age": {"covariate": "age", "nuisance": "motion"}}
    config = write_stacks(tmp_path, {"a": y}, columns, tests, null={"draws": 600})
    whole = run(config)
    assert_identical(run(config, out="ranks", ranks=3), whole)
    for shard in ("1/2", "0/2"):
        gyrus("run", config, "--out", tmp_path / "shards", "--shard", shard, ranks=1)
    gyrus("merge", tmp_path / "shards", ranks=1)
    assert_identical(read_results(tmp_path / "shards"), whole)


def test_a_small_noisy_group_is_calibrated_where_the_usual_shuffle_is_not():
    (row,) = measure("between-groups-unequal-17", 0.2)
    assert 0.025 <= row.per_voxel()[0] <= 0.065, row.markdown()
    assert row.family_wise()[1] <= 0.065, row.markdown()
    assert (row.shuffle <= 0.05).mean() > 0.1
