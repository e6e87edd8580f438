"""How well the quick model does on painted regions that it has not seen."""

from typing import Any

import numpy as np

from bayesight.errors import InputError
from bayesight.evaluate.folds import group_folds, out_of_fold
from bayesight.models import class_moments, posteriors
from bayesight.paint.workspaces.pixels.quick import QuickModel
from bayesight.paint.workspaces.pixels.sheet import BLOCK, Sheet, block_window, legend_of
from bayesight.pixels.sampling.regions import Patches, join_patches, validation_groups
from bayesight.pixels.sampling.validation import HeldOut
from bayesight.types import Array

_MOST_SUSPECTS = 3


def held_out(model: QuickModel) -> dict[str, Any] | None:
    """None if too little is painted to hold any of it out."""
    sample, legend = model.sample, legend_of(model.classes)
    places = np.column_stack(np.divmod(sample.positions, model.sheet.window.right))
    regions = _regions(model.sheet, places)
    groups, blocked = validation_groups(sample.labels, regions, places)

    def predict(training: Array, unseen: Array) -> Array:
        moments = class_moments(sample.rows[training], sample.labels[training], len(legend))
        try:
            gaussians = model.solve(moments)
        except InputError:  # what is left of the data is constant
            return np.full(len(legend), np.nan)
        return posteriors(gaussians.log_likelihood(sample.rows[unseen]), model.priors)

    shares = out_of_fold(predict, group_folds(sample.labels, groups), len(legend))
    trial = HeldOut(sample.labels, shares, groups, regions, places, sample.weights)
    validation = trial.validation(legend, blocked)
    if validation is None:
        return None
    recalls = zip(model.classes, validation.confusion.recall.tolist(), strict=True)
    suspects: dict[tuple[str, str], Any] = {}
    for each in trial.suspects(legend, None):  # the worst of each kind
        suspects.setdefault((each.labelled, each.looks_like), vars(each))
    return {
        "accuracy": validation.confusion.accuracy,
        "regions": validation.n_groups,
        "lone": validation.blocked,
        "recall": {each.code: recall for each, recall in recalls if not np.isnan(recall)},
        "suspects": list(suspects.values())[:_MOST_SUSPECTS],
    }


def _regions(sheet: Sheet, places: Array) -> Array:
    """A name for the connected patch at each row and column."""
    names, seams = np.zeros(len(places), np.int64), []
    block_rows, block_columns = (places // BLOCK).T
    for row, column in sheet.blocks:
        # One more row and column show which patches go on in the neighbouring blocks.
        whole = block_window((row, column))
        window = whole._replace(top=whole.top - 1, left=whole.left - 1).grown(0, sheet.window)
        patches = Patches(sheet.read(window).astype(np.int16) - 1, window, sheet.window.right)
        seams.append(patches.seams())
        own = (block_rows == row) & (block_columns == column)
        within = places[own] - (window.top, window.left)
        names[own] = patches.names(within[:, 0] * window.shape[1] + within[:, 1])
    return join_patches(names, seams)
