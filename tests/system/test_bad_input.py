"""Bad input gets exit 2 and one message with the file and the cause, before any fitting."""

import re

import nibabel as nib
import numpy as np
import pytest

from harness import gyrus, read_results, toml
from synthetic import series

CONFIG = {
    "analysis": "encoding",
    "data": {
        "subjects": ["1", "2"],
        "responses": "bold-{subject}.nii.gz",
        "mask": "mask.nii",
        "tr": 2,
    },
    "band": [{"name": "a", "file": "a.npy"}, {"name": "b", "file": "b.csv"}],
    "cv": {"outer": 4},
    "null": {"draws": 99},
}


def image(values, affine=None):
    return nib.Nifti1Image(values.astype("f4"), np.eye(4) if affine is None else affine)


@pytest.fixture
def config(tmp_path, rng, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for subject in "12":
        nib.save(image(rng.standard_normal((6, 6, 6, 160))), f"bold-{subject}.nii.gz")
    nib.save(image(np.ones((6, 6, 6))), "mask.nii")
    np.save("a.npy", series(rng, 160, 4))
    np.savetxt("b.csv", series(rng, 160, 2), delimiter=",", header="faces,speech", comments="")
    (tmp_path / "study.toml").write_text(toml(CONFIG))
    return tmp_path / "study.toml"


def remove(file):
    file.unlink()


def cut(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])


def flip_a_byte(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 0x10
    file.write_bytes(data)


def replace(old, new):
    return lambda file: file.write_text(file.read_text().replace(old, new, 1))


def append(text):
    return lambda file: file.write_text(file.read_text() + text)


def array(change):
    return lambda file: np.save(file, change(np.load(file)))


def save(values, affine=None):
    return lambda file: nib.save(image(values, affine), file)


def with_value(x, value):
    x[41, 2] = value
    return x


def rare_labels_only(file):
    np.save("a.npy", np.arange(160) == 50)
    np.savetxt("b.csv", np.arange(160) == 90)


# The file at fault, what is done to it, and what the message must say.
FAULTS = {
    "missing config": ("study.toml", remove, "(?i)no such file|not exist"),
    "missing responses": ("bold-2.nii.gz", remove, "(?i)no such file|not exist"),
    "missing features": ("b.csv", remove, "(?i)no such file|not exist"),
    "cut-off array": ("a.npy", cut, "cut off"),
    "cut-off mask": ("mask.nii", cut, "cut off"),
    "cut-off gzip": ("bold-2.nii.gz", cut, "cut off"),
    "damaged gzip": ("bold-2.nii.gz", flip_a_byte, "damaged|corrupt"),
    "empty file": ("a.npy", lambda file: file.write_text(""), "empty|cut off"),
    "other format": ("a.npy", lambda file: file.write_text("1,2\n" * 160), "(?i)not .*(npy|numpy)"),
    "too few rows": ("a.npy", array(lambda x: x[1:]), "159 rows.*160 samples"),
    "too many rows": ("b.csv", append("1,2\n"), "161 rows.*160 samples"),
    "transposed": ("a.npy", array(np.transpose), "rows, not columns"),
    "shorter subject": ("bold-2.nii.gz", save(np.ones((6, 6, 6, 150))), "160 rows.*150 samples"),
    "NaN feature": ("a.npy", array(lambda x: with_value(x, np.nan)), '"2".*NaN.*sample 42'),
    "infinite feature": ("a.npy", array(lambda x: with_value(x, np.inf)), "infinite at sample 42"),
    "text feature": ("b.csv", append("1,loud\n"), "loud|161 rows"),
    "empty mask": ("mask.nii", save(np.zeros((6, 6, 6))), "no voxel|empty"),
    "other grid": ("mask.nii", save(np.ones((6, 6, 5))), "6 ?x ?6 ?x ?5"),
    "other affine": ("mask.nii", save(np.ones((6, 6, 6)), np.diag([-1, 1, 1, 1])), "affine"),
    "unknown key": ("study.toml", replace("outer", "outter"), r"\b18\b.*outter.*outer"),
    "not TOML": ("study.toml", replace("[cv]", "[cv"), r"\b17\b"),
    "wrong type": ("study.toml", replace("tr = 2", 'tr = "2s"'), "data.tr.*number"),
    "unknown band": ("study.toml", append('[unique]\nx = ["bb"]'), "'bb'.*nearest is 'b'"),
    "unknown column": ("study.toml", append('[unique]\nx = ["b:face"]'), 'nearest is "faces"'),
    "one run to hold out": (
        "study.toml",
        replace("outer = 4", 'outer = "runs"'),
        "cv.outer.*1 run",
    ),
    "gap too long": ("study.toml", replace("outer = 4", "gap = 150"), "gap of 150"),
    "unknown solver": ("study.toml", append('[solver]\npetsc_options = "-ksp_type x1"'), "x1"),
    "nothing to test": ("study.toml", rare_labels_only, "no map can be tested"),
}


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("fault", FAULTS)
def test_refused(config, fault, ranks):
    name, spoil, cause = FAULTS[fault]
    spoil(config.parent / name)
    log = gyrus("run", config, "--out", "out", ranks=ranks, status=2, timeout=120).stderr
    (message,) = re.findall(r"^gyrus: .*(?:\n  .*)*", log, re.MULTILINE)
    assert name in message
    assert re.search(cause, message.replace(str(config.parent), "")), message
    assert "search:" not in log
    assert not (config.parent / "out/results.h5").exists()


@pytest.mark.parametrize(
    "fault", ["too few rows", "NaN feature", "nothing to test", "cut-off gzip"]
)
def test_plan_refuses_too(config, fault):
    name, spoil, cause = FAULTS[fault]
    spoil(config.parent / name)
    assert re.search(cause, gyrus("plan", config, status=2).stderr)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_mended_file_runs_in_the_same_folder(config, ranks):
    file = config.parent / "bold-2.nii.gz"
    whole = file.read_bytes()
    cut(file)
    gyrus("run", config, "--out", "out", ranks=ranks, status=2)
    file.write_bytes(whole)
    gyrus("run", config, "--out", "out", ranks=ranks)
    assert np.isfinite(read_results(config.parent / "out")["subjects/2/full/r2"]).all()


def test_all_faults_of_a_config_are_listed_at_once(config):
    replace("outer", "outter")(config)
    replace("draws = 99", "draws = -1")(config)
    log = gyrus("run", config, "--out", "out", status=2).stderr
    assert "outter" in log
    assert "null.draws" in log


def test_finished_results_are_never_overwritten(config):
    def contents():
        return {
            file: file.read_bytes() for file in config.parent.glob("out/**/*") if file.is_file()
        }

    gyrus("run", config, "--out", "out", ranks=1)
    finished = contents()
    append("# A comment changes no study.\n")(config)
    gyrus("run", config, "--out", "out", ranks=3)
    for setting in ("seed=2", "cv.outer=3", "null.draws=50"):
        log = gyrus("run", config, "--out", "out", "--set", setting, ranks=3, status=2).stderr
        assert setting.split("=")[0] in log
    array(lambda x: with_value(x, 0))(config.parent / "a.npy")
    assert "a.npy" in gyrus("run", config, "--out", "out", ranks=1, status=2).stderr
    assert contents() == finished
