"""The fitting workloads: simulated data, and the gyrus config for them."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

FOLDS = 5
ALPHAS = np.logspace(-1, 7, 20)
CANDIDATES = 20


@dataclass(frozen=True)
class Shape:
    samples: int
    widths: tuple[int, ...]
    delays: int = 1


SHAPES = {
    "movie": Shape(1920, (147, 8, 4, 1)),
    "delayed": Shape(1920, (147, 8, 4, 1), delays=4),
    "wide": Shape(1920, (2000, 1000, 4, 1)),
    "events": Shape(200, (2000, 8, 4, 1)),
}


def series(rng: np.random.Generator, samples: int, columns: int, memory: float) -> Floats:
    values = rng.standard_normal((samples, columns), dtype=np.float32)
    for row in range(1, samples):
        values[row] = memory * values[row - 1] + (1 - memory**2) ** 0.5 * values[row]
    return values


class Workload:
    """Correlated, autocorrelated bands, and voxels that mix them with strengths of their own."""

    def __init__(self, shape: Shape, voxels: int) -> None:
        rng = np.random.default_rng(0)
        common = series(rng, shape.samples, 8, 0.8)
        self.responses = series(rng, shape.samples, voxels, 0.5)
        self.bands: list[Floats] = []
        for width in shape.widths:
            own = series(rng, shape.samples, width, 0.8)
            own += common @ rng.standard_normal((8, width), dtype=np.float32) / 4
            delayed = [np.pad(own, ((d, 0), (0, 0)))[: shape.samples] for d in range(shape.delays)]
            band = np.hstack(delayed)
            band = (band - band.mean(0)) / band.std(0)
            tuning = rng.standard_normal((band.shape[1], voxels), dtype=np.float32)
            strength = 0.5 * rng.random(voxels, dtype=np.float32) ** 2
            self.responses += band @ (tuning * strength) / band.shape[1] ** 0.5
            self.bands.append(band)
        # As himalaya draws them: equal weights first, then two concentrations in turn.
        ones = np.ones(len(shape.widths))
        drawn = [rng.dirichlet(ones * (0.1, 1.0)[i % 2]) for i in range(CANDIDATES - 1)]
        self.candidates = np.array([ones / ones.sum(), *drawn])

    def models(self) -> list[list[int]]:
        """The bands of the full model, and of each model that lacks one."""
        every = list(range(len(self.bands)))
        return [every] + [[band for band in every if band != lacked] for lacked in every]

    def write(self, folder: Path, voxels: int | None = None) -> Path:
        folder.mkdir(parents=True)
        np.save(folder / "responses.npy", self.responses[:, :voxels])
        lines = [
            'analysis = "encoding"',
            'data.responses = "responses.npy"',
            "preprocess.standardize = false",
            f"cv = {{outer = {FOLDS}, inner = {FOLDS}, gap = 0}}",
            f"search.alphas = {json.dumps(ALPHAS.tolist())}",
            f"search.candidates = {json.dumps(self.candidates.tolist())}",
            "null.draws = 0",
        ]
        for number, band in enumerate(self.bands):
            np.save(folder / f"band{number}.npy", band)
            lines += ["[[band]]", f'name = "band{number}"', f'file = "band{number}.npy"']
        config = folder / "config.toml"
        config.write_text("\n".join(lines) + "\n")
        return config
