"""The one preparation of a scene, before anything is learned from it or mapped."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field

from bayesight.io.labels import Labels
from bayesight.io.scenes.scene import Image, Scene, as_scene
from bayesight.pixels.fill import Fill, find_fill
from bayesight.pixels.sampling.labelled import gather
from bayesight.pixels.sampling.survey import survey
from bayesight.types import Array


@dataclass(frozen=True, eq=False)
class PreparedScene:
    """A scene that has been looked over."""

    scene: Scene
    """With its fill as nodata, and with no pixel expected to have a band that is empty."""
    rows: Array = field(repr=False)
    """A few thousand pixels from all over it, with NaN in the gaps."""


def surveyed(scene: Scene) -> PreparedScene:
    """For a scene whose fill is settled."""
    seen = survey(scene)
    return PreparedScene(scene.excusing(seen.empty_bands), seen.rows)


def prepare_scene(image: Image, labels: Labels | None = None) -> PreparedScene:
    """Find a scene's undeclared fill and its empty bands, and take a sample of its pixels.

    Parameters
    ----------
    image
        A `Scene`, or anything that makes one.
    labels
        Opened on the scene's grid. They may show that a usual fill value is a measurement.
    """
    with contextlib.closing(scene := as_scene(image)):
        return surveyed(settled_fill(scene, labels).applied(scene))


def settled_fill(scene: Scene, labels: Labels | None, tile_size: int | None = None) -> Fill:
    """The labels are read for this only if the scene seems to have undeclared fill."""
    fill = Fill.given(scene)
    if labels is None or not len(labels.legend) or find_fill(scene) is None:
        return fill
    found = gather(scene, labels, tile_size)
    return fill.with_labels(scene, found.sample, found.census.usable) if found else fill
