"""Every input format gives the same maps, and images come back in the input's geometry."""

import json

import h5py
import nibabel as nib
import numpy as np
import pytest
import scipy.io

from harness import assert_identical, gyrus, map_file, run, write_study
from oracle import assert_close
from synthetic import bands_of, responses_to

SHAPE = (5, 6, 4)
RUNS = [70, 50]
# Flipped, rotated and with unequal voxel sizes.
AFFINE = np.array([[-1.6, 1.8, 0, 90], [1.2, 2.4, 0, -126], [0, 0, 4, -72], [0, 0, 0, 1]])
INSIDE = np.random.default_rng(0).uniform(size=SHAPE) < 0.5
SETTINGS = {"search": {"candidates": 3}, "null": {"draws": 199}}


def save_image(file, values, kind=nib.Nifti1Image, dtype=None):
    image = kind(values, AFFINE, dtype=dtype)
    image.set_qform(AFFINE, "scanner")
    image.set_sform(AFFINE, "mni")
    image.header.set_xyzt_units("mm", "sec")
    image.header["pixdim"][4] = 2
    nib.save(image, file)


def volumes(y, outside=0):
    """The mask's voxels are numbered with the first axis fastest."""
    grid = np.full((len(y), *SHAPE[::-1]), outside, y.dtype)
    grid[:, INSIDE.T] = y
    return grid.T


def save_hdf5(file, values, **options):
    with h5py.File(file, "w") as opened:
        opened.create_dataset("group/values", data=values, **options)


def save_table(file, values, delimiter=","):
    header = delimiter.join(f"column {i}" for i in range(values.shape[1]))
    np.savetxt(file, values, "%g", delimiter, header=header, comments="")


def save_matlab_73(file, values):
    """HDF5 after a block of text, with the axes reversed."""
    with h5py.File(file, "w", userblock_size=512) as opened:
        stored = opened.create_dataset("values", data=values.T, compression="gzip")
        stored.attrs["MATLAB_class"] = np.bytes_("double")
    with open(file, "r+b") as raw:
        raw.write(b"MATLAB 7.3 MAT-file".ljust(116) + bytes(8) + b"\0\2IM")


MATRICES = {
    "beside-text.npz": lambda file, x: np.savez(file, names=["a", "b"], x=x, tr=2),
    "compressed.npz": lambda file, x: np.savez_compressed(file, x.astype("i2")),
    "fortran.npz": lambda file, x: np.savez_compressed(file, np.asfortranarray(x)),
    "level-5.mat": lambda file, x: scipy.io.savemat(file, {"tr": 2, "x": x.astype("f4")}),
    "in-struct.mat": lambda file, x: scipy.io.savemat(file, {"s": {"x": x}}, do_compression=True),
    "7.3.mat": save_matlab_73,
    "table.tsv.gz": lambda file, x: save_table(file, x, "\t"),
    "float16.npy": lambda file, x: np.save(file, x.astype("f2")),
    "fortran.npy": lambda file, x: np.save(file, np.asfortranarray(x, "f4")),
    "big-endian.npy": lambda file, x: np.save(file, x.astype(">i2")),
    "long.npy": lambda file, x: np.save(file, x.astype(np.longdouble)),
    "plain.h5": save_hdf5,
    "float16.h5": lambda file, x: save_hdf5(file, x.astype("f2")),
    "compressed.hdf5": lambda file, x: save_hdf5(file, x, compression="gzip", chunks=(7, 2)),
    "table.csv": save_table,
    "table.tsv": lambda file, x: save_table(file, x, "\t"),
}
IMAGES = {
    "int16.nii": lambda file, y: save_image(file, volumes(y.astype("i2"))),
    "huge-outside.nii.gz": lambda file, y: save_image(file, volumes(y.astype("f4"), 1e38)),
    "nan-outside.nii.gz": lambda file, y: save_image(file, volumes(y, np.nan), nib.Nifti2Image),
    "pair.hdr": lambda file, y: save_image(file, volumes(y), nib.Nifti1Pair),
    "volumes.npy": lambda file, y: np.save(file, np.ascontiguousarray(volumes(y))),
    "volumes.h5": lambda file, y: save_hdf5(file, volumes(y), compression="gzip"),
    "volumes.mat": lambda file, y: scipy.io.savemat(file, {"bold": volumes(y)}),
    "volumes-7.3.mat": lambda file, y: save_matlab_73(file, volumes(y)),
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """In whole numbers, which every format holds exactly."""
    rng = np.random.default_rng(1)
    bands = {name: np.round(20 * x) for name, x in bands_of(rng, 120, 6, 2).items()}
    y = np.round(500 + 30 * responses_to(rng, bands, INSIDE.sum()))

    def analyse(folder, band=None, **data):
        data = {"runs": RUNS, "tr": 2} | data
        return run(write_study(folder, y, bands, data=data, band=band or {}, **SETTINGS))

    return y, bands, analyse, analyse(tmp_path_factory.mktemp("formats"))


@pytest.mark.parametrize("name", MATRICES)
def test_matrices(tmp_path, study, name):
    y, bands, analyse, expected = study
    MATRICES[name](tmp_path / name, y)
    MATRICES[name](tmp_path / f"a-{name}", bands["a"])
    assert_identical(analyse(tmp_path, {"a": {"file": f"a-{name}"}}, responses=name), expected)


@pytest.mark.parametrize("name", IMAGES)
def test_images_one_per_run(tmp_path, study, name):
    y, _, analyse, expected = study
    save_image(tmp_path / "mask.nii.gz", INSIDE.astype("u1"))
    for number, part in enumerate(np.split(y, RUNS[:1])):
        IMAGES[name](tmp_path / f"{number}-{name}", part)
    results = analyse(tmp_path, responses=[f"0-{name}", f"1-{name}"], mask="mask.nii.gz")
    assert_identical(results, expected)


@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
def test_every_type_and_byte_order_with_scaling(tmp_path, study, kind):
    """A run each, of which nibabel's reading is the reference."""
    types = [
        order + name
        for order in "<>"
        for name in ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
    ]
    y, _, analyse, _ = study
    for dtype, part in zip(types, np.split(y, len(types)), strict=True):
        header = kind.header_class(endianness=dtype[0])
        image = kind(volumes(part % 100).astype(dtype), AFFINE, header, dtype=dtype)
        image.header.set_slope_inter(0.25, -3)
        nib.save(image, tmp_path / f"{types.index(dtype)}.nii")
    files = [f"{number}.nii" for number in range(len(types))]
    read = np.concatenate([nib.load(tmp_path / name).get_fdata() for name in files], axis=3)
    np.testing.assert_array_equal(read.T[:, INSIDE.T], y % 100 / 4 - 3)
    np.save(tmp_path / "read.npy", read.T[:, INSIDE.T])
    np.save(tmp_path / "mask.npy", INSIDE)
    expected = analyse(tmp_path / "plain", responses="../read.npy")
    assert_identical(analyse(tmp_path, responses=files, mask="mask.npy"), expected)


def test_a_mask_and_responses_in_one_matlab_file(tmp_path, study):
    y, _, analyse, expected = study
    used = np.arange(2 * y.shape[1]) % 2 == 1
    contents = {"y": np.repeat(y, 2, axis=1) * used, "used": used[:, None]}
    scipy.io.savemat(tmp_path / "all.mat", {"study": contents})
    results = analyse(tmp_path, responses="all.mat:study.y", mask="all.mat:study.used")
    assert_identical(results, expected)
    assert not (tmp_path / "out/maps").exists()


def test_an_image_without_a_mask_and_with_scaled_integers(tmp_path, study):
    y, _, analyse, expected = study
    save_image(tmp_path / "bold.nii.gz", volumes(y / 7), dtype="i2")
    r2 = analyse(tmp_path, responses="bold.nii.gz")["subjects/1/full/r2"]
    assert np.isnan(r2[~INSIDE.T.ravel()]).all()
    assert_close(r2[INSIDE.T.ravel()], expected["subjects/1/full/r2"], tolerance=1e-3)


def test_columns_are_picked_and_runs_are_joined_by_name(tmp_path, study):
    _, bands, analyse, expected = study
    first, second = np.split(bands["b"], RUNS[:1])
    (tmp_path / "1.csv").write_text("x,note,y\n" + "".join(f"{x},text,{y}\n" for x, y in first))
    (tmp_path / "2.csv").write_text("y,x\n" + "".join(f"{y},{x}\n" for x, y in second))
    band = {"b": {"file": ["1.csv", "2.csv"], "columns": ["x", "y"]}}
    assert_identical(analyse(tmp_path, band), expected)


def test_maps_are_images_with_the_geometry_of_the_input(tmp_path, study):
    y, bands, _, _ = study
    save_image(tmp_path / "mask.nii.gz", INSIDE.astype("u1"))
    data = {"mask": "mask.nii.gz", "tr": 2}
    results = run(write_study(tmp_path, {"01": y, "02": y[::-1]}, bands, data=data), ranks=2)

    def inside(who, name, measure, outside):
        image = nib.load(map_file(tmp_path / "out", who, name, measure))
        assert image.shape == SHAPE
        assert (image.header["qform_code"], image.header["sform_code"]) == (1, 4)
        assert image.header.get_xyzt_units()[0] == "mm"
        np.testing.assert_allclose(image.header.get_zooms(), [2, 3, 4], rtol=1e-6)
        np.testing.assert_allclose(image.get_qform(), AFFINE, atol=1e-5)
        np.testing.assert_allclose(image.get_sform(), AFFINE, atol=1e-5)
        np.testing.assert_array_equal(image.get_fdata()[~INSIDE], outside)
        return image.get_fdata().T[INSIDE.T]

    for group, prefix in {
        "subjects/01": "sub-01",
        "subjects/02": "sub-02",
        "group": "group",
    }.items():
        np.testing.assert_array_equal(inside(prefix, "full", "r", 0), results[f"{group}/full/r"])
        for name in ("full", "unique/b"):
            r2 = results[f"{group}/{name}/r2"]
            np.testing.assert_array_equal(inside(prefix, name, "r2", 0), r2)
            for measure in ("p", "p_fwer", "q"):
                expected = results[f"{group}/{name}/{measure}"].astype("f4")
                np.testing.assert_array_equal(inside(prefix, name, measure, np.nan), expected)
            passes = (results[f"{group}/{name}/p_fwer"] <= 0.05) & (r2 > 0)
            np.testing.assert_array_equal(inside(prefix, name, "r2-significant", 0), r2 * passes)

    maps = tmp_path / "out/maps"
    sidecar = json.loads((maps / "sub-01_contrast-uniqueB_stat-pFwer_statmap.json").read_text())
    assert (sidecar["Map"], sidecar["Measure"]) == ("unique/b", "p_fwer")
    assert len(list(maps.glob("*_statmap.json"))) == len(list(maps.glob("*.nii.gz")))
    description = json.loads((maps / "dataset_description.json").read_text())
    assert description["GeneratedBy"][0]["Name"] == "gyrus"
    assert {"Name", "BIDSVersion"} < description.keys()


def test_names_stay_inside_the_folder_and_apart(tmp_path, study):
    y, bands, _, _ = study
    save_image(tmp_path / "mask.nii.gz", INSIDE.astype("u1"))

    def configure(*names):
        unique = {json.dumps(name): ["a"] for name in names}
        return write_study(tmp_path, y, bands, data={"mask": "mask.nii.gz"}, unique=unique)

    assert "holds '/'" in gyrus("plan", configure("../a"), status=2).stderr
    assert "would share a file" in gyrus("plan", configure("a-b", "a_b"), status=2).stderr
    run(configure("..\\=a {hemi}"), "--set=null.draws=0")
    assert map_file(tmp_path / "out", "sub-1", "unique/a hemi", "r2").exists()


def test_rows_are_joined_by_item(tmp_path, study):
    y, bands, _, _ = study
    rng = np.random.default_rng(2)
    shown = rng.permutation(120) % 40
    (tmp_path / "trials.csv").write_text("item\n" + "".join(f"clip {i}\n" for i in shown))
    rows = [f"Clip {i};{bands['b'][i, 0]};{bands['b'][i, 1]}\n" for i in range(50)]
    (tmp_path / "named.csv").write_text("Item;x;y\n" + "".join(rng.permutation(rows)))
    (tmp_path / "indexed.csv").write_text(";x;y\n" + "".join(reversed(rows)))
    (tmp_path / "short.csv").write_text("item;x;y\n" + "".join(rows[1:]))

    def configure(file):
        data, band = {"samples": "trials.csv"}, {"b": {"file": file}}
        return write_study(tmp_path, y, {"b": bands["b"][shown]}, data=data, band=band, **SETTINGS)

    expected = run(configure("b.npy"))
    for name in ("named", "indexed"):
        assert_identical(run(configure(f"{name}.csv"), out=name), expected)
    assert "no row for item 'clip 0'" in gyrus("plan", configure("short.csv"), status=2).stderr
