"""Lists of features as users write them."""

from collections.abc import Sequence

from bayesight.errors import InputError, listing

USUAL_FEATURES = "smooth,gradient,variance,texture"
PER_BAND = ("smooth", "gradient", "variance")
OF_BRIGHTNESS = ("texture", "ridge")
REDUCTIONS = ("pca", "mnf", "fisher")
RATIOS = ("ndvi", "ratio")
NAMES = ("bands", *PER_BAND, *OF_BRIGHTNESS, *REDUCTIONS, *RATIOS)

Request = tuple[tuple[str, str], ...]
"""Pairs of a feature's name and what follows its colon."""


def parse(features: str | Sequence[str], keywords: Sequence[str] = ()) -> Request:
    """Read "smooth:2,texture,ndvi", or a list of such words."""
    text = features if isinstance(features, str) else ",".join(features)
    words = [word.partition(":") for word in text.split(",") if word.strip()]
    request = tuple((name.strip().lower(), detail.strip()) for name, _, detail in words)
    for name, _ in request or [("", "")]:
        if name not in (*keywords, *NAMES):
            known = listing([*keywords, *NAMES], most=20)
            raise InputError(f"There is no feature {name!r}. Choose from {known}.")
    return request
