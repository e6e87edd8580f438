"""Existing labels, as the starting point of a project."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bayesight import pixels
from bayesight.errors import InputError, warn
from bayesight.io.labels import CONTESTED, Labels, LabelSource, open_labels
from bayesight.io.raster.grid import Window
from bayesight.paint.project import classes
from bayesight.paint.project.classes import Classes, PaintClass
from bayesight.paint.project.history import NamedParts, Project, ProjectEdit
from bayesight.paint.viewing.album import Album
from bayesight.paint.viewing.source import Source
from bayesight.paint.workspaces.pixels.sheet import (
    BLANK,
    Painting,
    block_part,
    block_window,
    blocks_in,
    stored_blocks,
)
from bayesight.run import option


@dataclass(frozen=True)
class GivenLabels:
    labels: Labels
    windows: dict[str, Window]
    """Where each picture lies among the labels, by its name."""

    @classmethod
    def open(
        cls, source: Source, album: Album, given: LabelSource, field: str | None, layer: str | None
    ) -> GivenLabels:
        if source.folder is None:
            grid = album.likeness(0).grid
            return cls(open_labels(given, grid, field, layer, source.images[0]), {"": grid.window})
        labelled = pixels.LabelledFolder(source.folder, given, field, layer)
        if len(labelled.folder.members) < len(source.folder.members):
            raise InputError(f"The labels lie among the pictures. Move them out of {album.title}.")
        names = {member.path: member.name for member in source.folder.members}
        slots = zip(labelled.sheet.names, labelled.sheet.slots.tolist(), strict=True)
        return cls(labelled.labels, {names[Path(path)]: Window(*slot) for path, slot in slots})

    @property
    def classes(self) -> Classes:
        rows = enumerate(self.labels.legend.to_json(), start=1)
        return [PaintClass(code, **row) for code, row in rows] or classes.numbered(2)

    def blocks(self) -> dict[str, bytes]:
        parts, contested = dict[str, bytes](), 0
        for picture, slot in self.windows.items():
            image = Window(0, 0, *slot.shape)
            for place in blocks_in(image):
                whole = block_window(place)
                window = whole.grown(0, image)
                if tile := self.labels.read(window.moved(slot.top, slot.left)):
                    contested += int(np.count_nonzero(tile.classes == CONTESTED))
                    codes = np.zeros(whole.shape, np.uint8)
                    codes[window.within(whole)] = np.maximum(tile.classes + 1, BLANK)
                    parts |= block_part(picture, place, codes)
        self.labels.close()
        if contested:
            warn(f"{contested:,} pixels are claimed by several classes and were left unlabelled.")
        return {name: content for name, content in parts.items() if content}

    def start(self, project: Project[Painting], settings: dict[str, object]) -> None:
        """Copy them into a new project. One that began with them takes any corrected names."""
        parts = self.blocks() | classes.as_parts(self.classes)
        names = {str(each.id): each.name for each in self.classes}
        if not project.edited:
            return project.start_from(parts, {**settings, "given names": names})
        first = project.parts_at(0)
        at_first = {str(each.id): each.name for each in classes.stored(first, ())}
        if list(at_first) != list(names) or not _same_pixels(first, parts):
            raise InputError(
                f"{project.folder} holds strokes that did not start from {self.labels.name} as it "
                f"is now. Leave out {option('labels')} to go on with those, or name a new folder "
                f"with {option('project')}."
            )
        before = project.setting("given names") or at_first
        corrected = {(c.code, c.id): c.name for c in self.classes if c.name != before[str(c.id)]}
        now = project.present.classes
        renamed = [replace(c, name=corrected.get((c.code, c.id), c.name)) for c in now]
        for each in renamed:
            if (each.code, each.id) in corrected:  # refused if another class has that name
                classes.rename(renamed, each.code, each.name)
        if corrected:
            edit = ProjectEdit(f"Take the names in {self.labels.name}", classes.as_parts(renamed))
            project.apply(edit, {})
        return project.remember({"given names": names})


def _same_pixels(first: NamedParts, second: NamedParts) -> bool:
    """Another release of zlib may pack the same codes otherwise."""
    ours, theirs = (
        {(name, at): block for name, own in found.items() for at, block in own.items()}
        for found in (stored_blocks(first, ()), stored_blocks(second, ()))
    )
    return ours.keys() == theirs.keys() and all(
        (ours[at].codes() == theirs[at].codes()).all() for at in ours
    )
