"""A scene's bands as a model knows them: in its order, in its units, and on its dates."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from bayesight.errors import MismatchError
from bayesight.io.scenes import dates
from bayesight.io.scenes.bands import Band, match
from bayesight.io.scenes.sources import BandSource


def matched(
    wanted: Sequence[Band], offered: Sequence[BandSource], source_count: int, force: bool
) -> list[BandSource]:
    if all(band.raw for band in wanted) and any(s.stored.scaled_by_product for s in offered):
        logging.getLogger("bayesight").info(
            "The model learned from numbers as they are stored, so the product's scale and offset "
            "are not applied. Train it on a product to have them applied."
        )
    if dates.is_series(wanted) and any(source.band.date for source in offered):
        try:
            return _by_date(wanted, offered, force)
        except MismatchError:
            if not force:
                raise
    if len(measured := [source for source in offered if not source.quality]) == source_count:
        offered = measured
    bands = [source.band for source in offered]
    if (
        dates.is_series(bands)
        and all(b.date for b in wanted)
        and not dates.is_series(wanted)
        and len(bands) > source_count
    ):
        raise MismatchError(
            "The image has several dates, and the model learned from one. Map each by itself, or "
            "train on the series."
        )
    indices = match(wanted, bands, source_count, force)
    return [_in_units_of(band, offered[i]) for band, i in zip(wanted, indices, strict=True)]


def _in_units_of(band: Band, source: BandSource) -> BandSource:
    """A model of stored numbers gets those, and not a product's reflectance."""
    if not (band.raw and source.stored.scaled_by_product):
        return source
    stored = replace(source.stored, scale=1.0, offset=0.0, scaled_by_product=False)
    return replace(source, stored=stored, band=replace(source.band, raw=True))


def _by_date(
    wanted: Sequence[Band], offered: Sequence[BandSource], force: bool
) -> list[BandSource]:
    timed, theirs = [b for b in wanted if b.date], [s for s in offered if s.band.date]
    found: dict[Band, BandSource] = {}
    units = {
        (s, raw): _in_units_of(Band(0, "", raw=raw), s) for s in theirs for raw in (True, False)
    }
    for band, own in zip(timed, dates.witnesses(timed, [s.band for s in theirs]), strict=True):
        seen = tuple((witness, units[theirs[witness.band], band.raw]) for witness in own)
        if len(seen) == 1 and seen[0][0].alone:
            found[band] = replace(
                only := seen[0][1], band=replace(band, position=only.band.position)
            )
        else:
            useful = seen if len(seen) > 1 else ()
            made = replace(band, position=0)  # it is in no file
            found[band] = replace(seen[0][1] if seen else theirs[0], band=made, instead=useful)
    # Layers without a date, such as elevation, are matched among themselves.
    if timeless := [band for band in wanted if not band.date]:
        others = [source for source in offered if not source.band.date]
        numbered = [
            [replace(band, position=n) for n, band in enumerate(bands, start=1)]
            for bands in (timeless, [source.band for source in others])
        ]
        indices = match(numbered[0], numbered[1], len(timeless), force)
        found |= {b: _in_units_of(b, others[i]) for b, i in zip(timeless, indices, strict=True)}
    return [found[band] for band in wanted]
