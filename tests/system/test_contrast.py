"""The GLM, its contrasts and its localisers, beside nilearn and simulated truth."""

import csv
import shutil

import nibabel
import numpy as np
import pandas as pd
import pytest
from nilearn.glm.first_level import FirstLevelModel
from scipy import stats

from calibration import measure
from harness import ROOT, assert_identical, gyrus, map_file, read_results, run, toml
from localiser_study import TR, blocks, brief_events, response, write_localiser
from synthetic import series

VOLUMES = 120
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")


def subject(rng, runs=3, voxels=60, schedule=blocks, effect=1.5):
    """In the first third of the voxels, a exceeds b."""
    events = [schedule(rng, VOLUMES) for _ in range(runs)]
    amplitudes = {"a": 1 + effect * (np.arange(voxels) < voxels // 3), "b": 1, "c": 0.5}
    return response(events, VOLUMES, amplitudes) + series(rng, runs * VOLUMES, voxels, 0.4), events


def rows_of(file):
    with file.open() as lines:
        return list(csv.DictReader(lines, delimiter="\t"))


def nilearn_maps(images, events, confounds, mask, contrast, **options):
    model = FirstLevelModel(hrf_model="spm", high_pass=1 / 128, mask_img=mask, **options)
    maps = model.fit(images, events, confounds).compute_contrast(contrast, output_type="all")
    inside = nibabel.load(mask).get_fdata().ravel("F") != 0
    names = {"effect": "effect_size", "t": "stat", "z": "z_score"}
    return {ours: maps[theirs].get_fdata().ravel("F")[inside] for ours, theirs in names.items()}


def assert_close(results, path, theirs, tolerance):
    """As a share of the map's root mean square."""
    for name, values in theirs.items():
        gap = np.linalg.norm(results[f"{path}/{name}"] - values) / np.linalg.norm(values)
        assert gap < tolerance, (name, gap)


@pytest.mark.parametrize(("schedule", "noise"), [(blocks, "ar1"), (brief_events, "white")])
def test_agrees_with_nilearn(tmp_path, rng, schedule, noise):
    y, events = subject(rng, schedule=schedule)
    motion = series(rng, len(y), 2, 0.9)
    y = 100 + y + motion @ rng.standard_normal((2, 60)) + np.linspace(0, 3, len(y))[:, None]
    nibabel.save(nibabel.Nifti1Image(np.ones((5, 4, 3), "u1"), np.eye(4)), tmp_path / "mask.nii")
    pd.DataFrame(motion, columns=["x", "y"]).to_csv(tmp_path / "motion.csv", index=False)
    config = write_localiser(
        tmp_path,
        {"1": (y, events)},
        data={"mask": "mask.nii", "confounds": "motion.csv"},
        preprocess={"percent_change": True},
        glm={"noise": noise},
        contrasts={"mix": "a - 0.5 * b - 0.5*c"},
    )
    results = run(config)
    theirs = nilearn_maps(
        [
            nibabel.Nifti1Image(part.T.reshape(5, 4, 3, -1, order="F"), np.eye(4))
            for part in np.split(y, 3)
        ],
        [pd.DataFrame(each, columns=["onset", "duration", "trial_type"]) for each in events],
        np.split(motion, 3),
        tmp_path / "mask.nii",
        ["a - 0.5 * b - 0.5 * c"] * 3,
        t_r=TR,
        noise_model=noise.replace("white", "ols"),
    )
    assert_close(results, "subjects/1/contrast/mix", theirs, 0.02)
    image = nibabel.load(map_file(tmp_path / "out", "sub-1", "contrast/mix", "z"))
    assert np.array_equal(image.get_fdata().ravel("F"), results["subjects/1/contrast/mix/z"])
    design = response(events, VOLUMES, dict(zip("abc", np.eye(3), strict=True)))
    assert np.allclose(results["subjects/1/design"], design, atol=1e-6)


def test_haxby_agrees_with_nilearn_and_finds_the_house_area(tmp_path, real_data):
    folder = real_data("haxby2001")
    files = {
        key: [str(folder / f"run-{number:02}_{name}") for number in range(1, 13)]
        for key, name in [
            ("responses", "slice_bold.nii.gz"),
            ("events", "events.tsv"),
            ("confounds", "motion.txt"),
        ]
    }
    config = {
        "analysis": "contrast",
        "data": files | {"mask": folder / "slice_mask.nii.gz", "tr": 2.5},
        "preprocess": {"percent_change": True},
        "contrasts": {"houses": "house - face"},
        "localiser": [{"contrast": "houses", "voxels": 10}],
    }
    (tmp_path / "study.toml").write_text(toml(config))
    results = run(tmp_path / "study.toml")
    theirs = nilearn_maps(
        files["responses"],
        files["events"],
        [np.loadtxt(file) for file in files["confounds"]],
        folder / "slice_mask.nii.gz",
        ["house - face"] * 12,
        t_r=2.5,
    )
    assert_close(results, "subjects/1/contrast/houses", theirs, 0.02)
    passing = results["subjects/1/contrast/houses/p_fwer"] <= 0.05
    assert passing[theirs["z"] > 6].all()
    assert passing.any()
    assert not passing[theirs["z"] < 2].any()
    held_out = {
        name: results[f"subjects/1/localiser/houses/condition-{name}/regions/effect"][0]
        for name in results["conditions"]
    }
    assert max(held_out, key=held_out.get) == "house"


@pytest.fixture
def cohort(tmp_path, rng):
    subjects = {str(i): subject(rng, voxels=150) for i in range(8)}
    subjects["2"][0][:, 140] = 7
    np.save(tmp_path / "parcels.npy", 1 + np.arange(150)[None] // 75)
    return write_localiser(
        tmp_path,
        subjects,
        preprocess={"standardize": False},
        localiser=[{"contrast": "ab", "parcels": "parcels.npy", "top": 0.2}],
        regions={"atlas": "parcels.npy"},
        null={"draws": 299},
    )


def test_a_group_finds_the_truth_with_the_same_bits_anywhere(cohort):
    results = run(cohort)
    own, group = "subjects/0/contrast/ab/", "group/contrast/ab/"
    assert results[group + "effect"][:50].mean() == pytest.approx(1.5, abs=0.05)
    for path in own, group:
        assert (results[path + "p_fwer"][:50] <= 0.05).mean() > 0.7
        assert (results[path + "p_fwer"][50:] <= 0.05).sum() <= 1
    effects = [results[f"subjects/{i}/contrast/ab/effect"] for i in range(8)]
    t = stats.ttest_1samp(effects, 0, nan_policy="omit").statistic
    assert np.allclose(results[group + "t"], t, rtol=1e-3, atol=1e-4)
    for name in "effect", "t", "z", "p", "p_fwer", "q":
        assert np.flatnonzero(np.isnan(results[f"subjects/2/contrast/ab/{name}"])).tolist() == [140]

    # Only the first parcel responds; choosing the best of the second's noise gains nothing.
    path = "group/localiser/ab/contrast/ab/regions/"
    assert (results[path + "effect_low"] < [1.55, 0.03]).all()
    assert (results[path + "effect_high"] > [1.45, -0.03]).all()
    assert (results[path + "between_t_p_fwer"] <= 0.05).tolist() == [True, False]

    assert_identical(results, run(cohort, out="three", ranks=3))
    out = cohort.parent / "shards"
    for shard in range(2):
        gyrus("run", cohort, "--out", out, "--shard", f"{shard}/2", ranks=1)
    gyrus("merge", out, ranks=1)
    assert_identical(results, read_results(out))
    for table in "localisers.tsv", "regions.tsv":
        assert (out / table).read_text() == (cohort.parent / "out" / table).read_text()


def test_localisers_choose_in_some_runs_and_measure_in_the_others(tmp_path, rng):
    y, events = subject(rng, effect=0.4)
    options = {"preprocess": {"standardize": False}, "null": {"draws": 0}}
    parts = {str(i): (part, [events[i]]) for i, part in enumerate(np.split(y, 3))}
    alone = run(write_localiser(tmp_path / "alone", parts, **options))
    effect, t = (
        np.array([alone[f"subjects/{i}/contrast/ab/{name}"] for i in range(3)])
        for name in ("effect", "t")
    )

    def t_of(runs):
        return effect[runs].sum(0) / np.sqrt(((effect / t)[runs] ** 2).sum(0))

    localisers = [
        {"name": "turns", "contrast": "ab"},
        {"name": "first", "contrast": "ab", "runs": [1], "threshold": 1.5},
        {"name": "strict", "contrast": "ab", "threshold": 30},
    ]
    results = run(write_localiser(tmp_path, {"1": (y, events)}, localiser=localisers, **options))

    def in_turn(count):
        others = [[j for j in range(3) if j != i] for i in range(3)]
        return np.mean([effect[i, np.argsort(-t_of(others[i]))[:count]] for i in range(3)])

    chosen = alone["subjects/0/contrast/ab/z"] >= 1.5
    expected = {"turns": in_turn(6), "first": effect[1:, chosen].mean(), "strict": in_turn(1)}
    table = {row["map"]: row for row in rows_of(tmp_path / "out/localisers.tsv")}
    for name, value in expected.items():
        assert float(table[f"localiser/{name}/contrast/ab"]["value"]) == pytest.approx(value, 1e-3)
    assert np.array_equal(results["subjects/1/localiser/first/label"], chosen)
    assert float(table["localiser/first/condition-c"]["voxels"]) == chosen.sum()


def test_conditions_may_lie_in_different_runs_or_be_missing(tmp_path, rng):
    apart = [brief_events(rng, VOLUMES, names) for names in ("ac", "bc")]
    y = response(apart, VOLUMES, {"a": 3, "b": 1, "c": 2}) + 0.01 * series(rng, 2 * VOLUMES, 9)
    lacking = [brief_events(rng, VOLUMES, "ac")] * 2
    config = write_localiser(
        tmp_path, {"x": (y, apart), "y": (y, lacking)}, preprocess={"standardize": False}
    )
    assert "contrast/ab cannot be estimated, as 'b' never occurs (subject y)" in plan(config)
    results = run(config)
    assert np.allclose(results["subjects/x/contrast/ab/effect"], 2, atol=0.05)
    assert (results["subjects/x/contrast/ab/p_fwer"] <= 0.01).all()
    for name in "effect", "t", "p":
        assert np.isnan(results[f"subjects/y/contrast/ab/{name}"]).all()


def plan(config, *options, status=0):
    done = gyrus("plan", config, *options, status=status)
    return done.stdout + done.stderr


def test_events_as_bids_allows_them(tmp_path, rng):
    config = write_localiser(
        tmp_path,
        {"1": subject(rng, runs=1)},
        contrasts={"ab": "go-left/1 - stop signal"},
        glm={"ignore": ["rest"], "duration": 2, "slice_time": 0.75},
        null={"draws": 0},
    )
    (tmp_path / "1.tsv").write_text(
        "trial_type\tonset\tduration\tmodulation\nstop signal\t50\tn/a\t2\ngo-left/1\t-4\t10\t1\n"
        "rest\t0\t9\tn/a\nn/a\t7\t1\t1\ngo-left/1\t999\t1\t1\nstop signal\t90\t0\t1\n"
    )
    assert "Events after the end of their run: 1" in plan(config)
    events = [[(-4.75, 10, "go"), (49.25, 2, "stop"), (89.25, 1e-5, "impulse")]]
    expected = response(events, VOLUMES, {"go": [1, 0], "stop": [0, 2], "impulse": [0, 1e5]})
    assert np.allclose(run(config)["subjects/1/design"], expected, atol=1e-4)


HEADER = "onset\tduration\ttrial_type\n"


@pytest.mark.parametrize(
    ("setting", "events", "message"),
    [
        ("contrasts.ab=a - d", None, "names the condition 'd', but the events have only a, b, c"),
        ("contrasts.ab=a-b", None, "put spaces around + and -"),
        ("contrasts.ab=a - ", None, "contrasts.ab must be a sum"),
        ("contrasts.ab={a = 0}", None, "must give some conditions a weight"),
        ('localiser=[{contrast = "ab"}]', None, "needs a run that can estimate contrast/ab, and"),
        ('localiser=[{contrast = "ab", runs = [2]}]', None, "names run 2, but there are 1"),
        ('localiser=[{contrast = "ab", top = 10}]', None, "must be a share"),
        ("seed=1", "9\t5\ta\n9\t5\tb\n", "cannot be estimated, as 'a' cannot be told from"),
        ("seed=1", "9\t1\ta\n90\t1\tb\n", "contrast/ab cannot be tested"),
        ("seed=1", "9000\t5\ta\n30000\t5\tb\n", "onsets are seconds"),
        ("seed=1", "9\t-5\ta\n", "1.tsv: row 1 has a negative duration"),
        ("seed=1", "9\t5\ta\n19\tn/a\tb\n", "1.tsv: row 2 has no duration"),
    ],
)
def test_faults_are_named_before_any_work(tmp_path, rng, setting, events, message):
    config = write_localiser(tmp_path, {"1": subject(rng, runs=1, schedule=brief_events)})
    if events:
        (tmp_path / "1.tsv").write_text(HEADER + events)
    assert message in plan(config, "--set", setting, status=2)


@pytest.mark.parametrize(
    "scenario", ["contrast-events", "contrast-uneven", "contrast-group", "localiser"]
)
def test_false_positives_and_power(scenario):
    for row in measure(scenario, 0.05):
        assert row.per_voxel()[1] <= 0.055, row.markdown()
        assert row.family_wise()[1] <= 0.065, row.markdown()
        assert (row.power <= 0.05).mean() > 0.3, row.markdown()


def test_the_example_config(tmp_path):
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    small = "--design", "adjective-noun", "--subjects", 8, "--voxels", 100
    gyrus("simulate", *small, "--out", tmp_path / "out/phrases/localiser")
    results = run(tmp_path / "configs/contrast.toml", out=tmp_path / "results")
    truth = nibabel.load(tmp_path / "out/phrases/localiser/truth.nii.gz").get_fdata().ravel("F")
    inside = nibabel.load(tmp_path / "out/phrases/localiser/mask.nii.gz").get_fdata().ravel("F")
    passing = results["subjects/01/contrast/animals/p_fwer"] <= 0.05
    assert passing.any()
    assert truth[inside != 0][passing].all()
