"""How sure a taught finder's count is."""

from bayesight.errors import kept_warnings, warn
from bayesight.evaluate.counts import count_interval
from bayesight.objects.finding.field import FieldOfView
from bayesight.objects.finding.tiles import search_tiles
from bayesight.objects.finding.untaught import untaught_search
from bayesight.types import Array

# Some objects never become candidates, or pass for one: for each object, this many if the judge is
# sure of it, and so many more as far as it is not.
_UNSEEN, _UNSEEN_IN_DOUBT = 0.05, 0.5


def taught_interval(
    field: FieldOfView, chances: Array, wanted: Array, allowed: Array
) -> tuple[int, int]:
    """Of the `allowed` candidates, of which those `wanted` are counted.

    A finder that believes little cannot tell an empty picture from one unlike its examples. Then
    whatever stands out with no examples may be an object too.
    """
    own, believes = chances[allowed], chances @ chances > chances.sum() / 2
    unseen = own @ (_UNSEEN + _UNSEEN_IN_DOUBT * (1 - own))
    if not believes and (strangers := _standing_out(field) - wanted.sum()) > 1:  # one is a dish
        unseen += strangers
        warn(
            "What stands out in the picture is unlike the finder's examples, so the count may be "
            "far too low. If those are objects, teach it with such a picture too."
        )
    return count_interval(own, int(wanted[allowed].sum()), unseen)


def _standing_out(field: FieldOfView) -> int:
    with kept_warnings():
        search = untaught_search(field, "auto", split=True, sieve=True)
    return int(search.wanted(search_tiles(search, field)[1]).sum())
