"""Accuracy on tables beside other learners.

python -m benchmarks.tables accuracy DATA
python -m benchmarks.tables speakers DATA
python -m benchmarks.tables others
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import LeaveOneGroupOut, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from bayesight import tables
from benchmarks.measure import machine

_COMPARED = ["Data", "bayesight", "SVM", "Forest", "LDA", "Mean confidence"]


def print_table(header, rows, mean=False):
    if mean:
        rows = [*rows, ["mean", *np.mean([row[1:] for row in rows], axis=0)]]
    lines = [
        header,
        ["---"] * len(header),
        *([row[0], *(f"{v:.1f}" for v in row[1:])] for row in rows),
    ]
    print("\n".join(f"| {' | '.join(line)} |" for line in lines))


def accuracy(data):
    """The peers' scores are those recorded with the data."""
    rows = []
    for task in json.loads((data / "suite.json").read_text()):
        if task["kind"] == "table":
            categorical = task.get("options", [])[1:]
            model = tables.train(data / task["train"], task["label"], categorical=categorical)
            found = tables.predict(data / task["test"], model)
            truth = pd.read_csv(data / task["test"], dtype=str)[task["label"]]
            own = (
                np.mean(found.predicted == truth),
                found.confidence.mean(),
                model.held_out.accuracy,
            )
            best = max(task["peers"], key=task["peers"].get)
            name = f"{task['name']} ({best})"
            rows.append([name, 100 * own[0], task["peers"][best], 100 * own[1], 100 * own[2]])
    header = [
        "Data (best peer)",
        "bayesight",
        "Best peer",
        "Mean confidence",
        "Held out in training",
    ]
    print_table(header, rows, mean=True)


def _other_tables():
    for name in ("iris", "wine", "breast_cancer", "digits"):
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True)
    rng, (rows, labels) = (
        np.random.default_rng(7),
        datasets.make_moons(600, noise=0.25, random_state=7),
    )
    yield "moons with 8 useless columns", np.hstack([rows, rng.normal(size=(600, 8))]), labels
    rows, labels = datasets.make_classification(
        1500, 30, n_informative=5, n_classes=3, n_clusters_per_class=3, random_state=7
    )
    yield "9 clusters in 30 columns", rows, labels
    yield "the same, skewed", np.exp(rows / rows.std(axis=0)), labels
    rows = rng.uniform(size=(900, 8))
    yield "boxes", rows, ((rows[:, 0] > 0.4) & (rows[:, 1] < 0.7)) * 1 + (rows[:, 2] > 0.8)


def _compared(rows, labels, splits):
    """Mean accuracies in percent, and then the default's mean confidence."""
    peers = [
        make_pipeline(StandardScaler(), SVC(C=10)),
        RandomForestClassifier(200, random_state=0),
        LinearDiscriminantAnalysis(),
    ]
    frame, scores = pd.DataFrame(rows).assign(label=labels), []
    for a, b in splits:
        found = tables.predict(frame.iloc[b], tables.train(frame.iloc[a], "label"))
        theirs = (peer.fit(rows[a], labels[a]).score(rows[b], labels[b]) for peer in peers)
        scores.append([np.mean(found.answers == labels[b]), *theirs, found.confidence.mean()])
    return 100 * np.mean(scores, axis=0)


def speakers(data):
    """Each of the fifteen vowel speakers in turn, from a model of the others."""
    parts = (pd.read_csv(data / "tables" / "vowel" / f"{n}.csv") for n in ("train", "test"))
    frame = pd.concat(parts)
    labels, speaker = frame.pop("y").to_numpy() - 1, np.arange(len(frame)) // 66
    splits = LeaveOneGroupOut().split(frame, groups=speaker)
    print_table(_COMPARED, [["vowel, by speaker", *_compared(frame.to_numpy(), labels, splits)]])


def others():
    folds = StratifiedKFold(3, shuffle=True, random_state=1)
    results = [[name, *_compared(x, y, folds.split(x, y))] for name, x, y in _other_tables()]
    print_table(_COMPARED, results, mean=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(machine())
    {"accuracy": accuracy, "speakers": speakers, "others": others}[sys.argv[1]](
        *map(Path, sys.argv[2:])
    )
