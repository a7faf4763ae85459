#!/usr/bin/env python3
"""How time and memory grow with a study, and a projection to many ranks. Prints Markdown.

Build its second program first: cmake --build build --target gyrus-projection
"""

import argparse
import math
import os
import re
import shutil
import struct
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

MOVIE = {"runs": 2, "volumes": 960, "bands": "147,8,4,1", "format": "npy"}
SHORT_FILM = MOVIE | {"volumes": 150, "bands": "40,4,1"}
RANKS = [1, 64, 256, 1024, 4096]
# Assumed of the cluster; one host cannot measure them.
LATENCY = 5e-6
LINK_BYTES_PER_SECOND = 5e9
FILE_SYSTEM_BYTES_PER_SECOND = 20e9
# As in src/engine/journal.hpp: a record's header, a receipt, and an entry of the shared index.
HEADER = struct.Struct("=QqQQQ")
RECEIPT = struct.Struct("=qqd")
ENTRY_BYTES = 72
COLLECTIVES_PER_STAGE = 5

PROJECTION = f"""\
**A projection, not a measurement**: one MPI job of 17 subjects x 230,000 voxels, with the `movie`
bands and 1,000 sign flips. Refit nulls do not exist yet. The work is the dearest rank's share of
each stage in the real schedule, at that stage's speed on one rank here for 2 x 10,000 voxels.
Messages are the index of records that ranks exchange after each stage, at its measured size per
unit. Assumed are a latency of {LATENCY * 1e6:.0f} us, {LINK_BYTES_PER_SECOND / 1e9:.0f} GB/s to \
each rank, and a file system that writes {FILE_SYSTEM_BYTES_PER_SECOND / 1e9:.0f} GB/s.
Left out are start-up, input checksums, contention for reading, and what the root does alone
(the layout of results.h5 and the summary).
"""


@dataclass
class Measured:
    seconds: float
    mebibytes: float
    checkpoint_percent: float


@dataclass
class Bench:
    gyrus: Path
    folder: Path
    shrink: int

    def simulate(self, shape: dict[str, object], subjects: int, voxels: int) -> Path:
        study = self.folder / "study"
        shutil.rmtree(study, ignore_errors=True)
        options = shape | {"subjects": subjects, "voxels": voxels // self.shrink, "out": study}
        words = [f"--{name}={value}" for name, value in options.items()]
        subprocess.run([self.gyrus, "simulate", *words], check=True, capture_output=True)
        return study / "config.toml"

    def run(self, config: Path, *options: str, out: str = "out") -> Measured:
        """On every core. The memory is the largest rank's."""
        started = time.perf_counter()
        line = [str(self.gyrus), "run", str(config), "--out", str(config.parent / out), *options]
        with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
            log = process.stderr.read() if process.stderr else ""
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status != 0:
            raise SystemExit(log)
        percent = float(re.findall(r"written in ([\d.]+)%", log)[0])
        return Measured(seconds, usage.ru_maxrss / 1024, percent)

    def replay(self, config: Path) -> dict[str, tuple[int, list[float]]]:
        """Per stage, its units and the cost of the dearest rank at each of RANKS."""
        line = [str(self.gyrus.with_name("gyrus-projection")), str(config), *map(str, RANKS)]
        rows = [row.split("\t") for row in subprocess.check_output(line, text=True).splitlines()]
        return {row[0]: (int(row[1]), [float(cost) for cost in row[2:]]) for row in rows}


def print_table(*rows: list[str]) -> None:
    for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]:
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def tenfold(bench: Bench) -> None:
    def row(what: str, small: Measured, large: Measured) -> list[str]:
        return [
            what,
            f"{small.seconds:.1f} to {large.seconds:.1f} s",
            f"{large.seconds / small.seconds:.1f}x",
            f"{small.mebibytes:.0f} to {large.mebibytes:.0f} MiB",
            f"{small.checkpoint_percent}% and {large.checkpoint_percent}%",
        ]

    voxels = [bench.run(bench.simulate(MOVIE, 1, count)) for count in (5000, 50_000)]
    subjects = [bench.run(bench.simulate(SHORT_FILM, count, 2000)) for count in (20, 200)]
    config = bench.simulate(SHORT_FILM, 1, 2000)
    draws = [bench.run(config, f"--set=null.draws={n}", out=str(n)) for n in (20_000, 200_000)]
    print_table(
        ["Ten times the", "Time", "Ratio", "Peak of a rank", "Writing checkpoints"],
        row("voxels: 5,000 to 50,000; `movie` bands, 1,920 volumes", *voxels),
        row("subjects: 20 to 200; 2,000 voxels, 45 features, 300 volumes", *subjects),
        row("draws: 20,000 to 200,000; one such subject", *draws),
    )


def read_units(journal: Path) -> list[tuple[int, int, float]]:
    """Per unit, in the order run: its records, their bytes, and its seconds."""
    units, records, start = [], 0, 0
    with journal.open("rb") as file:
        while header := file.read(HEADER.size):
            _, size, _, is_receipt, _ = HEADER.unpack(header)
            records += 1
            if not is_receipt:
                file.seek(size, os.SEEK_CUR)
                continue
            _, _, seconds = RECEIPT.unpack(file.read(size))
            units.append((records, file.tell() - start, seconds))
            records, start = 0, file.tell()
    return units


@dataclass
class Stage:
    seconds_per_cost: float
    bytes_per_cost: float
    records_per_unit: float


def measure_stages(bench: Bench, config: Path) -> dict[str, Stage]:
    """From the journal of a run on one rank."""
    out, kept = config.parent / "out", config.parent / "journal"
    line = [str(bench.gyrus), "run", str(config), "--out", str(out), "--ranks=1"]
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(out.glob("work/*.journal")):
            time.sleep(0.01)
        # A second name keeps it after the run has removed the first.
        kept.hardlink_to(next(out.glob("work/*.journal")))
    done = read_units(kept)
    stages = {}
    for name, (units, costs) in bench.replay(config).items():
        records, size, seconds = np.sum(done[:units], axis=0)
        stages[name] = Stage(seconds / costs[0], size / costs[0], records / units)
        del done[:units]
    return stages


def enlarge(config: Path, subjects: int, voxels: int) -> Path:
    """The same design for more responses, which are holes in sparse files."""
    names = [f"large{number}" for number in range(subjects)]
    for run in config.parent.glob("sub-01_*"):
        shape = (len(np.load(run, mmap_mode="r")), voxels)
        for name in names:
            file = run.with_name(run.name.replace("01", name, 1))
            np.lib.format.open_memmap(file, "w+", np.float32, shape)
    text = re.sub(r"subjects = .*", f"subjects = {names}", config.read_text())
    large = config.with_name("large.toml")
    large.write_text(re.sub(r"mask = .*", "", text))
    return large


def project(bench: Bench) -> None:
    small = bench.simulate(MOVIE, 2, 10_000)
    stages = measure_stages(bench, small)
    schedule = bench.replay(enlarge(small, 17, 230_000))
    rows, serial = [], 0.0
    for column, ranks in enumerate(RANKS):
        work = messages = disk = 0.0
        for name, (units, costs) in schedule.items():
            stage = stages[name]
            own = stage.seconds_per_cost * costs[column]
            work += own
            disk += max(0, stage.bytes_per_cost * costs[0] / FILE_SYSTEM_BYTES_PER_SECOND - own)
            messages += COLLECTIVES_PER_STAGE * LATENCY * math.log2(ranks)
            index = ENTRY_BYTES * stage.records_per_unit * units
            messages += index * (1 - 1 / ranks) / LINK_BYTES_PER_SECOND
        total = work + messages + disk
        serial = serial or total
        times = [f"{seconds:,.2f} s" for seconds in (work, messages, disk, total)]
        rows.append([f"{ranks:,}", *times, f"{serial / ranks / total:.0%}"])
    print(PROJECTION)
    print_table(["Ranks", "Work", "Messages", "Waiting for disk", "Total", "Efficiency"], *rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gyrus", type=Path, default=Path(__file__).parents[1] / "build/bin/gyrus")
    parser.add_argument("--shrink", type=int, default=1, help="divides the voxels, for a trial")
    options = parser.parse_args()
    if options.shrink > 1:
        print(f"A trial: every measured study has 1/{options.shrink} of the voxels named.\n")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.gyrus, Path(folder), options.shrink)
        tenfold(bench)
        project(bench)


if __name__ == "__main__":
    main()
