"""A finished map against reference labels: accuracy and areas."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesight.errors import InputError, MismatchError, listing, warn
from bayesight.evaluate.areas import AdjustedAreas, adjust_areas
from bayesight.evaluate.confusion import UNANSWERED, Confusion
from bayesight.io.labels import CONTESTED, Labels, LabelSource, open_labels
from bayesight.io.labels.raster import RasterLabels
from bayesight.io.maps.legends import stored_legend
from bayesight.io.raster.gdal import bounded_cache
from bayesight.io.raster.geodesy import pixel_areas
from bayesight.io.raster.opening import open_raster
from bayesight.legend import Legend, name_key
from bayesight.run import Progress, job, silent, tracked
from bayesight.types import Array, PathLike

SAMPLE_DESIGNS = ("random", "stratified")
_STRIP_PIXELS = 2**21


@dataclass(frozen=True, eq=False)
class Assessment:
    legend: Legend
    """The classes of the map and of the reference together."""
    confusion: Confusion
    pixels: Array
    """Each class's pixels on the map."""
    areas: Array | None
    """Each class's square metres on the map; None if the map is not placed on the Earth."""
    adjusted: AdjustedAreas | None
    """In square metres, or in pixels where `areas` is None."""

    def describe(self) -> dict[str, Any]:
        def by_class(values: Array) -> dict[str, Any]:
            return dict(zip(self.legend.names, values.tolist(), strict=True))

        confusion = self.confusion
        result: dict[str, Any] = confusion.describe() | {
            "ids": self.legend.ids,
            "reference_pixels": confusion.counts.sum(),
            "correct_pixels": np.trace(confusion.matrix),
            "unmapped": by_class(confusion.unanswered),
            "mapped_pixels": by_class(self.pixels),
            "area_m2": None if self.areas is None else by_class(self.areas),
        }
        if self.adjusted:
            result["adjusted"] = {"area_unit": "pixels" if self.areas is None else "m2"}
            for name, estimate in vars(self.adjusted).items():
                for key, values in ((name, estimate.value), (f"{name}_margin95", estimate.margin)):
                    result["adjusted"][key] = by_class(values) if np.ndim(values) else float(values)
        return result


@job
def assess(
    class_map: PathLike | Array,
    truth: LabelSource,
    *,
    field: str | None = None,
    layer: str | None = None,
    sample: str | None = None,
    progress: Progress = silent,
) -> Assessment:
    """Compare a map with labels that played no part in making it.

    Give `sample` ("random", or "stratified" by map class) only if the reference pixels were drawn
    that way; it adds error-adjusted areas and accuracies with their intervals.
    """
    if sample not in (None, *SAMPLE_DESIGNS):
        raise InputError(f"Unknown sample design {sample!r}. Use random or stratified.")
    raster = open_raster(class_map)
    if len(raster.bands) not in (1, 3):
        raise InputError(f"{raster.name} has {len(raster.bands)} bands, so is no map of classes.")
    grid = raster.grid
    reference = open_labels(truth, grid, field, layer)
    # A map that covers its whole scene never uses its nodata value.
    declared = raster.bands[0].nodata is not None
    mapped = RasterLabels(class_map, grid, zero_is_class=declared or 0 in reference.legend.ids)
    legend, truth_classes = _joint_legend(mapped.legend, *stored_legend(raster), reference)
    map_classes = np.append(np.searchsorted(legend.ids, mapped.legend.ids), UNANSWERED)

    n_classes, nothing = len(legend), np.empty(0, int)
    confusion, contested = Confusion.of(legend.names, nothing, nothing), 0
    shapes = set[int]()
    pixels, areas = np.zeros(n_classes, np.int64), np.zeros(n_classes)
    windows = grid.window.split(max(_STRIP_PIXELS // grid.width, 1), grid.width)
    with bounded_cache():
        for window in tracked(windows, "Evaluating", len(windows)):
            tile, marks = mapped.read(window), reference.read(window)
            answers = map_classes[tile.classes] if tile else np.full(window.shape, UNANSWERED)
            classified, ground = answers >= 0, pixel_areas(grid, window)
            pixels += np.bincount(answers[classified], minlength=n_classes)
            weights = np.nan if ground is None else ground[classified]
            areas += (
                weights if ground is None else np.bincount(answers[classified], weights, n_classes)
            )
            if marks:
                known = marks.classes >= 0
                confusion += Confusion.of(
                    legend.names, truth_classes[marks.classes[known]], answers[known]
                )
                if marks.shapes is not None:
                    shapes.update(np.unique(marks.shapes[known]).tolist())
                contested += int(np.sum(marks.classes == CONTESTED))
    for reader in (raster, mapped, reference):
        reader.close()

    _check(confusion, mapped, reference, contested)
    if reference.feature_numbers is not None:
        _check_features(reference, reference.feature_numbers, shapes, confusion if sample else None)
    on_earth = bool(np.isfinite(areas).all())
    adjusted = adjust_areas(confusion, areas if on_earth else pixels * 1.0) if sample else None
    return Assessment(legend, confusion, pixels, areas if on_earth else None, adjusted)


def _joint_legend(
    mapped: Legend, names: dict[int, str], colours: dict[int, str], reference: Labels
) -> tuple[Legend, Array]:
    """All the classes, and the index among them of each reference class.

    The reference is paired by name where the map has its names, and otherwise by id.
    """
    theirs = reference.legend
    own = dict(zip(mapped.ids, mapped.names, strict=True))  # told apart, if the file repeats one
    known = {name_key(name): i for i, name in (names | own).items() if name != str(i)}
    by_colour = {colour: i for i, colour in colours.items()}
    found = [known.get(name_key(name), by_colour.get(name)) for name in theirs.names]
    if any(i is not None for i in found):
        if reference.numbered:  # a class that has only its id
            free = (
                i if name == str(i) and i not in found else None
                for i, name in zip(theirs.ids, theirs.names, strict=True)
            )
            found = [bare if i is None else i for i, bare in zip(found, free, strict=True)]
        if strangers := [name for name, i in zip(theirs.names, found, strict=True) if i is None]:
            warn(
                f"The map has no class named {listing(strangers)}, so those pixels count as wrong."
            )
        spare = iter(range(max([*mapped.ids, *names, *theirs.ids * reference.numbered]) + 1, 2**62))
        ids = [next(spare) if i is None else i for i in found]
    elif reference.numbered:
        ids = list(theirs.ids)
    else:
        raise MismatchError(
            "The reference names its classes, and the map has none of those names. "
            "Use a reference that holds the map's ids.\n"
            f"  the map: {listing(mapped.names)}\n  the reference: {listing(theirs.names)}"
        )
    named = dict(zip(ids, theirs.names, strict=True)) | {
        i: (names | own)[i] for i in known.values()
    }
    legend = Legend.of_ids([*mapped.ids, *ids], named, colours)
    return legend, np.searchsorted(legend.ids, ids)


def _check_features(
    reference: Labels, numbers: Array, counted: set[int], sample: Confusion | None
) -> None:
    if lost := np.setdiff1d(numbers, numbers[sorted(counted)]).tolist():
        warn(
            f"{len(lost)} of the features in {reference.name} lie off the map or cover no pixel's "
            f"centre of their own, and were left out (counting from 1: {listing(lost)})."
        )
    if sample is not None and sample.counts.sum() > len(counted):
        warn(
            f"The intervals take the {sample.counts.sum():,} reference pixels as drawn one by one, "
            f"but they come from {len(counted):,} shapes. The true intervals are wider."
        )


def _check(confusion: Confusion, mapped: Labels, reference: Labels, contested: int) -> None:
    if not confusion.counts.any():
        raise InputError(f"{reference.name} has no labelled pixel on the map.")
    if contested:
        warn(f"{contested:,} reference pixels are claimed by several classes and were left out.")
    if (
        0 in mapped.legend.ids
        and 0 not in reference.legend.ids
        and reference.numbered
        and isinstance(reference, RasterLabels)
    ):
        warn(
            f"0 is a class of the map, but in {reference.name} it means unlabelled, so that class "
            "is not checked. If it is a class there too, number the classes from 1."
        )
    if len(confusion.names) == len(mapped.legend) + len(reference.legend):
        warn(
            f"The map's classes ({listing(mapped.legend.ids)}) and the reference's "
            f"({listing(reference.legend.ids)}) have no id in common."
        )
