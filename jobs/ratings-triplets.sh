#!/usr/bin/env bash
# Compares ratings of some videos with odd-one-out judgments of them. Replaces out/ratings-triplets.
#
#   jobs/ratings-triplets.sh [FOLDER]
#
# FOLDER holds ratings.csv and triplets.csv, as configs/rsa-triplets.toml describes them. By default
# it is dyad-videos among the tests' data: 250 videos of two people, with the ratings of McMahon,
# Bonner and Isik (2023) and the judgments of arXiv:2510.01502.
set -euo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
data=$(realpath "${1:-${GYRUS_TEST_DATA:-$root/../shared/data}/dyad-videos}")
cd "$root"

[[ -n ${GYRUS:-} ]] || jobs/setup.sh
rm -rf out/ratings-triplets
"${GYRUS:-build/bin/gyrus}" run configs/rsa-triplets.toml --out out/ratings-triplets \
  --set "data.triplets=$data/triplets.csv" --set "rsa.ratings=$data/ratings.csv"

awk -F '\t' '
  NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i
            count = split("classical classical_low classical_high classical_p_fwer partial partial_p_fwer triplet_accuracy", shown, " ") }
  { printf "%-16s", $1
    for (i = 1; i <= count; i++) printf(NR == 1 ? " %16s" : " %16.4f", $at[shown[i]])
    print "" }' out/ratings-triplets/rsa.tsv
echo "The whole table is $PWD/out/ratings-triplets/rsa.tsv"
