"""What the page may send, with its limits."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from bayesight.io.raster.grid import Window
from bayesight.paint.viewing.layers import View

MAX_POINTS = 10_000
MAX_VIEW_PIXELS = 4096 * 4096
_FAR = 10**8

Coordinate = Annotated[float, Field(ge=-_FAR, le=_FAR)]
Index = Annotated[int, Field(ge=0, le=_FAR)]
Bands = Annotated[list[Index], Field(min_length=1, max_length=3)]
Clip = Annotated[float, Field(ge=0, le=25)]
Gamma = Annotated[float, Field(ge=0.1, le=10)]


class _Message(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")


class Stroke(_Message):
    tool: Literal["brush", "polygon"]
    code: int = Field(ge=0, le=255)
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=1, max_length=MAX_POINTS)
    radius: float = Field(default=1, gt=0, le=10**5)


class ClassChange(_Message):
    name: str | None = None
    colour: str | None = None
    weight: float | None = None


class Display(_Message):
    bands: Bands
    limits: list[tuple[float, float]] = Field(min_length=1, max_length=3)
    clip: Clip
    gamma: Gamma


class Area(_Message):
    """A window in the pixels of a level."""

    level: int = Field(ge=0, le=24)
    top: Index
    left: Index
    height: Index = Field(gt=0)
    width: Index = Field(gt=0)
    scale: int = Field(default=1, ge=1, le=64)
    """How many times to enlarge the strokes."""

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.height * self.width * self.scale**2 > MAX_VIEW_PIXELS:
            raise ValueError(f"a view may have at most {MAX_VIEW_PIXELS:,} pixels")
        return self

    def view(self) -> View:
        window = Window(self.top, self.left, self.top + self.height, self.left + self.width)
        return View(window, self.level)


class ImageArea(Area):
    band: Bands
    low: list[float]
    high: list[float]
    gamma: Gamma = 1

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not len(self.band) == len(self.low) == len(self.high) != 2:
            raise ValueError("give one band or three, each with a low and a high value")
        return self


class Stretch(_Message):
    bands: Bands
    clip: Clip
    area: Area | None = None


class Skipped(_Message):
    places: list[tuple[Index, Index]] = Field(default=[], max_length=100)


class ExportRequest(_Message):
    labels_only: bool = False
