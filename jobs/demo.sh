#!/usr/bin/env bash
# Installs what is missing, builds gyrus and maps simulated subjects. Replaces out/demo.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

jobs/setup.sh
rm -rf out/demo
build/bin/gyrus simulate --out out/demo/data
build/bin/gyrus plan out/demo/data/config.toml
build/bin/gyrus run out/demo/data/config.toml --out out/demo/results

echo "The maps are in $PWD/out/demo/results/maps; compare them with out/demo/data/truth.nii.gz."
