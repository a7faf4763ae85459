"""Times `gyrus run` on a masked 1 GB .nii.gz beside nibabel's reading of it alone."""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import nibabel as nib
import numpy as np
from numpy.typing import NDArray

from fitting import run_gyrus

# fMRIPrep's 2 mm grid. It leaves noise outside the brain, so the file hardly shrinks.
SHAPE, VOLUMES = (97, 115, 97), 250
# The least analysis there is, since no command only reads.
CONFIG = """analysis = "encoding"
data = { responses = "bold.nii.gz", mask = "mask.nii.gz", tr = 2 }
band = [{ name = "x", file = "x.npy" }]
preprocess.standardize = false
cv = { outer = 2, inner = 2, gap = 0 }
search.alphas = [1]
unique = {}
null.draws = 0
"""

Floats = NDArray[np.float32]


def write_study(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(1)
    axes = np.meshgrid(*(np.linspace(-1, 1, side) for side in SHAPE), indexing="ij")
    inside = sum(axis**2 for axis in axes) < 0.76**2
    bold = rng.standard_normal((VOLUMES, *SHAPE[::-1]), np.float32).T
    bold *= 10
    bold += np.where(inside, 1000, 30).astype(np.float32)[..., None]
    kind: Any = nib.Nifti1Image
    kind(np.asarray(inside, np.uint8), np.eye(4)).to_filename(folder / "mask.nii.gz")
    kind(bold, np.eye(4)).to_filename(folder / "bold.nii.gz")
    np.save(folder / "x.npy", rng.standard_normal(VOLUMES))
    (folder / "study.toml").write_text(CONFIG)


def at_once(image: Any, cells: NDArray[np.intp]) -> Floats:
    return np.asarray(image.dataobj).T.reshape(VOLUMES, -1).take(cells, axis=1)


def by_volume(image: Any, cells: NDArray[np.intp]) -> Floats:
    return np.stack([image.dataobj[..., t].T.reshape(-1).take(cells) for t in range(VOLUMES)])


def time_nibabel(
    folder: Path, read: Callable[[Any, NDArray[np.intp]], Floats]
) -> tuple[float, Floats]:
    start = time.perf_counter()
    mask: Any = nib.load(folder / "mask.nii.gz")
    cells = np.flatnonzero(np.asarray(mask.dataobj).T)
    values = read(nib.load(folder / "bold.nii.gz", keep_file_open=True), cells)
    return time.perf_counter() - start, values


def mean_correlation(x: Any, responses: Floats) -> Any:
    """With one feature, a fold's r is its correlation, signed by the other fold's."""
    halves = []
    for feature, y in zip(np.split(x, 2), np.split(responses, 2), strict=True):
        centred = y - y.mean(0, np.float64)
        unit = (feature - feature.mean()) / np.linalg.norm(feature - feature.mean())
        halves.append(unit @ centred / np.linalg.norm(centred, axis=0))
    return (halves[0] * np.sign(halves[1]) + halves[1] * np.sign(halves[0])) / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("out/reading"), help="keeps the image")
    parser.add_argument("--repeats", type=int, default=3)
    wanted = parser.parse_args()
    config = wanted.folder / "study.toml"
    if not config.exists():
        write_study(wanted.folder)
    ours = statistics.median(run_gyrus(config) for _ in range(wanted.repeats))
    times = {}
    for read in (at_once, by_volume):
        times[read.__name__], responses = time_nibabel(wanted.folder, read)
    with h5py.File(wanted.folder / "results/results.h5") as results:
        found = results["subjects/1/full/r"][:]
    same = np.mean(
        abs(found - mean_correlation(np.load(wanted.folder / "x.npy"), responses)) < 1e-4
    )
    if same < 0.9999:
        raise SystemExit(f"only {same:.2%} of the voxels agree")
    size = (wanted.folder / "bold.nii.gz").stat().st_size
    print(f"{size / 1e9:.2f} GB on disk, {len(found):,} voxels in the mask, {same:.3%} agree")
    print(f"gyrus {ours:.2f} s;", "; ".join(f"nibabel {k} {t:.2f} s" for k, t in times.items()))
    print(f"ratio {min(times.values()) / ours:.2f}x")


if __name__ == "__main__":
    main()
