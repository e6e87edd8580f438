"""Reading a picture to be measured, and refusing one of which only a part would be."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bayesight.errors import InputError, warn
from bayesight.io.pictures.picture import Picture
from bayesight.run import option
from bayesight.types import Array


@dataclass(frozen=True, eq=False)
class Reading:
    picture: Array
    opaque: Array | None = None
    step: float = 0.0
    """The levels that compression may have added to a plain ground."""


def read_whole(path: Path, bands: str | None = None) -> Reading:
    """The one grey or RGB picture in a file, or the one or three bands that are picked."""
    picture = Picture(path, bands)
    count = len(picture.channels)
    if count != 1 and not (picture.colour or (bands and count == 3)):
        picture.close()
        raise InputError(f"{path} has {count} bands. Pick one or three with {option('bands')}.")
    if not np.isclose(picture.header.aspect, 1, rtol=0.02):
        warn(f"The pixels of {path} are not square, so its shapes and sizes are distorted.")
    return Reading(*picture.read(), picture.step)
