"""Error rates with their intervals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import stats

from harness import Arrays
from synthetic import Array

LEVEL = 0.05
DRAWS = 999


@dataclass
class Row:
    name: str
    p: Array
    """Data sets x voxels."""
    p_fwer: Array
    power: Array | None = None
    """The p of the same test where there is an effect."""
    shuffle: Array | None = None
    """The p of the usual shuffle where there is none."""

    def per_voxel(self) -> tuple[float, float, float]:
        """The rate and its 95% interval. Data sets are the unit, since voxels are correlated."""
        rates = (self.p <= LEVEL).mean(1)
        margin = stats.t.ppf(0.975, len(rates) - 1) * stats.sem(rates)
        return rates.mean(), max(0, rates.mean() - margin), min(1, rates.mean() + margin)

    def family_wise(self) -> tuple[float, float, float]:
        test = stats.binomtest(int((self.p_fwer <= LEVEL).any(1).sum()), len(self.p_fwer))
        return test.statistic, *test.proportion_ci(method="wilson")

    def markdown(self) -> str:
        cells = [
            "{:.3f} ({:.3f} to {:.3f})".format(*rate)
            for rate in (self.per_voxel(), self.family_wise())
        ]
        for p in (self.power, self.shuffle):
            cells.append("" if p is None else f"{(p <= LEVEL).mean():.3f}")
        return f"| {self.name} | {len(self.p)} | {' | '.join(cells)} |"


# By name, each with its number of data sets.
Scenarios = dict[str, tuple[Callable[[Generator, int], list[Row]], int]]


def below(prefix: str, results: Arrays) -> Arrays:
    return {key.removeprefix(prefix): x for key, x in results.items() if key.startswith(prefix)}


def row(name: str, results: list[Arrays], of: str = "unique/tested") -> Row:
    """Leaves out the data sets whose design gyrus declines to test."""
    p, p_fwer = (np.array([each[f"{of}/{key}"] for each in results]) for key in ("p", "p_fwer"))
    tested = np.isfinite(p).all(1)
    return Row(name, p[tested], p_fwer[tested])
