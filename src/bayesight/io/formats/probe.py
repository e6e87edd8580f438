"""The one look at a picture file's header, by which every job reads it."""

from pathlib import Path

from bayesight.io.formats.decoding import (
    ORIENTATIONS,
    TIFF_STARTS,
    check_not_raw,
    is_beyond_pillow,
    naming_damage,
    open_picture,
    orientation_tag,
)
from bayesight.io.formats.header import Header
from bayesight.types import PathLike

# A JPEG stores a block's mean in steps of an eighth of this table entry, and its waves in steps
# of about a quarter.
_JPEG_STEP_SHARE = 1 / 4
_GREY_MODES = ("1", "L", "I", "F")


def probe(path: PathLike) -> Header:
    """No pixel is decoded."""
    check_not_raw(path)
    with naming_damage(path), Path(path).open("rb") as file:
        if file.read(4) in TIFF_STARTS:
            from bayesight.io.formats.tiff import tiff_header  # slow to import

            return tiff_header(Path(path))
    with open_picture(path) as image:
        # The other pictures of these two are previews and depth maps.
        frames = 1 if image.format in ("MPO", "HEIF") else getattr(image, "n_frames", 1)
        tables, tag = getattr(image, "quantization", {}), orientation_tag(image)
        return Header(  # a palette may be a look-up table, which the rasters know how to tell
            image.size if ORIENTATIONS[tag][1] % 2 else (image.height, image.width),
            tag,
            colour=not image.mode.startswith(_GREY_MODES),
            shallow=(image.mode != "P" or frames > 1) and not is_beyond_pillow(image),
            step=_JPEG_STEP_SHARE * max((table[0] for table in tables.values()), default=0),
            several=f"has {frames} frames. Save each as a picture." * (frames > 1),
        )
