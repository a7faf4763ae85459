#!/usr/bin/env bash
# Runs the published SocialGNN and VisualRNN on PHASE's 100 generalization videos, into OUT. Then
# trains both, and VisualRNN with edges, on those videos by cross-validation, into OUT/trained.
#
# Usage: jobs/phase.sh DATA OUT [options for the training run]
# docs/socialgnn.md lists the files of DATA. $GYRUS names a program to use instead of building one.
set -euo pipefail
if (($# < 2)) || [[ ! -f $1/gen_trajectories.csv ]]; then
  echo "Usage: jobs/phase.sh DATA OUT, where DATA holds gen_trajectories.csv" >&2
  exit 2
fi
root=$(dirname "${BASH_SOURCE[0]}")/..
[[ -n ${GYRUS:-} ]] || "$root/jobs/setup.sh"
gyrus=${GYRUS:-$root/build/bin/gyrus}
out=$2
mkdir -p "$out/inputs"
ln -sfn "$(realpath "$1")" "$out/inputs/data"

# A node also has its size, which is among a video's last 28 columns, and whether it is an object.
awk -F, '
  { sub(/\r$/, "") }
  NR == FNR { for (i = 0; i < 4; ++i) size[$1, i] = $(NF - 27 + i); next }
  { print $0 "," (FNR == 1 ? "size,type" : size[$1, $3] "," ($3 >= 2)) }
' "$1/gen_videos.csv" "$1/gen_trajectories.csv" >"$out/inputs/tracks.csv"

study() {
  cat <<TOML
analysis = "socialgnn"
seed = 1

[trajectories]
file = "tracks.csv"
clips = "data/gen_videos.csv"
ratings = "data/gen_ratings.csv"
columns = { clip = "video", time = "step" }

[socialgnn]
classes = ["friendly", "neutral", "adversarial"]
context = [$(printf '"%s", ' wall{0..3}_{x0,y0,x1,y1} landmark{0..3}_{x,y})]
walls = [$(printf '["%s", "%s", "%s", "%s"], ' wall{0..3}_{x0,y0,x1,y1})]
TOML
}
study >"$out/inputs/trained.toml"
cat "$out/inputs/trained.toml" - >"$out/inputs/published.toml" <<TOML

[[model]]
name = "socialgnn"
weights = "data/socialgnn"
slots = "listed"

[[model]]
name = "visualrnn"
weights = "data/visualrnn"

[[model]]
name = "inverse-planning"
predictions = "data/gen_predictions.csv"
prefix = "simple_p_"
TOML

"$gyrus" run "$out/inputs/published.toml" --out "$out"
"$gyrus" run "$out/inputs/trained.toml" --out "$out/trained" "${@:3}"
echo "The figures are in $out/summary.tsv and $out/trained/summary.tsv"
