"""Times the motion energy of `gyrus features` beside pymoten's, and checks that they agree."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import moten
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/system"))

from films import scenes, write_film
from fitting import GYRUS

RATE, SIZE = 24, (96, 171)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--film", type=Path, help=f"16:9, {RATE} frames a second; default: make one"
    )
    parser.add_argument("--frames", type=int, default=1440, help="of the film that is made")
    wanted = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        frames = scenes(np.random.default_rng(0), wanted.frames, 180, 320)
        film = wanted.film or write_film(Path(scratch, "film.mp4"), frames, "h264")
        start = time.perf_counter()
        subprocess.run(
            [GYRUS, "features", film, "--out", f"{scratch}/out", "--bands", "motion"], check=True
        )
        ours = time.perf_counter() - start
        found = np.load(f"{scratch}/out/motion.npy")

        start = time.perf_counter()
        lightness = moten.io.video2luminance(str(film), size=SIZE).astype(np.float32)
        pyramid = moten.get_default_pyramid(SIZE, RATE)
        reading = time.perf_counter() - start
    print(f"gyrus, the whole process: {ours:.2f} s for {found.shape[0]} x {found.shape[1]}")
    print(f"pymoten, reading: {reading:.2f} s")
    for project in (pyramid.project_stimulus_batched, pyramid.project_stimulus):
        start = time.perf_counter()
        theirs = project(lightness)
        took = time.perf_counter() - start
        r = [np.corrcoef(a, b)[0, 1] for a, b in zip(found.T, theirs.T, strict=True)]
        print(f"pymoten, {project.__name__}: {took:.2f} s")
        print(f"  {(reading + took) / ours:.1f}x with its reading, {took / ours:.1f}x without")
        print(f"  r of a filter: least {min(r):.5f}, median {np.median(r):.5f}", flush=True)
        if min(r) <= 0.99:
            raise SystemExit("the motion energies differ")


if __name__ == "__main__":
    main()
