"""preprocess.smooth, beside nilearn in a volume and beside a Gaussian on a surface."""

import nibabel as nib
import numpy as np
from nilearn.image import smooth_img

from harness import assert_identical, gyrus, run, write_study
from synthetic import series

EXACT = {"search": {"alphas": [1e-9]}, "null": {"draws": 0}, "output": {"weights": True}}


def smoothed_maps(folder, rng, save, maps, width, **data):
    """Each map is the weights of one feature, so the fit gives it back as it was smoothed."""
    x = series(rng, 20, len(maps))
    data["responses"] = save((x @ maps).astype("f4"))
    preprocess = {"smooth": width, "standardize": False}
    config = write_study(folder, np.zeros(1), {"a": x}, data=data, preprocess=preprocess, **EXACT)
    found = run(config)
    assert_identical(found, run(config, out="two", ranks=2))
    return found["subjects/1/full/weights"]


def test_a_volume_is_smoothed_within_its_mask(tmp_path, rng):
    shape, affine = (24, 22, 20), np.diag([2, 2.5, 3, 1])
    mask = np.zeros(shape)
    mask[7:17, 6:16, 5:15] = rng.random((10, 10, 10)) < 0.7
    maps = np.where(mask, rng.standard_normal((3, *shape)), 1e6)
    nib.save(nib.Nifti1Image(mask, affine), tmp_path / "mask.nii")

    def save(values):
        nib.save(nib.Nifti1Image(values.T.reshape(*shape, -1), affine), tmp_path / "bold.nii")
        return "bold.nii"

    def blurred(values):
        whole = smooth_img(nib.Nifti1Image(values, affine), 6).get_fdata()
        return whole.ravel(order="F")[mask.ravel(order="F") > 0]

    found = smoothed_maps(tmp_path, rng, save, maps.reshape(3, -1), 6, mask="mask.nii")
    expected = [blurred(each * mask) / blurred(mask) for each in maps]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_surface_is_smoothed_along_itself(tmp_path, rng):
    """A sheet of equilateral triangles, folded flat on itself, blurs as if it lay open."""
    size = 41
    row, column = np.divmod(np.arange(size**2), size)
    flat = np.column_stack([column + row / 2, row * np.sqrt(0.75)])
    fold = 24 * np.sqrt(0.75)
    points = np.column_stack([flat[:, 0], fold - np.abs(flat[:, 1] - fold), 0 * row])
    corner = np.flatnonzero((row < size - 1) & (column < size - 1))[:, None]
    triangles = np.vstack([corner + np.array([0, 1, size]), corner + np.array([1, size + 1, size])])
    arrays = [
        nib.gifti.GiftiDataArray(points.astype("f4"), "NIFTI_INTENT_POINTSET"),
        nib.gifti.GiftiDataArray(triangles.astype("i4"), "NIFTI_INTENT_TRIANGLE"),
    ]
    nib.save(nib.GiftiImage(darrays=arrays), tmp_path / "sheet.surf.gii")

    def save(values):
        volumes = [nib.gifti.GiftiDataArray(each) for each in values]
        nib.save(nib.GiftiImage(darrays=volumes), tmp_path / "bold.func.gii")
        return "bold.func.gii"

    centre = size**2 // 2
    maps = np.vstack([np.arange(size**2) == centre, np.ones(size**2)])
    peak, level = smoothed_maps(tmp_path, rng, save, maps, 6, mesh="sheet.surf.gii")
    squares = ((flat - flat[centre]) ** 2).sum(1)
    np.testing.assert_allclose(level, 1, atol=1e-5)
    np.testing.assert_allclose(peak / peak.max(), 0.5 ** (squares / 3**2), atol=0.03)


def test_smoothing_needs_places(tmp_path, rng):
    bands = {"a": series(rng, 40, 2)}
    config = write_study(tmp_path, series(rng, 40, 9), bands, preprocess={"smooth": 6})
    assert "needs images, or data.mask" in gyrus("plan", config, status=2, ranks=1).stderr
