"""Small decoding studies, and their answers from scikit-learn and plain NumPy."""

import csv
import itertools

import nibabel
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from harness import toml

CLASSIFIERS = ["gnb", "svm", "logistic", "correlation"]


def write_table(path, columns, separator=","):
    rows = [columns, *zip(*columns.values(), strict=True)]
    path.write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
    return path.name


def write_image(path, values, sizes=(2, 2, 2)):
    nibabel.save(nibabel.Nifti1Image(values, np.diag([*sizes, 1])), path)
    return path.name


def write_decoding(folder, responses, table=None, draws=0, **config):
    """`responses` is a matrix or a dict of them by subject, and `table` a dict of columns."""
    subjects = responses if isinstance(responses, dict) else {"1": responses}
    for subject, values in subjects.items():
        np.save(folder / f"{subject}.npy", values)
    data = {"subjects": list(subjects), "responses": "{subject}.npy"}
    if table is not None:
        data["samples"] = write_table(folder / "samples.csv", table)
    config = {"preprocess": {"standardize": False}, "null": {"draws": draws}} | config
    config |= {"analysis": "decoding", "data": data | config.get("data", {})}
    (folder / "study.toml").write_text(toml(config))
    return folder / "study.toml"


def read_summary(out):
    """(value, p) by (subject, model, measure)."""
    with (out / "summary.tsv").open() as file:
        rows = list(csv.reader(file, delimiter="\t"))[1:]
    return {tuple(row[:3]): tuple(float(x.replace("n/a", "nan")) for x in row[3:]) for row in rows}


def design(rng, classes, runs, repeats=1):
    """Each label `repeats` times per run, in a random order."""
    once = np.repeat([f"c{i:02}" for i in range(classes)], repeats)
    labels = np.concatenate([rng.permutation(once) for _ in range(runs)])
    return {"label": labels, "run": np.repeat(np.arange(1, runs + 1), len(once))}


def patterns(rng, labels, voxels, signal):
    numbers = np.unique(labels, return_inverse=True)[1]
    means = signal * rng.standard_normal((numbers.max() + 1, voxels))
    return means[numbers] + rng.standard_normal((len(labels), voxels))


def class_scores(classifier, train, labels, test, cost=1.0):
    """Test patterns x classes."""
    if classifier == "gnb":
        return GaussianNB().fit(train, labels).predict_joint_log_proba(test)
    if classifier == "correlation":
        means = [train[labels == label].mean(0) for label in np.unique(labels)]
        return np.corrcoef(test, means)[: len(test), len(test) :]
    kind = LinearSVC if classifier == "svm" else LogisticRegression
    model = make_pipeline(StandardScaler(), kind(C=cost, tol=1e-7, max_iter=100_000))
    scores = model.fit(train, labels).decision_function(test)
    return scores if scores.ndim == 2 else np.c_[-scores, scores]


def stable_voxels(x, labels, count):
    repeats = np.stack([x[labels == label] for label in np.unique(labels)], axis=1)
    z = (repeats - repeats.mean(1, keepdims=True)) / repeats.std(1, keepdims=True)
    stability = sum((a * b).mean(0) for a, b in itertools.combinations(z, 2))
    return np.argsort(-stability)[:count]


def decode(classifier, x, labels, folds, trains=True, tested=True, stable=None, cost=1.0):
    """The confusion matrix, the accuracy and the rank accuracy."""
    names, numbers = np.unique(labels, return_inverse=True)
    confusion, ranks = np.zeros((len(names), len(names)), int), []
    for fold in np.unique(folds):
        fit, test = (folds != fold) & trains, (folds == fold) & tested
        y = x[:, stable_voxels(x[fit], labels[fit], stable)] if stable else x
        scores = class_scores(classifier, y[fit], labels[fit], y[test], cost)
        np.add.at(confusion, (numbers[test], scores.argmax(1)), 1)
        true = scores[np.arange(len(scores)), numbers[test]]
        ranks += list((scores < true[:, None]).sum(1) / (len(names) - 1))
    return confusion, np.trace(confusion) / confusion.sum(), np.mean(ranks)
