"""A model's held-out figures and a batch's totals as tables, for the terminal and the report."""

import numpy as np

from bayesight.evaluate.confusion import percent
from bayesight.models.decision import ABSTAINED
from bayesight.photos.answers import PhotoAnswers
from bayesight.photos.model import PhotoModel
from bayesight.photos.orientation import Rotations
from bayesight.photos.scene import SceneModel
from bayesight.types import TextTable

UNSURE = "(unsure)"
_WAYS = ("metadata", "content", "both")


def _percent(share: float | None) -> str:
    return percent(np.nan if share is None else share)


def held_out_tables(model: PhotoModel) -> list[TextTable]:
    figures = model.validation
    if not isinstance(model, SceneModel):
        rows = {f"right by {cue} alone": s for cue, s in figures["accuracy of each cue"].items()}
        rows["right by all cues, with equal priors"] = figures["accuracy"]
        rows |= {
            name: figures[name] for name in ("upright photos turned", "turned photos put right")
        }
        header = [f"Held out: {figures['photos']} photos at each rotation", "Share"]
        return [(header, [[name, percent(share)] for name, share in rows.items()])]
    tables = []
    for among, own in figures.items():
        ways = [way for way in _WAYS if way in own]
        columns = [[*own[way]["recall"], own[way]["accuracy"]] for way in ways]
        lines = zip([*model.legend.names, "(accuracy)"], *columns, strict=True)
        header = [f"Held-out recall, {among} ({own['photos']})", *map(str.capitalize, ways)]
        tables.append((header, [[name, *map(_percent, shares)] for name, *shares in lines]))
    return tables


def totals(answers: PhotoAnswers) -> dict[str, int]:
    """How many photos got each answer."""
    names = answers.classes
    if isinstance(answers, Rotations):
        names = ["upright", *(f"turn {degrees}°" for degrees in names[1:])]
    counts = {name: int(np.sum(answers.labels == k)) for k, name in enumerate(names)}
    others = {
        UNSURE: int(np.sum(answers.labels == ABSTAINED)),
        "(unreadable)": len(answers.findings.skipped),
    }
    return counts | {name: count for name, count in others.items() if count}
