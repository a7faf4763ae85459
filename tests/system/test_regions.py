"""Summaries of every map over the regions of an atlas, beside NumPy and SciPy."""

import itertools

import nibabel
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from harness import gyrus, run, toml, write_study
from localiser_study import blocks, response, write_localiser
from stacks import write_stacks
from synthetic import series
from test_decoding import searchlight_study

LABELS = np.repeat([3, 0, 7, 12], [20, 5, 30, 5])
REGIONS = [3, 7, 12]


def means(values, labels=LABELS):
    return np.array([np.nanmean(values[..., labels == label], -1) for label in REGIONS]).T


def table_of(out):
    return (
        pd.read_csv(out / "regions.tsv", sep="\t", dtype={"subject": str})
        .set_index(["subject", "map", "measure"])
        .sort_index()
    )


def with_atlas(folder, maps, atlas, **config):
    np.save(folder / "atlas.npy", atlas[None])
    return write_stacks(folder, maps, regions={"atlas": "atlas.npy"}, **config)


def test_every_map_of_an_encoding_study(tmp_path, rng):
    x = {"a": series(rng, 240, 2, 0.5), "b": series(rng, 240, 2, 0.5)}
    y = {str(i): series(rng, 240, 60) + 0.3 * x["a"][:, :1] * (LABELS == 7) for i in range(5)}
    y["1"][:, 0] = np.nan
    nibabel.save(nibabel.Nifti1Image(np.ones((5, 4, 3), "u1"), np.eye(4)), tmp_path / "mask.nii")
    atlas = nibabel.Nifti1Image((7 * LABELS).reshape(5, 4, 3, order="F").astype("i2"), np.eye(4))
    atlas.header.set_slope_inter(1 / 7, 0)
    nibabel.save(atlas, tmp_path / "atlas.nii")
    (tmp_path / "names.csv").write_text('Index,Name\n0,none\n12,007\n3,"V1, left"\n7,TPJ/é\n9,x\n')
    config = write_study(
        tmp_path,
        y,
        x,
        data={"tr": 2, "mask": "mask.nii"},
        search={"candidates": 2},
        null={"draws": 199},
        regions={"atlas": "atlas.nii", "names": "names.csv"},
    )
    results = run(config)
    table = table_of(tmp_path / "out")
    assert results["regions/labels"].tolist() == REGIONS
    assert results["regions/names"].tolist() == ["V1, left", "TPJ/é", "007"]
    assert table.loc["1", "full", "r"].region.tolist() == ["V1, left", "TPJ/é", "007"]
    assert table.loc["1", "full", "r"].voxels.tolist() == [19, 30, 5]
    for name, measure in [
        ("full", "r2"),
        ("full", "r"),
        ("unique/a", "r2"),
        ("unique/b", "statistic"),
    ]:
        own = means(np.array([results[f"subjects/{i}/{name}/{measure}"] for i in y]))
        for i in y:
            assert np.allclose(
                results[f"subjects/{i}/{name}/regions/{measure}"], own[int(i)], atol=1e-5
            )
            assert np.allclose(table.loc[i, name, measure].value, own[int(i)], atol=1e-5)
        if measure != "statistic":
            group = table.loc["group", name, measure]
            assert np.allclose(group.value, own.mean(0), atol=1e-6)
            assert ((group.low < group.value) & (group.value < group.high)).all()
    for who in "0", "group":
        assert (table.loc[who, "unique/a", "statistic"].p_fwer <= 0.01).tolist() == [0, 1, 0]


def test_region_tests_count_all_flips_of_a_stack(tmp_path, rng):
    stack = rng.standard_normal((8, 60)) + 0.6 * (LABELS == 3) - 0.3 * (LABELS == 7)
    results = run(with_atlas(tmp_path, {"m": stack}, LABELS))
    signs = np.array([(1, *rest) for rest in itertools.product([1, -1], repeat=7)])

    def p_values(drawn, scaled):
        return (drawn >= drawn[0]).mean(0), (scaled.max(1, keepdims=True) >= scaled[0]).mean(0)

    drawn = abs(means(signs @ stack / np.linalg.norm(stack, axis=0)))
    p, p_fwer = p_values(drawn, stats.zscore(drawn))
    assert np.allclose(results["group/m/regions/statistic_p"], p)
    assert np.allclose(results["group/m/regions/statistic_p_fwer"], p_fwer)

    own = means(stack)
    t = abs(stats.ttest_1samp(signs[:, :, None] * own, 0, axis=1).statistic)
    p, p_fwer = p_values(t, t)
    assert np.allclose(results["group/m/regions/between_t"], stats.ttest_1samp(own, 0)[0], 1e-4)
    assert np.allclose(results["group/m/regions/between_t_p"], p)
    assert np.allclose(results["group/m/regions/between_t_p_fwer"], p_fwer)
    assert np.allclose(results["group/m/regions/between_t_q"], stats.false_discovery_control(p))
    assert np.allclose(results["subjects/3/m/regions/value"], own[2], atol=1e-6)


@pytest.mark.parametrize("subjects", [8, 17])
def test_intervals_cover_the_truth(tmp_path, rng, subjects):
    shape = subjects, 2000
    maps = {"normal": 2 + rng.standard_normal(shape), "skewed": rng.gamma(2, size=shape)}
    results = run(with_atlas(tmp_path, maps, np.arange(1, 2001), null={"draws": 0}))
    for name, least in ("normal", 0.935), ("skewed", 0.925):
        low, high = (results[f"group/{name}/regions/value_{end}"] for end in ("low", "high"))
        assert least <= ((low <= 2) & (high >= 2)).mean() <= 0.97


def test_subjects_in_their_own_spaces_are_compared_by_region(tmp_path, rng):
    subjects, atlases = {}, {}
    for i in range(8):
        atlas = atlases[str(i)] = rng.permutation(LABELS[: 52 + i])
        events = [blocks(rng, 150)]
        signal = response(events, 150, {"a": (atlas == 7) * (1 + i // 4), "b": 0})
        subjects[str(i)] = signal + series(rng, 150, len(atlas)), events
        np.save(tmp_path / f"atlas-{i}.npy", atlas[:, None])
    lines = [f"{i}\t{'old' if i >= 4 else 'young'}\n" for i in range(8)]
    (tmp_path / "people.tsv").write_text("participant_id\tage\n" + "".join(lines))
    config = write_localiser(
        tmp_path,
        subjects,
        regions={"atlas": "atlas-{subject}.npy"},
        groups={"participants": "people.tsv"},
    )
    results = run(config, "--set", 'groups.test=[{name = "age", compare = "age"}]')
    own = np.array(
        [
            [results[f"subjects/{i}/contrast/ab/effect"][atlas == label].mean() for label in (3, 7)]
            for i, atlas in atlases.items()
        ]
    )
    table = table_of(tmp_path / "out")
    assert table.loc["group", "contrast/ab", "effect"].subjects.tolist() == [8, 8, 4]
    assert np.allclose(
        table.loc["group", "contrast/ab", "between_t"].value[:2], stats.ttest_1samp(own, 0)[0], 1e-4
    )
    gap = table.loc["group", "contrast/ab/between/age", "between_effect"].value[:2]
    assert np.allclose(gap, own[4:].mean(0) - own[:4].mean(0), atol=1e-5)


@pytest.mark.parametrize(
    ("atlas", "names", "message"),
    [
        (LABELS[:-1], "3\ta\n", "one for each of the 60 voxels"),
        (LABELS + 0.5, "3\ta\n", "an atlas has whole numbers"),
        (0 * LABELS, "3\ta\n", "has no region"),
        (LABELS, "2\ta\n6\tb\n11\tc\n", "names.tsv: gives no name for label 3"),
        (LABELS, "3\ta\n3\tb\n", "names.tsv: row 2 repeats the index 3"),
    ],
)
def test_faults_are_named_before_any_work(tmp_path, rng, atlas, names, message):
    config = with_atlas(tmp_path, {"m": rng.standard_normal((8, 60))}, atlas)
    (tmp_path / "names.tsv").write_text("index\tname\n" + names)
    assert message in gyrus("plan", config, "--set", "regions.names=names.tsv", status=2).stderr


def test_a_searchlight_is_tested_against_its_shuffles(tmp_path, rng):
    config, _, cells = searchlight_study(tmp_path, rng, "correlation", ("a", "b"), 299)
    atlas = np.select([cells[:, 0] < 2, cells[:, 0] > 4], [3, 7])
    lone = np.flatnonzero(cells[:, 0] == 3)[0]
    atlas[lone] = 12
    np.save(tmp_path / "atlas.npy", atlas[None])
    results = run(config, "--set", "regions.atlas=atlas.npy")
    for path in "subjects/b/decoding/all", "group/decoding/all", "group/decoding/all/rank":
        for name in "accuracy", "statistic":
            expected = means(results[f"{path}/accuracy"], atlas)
            assert np.allclose(results[f"{path}/regions/{name}"], expected, atol=1e-6)
        assert results[f"{path}/regions/statistic_p"][2] == results[f"{path}/p"][lone]
        assert (results[f"{path}/regions/statistic_p_fwer"] < 0.01).tolist() == [True, False, False]


def test_isc_and_composition_need_no_code_of_their_own(tmp_path, rng):
    shared = series(rng, 200, 60, 0.5) * (LABELS == 7)
    for subject in range(5):
        np.save(tmp_path / f"{subject}.npy", shared + series(rng, 200, 60, 0.5))
    np.save(tmp_path / "atlas.npy", LABELS[None])
    data = {"subjects": list(range(5)), "responses": "{subject}.npy", "tr": 2}
    settings = {"analysis": "isc", "data": data, "regions": {"atlas": "atlas.npy"}}
    (tmp_path / "isc.toml").write_text(toml(settings))
    results = run(tmp_path / "isc.toml")
    assert np.allclose(results["subjects/2/isc/regions/r"], means(results["subjects/2/isc/r"]))
    assert (results["group/isc/regions/statistic_p_fwer"] < 0.01).tolist() == [False, True, False]

    folder = tmp_path / "planted"
    gyrus("simulate", "--design", "planted", "--voxels", 60, "--subjects", 2, "--out", folder)
    options = "--set", "regions.atlas=../atlas.npy", "--set", "null.draws=19"
    results = run(folder / "config.toml", *options)
    maps = [path for path in results if path.endswith("/r2") and "/regions/" not in path]
    assert len(maps) > 10
    for path in maps:
        assert np.allclose(results[path[:-2] + "regions/r2"], means(results[path]), atol=1e-6)
