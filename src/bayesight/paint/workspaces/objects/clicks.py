"""What the user has pointed at."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field, TypeAdapter

from bayesight.paint.messages import Index, PageRequest
from bayesight.paint.project.classes import PaintClass
from bayesight.paint.project.history import NamedParts, of_picture
from bayesight.types import Array

Points = list[tuple[float, float]]


class ObjectClick(PageRequest):
    kind: Literal["add", "remove", "name"]
    row: Index
    column: Index
    code: int = Field(default=0, ge=0, le=255)
    """The class that it names."""


_STORED = TypeAdapter(list[ObjectClick])


@dataclass(frozen=True)
class Clicks:
    classes: tuple[PaintClass, ...]
    by_picture: Mapping[str, Sequence[ObjectClick]]
    """By name, also for a picture that has since left the folder."""

    @classmethod
    def stored(cls, parts: NamedParts, classes: tuple[PaintClass, ...]) -> Clicks:
        own = ((name.partition("/"), content) for name, content in parts.items())
        found = {p: _STORED.validate_json(content) for (n, _, p), content in own if n == "clicks"}
        clicks = cls(classes, found)
        if not clicks.named.keys() <= {each.code for each in classes}:
            raise ValueError("some names have no class")
        return clicks

    def of(self, picture: str, kind: str) -> list[ObjectClick]:
        return [each for each in self.by_picture.get(picture, ()) if each.kind == kind]

    @property
    def lesson(self) -> dict[str, tuple[Points, Points]]:
        """The (x, y) of objects, and of what is none, in each picture that has any."""

        def points(picture: str, kind: str) -> Points:
            return [(each.column, each.row) for each in self.of(picture, kind)]

        found = {p: (points(p, "add"), points(p, "remove")) for p in sorted(self.by_picture)}
        return {picture: both for picture, both in found.items() if any(both)}

    @property
    def named(self) -> Counter[int]:
        return Counter(
            each.code for picture in self.by_picture for each in self.of(picture, "name")
        )


def as_part(picture: str, clicks: Sequence[ObjectClick]) -> dict[str, bytes]:
    return {of_picture("clicks", picture): _STORED.dump_json(list(clicks)) if clicks else b""}


def with_click(
    before: Sequence[ObjectClick], new: ObjectClick, labels: Array | None, size: float
) -> list[ObjectClick]:
    """Less those that it contradicts, given the outlines on the screen and an object's size."""
    own = 0 if labels is None else labels[new.row, new.column]

    def apart(old: ObjectClick) -> float:
        return math.dist((old.row, old.column), (new.row, new.column)) / size

    def on_it(old: ObjectClick) -> bool:
        return (
            labels[old.row, old.column] == own if own and labels is not None else apart(old) < 0.5
        )

    def overruled(old: ObjectClick) -> bool:
        if old.kind == "remove":
            return new.kind != "remove" and on_it(old)
        if new.kind == "add":  # two that are added within one outline are two objects
            return old.kind == "add" and apart(old) < 0.15
        return new.kind in ("remove", old.kind) and on_it(old)

    if new in before:
        return list(before)
    kept = [old for old in before if not overruled(old)]
    if new.kind == "name" and not own and not any(old.kind == "add" and on_it(old) for old in kept):
        kept.append(ObjectClick(kind="add", row=new.row, column=new.column))
    return [*kept, new]
