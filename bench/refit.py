"""Times one draw of the refit null beside one fit of the full model; prints a Markdown table."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np

from workloads import SHAPES, Workload

GYRUS = Path(__file__).resolve().parents[1] / "build/bin/gyrus"


def stage_seconds(config: Path, out: Path, *settings: str) -> dict[str, np.ndarray]:
    """The time of each unit, by stage."""
    overrides = [word for setting in settings for word in ("--set", setting)]
    command = [GYRUS, "run", config, "--out", out, "--ranks", "1", *overrides]
    subprocess.run([str(word) for word in command], check=True, capture_output=True)
    with h5py.File(out / "results.h5") as results:
        work = results["provenance/work"]
        stage, seconds = work["units"][:, 0], work["seconds"][:]
        return {name: seconds[stage == i] for i, name in enumerate(work["stages"].asstr())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["movie", "events"])
    parser.add_argument("--voxels", type=int, default=20000)
    parser.add_argument("--draws", type=int, default=3)
    arguments = parser.parse_args()
    print("| Workload | Fit of the full model | Draw | Ratio |\n|---|---|---|---|")
    for name in arguments.workloads:
        with tempfile.TemporaryDirectory() as folder:
            config = Workload(SHAPES[name], arguments.voxels).write(Path(folder, "study"))
            alone = stage_seconds(config, Path(folder, "fit"), "unique={}")
            null = ["null.method=refit", f"null.draws={arguments.draws}", "unique.last=band3"]
            draw = stage_seconds(config, Path(folder, "refit"), *null)["refit"].mean()
        fit = sum(alone[stage].sum() for stage in ("search", "fit", "score"))
        print(f"| `{name}` | {fit:.2f} s | {draw:.2f} s | {draw / fit:.2f} |", flush=True)


if __name__ == "__main__":
    main()
