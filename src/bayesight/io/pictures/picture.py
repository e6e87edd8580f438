"""A picture file as arrays: upright, at its own depth, with the channels that it names."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bayesight.errors import UnreadableError
from bayesight.io.formats.decoding import check_size, decode, white_level
from bayesight.io.formats.header import Header, PictureError, PixelSize
from bayesight.io.formats.probe import probe
from bayesight.io.products import is_product
from bayesight.run import option
from bayesight.types import Array, PathLike

if TYPE_CHECKING:
    from bayesight.io.raster.grid import Window
    from bayesight.io.scenes.scene import Scene

_RGB = ["red", "green", "blue"]


class Picture:
    """One picture or satellite product, with the channels and values that a `Scene` of it has.

    `bands` picks channels by name or number. Only a window that is asked for is decoded, unless
    the format is one that is decoded whole, such as JPEG.
    """

    def __init__(self, path: PathLike, bands: str | None = None) -> None:
        self.path, self._bands = path, bands
        self._scene = _open(path, bands) if is_product(path) else None
        self.header = header = Header(self._scene.grid.shape) if self._scene else probe(path)
        self.windowed = bool(self._scene or header.pages)
        """Whether a part can be read without decoding all that comes before it."""
        header.check_one_image(path)
        if bands is None and (steps := header.stack.keys() - {"channels"}):
            raise PictureError(
                f"{path} has {len(header.pages)} {steps.pop()}. Save each as a picture, or pick "
                f"with {option('bands')}."
            )
        self.shape, self.pixel_size, self.step = header.shape, header.pixel_size, header.step
        self.channels = list(_RGB) if header.colour else ["band 1"]
        self.colour = header.colour
        """Whether the channels are red, green and blue."""
        if bands is not None or not header.shallow:
            scene = self._scene = self._scene or _open(path, bands)
            self.shape, self.channels = scene.grid.shape, scene.band_names
            self.colour = scene.colours == _RGB
            self.pixel_size = self.pixel_size or _size_on_the_ground(scene)

    def read(self, window: Window | None = None) -> tuple[Array, Array | None]:
        """Values (rows, columns[, channels]), and where the picture is present, if not everywhere.

        What is transparent is white, and what is nodata has its channel's median.
        """
        if window is None and self._scene is None:
            values, opacity = decode(self.path)
            return values, None if opacity is None else opacity >= 0.5
        scene = self._scene = self._scene or _open(self.path, self._bands)
        if window is None:
            check_size(self.path, *self.shape)
        values, opacity, gaps = _read(scene, window, self.header.premultiplied)
        if opacity is not None or gaps is None:
            return values, None if opacity is None else opacity >= 0.5
        for plane, gap in zip(np.moveaxis(np.atleast_3d(values), 2, 0), gaps, strict=True):
            plane[gap] = 0 if gap.all() else np.median(plane[~gap])
        return values, np.asarray(~gaps.all(axis=0))

    def close(self) -> None:
        """Release the file after reading windows. It reopens if it is read again."""
        if self._scene is not None:
            self._scene.close()


def read_picture(path: PathLike) -> Array:
    """A picture upright, at its own depth, with its transparent parts on white.

    Parameters
    ----------
    path
        A JPEG, PNG, TIFF, WebP, HEIC or other picture. Of a TIFF's pages, the first is read.

    Returns
    -------
    (rows, columns) for a grey picture, and (rows, columns, 3) for one in colour.
    """
    header = probe(path)
    if header.shallow:
        return decode(path)[0]
    check_size(path, *header.shape)
    scene = _open(path, "1-3" if header.colour and header.pages else None, first_page=True)
    if len(scene.bands) != 1 and scene.colours != _RGB:
        scene.close()
        raise PictureError(f"{path} has {len(scene.bands)} bands, and is not RGB.")
    return _read(scene, None, header.premultiplied)[0]


def _open(path: PathLike, bands: str | None, first_page: bool = False) -> Scene:
    from bayesight.io.raster.opening import open_rasters  # GDAL is slow to import
    from bayesight.io.scenes.scene import Scene

    try:
        return Scene(open_rasters(path, first_page), bands=bands)
    except UnreadableError as error:
        raise PictureError(str(error)) from error


def _read(
    scene: Scene, window: Window | None, premultiplied: bool
) -> tuple[Array, Array | None, Array | None]:
    """Values on white with their channels last, opacity, and each channel's gaps."""
    try:
        tile = scene.read(window or scene.grid.window)
        opacity = scene.opacity(tile.window)
    except UnreadableError as error:
        raise PictureError(str(error)) from error
    finally:
        if window is None:
            scene.close()
    planes = tile.values
    if opacity is not None:
        shown, white = planes if premultiplied else planes * opacity, white_level(planes)
        on_white = np.minimum(shown + (1 - opacity) * white, white)
        rounded = on_white if planes.dtype.kind == "f" else np.rint(on_white)
        planes = np.where(opacity < 1, rounded, planes).astype(planes.dtype)
    values = planes[0] if len(planes) == 1 else np.moveaxis(planes, 0, 2)
    return np.ascontiguousarray(values), opacity, tile.missing


def _size_on_the_ground(scene: Scene) -> PixelSize | None:
    crs, (a, b, _, d, e, _) = scene.grid.crs, tuple(scene.grid.transform)[:6]
    if not (crs and crs.is_projected):
        return None
    metres = crs.linear_units_factor[1]
    return PixelSize(float(np.hypot(a, d) * metres), float(np.hypot(b, e) * metres), "m")
