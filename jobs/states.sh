#!/usr/bin/env bash
# From trajectories to model states to unique-variance maps. Makes clips of two agents, trains the
# networks and the fields on them, simulates subjects whose voxels follow one model's states or the
# other's, and maps what each model alone explains.
#
# Usage: jobs/states.sh [DIR]    Replaces DIR/out/states; DIR is this repository unless given.
# $GYRUS names a program to use instead of building one.
set -euo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
[[ -n ${GYRUS:-} ]] || "$root/jobs/setup.sh"
gyrus=${GYRUS:-$root/build/bin/gyrus}
cd "${1:-$root}"
[[ -e configs ]] || cp -r "$root/configs" .
out=out/states
rm -rf $out
mkdir -p $out

# Agent a wanders. Agent b follows it, circles it, or wanders too.
awk -v tracks=$out/tracks.csv -v clips=$out/clips.csv '
  function random() { seed = seed * 16807 % 2147483647; return 2 * seed / 2147483647 - 1 }
  BEGIN {
    seed = 12345
    split("following circling ignoring", labels)
    print "clip,time,entity,x,y" >tracks
    print "clip,label" >clips
    for (clip = 1; clip <= 300; ++clip) {
      kind = 1 + int(1.5 * (random() + 1))
      print clip "," labels[kind] >clips
      ax = random(); ay = random(); heading = 3.14 * random(); own = 3.14 * random()
      bx = ax + 3 * random(); by = ay + 3 * random()
      for (step = 0; step < 20; ++step) {
        printf "%d,%g,a,%.4f,%.4f\n%d,%g,b,%.4f,%.4f\n",
          clip, step / 4, ax, ay, clip, step / 4, bx, by >tracks
        heading += 0.3 * random(); own += 0.3 * random()
        vx = 0.25 * cos(heading); vy = 0.25 * sin(heading); dx = bx - ax; dy = by - ay
        if (kind == 1) { bx += 0.5 * vx - 0.15 * dx; by += 0.5 * vy - 0.15 * dy }
        if (kind == 2) { bx += vx - 0.3 * dy - 0.06 * dx; by += vy + 0.3 * dx - 0.06 * dy }
        if (kind == 3) { bx += 0.25 * cos(own); by += 0.25 * sin(own) }
        ax += vx; ay += vy; bx += 0.03 * random(); by += 0.03 * random()
      }
    }
  }'

"$gyrus" run configs/socialgnn.toml --out $out/networks
"$gyrus" run configs/fields.toml --out $out/fields
"$gyrus" simulate --out $out/subjects --runs 2 --volumes 150 --voxels 900 --signal 0.4 \
  --features $out/networks/results.h5:/models/socialgnn/states \
  --features $out/fields/results.h5:/models/fields/states
"$gyrus" run configs/encoding-states.toml --out $out/encoding
echo "The maps are in $PWD/$out/encoding/maps, and the truth in $PWD/$out/subjects/truth.nii.gz"
