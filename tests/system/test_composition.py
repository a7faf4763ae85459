"""Composition maps and figures, against NumPy and against planted truths."""

import shutil

import nibabel as nib
import numpy as np
import pytest

from decoding_oracle import read_summary
from harness import ROOT, assert_identical, gyrus, read_results, run, toml
from oracle import Ridge
from phrase_study import BASIC, Phrases, standard, write_rows

NO_DRAWS = {"draws": 0}


def summary_of(config, *options):
    run(config, *options)
    return read_summary(config.parent / "out")


def simulate(folder, design, *options):
    gyrus("simulate", "--out", folder, "--design", design, *options)
    inside = nib.load(folder / "mask.nii.gz").get_fdata().T > 0
    return nib.load(folder / "truth.nii.gz").get_fdata().T[inside]


def test_each_model_matches_direct_fits_that_hold_out_whole_phrases(rng, tmp_path):
    study = Phrases.draw(rng, 23, 3)
    own = rng.standard_normal((23, 40))
    y = study.responses(rng, study.u + study.v, 30) + 100
    y[:, 0], y[5, 1] = 7, np.nan
    kinds = np.array(["a", "b", ""])[study.shown % 3]
    keys = {"models": [*BASIC, "concatenation"], "phrase_vectors.mine": "own.txt", "by": "kind"}
    config = study.write(tmp_path, y, kinds, keys, search={"alphas": [3.0]}, null={"draws": 99})
    lines = [f"M{i}_h{i} " + " ".join(map(str, row)) for i, row in enumerate(own)]
    (tmp_path / "own.txt").write_text("\n".join(["23 40", *lines]))
    results = run(config)

    y = standard(y[:, 2:])
    designs = {name: study.features(name) for name in BASIC} | {"mine": own}
    for name, features in designs.items():
        errors, totals, weights = np.zeros_like(y), np.zeros_like(y), 0
        for held in study.folds(results):
            ridge = Ridge(
                standard(features[study.shown], ~held), y, ~held, np.ones(features.shape[1])
            )
            errors[held] = (y[held] - ridge.predict(held, 3.0)) ** 2
            totals[held] = (y[held] - ridge.mean) ** 2
            weights += ridge.weights(3.0) / 5
        found = {k.removeprefix(f"subjects/1/models/{name}/"): v for k, v in results.items()}
        np.testing.assert_allclose(found["weights"][:, 2:], weights, atol=1e-5)
        for path, rows in {"r2": ..., "by/a/r2": kinds == "a", "by/b/r2": kinds == "b"}.items():
            r2 = 1 - errors[rows].sum(0) / totals[rows].sum(0)
            np.testing.assert_allclose(found[path][2:], r2, atol=1e-4, err_msg=f"{name} {path}")
    assert results["subjects/1/models/additive/p"][2:].min() == 0.01
    assert list(results["subjects/1/models/concatenation/columns"][3:5]) == [
        "modifier:d3",
        "head:d0",
    ]
    maps = [k for k in results if k.endswith(("/r2", "/p", "/p_fwer", "/q", "/model"))]
    assert not [
        k for k in maps if not np.isnan(results[k][:2]).all() or np.isnan(results[k][2:]).any()
    ]
    assert "predictors, more than an in-sample" in gyrus("plan", config).stdout


def test_the_planted_model_wins(tmp_path):
    truth = simulate(tmp_path, "planted", "--subjects", 2, "--voxels", 1000)
    results = run(tmp_path / "config.toml", "--set", "null.draws=199", ranks=2)
    assert list(results["models"]) == list(BASIC)
    for whose in ("subjects/01", "subjects/02", "group"):
        for number, name in enumerate(BASIC, 1):
            region = truth == number
            assert (results[f"{whose}/winner/model"][region] == number).mean() >= 0.9
            assert (results[f"{whose}/models/{name}/p_fwer"][region] <= 0.05).mean() > 0.9
            for other in BASIC.keys() - {name}:
                assert (
                    results[f"{whose}/pairs/{name}-over-{other}/p"][region] <= 0.05
                ).mean() > 0.9
                assert (
                    results[f"{whose}/pairs/{other}-over-{name}/p"][region] <= 0.05
                ).mean() < 0.01
        product = results[f"{whose}/unique/product/p"] <= 0.05
        assert product[truth == 4].mean() > 0.9
        assert product[truth != 4].mean() <= 0.075


@pytest.mark.parametrize(
    ("count", "repeats", "dimensions"), [(100, 3, 10), (12, 6, 5), (12, 6, 50)]
)
def test_patterns_unrelated_to_the_vectors_are_rarely_significant(
    rng, tmp_path, count, repeats, dimensions
):
    study = Phrases.draw(rng, count, repeats, dimensions)
    y = study.responses(rng, np.eye(count), 4000)
    keys = {"by": "kind", "models": [*BASIC, "weighted", "dilation"]}
    results = run(study.write(tmp_path, y, study.shown % 2, keys, null={"draws": 199}), ranks=2)
    rates = {k: (v <= 0.05).mean() for k, v in results.items() if k.endswith("/p")}
    assert len(rates) > 50
    assert not {k: rate for k, rate in rates.items() if rate > 0.065}
    assert results["subjects/1/models/additive/r2"].mean() <= 0
    if dimensions == 5:
        summary = read_summary(tmp_path / "out")
        assert summary["1", "additive", "in_sample_chance"][0] == pytest.approx(5 / 11)
        assert summary["1", "additive", "in_sample_r2"][0] == pytest.approx(5 / 11, abs=0.06)


def test_models_that_explain_equally_much_do_not_beat_each_other(rng, tmp_path):
    study = Phrases.draw(rng, 60, 3)
    y = study.responses(rng, study.u, 3000) + study.responses(rng, study.v, 3000)
    keys = {"models": ["modifier", "head"], "product": False}
    results = run(study.write(tmp_path, y, None, keys, null={"draws": 199}))
    for pair in ("modifier-over-head", "head-over-modifier"):
        assert (results[f"subjects/1/pairs/{pair}/p"] <= 0.05).mean() <= 0.065


def test_weights_of_composition_are_recovered(rng, tmp_path):
    study = Phrases.draw(rng, 80, 2)
    u, v = study.u, study.v
    dilated = v + 3 * u * ((u * v).sum(1) / (u * u).sum(1))[:, None]
    y = np.hstack([study.responses(rng, x, 40, signal=6) for x in (0.8 * u + 0.2 * v, dilated)])
    keys = {"models": ["additive", "weighted", "dilation"]}
    results = run(study.write(tmp_path, y, None, keys, null=NO_DRAWS))
    assert np.median(results["subjects/1/models/weighted/parameter"][:40]) == pytest.approx(0.8)
    assert np.median(results["subjects/1/models/dilation/parameter"][40:]) == pytest.approx(4)
    assert list(results["subjects/1/winner/model"]) == [2] * 40 + [3] * 40
    assert results["subjects/1/models/weighted/weights"].shape == (4, 80)


def test_types_of_feature_norms_are_bands(rng, tmp_path):
    study = Phrases.draw(rng, 60, 2, 6)
    study.u, study.v = np.maximum(study.u, 0), np.maximum(study.v, 0)
    study.u[:, 0] += 0.1
    study.v[:, 0] += 0.1
    y = study.responses(rng, (study.u + study.v)[:, :3], 200)
    keys = {"vectors": None, "norms": "norms.csv", "type_bands": True, "models": ["additive"]}
    config = study.write(tmp_path, y, None, keys, null={"draws": 199})
    rows = [
        (f"{role}{i}", f"f{j}", "Visual form" if j < 3 else "sound", x)
        for role, xs in (("m", study.u), ("h", study.v))
        for (i, j), x in np.ndenumerate(xs)
        if x > 0
    ]
    write_rows(tmp_path / "norms.csv", ["concept", "feature", "type", "frequency"], rows)
    results = run(config)
    assert (results["subjects/1/models/additive/unique/visual_form/p"] <= 0.05).mean() > 0.95
    assert (results["subjects/1/models/additive/unique/sound/p"] <= 0.05).mean() < 0.1


def test_leave_two_out_and_in_sample_figures_match_refits(rng, tmp_path):
    study = Phrases.draw(rng, 22, 3)
    y = np.hstack([study.responses(rng, study.u + study.v, n, s) for n, s in ((40, 0.6), (600, 0))])
    keys = {"maps": False, "two_vs_two": True, "stable_voxels": 25, "models": ["head", "additive"]}
    summary = summary_of(study.write(tmp_path, y, None, keys, search={"alphas": [2.0]}))
    y = standard(y)
    stable = study.means(y)[:, np.argsort(-study.stability(y, range(22)))[:25]]
    for name in ("head", "additive"):
        x = standard(study.features(name))
        assert summary["1", name, "two_vs_two"][0] == pytest.approx(study.two_vs_two(x, y, 2.0, 25))
        unexplained = np.linalg.lstsq(x, standard(stable), rcond=None)[1].mean() / 22
        assert summary["1", name, "in_sample_r2"][0] == pytest.approx(1 - unexplained, abs=1e-5)
    assert summary["1", "additive", "two_vs_two"][1] < 0.05
    assert summary["1", "additive", "in_sample_r2"][1] < 0.05


@pytest.mark.parametrize("crossed", [False, True])
def test_single_figures_have_uniform_p_on_noise(rng, tmp_path, crossed):
    study = Phrases.draw(rng, 14, 4, 2)
    kinds = np.arange(56) // 28 if crossed else study.shown % 2
    subjects = [f"s{i}" for i in range(120)]
    for subject in subjects:
        np.save(tmp_path / f"{subject}.npy", study.responses(rng, np.eye(14), 60))
    keys = {
        "maps": False,
        "two_vs_two": True,
        "stable_voxels": 20,
        "models": ["head"],
        "by": "kind",
    }
    data = {"subjects": subjects, "responses": "{subject}.npy", "samples": "trials.csv"}
    summary = summary_of(
        study.write(tmp_path, np.zeros(56), kinds, keys, data=data, null={"draws": 99})
    )
    tested = {key[1:] for key, (_, p) in summary.items() if not np.isnan(p)}
    assert len(tested) == 4
    for figure in tested:
        p = np.array([summary[subject, *figure][1] for subject in subjects])
        assert (p <= 0.05).mean() <= 0.11, figure
        assert 0.4 < p.mean() < 0.62, figure


@pytest.mark.parametrize("crossed", [False, True])
def test_a_level_with_more_signal_is_found(rng, tmp_path, crossed):
    study = Phrases.draw(rng, 40, 4, 3)
    strong = np.arange(160) < 80 if crossed else study.shown % 2 == 0
    y = np.where(strong[:, None], *(study.responses(rng, study.v, 100, s) for s in (1.5, 0)))
    keys = {
        "models": ["head", "modifier"],
        "by": "kind",
        "two_vs_two": True,
        "levels": ["on", "off"],
    }
    results = run(
        study.write(tmp_path, y, np.where(strong, "on", "off"), keys, null={"draws": 199})
    )
    assert (results["subjects/1/models/head/by/on-over-off/p"] <= 0.05).mean() > 0.9
    assert (results["subjects/1/models/head/by/off-over-on/p"] <= 0.05).sum() == 0
    pair = "subjects/1/pairs/head-over-modifier/by"
    assert (results[f"{pair}/on/p"] <= 0.05).mean() > 0.9
    assert (results[f"{pair}/off/p"] <= 0.05).mean() < 0.05
    assert (results[f"{pair}/on-over-off/p"] <= 0.05).mean() > 0.9
    gap = results[f"{pair}/on/r2"] - results[f"{pair}/off/r2"]
    np.testing.assert_allclose(results[f"{pair}/on-over-off/r2"], gap, atol=1e-6)
    for measure in ("two_vs_two", "in_sample_above_chance"):
        difference, p = read_summary(tmp_path / "out")["1", "head/by/on-minus-off", measure]
        assert difference > 0.2, measure
        assert p <= 0.01, measure


def test_a_model_whose_features_never_vary_is_at_chance(rng, tmp_path):
    study = Phrases.draw(rng, 20, 2)
    study.v[:] = 1
    config = study.write(tmp_path, study.responses(rng, study.u, 30), None, {"two_vs_two": True})
    results = run(config)
    assert not results["subjects/1/models/head/r2"].any()
    assert np.isnan(results["subjects/1/models/head/p"]).all()
    assert read_summary(tmp_path / "out")["1", "head", "two_vs_two"] == (0.5, 1)


def test_the_order_of_the_trials_does_not_matter(rng, tmp_path):
    study = Phrases.draw(rng, 15, 1)
    y = rng.integers(-9, 9, (15, 20)).astype(float)
    config = study.write(
        tmp_path,
        y,
        None,
        {"two_vs_two": True},
        null={"draws": 99},
        preprocess={"standardize": False},
    )
    shutil.copy(tmp_path / "trials.csv", tmp_path / "a.csv")
    rows = [(f"m{i}", f"h{i}") for i in study.shown[::-1]]
    write_rows(tmp_path / "b.csv", ["modifier", "head"], rows)
    np.save(tmp_path / "a.npy", y)
    np.save(tmp_path / "b.npy", y[::-1])
    data = 'data={subjects=["a", "b"], responses="{subject}.npy", samples="{subject}.csv"}'
    results = run(config, "--set", data)
    a, b = ({k[11:]: v for k, v in results.items() if k.startswith(f"subjects/{s}/")} for s in "ab")
    assert_identical(a, b)
    np.testing.assert_array_equal(results["group/models/head/p"], a["models/head/p"])


def test_the_example_configs_find_the_truth_with_the_same_bits_anywhere(tmp_path):
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    quick = ("--set", "null.draws=299", "--set", "buffet.sweeps=60")
    for design in ("adjective-noun", "noun-noun"):
        simulate(tmp_path / f"out/phrases/{design}", design, "--voxels", 300, "--format", "nii.gz")
        run(tmp_path / f"configs/composition-{design}.toml", *quick, out=tmp_path / design, ranks=2)
    summary = read_summary(tmp_path / "adjective-noun")
    assert summary["group", "additive", "in_sample_r2"][0] > 5 / 11
    summary = read_summary(tmp_path / "noun-noun")
    for method in ("correlation", "correlation@5s", "norms"):
        difference, p = summary[
            "group", f"{method}/by/property-minus-relation", "head_minus_modifier"
        ]
        assert difference < 0, method
        assert p < 0.05, method
    assert summary["group", "buffet/by/property-minus-relation", "head_minus_modifier"][0] < 0

    config, out = tmp_path / "configs/composition-noun-noun.toml", tmp_path / "shards"
    for shard, ranks in ((2, 1), (0, 3), (1, 1)):
        gyrus("run", config, "--out", out, "--shard", f"{shard}/3", *quick, ranks=ranks)
    log = gyrus("merge", out, ranks=1).stderr
    assert f"not converged: r_hat is {summary['01', 'buffet', 'r_hat'][0]:.2f}" in log
    assert_identical(read_results(out), read_results(tmp_path / "noun-noun"))
    assert (out / "summary.tsv").read_text() == (tmp_path / "noun-noun/summary.tsv").read_text()


def test_likeness_matches_its_definitions(rng, tmp_path):
    study = Phrases.draw(rng, 8, 1)
    words = rng.standard_normal((16, 50))
    phrases = 0.3 * words[:8] + words[8:] + rng.standard_normal((8, 50))
    keys = {"maps": False, "likeness": ["correlation", "norms"], "norms": "norms.csv"}
    config = study.write(tmp_path, np.zeros(8), None, keys, preprocess={"standardize": False})
    np.save(tmp_path / "y.npy", np.vstack([phrases, words]))
    rows = [(f"m{i}", f"h{i}") for i in range(8)] + [
        ("", f"{r}{i}") for r in "mh" for i in range(8)
    ]
    write_rows(tmp_path / "trials.csv", ["modifier", "head"], rows)
    norms = [
        ("m{}", "red", 9),
        ("h{}", "holds", 9),
        ("m{0} h{0}", "red", 1),
        ("m{0} h{0}", "holds", 3),
        ("m{0} h{0}", "new", 4),
    ]
    rows = [(name.format(i), *rest) for name, *rest in norms for i in range(8)]
    write_rows(tmp_path / "norms.csv", ["concept", "feature", "frequency"], rows)
    summary = summary_of(config)
    r = np.corrcoef(phrases - phrases.mean(0), words - words.mean(0))[:8, 8:]
    for measure, first, share in (("like_modifier", 0, 1 / 8), ("like_head", 8, 3 / 8)):
        assert summary["1", "correlation", measure][0] == pytest.approx(
            r.diagonal(first).mean(), abs=1e-6
        )
        assert summary["1", "norms", measure][0] == share
    assert summary["1", "correlation", "head_minus_modifier"][1] == 1 / 128


@pytest.mark.parametrize(
    ("count", "setting", "message"),
    [
        (12, "composition.vectors=few.txt", "has no vector for 'h0', 'h1'"),
        (12, "composition.vectors=bad.txt", "'m0' has 'x' in dimension '1'"),
        (12, "composition.vectors=y.npy", "is not UTF-8 text"),
        (5, "composition.in_sample=true", 'model "modifier" has 4 predictors'),
        (5, "cv={outer=5, inner=2}", "no map can be tested"),
        (12, "cv.outer=13", "12 phrases are too few for cv.outer = 13"),
        (12, "cv.outer=runs", "held out together"),
        (12, "composition.modifier=kind", 'model "modifier" needs modifiers'),
        (12, "composition.stable_voxels=5", "needs repeats, but 'm"),
        (12, "composition.by=head", "has 12 values"),
        (12, "composition.likeness=correlation", "no trial shows 'm"),
        (12, "composition.models=sum", '"additive"'),
    ],
)
def test_a_fault_is_named_before_any_work(rng, tmp_path, count, setting, message):
    study = Phrases.draw(rng, count, 1)
    keys = {"models": list(BASIC), "maps": "in_sample" not in setting}
    config = study.write(tmp_path, rng.standard_normal((count, 9)), None, keys)
    (tmp_path / "few.txt").write_text("m0 0.5 1.5\n")
    (tmp_path / "bad.txt").write_text("m0 0.5 x\n")
    log = gyrus(
        "run", config, "--out", tmp_path / "out", "--set", setting, ranks=1, status=2
    ).stderr
    assert message in log
    assert not (tmp_path / "out").exists()


def test_cooccur_counts_forms_within_the_window(tmp_path):
    files = {
        "words": "dog dogs\ncup\n",
        "seeds": "see saw\neat\n",
        "corpus": "I saw Dogs eat, 1 2 3 4 cup\nsee 1 2 3 4 5 cup\ndog's see\n",
        "ngrams": "see the big dog run\t40\ncup eat 2\ndog eat 30\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    def vectors(out, corpus, *options, status=0):
        lists = "--words", tmp_path / "words", "--seeds", tmp_path / "seeds"
        done = gyrus(
            "cooccur", tmp_path / corpus, *lists, "--out", tmp_path / out, *options, status=status
        )
        return done.stderr if status else (tmp_path / out).read_text()

    assert vectors("a.tsv", "corpus", "--counts") == "word\tsee\teat\ndog\t1\t1\ncup\t0\t1\n"
    assert vectors("b.tsv", "ngrams", "--ngrams") == "word\tsee\teat\ndog\t0.8\t0.6\ncup\t0\t1\n"
    assert "no seed near 'cup'" in vectors("c.tsv", "corpus", "--window", 4, status=2)
    assert "line 1 is not some words and then a count" in vectors(
        "c.tsv", "corpus", "--ngrams", status=2
    )


def test_the_nouns_of_mitchell_and_others(real_data, tmp_path):
    data = real_data("mitchell2008")
    config = {
        "analysis": "composition",
        "data": {
            "subjects": [f"P{i}" for i in range(1, 10)],
            "responses": data / "{subject}.npy",
            "samples": data / "words.csv",
        },
        "preprocess": {"standardize": False},
        "composition": {"vectors": data / "verb_features.csv", "head": "word", "two_vs_two": True},
        "search": {"alphas": [1.0]},
    }
    (tmp_path / "study.toml").write_text(toml(config))
    summary = summary_of(tmp_path / "study.toml")
    for subject, accuracy in {"P1": 0.701, "P4": 0.706, "P9": 0.532, "group": 0.621}.items():
        assert summary[subject, "head", "two_vs_two"][0] == pytest.approx(accuracy, abs=5e-4)
    assert summary["group", "head", "two_vs_two"][1] < 0.01
