#!/usr/bin/env python3
"""Kills runs at random moments, damages their checkpoints, and checks that they end bit-identical.

Every attempt has a random rank count, and is a whole run or a shard.
"""

import argparse
import contextlib
import os
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import h5py
import numpy as np

STUDY = ["--subjects=3", "--voxels=2500", "--runs=2", "--volumes=120", "--bands=20,4,1"]


def published(out: Path) -> dict[str, bytes]:
    """All that a run publishes, but for its provenance."""
    found = {file.name: file.read_bytes() for file in out.glob("maps/*")}
    found["summary.tsv"] = (out / "summary.tsv").read_bytes()

    def keep(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset) and not name.startswith("provenance/"):
            found[name] = np.asarray(item).tobytes()

    with h5py.File(out / "results.h5") as file:
        file.visititems(keep)
    return found


def kill(process: subprocess.Popen[bytes], rng: random.Random) -> str:
    """Kills the command, or one of its ranks. Returns which."""
    ranks = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    if ranks and rng.random() < 0.3:
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(rng.choice(ranks)), signal.SIGKILL)
        return "kills of one rank"
    process.kill()
    return "kills of the command"


def damage(file: Path, rng: random.Random) -> None:
    data = bytearray(file.read_bytes())
    place = rng.randrange(len(data))
    if rng.random() < 0.5:
        del data[place:]
    else:
        data[place] ^= 1 << rng.randrange(8)
    file.write_bytes(data)


def attempt(line: list[str], out: Path, seconds: float, rng: random.Random) -> list[str]:
    """Runs for up to `seconds`. Returns the mishaps that it suffered."""
    line = [*line, str(out), f"--ranks={rng.randint(1, 4)}"]
    if rng.random() < 0.2:
        count = rng.randint(1, 5)
        line.append(f"--shard={rng.randrange(count)}/{count}")
    mishaps = []
    # The files that a killed mpirun leaves behind go to the scratch folder.
    scratch = dict.fromkeys(["TMPDIR", "OMPI_MCA_btl_vader_backing_directory"], str(out.parent))
    with subprocess.Popen(line, stderr=subprocess.PIPE, env=os.environ | scratch) as process:
        try:
            log = process.communicate(timeout=seconds)[1]
            if process.returncode != 0:
                raise SystemExit(f"{line} exited {process.returncode}:\n{log.decode()}")
        except subprocess.TimeoutExpired:
            mishaps.append(kill(process, rng))
            # Open MPI 4.1's mpirun can hang after the death of a rank.
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(timeout=10)
            process.kill()
    files = [file for file in sorted(out.glob("work/*.j*")) if file.stat().st_size > 0]
    if files and rng.random() < 0.2:
        damage(rng.choice(files), rng)
        mishaps.append("damaged files")
    return mishaps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gyrus", default=str(Path(__file__).parents[1] / "build/bin/gyrus"))
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run([options.gyrus, "simulate", "--out", folder / "study", *STUDY], check=True)
        line = [options.gyrus, "run", str(folder / "study/config.toml"), "--out"]
        started = time.monotonic()
        subprocess.run([*line, folder / "whole", "--ranks=1"], check=True, capture_output=True)
        seconds = time.monotonic() - started
        expected = published(folder / "whole")

        while counts["kills of one rank"] + counts["kills of the command"] < options.kills:
            out = folder / f"out-{counts['identical studies']}"
            patience = seconds / 2
            while not (out / "results.h5").exists():
                counts.update(attempt(line, out, rng.uniform(0, patience), rng))
                patience *= 1.1  # so that it ends on a slow machine too
            subprocess.run([*line, out, "--ranks=1"], check=True, capture_output=True)
            if changed := sorted({name for name, _ in published(out).items() ^ expected.items()}):
                raise SystemExit(f"{changed} differ from an undisturbed run, after {counts}")
            if (out / "work").exists():
                raise SystemExit(f"work/ is left with {list(out.glob('work/*'))}, after {counts}")
            counts["identical studies"] += 1
    print(", ".join(f"{count} {what}" for what, count in sorted(counts.items())))


if __name__ == "__main__":
    main()
