"""The XMP files in which photo managers keep a photo's keywords and orientation."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from xml.dom import minidom
from xml.parsers.expat import ExpatError

from PIL import IptcImagePlugin

from bayesight.io.files import HEIC_SUFFIXES, SUFFIXES
from bayesight.io.formats.decoding import open_picture
from bayesight.io.formats.header import PictureError
from bayesight.io.outputs import atomic_output
from bayesight.io.unread import RAW_SUFFIXES

_Name = tuple[str, str]

XMP_ORIENTATION = re.compile(rb"""tiff:Orientation(?:\s*=\s*["']|(?:\s[^<>]*)?>)\s*([0-8])""")
_OWNER = re.compile(rb"""photoshop:SidecarForExtension(?:\s*=\s*["']|>)\s*(\w+)""")
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_SUBJECT = "http://purl.org/dc/elements/1.1/", "subject"
# Where a sidecar has one of the other two, its program reads that instead of the subject.
_LISTS = (
    _SUBJECT,
    ("http://ns.adobe.com/lightroom/1.0/", "hierarchicalSubject"),
    ("http://www.digikam.org/ns/1.0/", "TagsList"),
)
# The keywords that were not there until they were written here, and so may be taken back.
_WRITTEN = "urn:bayesight:xmp:1/", "Added"
_IPTC_KEYWORDS = 2, 25
_EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_RDF}"/></x:xmpmeta>'.encode()


def sidecars_of(photo: Path) -> list[Path]:
    """`a.jpg.xmp`, as digiKam and darktable name it, and Adobe's `a.xmp` if it is the photo's."""
    full = _existing(photo.with_name(f"{photo.name}.xmp"), ".xmp")
    short = [each for each in _existing(photo, ".xmp") if _belongs(each.read_bytes(), photo)]
    return [*full, *short]


def _existing(path: Path, suffix: str) -> list[Path]:
    spellings = path.with_suffix(suffix), path.with_suffix(suffix.upper())
    return [each for each in spellings if each.is_file()][:1]


def _belongs(sidecar: bytes, photo: Path) -> bool:
    """A raw file and its JPEG share a stem, and the sidecar is then the raw file's."""
    if stated := _OWNER.search(sidecar):
        return stated[1].decode().lower() == photo.suffix[1:].lower()
    others = {*SUFFIXES, *RAW_SUFFIXES} - {photo.suffix.lower()}
    return not any(_existing(photo, suffix) for suffix in others)


def check_orientation(photo: Path, old: int, new: int) -> int | None:
    """The tag of a sidecar that must follow. Refuses a photo whose sidecar cannot take the `new`.

    That is `old`, or the 0 by which digiKam and some phones state none.
    """
    behind = None
    for sidecar in sidecars_of(photo):
        tags = set(map(int, XMP_ORIENTATION.findall(sidecar.read_bytes())))
        if tags - {0, old, new}:
            raise PictureError(f"{photo} has been turned another way in {sidecar.name}.")
        if tags - {new}:
            check_writable(sidecar)
            behind = max(tags - {new})
    return behind


def set_orientation(photo: Path, old: int, new: int) -> None:
    """Change one digit, so that a sidecar follows its photo whatever else has been edited in it."""

    def turned(found: re.Match[bytes]) -> bytes:
        return found[0][:-1] + b"%d" % new if int(found[1]) == old else found[0]

    for sidecar in sidecars_of(photo):
        before = sidecar.read_bytes()
        if (after := XMP_ORIENTATION.sub(turned, before)) != before:
            _write(sidecar, after)


def set_keyword(photo: Path, keyword: str | None, rivals: Collection[str] = ()) -> bool:
    """Put it in the photo's sidecars, in place of any of its `rivals` that was put there so.

    The owner's word stands: a rival of their own, or this one deleted. Returns whether it is there.
    """
    contents = {sidecar: sidecar.read_bytes() or _EMPTY for sidecar in sidecars_of(photo)}
    if not contents:
        contents[photo.with_name(f"{photo.name}.xmp")] = _EMPTY
        short = photo.with_suffix(".xmp")  # Lightroom looks for no other name, and not for a JPEG
        if photo.suffix.lower() in HEIC_SUFFIXES and _belongs(b"", photo) and not short.exists():
            contents[short] = _EMPTY
    there = False
    for sidecar, content in contents.items():
        root = _parse(content, sidecar)
        before = _serialised(root)
        _put_keyword(root, keyword, {*rivals} - {keyword}, photo)
        if (after := _serialised(root)) != before:
            _write(sidecar, after)
        there |= keyword in _texts(root, *_LISTS)
    return there


def _parse(content: bytes, source: Path) -> minidom.Element:
    """The element that holds the properties."""
    try:
        return minidom.parseString(content.rstrip(b"\0")).getElementsByTagNameNS(_RDF, "RDF")[0]
    except (ExpatError, IndexError) as error:
        raise PictureError(f"The XMP of {source} is damaged.") from error


def _put_keyword(root: minidom.Element, keyword: str | None, rivals: set[str], photo: Path) -> None:
    written = {*_texts(root, _WRITTEN)}
    for item in _items(root, *_LISTS, _WRITTEN):
        if _text(item) in written & rivals and item.parentNode:
            item.parentNode.removeChild(item)
    if keyword is None or keyword in written:
        return
    # A sidecar's list hides the photo's, and so starts with those.
    hidden = [] if root.getElementsByTagNameNS(*_SUBJECT) else _embedded_keywords(photo)
    own = {*hidden, *_texts(root, *_LISTS)}
    if keyword not in own:
        if own & rivals:
            return
        _add_list(root, _WRITTEN, "bayesight")
        _add_item(root, keyword, [_WRITTEN], photo)
    _add_list(root, _SUBJECT, "dc")
    for text in (*hidden, keyword):
        _add_item(root, text, _LISTS, photo)


def _add(parent: minidom.Element, namespace: str, name: str) -> minidom.Element:
    assert parent.ownerDocument
    return parent.appendChild(parent.ownerDocument.createElementNS(namespace, name))


def _add_list(root: minidom.Element, name: _Name, prefix: str) -> None:
    if not root.getElementsByTagNameNS(*name):
        described = root.getElementsByTagNameNS(_RDF, "Description")
        holder = _add(root, _RDF, f"{root.prefix}:Description")
        about = described[0].getAttributeNS(_RDF, "about") if described else ""
        holder.setAttribute(f"{root.prefix}:about", about)
        holder.setAttribute(f"xmlns:{prefix}", name[0])
        _add(holder, name[0], f"{prefix}:{name[1]}")


def _add_item(root: minidom.Element, text: str, names: Iterable[_Name], photo: Path) -> None:
    """To those of these lists that are there and lack it."""
    assert root.ownerDocument
    for listed in (each for name in names for each in root.getElementsByTagNameNS(*name)):
        bags = listed.getElementsByTagNameNS(_RDF, "*")
        if not bags and _text(listed).strip():
            raise PictureError(f"The keywords in the sidecar of {photo} are not a list.")
        bag = bags[0] if bags else _add(listed, _RDF, f"{root.prefix}:Bag")
        if text not in map(_text, listed.getElementsByTagNameNS(_RDF, "li")):
            _add(bag, _RDF, f"{root.prefix}:li").appendChild(
                root.ownerDocument.createTextNode(text)
            )


def _serialised(root: minidom.Element) -> bytes:
    """minidom writes an attribute's bare, and so they would be read back as spaces."""

    def escaped(found: re.Match[bytes]) -> bytes:
        return found[1] or re.sub(rb"[\t\n\r]", lambda each: b"&#%d;" % ord(each[0]), found[0])

    assert root.ownerDocument
    xml = root.ownerDocument.toxml("utf-8")
    return re.sub(rb"(?s)(<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>)|<[^>]*>", escaped, xml)


def _items(root: minidom.Element, *names: _Name) -> list[minidom.Element]:
    lists = (listed for name in names for listed in root.getElementsByTagNameNS(*name))
    return [item for listed in lists for item in listed.getElementsByTagNameNS(_RDF, "li")]


def _texts(root: minidom.Element, *names: _Name) -> list[str]:
    return list(map(_text, _items(root, *names)))


def _text(element: minidom.Element) -> str:
    return "".join(child.nodeValue or "" for child in element.childNodes)


def _embedded_keywords(photo: Path) -> list[str]:
    with open_picture(photo) as image:
        packet = image.info.get("xmp")
        iptc = IptcImagePlugin.getiptcinfo(image) or {}  # type: ignore[arg-type]
    if listed := packet and _texts(_parse(packet, photo), _SUBJECT):
        return listed
    older = iptc.get(_IPTC_KEYWORDS, [])
    return [_decoded(each) for each in ([older] if isinstance(older, bytes) else older)]


def _decoded(text: bytes) -> str:
    """IPTC seldom says which of these two it is in."""
    try:
        return text.decode()
    except UnicodeError:
        return text.decode("cp1252", "replace")


def check_writable(path: Path) -> None:
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PictureError(f"{path} is read-only.")


def _write(sidecar: Path, content: bytes) -> None:
    check_writable(sidecar)
    with atomic_output(sidecar, overwrite=True) as draft:
        draft.write_bytes(content)
