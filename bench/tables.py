"""The time and memory of `gyrus plan` on a table of the usual size, and on ten times that."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

# Not from fitting.py: a child's peak counts this process's memory, which himalaya would swell.
GYRUS = os.environ.get("GYRUS", str(Path(__file__).parents[1] / "build/bin/gyrus"))
ENCODING = """analysis = "encoding"
data = { responses = "y.npy" }
band = [{ name = "x", file = "table.csv" }]
"""
DECODING = """analysis = "decoding"
data = { responses = "y.npy", samples = "table.csv" }
decoding = { label = "label" }
"""
# The usual rows and columns, then ten times as many of one.
CASES = {
    "features, longer": (ENCODING, (2_000, 500), (20_000, 500)),
    "features, wider": (ENCODING, (500, 2_000), (500, 20_000)),
    "trials, longer": (DECODING, (2_000, 100), (20_000, 100)),
}


def write_study(folder: Path, config: str, rows: int, columns: int) -> Path:
    rng = np.random.default_rng(1)
    np.save(folder / "y.npy", rng.standard_normal((rows, 4), np.float32))
    lines = [",".join(f"{value:.5f}" for value in row) for row in rng.normal(size=(97, columns))]
    labelled = config == DECODING
    with (folder / "table.csv").open("w") as file:
        names = ",".join(f"feature {i}" for i in range(columns))
        file.write(f"run,label,{names}\n" if labelled else f"{names}\n")
        for row in range(rows):
            labels = f"{row * 4 // rows},kind {row % 3}," if labelled else ""
            file.write(f"{labels}{lines[rng.integers(len(lines))]}\n")
    (folder / "study.toml").write_text(config)
    return folder / "study.toml"


def measure(config: Path) -> tuple[float, float]:
    """CPU seconds, and the peak in MiB."""
    with subprocess.Popen([GYRUS, "plan", str(config)], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{config}: plan failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    print("| Table | Rows x columns | CPU time | Peak memory |\n|---|---|---|---|")
    for name, (config, *sizes) in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            (time, peak), (long, high) = (
                measure(write_study(Path(folder), config, *size)) for size in sizes
            )
        shapes = " to ".join(f"{rows:,} x {columns:,}" for rows, columns in sizes)
        print(
            f"| {name} | {shapes} | {time:.2f} to {long:.2f} s, {long / time:.1f}x "
            f"| {peak:.0f} to {high:.0f} MiB, {high / peak:.1f}x |",
            flush=True,
        )


if __name__ == "__main__":
    main()
