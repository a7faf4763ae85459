"""The number of ranks changes who does the work, and no bit of the results."""

import numpy as np
import pytest

from harness import assert_identical, read_datasets, run, write_study
from synthetic import bands_of, responses_to


@pytest.mark.parametrize(
    ("subjects", "voxels", "widths", "shared"),
    [(3, 700, (12, 3, 1), False), (2, 300, (170, 2), False), (1, 1100, (8, 2), True)],
    ids=["group", "dual", "shared penalty"],
)
def test_same_bits_on_any_number_of_ranks(tmp_path, rng, subjects, voxels, widths, shared):
    bands = bands_of(rng, 160, *widths, memory=0.6)
    ys = {f"s{i}": responses_to(rng, bands, voxels) for i in range(subjects)}
    ys["s0"][:, 5] = np.nan
    config = write_study(
        tmp_path,
        ys,
        bands,
        data={"tr": 2, "runs": [90, 70]},
        search={"candidates": 4, "shared": shared},
        output={"weights": True, "predictions": True},
    )
    expected = run(config, out="1", ranks=1)
    for ranks in (2, 3, 7, None):
        assert_identical(run(config, out=str(ranks), ranks=ranks), expected)
        summaries = {(tmp_path / str(n) / "summary.tsv").read_text() for n in (1, ranks)}
        assert len(summaries) == 1


@pytest.mark.parametrize(
    ("stage", "column", "voxels", "settings"),
    [
        ("search", "voxel_begin", 6000, {"cv": {"outer": 2}, "null": {"draws": 0}}),
        ("search", "fold", 16, {"cv": {"outer": 20}, "null": {"draws": 0}}),
        ("null", "draw_begin", 16, {"null": {"draws": 200_000}}),
    ],
    ids=["voxels", "folds", "draws"],
)
def test_one_subject_keeps_every_rank_busy(tmp_path, rng, stage, column, voxels, settings):
    bands = bands_of(rng, 300, 60, 5)
    y = responses_to(rng, bands, voxels)
    run(write_study(tmp_path, y, bands, unique={"b": ["b"]}, **settings), ranks=3)
    work = read_datasets(tmp_path / "out", "provenance/work")
    units = dict(zip(work["columns"], work["units"].T, strict=True))
    in_stage = work["stages"][units["stage"]] == stage

    assert set(units["rank"][in_stage]) == {0, 1, 2}
    # Units that differ in nothing but this column went to different ranks.
    rest = [units[name] for name in {"fold", "part", "voxel_begin", "draw_begin"} - {column}]
    ranks_of = {}
    for rank, *key in np.column_stack([units["rank"], *rest])[in_stage]:
        ranks_of.setdefault(tuple(key), set()).add(rank)
    assert max(map(len, ranks_of.values())) > 1
