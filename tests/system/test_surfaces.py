"""GIFTI and CIFTI give the maps of a plain matrix, in files that nibabel reads back."""

from itertools import pairwise

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nibabel import cifti2
from scipy.linalg import block_diag
from scipy.sparse.csgraph import connected_components

from harness import assert_identical, gyrus, map_file, read_datasets, run, write_study
from stacks import write_stacks
from surfaces import AFFINE, CORTICES, GRID, brain_models, save_cifti, save_gifti, save_mesh, sheet
from synthetic import bands_of, responses_to

SIZES = {"L": 30, "R": 42}
SETTINGS = {"search": {"candidates": 2}, "null": {"draws": 99}}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    rng = np.random.default_rng(1)
    bands = bands_of(rng, 120, 4, 2)
    y = np.round(100 * responses_to(rng, bands, sum(SIZES.values()))).astype("f4")

    def configure(folder, columns=slice(None), **data):
        return write_study(folder, y[:, columns], bands, data={"tr": 2} | data, **SETTINGS)

    return y, configure, run(configure(tmp_path_factory.mktemp("surfaces")))


def halves(values):
    return dict(zip(SIZES, np.split(values, [SIZES["L"]], axis=-1), strict=True))


def gifti_map(out, side, measure):
    return nib.load(map_file(out, f"sub-1_hemi-{side}", "full", measure, ".func.gii"))


@pytest.mark.parametrize("encoding", ["ASCII", "B64BIN", "B64GZ"])
def test_both_hemispheres_in_gifti(tmp_path, study, encoding):
    y, configure, expected = study
    for side, part in halves(y).items():
        save_gifti(tmp_path / f"hemi-{side}.func.gii", list(part), encoding=encoding)
    assert_identical(run(configure(tmp_path, responses="hemi-{hemi}.func.gii")), expected)
    for side, r2 in halves(expected["subjects/1/full/r2"]).items():
        image = gifti_map(tmp_path / "out", side, "r2")
        assert image.meta["AnatomicalStructurePrimary"] == CORTICES[side]
        np.testing.assert_array_equal(image.agg_data(), r2)


@pytest.mark.parametrize("order", ["C", "F"])
def test_one_gifti_matrix_with_a_mask(tmp_path, study, order):
    y, configure, _ = study
    inside = np.arange(y.shape[1]) % 3 > 0
    save_gifti(tmp_path / "bold.gii", [y.T.astype("i4")], "CortexRight", ordering=order)
    save_gifti(tmp_path / "mask.shape.gii", [inside.astype("u1")])
    results = run(configure(tmp_path, responses="bold.gii", mask="mask.shape.gii"))
    assert_identical(results, run(configure(tmp_path / "plain", inside)))
    p = gifti_map(tmp_path / "out", "R", "p").agg_data()
    np.testing.assert_array_equal(p[inside], results["subjects/1/full/p"].astype("f4"))
    assert np.isnan(p[~inside]).all()


def test_hemispheres_as_plain_arrays(tmp_path, study):
    y, configure, expected = study
    for side, part in zip(["lh", "rh"], halves(y).values(), strict=True):
        np.save(tmp_path / f"{side}_bold.npy", part)
    assert_identical(run(configure(tmp_path, responses="{hemi}_bold.npy")), expected)


def test_dense_cifti_with_a_mask_on_other_brain_models(tmp_path, study):
    y, configure, _ = study
    cortex = np.arange(40) % 4 > 0
    models = brain_models(cortex, cortex, np.arange(36).reshape(GRID) % 3 == 0)
    save_cifti(tmp_path / "bold.dtseries.nii", y, models, tr=2)
    # Every vertex, the medial wall too, and no voxels.
    chosen = np.arange(80) % 5 > 0
    whole = brain_models(np.ones(40), np.ones(40))
    save_cifti(tmp_path / "mask.dscalar.nii", chosen[None], whole)
    inside = np.r_[chosen[np.tile(cortex, 2)], np.zeros(12, bool)]
    results = run(configure(tmp_path, responses="bold.dtseries.nii", mask="mask.dscalar.nii"))
    assert_identical(results, run(configure(tmp_path / "plain", inside)))

    image = nib.load(map_file(tmp_path / "out", "sub-1", "full", "r2", ".dscalar.nii"))
    assert image.header.get_axis(1) == models
    assert image.nifti_header.get_intent()[0] == "ConnDenseScalar"
    np.testing.assert_array_equal(image.get_fdata()[0, inside], results["subjects/1/full/r2"])
    assert not image.get_fdata()[0, ~inside].any()


def test_parcels(tmp_path, study):
    y, configure, expected = study
    models = brain_models(np.ones(36), np.ones(36))
    parcels = cifti2.ParcelsAxis.from_brain_models([(f"p{i}", models[[i]]) for i in range(72)])
    save_cifti(tmp_path / "bold.ptseries.nii", y, parcels, tr=2)
    assert_identical(run(configure(tmp_path, responses="bold.ptseries.nii")), expected)
    image = nib.load(map_file(tmp_path / "out", "sub-1", "full", "r2", ".pscalar.nii"))
    assert image.header.get_axis(1) == parcels
    np.testing.assert_array_equal(image.get_fdata()[0], expected["subjects/1/full/r2"])


def replace_in(file, old, new):
    assert old in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(old, new))


FAULTS = {
    "a missing hemisphere": (lambda right: right.unlink(), "R.gii: cannot be opened"),
    "a shorter hemisphere": (
        lambda right: save_gifti(right, list(np.ones((119, 42), "f4"))),
        "R.gii: has 119 samples",
    ),
    "swapped hemispheres": (
        lambda right: save_gifti(right, list(np.ones((120, 42), "f4")), "CortexLeft"),
        "R.gii: says that it is CortexLeft",
    ),
    "too many values claimed": (
        lambda right: replace_in(right, b'Dim0="42"', b'Dim0="2000000000"'),
        "R.gii: is cut off",
    ),
    "another mesh": (
        lambda right: save_mesh(right.with_name("R.surf.gii"), sheet(5, 5)),
        "R.surf.gii: has 25 vertices",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults(tmp_path, study, fault):
    y, configure, _ = study
    for side, part in halves(y).items():
        save_gifti(tmp_path / f"{side}.gii", list(part))
        save_mesh(tmp_path / f"{side}.surf.gii", sheet(6, SIZES[side] // 6))
    spoil, message = FAULTS[fault]
    spoil(tmp_path / "R.gii")
    config = configure(tmp_path, responses="{hemi}.gii", mesh="{hemi}.surf.gii")
    assert message in gyrus("plan", config, status=2).stderr


@pytest.mark.parametrize("kind", ["gifti", "cifti"])
def test_clusters_and_tfce_follow_the_mesh(tmp_path, rng, kind):
    meshes = {"L": sheet(8, 7, -20), "R": sheet(6, 9, 20)}
    for side, mesh in meshes.items():
        save_mesh(tmp_path / f"{side}.surf.gii", mesh, CORTICES[side])
    used = {side: rng.uniform(size=len(points)) < 0.8 for side, (points, _) in meshes.items()}
    voxels = (rng.uniform(size=GRID) < 0.8) & (kind == "cifti")
    if kind == "cifti":
        models = brain_models(used["L"], used["R"], voxels)
        save_cifti(tmp_path / "mask.dscalar.nii", np.ones((1, len(models))), models)
        data = {"mask": "mask.dscalar.nii", "mesh": ["R.surf.gii", "L.surf.gii"]}
    else:
        for side, inside in used.items():
            save_gifti(tmp_path / f"{side}.shape.gii", [inside.astype("f4")])
        data = {"mask": "{hemi}.shape.gii", "mesh": "{hemi}.surf.gii"}

    cells = np.argwhere(voxels)
    places = [points[used[side]] for side, (points, _) in meshes.items()]
    places = np.vstack([*places, nib.affines.apply_affine(AFFINE, cells)])
    parts = []
    for side, (points, triangles) in meshes.items():
        joined = np.zeros((len(points), len(points)))
        joined[triangles, np.roll(triangles, 1, axis=1)] = 1
        parts.append(joined[np.ix_(used[side], used[side])])
    touching = block_diag(*parts, abs(cells[:, None] - cells).sum(2) == 1)

    maps = rng.standard_normal((12, len(places))) + 0.6
    null = {"draws": 50, "clusters": True, "cluster_p": 0.05, "tfce": True, "connectivity": 6}
    groups = {"alternative": "greater"}
    run(write_stacks(tmp_path, {"a": maps}, None, None, data=data, null=null, groups=groups))
    found = read_datasets(tmp_path / "out", "group/a")

    def sizes_above(height):
        above = found["t"] >= height
        labels = connected_components(touching * np.outer(above, above), directed=False)[1]
        return np.bincount(labels)[labels] * above

    table = pd.read_csv(tmp_path / "out/clusters.tsv", sep="\t")
    sizes = sizes_above(found["cluster_threshold"])
    assert sizes.max() > 5
    np.testing.assert_array_equal(np.r_[0, table["size"]][found["cluster"].astype(int)], sizes)
    np.testing.assert_allclose(table[["x", "y", "z"]], places[table.peak_voxel], atol=1e-5)
    assert set(CORTICES.values()) <= set(table.structure)
    heights = np.r_[0, np.sort(found["t"][found["t"] > 0])]
    steps = (np.sqrt(sizes_above(b)) * (b**3 - a**3) / 3 for a, b in pairwise(heights))
    np.testing.assert_allclose(found["tfce"], sum(steps), rtol=1e-3, atol=1e-3)
