"""A finished map against reference labels: accuracy and areas."""

from __future__ import annotations

import contextlib
import itertools
from dataclasses import asdict, dataclass
from dataclasses import field as dataclass_field
from typing import Any

import numpy as np

from bayesight.errors import InputError, MismatchError, listing, warn
from bayesight.evaluate.areas import AdjustedAreas, adjust_areas
from bayesight.evaluate.confusion import UNANSWERED, Confusion
from bayesight.io.labels import CONTESTED, Labels, LabelSource, open_labels
from bayesight.io.labels.classmap import ClassAreas, ClassMap, windows_of
from bayesight.io.labels.stated import cure
from bayesight.io.raster.grid import Grid
from bayesight.io.raster.opening import open_raster
from bayesight.legend import Legend, find_names, folded
from bayesight.run import Progress, job, silent, tracked
from bayesight.types import Array, PathLike

SAMPLE_DESIGNS = ("random", "stratified")


@dataclass(frozen=True)
class LeftOut:
    """The part of a reference that was not compared with the map."""

    share: float = 0.0
    unit: str = "features"
    """What the share is of: the features of a file of shapes, or else pixels."""
    reasons: dict[str, float] = dataclass_field(default_factory=dict)
    """The share for each reason."""

    def __str__(self) -> str:
        reasons = ", ".join(f"{share:.1%} {reason}" for reason, share in self.reasons.items())
        text = f"Left out: {self.share:.1%} of the reference's {self.unit}"
        return f"{text} ({reasons})." if reasons else f"{text}."


@dataclass(frozen=True, eq=False)
class Assessment:
    """A map's accuracy, and the areas of its classes."""

    legend: Legend
    """The classes of the map and of the reference together."""
    confusion: Confusion
    pixels: Array
    """Each class's pixels on the map."""
    areas: Array | None
    """Each class's square metres on the map; None if the map is not placed on the Earth."""
    adjusted: AdjustedAreas | None
    """In square metres, or in pixels where `areas` is None."""
    left_out: LeftOut = dataclass_field(default_factory=LeftOut)

    def describe(self) -> dict[str, Any]:
        def by_class(values: Array) -> dict[str, Any]:
            return dict(zip(self.legend.names, values.tolist(), strict=True))

        confusion = self.confusion
        result: dict[str, Any] = confusion.describe() | {
            "ids": self.legend.ids,
            "reference_pixels": confusion.counts.sum(),
            "correct_pixels": np.trace(confusion.matrix),
            "left_out": asdict(self.left_out),
            "unmapped": by_class(confusion.unanswered),
            "mapped_pixels": by_class(self.pixels),
            "area_m2": None if self.areas is None else by_class(self.areas),
        }
        if self.adjusted:
            result["adjusted"] = {"area_unit": "pixels" if self.areas is None else "m2"}
            for name, estimate in vars(self.adjusted).items():
                plain = by_class if np.ndim(estimate.value) else lambda values: values.tolist()
                result["adjusted"] |= {
                    name: plain(estimate.value),
                    f"{name}_margin95": plain(estimate.margin),
                    f"{name}_interval95": plain(estimate.interval),
                }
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

    Parameters
    ----------
    class_map
        The map, as a file or an array of class ids.
    truth
        The reference, in any form that labels take.
    field
        The field of polygons or points that holds the class.
    layer
        The layer, if the file has several.
    sample
        "random", or "stratified" by map class, if the reference pixels were drawn that way. It adds
        error-adjusted areas and accuracies with their intervals.
    """
    if sample not in (None, *SAMPLE_DESIGNS):
        raise InputError(f"Unknown sample design {sample!r}. Use random or stratified.")
    with contextlib.closing(open_raster(class_map)) as raster:
        grid, name = raster.grid, raster.name
    reference = open_labels(truth, grid, field, layer, name)
    # An array cannot declare its nodata, and those that `predict` gives have 0.
    bare = isinstance(class_map, np.ndarray) and 0 not in reference.legend.ids
    mapped = ClassMap(class_map, zero_is_nodata=bare or reference.zero_is_blank)
    legend, truth_classes = _joint_legend(mapped, reference)
    map_classes = np.append(np.searchsorted(legend.ids, mapped.legend.ids), UNANSWERED)

    nothing, windows = np.empty(0, int), windows_of(grid)
    confusion, contested = Confusion.of(legend.names, nothing, nothing), 0
    covers, answered = list[ClassAreas](), dict[int, int]()
    with contextlib.closing(mapped), contextlib.closing(reference):
        for window in tracked(windows, "Evaluating", len(windows)):
            answers = map_classes[mapped.read(window)]
            covers.append(ClassAreas.of(answers, len(legend), grid, window))
            if marks := reference.read(window):
                known = marks.classes >= 0
                true, given = truth_classes[marks.classes[known]], answers[known]
                confusion += Confusion.of(legend.names, true, given)
                contested += int(np.sum(marks.classes == CONTESTED))
                if marks.shapes is not None:
                    shapes, first = np.unique(marks.shapes[known], return_index=True)
                    answered |= zip(shapes.tolist(), given[first].tolist(), strict=True)

    cover = ClassAreas.total(covers)
    if reference.zero_in_doubt:
        _check_zero(mapped, reference, confusion, cover)
    _check(confusion, mapped, reference, contested)
    if reference.feature_numbers is None:
        left_out = _pixels_left_out(reference, confusion, contested, grid)
    else:
        left_out = _features_left_out(reference, reference.feature_numbers, list(answered))
        if sample:
            _check_sample(reference, confusion, answered, legend)
    adjusted = adjust_areas(confusion, cover.sizes) if sample else None
    return Assessment(legend, confusion, cover.pixels, cover.areas, adjusted, left_out)


def _joint_legend(mapped: ClassMap, reference: Labels) -> tuple[Legend, Array]:
    """All the classes, and the index among them of each reference class.

    The reference is paired by name or paint where the map has those, and otherwise by id.
    """
    ours, theirs = mapped.legend, reference.legend
    by_name = find_names(theirs.names, ours.names, folded)
    by_other = dict(zip([*ours.colours, *map(str, ours.ids)], ours.ids * 2, strict=True))
    found = [ours.ids[by_name[n]] if by_name[n] >= 0 else by_other.get(n) for n in theirs.names]
    bare = [name == str(i) for i, name in zip(theirs.ids, theirs.names, strict=True)]
    if reference.numbered and all(
        is_bare or i is None for i, is_bare in zip(found, bare, strict=True)
    ):
        ids = list(theirs.ids)
    elif all(i is None for i in found):
        raise MismatchError(
            "The reference names its classes, and the map has none of those names. "
            "Use a reference that holds the map's ids.\n"
            f"  the map: {listing(ours.names)}\n  the reference: {listing(theirs.names)}"
        )
    else:
        if strangers := [name for name, i in zip(theirs.names, found, strict=True) if i is None]:
            warn(f"The map has no class named {listing(strangers)}, so those count as wrong.")
        spare = itertools.count(max(ours.ids + theirs.ids * reference.numbered) + 1)
        ids = [next(spare) if i is None else i for i in found]
    named = {i: name for i, name in zip(ours.ids, ours.names, strict=True) if name != str(i)}
    names = dict(zip(ids, theirs.names, strict=True)) | named
    legend = Legend.of_ids([*ours.ids, *ids], names, dict(zip(ours.ids, ours.colours, strict=True)))
    return legend, np.searchsorted(legend.ids, ids)


def _left_out(unit: str, reasons: dict[str, float]) -> LeftOut:
    return LeftOut(sum(reasons.values()), unit, {k: share for k, share in reasons.items() if share})


def _overlap(reference: Labels, grid: Grid) -> tuple[float, int]:
    """The share of the reference that lies on the map, and the map's pixels under it."""
    own, pixels = reference.own_grid, grid.height * grid.width
    if own and own.georeferenced and grid.georeferenced:
        return own.share_covered_by(grid), round(pixels * grid.share_covered_by(own))
    return 1, pixels


def _pixels_left_out(
    reference: Labels, confusion: Confusion, contested: int, grid: Grid
) -> LeftOut:
    on_map, reached = _overlap(reference, grid)
    covered = max(reached, confusion.counts.sum() + contested)
    reasons = {
        "unlabelled": on_map * float(covered - confusion.counts.sum() - contested) / covered,
        "claimed by several classes": on_map * contested / covered,
        "off the map": round(1 - on_map, 6),
    }
    return _left_out("pixels", reasons)


def _features_left_out(reference: Labels, numbers: Array, counted: list[int]) -> LeftOut:
    if lost := np.setdiff1d(numbers, numbers[counted]).tolist():
        warn(
            f"{len(lost)} of the features in {reference.name} lie off the map or cover no pixel's "
            f"centre of their own, and were left out (counting from 1: {listing(lost)})."
        )
    total = len(np.unique(numbers)) + reference.blank_features
    reasons = {"with no class": reference.blank_features, "on no pixel of their own": len(lost)}
    return _left_out("features", {reason: count / total for reason, count in reasons.items()})


def _check_sample(
    reference: Labels, sample: Confusion, answered: dict[int, int], legend: Legend
) -> None:
    if sample.counts.sum() > len(answered):
        warn(
            f"The intervals take the {sample.counts.sum():,} reference pixels as drawn one by one, "
            f"but they come from {len(answered):,} shapes. The true intervals are wider."
        )
    elif reference.strata is not None:
        ids = [*map(str, legend.ids), ""]
        pairs = {(reference.strata[shape], ids[k]) for shape, k in answered.items()}
        if len(pairs) > len({mapped for _, mapped in pairs}):
            raise MismatchError(
                f"The strata of {reference.name} are not the classes of this map, so the areas "
                "would be biased. Evaluate the map that the sample was drawn from."
            )


def _check_zero(
    mapped: ClassMap, reference: Labels, confusion: Confusion, cover: ClassAreas
) -> None:
    """Ask if the map's 0 lies on the reference's, unless that is the blank round a few labels."""
    grid, labelled = mapped.grid, confusion.counts.sum()
    blank = _overlap(reference, grid)[1] - labelled
    shared = grid.height * grid.width - cover.pixels.sum() - confusion.unanswered.sum()
    alike = mapped.zero_in_doubt and shared > 0 and blank < max(labelled, 2 * shared)
    if alike or 0 in mapped.present:
        raise InputError(
            f"The map holds 0, and in {reference.name} that may be a class or may mean unlabelled. "
            f"Use {cure('unlabelled', 'none')} if it is a class, or {cure('unlabelled', 0)}."
        )


def _check(confusion: Confusion, mapped: ClassMap, reference: Labels, contested: int) -> None:
    if not confusion.counts.any():
        raise InputError(f"{reference.name} has no labelled pixel on the map.")
    if contested:
        warn(f"{contested:,} reference pixels are claimed by several classes and were left out.")
    if len(confusion.names) == len(mapped.legend) + len(reference.legend):
        warn(
            f"The map's classes ({listing(mapped.legend.ids)}) and the reference's "
            f"({listing(reference.legend.ids)}) have no id in common."
        )
