"""A short, seeded form of bench/calibrate.py."""

import pytest
from scipy.stats import binom

from calibration import measure


def assert_calibrated(row):
    _, lowest, _ = row.per_voxel()
    assert lowest <= 0.065, row.markdown()
    family_wise, _, _ = row.family_wise()
    assert family_wise <= binom.ppf(0.999, len(row.p), 0.05) / len(row.p), row.markdown()


@pytest.mark.parametrize(
    ("scenario", "scale", "power"),
    [
        ("correlated-20", 0.04, 0.75),
        ("short-uneven", 0.1, 0.5),
        ("shown-again", 0.04, 0.5),
        ("sparse-loud", 0.04, 0.5),
        ("drift", 0.04, 0.3),
        ("wide-layer", 0.03, 0.2),
        ("trials-24x6", 0.05, 0.5),
        ("group-17", 0.05, 0.5),
        ("refit-20", 0.2, 0.3),
    ],
)
def test_false_positives_and_power(scenario, scale, power):
    (row,) = measure(scenario, scale)
    assert_calibrated(row)
    assert row.per_voxel()[0] <= 0.065
    assert (row.power <= 0.05).mean() >= power


def test_real_noise_with_shifted_features(real_data):
    real_data("sherlock")
    for row in measure("sherlock-group", 0.05):
        assert_calibrated(row)
