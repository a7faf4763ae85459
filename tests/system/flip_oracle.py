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


def flip_test(
    y: Array,
    tested: list[Array],
    others: list[Array],
    runs: list[int],
    block_of: Labels,
    signs: Array,
    tr: float | None = None,
    noise: Array | None = None,
) -> tuple[Array, Array]:
    """The statistic of each voxel, and its draws x voxels under `signs` (draws x blocks).

    `tr` marks a time series, whose AR(2) is fitted unless `noise` gives it.
    """
    run_of = np.repeat(np.arange(len(runs)), runs)
    basis = orth(np.hstack([np.eye(len(runs))[run_of], *others]), rcond=1e-9)
    parts = [without(basis, band / band.std(0)) for band in tested]
    own = np.hstack([part / np.linalg.norm(part) for part in parts])

    blocks = np.arange(signs.shape[1])
    neighbours = np.zeros((len(blocks), len(blocks)))
    if tr:
        white = whitener(fit_noise(basis, y, runs) if noise is None else noise, runs)
        each_run = np.split(own, np.cumsum(runs)[:-1])
        blurred = np.vstack([gaussian_filter1d(run, 2.2 / tr, axis=0) for run in each_run])
        y, basis = white @ y, orth(white @ basis)
        copies = [without(basis, white @ copy) for copy in (own, blurred)]
        own = np.hstack([copy / np.linalg.norm(copy) for copy in copies])
        borders = np.flatnonzero((np.diff(block_of) != 0) & (np.diff(run_of) == 0))
        neighbours[block_of[borders], block_of[borders + 1]] = 2

    gram = own.T @ own
    own = own @ np.linalg.cholesky(np.linalg.inv(gram + np.diag(gram).mean() * np.eye(len(gram))))
    residual = without(basis, y)
    scores = []
    for rows in (block_of == block for block in blocks):
        values, vectors = np.linalg.eigh(np.eye(rows.sum()) - basis[rows] @ basis[rows].T)
        correction = vectors / np.sqrt(values.clip(1e-6)) @ vectors.T
        scores.append(own[rows].T @ correction @ residual[rows])

    products = np.einsum("icv,jcv->ijv", scores, scores, optimize=True)
    observed = ((own.T @ residual) ** 2).sum(0) - np.tensordot(neighbours, products)
    drawn = np.tensordot(signs[:, :, None] * signs[:, None, :] * (1 - neighbours), products)
    return observed / np.trace(products), drawn / np.trace(products)


def p_values(observed: Array, drawn: Array) -> Array:
    return np.asarray((1 + (drawn >= observed).sum(0)) / (1 + len(drawn)))
