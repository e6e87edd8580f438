"""The report on a pixel model and its map."""

from functools import partial

import numpy as np
from scipy.ndimage import grey_dilation

from bayesight.errors import InputError, listing
from bayesight.evaluate.confusion import percent
from bayesight.features.planes.recipe import plane_names
from bayesight.learning.domain import ATYPICAL
from bayesight.models import jeffries_matusita
from bayesight.models.gaussian import leading_components
from bayesight.pixels import MapSummary, PixelModel
from bayesight.pixels.mapping.preview import Preview
from bayesight.pixels.model import TrainingPixels
from bayesight.pixels.overview import accuracy_text, class_table, nodata_text
from bayesight.report.figures.gaussians import ClassView, histograms_figure, scatter_figure
from bayesight.report.figures.maps import class_picture, highlighted, marked_figure, share_picture
from bayesight.report.figures.matrices import confusion_figure, separability_figure
from bayesight.report.page import Illustration, Page, Section, plot_style
from bayesight.types import Array

_HALF_PAGE = 420
_ATYPICAL_COLOUR = np.array([214, 39, 120, 255])
# Below this Jeffries-Matusita distance, two classes are commonly called poorly separable.
_WELL_SEPARATED = 1.7
_MOST_SEPARATING = 6
_OFTEN = 0.1


def pixel_report(model: PixelModel, summary: MapSummary) -> Page:
    """The page for a map made by `classify(..., preview=True)`."""
    if summary.preview is None:
        raise InputError("A report needs the pictures that classify(..., preview=True) keeps.")
    model, (height, width) = model.with_priors(summary.priors), summary.grid.shape
    subtitle = f"{width:,} x {height:,} pixels, {len(model.legend)} classes"
    page = Page("Pixel classification", subtitle)
    with plot_style():
        picture = summary.preview.picture()
        _map(page.section("Map"), model, summary, summary.preview, picture)
        _confidence(page.section("How sure it is"), summary.preview, picture)
        _accuracy(page.section("Held-out accuracy"), model)
        why = page.section("Why")
        _method(why, model)
        _classes(why, model, summary)
        _separability(page.section("Separability"), model)
        if model.evidence:
            _labels(page.section("Labels"), model, model.evidence, summary.preview, picture)
    return page


def _map(
    section: Section, model: PixelModel, summary: MapSummary, preview: Preview, picture: Array
) -> None:
    facts = {"pixels mapped": f"{summary.tally[:-2].sum():,}"}
    if model.validation:
        facts["held-out accuracy"] = percent(model.validation.confusion.accuracy)
    confidence = preview.layers["confidence"]
    if not np.isnan(confidence).all():
        facts["mean confidence"] = percent(float(np.nanmean(confidence)))
    section.facts(facts)
    for note in [*model.notes, *([summary.light.note] if summary.light else [])]:
        section.warning(note)
    scale = f" (one pixel in {preview.step} each way)" if preview.step > 1 else ""
    shown = f"The image: {listing(preview.band_names)}{scale}"
    classes = class_picture(preview.layers["classes"], model.legend)
    section.pictures([Illustration(picture, shown), Illustration(classes, "The map")], _HALF_PAGE)
    section.legend(model.legend)
    section.table(*class_table(model, summary))
    section.text(nodata_text(summary))


def _confidence(section: Section, preview: Preview, picture: Array) -> None:
    atypical = preview.layers["atypical"]
    share = atypical.sum() / max(np.count_nonzero(picture[..., 3]), 1)
    confidence = Illustration(
        share_picture(preview.layers["confidence"]),
        "Confidence: the chance that the mapped class is right, from 0 (dark purple) through 0.5 "
        "(teal) to 1 (yellow).",
    )
    misfits = Illustration(
        highlighted(picture, atypical, _ATYPICAL_COLOUR),
        f"In pink, the {share:.1%} of pixels that fit no class (typicality below {ATYPICAL}). "
        "They get the nearest class, perhaps with confidence; large patches want labels.",
    )
    section.pictures([confidence, misfits], _HALF_PAGE)


def _accuracy(section: Section, model: PixelModel) -> None:
    section.text(accuracy_text(model))
    if model.validation:
        section.figure(
            partial(confusion_figure, model.validation.confusion),
            "Labelled pixels by class and answer. This describes the labelled regions; the "
            "accuracy of the whole map needs a random sample (bayesight map sample).",
        )


def _method(section: Section, model: PixelModel) -> None:
    section.text(model.explanation)
    if not (ensemble := model.ensemble):
        return
    members = sorted(ensemble.members, key=lambda member: -member.weight)
    section.table(
        ["Classifier", "Weight", "Held-out accuracy alone", "Features"],
        (
            [m.name, percent(m.weight), percent(m.accuracy or np.nan), m.likelihood.n_features]
            for m in members
        ),
    )
    details = section.details("The features of each classifier")
    for member in members:
        names = plane_names(member.features, ensemble.basis, model.band_names)
        details.text(f"{member.name}: {listing(names, most=40)}.")
    section.text(
        "The plots below show each class as one Gaussian on a pixel's own bands. That is the "
        "starting point: the map also uses the features and the context named above."
    )


def _classes(section: Section, model: PixelModel, summary: MapSummary) -> None:
    evidence, nothing = model.evidence, (np.empty((0, len(model.bands))), np.empty(0, int))
    samples = (evidence.rows, evidence.labels) if evidence else nothing
    view = ClassView(model.classes, summary.priors, model.legend, model.band_names, *samples)
    section.legend(model.legend)
    section.figure(
        partial(histograms_figure, view, view.telling_features()),
        "The most telling bands: each class's fitted Gaussian curve"
        + (", over the histogram of its training pixels." if evidence else "."),
    )
    if pairs := view.telling_pairs():
        section.figure(
            partial(scatter_figure, view, pairs),
            "The most telling pairs of bands. An ellipse holds 95% of a Gaussian and lies along "
            "the eigenvectors of its covariance. The boundaries are those that these two bands "
            "would give alone.",
        )


def _separability(section: Section, model: PixelModel) -> None:
    classes, names = model.classes, model.legend.names
    many = classes.used.sum() > 2 * _MOST_SEPARATING
    separability = jeffries_matusita(
        leading_components(classes, _MOST_SEPARATING) if many else classes
    )
    pairs = sorted(zip(*np.triu_indices(len(names), 1), strict=True), key=separability.__getitem__)
    confused = np.zeros(separability.shape, bool)
    if model.validation:
        counts = model.validation.confusion.counts
        confused = counts[:, : len(names)] > _OFTEN * counts.sum(axis=1, keepdims=True)
    found = {
        f"Hard to tell apart by a pixel's own bands (below {_WELL_SEPARATED})": (
            separability < _WELL_SEPARATED
        ),
        f"Confused in over {_OFTEN:.0%} of a class's held-out pixels": confused | confused.T,
    }
    sentences = [
        f"{title}: {listing(close, most=6)}."
        for title, chosen in found.items()
        if (close := [f"{names[a]} / {names[b]}" for a, b in pairs if chosen[a, b]])
    ]
    section.text(
        " ".join(sentences) or "Every pair of classes is well separated by a pixel's own bands."
    )
    section.figure(
        partial(separability_figure, separability, names),
        "Jeffries-Matusita distance, from 0 (the same) to 2 (never confused)."
        + f" It is taken on the {_MOST_SEPARATING} leading principal components: on all the bands, "
        "any two samples would seem apart." * bool(many),
    )


def _labels(
    section: Section, model: PixelModel, evidence: TrainingPixels, preview: Preview, picture: Array
) -> None:
    painted = np.zeros(picture.shape[:2], np.int64) + min(model.legend.ids) - 1
    painted[*(evidence.places // preview.step).T] = np.array(model.legend.ids)[evidence.labels]
    if len(evidence.labels) < painted.size / 500:  # lone points would not show
        painted = grey_dilation(painted, size=1 + 2 * (max(painted.shape) // 200))
    colours = class_picture(painted, model.legend)
    shown = highlighted(picture, colours[..., 3] > 0, colours)
    suspects = evidence.suspects
    section.figure(
        marked_figure(shown, [(s.column / preview.step, s.row / preview.step) for s in suspects]),
        "The training pixels, or a sample of them.",
    )
    if not suspects:
        section.text("No training region looks mislabelled." if model.validation else "")
        return
    section.text(
        "A model of the other regions takes these for another class. Each is either mislabelled "
        "or a variety of its class that wants more examples."
    )
    place = [*["Image"] * bool(suspects[0].within), "Row", "Column"]
    section.table(
        ["Mark", "Labelled", "Looks like", "Posterior", "Pixels", *place, "Feature"],
        (
            [
                n,
                s.labelled,
                s.looks_like,
                percent(s.posterior),
                s.pixels,
                *(s.within or (s.row, s.column)),
                s.feature or "",
            ]
            for n, s in enumerate(suspects, start=1)
        ),
    )
