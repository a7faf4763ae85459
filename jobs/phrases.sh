#!/usr/bin/env bash
# Simulates both phrase designs, maps their composition models and decodes their phrases.
# Replaces out/phrases.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

jobs/setup.sh
rm -rf out/phrases
for design in adjective-noun noun-noun; do
  build/bin/gyrus simulate --design "$design" --out "out/phrases/$design"
  build/bin/gyrus run "configs/composition-$design.toml" --out "out/phrases/$design/results"
done
build/bin/gyrus run configs/decoding.toml --out out/phrases/decoding

echo "The figures are in summary.tsv, and the maps in maps/, of each of:"
printf '  %s\n' "$PWD"/out/phrases/{adjective-noun/results,noun-noun/results,decoding}
