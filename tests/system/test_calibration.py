"""A short, seeded form of bench/calibrate.py."""

import pytest
from scipy.stats import binom

from calibration import measure


def assert_calibrated(row):
    rate, _, _ = row.per_voxel()
    assert 0.025 <= rate <= 0.065, row.markdown()
    family_wise, _, _ = row.family_wise()
    assert family_wise <= binom.ppf(0.999, len(row.p), 0.05) / len(row.p), row.markdown()


@pytest.mark.parametrize(
    ("scenario", "scale"),
    [
        ("correlated-20", 0.1),
        ("correlated-130", 0.1),
        ("group", 0.2),
        ("trials-12x6", 0.1),
        ("trials-24x6", 0.1),
        ("trials-60x1", 0.1),
        ("trials-labels", 0.1),
        ("drift-unfiltered", 0.5),
    ],
)
def test_false_positives(scenario, scale):
    assert_calibrated(*measure(scenario, scale))


def test_an_unrelated_band_beside_a_wide_one():
    (row,) = measure("wide-unrelated", 0.1)
    assert row.per_voxel()[0] <= 0.05


def test_power_is_that_of_the_statement_in_numpy():
    gyrus, numpy = (row.per_voxel()[0] for row in measure("power", 0.3))
    assert numpy == pytest.approx(0.82, abs=0.06)
    assert gyrus == pytest.approx(numpy, abs=0.02)


def test_real_noise_with_shifted_features(real_data):
    real_data("sherlock")
    for row in measure("sherlock-group", 0.2):
        assert_calibrated(row)
