"""Made-up features and responses."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import lfilter

Array = NDArray[np.float64]


def zscore(x: Array) -> Array:
    return np.asarray((x - x.mean(0)) / x.std(0))


def per_run(y: Array, runs: list[int]) -> Array:
    """Z-scored within each run."""
    return np.vstack([zscore(part) for part in np.split(y, np.cumsum(runs)[:-1])])


def series(rng: Generator, samples: int, columns: int, memory: float = 0.0) -> Array:
    """AR(1) columns of unit variance."""
    return zscore(lfilter([1], [1, -memory], rng.standard_normal((samples, columns)), axis=0))


def bands_of(rng: Generator, samples: int, *widths: int, memory: float = 0.0) -> dict[str, Array]:
    """Bands a, b, c, ..."""
    return {chr(97 + i): series(rng, samples, width, memory) for i, width in enumerate(widths)}


def responses_to(
    rng: Generator, bands: dict[str, Array], voxels: int = 40, strongest: float = 3.0
) -> Array:
    """Voxels from pure noise to mostly signal, each with its own mixture of the bands."""
    parts = []
    for x in bands.values():
        part = (x - x[0]) @ rng.standard_normal((x.shape[1], voxels))
        part -= part.mean(0)
        parts.append(part / (part.std(0) + 1e-300) * rng.uniform(size=voxels) ** 2)
    strength = strongest * np.linspace(0, 1, voxels) ** 2
    return np.asarray(strength * sum(parts) + rng.standard_normal(parts[0].shape))
