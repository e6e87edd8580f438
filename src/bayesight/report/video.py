"""Reports on a video: counts or foreground, with the evidence to check them by."""

from collections import Counter
from pathlib import PurePath

from bayesight.errors import InputError, listing
from bayesight.report.figures import video as figures
from bayesight.report.page import Illustration, Page, Section, plot_style
from bayesight.run import option
from bayesight.video import Counts, Coverage, Crossing, Foreground, Survey, timecode

_OPEN_THUMBNAILS = 60  # longer lists are folded
_OPEN_SCANS = 3


def counts_page(counts: Counts, interval: float | None = None) -> Page:
    """The report on a count.

    Parameters
    ----------
    counts
        A result that was made with `survey=True`.
    interval
        The width of the bars, in seconds.
    """
    survey = _required(counts.survey)
    page = _page("Crossings in", counts.coverage)
    with plot_style():
        summary = page.section("Counts")
        _notes(summary, counts.coverage)
        for number, line in enumerate(counts.lines, start=1):
            bounds = counts.interval(number)
            summary.facts(
                {
                    "line {} ({}), {}; 90% interval {} to {}".format(
                        number, line, way, *bounds[way]
                    ): n
                    for way, n in counts.of_line(number).items()
                }
            )
            _crowding(summary, counts, number)
            if counts.classes:
                rows = ([name, *counts.of_line(number, name).values()] for name in counts.classes)
                summary.table(["class", *line.directions], rows)
        summary.figure(figures.counts_over_time(counts, interval))
        _movements(summary, counts)
        _slit_scans(page.section("What lay on each line"), counts)
        where = page.section("Where things move")
        where.figure(
            figures.paths_map(survey, counts.lines, counts.zone),
            "The paths of objects' centres over the learned background.",
        )
        _activity(where, survey)
        _thumbnails(page.section("Every crossing"), counts)
        _pixel(page.section("One pixel"), survey)
    return page


def foreground_page(result: Foreground) -> Page:
    """The report on a video's masks.

    Parameters
    ----------
    result
        One that was made with `survey=True`.
    """
    survey = _required(result.survey)
    page = _page("Foreground of", result.coverage)
    with plot_style():
        summary = page.section("Foreground")
        _notes(summary, result.coverage)
        summary.figure(figures.foreground_over_time(result.shares))
        where = page.section("Where things move")
        where.pictures(
            [Illustration(survey.background, "The background at the last frame.", False)], 600
        )
        _activity(where, survey)
        _pixel(page.section("One pixel"), survey)
    return page


def _required(survey: Survey | None) -> Survey:
    if survey is None:
        raise InputError("A report needs a result that was made with survey=True.")
    return survey


def _page(title: str, coverage: Coverage) -> Page:
    facts = f"{coverage.frames:,} frames of {coverage.width} x {coverage.height}"
    return Page(
        f"{title} {PurePath(coverage.name).name}", f"{facts}, to {timecode(coverage.seconds)}"
    )


def _notes(section: Section, coverage: Coverage) -> None:
    for note in coverage.warnings():
        section.warning(note)
    if coverage.lighting_changes:
        section.text(
            f"Allowed for a change of light at frame {listing(coverage.lighting_changes)}."
        )


def _crowding(section: Section, counts: Counts, line: int) -> None:
    if own := [each for each in counts.crowded if each.line == line]:
        spans = (dict.fromkeys(map(counts.clock, (each.start, each.end))) for each in own)
        times = map(" to ".join, spans)
        section.warning(
            f"For {sum(each.end - each.start for each in own):,.1f} s, line {line} was too "
            f"crowded, or too full of glare, to trust every crossing: {listing(times, 6)}."
        )


def _movements(section: Section, counts: Counts) -> None:
    tally = Counter[tuple[int, int]]()
    for each in counts.movements():
        tally[each.origin, each.destination] += each.objects
    if len(counts.lines) > 1 and tally.total():
        numbers = range(1, len(counts.lines) + 1)
        section.text(
            f"Movements. Tracks left out, as they crossed only one line: {counts.unpaired:,}."
        )
        section.table(
            ["from", *(f"to line {number}" for number in numbers)],
            ([f"line {a}", *(tally[a, b] for b in numbers)] for a in numbers),
        )


def _slit_scans(section: Section, counts: Counts) -> None:
    section.text(
        "A slit-scan sets the line's pixels side by side, frame after frame. Each object should "
        "have one solid mark: one with none was missed. A mark in doubt shows its probability. "
        "Of a long video, these are the stretches with the most doubt."
    )
    for number in range(1, len(counts.lines) + 1):
        scans = [scan for scan in counts.slit_scans if scan.line == number]
        place = section.details(f"Line {number}") if len(scans) > _OPEN_SCANS else section
        for scan in scans:
            place.figure(figures.slit_scan(counts, scan), f"Line {number}.")


def _activity(section: Section, survey: Survey) -> None:
    section.figure(
        figures.activity_map(survey),
        "How often each pixel was foreground. Colour where nothing passes shows false alarms.",
    )


def _thumbnails(section: Section, counts: Counts) -> None:
    shown = [crossing for crossing in counts.crossings if crossing.thumbnail is not None]
    if not counts.crossings:
        section.text("Nothing crossed. Check above that the paths reach the line.")
        return
    section.text("Each with its time and frame. A box should hold one object, and hold all of it.")
    if len(shown) < len(counts.crossings):
        section.text(f"These are the first {len(shown):,}; the events file lists them all.")
    for number, line in enumerate(counts.lines, start=1):
        for direction in line.directions:
            group = [c for c in shown if (c.line, c.direction) == (number, direction)]
            title = f"Line {number}, {direction}: {len(group)}"
            if len(group) > _OPEN_THUMBNAILS:
                section.details(title).pictures(map(_picture, group), 112)
            elif group:
                section.text(title)
                section.pictures(map(_picture, group), 112)


def _picture(crossing: Crossing) -> Illustration:
    assert crossing.thumbnail is not None
    caption = f"{timecode(crossing.seconds)[:-2]} ({crossing.frame})"
    if crossing.p_crossing < 0.9:
        caption += f", {crossing.p_crossing:.0%} sure"
    if crossing.label is not None:
        caption += f", {crossing.label} {crossing.confidence:.0%}"
    return Illustration(crossing.thumbnail, caption, lossless=False)


def _pixel(section: Section, survey: Survey) -> None:
    section.figure(
        figures.pixel_mixture(survey.pixel),
        f"The brightness of pixel ({survey.pixel.x}, {survey.pixel.y}) in every frame, and its "
        "Gaussians at the last one. What matches no background Gaussian is foreground. "
        f"Choose another pixel with {option('pixel')}.",
    )
    section.table(
        ["Gaussian", "weight", "mean", "sigma"],
        (
            [
                "background" if c.background else "foreground",
                f"{c.weight:.3f}",
                f"{c.mean:.1f}",
                f"{c.sigma:.1f}",
            ]
            for c in survey.pixel.components
        ),
    )
