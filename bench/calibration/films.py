"""Made-up studies in which the band "tested" adds nothing, unless `effect` says otherwise."""

import numpy as np
from numpy.random import Generator

from synthetic import Array, series, zscore

VOXELS = 100

DataSet = tuple[Array, dict[str, Array]]


def noise_of(rng: Generator, kind: str, samples: int, voxels: int) -> Array:
    if kind == "uneven":
        memories = np.linspace(0, 0.9, 10)
        return np.hstack([series(rng, samples, voxels // 10, memory) for memory in memories])
    noise = series(rng, samples, voxels, 0.5)
    if kind == "heavy":
        noise += rng.standard_t(3, noise.shape)
    if kind == "spikes":
        noise += 5 * (rng.random((samples, 1)) < 0.02) * rng.standard_normal(noise.shape)
    return noise


def features_of(rng: Generator, spectrum: str, samples: int, columns: int) -> Array:
    x = series(rng, samples, columns, 0.8)
    if spectrum == "flat":
        return x
    if spectrum == "factors":
        return x + 2 * zscore(series(rng, samples, 30, 0.8) @ rng.standard_normal((30, columns)))
    # As in a network's layer, the k-th axis has a variance of 1 / k.
    return (x / np.sqrt(np.arange(1, columns + 1))) @ rng.standard_normal((columns, columns))


def film(
    rng: Generator,
    effect: float,
    samples: int,
    others: int,
    width: int = 1,
    correlation: float = 0.8,
    noise: str = "even",
    spectrum: str = "flat",
    voxels: int = VOXELS,
) -> DataSet:
    """The other band drives the voxels. The tested one is a noisy copy of that drive."""
    x = features_of(rng, spectrum, samples, others)
    drive = zscore(x @ rng.standard_normal((others, width)))
    tested = correlation * drive + np.sqrt(1 - correlation**2) * series(rng, samples, width, 0.8)
    signal = (0.6 * drive + effect * tested).sum(1, keepdims=True) / np.sqrt(width)
    return signal + noise_of(rng, noise, samples, voxels), {"others": x, "tested": tested}


def two_layers(rng: Generator, effect: float) -> DataSet:
    """Two wide bands, of which the smaller has the drive."""
    y, bands = film(rng, effect, 160, 200, spectrum="power")
    return y, bands | {"layer": features_of(rng, "flat", 160, 250)}


def rare_label(rng: Generator, effect: float, louder: float = 1) -> DataSet:
    """On 12 times for 10 volumes of 1,200, during which the noise is `louder` times as large."""
    label = np.zeros((1200, 1))
    for onset in rng.choice(1190, 12):
        label[onset : onset + 10] = 1
    x = series(rng, 1200, 20, 0.8)
    drive = zscore(x @ rng.standard_normal((20, 1)))
    noise = series(rng, 1200, VOXELS, 0.5) * (1 + (louder - 1) * label)
    return 0.6 * drive + effect * zscore(label) + noise, {"others": x, "tested": label}


def drifting(rng: Generator, effect: float) -> DataSet:
    """Half of the noise, and the tested feature, change over minutes."""
    tested = series(rng, 400, 1, 0.99)
    y = effect * tested + series(rng, 400, VOXELS, 0.4) + series(rng, 400, VOXELS, 0.99)
    return y, {"others": series(rng, 400, 3, 0.8), "tested": tested}


def shown_again(rng: Generator, effect: float) -> DataSet:
    """Three showings of 152 volumes. Half of the noise is a response that the features miss."""
    y, bands = film(rng, effect, 152, 5)
    noise = series(rng, 3 * 152, VOXELS, 0.5)
    return np.tile(y, (3, 1)) + noise, {name: np.tile(x, (3, 1)) for name, x in bands.items()}


def trials(
    rng: Generator, effect: float, stimuli: int, repeats: int, labels: bool = False
) -> DataSet:
    """Each stimulus evokes a response of its own, as large as the noise."""
    shown = np.concatenate([rng.permutation(stimuli) for _ in range(repeats)])
    x = np.sign(series(rng, stimuli, 12)) if labels else series(rng, stimuli, 3)
    evoked = effect * x[:, :1] + series(rng, stimuli, VOXELS)
    return evoked[shown] + series(rng, len(shown), VOXELS), {"tested": x[shown]}


def viewers(
    rng: Generator, effect: float, subjects: int, voxels: int = 50
) -> tuple[list[Array], dict[str, Array]]:
    """Of 152 volumes. Here the film's "noise" is what all subjects share and the features miss."""
    shared, bands = film(rng, effect, 152, 20, voxels=voxels)
    own = np.hsplit(series(rng, 152, subjects * voxels, 0.3), subjects)
    return [0.5 * shared + noise for noise in own], bands


def mean_viewer(rng: Generator, effect: float, subjects: int) -> DataSet:
    """The group's flip test is the test of this mean, as tests/system/test_null.py holds."""
    responses, bands = viewers(rng, effect, subjects)
    return np.mean([zscore(y) for y in responses], axis=0), bands
