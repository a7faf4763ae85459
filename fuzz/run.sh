#!/usr/bin/env bash
# Fuzzes parsers under AddressSanitizer and UndefinedBehaviorSanitizer, all at once. Needs clang,
# its libclang-rt, and the .venv of tests/run.sh. Logs and findings go to build/fuzz/runs/TARGET.
#
# Usage: fuzz/run.sh [SECONDS [TARGET...]]    by default, 600 seconds and every target
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
build=$PWD/build/fuzz
seconds=${1:-600}
targets=("${@:2}")

CC=clang CXX=clang++ cmake -S . -B "$build" -G Ninja -DGYRUS_FUZZ=ON -DGYRUS_CUDA=OFF >/dev/null
cmake --build "$build" --target gyrus-fuzz --parallel "$(nproc)"
.venv/bin/python fuzz/seeds.py "$build/corpus"
((${#targets[@]} > 0)) || mapfile -t targets < <(ls "$build/corpus")

# libxml2 and matio leak a few bytes on some damaged files.
printf 'leak:%s\n' libxml2 libmatio >"$build/leaks"
export LSAN_OPTIONS=suppressions=$build/leaks:print_suppressions=0

fuzz() (
  mkdir -p "$build/runs/$1"
  cd "$build/runs/$1"
  TIMEFORMAT='%0R s wall, %0U + %0S s CPU'
  verdict="no finding"
  # A small file that made us allocate much would be a finding too.
  { time GYRUS_FUZZ_TARGET=$1 "$build/bin/gyrus-fuzz" "$build/corpus/$1" -max_total_time="$seconds" \
    -max_len=8192 -malloc_limit_mb=512 -timeout=200 -print_final_stats=1 >log 2>&1; } 2>time.txt ||
    verdict="FINDING, see $PWD/log"
  echo "$1: $(<time.txt), $(awk '/number_of_executed_units/ { print $2 }' log) inputs, $verdict"
  [[ $verdict == "no finding" ]]
)

jobs=()
for target in "${targets[@]}"; do
  fuzz "$target" &
  jobs+=($!)
done
status=0
for job in "${jobs[@]}"; do wait "$job" || status=1; done
exit $status
