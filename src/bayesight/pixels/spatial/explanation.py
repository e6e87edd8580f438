"""An ensemble in plain words."""

from bayesight.learning.methods import AUTO, METHODS
from bayesight.pixels.spatial.ensemble import Ensemble
from bayesight.pixels.spatial.options import TrainingOptions


def explain(ensemble: Ensemble, options: TrainingOptions, group: str) -> str:
    """`group` is what was held out."""
    method = options.method
    first, *others = sorted(ensemble.members, key=lambda member: -member.weight)
    subject = "a Bayes classifier" if method == AUTO else METHODS[method].title
    if others:
        kind = "Bayes classifiers" if method == AUTO else f"models, each {subject}"
        text = (
            f"An average of {1 + len(others)} {kind}, led by {first.name} ({first.weight:.0%}) "
            f"and {others[0].name} ({others[0].weight:.0%})."
        )
    else:
        text = f"{subject[0].upper()}{subject[1:]} on {first.name}."
    if options.dinov2 and not ensemble.embeddings:
        text += " DINOv2 earned no weight, and is left out."
    if method != AUTO:
        return text
    if first.accuracy is None:
        return f"{text} There are too few labels to validate on, so confidence is not calibrated."
    return f"{text} Confidence is calibrated on held-out {group}s."
