"""Nested banded ridge in plain double precision: every fit is made on its own, from its rows."""

from dataclasses import dataclass, field

import numpy as np
from sklearn.model_selection import KFold

from harness import write_study
from synthetic import per_run


def delayed(x, delays, run_of):
    """Each column at each delay, zero where that would reach into another run."""
    rows = np.arange(len(x))
    copies = []
    for delay in delays:
        source = np.clip(rows - delay, 0, len(x) - 1)
        valid = (source == rows - delay) & (run_of[source] == run_of)
        copies.append(np.where(valid[:, None], x[source], 0))
    return np.stack(copies, axis=2).reshape(len(x), -1)


def splits(rows, rule, gap, run_of):
    if rule == "runs":
        parts = [rows[run_of[rows] == run] for run in np.unique(run_of[rows])]
    else:
        parts = [rows[held] for _, held in KFold(rule).split(rows)]
    return [(rows[abs(rows[:, None] - held).min(1) > gap], held) for held in parts]


class Ridge:
    """With an intercept. By SVD, as normal equations lose a penalty of 1e-10 to rounding."""

    def __init__(self, x, y, fit, column_weights):
        self.x, self.mean = x - x[fit].mean(0), y[fit].mean(0)
        root = np.sqrt(column_weights)
        u, s, vt = np.linalg.svd(self.x[fit] * root, full_matrices=False)
        real = s > 1e-12 * np.linalg.norm(x[fit] * root)
        self.s, self.axes = s[real, None], root[:, None] * vt[real].T
        self.projected = u[:, real].T @ (y[fit] - self.mean)

    def weights(self, alpha):
        """`alpha` is one penalty, or one for each voxel."""
        return self.axes @ (self.s / (self.s**2 + alpha) * self.projected)

    def predict(self, rows, alpha):
        return self.mean + self.x[rows] @ self.weights(alpha)


@dataclass
class Study:
    y: np.ndarray
    bands: dict
    alphas: object = (0.1, 3.0, 100.0, 3e3, 1e5)
    candidates: object = None
    runs: list | None = None
    delays: dict = field(default_factory=dict)
    unique: dict | None = None
    outer: int | str = 3
    inner: int | str = 3
    gap: int = 0
    standardize: bool = True

    def __post_init__(self):
        count = len(self.bands)
        if self.candidates is None:
            self.candidates = np.r_[np.ones((1, count)), np.eye(count) + 0.01]
        self.alphas, self.candidates = np.array(self.alphas), np.array(self.candidates, float)
        self.runs = self.runs or [len(self.y)]
        self.unique = self.unique or {name: [name] for name in self.bands}
        self.run_of = np.repeat(np.arange(len(self.runs)), self.runs)
        self.folds = splits(np.arange(len(self.y)), self.outer, self.gap, self.run_of)

        delays = {name: self.delays.get(name, [0]) for name in self.bands}
        self.x = np.hstack([delayed(x, delays[n], self.run_of) for n, x in self.bands.items()])
        self.columns = [
            (name, column, delay)
            for name, x in self.bands.items()
            for column in range(x.shape[1])
            for delay in delays[name]
        ]
        self.band_of = np.array([list(self.bands).index(name) for name, _, _ in self.columns])
        self.clean = np.array(self.y, float)
        if self.standardize:
            self.clean = per_run(self.clean, self.runs)

    def config(self):
        return {
            "data": {"runs": self.runs},
            "band": {name: {"delays": delays} for name, delays in self.delays.items()},
            "preprocess": {"standardize": self.standardize},
            "cv": {"outer": self.outer, "inner": self.inner, "gap": self.gap},
            "search": {"alphas": self.alphas, "candidates": self.candidates},
            "unique": self.unique,
            "null": {"draws": 0},
            "output": {"weights": True, "predictions": True},
        }

    def write(self, folder, **changes):
        return write_study(folder, self.y, self.bands, **(self.config() | changes))

    def models(self):
        """Which columns the model behind each map keeps."""
        kept = {"full": np.ones(len(self.columns))}
        for name, terms in self.unique.items():
            lacked = [band in terms or f"{band}:{i}" in terms for band, i, _ in self.columns]
            kept[f"unique/{name}"] = 1.0 - np.array(lacked)
        return kept

    def features(self, fit):
        x = self.x - self.x[fit].mean(0)
        x[:, np.ptp(self.x[fit], axis=0) == 0] = 0
        return x / np.where(x.any(0), x[fit].std(0), 1) if self.standardize else x

    def losses(self, fit, kept, candidates, alphas):
        """Candidates x alphas x voxels: the mean over inner folds of the mean squared error."""
        x, inner = self.features(fit), splits(fit, self.inner, self.gap, self.run_of)
        losses = np.zeros((len(candidates), len(alphas), self.y.shape[1]))
        for rows, held in inner:
            for by_alpha, weights in zip(losses, candidates, strict=True):
                ridge = Ridge(x, self.clean, rows, weights[self.band_of] * kept)
                for loss, alpha in zip(by_alpha, alphas, strict=True):
                    loss += ((self.clean[held] - ridge.predict(held, alpha)) ** 2).mean(0)
        return losses / len(inner)

    def measures(self, kept, candidate, alpha, band_weights):
        """What gyrus reports of a model, given each fold's and voxel's choice."""
        y, voxels = self.clean, self.y.shape[1]
        means, terms = np.zeros_like(y), np.zeros((len(self.bands), *y.shape))
        weights = np.zeros((len(self.folds), len(kept), voxels))
        for fold, (fit, held) in enumerate(self.folds):
            x = self.features(fit)
            for number in np.unique(candidate[fold]):
                chose = candidate[fold] == number
                ridge = Ridge(x, y[:, chose], fit, band_weights[fold][number][self.band_of] * kept)
                weights[fold][:, chose] = ridge.weights(alpha[fold, chose])
            means[held] = y[fit].mean(0)
            for band, term in enumerate(terms):
                term[held] = (x[held] * (self.band_of == band)) @ weights[fold]

        predictions, total = means + terms.sum(0), ((y - means) ** 2).sum(0)
        shares = (terms * (2 * y - means - predictions)).sum(1) / total
        r = [pearson(y[held], terms.sum(0)[held]) for _, held in self.folds]
        return {
            "r2": 1 - ((y - predictions) ** 2).sum(0) / total,
            "r": np.mean(r, 0),
            "predictions": predictions,
            "weights": weights.mean(0),
            **{f"shares/{name}": share for name, share in zip(self.bands, shares, strict=True)},
        }


def pearson(y, prediction):
    """Zero for a constant prediction."""
    a, b = y - y.mean(0), prediction - prediction.mean(0)
    varies = (b**2).sum(0) > 1e-12 * (prediction**2).sum(0)
    scale = np.sqrt((a**2).sum(0) * (b**2).sum(0))
    return np.divide((a * b).sum(0), scale, out=np.zeros(len(scale)), where=varies)


def assert_close(actual, expected, what="", tolerance=1e-4):
    """Absolute up to 1, and relative beyond, since an overfitted r2 can be in the thousands."""
    size = abs(expected).max(0) if expected.ndim > 1 else abs(expected)
    error = abs(actual - expected) / np.maximum(1, size)
    assert error.max() <= tolerance, f"{what} is off by {error.max():.2g}"


def assert_best_choices(study, stored, given, shared):
    """Each choice is the best, or ties with it within the rounding of single precision."""
    voxels, models = np.arange(study.y.shape[1]), study.models()
    for fold, (fit, _) in enumerate(study.folds):
        # Of a default grid, only the penalties that some voxel chose are known.
        alphas = study.alphas if given else np.unique([stored[f"{m}/alpha"][fold] for m in models])
        for name, kept in models.items():
            alpha, candidate = stored[f"{name}/alpha"][fold], stored[f"{name}/candidate"][fold]
            place = abs(np.log(alphas[:, None] / alpha)).argmin(0)
            np.testing.assert_allclose(alpha, alphas[place], rtol=1e-6)
            losses = study.losses(
                fit, kept, stored["full/band_weights"][fold].astype(float), alphas
            )
            if shared:
                losses = np.broadcast_to(losses.mean(2, keepdims=True), losses.shape)
            best = losses.min((0, 1))
            scale = np.maximum(best, study.clean[fit].var(0))
            regret = (losses[candidate, place, voxels] - best) / scale
            assert regret.max() <= 2e-5, (
                f"{name}, fold {fold}: {(regret > 2e-5).sum()} voxels chose worse than the best, "
                f"by up to {regret.max():.2g} of their variance"
            )


def assert_right_measures(study, stored):
    for name, kept in study.models().items():
        choices = stored[f"{name}/candidate"], stored[f"{name}/alpha"].astype(float)
        expected = study.measures(kept, *choices, stored["full/band_weights"].astype(float))
        if name == "full":
            full = expected["r2"]
            for measure, values in expected.items():
                assert_close(stored[f"full/{measure}"], values, measure)
        else:
            assert_close(full - stored[f"{name}/r2"], expected["r2"], f"reduced r2 of {name}")


def assert_matches(study, results, subject="1", given=True, shared=False):
    """`given`: the config held the study's candidates and alphas, and not the default search."""
    stored = {key.removeprefix(f"subjects/{subject}/"): values for key, values in results.items()}
    for weights in stored["full/band_weights"] if given else []:
        np.testing.assert_allclose(weights, study.candidates, rtol=1e-6)
    assert_best_choices(study, stored, given, shared)
    assert_right_measures(study, stored)
