"""himalaya on a workload's first outer fold, with its data already in memory."""

import itertools
import time
import warnings
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np
from himalaya.backend import set_backend
from himalaya.kernel_ridge import (
    predict_weighted_kernel_ridge,
    solve_multiple_kernel_ridge_random_search,
)
from himalaya.ridge import solve_group_ridge_random_search
from numpy.typing import NDArray
from sklearn.model_selection import KFold

from workloads import ALPHAS, CANDIDATES, FOLDS, Workload


@dataclass(frozen=True)
class Setup:
    backend: str
    primal: bool
    alphas_at_once: int
    voxels_at_once: int | None

    def __str__(self) -> str:
        solver = "group ridge" if self.primal else "kernel ridge"
        voxels = self.voxels_at_once or "all"
        return f"{self.backend}, {solver}, {self.alphas_at_once} alphas x {voxels} voxels"


@dataclass
class Fit:
    seconds: float
    log_weights: NDArray[np.floating]  # bands x voxels: log(g / alpha)
    predictions: NDArray[np.floating] | None


def fit(
    workload: Workload,
    setup: Setup,
    model: list[int],
    candidates: int,
    voxels: int | None = None,
    predict: bool = False,
    precision: type = np.float32,
) -> Fit:
    xp: Any = set_backend(setup.backend)
    held_out = len(workload.responses) // FOLDS
    responses: NDArray[np.floating] = np.ascontiguousarray(
        workload.responses[held_out:, :voxels], precision
    )
    start = time.perf_counter()
    y = xp.asarray(responses)
    train = [xp.asarray(workload.bands[band][held_out:].astype(precision)) for band in model]
    test = [xp.asarray(workload.bands[band][:held_out].astype(precision)) for band in model]
    shared = {
        "n_iter": xp.asarray(workload.candidates[:candidates, model].astype(precision)),
        "alphas": xp.asarray(ALPHAS.astype(precision)),
        "cv": KFold(FOLDS),
        "fit_intercept": predict,  # It refuses an intercept without a refit.
        "n_alphas_batch": setup.alphas_at_once,
        "n_targets_batch": setup.voxels_at_once,
        "progress_bar": False,
    }
    predictions = None
    with warnings.catch_warnings(action="ignore"):
        if setup.primal:
            found = solve_group_ridge_random_search(train, y, return_weights=predict, **shared)
            if predict:
                weights, intercept = (xp.asarray_like(found[i], y) for i in (1, 3))
                predictions = xp.concatenate(test, 1) @ weights + intercept
        else:
            kernels = xp.stack([x @ x.T for x in train])
            found = solve_multiple_kernel_ridge_random_search(
                kernels, y, return_weights="dual" if predict else None, **shared
            )
            if predict:
                crossed = xp.stack([a @ b.T for a, b in zip(test, train, strict=True)])
                predictions = predict_weighted_kernel_ridge(
                    crossed, found[1], found[0], intercept=found[3]
                )
    log_weights = xp.to_numpy(found[0])
    predictions = None if predictions is None else xp.to_numpy(predictions)
    return Fit(time.perf_counter() - start, log_weights, predictions)


def best_setup(workload: Workload, device: str) -> Setup:
    """The fastest of its back ends and solvers, and then of some batch sizes."""
    backends = ["numpy"] + (["torch"] if find_spec("torch") else [])
    trial_voxels, batch = 8192, 1024
    if device == "cuda":
        backends, trial_voxels, batch = ["torch_cuda"], workload.responses.shape[1], 10000
    full = workload.models()[0]
    tall = sum(band.shape[1] for band in workload.bands) < len(workload.responses)
    times: dict[Setup, float] = {}

    def fastest(setups: list[Setup]) -> Setup:
        for setup in setups:
            if device == "cuda":
                fit(workload, setup, full, 1, trial_voxels)  # Loads its kernels.
            times[setup] = fit(workload, setup, full, 1, trial_voxels).seconds
        return min(times, key=times.__getitem__)

    solvers = itertools.product(backends, [False, True] if tall else [False])
    best = fastest([Setup(backend, primal, 20, batch) for backend, primal in solvers])
    batches = [(20, None), (20, batch // 4), (5, batch), (1, None)]
    return fastest([Setup(best.backend, best.primal, *sizes) for sizes in batches])


def seconds_for_job(workload: Workload, setup: Setup, in_full: bool) -> float:
    """For all models, outer folds and candidates, from one outer fold at the full voxel count.

    Unless that fold runs in full, fixed and per-candidate costs are scaled apart. This charges
    himalaya one refit per model, though it refits whenever a candidate improves a voxel.
    """
    models = workload.models()
    if in_full:
        fits = (fit(workload, setup, model, CANDIDATES, predict=True) for model in models)
        return FOLDS * sum(each.seconds for each in fits)

    def scaled(model: list[int]) -> float:
        one, two = (fit(workload, setup, model, count).seconds for count in (1, 2))
        return fit(workload, setup, model, 1, predict=True).seconds + (CANDIDATES - 1) * (two - one)

    if not setup.primal:  # A kernel has the same size for every model.
        return FOLDS * len(models) * scaled(models[0])
    widths = [sum(workload.bands[band].shape[1] for band in model) for model in models]
    narrowest = models[int(np.argmin(widths))]
    ends = [min(widths), max(widths)], [scaled(narrowest), scaled(models[0])]
    return FOLDS * float(np.interp(widths, *ends).sum())
