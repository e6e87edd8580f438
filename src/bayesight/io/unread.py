"""Pictures in formats that are not read: what each is, and what to export instead."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path, PurePath

from bayesight.errors import warn
from bayesight.types import PathLike

RAW_SUFFIXES = frozenset(
    {
        *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mrw"),
        *(".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srw", ".x3f"),
    }
)
_PLAIN = "Export it as JPEG or TIFF."
_BIO_FORMATS = "Export it as OME-TIFF, with Fiji's Bio-Formats or bfconvert."
_REGION = "Export a region of it as OME-TIFF, with QuPath."
UNREAD = {
    **dict.fromkeys(RAW_SUFFIXES, ("a camera raw", _PLAIN)),
    **{
        f".{suffix}": (name, _PLAIN)
        for suffix, name in {
            **{"jxl": "a JPEG XL", "jp2": "a JPEG 2000", "psd": "a Photoshop"},
            **{"xcf": "a GIMP", "exr": "an OpenEXR", "dcm": "a DICOM"},
        }.items()
    },
    **{
        f".{suffix}": (f"{maker} {suffix.upper()}", _BIO_FORMATS)
        for maker, suffixes in {
            **{"a Zeiss": "czi lsm zvi", "a Leica": "lif lof", "a Nikon": "nd2"},
            **{"an Olympus": "oib oif oir", "an Imaris": "ims", "a Gatan": "dm3 dm4"},
        }.items()
        for suffix in suffixes.split()
    },
    **{
        f".{suffix}": (f"a whole-slide {suffix.upper()}", _REGION)
        for suffix in ("svs", "ndpi", "scn", "mrxs", "vsi", "bif", "vms", "isyntax", "qptiff")
    },
}


def export_advice(path: PathLike) -> str:
    """What a file that could not be read is, and what to export instead, if its suffix tells."""
    kind, cure = UNREAD.get(PurePath(path).suffix.lower(), ("", ""))
    return kind and f"{path} is {kind} file, which cannot be read here. {cure}"


def readable(files: Iterable[Path], suffixes: Collection[str]) -> list[Path]:
    """The files with these suffixes. Pictures in other formats are named in a warning."""
    found, unread = [], defaultdict(list)
    for file in files:
        if (suffix := file.suffix.lower()) in suffixes:
            found.append(file)
        elif suffix in UNREAD:
            unread[UNREAD[suffix]].append(file)
    for first, *others in unread.values():
        warn(f"Passed over{f', with {len(others)} more' * bool(others)}: {export_advice(first)}")
    return found
