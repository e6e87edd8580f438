"""From the strokes to a model and its files, by the very calls that the command line makes."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bayesight import pixels
from bayesight.errors import InputError
from bayesight.io.maps.writing import Layout, Storage, create_raster
from bayesight.learning.overview import validation_text
from bayesight.paint.project.classes import Classes, legend_of
from bayesight.paint.project.exports import ExportPlan
from bayesight.paint.viewing.album import Album
from bayesight.paint.viewing.source import Source, absolute
from bayesight.paint.workspaces.pixels.sheet import BLOCK, Painting, Sheet, blocks_in
from bayesight.run import report, tracked
from bayesight.types import PathLike


def stated_priors(classes: Classes) -> str:
    """The sliders as `priors` takes them, which looks for a name before an id."""
    if len({each.weight for each in classes}) == 1:
        return "equal"
    names = {each.name for each in classes}
    keys = (each.name if str(each.id) in names else each.id for each in classes)
    return ",".join(f"{key}={each.weight:.6g}" for key, each in zip(keys, classes, strict=True))


@dataclass(frozen=True)
class PixelJob:
    source: Source
    album: Album
    painting: Painting
    dinov2: bool | PathLike

    def plan(self, labels_only: bool) -> ExportPlan:
        if not self.painting.painted:
            raise InputError("Nothing is painted yet.")
        if labels_only:
            return ExportPlan(self._write_only_labels)
        return ExportPlan(self._write_all, self._command)

    def train(self) -> pixels.PixelModel:
        with tempfile.TemporaryDirectory() as scratch:
            return self._train(self._write_labels(Path(scratch)))

    @property
    def _priors(self) -> str:
        return stated_priors(self.painting.painted_classes)

    def _output(self, folder: Path, name: str) -> Path:
        """A file for a lone image, and a folder for a folder."""
        return folder / (name if self.source.folder else f"{name}.tif")

    def _command(self, folder: Path) -> list[str]:
        labels, output = self._output(folder, "labels"), self._output(Path(), "map-again")
        options = ["--labels", str(labels), f"--priors={self._priors}", "-o", str(output)]
        if self.dinov2:
            own = self.dinov2 is not True and f"--dinov2-folder={absolute(self.dinov2)}"
            options.append(own or "--dinov2")
        return ["pixels", "classify", *self.source.arguments(), *options]

    def _train(self, labels: Path) -> pixels.PixelModel:
        image = self.source.folder or self.album.open(0)
        return pixels.train(image, labels, priors=self._priors, dinov2=self.dinov2)

    def _write_only_labels(self, folder: Path) -> list[str]:
        self._write_labels(folder)
        return []

    def _write_labels(self, folder: Path) -> Path:
        """Rasters of class ids that carry the names and colours."""
        classes, root = self.painting.painted_classes, self._output(folder, "labels")
        layout = Layout.of_classes(legend_of(classes))
        ids = np.full(256, layout.nodata, layout.dtype)
        ids[[each.code for each in classes]] = [each.id for each in classes]
        for picture, blocks in self.painting.painted.items():
            name, grid = self.album.names[picture], self.album.likeness(picture).grid
            painted = sum(sum(block.counts.values()) for block in blocks.values())
            if layout.nodata and painted == grid.height * grid.width:
                raise InputError(
                    "A label raster with no unlabelled pixel cannot hold a class with the id 0, "
                    "which would be read as unlabelled. Erase one pixel."
                )
            path, sheet = root / f"{name}.tif" if name else root, Sheet(name, grid.window, blocks)
            path.parent.mkdir(parents=True, exist_ok=True)
            strips = grid.window.split(BLOCK, 8 * BLOCK)
            strips = [each for each in strips if not blocks.keys().isdisjoint(blocks_in(each))]
            with create_raster(path, grid, layout, Storage(), (BLOCK, BLOCK)) as writer:
                for window in tracked(strips, "Writing labels", len(strips)):
                    writer.write(window, ids[sheet.read(window)])
        return root

    def _write_all(self, folder: Path) -> list[str]:
        from bayesight.report.batches import batch_report  # slow to import
        from bayesight.report.pixels import pixel_report  # slow to import

        if shown := self.album.latest:
            shown.pyramid.make_room()
        model = self._train(self._write_labels(folder))
        model.save(folder / "pixels.model")
        classes, confidence = (self._output(folder, name) for name in ("map", "confidence"))
        findings = [model.explanation, validation_text(model, "pixels")]
        if self.source.folder:
            maps = pixels.classify_folder(self.source.folder, model, classes, confidence=confidence)
            findings.append(maps.summary())
            report("Drawing the report")
            page = batch_report(maps, model)
        else:
            scene = self.album.open(0)
            summary = pixels.classify(scene, model, classes, confidence=confidence, preview=True)
            report("Drawing the report")
            page = pixel_report(model, summary)
        page.write(folder / "report.html")
        return findings
