"""Context: how far a pixel's neighbours, up to the next edge, have a say in its class."""

from bayesight.errors import InputError

MOST_LEVELS = 4
USUAL_LEVEL = 2
"""For when no held-out region can choose."""
_COSTS = (3.0, 2.0, 1.0, 0.0, 1.5)
CONTEXTS = ("auto", "none", *map(str, range(1, MOST_LEVELS + 1)))

Context = str | int
""""auto", "none", or a level from 1 to 4."""


def stated_level(context: Context) -> int | None:
    """None for "auto"."""
    word = str(context).strip().lower()
    if word not in (*CONTEXTS, "0"):
        raise InputError(f"Unknown context {context!r}. Use auto, none, or 1 to {MOST_LEVELS}.")
    return None if word == "auto" else 0 if word == "none" else int(word)


def level_cost(level: int, headroom: float) -> float:
    """The evidence, in nats, that a level needs.

    Some context nearly always helps. But labels are mostly drawn well inside their regions, where
    more always looks better, so reach must be earned: the more so, the less there is to gain.
    """
    return _COSTS[level] + 2 * (1 - headroom) * (level > USUAL_LEVEL)


def in_words(level: int) -> str:
    if not level:
        return "Context is off."
    # A level's steps add up to a standard deviation of a little under 2**level.
    return f"Context reaches about {2**level} px, and stops at edges."
