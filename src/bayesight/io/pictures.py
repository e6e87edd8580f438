"""Finding ordinary picture files, and loading them the way a viewer displays them."""

import contextlib
import functools
import os
import struct
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from bayesight.errors import BayesightError, InputError, MissingExtraError, listing, warn
from bayesight.types import Array, PathLike

STROKES_FILE = "strokes.sqlite"
HEIC_SUFFIXES = frozenset({".heic", ".heif", ".hif"})
SUFFIXES = HEIC_SUFFIXES | {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".gif"),
    *(".pbm", ".pgm", ".ppm"),
}
# Pillow knows many more, some of which it opens by running other programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "PPM")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
# What Pillow and its decoders raise on damaged bytes.
DAMAGE = (
    *(OSError, ValueError, SyntaxError, EOFError, struct.error, RuntimeError),
    *(LookupError, TypeError, ArithmeticError),
)
# For each value of the EXIF Orientation tag, what a viewer does to the stored pixels.
DISPLAY_STEP = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class PictureError(InputError):
    """One picture that cannot be read; a batch names it and goes on."""


def find_pictures(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """The files named, and the pictures in and below the folders named, each once.

    Paths are as reached from the argument. Hidden names and painting projects are passed over.
    """
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(p) for p in paths]
    found: dict[str, Path] = {}
    for path in given:
        if not os.path.lexists(path):  # a broken link is one unreadable picture
            raise InputError(f"{path} does not exist.")
        for file in files_below(path) if path.is_dir() else [path]:
            found.setdefault(os.path.realpath(file), file)
    if not found:
        raise InputError(
            f"No pictures in {listing(given)}. Looked for JPEG, PNG, TIFF, WebP, HEIC and BMP."
        )
    return list(found.values())


def class_folders(folder: PathLike) -> dict[str, list[Path]]:
    """The pictures of each class, from a folder that has one subfolder per class."""
    root = Path(folder)
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Name one that has a subfolder per class.")
    subfolders = sorted(path for path in root.iterdir() if path.is_dir() and _visible(path.name))
    classes = {path.name: list(files_below(path)) for path in subfolders}
    if empty := [name for name, files in classes.items() if not files]:
        raise InputError(f"No pictures in {root / empty[0]}. Add some, or remove the folder.")
    if len(classes) < 2:
        raise InputError(
            f"{root} needs a subfolder of pictures for each of at least two classes; "
            f"it has {listing(classes) or 'none'}."
        )
    files = (path for path in root.iterdir() if path.is_file() and _visible(path.name))
    if loose := sorted(path.name for path in files if path.suffix.lower() in SUFFIXES):
        warn(f"Not used, being in no class's subfolder of {root}: {listing(loose)}.")
    return classes


def _visible(name: str) -> bool:
    """False for what systems leave beside pictures: resource forks, thumbnails and drafts."""
    return not name.startswith(".") and name not in ("__MACOSX", "@eaDir")


def _holds_inputs(folder: Path) -> bool:
    """False also for a painting project, whose exports lie beside its image."""
    return _visible(folder.name) and not os.path.lexists(folder / STROKES_FILE)


def files_below(folder: Path, suffixes: Collection[str] = SUFFIXES) -> Iterator[Path]:
    seen = set()
    for parent, subfolders, names in os.walk(folder, onerror=_unlistable, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:  # a link back up the tree
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if _holds_inputs(Path(parent, name)))
        files = (Path(parent, name) for name in sorted(filter(_visible, names)))
        yield from (file for file in files if file.suffix.lower() in suffixes)


def _unlistable(error: OSError) -> None:
    warn(f"Skipped: cannot list the folder {error.filename}: {error.strerror}.")


@functools.cache
def _load_heic_decoder() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def _formats_for(path: PathLike, start: bytes) -> tuple[str, ...]:
    if start[4:8] != b"ftyp" or start[8:12] not in _HEIC_BRANDS:
        return _FORMATS
    try:
        _load_heic_decoder()
    except ImportError as error:
        raise PictureError(str(MissingExtraError(f"Reading {path}", "heic"))) from error
    return ("HEIF",)


@contextlib.contextmanager
def open_picture(path: PathLike) -> Iterator[Image.Image]:
    """Open a picture without decoding it. Damage met inside the block raises PictureError."""
    try:
        # Given a name, Pillow maps an uncompressed TIFF into memory with its sides swapped
        # if it has an Orientation tag. Given a stream it does not.
        with Path(path).open("rb") as stream:
            formats = _formats_for(path, stream.read(12))
            with Image.open(stream, formats=formats) as image:
                yield image
    except BayesightError:
        raise
    except Image.DecompressionBombError as error:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6
        raise PictureError(f"{path} is over the limit of {limit} megapixels. Shrink it.") from error
    except UnidentifiedImageError as error:
        raise PictureError(f"{path} is damaged or is not a picture of a known format.") from error
    except DAMAGE as error:
        if isinstance(error, OSError) and error.filename:
            raise PictureError(f"Cannot read {path}: {error.strerror}.") from error
        raise PictureError(f"{path} is damaged ({str(error).strip()}).") from error


def orientation_tag(image: Image.Image) -> int:
    """The EXIF Orientation, 1 to 8; 1 if it is absent or unusable, as viewers take it."""
    try:
        tag = image.getexif().get(ExifTags.Base.Orientation)
    except DAMAGE:
        return 1
    return tag if isinstance(tag, int) and tag in DISPLAY_STEP else 1


def displayed(image: Image.Image, least_side: int | None = None) -> Image.Image:
    """Decode an open picture, turned by its EXIF tag, with transparent parts on white.

    The result is RGB, or grey at the file's own depth, and carries no metadata. Given
    `least_side`, a JPEG is decoded at a reduced size, which is many times faster.
    """
    if least_side and image.format in ("JPEG", "MPO"):
        image.draft(None, (least_side, least_side))
    image.load()  # TIFF and HEIC turn themselves here, and drop their tag
    step = DISPLAY_STEP.get(orientation_tag(image))
    plain = _grey_or_rgb(image)
    plain = plain.copy() if step is None else plain.transpose(step)
    plain.info = {}
    return plain


def _grey_or_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return image
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)


def read_picture(path: PathLike) -> Array:
    """A picture as displayed: (rows, columns, 3) uint8, or (rows, columns) at its own depth."""
    with open_picture(path) as image:
        pixels = np.array(displayed(image))
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
