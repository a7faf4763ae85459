"""Small phrase studies, and their figures in plain NumPy."""

import csv
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from harness import toml
from oracle import Ridge

BASIC = {
    "modifier": lambda u, v: u,
    "head": lambda u, v: v,
    "additive": lambda u, v: u + v,
    "multiplicative": lambda u, v: u * v,
}


def write_rows(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def standard(x, rows=slice(None)):
    return (x - x[rows].mean(0)) / x[rows].std(0)


@dataclass
class Phrases:
    """Phrase i is "m{i} h{i}", with the vectors u[i] and v[i]. Trial t shows phrase shown[t]."""

    u: np.ndarray
    v: np.ndarray
    shown: np.ndarray

    @classmethod
    def draw(cls, rng, count, repeats, dimensions=4):
        u, v = rng.standard_normal((2, count, dimensions))
        return cls(u, v, np.concatenate([rng.permutation(count) for _ in range(repeats)]))

    def features(self, model):
        return BASIC[model](self.u, self.v)

    def responses(self, rng, features, voxels, signal=1.0):
        """The signal's deviation is `signal` times the noise's."""
        driven = standard(features @ rng.standard_normal((features.shape[1], voxels)))
        return signal * driven[self.shown] + rng.standard_normal((len(self.shown), voxels))

    def write(self, folder, y, kinds=None, composition=None, **config):
        """Writes subject "1" and returns the config. `kinds` is the column kind, per trial."""
        folder.mkdir(exist_ok=True)
        np.save(folder / "y.npy", y)
        kinds = [""] * len(y) if kinds is None else kinds
        rows = [(f"m{i}", f"h{i}", kind) for i, kind in zip(self.shown, kinds, strict=True)]
        write_rows(folder / "trials.csv", ["modifier", "head", "kind"], rows)
        words = [
            (f"{r}{i}", *x) for r, xs in (("m", self.u), ("h", self.v)) for i, x in enumerate(xs)
        ]
        write_rows(
            folder / "vectors.csv", ["word", *(f"d{i}" for i in range(self.u.shape[1]))], words
        )
        config = {
            "analysis": "composition",
            "data": {"responses": "y.npy", "samples": "trials.csv"},
            "composition": composition_keys(composition or {}),
        } | config
        (folder / "study.toml").write_text(toml(config))
        return folder / "study.toml"

    def folds(self, results, count=5):
        """The trials of each outer fold's phrases, which the results list in order."""
        order = [int(name.split()[0][1:]) for name in results["subjects/1/phrases"]]
        return [np.isin(self.shown, part) for part in np.array_split(order, count)]

    def means(self, y):
        return np.array([y[self.shown == i].mean(0) for i in range(len(self.u))])

    def stability(self, y, phrases):
        repeats = np.array([y[self.shown == i] for i in phrases]).transpose(1, 0, 2)
        return np.mean(
            [(standard(a) * standard(b)).mean(0) for a, b in combinations(repeats, 2)], 0
        )

    def two_vs_two(self, x, y, alpha, voxels):
        means, scores = self.means(y), []
        for pair in map(list, combinations(range(len(x)), 2)):
            training = np.delete(np.arange(len(x)), pair)
            chosen = means[:, np.argsort(-self.stability(y, training))[:voxels]]
            ridge = Ridge(x, chosen, training, np.ones(x.shape[1]))
            both = np.array([ridge.predict(pair, alpha), chosen[pair]]) - ridge.mean
            predicted, observed = both / np.linalg.norm(both, axis=2, keepdims=True)
            scores.append((predicted * (observed - observed[::-1])).sum() > 0)
        return np.mean(scores)


def composition_keys(changes):
    """A key whose value is None is left out."""
    return {k: v for k, v in ({"vectors": "vectors.csv"} | changes).items() if v is not None}
