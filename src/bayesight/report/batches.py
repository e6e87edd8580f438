"""The part of a report that says what became of each image of a folder."""

from dataclasses import replace

from bayesight.evaluate.confusion import percent
from bayesight.pixels.folders.batch import FolderMaps
from bayesight.pixels.folders.preview import preview_batch
from bayesight.pixels.mapping.map_setup import MapOptions
from bayesight.pixels.model import PixelModel
from bayesight.report.page import Page
from bayesight.report.pixels import pixel_report

_MOST_ROWS = 500


def batch_report(batch: FolderMaps, model: PixelModel, options: MapOptions | None = None) -> Page:
    summary = preview_batch(batch, model, options or MapOptions())
    # The training pixels lie on another sheet than the one shown.
    page = pixel_report(replace(model, evidence=None), summary)
    subtitle = f"{len(batch.outcomes):,} images, {len(model.legend)} classes"
    return with_images(replace(page, subtitle=subtitle), batch)


def with_images(page: Page, batch: FolderMaps) -> Page:
    section = page.section("Images")
    section.text(f"{batch.summary()} The pictures and shares above may be of only some of them.")
    outcomes = sorted(batch.outcomes, key=lambda outcome: outcome.error is None)
    rows = []
    for outcome in outcomes[:_MOST_ROWS]:
        counts = (outcome.tally or [])[: len(batch.legend)]
        shares = [percent(count / max(sum(counts), 1)) for count in counts]
        blank = [""] * len(batch.legend)
        cause = f": {outcome.error.gist}" if outcome.error else ""
        status = ". ".join([outcome.status + cause, *outcome.warnings])
        rows.append([outcome.member.name, status, *(shares or blank)])
    section.table(["Image", "Map", *batch.legend.names], rows)
    if len(outcomes) > _MOST_ROWS:
        section.text(f"These are the first {_MOST_ROWS} of {len(outcomes):,}.")
    return page
