"""Measures the false-positive rates and the power of every test that gyrus offers.

Each module with SCENARIOS covers one family of tests. docs/calibration.md describes them.
"""

import importlib
import pkgutil
import sys
import zlib
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/system"))

from calibration.rates import Row, Scenarios


def scenarios() -> Scenarios:
    found: Scenarios = {}
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            found |= getattr(importlib.import_module(f"calibration.{module.name}"), "SCENARIOS", {})
    return found


def measure(name: str, scale: float = 1) -> list[Row]:
    scenario, count = scenarios()[name]
    return scenario(np.random.default_rng(zlib.crc32(name.encode())), max(2, round(scale * count)))
