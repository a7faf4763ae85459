"""A BIDS folder gives the results of the same files named one by one."""

import json
import shutil
import tomllib

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.glm.first_level import compute_regressor
from nilearn.maskers import NiftiMasker

from fmriprep import MOTION, confounds_table, func_file, save_table, write_run
from harness import assert_identical, gyrus, map_file, run, toml, write_study

SHAPE = (4, 4, 3)
VOLUMES = 60
RUNS = {"01": ["ses-a_task-film_run-2", "ses-a_task-film_run-10", "ses-b_task-film_run-1"]}
RUNS["02"] = RUNS["01"][:2]
MNI = "space-MNI152NLin2009cAsym_res-2"
FIT = {"search": {"alphas": [10.0]}, "cv": {"outer": 2, "inner": 2}, "null": {"draws": 50}}
EVENTS = {"name": "events", "file": "{events}", "hrf": True}


def image(values):
    return nib.Nifti1Image(np.asarray(values, "f4"), np.diag([2.0, 2, 2, 1]))


def events_table(rng):
    onsets = np.arange(2, 100, 8) + rng.uniform(0, 2, 13).round(2)
    return pd.DataFrame({"onset": onsets, "duration": 4, "trial_type": np.resize(["a", "b"], 13)})


@pytest.fixture
def study(tmp_path, rng):
    """Raw events, whose run numbers are padded, with fMRIPrep's output among the derivatives."""
    for subject, names in RUNS.items():
        for number, name in enumerate(names):
            mask = np.ones(SHAPE)
            mask[number, int(subject), 0] = 0
            bold = image(100 + rng.standard_normal((*SHAPE, VOLUMES)))
            table = confounds_table(rng, VOLUMES, spikes=2)
            table["non_steady_state_outlier00"] = np.arange(VOLUMES) == 0
            stem = f"sub-{subject}_{name}"
            prep = tmp_path / "derivatives/fmriprep"
            write_run(prep, stem, bold, image(mask), table.astype(float), StartTime=0.9)
            padded = stem.replace("run-", "run-0")
            save_table(func_file(tmp_path, f"{padded}_events.tsv"), events_table(rng))
    (tmp_path / "task-film_bold.json").write_text('{"RepetitionTime": 2}')
    return tmp_path


def write_config(folder, name="study.toml", **tables):
    data = {"bids": "."} | tables.pop("data", {})
    (folder / name).write_text(
        toml({"analysis": "encoding", "data": data, "band": [EVENTS], **FIT, **tables})
    )
    return folder / name


def refusal(config):
    return gyrus("plan", config, status=2, ranks=1).stderr


def prepared(study, name):
    return func_file(study / "derivatives/fmriprep", name)


def test_a_folder_stands_for_its_files(study):
    preprocess = {"confounds": "motion", "censor": 0.5}
    config = write_config(study, preprocess=preprocess)
    assert "Subjects with fewer than 3 runs: 02 (2)" in gyrus("plan", config, ranks=1).stdout
    found = run(config)

    masks = [nib.load(file).get_fdata() for file in study.rglob("*_mask.nii.gz")]
    nib.save(image(np.prod(masks, axis=0)), study / "common.nii")
    for subject, names in RUNS.items():
        stems = [f"sub-{subject}_{name}" for name in names]
        data = {
            "responses": [prepared(study, f"{s}_{MNI}_desc-preproc_bold.nii.gz") for s in stems],
            "confounds": [prepared(study, f"{s}_desc-confounds_timeseries.tsv") for s in stems],
            "mask": "common.nii",
            "tr": 2,
        }
        events = [func_file(study, f"{s.replace('run-', 'run-0')}_events.tsv") for s in stems]
        band = EVENTS | {
            "file": events,
            "onset": "onset",
            "categories": "trial_type",
            "start": -0.9,
        }
        by_hand = {"analysis": "encoding", "data": data, "band": [band], "preprocess": preprocess}
        (study / "by-hand.toml").write_text(toml(by_hand | FIT))
        expected = run(study / "by-hand.toml", out=subject)
        for key in ("full/r2", "full/p"):
            np.testing.assert_array_equal(
                found[f"subjects/{subject}/{key}"], expected[f"subjects/1/{key}"]
            )
    assert len(found["group/full/r2"]) == 48 - 5


def test_subjects_whose_events_agree_share_a_design(study, rng):
    table = events_table(rng)
    for file in study.rglob("*_events.tsv"):
        save_table(file, table)
    config = write_config(study, preprocess={"censor": 0.5})
    found = run(config, "--set", "data.select.ses=a")
    assert np.isfinite(found["group/full/p"]).all()


def test_trials_come_from_the_events(study):
    decoding = {"label": "trial_type", "folds": "run", "classifier": "gnb"}
    config = {"analysis": "decoding", "data": {"bids": "."}, "decoding": decoding}
    (study / "study.toml").write_text(toml(config))
    assert "39 trials x 43 voxels in 3 runs" in gyrus("plan", study / "study.toml", ranks=1).stdout


def test_a_contrast_takes_its_events_and_start_time(study):
    config = {"analysis": "contrast", "data": {"bids": "."}, "contrasts": {"ab": "a - b"}}
    (study / "study.toml").write_text(toml(config))
    found = run(study / "study.toml")
    given = run(study / "study.toml", "--set", "glm.slice_time=0.9", out="given")
    assert found["subjects/01/design"].shape == (3 * VOLUMES, 2)
    assert np.array_equal(found["subjects/01/design"], given["subjects/01/design"])
    assert np.isfinite(found["subjects/02/contrast/ab/p"]).all()


def test_an_open_choice_lists_the_options(study):
    for file in list(study.rglob(f"*{MNI}*")):
        shutil.copy(file, str(file).replace(MNI, "space-T1w"))
    assert 'set data.space to one of "MNI152NLin2009cAsym", "T1w"' in refusal(write_config(study))
    assert "asks for task-flim, but there is only film" in refusal(
        write_config(study, data={"task": "flim"})
    )
    # In their own space, subjects keep their own masks.
    found = run(write_config(study, data={"space": "T1w"}))
    assert [len(found[f"subjects/{s}/full/r2"]) for s in RUNS] == [45, 46]

    log = gyrus("init", study, "--out", study / "draft.toml").stderr
    assert '"MNI152NLin2009cAsym", "T1w"' in log
    assert (
        tomllib.loads((study / "draft.toml").read_text())["data"]["space"] == "MNI152NLin2009cAsym"
    )
    gyrus("plan", study / "draft.toml", ranks=1)
    assert "exists already" in gyrus("init", study, "--out", study / "draft.toml", status=2).stderr


def test_a_run_that_was_lost_is_named(study):
    prepared(study, f"sub-01_ses-b_task-film_run-1_{MNI}_desc-preproc_bold.nii.gz").unlink()
    assert 'add "sub-01_ses-b_run-1" to data.exclude' in refusal(write_config(study))
    gyrus("plan", write_config(study, data={"exclude": ["sub-01_ses-b_run-1"]}), ranks=1)
    assert 'exclude = ["sub-01_ses-b_run-1"]' in gyrus("init", study, "--out", "-").stdout


def test_runs_must_agree_on_their_tr(study):
    sidecar = prepared(study, f"sub-02_ses-a_task-film_run-2_{MNI}_desc-preproc_bold.json")
    sidecar.write_text(json.dumps({"RepetitionTime": 1.5}))
    assert "RepetitionTime of 1.5 s, but sub-01" in refusal(write_config(study))


def test_plan_lists_every_fault_at_once(tmp_path, rng):
    def bold(name, tr=2.0, shape=SHAPE):
        series = image(rng.standard_normal((*shape, VOLUMES)))
        series.header.set_xyzt_units("mm", "sec")
        series.header["pixdim"][4] = tr
        nib.save(series, tmp_path / f"bold-{name}.nii")

    bold("ok")
    bold("slow", tr=3)
    bold("grid", shape=(4, 4, 4))
    nib.save(image(np.ones(SHAPE)), tmp_path / "mask.nii")
    bands = {
        "short": rng.random((57, 2)),
        "turned": rng.random((3, 60)),
        "fine": rng.random((60, 2)),
    }
    subjects = ["ok", "slow", "grid", "gone"]
    data = {"subjects": subjects, "responses": "bold-{subject}.nii", "mask": "mask.nii", "tr": 2}
    config = write_study(tmp_path, np.zeros(1), bands, data=data, unique={"x": ["fine:7"]})
    log = refusal(config)
    for fault in (
        "bold-slow.nii: its header has a TR of 3 s, but data.tr is 2",
        "bold-grid.nii: has the grid 4 x 4 x 4",
        "bold-gone.nii: ",
        "short.npy: has 57 rows",
        "samples must be rows, not columns",
        'band "fine" has no column "7"',
    ):
        assert log.count(fault) == 1, log


def test_haxby_from_init_to_maps(tmp_path, real_data):
    source = real_data("haxby2001")
    mask = nib.load(source / "slice_mask.nii.gz")
    cleaned, regressors = [], []
    for number in range(1, 13):
        name = f"sub-1_task-objects_run-{number:02}"
        bold = nib.load(source / f"run-{number:02}_slice_bold.nii.gz")
        motion = pd.DataFrame(np.loadtxt(source / f"run-{number:02}_motion.txt"), columns=MOTION)
        write_run(
            tmp_path / "derivatives/fmriprep",
            name,
            bold,
            mask,
            motion,
            "space-T1w",
            RepetitionTime=2.5,
        )
        shutil.copy(
            source / f"run-{number:02}_events.tsv", func_file(tmp_path, f"{name}_events.tsv")
        )

        time = np.pi * (np.arange(121) + 0.5) / 121
        confounds = np.column_stack([motion, *(np.cos(k * time) for k in range(1, 5))])
        masker = NiftiMasker(mask, standardize=None, dtype="f8")
        signals = masker.fit_transform(bold, confounds=confounds)
        cleaned.append(masker.inverse_transform(signals).get_fdata().reshape(-1, 121, order="F"))
        blocks = pd.read_csv(source / f"run-{number:02}_events.tsv", sep="\t").sort_values(
            "trial_type"
        )
        columns = [
            compute_regressor(
                [[onset], [length], [1]], "spm", 2.5 * np.arange(121), oversampling=200
            )[0]
            for onset, length in zip(blocks.onset, blocks.duration, strict=True)
        ]
        regressors.append(np.hstack(columns))

    gyrus("init", tmp_path, "--out", tmp_path / "study.toml")
    found = run(tmp_path / "study.toml")
    inside = mask.get_fdata().ravel(order="F") > 0
    r2 = nib.load(map_file(tmp_path / "out", "sub-1", "full", "r2"))
    np.testing.assert_allclose(r2.affine, mask.affine)
    np.testing.assert_array_equal(
        r2.get_fdata().ravel(order="F")[inside], found["subjects/1/full/r2"]
    )
    passing = found["subjects/1/full/p_fwer"] <= 0.05
    assert passing.sum() > 35
    assert found["subjects/1/full/r2"][passing].mean() > 0.03

    y, x = np.hstack(cleaned)[inside].T, {"events": np.vstack(regressors)}
    data = {"tr": 2.5, "runs": [121] * 12}
    peer = run(
        write_study(tmp_path / "peer", y, x, data=data, cv={"outer": "runs"}, null={"draws": 0})
    )
    np.testing.assert_allclose(found["subjects/1/full/r2"], peer["subjects/1/full/r2"], atol=3e-3)


def test_both_hemispheres_of_a_surface(tmp_path, rng):
    values = rng.standard_normal((VOLUMES, 50)).astype("f4")
    for side, part in zip("LR", np.split(values, [20], axis=1), strict=True):
        name = f"sub-1_task-film_hemi-{side}_space-fsaverage5_bold"
        arrays = [nib.gifti.GiftiDataArray(row, "NIFTI_INTENT_TIME_SERIES") for row in part]
        nib.save(nib.GiftiImage(darrays=arrays), func_file(tmp_path, f"{name}.func.gii"))
        func_file(tmp_path, f"{name}.json").write_text('{"RepetitionTime": 2}')
    save_table(tmp_path / "task-film_events.tsv", events_table(rng))
    found = run(write_config(tmp_path))

    np.save(tmp_path / "both.npy", values)
    band = EVENTS | {"file": "task-film_events.tsv", "onset": "onset", "categories": "trial_type"}
    by_hand = {"analysis": "encoding", "data": {"responses": "both.npy", "tr": 2}, "band": [band]}
    (tmp_path / "by-hand.toml").write_text(toml(by_hand | FIT))
    assert_identical(found, run(tmp_path / "by-hand.toml", out="by-hand"))
