#!/usr/bin/env bash
# A study of many subjects, from simulation to merged maps, through Slurm.
#
#   jobs/slurm-study.sh FOLDER [options of gyrus submit, such as --profile site.toml]
#
# The compute nodes must see FOLDER. Where no cluster answers, a local one runs for the while.
# Run it again to continue. SUBJECTS, VOXELS and TASKS set the size, and GYRUS names the program.
set -euo pipefail

root=$(dirname "$(realpath "$0")")/..
gyrus=${GYRUS:-$root/build/bin/gyrus}
folder=${1:?usage: $0 FOLDER [options of gyrus submit]}
results=$folder/results

if [[ ! -x $gyrus ]]; then
  echo "$gyrus is missing: run jobs/demo.sh first, or set GYRUS" >&2
  exit 1
fi

if ! timeout 10 sinfo &>/dev/null; then
  cluster=$(mktemp -d)
  trap '"$root/slurm/local-cluster.sh" stop "$cluster" && rm -r "$cluster"' EXIT
  "$root/slurm/local-cluster.sh" start "$cluster" >/dev/null
  export SLURM_CONF=$cluster/slurm.conf
fi

if [[ ! -f $folder/study/config.toml ]]; then
  "$gyrus" simulate --out "$folder/study" --subjects "${SUBJECTS:-17}" --voxels "${VOXELS:-2000}"
fi
"$gyrus" submit "$folder/study/config.toml" --out "$results" --tasks "${TASKS:-4}" "${@:2}"

pause=1
while status=$("$gyrus" status "$results") && grep -qE '^merge .* (pending|running|completing)' <<<"$status"; do
  sleep $((pause < 60 ? pause++ : pause))
done
echo "$status"
[[ -f $results/results.h5 ]] || exit 1
grep -E '^(subject|group)' "$results/summary.tsv"
echo "The maps are in $results/maps"
