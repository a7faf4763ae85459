"""A benchmark of networks: its hierarchy, its growth, its ranks and shards, and its bad input."""

import shutil

import nibabel
import numpy as np
import pytest
from scipy.stats import binom

from calibration import measure
from harness import assert_identical, gyrus, read_datasets, read_results, run
from rsa_study import (
    brain,
    item_names,
    network,
    numbers,
    read_rows,
    stages,
    write_atlas,
    write_config,
    write_models,
    write_patterns,
    write_rows,
)

ITEMS, MODELS, LAYERS = 80, 12, 4
TABLES = ("rsa.tsv", "depth_tests.tsv", "model_tests.tsv", "summary.tsv")


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    """Regions 1 to 3 lie at stages 3, 0 and 3. Every other model is a poor one."""
    folder = tmp_path_factory.mktemp("benchmark")
    rng = np.random.default_rng(0)
    latent = stages(rng, ITEMS, LAYERS)
    models = [(f"net{i}", network(rng, latent, 40, 0.5 + i % 2)) for i in range(MODELS)]
    kinds = {name: ["good", "poor"][i % 2] for i, (name, _) in enumerate(models)}
    subjects = [brain(rng, [latent[k] for k in (3, 0, 3)], 40) for _ in range(2)]
    rsa = {
        "models": write_models(folder, models, kind=kinds),
        "atlas": write_atlas(folder, 3, 40),
        "methods": ["classical", "encoding"],
        "control": ["net0/block1"],
        "split": "set",
        "bootstrap": 3,
    }
    config = write_config(
        folder, data=write_patterns(folder, subjects), rsa=rsa, null={"draws": 300}
    )
    return config, run(config)


@pytest.fixture
def copy(benchmark, tmp_path):
    ignore = shutil.ignore_patterns("out*")
    shutil.copytree(benchmark[0].parent, tmp_path, ignore=ignore, dirs_exist_ok=True)
    return tmp_path / benchmark[0].name


def assert_same_study(benchmark, out):
    assert_identical(benchmark[1], read_results(out))
    for table in TABLES:
        assert (out / table).read_text() == (benchmark[0].parent / "out" / table).read_text()


@pytest.mark.parametrize("method", ["classical", "encoding"])
def test_the_planted_order_and_the_better_models_are_found(benchmark, method):
    out = benchmark[0].parent / "out"
    assert len(read_rows(out / "rsa.tsv")) == MODELS * LAYERS * 3 * 3
    best = read_rows(out / "rsa.tsv", subject="group", region="region-2", **{f"{method}_best": "1"})
    assert len(best) == MODELS
    assert numbers(best, "depth").mean() < 0.15

    tests = read_rows(out / "depth_tests.tsv", subject="group", method=method)
    assert np.sign(numbers(tests, "difference"))[[0, 2]].tolist() == [-1, 1]
    assert (numbers(tests, "p_fwer") <= 0.05).tolist() == [True, False, True]
    groups = read_rows(out / "model_tests.tsv", subject="group", method=method, first="good")
    assert (numbers(groups, "difference") < 0).all()
    assert numbers(groups, "p").min() <= 0.05


def test_the_best_layer_is_blind_to_the_test_items(benchmark, copy):
    for subject in "01":
        patterns = np.load(copy.parent / f"patterns-{subject}.npy")
        patterns[60:] = patterns[:59:-1]
        np.save(copy.parent / f"patterns-{subject}.npy", patterns)
    found = run(copy, "--set", "null.draws=0")
    for column in ("classical_best", "encoding_best"):
        assert (found[f"group/rsa/{column}"] == benchmark[1][f"group/rsa/{column}"]).all()
    assert abs(found["group/rsa/encoding"].mean()) < 0.1 < benchmark[1]["group/rsa/encoding"].mean()


def test_ranks_and_shards_give_the_same_bits(benchmark, copy):
    run(copy, ranks=3, out="ranks")
    assert_same_study(benchmark, copy.parent / "ranks")
    for shard in (1, 0):
        gyrus("run", copy, "--out", copy.parent / "shards", "--shard", f"{shard}/2", ranks=1)
    gyrus("merge", copy.parent / "shards", ranks=1)
    assert_same_study(benchmark, copy.parent / "shards")


def test_a_searchlight_gives_the_same_bits_through_shards(tmp_path):
    rng = np.random.default_rng(1)
    latent = list(rng.standard_normal((2, 24, 3)))
    nibabel.save(
        nibabel.Nifti1Image(np.ones((6, 6, 8), np.uint8), np.eye(4)), tmp_path / "mask.nii"
    )
    data = write_patterns(tmp_path, [brain(rng, latent, 144) for _ in range(2)]) | {
        "mask": "mask.nii"
    }
    models = write_models(tmp_path, [("net", network(rng, latent, 20))])
    rsa = {"models": models, "searchlight": 1.5, "control": ["net/block0"]}
    config = write_config(tmp_path, data=data, rsa=rsa, null={"draws": 300})
    whole = run(config)
    deeper = whole["group/partial/net_block1/r"]
    assert deeper[-72:].mean() > deeper[:72].mean() + 0.2
    for shard in (0, 1):
        gyrus("run", config, "--out", tmp_path / "shards", "--shard", f"{shard}/2", ranks=1 + shard)
    gyrus("merge", tmp_path / "shards", ranks=2)
    assert_identical(whole, read_results(tmp_path / "shards"))


def test_adding_a_model_computes_only_that_model(benchmark, copy):
    table = copy.parent / "models.csv"
    lines = table.read_text().splitlines(keepends=True)
    table.write_text("".join(line for line in lines if not line.startswith("net5,")))
    run(copy)
    table.write_text("".join(lines))
    log = gyrus("run", copy, "--out", copy.parent / "out", ranks=1).stderr
    assert [line for line in log.splitlines() if line.startswith("compare") and " 1 units" in line]
    assert_same_study(benchmark, copy.parent / "out")
    assert read_datasets(copy.parent / "out", "provenance")


def test_items_are_joined_by_name(benchmark, copy):
    folder = copy.parent
    order = np.random.default_rng(2).permutation(ITEMS)
    np.save(folder / "net3-1.npy", np.load(folder / "net3-1.npy")[order])
    write_rows(folder / "order.csv", ({"item": item_names(ITEMS)[i]} for i in order))
    header, *lines = (folder / "models.csv").read_text().splitlines()
    lines = [line + (",order.csv" if "net3-1.npy" in line else ",") for line in lines]
    (folder / "models.csv").write_text("\n".join([header + ",items", *lines]))
    run(copy)
    assert_same_study(benchmark, folder / "out")


def spoil_value(layer):
    layer[7, 2] = np.nan
    return layer


def spoil_item(layer):
    layer[7] = 0
    return layer


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (spoil_value, "has NaN for the item 'item0007', in column 3"),
        (spoil_item, "has no variance over its units for the item 'item0007'"),
        (lambda layer: layer[:1].repeat(ITEMS, axis=0), "has no variance"),
        (lambda layer: layer[1:], "has 79 items"),
    ],
)
def test_a_bad_layer_is_named_before_the_work(copy, spoil, cause):
    file = copy.parent / "net9-2.npy"
    np.save(file, spoil(np.load(file)))
    out = "--out", copy.parent / "out"
    for command in (["submit", copy, *out, "--dry-run"], ["run", copy, *out], ["plan", copy]):
        log = gyrus(*command, ranks=1, status=2).stderr
        assert f"net9-2.npy: layer 'block2' of model 'net9' {cause}" in log
        assert "clean" not in log


def test_ratings_can_be_predicted_from_layers(copy):
    folder = copy.parent
    layer = np.load(folder / "net0-3.npy")
    rows = [
        {"item": name, "size": x[:5].sum(), "note": "text"}
        for name, x in zip(item_names(ITEMS), layer, strict=True)
    ]
    data = {"ratings": write_rows(folder / "ratings.csv", reversed(rows))}
    rsa = {"models": "models.csv", "items": "items.csv", "methods": "encoding"}
    run(write_config(folder, data=data, rsa=rsa, null={"draws": 0}))
    (best,) = read_rows(folder / "out/rsa.tsv", model="net0", encoding_best="1")
    assert (best["layer"], best["region"]) == ("block3", "size")
    assert float(best["voxel_r"]) > 0.999


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            ",a,b,c,d\na,0,1,2,3\nb,1,0,4,5\nc,2,4,0,6\nd,3,5,7,0",
            "not symmetric at row 3, column 4",
        ),
        ("a,b,c,d\n9,1,2,3\n1,9,4,5\n2,4,9,6\n3,5,6,9", "holds similarities"),
        ("a,b,c,e\n0,1,2,3\n1,0,4,5\n2,4,0,6\n3,5,6,0", "lacks 1 of the 4 items, such as 'e'"),
    ],
)
def test_what_is_no_matrix_of_these_items_is_refused(tmp_path, text, cause):
    (tmp_path / "measured.csv").write_text(text)
    (tmp_path / "model.csv").write_text("d,c,b,a\n0,1,2,3\n1,0,4,5\n2,4,0,6\n3,5,6,0")
    config = write_config(tmp_path, data={"rdms": "measured.csv"}, rsa={"model_rdms": "model.csv"})
    assert cause in gyrus("plan", config, ranks=1, status=2).stderr


@pytest.mark.parametrize("scenario", ["layers", "partial", "searchlight", "depths", "models"])
def test_false_positives(scenario):
    for row in measure(f"rsa-{scenario}", 0.04):
        assert (row.p_fwer <= 0.05).any(1).sum() <= binom.ppf(0.999, len(row.p), 0.05), (
            row.markdown()
        )
        assert (row.power <= 0.05).mean() > 0.2, row.markdown()
