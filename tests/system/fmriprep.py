"""Files as fMRIPrep writes them."""

import json
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd
from numpy.random import Generator

from synthetic import series

MOTION = ["trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z"]


def confounds_table(rng: Generator, volumes: int, spikes: int = 0) -> pd.DataFrame:
    """The head drifts, and jumps by a millimetre `spikes` times."""
    motion = series(rng, volumes, 6, 0.95) * np.repeat([0.05, 0.001], 3)
    for volume in rng.choice(np.arange(1, volumes), spikes, replace=False):
        motion[volume:, 2] += rng.choice([-1, 1])
    table = pd.DataFrame(motion, columns=MOTION)
    table["framewise_displacement"] = table.diff().abs() @ np.repeat([1, 50], 3)
    table["trans_x_derivative1"] = table["trans_x"].diff()
    table[["csf", "white_matter", "global_signal"]] = 900 + 4 * series(rng, volumes, 3, 0.8)
    table[[f"a_comp_cor_{i:02}" for i in range(8)]] = series(rng, volumes, 8, 0.3)
    table["cosine00"] = np.cos(np.pi * (np.arange(volumes) + 0.5) / volumes)
    return table


def save_table(file: Path, table: pd.DataFrame) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(file, sep="\t", index=False, na_rep="n/a")


def func_file(root: Path, name: str) -> Path:
    """Where a file such as sub-01_ses-a_task-film_events.tsv belongs."""
    folder = root.joinpath(*(p for p in name.split("_") if p[:4] in ("sub-", "ses-")), "func")
    folder.mkdir(parents=True, exist_ok=True)
    return folder / name


def write_run(
    root: Path,
    run: str,
    bold: Any,
    mask: Any,
    confounds: pd.DataFrame,
    space: str = "space-MNI152NLin2009cAsym_res-2",
    **sidecar: float,
) -> None:
    """`run` is the start of its files' names, and `bold` and `mask` are images."""
    stem = f"{run}_{space}" if space else run
    nib.save(bold, func_file(root, f"{stem}_desc-preproc_bold.nii.gz"))
    nib.save(mask, func_file(root, f"{stem}_desc-brain_mask.nii.gz"))
    func_file(root, f"{stem}_desc-preproc_bold.json").write_text(json.dumps(sidecar))
    save_table(func_file(root, f"{run}_desc-confounds_timeseries.tsv"), confounds)
