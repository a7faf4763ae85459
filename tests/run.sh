#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

jobs/setup.sh --tests

# The copy of the requirements is made last, so it marks a complete environment.
if ! cmp -s tests/requirements.txt .venv/requirements.txt; then
  python3 -m venv --clear .venv
  .venv/bin/python -m pip install --quiet --disable-pip-version-check -r tests/requirements.txt
  cp tests/requirements.txt .venv/
fi

ctest --test-dir build --output-on-failure --no-tests=error --timeout 900 --parallel 2
# Two at once, as much of a test is waiting for MPI to start.
.venv/bin/python -m pytest --numprocesses 2 --dist loadfile "$@"
