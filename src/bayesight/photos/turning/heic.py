"""Turning a HEIC or AVIF picture by the rotation in its container, which is what viewers obey."""

import contextlib
import re
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bayesight.photos.turning.tagging import Splice, growth, shifted, tiff_edits

_EXIF_BLOCK = re.compile(rb"(?:Exif\0\0|\0\0\0\0)(II\*\0|MM\0\*)")


class _Box(NamedTuple):
    kind: bytes
    start: int
    content: int
    end: int


def heic_edits(data: bytes, degrees: int, tag: int) -> list[Splice]:
    """Turn the picture and its companions (thumbnail, depth, gain map) alike.

    `tag` is for the copy of the rotation that EXIF may hold.
    """
    meta = _only(b"meta", _boxes(data, 0, len(data)))
    parts = list(_boxes(data, meta.content + 4, meta.end))
    group = _only(b"iprp", parts)
    store = _only(b"ipco", _boxes(data, group.content, group.end))
    links = _only(b"ipma", _boxes(data, group.content, group.end))
    properties = list(_boxes(data, store.content, store.end))
    lists = {each.item: each for each in _property_lists(data, links)}
    pictures = [lists[item] for item in _whole_pictures(data, parts) if item in lists]
    mirrors, rotations = (
        {number for number, box in enumerate(properties, 1) if box.kind == kind}
        for kind in (b"imir", b"irot")
    )
    # The container counts anticlockwise, and mirrors afterwards.
    turns = (degrees if mirrors & {*pictures[0].properties} else -degrees) // 90 % 4
    places = (properties[number - 1].content for number in rotations)
    edits = [Splice(place, 1, bytes([(data[place] + turns) % 4])) for place in places]
    edits += _exif_copy(data, tag)
    if not (unturned := [each for each in pictures if rotations.isdisjoint(each.properties)]):
        return edits

    stored = [Splice(store.end, 0, struct.pack(">I4sB", 9, b"irot", turns))]
    linked = [
        edit for each in unturned for edit in each.with_one_more(len(properties) + 1, mirrors)
    ]
    added = growth(stored + linked)
    for box, more in (
        (store, growth(stored)),
        (links, growth(linked)),
        (group, added),
        (meta, added),
    ):
        edits.append(Splice(box.start, 4, struct.pack(">I", box.end - box.start + more)))
    return edits + stored + linked + _move_items(data, _only(b"iloc", parts), meta.end, added)


def _boxes(data: bytes, start: int, end: int) -> Iterator[_Box]:
    while start + 8 <= end:
        size, kind = struct.unpack_from(">I4s", data, start)
        header = 16 if size == 1 else 8
        size = _number(data, start + 8, 8) if size == 1 else size or end - start
        yield _Box(kind, start, start + header, start + size)
        start += max(size, header)


def _only(kind: bytes, boxes: Iterable[_Box]) -> _Box:
    found = [box for box in boxes if box.kind == kind]
    if len(found) != 1:
        raise ValueError(f"it has {len(found)} {kind.decode()} boxes")
    return found[0]


def _number(data: bytes, start: int, size: int) -> int:
    return int.from_bytes(data[start : start + size])


def _exif_copy(data: bytes, tag: int) -> list[Splice]:
    """Update the EXIF tag where there is one."""
    if found := _EXIF_BLOCK.search(data):
        with contextlib.suppress(struct.error):
            edits = tiff_edits(data[found.start(1) :], tag)
            return [] if growth(edits) else shifted(edits, found.start(1))
    return []


def _whole_pictures(data: bytes, parts: list[_Box]) -> list[int]:
    """The id of the main picture, then those of its thumbnails and auxiliary pictures."""
    primary = _only(b"pitm", parts)
    items = [_number(data, primary.content + 4, 4 if data[primary.content] else 2)]
    for references in (box for box in parts if box.kind == b"iref"):
        size = 4 if data[references.content] else 2
        boxes = _boxes(data, references.content + 4, references.end)
        items += [_number(data, b.content, size) for b in boxes if b.kind in (b"thmb", b"auxl")]
    return list(dict.fromkeys(items))


class _PropertyList(NamedTuple):
    item: int
    properties: list[int]
    start: int
    """Where its count is, which the properties' numbers follow."""
    number_size: int

    def with_one_more(self, number: int, mirrors: set[int]) -> list[Splice]:
        """Add a property, as an essential one, before any mirror."""
        count, size = len(self.properties), self.number_size
        rank = next((n for n, each in enumerate(self.properties) if each in mirrors), count)
        link = (number | 1 << (8 * size - 1)).to_bytes(size)
        return [
            Splice(self.start, 1, bytes([count + 1])),
            Splice(self.start + 1 + rank * size, 0, link),
        ]


def _property_lists(data: bytes, links: _Box) -> Iterator[_PropertyList]:
    id_size, size = 4 if data[links.content] else 2, 1 + data[links.content + 3] % 2
    place = links.content + 8
    while place < links.end:
        start = place + id_size
        end = start + 1 + data[start] * size
        numbers = [
            _number(data, at, size) % 2 ** (8 * size - 1) for at in range(start + 1, end, size)
        ]
        yield _PropertyList(_number(data, place, id_size), numbers, start, size)
        place = end


def _move_items(data: bytes, table: _Box, beyond: int, distance: int) -> list[Splice]:
    """Correct the file offsets of the items that lie after the grown boxes."""
    version, place = data[table.content], table.content + 4
    offset_size, length_size = divmod(data[place], 16)
    base_size, index_size = divmod(data[place + 1], 16)
    index_size, id_size = index_size if version else 0, 4 if version == 2 else 2
    fields, place = [], place + 2 + id_size
    while place < table.end:
        place += id_size + (2 if version else 0)
        in_file = not version or not data[place - 1] % 16
        base, place = place + 2, place + 2 + base_size + 2
        step = index_size + offset_size + length_size
        extents = [place + n * step + index_size for n in range(_number(data, place - 2, 2))]
        place += len(extents) * step
        if in_file and _number(data, base, base_size):
            fields.append((base, base_size))
        elif in_file:
            fields += [(extent, offset_size) for extent in extents]
    return [
        Splice(start, size, (_number(data, start, size) + distance).to_bytes(size))
        for start, size in fields
        if _number(data, start, size) >= beyond
    ]
