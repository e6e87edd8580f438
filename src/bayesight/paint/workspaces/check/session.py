"""A map being checked: the answer at each point, and what the answers say of the map."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path

import numpy as np
from pydantic import Field

from bayesight import pixels
from bayesight.errors import InputError, kept_warnings
from bayesight.evaluate import Confusion, adjust_areas
from bayesight.io.labels.classmap import ClassMap
from bayesight.io.vector.writing import write_points
from bayesight.legend import Legend
from bayesight.paint.messages import Index, Message, PageRequest
from bayesight.paint.project.exports import ExportPlan
from bayesight.paint.project.history import NamedParts, Project, ProjectEdit, as_part
from bayesight.paint.viewing.source import Source, absolute, beside
from bayesight.paint.workspace import ProjectState, Workspace
from bayesight.paint.workspaces.check.sample import SamplePoints
from bayesight.types import PathLike

UNCLEAR = -1
_OTHER = "none of these"
_REFERENCE = "reference.gpkg"
_Answered = dict[str, str]
"""The name of the class at each point that has been looked at; empty if it is unclear."""


class PointAnswer(PageRequest):
    point: Index
    choice: int = Field(ge=UNCLEAR)
    """An index into the classes, or -1 where the image does not tell."""


class ClassArea(Message):
    name: str
    colour: str
    mapped: float
    area: float | None
    """Adjusted for the map's errors."""
    interval: list[float] | None
    """The two ends of the 95% interval."""


class CheckState(ProjectState):
    answers: list[int | None]
    classes: list[ClassArea]
    """The map's, and one for all that is none of them."""
    in_square_metres: bool
    accuracy: float | None
    """This and the areas are None while a class of the map has too few answers."""
    interval: list[float] | None


class MapCheck(Workspace[_Answered]):
    """A map and a sample of it, open for checking. Close it when done.

    Parameters
    ----------
    class_map
        The map's file.
    source
        The image to judge by, or a `Source`. It may be finer than the map, or in another CRS.
    sample
        The file of points, as `maps.sample` writes it.
    project
        The folder for the answers and exports. The default is beside the sample.
    force
        Go on although the sample was drawn from another map.
    """

    kind = "check"

    def __init__(
        self,
        class_map: PathLike,
        source: Source | PathLike,
        sample: PathLike,
        project: PathLike | None = None,
        force: bool = False,
    ) -> None:
        source = source if isinstance(source, Source) else Source([source])
        if source.folder:
            raise InputError("A map is checked on the files of one scene, not on a folder.")
        with contextlib.closing(ClassMap(class_map)) as opened:
            self._map, self._grid, own = absolute(class_map), opened.grid, opened.legend
            self.points, self._cover = SamplePoints.read(sample, opened, force), opened.cover()
        other = Legend((max(own.ids) + 1,), (_OTHER,), ("#96a1b1",))
        self._legend = Legend.from_json(own.to_json() + other.to_json() * (_OTHER not in own.names))
        self._parts = [f"answer {row} {column}" for column, row in self.points.pixels.tolist()]
        album = source.album()
        self.outlines = self.points.outlines(self._grid, album.likeness(0).grid)
        with self._opening(album, project or beside(sample, "check"), "map check", force):
            pass

    def _check(self, project: Project[_Answered], force: bool) -> None:
        """The answers are of the ground, so they hold whichever image is looked at."""
        if project.setting("sample") not in (None, self.points.digest):
            raise project.mismatch("was made with another sample")
        if strangers := set(project.present.values()) - {"", *self._legend.names}:
            raise project.mismatch(f"has answers of a class that the map lacks, {min(strangers)}")

    def _picture_settings(self, picture: int) -> dict[str, str]:
        return {"sample": self.points.digest}

    def _read(self, parts: NamedParts) -> _Answered:
        return {part: json.loads(content) for part, content in parts.items()}

    def answer(self, answer: PointAnswer) -> None:
        if answer.point >= len(self.points) or answer.choice >= len(self._legend):
            raise InputError("There is no such point or class.")
        name = "" if answer.choice == UNCLEAR else self._legend.names[answer.choice]
        part = {self._parts[answer.point]: as_part(name)}
        self._apply(lambda: ProjectEdit(f"Answer point {answer.point + 1}", part), 0)

    def _choices(self, answers: _Answered) -> list[int | None]:
        indices = {"": UNCLEAR} | {name: k for k, name in enumerate(self._legend.names)}
        names = map(answers.get, self._parts)
        return [None if name is None else indices.get(name, UNCLEAR) for name in names]

    def _plan_export(self, present: _Answered, labels_only: bool) -> ExportPlan:
        choices = self._choices(present)
        known = [n for n, choice in enumerate(choices) if choice not in (None, UNCLEAR)]
        if not known:
            raise InputError("No point has an answer yet.")
        names = np.array([present[self._parts[n]] for n in known], object)

        def write(folder: Path) -> list[str]:
            columns, rows = self.points.pixels[known].T
            fields = {"id": self.points.numbers[known], "reference": names}
            write_points(folder / _REFERENCE, self._grid, rows, columns, fields)
            found = pixels.assess(
                self._map, folder / _REFERENCE, field="reference", sample="stratified"
            )
            assert found.adjusted
            accuracy, (low, high) = found.adjusted.accuracy.value, found.adjusted.accuracy.interval
            return [
                f"The map is {accuracy:.1%} right ({low:.1%} to {high:.1%}), by {len(known):,} "
                f"of the {len(choices):,} points. Left out as unclear: {choices.count(UNCLEAR):,}."
            ]

        def command(folder: Path) -> list[str]:
            truth = ["--truth", str(folder / _REFERENCE), "--field=reference"]
            return ["evaluate", self._map, *truth, "--sample=stratified"]

        return ExportPlan(write, command)

    def state(self) -> CheckState:
        with self._lock:
            shared, choices = self._project_state(), self._choices(self._present)
        legend, truth = self._legend, np.array([UNCLEAR if c is None else c for c in choices])
        sizes = np.pad(self._cover.sizes, (0, len(legend) - len(self._cover.sizes)))
        confusion = Confusion.of(legend.names, truth[truth >= 0], self.points.mapped[truth >= 0])
        with kept_warnings() as too_few:  # they would name the classes, and so betray the map
            found = adjust_areas(confusion, sizes)
        rough = bool(too_few)
        classes = [
            ClassArea(
                name=legend.names[k],
                colour=legend.colours[k],
                mapped=sizes[k],
                area=None if rough else found.area.value[k],
                interval=None if rough else found.area.interval[k].tolist(),
            )
            for k in range(len(legend))
        ]
        return CheckState(
            **shared,
            answers=choices,
            classes=classes,
            in_square_metres=self._cover.areas is not None,
            accuracy=None if rough else float(found.accuracy.value),
            interval=None if rough else found.accuracy.interval.tolist(),
        )
