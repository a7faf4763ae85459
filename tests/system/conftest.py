import zlib

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

pytest.register_assert_rewrite("harness", "oracle")

import harness  # noqa: E402


def pytest_sessionstart():
    if not harness.GYRUS.is_file():
        pytest.exit(f"{harness.GYRUS} is missing: run tests/run.sh, or set GYRUS", returncode=1)


def pytest_collection_finish():
    # The oracles' matrices are small, and idle BLAS threads spin on the cores that the ranks need.
    threadpool_limits(1)


@pytest.fixture
def rng(request):
    """Seeded by the test's name, so that no test's data depend on which others run."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture
def real_data():
    """Finds a data set by name, or skips the test."""

    def find(name):
        if not (harness.DATA / name).exists():
            pytest.skip(f"{name} is not in {harness.DATA}; GYRUS_TEST_DATA names the folder")
        return harness.DATA / name

    return find
