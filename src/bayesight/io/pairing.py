"""Which mask, labels or outlines go with which image: by name, the same way in every job."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path, PurePosixPath

from bayesight.errors import InputError, listing
from bayesight.io.files import SUFFIXES, files_below, suffix_of
from bayesight.types import PathLike

_LABEL_WORDS = r"(?:cp_)?masks?|labels?|roiset|rois|gt|seg|segmentation|truth|annotations?|clouds?"
LABEL_WORD = re.compile(rf"(?<![a-z])({_LABEL_WORDS})(?![a-z])")
_ROLE_WORD = re.compile(rf"(?<![a-z])({_LABEL_WORDS}|images?|imgs?|tiff?|ome|png|jpe?g)(?![a-z])")


def partners(
    pictures: Sequence[Path], folder: PathLike, suffixes: Collection[str] = SUFFIXES
) -> dict[Path, Path]:
    """The mask, labels or outlines in and below `folder` of each picture that has them."""
    root, own = Path(folder), {picture.resolve() for picture in pictures}
    files = [file for file in files_below(root, suffixes) if file.resolve() not in own]
    top = os.path.commonpath([picture.absolute().parent for picture in pictures])
    names = {p: without_suffix(p.absolute().relative_to(top).as_posix()) for p in pictures}
    return pair_by_name(names, root, files)


def pair_by_name(names: Mapping[Path, str], root: Path, files: Sequence[Path]) -> dict[Path, Path]:
    """By the same path, then by a like path, then by a like file name wherever it lies.

    `names` has each image's path below its own folder, without the suffix. A partner may be a
    folder, which holds a mask for each class.
    """
    named = {file: without_suffix(file.relative_to(root).as_posix()) for file in files}
    folders = {f.parent: f.parent.relative_to(root).as_posix() for f in files if f.parent != root}
    # The pictures of one class's folder, whose masks are in a folder of the same name among others.
    longer = {path: f"{path.absolute().parent.name}/{name}" for path, name in names.items()}
    rules: list[tuple[Mapping[Path, str], Mapping[Path, str], Callable[[str], str]]] = [
        (names, named, str),
        (longer, named, str),
        (names, named, _plain),
        (names, folders, str),
        (names, named, lambda name: _plain(PurePosixPath(name).name)),
    ]
    paired: dict[Path, Path] = {}
    for wanted, offered, key in rules:
        taken, found = set(paired.values()), defaultdict(list)
        for path, name in offered.items():
            if taken.isdisjoint((path, path.parent)):
                found[key(name)].append(path)
        namesakes = Counter(map(key, wanted.values()))
        for image, name in wanted.items():
            own = [] if image in paired else found.get(key(name), [])
            own = [path for path in own if not _is_of_a_sibling(path, image, root)]
            if own and (len(own) > 1 or namesakes[key(name)] > 1):
                raise InputError(
                    f"Cannot tell whether {listing(own)} goes with {image}, as another file has "
                    "a like name. Give an image and its partner the same path."
                )
            if own:
                paired[image] = own[0]
    return paired


def _is_of_a_sibling(partner: Path, image: Path, root: Path) -> bool:
    """As masks/oak/1.png is not for ash/1.png, if there is an oak/ beside ash/."""
    if partner.parent == root or _plain(partner.parent.name) in ("", _plain(image.parent.name)):
        return False
    sibling = image.absolute().parent.parent / partner.parent.name
    return sibling.is_dir() and not any(map(sibling.samefile, (image.parent, partner.parent)))


def without_suffix(name: str) -> str:
    return name.removesuffix(suffix_of(name))


def _plain(name: str) -> str:
    """What is left of a name without words such as "mask" and "image"."""
    return " ".join(re.findall(r"[^\W_]+", _ROLE_WORD.sub(" ", name.casefold())))
