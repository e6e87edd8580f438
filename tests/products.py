"""Small satellite products, laid out and described as their makers deliver them."""

import json
import shutil

import numpy as np
from rasterio import Affine

from tests.scenes import TRUTH, write_raster

# Reflectance of grass and of soil in blue, green, red, near infrared and short-wave infrared.
SPECTRA = np.array([[0.03, 0.06, 0.04, 0.40, 0.18], [0.10, 0.14, 0.20, 0.26, 0.35]])
CLOUD = np.arange(20)[:, None].repeat(20, 1) >= 16
COARSE = Affine(20, 0, 500_000, 0, -20, 5_000_000)
SENTINEL_BANDS = ("B02", "B03", "B04", "B08", "B11")
LOSSLESS = {"driver": "JP2OpenJPEG", "reversible": "yes", "quality": 100}


def reflectance(seed=0, truth=TRUTH, cloud=CLOUD):
    """The last band is the same over each 2 x 2 pixels, as Sentinel-2 has it at 20 m."""
    values = SPECTRA[truth - 1] + np.random.default_rng(seed).normal(0, 0.004, (*truth.shape, 5))
    values[..., 4] = values[::2, ::2, 4].repeat(2, 0).repeat(2, 1)
    return np.where(cloud[..., None], 0.8, values)


def write_safe(folder, values, date="20220413", level="2A", offset=-1000, cloud=CLOUD):
    root = folder / f"S2B_MSIL{level}_{date}T100759_N0400_R025_T33TVL_{date}T182126.SAFE"
    stored = np.uint16(np.rint(values * 10000 - offset))
    layers = {name: stored[..., i] for i, name in enumerate(SENTINEL_BANDS)}
    if level == "2A":
        layers["SCL"] = np.uint8(np.where(cloud, 9, 4))
    listed = []
    for name, plane in layers.items():
        for metres in (20,) if name in ("B11", "SCL") else (20, 10) if level == "2A" else (10,):
            file = f"T33TVL_{date}T100759_{name}"
            file = f"R{metres}m/{file}_{metres}m" if level == "2A" else file
            listed.append(f"GRANULE/L{level}_T33TVL/IMG_DATA/{file}")
            (path := root / f"{listed[-1]}.jp2").parent.mkdir(parents=True, exist_ok=True)
            place = {"transform": COARSE} if metres == 20 else {}
            write_raster(path, plane[:: metres // 10, :: metres // 10], **LOSSLESS, **place)
    if level == "1C":
        (masks := root / "GRANULE/L1C_T33TVL/QI_DATA").mkdir()
        flags = np.uint8(np.dstack([cloud, 0 * cloud, ~cloud]))
        write_raster(masks / "MSK_CLASSI_B00.jp2", flags, **LOSSLESS)
    steps, added = ("BOA_", "BOA") if level == "2A" else ("", "RADIO")
    (root / f"MTD_MSIL{level}.xml").write_text(
        f'<n1:Product xmlns:n1="urn:psd"><PRODUCT_START_TIME>{date[:4]}-{date[4:6]}-{date[6:]}'
        "T10:07:59.024Z</PRODUCT_START_TIME>"
        + "".join(f"<IMAGE_FILE>{name}</IMAGE_FILE>" for name in listed)
        + f"<{steps}QUANTIFICATION_VALUE>10000</{steps}QUANTIFICATION_VALUE>"
        + "".join(
            f'<{added}_ADD_OFFSET band_id="{number}">{offset}</{added}_ADD_OFFSET>'
            for number in range(13 if offset else 0)
        )
        + "</n1:Product>"
    )
    return root


def write_landsat(folder, values, date="20191201", sensor="LC08", level=2, cloud=CLOUD, **place):
    name = f"{sensor}_L{'2SP' if level == 2 else '1TP'}_190028_{date}_20200825_02_T1"
    (root := folder / name).mkdir(parents=True)
    scale, offset, sine = (2.75e-5, -0.2, 1) if level == 2 else (2e-5, -0.1, 0.5)
    stored = np.uint16(np.rint((values * sine - offset) / scale))
    numbers = range(2, 7) if sensor == "LC08" else range(1, 6)
    files = {
        f"{name}_{'SR_' * (level == 2)}B{n}.TIF": stored[..., i] for i, n in enumerate(numbers)
    }
    files[f"{name}_QA_PIXEL.TIF"] = np.uint16(np.where(cloud, 22280, 21824))
    for file, plane in files.items():
        write_raster(root / file, plane, **place)
    write_raster(root / f"{name}_thumb_small.jpg", np.zeros((4, 4, 3), np.uint8))
    factors = (
        "LEVEL2_SURFACE_REFLECTANCE_PARAMETERS" if level == 2 else "LEVEL1_RADIOMETRIC_RESCALING"
    )
    groups = {
        "PRODUCT_CONTENTS": [f'FILE_NAME_{i} = "{file}"' for i, file in enumerate(files)],
        "IMAGE_ATTRIBUTES": ["SUN_ELEVATION = 30.0"],
        factors: [f"REFLECTANCE_MULT_BAND_{n} = {scale}" for n in numbers]
        + [f"REFLECTANCE_ADD_BAND_{n} = {offset}" for n in numbers],
    }
    lines = [
        line for k, own in groups.items() for line in (f"GROUP = {k}", *own, f"END_GROUP = {k}")
    ]
    (root / f"{name}_MTL.txt").write_text("\n".join(lines))
    return root


def write_item(folder, values, date="2022-04-13", version="1.0.0", offset=-0.1, **properties):
    folder.mkdir(exist_ok=True)
    assets = {"thumbnail": {"href": "none.jpg", "roles": ["thumbnail"]}}
    commons = ("blue", "green", "red", "nir", "swir16")
    for i, (name, common) in enumerate(zip(SENTINEL_BANDS, commons, strict=True)):
        write_raster(folder / f"{name}.tif", np.uint16(np.rint((values[..., i] - offset) * 1e4)))
        facts = {
            "eo:bands": [{"name": name, "common_name": common}],
            "raster:bands": [{"scale": 1e-4, "offset": -0.1, "nodata": 0}],
        }
        if version == "1.1.0":
            facts = {"bands": [{"name": name, "eo:common_name": common}], "nodata": 0}
            facts |= {"raster:scale": 1e-4, "raster:offset": -0.1}
        assets[common] = {"href": f"./{name}.tif", "roles": ["data"], **facts}
    write_raster(folder / "SCL.tif", np.uint8(np.where(CLOUD, 3, 5))[::2, ::2], transform=COARSE)
    assets["scl"] = {"href": "SCL.tif", "roles": ["data"]}
    item = {"type": "Feature", "stac_version": version, "id": date, "assets": assets}
    item["properties"] = {"datetime": f"{date}T10:07:59Z", **properties}
    (folder / "item.json").write_text(json.dumps(item))
    return folder / "item.json"


def packed(product, form):
    """A zip holds the SAFE folder, and a Landsat tar only its files."""
    inside = (product.parent, product.name) if form == "zip" else (product,)
    name = shutil.make_archive(str(product).removesuffix(".SAFE"), form, *inside)
    return product.parent / name
