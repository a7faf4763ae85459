"""Small surface files, as nibabel writes them."""

import nibabel as nib
import numpy as np
from nibabel import cifti2, gifti

CORTICES = {"L": "CortexLeft", "R": "CortexRight"}
GRID = (4, 3, 3)
AFFINE = np.array([[-2.0, 0, 0, 10], [0, 2, 0, -20], [0, 0, 3, 30], [0, 0, 0, 1]])


def sheet(width, height, shift=0.0):
    """The points and triangles of a flat mesh, whose vertices are not numbered by position."""
    x, y = np.divmod(np.arange(width * height), height)
    corner = np.flatnonzero((x < width - 1) & (y < height - 1))[:, None]
    triangles = np.vstack(corner + np.array([[[0, 1, height]], [[1, height, height + 1]]]))
    order = np.random.default_rng(width).permutation(width * height)
    points = np.column_stack([2 * x + shift, 2 * y, 0 * x])[order]
    return points.astype("f4"), np.argsort(order)[triangles].astype("i4")


def save_gifti(file, arrays, structure=None, intents=None, **options):
    meta = gifti.GiftiMetaData({"AnatomicalStructurePrimary": structure} if structure else {})
    intents = intents or ["none"] * len(arrays)
    darrays = [gifti.GiftiDataArray(a, i, **options) for a, i in zip(arrays, intents, strict=True)]
    nib.save(gifti.GiftiImage(meta=meta, darrays=darrays), file)


def save_mesh(file, mesh, structure=None):
    save_gifti(file, mesh, structure, ["pointset", "triangle"])


def brain_models(left, right, voxels=None):
    """From a mask of each hemisphere's vertices, and perhaps one on GRID."""
    from_mask = cifti2.BrainModelAxis.from_mask
    models = from_mask(left, "CortexLeft") + from_mask(right, "CortexRight")
    return models if voxels is None else models + from_mask(voxels, "ThalamusLeft", AFFINE)


def save_cifti(file, values, cells, tr=None):
    """A series where `tr` is given, else scalars."""
    count = len(values)
    rows = cifti2.SeriesAxis(0, tr, count) if tr else cifti2.ScalarAxis(["map"] * count)
    nib.save(cifti2.Cifti2Image(values.astype("f4"), (rows, cells)), file)
