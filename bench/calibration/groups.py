"""The tests between subjects, on stacks of maps."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from calibration.rates import Row, Scenarios
from harness import run
from stacks import write_stacks
from synthetic import Array

VOXELS = 128
DRAWS = 99
# Data sets that share a process, and with it their participants and draws.
BATCH = 100
WITH_EFFECT = 4

Errors = Callable[[Generator, tuple[int, ...]], Array]
ERRORS: dict[str, Errors] = {
    "normal errors": lambda rng, shape: rng.standard_normal(shape),
    "heavy tails": lambda rng, shape: rng.standard_t(3, shape) / 3**0.5,
    "skewed errors": lambda rng, shape: rng.standard_exponential(shape) - 1,
}


@dataclass
class Design:
    tested: Array
    test: dict[str, Any]
    """Its keys in the config."""
    columns: dict[str, Any] = field(default_factory=dict)
    spread: Array | float = 1
    """Of each subject's errors."""
    beside: Callable[[], Array | float] = lambda: 0
    """Draws what else the maps hold."""


def mean(rng: Generator, subjects: int) -> Design:
    return Design(np.ones(subjects), {}, spread=np.exp(0.5 * rng.standard_normal(subjects)))


def two_groups(rng: Generator, subjects: int, first: int, spread: float) -> Design:
    member = (np.arange(subjects) < first).astype(float)
    return Design(
        member,
        {"compare": "group"},
        {"group": member},
        spread**member,
        lambda: rng.standard_normal(VOXELS),
    )


def covariate(rng: Generator, subjects: int, growth: float = 0.5) -> Design:
    """Age goes with motion, which moves the maps, and the errors grow with age."""
    motion, sex = rng.standard_normal(subjects), np.arange(subjects) % 2
    age = 0.6 * motion + 0.8 * rng.standard_normal(subjects)
    return Design(
        age,
        {"covariate": "age", "nuisance": ["motion", "sex"]},
        {"age": age, "motion": motion, "sex": sex},
        np.exp(growth * age),
        lambda: np.c_[motion, sex] @ rng.standard_normal((2, VOXELS)),
    )


def sites(rng: Generator, subjects: int) -> Design:
    """Three sites differ in their means, their spread and their share of the first group."""
    site = np.arange(subjects) % 3
    member = (np.arange(subjects) < subjects * (site + 1) / 4).astype(float)
    return Design(
        member,
        {"compare": "group", "blocks": "site"},
        {"group": member, "site": site},
        np.asarray(1.5**site, float),
        lambda: 2 * rng.standard_normal((3, VOXELS))[site],
    )


def families(rng: Generator, subjects: int, compare: bool) -> Design:
    """Pairs of siblings share half their variance, and their group."""
    family = np.arange(subjects) // 2
    member = (family % 2).astype(float)
    return Design(
        member if compare else np.ones(subjects),
        {"families": "family"} | ({"compare": "group"} if compare else {}),
        {"family": family, "group": member},
        beside=lambda: rng.standard_normal((subjects, VOXELS))[family],
    )


def usual_p(rng: Generator, design: Design, y: Array) -> Array:
    """Shuffles the subjects freely, or flips each alone, and takes the correlation."""
    x = design.tested
    if np.ptp(x) == 0:
        drawn = rng.choice([-1.0, 1.0], (DRAWS, len(x)))
    else:
        x, y = x - x.mean(), y - np.nanmean(y, 0)
        drawn = rng.permuted(np.tile(x, (DRAWS, 1)), axis=1)
    y = np.nan_to_num(y)
    return np.asarray((1 + (abs(drawn @ y) >= abs(x @ y)).sum(0)) / (1 + DRAWS))


def measure(
    rng: Generator,
    count: int,
    name: str,
    make: Callable[[Generator, int], Design],
    subjects: int,
    errors: str,
    missing: float = 0,
    paired: bool = False,
) -> list[Row]:
    p: list[Array] = []
    power: list[Array] = []
    p_fwer, usual = [], []
    for first in range(0, count, BATCH):
        design = make(rng, subjects)
        centred = design.tested - (design.tested.mean() if np.ptp(design.tested) else 0)
        # Three standard errors, for the best of all estimates that weigh the subjects alike.
        effect = 3 * np.linalg.norm(centred * design.spread) / (centred @ centred)
        maps, tests = {}, {} if paired else {"x": design.test}
        nulls = min(BATCH, count - first)
        for i in range(nulls + WITH_EFFECT):
            noise = ERRORS[errors](rng, (2 if paired else 1, subjects, VOXELS))
            y = noise * np.reshape(design.spread, (-1, 1)) + design.beside()
            y[0] += (i >= nulls) * effect * len(y) ** 0.5 * design.tested[:, None]
            # The subjects with the most say lack voxels most often.
            lacking = missing * abs(centred[:, None]) / abs(centred).max()
            y[:, rng.uniform(size=y[0].shape) < lacking] = np.nan
            if paired:
                y += 3 * rng.standard_normal(y[0].shape)
                maps[f"before{i}"] = y[1].astype("f4")
                tests[f"x{i}"] = design.test | {"paired": [f"m{i}", f"before{i}"]}
            maps[f"m{i}"] = y[0].astype("f4")
            if i < min(nulls, WITH_EFFECT) and design.test:
                usual.append(usual_p(rng, design, y[0]))
        with tempfile.TemporaryDirectory() as folder:
            keys: dict[str, Any] = {"seed": int(rng.integers(2**31)), "null": {"draws": DRAWS}}
            found = run(write_stacks(Path(folder), maps, design.columns, tests, **keys))
        for i in range(nulls + WITH_EFFECT):
            path = f"group/between/x{i}" if paired else f"group/m{i}/between/x"
            # A voxel that too few subjects have is not tested. Another stands in for it.
            tested = np.resize(np.isfinite(found[f"{path}/p"]).nonzero()[0], VOXELS)
            (p if i < nulls else power).append(found[f"{path}/p"][tested])
            if i < nulls:
                p_fwer.append(found[f"{path}/p_fwer"][tested])
    title = f"{name}, {subjects} subjects, {errors}" + (", missing voxels" if missing else "")
    return [
        Row(
            title,
            np.array(p),
            np.array(p_fwer),
            np.array(power),
            np.array(usual) if usual else None,
        )
    ]


def scenarios_of(subjects: int, first: int, *only: str) -> Scenarios:
    def groups(size: int, spread: float) -> tuple[str, Any]:
        name = f"Two groups, {size} of them with {spread:g} times the spread"
        return name, partial(two_groups, first=size, spread=spread)

    adjusted = "Covariate with nuisance and growing spread", covariate
    cases: dict[str, tuple[tuple[str, Any], str, dict[str, Any]]] = {
        "mean": (("Mean, unequal spreads", mean), "heavy tails", {"missing": 0.1}),
        "paired": (("Paired maps", mean), "skewed errors", {"paired": True}),
        "groups-unequal": (groups(first, 3), "normal errors", {}),
        "groups-even": (groups(subjects // 2, 3), "heavy tails", {}),
        "groups-skewed": (groups(first, 1), "skewed errors", {}),
        "groups-missing": (groups(first + 2, 2), "normal errors", {"missing": 0.25}),
        "covariate": (adjusted, "heavy tails", {}),
        "covariate-skewed": (
            ("Covariate with nuisance", partial(covariate, growth=0)),
            "skewed errors",
            {"missing": 0.1},
        ),
        "blocks": (("Two groups within sites", sites), "normal errors", {}),
        "families-mean": (
            ("Mean of siblings", partial(families, compare=False)),
            "heavy tails",
            {},
        ),
        "families-groups": (
            ("Two groups of siblings", partial(families, compare=True)),
            "normal errors",
            {},
        ),
    }
    return {
        f"between-{key}-{subjects}": (
            partial(measure, name=name, make=make, subjects=subjects, errors=errors, **more),
            1000,
        )
        for key, ((name, make), errors, more) in cases.items()
        if not only or key in only
    }


SCENARIOS: Scenarios = scenarios_of(17, 5) | scenarios_of(
    155, 33, "mean", "paired", "groups-unequal", "covariate"
)
