"""What a picture file says of itself: its layout, its channels and which way up it is."""

from dataclasses import dataclass, field
from typing import NamedTuple

from bayesight.errors import InputError
from bayesight.io.unread import export_advice
from bayesight.types import PathLike

METRES = {
    "Å": 1e-10,
    "pm": 1e-12,
    "nm": 1e-9,
    "µm": 1e-6,
    "mm": 1e-3,
    "cm": 1e-2,
    "m": 1,
    "inch": 0.0254,
}


class PictureError(InputError):
    """One picture that cannot be read; a batch names it and goes on."""

    gist = "damaged, or a kind of picture that is not read"


class PixelSize(NamedTuple):
    x: float
    y: float
    unit: str

    @classmethod
    def stated(cls, x: float, unit: str, y: float, y_unit: str) -> "PixelSize | None":
        """Each axis may have its own unit. A kymograph's y is a time, and gives no size."""
        if y_unit == unit:
            return cls(x, y, unit)
        lengths = {unit, y_unit} <= METRES.keys()
        return cls(x, y * METRES[y_unit] / METRES[unit], unit) if lengths else None


class Directory(NamedTuple):
    offset: int
    """Where its directory starts in a TIFF."""
    names: tuple[str, ...] = ()
    """The channel that each of its samples holds, if the file says."""


@dataclass(frozen=True)
class Header:
    shape: tuple[int, int]
    """Rows and columns, as displayed."""
    orientation: int = 1
    """The EXIF tag: how a viewer turns what is stored."""
    colour: bool = False
    shallow: bool = False
    """Whether Pillow gives its values whole, so that GDAL is not needed."""
    premultiplied: bool = False
    intensities: bool = False
    """Whether a microscope's program wrote it, so that any palette is only a way of display."""
    pages: tuple[Directory, ...] = ()
    """Those of a TIFF that are neither previews nor masks."""
    stack: dict[str, int] = field(default_factory=dict)
    """How many "channels", "depths", "times" or plain "pages" they are, where more than one."""
    pixel_size: PixelSize | None = None
    aspect: float = 1.0
    """The width of a pixel over its height."""
    step: float = 0.0
    """The levels that compression may have added to a plain ground."""
    several: str = ""
    """Why the file is not one image, and what to do, if it is not."""

    def check_one_image(self, path: PathLike) -> None:
        if self.several or (export_advice(path) and self.stack.keys() - {"channels"}):
            raise PictureError(export_advice(path) or f"{path} {self.several}")
