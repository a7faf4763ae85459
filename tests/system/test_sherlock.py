"""A real study from end to end."""

import nibabel as nib
import numpy as np

import sherlock
from harness import map_file, run, toml

# Of 481 voxels, those whose group p_fwer is at most 0.05. The comments give what a NumPy prototype
# found without weights for noisy volumes, over seeds and counts of blocks.
EXPECTED = {
    "full": range(60, 150),  # 61 to 69
    "unique/social": range(60, 100),  # 65 to 83
    "unique/social_affective": range(60, 130),  # 68 to 82
    "unique/speaking": range(10, 30),  # 14 to 18
    "unique/arousal": range(25),  # 5 to 7
    "unique/music": range(1),
}


def test_social_features_explain_posterior_medial_cortex(tmp_path, real_data):
    folder = real_data("sherlock")
    study = {
        "analysis": "encoding",
        "seed": 1,
        "data": {
            "subjects": sherlock.SUBJECTS,
            "responses": folder / "pmc_voxels/sub-{subject}.npy",
            "mask": folder / "pmc_mask.nii.gz",
            "runs": sherlock.RUNS,
            "tr": sherlock.TR,
        },
        "band": [
            {"name": name, "file": folder / "features_tr.csv", "columns": columns}
            for name, columns in sherlock.BANDS.items()
        ],
        "cv": {"outer": 10, "inner": 5},
        "unique": sherlock.UNIQUE,
        "null": {"draws": 5000},
    }
    (tmp_path / "study.toml").write_text(toml(study))
    results = run(tmp_path / "study.toml", ranks=2)

    for name, expected in EXPECTED.items():
        assert (results[f"group/{name}/p_fwer"] <= 0.05).sum() in expected, name
    assert results["group/full/r2"][results["group/full/p_fwer"] <= 0.05].mean() > 0
    mask, image = (
        nib.load(folder / "pmc_mask.nii.gz"),
        nib.load(map_file(tmp_path / "out", "group", "full", "r2")),
    )
    np.testing.assert_array_equal(image.affine, mask.affine)
    np.testing.assert_array_equal(
        image.get_fdata().T[mask.get_fdata().T > 0], results["group/full/r2"]
    )
