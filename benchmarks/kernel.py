"""The scoring kernel against scikit-learn's `predict` and Spectral Python, on one thread.

Usage: python -m benchmarks.kernel
"""

import logging
from functools import partial

import numpy as np
import spectral
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from threadpoolctl import threadpool_limits

from bayesight.models import class_moments, fit_rule
from bayesight.models.scoring import Scorer
from benchmarks.measure import fastest, machine

SHAPES = ((4, 4, 1_000_000), (10, 8, 1_000_000), (32, 8, 256_000), (200, 16, 32_000))
TRAINING_PIXELS = 20_000


def compare(bands: int, classes: int, count: int, run_length: int) -> str:
    """Classes come in runs of `run_length` pixels, as along a row of an image."""
    rng = np.random.default_rng(0)
    means = rng.normal(size=(classes, bands))
    taught = rng.integers(classes, size=TRAINING_PIXELS)
    examples = rng.normal(size=(TRAINING_PIXELS, bands)) + means[taught]
    truth = rng.integers(classes, size=count // run_length).repeat(run_length)
    rows = (rng.normal(size=(count, bands)) + means[truth]).astype(np.float32)
    planes = np.ascontiguousarray(rows.T)

    model = fit_rule(class_moments(examples, taught, classes), "qda").classes
    scorer = Scorer(model, np.full(classes, 1 / classes))
    # scikit-learn is quickest when fitted in float32 too.
    learn = QuadraticDiscriminantAnalysis().fit(examples.astype(np.float32), taught)
    spy = spectral.GaussianClassifier(
        spectral.create_training_classes(examples[:, None], taught[:, None] + 1)
    )
    ours = fastest(partial(scorer.score, planes), repeats=7)
    learn_ratio = fastest(partial(learn.predict, rows)) / ours
    spy_ratio = fastest(partial(spy.classify_image, rows[:, None]), repeats=1) / ours
    differing = np.sum(scorer.score(planes).labels != model.log_likelihood(rows).argmax(axis=1))
    return (
        f"| {bands} | {classes} | {run_length} | {count / ours / 1e6:.3g} | {learn_ratio:.1f}x "
        f"| {spy_ratio:.1f}x | {differing} of {count:,} |"
    )


if __name__ == "__main__":
    spectral.settings.show_progress = False
    logging.getLogger("spectral").setLevel(logging.WARNING)
    print(machine())
    print("| Bands | Classes | Run | Mpx/s | scikit-learn | Spectral Python | Unlike float64 |")
    print("|---|---|---|---|---|---|---|")
    with threadpool_limits(1):
        for shape in SHAPES:
            for run_length in (1, 100):
                print(compare(*shape, run_length), flush=True)
