"""Finding the pictures among a user's files and folders."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import TypeVar

from bayesight.errors import InputError, listing, warn
from bayesight.io.tables.cells import WORKBOOKS
from bayesight.io.unread import UNREAD, readable
from bayesight.legend import usual_spellings
from bayesight.types import PathLike

T = TypeVar("T")

# AVIF is the same container with another codec.
HEIC_SUFFIXES = frozenset({".heic", ".heif", ".hif", ".avif"})
SUFFIXES = HEIC_SUFFIXES | {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".gif"),
    *(".pbm", ".pgm", ".ppm"),
}
IMAGE_SUFFIXES = SUFFIXES | {".jp2", ".vrt", ".img", ".hdr", ".nc"}
VECTOR_SUFFIXES = (
    *(".gpkg", ".shp", ".geojson", ".json", ".fgb", ".kml", ".kmz", ".gml", ".sqlite", ".zip"),
    *(".roi", ".geojson.gz"),
)
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", *WORKBOOKS)
# Only when named: in a folder of masks, such a file is more likely something else.
_NAMED_SUFFIXES = (*VECTOR_SUFFIXES, *TABLE_SUFFIXES, ".gdb", ".gpx", ".tab", ".mif")
IGNORE_FILE = ".bayesightignore"
"""No search for inputs enters a folder that holds this, and no pattern of names takes it."""
# What systems and programs leave beside pictures: resource forks, thumbnails, drafts and projects.
_CLUTTER = (".*", "__MACOSX", "@eaDir", "*.paint")
_SIDE_FILE = re.compile(r"\.(aux\.xml|aux|ovr|msk|prj|wld|[tjp][fgp2]w|tifw|xml|sta|enp)$", re.I)


def is_vector(source: object) -> bool:
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    path = path.partition("?")[0] if "://" in path else path
    return suffix_of(path).lower() in _NAMED_SUFFIXES


def suffix_of(path: PathLike) -> str:
    """With `.gz`, also the suffix before it."""
    file = PurePath(path)
    return "".join(file.suffixes[-2:]) if file.suffix.lower() == ".gz" else file.suffix


def without_side_files(given: Iterable[T]) -> list[T]:
    """Less what a pattern such as `B*` matches besides: projects, statistics and world files."""
    items = list(given)
    paths = [Path(item) if isinstance(item, str | os.PathLike) else None for item in items]
    names = {str(path) for path in paths if path}
    stems = Counter(path.with_suffix("") for path in paths if path and path.name)

    def is_beside(path: Path) -> bool:
        if os.path.isdir(path):  # noqa: PTH112 (long URLs)
            return path.suffix == ".paint" or os.path.lexists(path / IGNORE_FILE)
        if not (side := _SIDE_FILE.search(path.name) or re.search(r"\.hdr$", path.name, re.I)):
            return False
        owner = path.with_name(path.name[: side.start()] or "_")
        return str(owner) in names or stems[owner] > 1

    kept = [item for item, path in zip(items, paths, strict=True) if not (path and is_beside(path))]
    return kept or items


def find_pictures(
    paths: PathLike | Iterable[PathLike], is_one: Callable[[Path], bool] = lambda _: False
) -> list[Path]:
    """The files named, and the pictures in and below the folders named, each once.

    Paths are as reached from the argument. Hidden names and outputs are passed over.
    Pictures in formats that are not read, such as camera raw files, are named in a warning.
    `is_one` tells a folder that is itself one picture, as a satellite product is.
    """
    try:
        given = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(p) for p in paths]
    except TypeError:
        raise InputError("Give pictures by the paths of their files or folders.") from None
    found: dict[str, Path] = {}
    for path in without_side_files(given):
        if not os.path.lexists(path):  # a broken link is one unreadable picture
            raise InputError(f"{path} does not exist.")
        for file in _pictures_below(path) if path.is_dir() and not is_one(path) else [path]:
            found.setdefault(os.path.realpath(file), file)
    if not found:
        raise InputError(
            f"No pictures in {listing(given) or 'an empty list'}. "
            "Looked for JPEG, PNG, TIFF, WebP, HEIC and others."
        )
    return list(found.values())


def class_folders(folder: PathLike) -> dict[str, list[Path]]:
    """The pictures of each class, from a folder that has one subfolder per class."""
    root = Path(folder)
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Name one that has a subfolder per class.")
    subfolders = sorted(path for path in root.iterdir() if path.is_dir() and _visible(path.name))
    names, classes = usual_spellings(path.name for path in subfolders), dict[str, list[Path]]()
    for path in subfolders:
        classes.setdefault(names[path.name], []).extend(_pictures_below(path))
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
    return readable(files_below(folder, {*SUFFIXES, *UNREAD}), SUFFIXES)


def _visible(name: str) -> bool:
    return not any(fnmatchcase(name, pattern) for pattern in _CLUTTER)


def _holds_inputs(folder: Path) -> bool:
    return _visible(folder.name) and not os.path.lexists(folder / IGNORE_FILE)


def files_below(folder: Path, suffixes: Collection[str] = SUFFIXES) -> Iterator[Path]:
    return (f for _, files in walk(folder) for f in files if suffix_of(f).lower() in suffixes)


def images_below(folder: Path) -> list[Path]:
    """The files that may be scenes. An ENVI image counts once, whatever its data file is called."""
    # The data of an ENVI image may bear a camera's suffix.
    named = files_below(folder, IMAGE_SUFFIXES | UNREAD.keys() - {".raw"})
    return without_headers(readable(named, IMAGE_SUFFIXES))


def without_headers(files: Iterable[Path]) -> list[Path]:
    found = list(files)
    data = [file for file in found if file.suffix.lower() in (".img", ".tif", ".tiff")]
    described = {name for file in data for name in (file, file.with_suffix(""))}
    return [f for f in found if f.suffix.lower() != ".hdr" or f.with_suffix("") not in described]


def walk(folder: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder that may hold inputs, from the top down, with its visible files."""
    seen = set()
    for parent, subfolders, names in os.walk(folder, onerror=_unlistable, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:  # a link back up the tree
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if _holds_inputs(Path(parent, name)))
        yield Path(parent), [Path(parent, name) for name in sorted(filter(_visible, names))]


def _unlistable(error: OSError) -> None:
    warn(f"Skipped: cannot list the folder {error.filename}: {error.strerror}.")


def short_names(files: Sequence[Path]) -> list[str]:
    """For a page that will be passed on: with only the folders that tell the files apart."""
    if len({file.name for file in files}) == len(files):
        return [file.name for file in files]
    shared = os.path.commonpath([file.absolute().parent for file in files])
    return [file.absolute().relative_to(shared).as_posix() for file in files]
