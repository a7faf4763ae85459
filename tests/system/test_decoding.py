"""Decoding beside scikit-learn: classifiers, sets of labels, regions and searchlights."""

import shutil

import nibabel
import numpy as np
import pytest

from decoding_oracle import (
    CLASSIFIERS,
    decode,
    design,
    patterns,
    read_summary,
    write_decoding,
    write_image,
    write_table,
)
from harness import ROOT, assert_identical, gyrus, map_file, read_results, run, toml

ALL = "subjects/1/decoding/all/"


def assert_decodes_as(results, expected, where=ALL, place=0, rank_slack=1e-6):
    confusion, accuracy, rank_accuracy = expected
    np.testing.assert_array_equal(results[where + "confusion"][place], confusion)
    assert results[where + "accuracy"][place] == pytest.approx(accuracy, abs=1e-6)
    assert results[where + "rank/accuracy"][place] == pytest.approx(rank_accuracy, abs=rank_slack)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize(("classes", "voxels"), [(2, 7), (5, 40), (6, 700)])
def test_classifiers_agree_with_scikit_learn(tmp_path, rng, classifier, classes, voxels):
    table = {name: column[3:] for name, column in design(rng, classes, 5, repeats=3).items()}
    x = patterns(rng, table["label"], voxels, 1.5 / voxels**0.4)
    x += rng.standard_normal((len(x), 1)) * rng.standard_normal(voxels)
    x = 100 + x * rng.uniform(0.5, 4, voxels)
    results = run(write_decoding(tmp_path, x, table, decoding={"classifier": classifier}))
    # The iterative solvers may swap two classes whose scores all but tie.
    swap = 1.01 / len(x) / (classes - 1) if classifier in ("svm", "logistic") else 1e-6
    assert_decodes_as(results, decode(classifier, x, table["label"], table["run"]), rank_slack=swap)


@pytest.mark.parametrize("classifier", ["svm", "logistic"])
def test_cost_is_scikit_learns_c(tmp_path, rng, classifier):
    table = design(rng, 3, 4, repeats=6)
    x = patterns(rng, table["label"], 30, 0.3)
    config = write_decoding(tmp_path, x, table, decoding={"classifier": classifier, "cost": 0.003})
    expected = decode(classifier, x, table["label"], table["run"], cost=0.003)
    assert (expected[0] != decode(classifier, x, table["label"], table["run"])[0]).any()
    assert_decodes_as(run(config), expected)


def test_stable_voxels_are_chosen_in_each_training_set(tmp_path, rng):
    table = design(rng, 8, 5)
    x = np.c_[patterns(rng, table["label"], 20, 0.8), rng.standard_normal((40, 500))]
    config = write_decoding(tmp_path, x, table, decoding={"classifier": "gnb", "stable_voxels": 15})
    assert_decodes_as(run(config), decode("gnb", x, table["label"], table["run"], stable=15))


def test_sets_of_labels_and_their_difference(tmp_path, rng):
    table = design(rng, 9, 5)
    sets = {"clear": ["c00", "c02", "c04", "c06"], "faint": ["c01", "c03", "c05", "c07"]}
    clear = np.isin(table["label"], sets["clear"])
    x = np.where(clear[:, None], *(patterns(rng, table["label"], 40, s) for s in (0.8, 0.05)))
    decoding = {"compare": [["clear", "faint"]], "classifier": "gnb"}
    config = write_decoding(tmp_path, x, table, 500, decoding=decoding, **{"decoding.sets": sets})
    results = run(config)
    ranks = []
    for name, labels in sets.items():
        rows = np.isin(table["label"], labels)
        expected = decode("gnb", x[rows], table["label"][rows], table["run"][rows])
        assert_decodes_as(results, expected, f"subjects/1/decoding/{name}/")
        ranks.append(expected[2])
    value, p = read_summary(tmp_path / "out")["1", "clear-vs-faint", "rank_accuracy_difference"]
    assert value == pytest.approx(ranks[0] - ranks[1], abs=1e-6)
    assert len(results["subjects/1/comparisons/clear-vs-faint/null_max"]) == 69
    assert p < 0.1


def test_training_on_one_condition_and_testing_on_another(tmp_path, rng):
    table = design(rng, 4, 5, repeats=3)
    table["shown"] = np.empty(60, object)
    table["shown"][np.lexsort((table["label"], table["run"]))] = ["word", "picture", "sound"] * 20
    x = patterns(rng, table["label"], 20, 0.5)
    decoding = {"classifier": "gnb", "condition": "shown", "train": "word", "test": "picture"}
    roles = table["shown"] == "word", table["shown"] == "picture"
    expected = decode("gnb", x, table["label"], table["run"], *roles)
    assert_decodes_as(run(write_decoding(tmp_path, x, table, decoding=decoding)), expected)


def test_rows_are_joined_by_name_and_the_group_is_the_mean(tmp_path, rng):
    table = design(rng, 3, 6, repeats=2)
    x, other = (patterns(rng, table["label"], voxels, 0.4) for voxels in (20, 31))
    for subject, order in {"a": 1, "b": -1, "c": 1}.items():
        write_table(tmp_path / f"{subject}.csv", {k: v[::order] for k, v in table.items()})
    subjects = {"a": x, "b": x[::-1], "c": other}
    results = run(write_decoding(tmp_path, subjects, None, 99, data={"samples": "{subject}.csv"}))
    a, b, c = (results[f"subjects/{s}/decoding/all/confusion"] for s in subjects)
    np.testing.assert_array_equal(a, b)
    np.testing.assert_array_equal(results["group/decoding/all/confusion"], a + b + c)
    for name in "accuracy", "null_max":
        own = [results[f"subjects/{s}/decoding/all/{name}"] for s in subjects]
        np.testing.assert_allclose(results[f"group/decoding/all/{name}"], np.mean(own, 0), 1e-6)
    assert read_summary(tmp_path / "out")["group", "all", "accuracy"][1] == 0.01


def test_regions_of_a_scaled_integer_atlas(tmp_path, rng):
    table = design(rng, 3, 5, repeats=2)
    x = patterns(rng, table["label"], 60, 0.4)
    regions = rng.choice([0, 3, 7, 12], 60)
    x[:, regions == 12] = 5
    x[4, np.flatnonzero(regions == 3)[0]] = np.nan
    atlas = nibabel.Nifti1Image((regions * 7).reshape(5, 4, 3, order="F").astype("i2"), np.eye(4))
    atlas.header.set_slope_inter(1 / 7, 0)
    nibabel.save(atlas, tmp_path / "atlas.nii")
    data = {"mask": write_image(tmp_path / "mask.nii", np.ones((5, 4, 3), "u1"), (1, 1, 1))}
    decoding = {"classifier": "gnb", "atlas": "atlas.nii"}
    results = run(write_decoding(tmp_path, x, table, 50, data=data, decoding=decoding))
    assert list(results[ALL + "places"]) == ["region-3", "region-7", "region-12"]
    for place, region in enumerate([3, 7]):
        y = x[:, (regions == region) & np.isfinite(x).all(0)]
        assert_decodes_as(results, decode("gnb", y, table["label"], table["run"]), place=place)
    assert np.isnan([results[ALL + name][2] for name in ("accuracy", "p", "p_fwer", "q")]).all()
    assert (results[ALL + "p_fwer"][:2] >= results[ALL + "p"][:2]).all()


def searchlight_study(folder, rng, classifier, subjects=("1",), draws=99):
    """The signal is in the two lowest planes of x, and the values outside the mask are huge."""
    table = design(rng, 3, 4, repeats=4)
    mask = rng.random((9, 5, 4)) < 0.8
    mask[4, 2, 2] = True
    data = {"mask": write_image(folder / "mask.nii", mask.astype("u1"), (2, 2, 3))}
    for subject in subjects:
        image = rng.standard_normal((*mask.shape, 48))
        image[:2] = patterns(rng, table["label"], 40, 1.5).T.reshape(2, 5, 4, 48)
        image[~mask] = 1e30 * (table["label"] == "c00")
        image[4, 2, 2] = 1
        write_image(folder / f"{subject}.nii", image.astype("f4"), (2, 2, 3))
    data |= {"subjects": list(subjects), "responses": "{subject}.nii"}
    decoding = {"classifier": classifier, "searchlight": 3}
    config = write_decoding(folder, {}, table, draws, data=data, decoding=decoding)
    return config, table, np.argwhere(mask.T)[:, ::-1]


def test_searchlight(tmp_path, rng):
    config, table, cells = searchlight_study(tmp_path, rng, "gnb")
    results = run(config)
    x = nibabel.load(tmp_path / "1.nii").get_fdata()[tuple(cells.T)].T
    usable = x.std(0) > 0
    np.testing.assert_array_equal(np.isnan(results[ALL + "p_fwer"]), ~usable)
    for centre in np.flatnonzero(usable)[::3]:
        inside = usable & (np.linalg.norm((cells - cells[centre]) * (2, 2, 3), axis=1) <= 3)
        _, *expected = decode("gnb", x[:, inside], table["label"], table["run"])
        found = [results[ALL + name][centre] for name in ("accuracy", "rank/accuracy")]
        assert found == pytest.approx(expected, abs=1e-6)
    image = nibabel.load(
        map_file(tmp_path / "out", "sub-1", "decoding/all", "accuracy-significant")
    )
    passing = image.get_fdata()[tuple(cells.T)] > 0
    assert passing[cells[:, 0] < 2].all()
    assert passing[cells[:, 0] > 2].sum() <= 1


@pytest.mark.parametrize("searchlight", [False, True])
def test_ranks_and_shards_give_the_same_bits(tmp_path, rng, searchlight):
    if searchlight:
        config = searchlight_study(tmp_path, rng, "correlation", ("a", "b"), 1100)[0]
    else:
        table = design(rng, 4, 4)
        subjects = {s: patterns(rng, table["label"], 100, 0.3) for s in "ab"}
        config = write_decoding(tmp_path, subjects, table, 1100, decoding={"stable_voxels": 10})
    whole = run(config)
    assert "group/decoding/all/p_fwer" in whole
    assert_identical(whole, run(config, out="ranks", ranks=3))
    for shard in range(3):
        gyrus("run", config, "--out", tmp_path / "shards", "--shard", f"{shard}/3", ranks=1)
    gyrus("merge", tmp_path / "shards", ranks=1)
    assert_identical(whole, read_results(tmp_path / "shards"))
    run(config, "--set", "null.draws=10", out="grown")
    assert_identical(whole, run(config, out="grown"))


@pytest.mark.parametrize(
    ("decoding", "message"),
    [
        ({"label": "rare"}, "the class 'odd' is missing from training when run 1 is held out"),
        ({"label": "lable"}, "has no column 'lable'; the nearest is 'label'"),
        ({"ignore": ["c0"]}, "never holds 'c0'; the nearest is 'c00'"),
        ({"ignore": ["c00", "c01"]}, "takes 2 to 1000 labels, but 'all' has 1"),
        ({"folds": "trial"}, "nothing can be tested"),
        ({"folds": "half", "average": True, "classifier": "gnb"}, "naive Bayes needs two"),
        ({"folds": "trial", "blocks": "run", "label": "side"}, "cut a block of"),
        ({"labels": ["c00", "c01"], "stable_voxels": 3}, "with stable voxels takes 3"),
        ({"searchlight": 4}, "a searchlight needs to know where the voxels lie"),
        ({"atlas": "1.npy"}, "an atlas has one for each of the 5 voxels"),
        ({"classifier": "lda"}, 'decoding.classifier must be "gnb"'),
        ({"train": "a"}, "decoding.condition is required"),
        ({"compare": [["all", "some"]]}, "must be a pair of names from decoding.sets"),
    ],
)
def test_what_cannot_be_decoded_is_named_before_any_work(tmp_path, rng, decoding, message):
    table = design(rng, 3, 4)
    table |= {"rare": ["odd", *table["label"][1:]], "trial": range(12)}
    table |= {"half": np.repeat([1, 2], 6), "side": ["l", "r"] * 6}
    config = write_decoding(tmp_path, rng.standard_normal((12, 5)), table, 9, decoding=decoding)
    assert message in gyrus("run", config, "--out", tmp_path / "out", ranks=1, status=2).stderr
    assert not (tmp_path / "out").exists()


def test_the_example_config_reads_phrases_after_their_onset(tmp_path):
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    design = "adjective-noun"
    gyrus("simulate", "--design", design, "--out", tmp_path / "out/phrases" / design)
    run(tmp_path / "configs/decoding.toml", "--set", "null.draws=39", out=tmp_path / "results")
    summary = read_summary(tmp_path / "results")
    assert summary["group", "phrases/at-6s", "rank_accuracy_fwer"][1] == 1 / 40
    assert summary["group", "phrases", "rank_accuracy"][0] > 0.7
    assert summary["group", "phrases/at-0s", "rank_accuracy"][0] < 0.6


def test_a_comparison_needs_every_label_tested(tmp_path, rng):
    table = design(rng, 4, 4)
    table["shown"] = np.where((table["run"] == 4) & (table["label"] != "c02"), "late", "early")
    decoding = {"condition": "shown", "train": ["early", "late"], "test": "late"}
    config = {"decoding": decoding | {"compare": [["a", "b"]]}}
    config["decoding.sets"] = {"a": ["c00", "c01"], "b": ["c02", "c03"]}
    study = write_decoding(tmp_path, rng.standard_normal((16, 5)), table, **config)
    assert "'c02' is never tested" in gyrus("plan", study, ranks=1, status=2).stderr


def test_a_cost_too_high_for_the_voxels_is_refused(tmp_path, rng):
    x = rng.standard_normal((12, 6000))
    config = write_decoding(tmp_path, x, design(rng, 3, 4), decoding={"cost": 100})
    assert "decoding.cost may be at most" in gyrus("plan", config, ranks=1, status=2).stderr


@pytest.mark.parametrize(
    ("grid", "mask", "correct"), [("slice", "slice_mask", 60), ("25mm", "25mm_mask_brain", 25)]
)
@pytest.mark.parametrize("source", ["samples", "events"])
def test_haxby(tmp_path, real_data, grid, mask, correct, source):
    folder = real_data("haxby2001")
    data = {"responses": sorted(folder.glob(f"*_{grid}_bold.nii.gz")), "tr": 2.5}
    data["mask"] = folder / f"{mask}.nii.gz"
    config = {"analysis": "decoding", "data": data, "preprocess": {"detrend": 1}}
    config["decoding"] = {"classifier": "correlation"}
    if source == "samples":
        data["samples"] = folder / "volume_labels.csv"
        config["decoding"] |= {"ignore": ["rest"], "average": True}
    else:
        data["events"] = sorted(folder.glob("*_events.tsv"))
        config["decoding"]["label"] = "trial_type"
        config["trials"] = {"delay": 0}
    (tmp_path / "study.toml").write_text(toml(config))
    results = run(tmp_path / "study.toml")
    assert results[ALL + "accuracy"] == pytest.approx(correct / 96)
    assert results[ALL + "p"] == 1 / 1001 if correct == 60 else results[ALL + "p"] < 0.01
