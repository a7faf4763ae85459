"""Smooth noise in a small brain, for clusters and TFCE."""

from pathlib import Path

import nibabel
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from synthetic import Array

AFFINE = np.array([[-2, 0.1, 0, 30], [0, 2.5, 0, -40], [0.2, 0, 3, -10], [0, 0, 0, 1]])

Mask = NDArray[np.bool_]


def ball(shape: tuple[int, int, int]) -> Mask:
    """The ellipsoid that fills the grid."""
    offsets = (np.indices(shape).T + 0.5) / shape * 2 - 1
    return np.asarray((offsets**2).sum(-1).T <= 1)


def save_mask(folder: Path, mask: Mask) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    image = nibabel.Nifti1Image(mask.astype(np.uint8), AFFINE)
    image.to_filename(folder / "mask.nii")
    return "mask.nii"


def smooth_noise(rng: Generator, mask: Mask, count: int, sigma: float = 1.0) -> Array:
    """Count x voxels, of variance 1. The first axis is fastest, as in gyrus's maps."""
    white = rng.standard_normal((count, *mask.T.shape), dtype=np.float32)
    noise = ndimage.gaussian_filter(white, (0, sigma, sigma, sigma), mode="wrap")[:, mask.T]
    return np.ascontiguousarray(noise / noise.std())


def blob(mask: Mask, centre: tuple[float, float, float], radius: float) -> Array:
    """Per voxel, 1 inside it."""
    return np.asarray(((np.indices(mask.shape).T - centre) ** 2).sum(-1) <= radius**2, float)[
        mask.T
    ]


def unmask(mask: Mask, values: Array) -> Array:
    volume = np.zeros(mask.shape)
    volume.T[mask.T] = values
    return volume
