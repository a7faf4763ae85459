"""Classical and voxel-encoding RSA beside rsatoolbox, SciPy and scikit-learn."""

import nibabel
import numpy as np
import pytest
import rsatoolbox
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr
from sklearn.linear_model import RidgeCV

from harness import ROOT, gyrus, run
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

pytestmark = pytest.mark.filterwarnings("ignore:invalid value encountered in cast")  # rsatoolbox

ITEMS, RUNS, VOXELS = 14, 4, 30
NO_NULL = {"draws": 0}
RAW = {"standardize": False}


def write_trials(folder, rng, subjects=3, voxels=2 * VOXELS):
    """Each subject has its own orders of the items. Returns [data] and rsatoolbox's data sets."""
    truth = rng.standard_normal((ITEMS, voxels)) + 5 * rng.standard_normal(voxels)
    sets = []
    for subject in range(subjects):
        shown = np.concatenate([rng.permutation(ITEMS) for _ in range(RUNS)])
        runs = np.repeat(np.arange(RUNS), ITEMS)
        noise = rng.standard_normal((len(shown), voxels))
        trials = truth[shown] + noise + np.roll(noise, 1, axis=1)
        np.save(folder / f"trials-{subject}.npy", trials)
        rows = ({"item": item_names(ITEMS)[i], "run": r} for i, r in zip(shown, runs, strict=True))
        write_rows(folder / f"trials-{subject}.csv", rows)
        sets.append(rsatoolbox.data.Dataset(trials, obs_descriptors={"item": shown, "run": runs}))
    data = {"responses": "trials-{subject}.npy", "samples": "trials-{subject}.csv"}
    return data | {"subjects": list(range(subjects))}, sets


def toolbox_matrix(data, voxels, distance):
    data = rsatoolbox.data.Dataset(
        data.measurements[:, voxels], obs_descriptors=data.obs_descriptors
    )
    more = {}
    if distance == "crossnobis":
        noise = rsatoolbox.data.prec_from_unbalanced(data, "item", method="shrinkage_diag")
        more = {"noise": noise, "cv_descriptor": "run"}
    rdm = rsatoolbox.rdm.calc_rdm(data, distance, "item", **more)
    rdm.sort_by(item="alpha")
    return rdm.get_vectors()[0]


@pytest.mark.filterwarnings("ignore:Noise ceiling for tau")
@pytest.mark.parametrize(
    ("distance", "compare", "method"),
    [
        ("correlation", "spearman", "spearman"),
        ("euclidean", "tau-a", "tau-a"),
        ("crossnobis", "pearson", "corr"),
    ],
)
def test_distances_comparisons_and_ceilings_agree_with_rsatoolbox(
    tmp_path, distance, compare, method
):
    rng = np.random.default_rng(0)
    data, sets = write_trials(tmp_path, rng)
    features = rng.integers(0, 3, (2, ITEMS, 3))
    order = rng.permutation(ITEMS)
    np.save(tmp_path / "models.npy", [squareform(pdist(x[order])) for x in features])
    rsa = {
        "atlas": write_atlas(tmp_path, 2, VOXELS),
        "model_rdms": "models.npy",
        "items": write_rows(
            tmp_path / "order.csv", ({"item": item_names(ITEMS)[i]} for i in order)
        ),
        "distance": distance,
        "compare": compare,
    }
    found = run(write_config(tmp_path, data=data, rsa=rsa, preprocess=RAW, null=NO_NULL))

    def likeness(first, second):
        return rsatoolbox.rdm.compare(*map(rsatoolbox.rdm.RDMs, (first, second)), method)

    models = np.array([pdist(x) for x in features])
    for region in range(2):
        voxels = np.arange(VOXELS) + region * VOXELS
        rdms = np.array([toolbox_matrix(each, voxels, distance) for each in sets])
        for where, rdm in {"subjects/1": rdms[1], "group": rdms.mean(0)}.items():
            assert found[f"{where}/rsa/rdms"][region] == pytest.approx(rdm, abs=1e-5 * rdm.max())
            expected = likeness(models, rdm[None])[:, 0]
            assert found[f"{where}/rsa/classical"][:, region] == pytest.approx(expected, abs=1e-5)

        rows = read_rows(tmp_path / "out/rsa.tsv", region=f"region-{region + 1}", model="matrix-1")
        bounds = rsatoolbox.inference.boot_noise_ceiling(rsatoolbox.rdm.RDMs(rdms), method)
        ours = [float(rows[-1][f"ceiling_{side}"]) for side in ("lower", "upper")]
        assert ours == pytest.approx(bounds, abs=1e-5)
        halves = (sets[0].subset_obs("run", runs) for runs in ([0, 2], [1, 3]))
        half = likeness(*(toolbox_matrix(each, voxels, distance)[None] for each in halves))
        assert float(rows[0]["split_half"]) == pytest.approx(half.item(), abs=1e-5)


@pytest.mark.parametrize("standardize", [False, True])
def test_encoding_agrees_with_scikit_learn(tmp_path, standardize):
    rng = np.random.default_rng(1)
    latent = stages(rng, 48, 2)
    layers = [network(rng, latent, 10)[0], 3 + network(rng, latent, 300)[1]]
    subjects = [7 + brain(rng, latent, 70).astype(float) for _ in range(2)]
    subjects[0][:, 3] = np.nan
    alphas = np.logspace(-1, 5, 13).tolist()
    rsa = {
        "models": write_models(tmp_path, [("net", layers)]),
        "atlas": write_atlas(tmp_path, 2, 70),
        "methods": "encoding",
        "split": "set",
    }
    tables = {"preprocess": {"standardize": standardize}, "search": {"alphas": alphas}}
    found = run(write_config(tmp_path, data=write_patterns(tmp_path, subjects), rsa=rsa, **tables))
    assert np.isnan(found["subjects/0/encoding/layer_r"][:, 3]).all()

    for number, layer in enumerate(layers):
        x = layer.astype(float)
        x = x / x[:36].std(0) if standardize else x
        matrices = []
        for subject, all_voxels in enumerate(subjects):
            voxels = np.flatnonzero(np.isfinite(all_voxels[0, :70]))
            y = all_voxels[:, voxels]
            y = (y - y.mean(0)) / y.std(0) if standardize else y
            ridge = RidgeCV(alphas, alpha_per_target=True).fit(x[:36], y[:36])
            predicted = ridge.predict(x[36:])
            r = np.diag(np.corrcoef(predicted.T, y[36:].T), len(voxels))
            matrices.append([pdist(z, "correlation") for z in (predicted, y[36:])])

            at = f"subjects/{subject}/"
            assert found[at + "encoding/layer_r"][number, voxels] == pytest.approx(r, abs=1e-4)
            for column, expected in {
                "encoding": spearmanr(*matrices[-1]).statistic,
                "voxel_r": r.mean(),
                "voxel_train_r2": 1 + (ridge.best_score_ / y[:36].var(0)).mean(),
            }.items():
                assert found[f"{at}rsa/{column}"][number, 0] == pytest.approx(expected, abs=1e-4)
        group = spearmanr(*np.mean(matrices, axis=0)).statistic
        assert found["group/rsa/encoding"][number, 0] == pytest.approx(group, abs=1e-4)


def test_a_wide_layer_is_streamed_and_may_be_projected(tmp_path):
    rng = np.random.default_rng(2)
    latent = stages(rng, 40, 1)
    wide = network(rng, latent, 60_000)[0]
    data = write_patterns(tmp_path, [brain(rng, latent, 50)])
    rsa = {
        "models": write_models(tmp_path, [("net", [wide.reshape(40, 600, 10, 10)])]),
        "methods": ["classical", "encoding"],
    }
    config = write_config(tmp_path, data=data, rsa=rsa, null=NO_NULL)
    whole = run(config)
    expected = spearmanr(pdist(wide, "correlation"), whole["subjects/0/rsa/rdms"][0]).statistic
    assert whole["subjects/0/rsa/classical"].item() == pytest.approx(expected, abs=1e-5)
    projected = run(config, "--set", "rsa.projection=auto", out="projected")
    r, near = (each["subjects/0/encoding/layer_r"][0] for each in (whole, projected))
    assert 0 < np.abs(r - near).mean() < 0.05


def test_partial_correlation_and_unique_variance(tmp_path):
    rng = np.random.default_rng(3)
    a, b, c = (pdist(rng.standard_normal((30, 3))) for _ in range(3))
    models = np.array([a, a + 0.5 * b, c])
    measured = a + c + 0.3 * rng.standard_normal(a.shape)
    np.save(tmp_path / "models.npy", models)
    np.savetxt(tmp_path / "measured.csv", squareform(measured), delimiter=",")
    rsa = {"model_rdms": "models.npy", "compare": "pearson", "control": ["matrix-1", "matrix-3"]}
    found = run(write_config(tmp_path, data={"rdms": "measured.csv"}, rsa=rsa))

    def residual(y, controls):
        x = np.c_[np.ones(len(y)), models[controls].T]
        return y - x @ np.linalg.lstsq(x, y)[0]

    for model, controls in enumerate(([2], [0, 2], [0])):
        left = residual(measured, controls)
        partial = np.corrcoef(residual(models[model], controls), left)[0, 1]
        unique = (left.var() - residual(measured, [*controls, model]).var()) / measured.var()
        assert found["subjects/1/rsa/partial"][model, 0] == pytest.approx(partial, abs=1e-5)
        assert found["subjects/1/rsa/unique_variance"][model, 0] == pytest.approx(unique, abs=1e-5)
    assert (found["subjects/1/rsa/classical_p_fwer"] < 0.01).all()
    assert (found["subjects/1/rsa/partial_p"][:, 0] < 0.05).tolist() == [True, False, True]


def test_bootstrap_intervals_have_the_spread_of_an_independent_one(tmp_path):
    rng = np.random.default_rng(4)
    latent = rng.standard_normal((25, 4))
    model = squareform(pdist(latent))
    rdms = np.array([squareform(pdist(latent + rng.standard_normal((25, 4)))) for _ in range(12)])
    np.save(tmp_path / "model.npy", model)
    np.save(tmp_path / "rdms.npy", rdms)
    rsa = {"model_rdms": "model.npy", "bootstrap": 1000, "compare": "pearson"}
    found = run(write_config(tmp_path, data={"rdms": "rdms.npy"}, rsa=rsa, null=NO_NULL))

    def resampled(stack):
        items = rng.integers(25, size=25)
        pairs = np.triu(items[:, None] != items)
        mean = stack[rng.integers(len(stack), size=len(stack))].mean(0)
        return np.corrcoef([m[np.ix_(items, items)][pairs] for m in (model, mean)])[0, 1]

    for where, stack, t in (("subjects/1", rdms[:1], 2.064), ("group", rdms, 2.201)):
        margin = found[f"{where}/rsa/classical"] - found[f"{where}/rsa/classical_low"]
        spread = np.std([resampled(stack) for _ in range(1000)])
        assert margin.item() == pytest.approx(t * spread, rel=0.12)


@pytest.mark.parametrize("distance", ["correlation", "crossnobis"])
def test_searchlight_agrees_with_rsatoolbox_whatever_lies_outside_the_mask(tmp_path, distance):
    rng = np.random.default_rng(5)
    mask = rng.random((6, 5, 5)) < 0.9
    cells = np.argwhere(mask.T)[:, ::-1]
    data, sets = write_trials(tmp_path, rng, subjects=2, voxels=len(cells))
    affine = np.diag([2.0, 2, 2, 1])
    nibabel.save(nibabel.Nifti1Image(mask.astype(np.uint8), affine), tmp_path / "mask.nii")
    for subject, each in enumerate(sets):
        volumes = np.full((*mask.shape, ITEMS * RUNS), 1e30)
        volumes[*cells.T] = each.measurements.T
        nibabel.save(nibabel.Nifti1Image(volumes, affine), tmp_path / f"trials-{subject}.nii")
    model = toolbox_matrix(sets[0], np.arange(25), "euclidean")
    np.save(tmp_path / "model.npy", model)
    data |= {"responses": "trials-{subject}.nii", "mask": "mask.nii"}
    items = write_rows(tmp_path / "order.csv", ({"item": name} for name in item_names(ITEMS)))
    rsa = {"model_rdms": "model.npy", "items": items, "searchlight": 3, "distance": distance}
    found = run(write_config(tmp_path, data=data, rsa=rsa, preprocess=RAW, null={"draws": 200}))

    for centre in range(0, len(cells), 13):
        voxels = np.flatnonzero(2 * np.linalg.norm(cells - cells[centre], axis=1) <= 3)
        rdms = [toolbox_matrix(each, voxels, distance) for each in sets]
        for where, rdm in {"subjects/1": rdms[1], "group": np.mean(rdms, axis=0)}.items():
            expected = spearmanr(model, rdm).statistic
            assert found[f"{where}/rsa/model/r"][centre] == pytest.approx(expected, abs=5e-4)
    if distance == "crossnobis":
        passing = np.flatnonzero(found["group/rsa/model/p_fwer"] <= 0.05)
        assert len(passing) > 0
        assert np.median(passing) < 40


def test_kriegeskorte_figures(real_data, tmp_path):
    config = real_data("../acceptance/kriegeskorte-rsa.toml")
    gyrus("run", config, "--out", tmp_path, ranks=1)
    rows = read_rows(tmp_path / "summary.tsv", subject="group", measure="spearman")
    found = {row["model"]: (round(float(row["value"]), 4), float(row["p"])) for row in rows}
    for model, value in {
        "animacy": 0.5882,
        "monkeyIT": 0.4389,
        "HMAX": 0.2217,
        "V1": 0.0393,
    }.items():
        assert found[model][0] == value
    assert found["animacy"][1] < 0.001 < 0.05 < found["V1"][1]


def test_ratings_against_triplet_judgments(real_data, tmp_path):
    folder = real_data("dyad-videos")
    files = f"data.triplets={folder}/triplets.csv", f"rsa.ratings={folder}/ratings.csv"
    options = [
        word for key in (*files, "null.draws=99", "rsa.bootstrap=2") for word in ("--set", key)
    ]
    gyrus("run", ROOT / "configs/rsa-triplets.toml", "--out", tmp_path, *options, ranks=1)

    trials = np.loadtxt(folder / "triplets.csv", int, delimiter=",", skiprows=1)[:, 1:]
    assert len(trials) == 49_484
    trials = trials[(np.diff(np.sort(trials[:, :3])) > 0).all(1)]
    shown, parted = np.zeros((2, 250, 250))
    for i, j in ((0, 1), (0, 2), (1, 2)):
        pair = tuple(np.sort(trials[:, [i, j]]).T)
        np.add.at(shown, pair, 1)
        np.add.at(parted, pair, (trials[:, [i, j]] == trials[:, 3:]).any(1))
    ratings = np.genfromtxt(folder / "ratings.csv", delimiter=",", names=True, comments=None)
    rating = ratings["communication"][np.argsort(ratings["video"])]
    distances = np.abs(rating[:, None] - rating).astype(np.float32)
    seen = shown > 0
    row = read_rows(tmp_path / "rsa.tsv", model="communication")
    expected = spearmanr(distances[seen], parted[seen] / shown[seen]).statistic
    assert numbers(row, "classical") == pytest.approx(expected, abs=1e-5)
    assert numbers(row, "classical_p_fwer") == 0.01
    assert numbers(row, "triplet_accuracy") > 1 / 3
