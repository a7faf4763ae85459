"""The paired test between two cross-validated networks."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from calibration.rates import DRAWS, Row, Scenarios
from clip_study import figures, write_clips
from harness import run
from synthetic import Array

CLIPS, WIDTH, PER_RUN = 60, 2, 100


def compare(rng: Generator, count: int, effects: tuple[float, float]) -> Array:
    """Each data set is two networks with inputs of their own, where the label has these sizes."""
    labels = np.arange(CLIPS) % 2
    names = [f"m{i}" for i in range(2 * count)]
    inputs = {name: [f"{name}_{i}" for i in range(WIDTH)] for name in names}
    shifts = np.outer(labels - 0.5, np.repeat(np.tile(effects, count), WIDTH))
    values = np.c_[np.zeros((CLIPS, 2)), shifts + rng.standard_normal(shifts.shape)].round(3)
    pairs = np.reshape(names, (-1, 2)).tolist()
    training = {"hidden": 4, "epochs": 12, "batch": CLIPS, "learning_rate": 0.05, "penalty": 0.01}
    with tempfile.TemporaryDirectory() as scratch:
        config = write_clips(
            Path(scratch),
            "socialgnn",
            [np.tile(row, (2, 2, 1)) for row in values],
            {"label": labels.tolist()},
            [column for name in names for column in inputs[name]],
            seed=int(rng.integers(2**31)),
            socialgnn=training | {"compare": pairs},
            null={"draws": DRAWS},
            model=[{"name": n, "network": "visualrnn", "inputs": inputs[n]} for n in names],
        )
        run(config)
        p = figures(config.parent / "out", "p")
    return np.array([[p[f"{a}-minus-{b}", "accuracy_difference"]] for a, b in pairs])


def equal_networks(rng: Generator, count: int, effect: float) -> list[Row]:
    sizes = [min(PER_RUN, count - done) for done in range(0, count, PER_RUN)]
    p = np.concatenate([compare(rng, size, (effect, effect)) for size in sizes])
    power = compare(rng, max(20, count // 10), (effect + 2, effect))
    skill = "equal skill" if effect else "no skill"
    return [Row(f"Two networks of {skill}, {CLIPS} clips", p, p, power)]


SCENARIOS: Scenarios = {
    "networks-cross-validated": (partial(equal_networks, effect=0), 1000),
    "networks-skilled": (partial(equal_networks, effect=0.6), 1000),
}
