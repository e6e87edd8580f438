"""Fit the weights by which a region is judged when there are no examples.

python -m scripts.fit_plausibility DATA/suite.json SET ...

It prints two lines for `objects/finding/plausibility.py`. It does not reproduce the weights
there, and its own take pieces of a dish's rim for objects. Adopt a fit only if it passes
`tests/objects` and gains in `benchmarks.objects_accuracy` on sets that were left out.
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from bayesight.objects.finding import contours, plausibility
from bayesight.objects.finding.field import FieldOfView
from bayesight.objects.finding.lessons import shrunk_labels
from benchmarks.objects_accuracy import instance_sets


def best_reading(picture, truth):
    """The candidates of the size and side that hold most of the true objects."""
    field, readings = FieldOfView.of(picture), []
    for window, factor in field.views():
        grey = contours.brightness(field, window, factor)[0]
        labels = shrunk_labels(truth[window.slices], factor)
        for sign in (1, -1):
            candidates, seen = contours.contours(sign * grey, plausibility.usual_slope(grey))
            overlaps, count = candidates.overlaps(labels), len(np.unique(labels))
            recall = len(candidates.most_gainful(overlaps - 0.5)[1]) / count - factor / 50
            readings.append((recall, candidates, seen, overlaps, count))
    return max(readings, key=lambda reading: reading[0])[1:]


def fit(rows, overlaps, weights):
    rows, weights = np.vstack(rows), np.concatenate(weights)
    good = np.clip((np.concatenate(overlaps) - 0.35) / 0.4, 0, 1)
    shares = np.append(weights * good, weights * (1 - good)) / weights.sum()
    model = LogisticRegression(C=5000, max_iter=1000)
    model.fit(np.vstack([rows, rows]), np.repeat([1, 0], len(rows)), shares)
    return np.append(model.intercept_, model.coef_).round(2)


def main(suite, names):
    readings, weights = [], []
    for task, pictures in instance_sets(suite):
        outlined = [pair[:2] for pair in pictures if task["name"] in names and np.ndim(pair[1])]
        for picture, truth in outlined:
            *reading, count = best_reading(picture, truth)
            readings.append(reading)
            weights.append(np.full(len(reading[0]), 1 / len(outlined) / (count + 20)))
    overlaps = [reading[2] for reading in readings]
    plausibility.WEIGHTS = fit([seen.traits for _, seen, _ in readings], overlaps, weights)
    rows = [
        np.column_stack([seen.log_odds, contours.population_of(candidates, seen).commonness(seen)])
        for candidates, seen, _ in readings
    ]
    print("WEIGHTS", plausibility.WEIGHTS.tolist())
    print("AMONG_OTHERS", fit(rows, overlaps, weights).tolist())


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
