"""Drawn scenes, and files with chosen tags."""

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import IFDRational


def meadow(seed, rows=60, columns=80):
    """Smooth sky over rough grass."""
    rng = np.random.default_rng(seed)
    pixels = np.empty((rows, columns, 3))
    horizon = round(rows * rng.uniform(0.35, 0.65))
    pixels[:horizon] = rng.normal((120, 170, 235), 8)
    pixels[horizon:] = np.array([60, 120, 40]) + rng.normal(0, 25, (rows - horizon, columns, 1))
    return pixels.clip(0, 255).astype(np.uint8)


def room(seed, rows=60, columns=80):
    """Dark boxes standing on the floor of a warm wall."""
    rng = np.random.default_rng(seed)
    pixels = np.tile(rng.normal((200, 170, 130), 10), (rows, columns, 1))
    for _ in range(4):
        left, top = rng.integers(columns - 15), rng.integers(rows // 2, rows - 10)
        pixels[top:, left : left + 15] = rng.uniform(30, 110) * np.array([1.2, 0.9, 0.7])
    return pixels.clip(0, 255).astype(np.uint8)


def tags(orientation=None, **settings):
    exif = Image.Exif()
    if orientation:
        exif[Base.Orientation] = orientation
    exif.get_ifd(IFD.Exif).update({Base[name]: value for name, value in settings.items()})
    return exif


def exposure(stops, **others):
    """Tags for a light value of `stops`, at f/4 and ISO 100."""
    time = IFDRational(16_000, round(1000 * 2**stops))
    return tags(ExposureTime=time, FNumber=IFDRational(4), ISOSpeedRatings=100, **others)


def personal(exif):
    exif[Base.Artist] = "Private Owner"
    exif.get_ifd(IFD.Exif)[Base.BodySerialNumber] = "SERIAL77"
    exif.get_ifd(IFD.Exif)[Base.MakerNote] = b"maker's own bytes"
    exif.get_ifd(IFD.GPSInfo).update({1: "N", 2: (51.0, 28.0, 40.12), 18: "SECRET-DATUM"})
    return exif


def save(path, pixels, exif=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if exif is not None:
        options["exif"] = exif.tobytes()
    Image.fromarray(np.ascontiguousarray(pixels)).save(path, **options)
    return path


def sorted_photos(folder, count=20):
    """A folder per class. Two photos in three have EXIF, with personal tags among it."""
    rng = np.random.default_rng(0)
    for name, draw, light in (("meadow", meadow, 13), ("room", room, 6)):
        for n in range(count):
            flash = 25 if name == "room" and n % 2 else 16
            exif = personal(exposure(rng.normal(light, 1.5), Flash=flash)) if n % 3 else None
            save(folder / name / f"{n:02}.jpg", draw(n), exif)
    return folder
