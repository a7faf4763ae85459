"""Leave-one-out correlations and their statistics, as docs/isc.md defines them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.fft import dct

from harness import write_study
from synthetic import Array, zscore


def write_isc_study(folder: Path, ys: Iterable[Any], **config: Any) -> Path:
    """The subjects are named from "0" on."""
    return write_study(folder, {str(i): y for i, y in enumerate(ys)}, {}, analysis="isc", **config)


def leave_one_out(ys: Array) -> Array:
    """Of subjects x samples x voxels."""
    return np.array([(zscore(y) * zscore(ys.sum(0) - y)).mean(0) for y in ys])


def levelled(ys: Array, segments: list[int]) -> list[Array]:
    parts = np.split(ys, np.cumsum(segments)[:-1], axis=1)
    clipped = [np.array([np.clip(zscore(y), -2.5, 2.5) for y in part]) for part in parts]
    return [z - z.mean(1, keepdims=True) for z in clipped]


def self_scaled(terms: list[Array]) -> Array:
    return np.asarray(np.sum(terms, axis=0) / np.linalg.norm(terms, axis=0))


def terms_of(ys: Array, segments: list[int]) -> tuple[list[Array], list[Array]]:
    """By frequency and by time; each term is subjects x voxels."""
    count = -(-64 // len(segments))
    by_frequency, by_time = [], []
    for z in levelled(ys, segments):
        place = np.arange(z.shape[1])
        w = dct(z, axis=1, norm="ortho")
        for term in range(count):
            cosines = (place >= 2) & (place % count == term)
            by_frequency.append((w * (w.sum(0) - w))[:, cosines].sum(1))
            by_time.append((z * (z.sum(0) - z))[:, place * count // len(place) == term].sum(1))
    return by_frequency, by_time


def pair_products(ys: Array, segments: list[int]) -> Array:
    """Subjects x subjects x voxels, and zero for a subject with itself."""
    z = np.concatenate(levelled(ys, segments), axis=1)
    return np.asarray(np.einsum("itv,jtv->ijv", z, z) * (1 - np.eye(len(ys)))[..., None])
