"""A video under review: its lines, their counts, and the user's rulings."""

from __future__ import annotations

import hashlib
import json
import threading
from dataclasses import dataclass, replace
from datetime import datetime, time
from pathlib import Path
from typing import Any

from pydantic import Field

from bayesight import video
from bayesight.errors import InputError
from bayesight.io.scenes.scene import Scene
from bayesight.io.video.frames import files_read
from bayesight.paint.messages import Coordinate, Message, PageRequest
from bayesight.paint.project.exports import ExportPlan
from bayesight.paint.project.history import NamedParts, Project, ProjectEdit
from bayesight.paint.project.tasks import BackgroundTask, LatestTask
from bayesight.paint.viewing.album import Album
from bayesight.paint.viewing.source import beside
from bayesight.paint.workspace import ProjectState, Workspace
from bayesight.paint.workspaces.review.findings import (
    Episode,
    LineFindings,
    ReviewedLine,
    Ruling,
    counts_of,
)
from bayesight.paint.workspaces.review.loops import LoopLayout, LoopRequest, film
from bayesight.run import option
from bayesight.types import PathLike

_SURVEYED_FRAMES = 3000


class CountingPlan(PageRequest):
    lines: list[tuple[Coordinate, Coordinate, Coordinate, Coordinate]] = Field(
        max_length=video.MOST_LINES
    )
    zone: list[tuple[Coordinate, Coordinate]] | None = Field(min_length=3, max_length=1000)

    def drawn(self) -> tuple[list[video.Line], video.Zone | None]:
        zone = video.Zone(tuple(self.zone)) if self.zone else None
        return [video.Line.of(each) for each in self.lines], zone


class DirectionTotal(Message):
    line: int
    direction: str
    count: int
    interval: tuple[int, int]
    """The true number lies here with a probability of 90%."""


class ReviewState(ProjectState):
    plan: CountingPlan
    surveying: bool
    counting: bool
    share: float | None
    """Of the video, while counting."""
    totals: list[DirectionTotal] | None
    """None until every line is counted."""
    notes: list[str]


@dataclass(frozen=True)
class _Review:
    plan: CountingPlan
    rulings: dict[str, dict[str, Ruling]]
    """By the key of their line, and by name."""


class VideoReview(Workspace[_Review]):
    """A recording, open for drawing lines and checking their counts. Close it when done.

    Parameters
    ----------
    source
        A file, a folder of frames or a playlist.
    project
        The folder for the work and its exports. The default is beside the video.
    fps
        Frames a second, in place of the video's own timestamps.
    start
        The time of day of the first frame, as for `video.count`.
    detector
        Whether to ask a pretrained detector where the count is in doubt, and name classes.
    force
        Open the project although it was made on another video of the same size.
    """

    kind = "review"

    def __init__(
        self,
        source: PathLike,
        project: PathLike | None = None,
        fps: float | None = None,
        start: datetime | time | str | None = None,
        detector: bool = False,
        force: bool = False,
    ) -> None:
        self._source = source
        self._options: dict[str, Any] = {"fps": fps, "detector": detector}
        self._footage, self._filming = video.Footage(source, fps), threading.Lock()
        _, frame = next(self._footage.between(0, float("inf")))
        self._start = None if start is None else self._footage.start_time(start)
        self._size = frame.shape[1], frame.shape[0]
        # Every recording of one camera looks alike, so a likeness would not tell them apart.
        self._identity = sum(Path(file).stat().st_size for file in files_read(source))
        self._found: dict[str, LineFindings] = {}
        album = Album(Path(source).name, {"": lambda: Scene(frame)}, photos=True)
        with self._opening(album, project or beside(source, "review"), "video review", force):
            self.survey = BackgroundTask(
                lambda: video.paths(source, frames=(None, _SURVEYED_FRAMES), fps=fps)
            )
            self._counting = LatestTask[None]()
            stops = self._footage.close, self.survey.wait, self.survey.cancel, self._counting.close
            for stop in stops:
                self._resources.callback(stop)

    def _check(self, project: Project[_Review], force: bool) -> None:
        super()._check(project, force)
        if not force and project.setting("video") not in (None, self._identity):
            cure = f" If it is the same recording, use {option('force', True)}."
            raise project.mismatch("was made on another video", cure)

    def _picture_settings(self, picture: int) -> dict[str, Any]:
        return {**super()._picture_settings(picture), "video": self._identity}

    def _read(self, parts: NamedParts) -> _Review:
        rulings: dict[str, dict[str, Ruling]] = {}
        for name, content in parts.items():
            if name.startswith("ruling "):
                ruling = Ruling.model_validate_json(content)
                rulings.setdefault(name.split()[1], {})[ruling.name] = ruling
        plan = parts.get("plan", b'{"lines": [], "zone": null}')
        return _Review(CountingPlan.model_validate_json(plan), rulings)

    def _keys(self, plan: CountingPlan) -> list[str]:
        """Of all that a line's count depends on, so that it outlasts changes to the others."""
        texts = (json.dumps([line, plan.zone, self._options]) for line in plan.lines)
        return [hashlib.sha256(text.encode()).hexdigest()[:16] for text in texts]

    def _findings(self, key: str) -> LineFindings | None:
        with self._lock:
            if key not in self._found and (stored := self._project.setting(f"found {key}")):
                self._found[key] = LineFindings.from_json(stored)
            return self._found.get(key)

    def _reviewed(self, review: _Review) -> list[ReviewedLine]:
        """Empty until every line is counted."""
        lines = []
        pairs = zip(review.plan.drawn()[0], self._keys(review.plan), strict=True)
        for number, (line, key) in enumerate(pairs, start=1):
            if (found := self._findings(key)) is None:
                return []
            lines.append(ReviewedLine(number, line, found, review.rulings.get(key, {})))
        return lines

    def counts(self) -> video.Counts | None:
        """The counts with every ruling so far; None until every line is counted."""
        review = self._present
        if not (lines := self._reviewed(review)):
            return None
        return replace(counts_of(lines, review.plan.drawn()[1]), start=self._start)

    def draw(self, plan: CountingPlan) -> None:
        lines, zone = plan.drawn()
        for line in lines:
            video.check_line(line, zone, *self._size)
        if len(set(lines)) < len(lines):
            raise InputError("That line is there already.")
        action = "Change the " + ("lines" if plan.zone == self._present.plan.zone else "zone")
        self._apply(lambda: ProjectEdit(action, {"plan": plan.model_dump_json().encode()}), 0)

    def count(self) -> BackgroundTask[None]:
        """Begin to count at the lines that have not been counted."""
        plan = self._present.plan
        (lines, zone), keys = plan.drawn(), self._keys(plan)
        new = {key: line for key, line in zip(keys, lines, strict=True) if not self._findings(key)}

        def work() -> None:
            if new:
                counts = video.count(self._source, new.values(), zone=zone, **self._options)
                found = {
                    f"found {key}": LineFindings.of(counts, number).to_json()
                    for number, key in enumerate(new, start=1)
                }
                self._change(lambda: self._project.remember(found))

        return self._counting.of(object(), work)

    def stop_counting(self) -> None:
        self._counting.cancel()

    def rule(self, ruling: Ruling) -> None:
        def edit() -> ProjectEdit:
            own = self._line(ruling.line)
            before, kept = own.rulings.get(ruling.name), ruling
            if before and before.added:
                kept = ruling.model_copy(update={"added": before.added})
            elif ruling.added is None:
                if ruling.name not in own.found.crossings | own.found.crowded:
                    raise InputError("That crossing no longer exists.")
            elif ruling.added.direction not in own.line.directions:
                raise InputError(f"Nothing crosses that line going {ruling.added.direction}.")
            elif ruling.added.seconds > own.found.span[1] + 1e-3:
                raise InputError("That is after the video's end.")
            key = self._keys(self._present.plan)[ruling.line - 1]
            action = "Add" if ruling.added else "Confirm" if ruling.holds else "Delete"
            part = {f"ruling {key} {ruling.name}": kept.model_dump_json().encode()}
            crowd = ruling.name in own.found.crowded
            return ProjectEdit("Check a crowded moment" if crowd else f"{action} a crossing", part)

        self._apply(edit)

    def _line(self, number: int) -> ReviewedLine:
        if number > len(lines := self._reviewed(self._present)):
            raise InputError(f"Line {number} has not been counted.")
        return lines[number - 1]

    def episodes(self) -> list[Episode]:
        """The most doubtful first, and then the others in order of time."""
        with self._lock:
            lines, counts = self._reviewed(self._present), self.counts()
        found = [each for line in lines if counts for each in line.episodes(counts)]
        return sorted(found, key=lambda each: (-each.doubt, each.start))

    def loop(self, wanted: LoopRequest) -> tuple[bytes, LoopLayout]:
        line = self._line(wanted.line).line
        with self._filming:
            return film(self._footage, wanted, line, self._size)

    def _plan_export(self, present: _Review, labels_only: bool) -> ExportPlan:
        if (counts := self.counts()) is None:
            raise InputError("Draw a line and count first.")
        left = sum(each.doubt > 0 and each.holds is None for each in self.episodes())
        flags = [f"--line {line}" for line in counts.lines]
        if counts.zone:
            flags.append("--zone " + ",".join(f"{v:g}" for at in counts.zone.corners for v in at))

        def write(folder: Path) -> list[str]:
            counts.write_events(folder / "events.csv")
            counts.write_totals(folder / "totals.csv")
            if len(counts.lines) > 1:
                counts.write_movements(folder / "movements.csv")
            (folder / "counts.json").write_text(json.dumps(counts.to_json(), indent=1), "utf-8")
            return [
                f"{len(counts.crossings):,} crossings. Doubtful moments left unchecked: {left:,}.",
                f"To count another recording from this camera: {' '.join(flags)}",
            ]

        return ExportPlan(write)

    def state(self) -> ReviewState:
        with self._lock:
            counts, counting = self.counts(), self._counting.task
            running = counting is not None and counting.status == "running"
            errors = [task.error for task in (self.survey, counting) if task and task.error]
            return ReviewState(
                **self._project_state(),
                plan=self._present.plan,
                surveying=self.survey.status == "running",
                counting=running,
                share=counting.step[1] if counting and running else None,
                totals=_totals(counts) if counts else None,
                notes=list(dict.fromkeys(errors + (counts.coverage.warnings() if counts else []))),
            )


def _totals(counts: video.Counts) -> list[DirectionTotal]:
    return [
        DirectionTotal(line=line, direction=way, count=counts.of_line(line)[way], interval=interval)
        for line in range(1, len(counts.lines) + 1)
        for way, interval in counts.interval(line).items()
    ]
