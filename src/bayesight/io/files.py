"""Finding the pictures among a user's files and folders."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from bayesight.errors import InputError, listing, warn
from bayesight.types import PathLike

STROKES_FILE = "strokes.sqlite"
# AVIF is the same container with another codec.
HEIC_SUFFIXES = frozenset({".heic", ".heif", ".hif", ".avif"})
SUFFIXES = HEIC_SUFFIXES | {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".gif"),
    *(".pbm", ".pgm", ".ppm"),
}
RAW_SUFFIXES = frozenset(
    {
        *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mrw"),
        *(".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srw", ".x3f"),
    }
)
# Pictures too, so a folder's are named: those of cameras, editors and microscopes.
_UNREAD_SUFFIXES = RAW_SUFFIXES | {
    *(".jxl", ".jp2", ".psd", ".xcf", ".exr"),
    *(".czi", ".nd2", ".lif", ".lsm", ".oib", ".oir", ".vsi", ".svs", ".ndpi"),
}


def find_pictures(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """The files named, and the pictures in and below the folders named, each once.

    Paths are as reached from the argument. Hidden names and painting projects are passed over.
    Pictures in formats that are not read, such as camera raw files, are named in a warning.
    """
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(p) for p in paths]
    found: dict[str, Path] = {}
    for path in given:
        if not os.path.lexists(path):  # a broken link is one unreadable picture
            raise InputError(f"{path} does not exist.")
        for file in _pictures_below(path) if path.is_dir() else [path]:
            found.setdefault(os.path.realpath(file), file)
    if not found:
        raise InputError(
            f"No pictures in {listing(given)}. Looked for JPEG, PNG, TIFF, WebP, HEIC and others."
        )
    return list(found.values())


def class_folders(folder: PathLike) -> dict[str, list[Path]]:
    """The pictures of each class, from a folder that has one subfolder per class."""
    root = Path(folder)
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Name one that has a subfolder per class.")
    subfolders = sorted(path for path in root.iterdir() if path.is_dir() and _visible(path.name))
    classes = {path.name: _pictures_below(path) for path in subfolders}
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


def _pictures_below(folder: Path) -> list[Path]:
    files = list(files_below(folder, SUFFIXES | _UNREAD_SUFFIXES))
    if unread := [file for file in files if file.suffix.lower() in _UNREAD_SUFFIXES]:
        warn(
            f"Passed over, being in a format that is not read: {listing(unread, most=5)}. "
            "Export them as JPEG or TIFF."
        )
    return [file for file in files if file.suffix.lower() in SUFFIXES]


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
