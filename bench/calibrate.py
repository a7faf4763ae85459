"""Prints the calibration table in Markdown."""

import argparse

from calibration import measure, scenarios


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
    for name in arguments.scenarios or known:
        for each in measure(name, arguments.scale):
            print(each.markdown(), flush=True)


if __name__ == "__main__":
    main()
