"""Reports on photos. Thumbnails are encoded afresh, and captions name no folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ImageOps

from bayesight.errors import SkipReason, listing
from bayesight.io.formats.header import PictureError
from bayesight.models.decision import ABSTAINED
from bayesight.photos import Photo, Rotations, SceneModel, Training
from bayesight.photos.answers import PhotoAnswers
from bayesight.photos.cues.metadata import LEAST_DIVERGENCE, LEAST_PHOTOS
from bayesight.photos.model import PhotoModel
from bayesight.photos.overview import held_out_tables, totals
from bayesight.report.figures.photos import content_figure, metadata_figure, network_figure
from bayesight.report.page import Illustration, Page, Section, plot_style
from bayesight.types import Array

_SHEET_PHOTOS = 25
_MOST_REASONS = 4
_TILE = (240, 180)


def training_report(training: Training[Any]) -> Page:
    model, shares = training.model, training.probabilities
    page = Page(f"{model.KIND.capitalize()} model", f"Learned from {len(training.files):,} photos")
    _add_recall(page, model, training.skipped)
    own = shares[np.arange(len(shares)), training.labels]

    def caption(photo: int) -> str:
        label = model.legend.names[training.labels[photo]]
        return f"{label if isinstance(model, SceneModel) else 'upright'}: {own[photo]:.0%}"

    sheet = page.section("Least certain")
    sheet.text(
        "The training photos whose own label was least probable when they were held out. "
        "Photos in the wrong folder, or not upright, tend to show here."
    )
    _add_sheet(sheet, training.files, np.argsort(own), caption)
    _add_model(page, model)
    return page


def answers_report(answers: PhotoAnswers) -> Page:
    model, turning = answers.findings.model, isinstance(answers, Rotations)
    page = Page("Photo orientation" if turning else "Photo tags", f"{len(answers.files):,} photos")
    summary = page.section("Answers")
    summary.facts({name: f"{count:,}" for name, count in totals(answers).items()})
    summary.skipped(answers.findings.skipped)

    def caption(photo: int) -> str:
        label, confidence = answers.labels[photo], answers.confidence[photo]
        answer = answers.classes[answers.explained[photo]]
        if turning:
            answer = "upright" if answer == "0" else f"turn {answer}°"
        doubt = "unsure; " if label == ABSTAINED else ""
        return "\n".join(
            [f"{doubt}{answer}: {confidence:.0%}", *answers.reasons(photo)[:_MOST_REASONS]]
        )

    order = np.argsort(answers.confidence)
    if isinstance(answers, Rotations) and answers.degrees.any():
        sheet = page.section("Turns")
        sheet.text("Each photo as it looks after its turn, the least certain first.")
        _add_sheet(
            sheet, answers.files, order[answers.degrees[order] > 0], caption, answers.degrees
        )
        order = order[answers.degrees[order] == 0]
    if len(order):
        sheet = page.section("Least certain")
        sheet.text(
            "Below each answer is how far each cue moved it, in bits: +1 doubles the odds on the "
            "answer, and -1 halves them."
        )
        _add_sheet(sheet, answers.files, order, caption)
    _add_recall(page, model, {})
    _add_model(page, model)
    return page


def _add_recall(page: Page, model: PhotoModel, skipped: dict[Path, SkipReason]) -> None:
    section = page.section("How well the model does")
    section.skipped(skipped)
    section.text(
        "On its own training photos, each judged by classifiers that saw neither it nor the files "
        "next to it. Expect less on photos from another source."
    )
    for table in held_out_tables(model):
        section.table(*table)


def _add_model(page: Page, model: PhotoModel) -> None:
    network, cues = page.section("The network"), page.section("The cues")
    priors = zip(model.legend.names, model.priors, strict=True)
    network.text(
        f"Priors: {listing((f'{name} = {share:.0%}' for name, share in priors), most=30)}."
    )
    if isinstance(model, SceneModel):
        cues.legend(model.legend)
    with plot_style():
        network.figure(
            network_figure(model),
            "Blue cues come from the pixels and yellow ones from EXIF. An arrow runs to a cue "
            "from each thing that it depends on. A cue that a photo lacks is summed out.",
        )
        if recorded := [ranked for ranked in model.ranking if ranked.photos]:
            cues.figure(
                metadata_figure(recorded, model.legend),
                "EXIF cues, ranked by the Kullback-Leibler divergence between their classes. A cue "
                f"is used from {LEAST_DIVERGENCE} bits, if {LEAST_PHOTOS} photos record it: "
                + listing(f"{ranked.cue.name} is in {ranked.photos}" for ranked in recorded)
                + ".",
            )
        cues.figure(
            content_figure(model),
            "What each content cue said of held-out photos. Left of the line it favoured another "
            "class. A narrow heap at the line is a cue that adds little to the others.",
        )


def _add_sheet(
    section: Section,
    files: list[Path],
    order: Array,
    caption: Callable[[int], str],
    degrees: Array | None = None,
) -> None:
    pictures = []
    for photo in order[:_SHEET_PHOTOS]:
        try:
            image = Photo.load(files[photo]).image
        except PictureError:  # moved since it was judged
            continue
        image = image if degrees is None else image.rotate(-degrees[photo], expand=True)
        tile = np.asarray(ImageOps.pad(image, _TILE, color="#f3f5f7"))
        pictures.append(
            Illustration(tile, f"{files[photo].name}\n{caption(photo)}", lossless=False)
        )
    section.pictures(pictures, width=190)
