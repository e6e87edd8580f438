"""What `auto` chose, in plain words."""

from collections.abc import Sequence

import numpy as np

from bayesight.features.planes.canvas import Filtered
from bayesight.learning.methods import METHODS
from bayesight.pixels.spatial.ensemble import Ensemble, Member

_PRIORS = ("nearly equal", "between equal and the training shares", "near the training shares")


def explain(
    ensemble: Ensemble,
    method: str,
    tried: Sequence[str],
    checked: str | None,
    share_power: float | None,
) -> str:
    """`tried` names every candidate, and `checked` is what was held out, if anything was.

    If priors were chosen for unequal classes, they are the training shares to `share_power`.
    """
    members = sorted(ensemble.members, key=lambda member: -member.weight)
    parts = "; ".join(_member(member, weighted=len(members) > 1) for member in members)
    if method != "auto":
        subject = METHODS[method].title
    elif len(members) > 1:
        subject = f"an average of {len(members)} heavy-tailed Bayes classifiers,"
    else:
        subject = "a heavy-tailed Bayes classifier"
    sentences = [f"{subject[0].upper()}{subject[1:]} on {parts}."]

    sources = {each.source for each in ensemble.features if isinstance(each, Filtered)}
    if ensemble.basis.spectrum[0] == "mnf" and "mnf" in sources and "bands" not in sources:
        bands = len(ensemble.basis.bands)
        sentences.append(f"The {bands} bands are reduced to their least noisy components.")
    if dropped := [name for name in tried if name not in {member.name for member in members}]:
        sentences.append(f"Tried and left out: {'; '.join(dropped)}.")
    if share_power is not None:
        place = np.searchsorted([0.25, 0.75], share_power)
        sentences.append(f"Priors are {_PRIORS[place]}.")
    if method == "auto":
        sentences.append(
            f"Confidence is calibrated on held-out {checked}s."
            if checked
            else "There are too few labels to validate on, so this is the simplest model, and its "
            "confidence is not calibrated."
        )
    return " ".join(sentences)


def _member(member: Member, weighted: bool) -> str:
    classes = map(member.likelihood.describe_class, range(member.likelihood.n_classes))
    most = max(len(own.get("components", ())) for own in classes) - 1  # one spans the others
    details = [f"{member.weight:.0%}"] * weighted + [f"up to {most} modes a class"] * (most > 1)
    return f"{member.name} ({', '.join(details)})" if details else member.name
