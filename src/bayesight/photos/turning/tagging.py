"""Turning a picture by its orientation tag alone, as a few byte edits that can be reversed.

Nothing is decoded or encoded, and no other byte changes its meaning: where an EXIF directory must
grow, a copy is appended, so that offsets into the block (maker notes have many) stay right.
"""

import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bayesight.io.formats.decoding import ORIENTATIONS
from bayesight.photos.sidecars import XMP_ORIENTATION

_ORIENTATION, _XMP, _SHORT = 0x0112, 0x02BC, 3
_EXIF_PREFIX = b"Exif\0\0"
_XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"
_LONGEST_SEGMENT = 0xFFFF


class Splice(NamedTuple):
    """Put `content` in place of `length` bytes at `start`."""

    start: int
    length: int
    content: bytes


def edited(data: bytes, edits: Sequence[Splice]) -> bytes:
    parts, done = [], 0
    for start, length, content in sorted(edits):
        parts += [data[done:start], content]
        done = start + length
    return b"".join([*parts, data[done:]])


def reversal(data: bytes, edits: Sequence[Splice]) -> list[Splice]:
    """The edits that bring `edited(data, edits)` back to `data`."""
    undo, grown = [], 0
    for start, length, content in sorted(edits):
        undo.append(Splice(start + grown, len(content), data[start : start + length]))
        grown += len(content) - length
    return undo


def turned_tag(tag: int, degrees: int) -> int:
    mirrored, turns = ORIENTATIONS[tag]
    wanted = mirrored, (turns + degrees // 90) % 4
    return next(other for other, steps in ORIENTATIONS.items() if steps == wanted)


def shifted(edits: Sequence[Splice], offset: int) -> list[Splice]:
    return [edit._replace(start=edit.start + offset) for edit in edits]


def growth(edits: Sequence[Splice]) -> int:
    return sum(len(edit.content) - edit.length for edit in edits)


def tiff_edits(tiff: bytes, tag: int) -> list[Splice]:
    """For a TIFF file, or an EXIF block, which is one too."""
    order = {b"II*\0": "<", b"MM\0*": ">"}.get(tiff[:4])
    if order is None:
        raise ValueError("its tags are damaged or in BigTIFF form")
    (first,) = struct.unpack_from(f"{order}I", tiff, 4)
    (count,) = struct.unpack_from(f"{order}H", tiff, first)
    end = first + 2 + 12 * count
    numbers = {p: struct.unpack_from(f"{order}H", tiff, p)[0] for p in range(first + 2, end, 12)}
    entry = struct.pack(f"{order}HHIHH", _ORIENTATION, _SHORT, 1, tag, 0)
    xmp = []
    for place in (place for place, number in numbers.items() if number == _XMP):
        length, start = struct.unpack_from(f"{order}II", tiff, place + 4)
        xmp += _xmp_edits(tiff, start, start + length, tag)
    if places := [place for place, number in numbers.items() if number == _ORIENTATION]:
        return xmp + [Splice(place, 12, entry) for place in places]
    split = min((place for place, number in numbers.items() if number > _ORIENTATION), default=end)
    padding = bytes(len(tiff) % 2)
    directory = struct.pack(f"{order}H", count + 1) + tiff[first + 2 : split] + entry
    directory += tiff[split:end] + tiff[end : end + 4].ljust(4, b"\0")
    pointer = struct.pack(f"{order}I", len(tiff) + len(padding))
    return [*xmp, Splice(4, 4, pointer), Splice(len(tiff), 0, padding + directory)]


def _new_exif(tag: int) -> bytes:
    return b"MM\0*" + struct.pack(">IHHHIHHI", 8, 1, _ORIENTATION, _SHORT, 1, tag, 0, 0)


def _exif_edits(data: bytes, start: int, end: int, tag: int) -> list[Splice]:
    start += len(_EXIF_PREFIX) if data.startswith(_EXIF_PREFIX, start) else 0
    return shifted(tiff_edits(data[start:end], tag), start)


def _xmp_edits(data: bytes, start: int, end: int, tag: int) -> list[Splice]:
    """XMP may repeat the tag, and some programs believe that copy."""
    return [
        Splice(found.start(1), 1, b"%d" % tag)
        for found in XMP_ORIENTATION.finditer(data, start, end)
    ]


def _jpeg_segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The marker, and the start and end of the content, of each segment before the pixels."""
    place = 2
    while data[place : place + 2] != b"\xff\xda":
        if data[place] != 0xFF or data[place + 1] == 0xFF:  # padding
            place += 1
            continue
        end = place + 2 + struct.unpack_from(">H", data, place + 2)[0]
        yield data[place + 1], place + 4, end
        place = end


def jpeg_edits(data: bytes, tag: int) -> list[Splice]:
    edits, exif, after_jfif, indexed = [], None, 2, False
    for marker, start, end in _jpeg_segments(data):
        if marker == 0xE0 and start == after_jfif + 4:
            after_jfif = end
        elif marker == 0xE1 and data.startswith(_XMP_PREFIX, start):
            edits += _xmp_edits(data, start, end, tag)
        elif marker == 0xE1 and data.startswith(_EXIF_PREFIX, start):
            exif = exif or (start, end)
        elif marker == 0xE2 and data.startswith(b"MPF\0", start):
            indexed = indexed or exif is None  # its offsets to further pictures span the EXIF
    if exif is None:
        block = _EXIF_PREFIX + _new_exif(tag)
        return [*edits, Splice(after_jfif, 0, struct.pack(">HH", 0xFFE1, 2 + len(block)) + block)]
    start, end = exif
    inside = _exif_edits(data, start, end, tag)
    length = 2 + end - start + growth(inside)
    if length > _LONGEST_SEGMENT or (indexed and growth(inside)):
        raise ValueError("its EXIF block has no room for one more tag")
    return [*edits, *inside, Splice(start - 2, 2, struct.pack(">H", length))]


def png_edits(data: bytes, tag: int) -> list[Splice]:
    place, pixels, edits, has_exif = 8, [], [], False
    while (kind := data[place + 4 : place + 8]) != b"IEND":
        start, inside = place + 8, []
        end = start + struct.unpack_from(">I", data, place)[0]
        if kind == b"eXIf":
            inside, has_exif = _exif_edits(data, start, end, tag), True
        elif kind == b"iTXt" and data.startswith(b"XML:com.adobe.xmp\0", start):
            inside = _xmp_edits(data, start, end, tag)
        if inside:
            chunk = _png_chunk(kind, edited(data[start:end], shifted(inside, -start)))
            edits += [*inside, Splice(place, 4, chunk[:4]), Splice(end, 4, chunk[-4:])]
        is_text = kind in (b"tEXt", b"zTXt", b"iTXt")
        if is_text and not has_exif and data.startswith(b"Raw profile type exif", start):
            raise ValueError("its EXIF is stored as text, which a new tag would hide")
        pixels += [place] if kind == b"IDAT" else []
        place = end + 4
    return (
        edits if has_exif else [*edits, Splice(pixels[0], 0, _png_chunk(b"eXIf", _new_exif(tag)))]
    )


def _png_chunk(kind: bytes, content: bytes) -> bytes:
    body = kind + content
    return struct.pack(">I", len(content)) + body + struct.pack(">I", zlib.crc32(body))


def webp_edits(data: bytes, tag: int, size: tuple[int, int], alpha: bool) -> list[Splice]:
    (riff_length,) = struct.unpack_from("<I", data, 4)
    chunks, place = {}, 12
    while place < 8 + riff_length:
        kind, length = struct.unpack_from("<4sI", data, place)
        chunks[kind] = (place + 8, place + 8 + length)
        place += 8 + length + length % 2
    has_exif, has_alpha = 0x08, 0x10
    if b"VP8X" in chunks:
        flags = chunks[b"VP8X"][0]
        edits = [Splice(flags, 1, bytes([data[flags] | has_exif]))]
    else:  # only the extended form of the file can hold tags
        canvas = b"".join((side - 1).to_bytes(3, "little") for side in size)
        header = struct.pack("<4sII", b"VP8X", 10, has_exif | has_alpha * alpha)
        edits = [Splice(12, 0, header + canvas)]
    if b"XMP " in chunks:
        edits += _xmp_edits(data, *chunks[b"XMP "], tag)
    if b"EXIF" in chunks:
        start, end = chunks[b"EXIF"]
        inside = _exif_edits(data, start, end, tag)
        length = end - start + growth(inside)
        if growth(inside) % 2:  # the chunk is now of even length, and loses its padding byte
            inside[-1] = inside[-1]._replace(length=1)
        edits += [*inside, Splice(start - 4, 4, struct.pack("<I", length))]
    else:
        block = _new_exif(tag)
        before_xmp = chunks[b"XMP "][0] - 8 if b"XMP " in chunks else place
        edits.append(Splice(before_xmp, 0, struct.pack("<4sI", b"EXIF", len(block)) + block))
    return [*edits, Splice(4, 4, struct.pack("<I", riff_length + growth(edits)))]
