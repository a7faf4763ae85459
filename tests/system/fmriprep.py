"""Files as fMRIPrep writes them."""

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
