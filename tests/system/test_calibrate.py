"""`gyrus calibrate`, on responses that the real features do drive."""

import csv

import pytest

from harness import gyrus, write_study
from synthetic import bands_of, responses_to


def rates(config, *options):
    out = gyrus("calibrate", config, "--out", config.parent / "rates", *options, ranks=2).stdout
    rows = csv.DictReader(out.splitlines(), delimiter="\t")
    return {(row["map"], row["subject"], row["measure"]): row for row in rows}


@pytest.mark.parametrize("data", [{"tr": 2}, {}])
def test_rates_are_near_their_level(tmp_path, rng, data):
    bands = bands_of(rng, 300, 3, 1, memory=0.7 if data else 0)
    ys = {name: responses_to(rng, bands, 60, 1) for name in ("s1", "s2")}
    found = rates(write_study(tmp_path, ys, bands, data=data, null={"draws": 199}), "--sets", 100)
    assert len(found) == 3 * 2 * 2
    for row in found.values():
        assert float(row["low"]) <= float(row["rate"]) <= float(row["high"])
        assert row["holds"] == "yes"
    assert float(found["unique/b", "each subject", "false_positive_rate"]["rate"]) == pytest.approx(
        0.05, abs=0.015
    )


def test_other_analyses_are_refused_by_name(tmp_path):
    config = tmp_path / "study.toml"
    config.write_text('analysis = "decoding"\n[data]\nresponses = "y.npy"\n')
    log = gyrus("calibrate", config, "--out", tmp_path / "rates", status=2, ranks=1).stderr
    assert '"encoding" or "composition" for a calibration' in log


def test_refits_are_calibrated_with_refits(tmp_path, rng):
    bands = bands_of(rng, 200, 3, 1, memory=0.7)
    settings = {"cv": {"outer": 3, "inner": 2}, "search": {"candidates": 2}, "data": {"tr": 2}}
    null = {"method": "refit", "draws": 19}
    y = responses_to(rng, bands, 60, 1)
    config = write_study(tmp_path, y, bands, null=null, unique={"b": ["b"]}, **settings)
    row = rates(config, "--sets", 20)["unique/b", "1", "false_positive_rate"]
    assert 0.02 < float(row["rate"]) < 0.08
