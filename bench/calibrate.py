"""Prints the calibration table in Markdown."""

import argparse
import os
from functools import partial
from multiprocessing import Pool

from threadpoolctl import threadpool_limits

from calibration import measure, scenarios


def lines(name: str, scale: float) -> str:
    return "".join(f"{row.markdown()}\n" for row in measure(name, scale))


def main() -> None:
    known = scenarios()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"of {', '.join(known)}; default: all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the data sets")
    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - known.keys():
        parser.error(f"unknown scenarios: {', '.join(sorted(unknown))}")
    print("| Scenario | Data sets | Voxels | Maps | Power | Usual shuffle |")
    print("|---|---|---|---|---|---|")
    # Each scenario runs one rank at a time.
    with Pool(len(os.sched_getaffinity(0)), threadpool_limits, [1]) as pool:
        for rows in pool.imap(partial(lines, scale=arguments.scale), arguments.scenarios or known):
            print(rows, end="", flush=True)


if __name__ == "__main__":
    main()
