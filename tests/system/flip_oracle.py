"""The flip test stated with dense matrices, for the tests and the calibration to compare with."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag, orth, toeplitz
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import minimize

from synthetic import Array

Labels = NDArray[np.intp]


def whitener(partial: Array, runs: list[int]) -> Array:
    """The inverse Cholesky factor of an AR(2)'s correlations, from its partial correlations."""
    first, second = partial
    lags = [1, first]
    while len(lags) < max(runs):
        lags.append(first * (1 - second) * lags[-1] + second * lags[-2])
    factor = np.linalg.inv(np.linalg.cholesky(toeplitz(lags)))
    return np.asarray(block_diag(*(factor[:length, :length] for length in runs)))


def without(others: Array, x: Array) -> Array:
    return np.asarray(x - others @ np.linalg.lstsq(others, x, rcond=1e-9)[0])


def fit_noise(others: Array, y: Array, runs: list[int]) -> Array:
    """One AR(2) for all voxels, each with its own variance, by restricted maximum likelihood."""

    def deviance(partial: Array) -> float:
        white = whitener(partial, runs)
        x = white @ others
        errors = (without(x, white @ y) ** 2).sum(0)
        volume = np.linalg.slogdet(x.T @ x)[1] - 2 * np.log(np.diag(white)).sum()
        return float((len(x) - x.shape[1]) * np.log(errors).mean() + volume)

    return np.asarray(minimize(deviance, [0.3, 0], bounds=[(-0.98, 0.98)] * 2, tol=1e-5).x)


def kinds_of(white: Array, others: Array, y: Array) -> Array:
    """How many steps of 0.3 each voxel's autocorrelation, as Fisher's z, lies from the median."""
    residual = np.linalg.solve(white, without(white @ others, white @ y))
    z = np.arctanh((residual[1:] * residual[:-1]).sum(0) / (residual**2).sum(0))
    return np.asarray(np.round((z - np.sort(z)[len(z) // 2]) / 0.3).clip(-3, 3))


def flip_test(
    y: Array,
    tested: list[Array],
    others: list[Array],
    runs: list[int],
    block_of: Labels,
    signs: Array,
    tr: float | None = None,
) -> tuple[Array, Array]:
    """The statistic of each voxel, and its draws x voxels under `signs` (draws x blocks).

    `tr` marks a time series of short blocks and with neither drift nor noisy volumes.
    """
    run_of = np.repeat(np.arange(len(runs)), runs)
    basis = orth(np.hstack([np.eye(len(runs))[run_of], *others]), rcond=1e-9)
    parts = [without(basis, band / band.std(0)) for band in tested]
    own = np.hstack([part / np.linalg.norm(part) for part in parts])
    neighbours = np.zeros((signs.shape[1], signs.shape[1]))
    if not tr:
        observed, drawn, scale = flipped_scores(y, evened(own), basis, block_of, signs, neighbours)
        return observed / scale, drawn / scale

    borders = np.flatnonzero((np.diff(block_of) != 0) & (np.diff(run_of) == 0))
    neighbours[block_of[borders], block_of[borders + 1]] = 2
    each_run = np.split(own, np.cumsum(runs)[:-1])
    blurred = np.vstack([gaussian_filter1d(run, 2.2 / tr, axis=0) for run in each_run])
    first, second = fit_noise(basis, y, runs)
    kinds = kinds_of(whitener(np.array([first, second]), runs), basis, y)
    values = np.zeros((1 + len(signs), y.shape[1]))
    for kind in np.unique(kinds):
        white = whitener(np.array([np.tanh(np.arctanh(first) + 0.3 * kind), second]), runs)
        fitted, some = orth(white @ basis), white @ y[:, kinds == kind]
        copies = [without(fitted, white @ copy) for copy in (own, blurred)]
        scored = evened(np.hstack([copy / np.linalg.norm(copy) for copy in copies]))
        observed, drawn, scale = flipped_scores(some, scored, fitted, block_of, signs, neighbours)
        to_residual = np.linalg.solve(white, without(fitted, np.eye(len(y))))
        variance = ((to_residual @ some) ** 2).sum(0) / (to_residual**2).sum()
        scale = 0.7 * scale + 0.3 * variance * (scored**2).sum()
        values[:, kinds == kind] = np.vstack([observed, drawn]) / scale
    return values[0], values[1:]


def evened(own: Array) -> Array:
    gram = own.T @ own
    ridge = np.diag(gram).mean() * np.eye(len(gram))
    return np.asarray(own @ np.linalg.cholesky(np.linalg.inv(gram + ridge)))


def flipped_scores(
    y: Array, own: Array, basis: Array, block_of: Labels, signs: Array, neighbours: Array
) -> tuple[Array, Array, Array]:
    """The observed values, their draws, and the blocks' sums of squares."""
    residual = without(basis, y)
    scores = []
    for rows in (block_of == block for block in range(signs.shape[1])):
        values, vectors = np.linalg.eigh(np.eye(rows.sum()) - basis[rows] @ basis[rows].T)
        correction = vectors / np.sqrt(values.clip(1e-6)) @ vectors.T
        scores.append(own[rows].T @ correction @ residual[rows])

    products = np.einsum("icv,jcv->ijv", scores, scores, optimize=True)
    observed = ((own.T @ residual) ** 2).sum(0) - np.tensordot(neighbours, products)
    drawn = np.tensordot(signs[:, :, None] * signs[:, None, :] * (1 - neighbours), products)
    return observed, drawn, np.trace(products)


def p_values(observed: Array, drawn: Array) -> Array:
    return np.asarray((1 + (drawn >= observed).sum(0)) / (1 + len(drawn)))
