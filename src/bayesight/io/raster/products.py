"""The rasters of a satellite product, described as its metadata has them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import PurePath
from xml.etree import ElementTree

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.io.products import Asset, Product, of_band_file
from bayesight.io.raster.gdal import quietly
from bayesight.io.raster.grid import Grid, Window
from bayesight.io.raster.rasters import RGB, FileRaster, Raster, RasterBand, View
from bayesight.run import option
from bayesight.types import Array


class ProductBands(View):
    """Those bands of one file that are a product's."""

    def __init__(self, source: Raster, product: Product, assets: Sequence[Asset]) -> None:
        super().__init__(source)
        self.product, self.palette, count = product, None, len(source.bands)
        if assets[0].index is None and count > 1:
            own = [band.description for band in source.bands]
            assets = [
                replace(assets[0], index=i, name=name or f"{assets[0].name} {i + 1}")
                for i, name in enumerate(own)
            ]
        self._indices = [asset.index or 0 for asset in assets]
        if max(self._indices) >= count:
            raise InputError(f"{source.name} has fewer bands than {product.name} says it has.")
        self.bands = [
            replace(_described(source.bands[i], asset, product.date), description=asset.name)
            for i, asset in zip(self._indices, assets, strict=True)
        ]

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, Array | None]:
        return self.source.read([self._indices[band] for band in bands], window)


class Lacking(Raster):
    """Stands for a file that a product lacks, which matters only if its band is used."""

    def __init__(self, location: str) -> None:
        self.name, self.grid, self.tags = location, Grid(1, 1), {}
        self.bands = [RasterBand(np.dtype(np.uint16))]

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, None]:
        raise InputError(f"{self.name} is missing.")


class CloudOutlines(Raster):
    """1 within the polygons of a product's GML mask. GDAL would write a side file to read it."""

    def __init__(self, product: Product, grid: Grid) -> None:
        self.name, self.grid, self.tags = f"the cloud mask of {product.name}", grid, {}
        self.bands = [RasterBand(np.dtype(np.uint8))]
        try:
            polygons = ElementTree.fromstring(product.outlines).iterfind(".//{*}Polygon")
            self._polygons = [list(map(_ring, p.iterfind(".//{*}posList"))) for p in polygons]
        except (ElementTree.ParseError, ValueError) as error:
            raise InputError(f"Cannot read {self.name}: {error}.") from error
        ends = [(*rings[0].min(axis=0), *rings[0].max(axis=0)) for rings in self._polygons]
        self._bounds = np.reshape(ends, (-1, 4))

    def read(self, bands: Sequence[int], window: Window) -> tuple[Array, None]:
        from rasterio.features import rasterize  # slow to import

        part, out = self.grid.part(window), np.zeros(window.shape, np.uint8)
        corners = np.array(part.corners())
        near = (self._bounds[:, :2] < corners.max(1)) & (self._bounds[:, 2:] > corners.min(1))
        shapes = [
            {"type": "Polygon", "coordinates": [ring.tolist() for ring in self._polygons[index]]}
            for index in np.flatnonzero(near.all(axis=1))
        ]
        if shapes:
            with quietly():
                rasterize(shapes, out=out, transform=part.transform)
        return out[None], None


def _ring(positions: ElementTree.Element) -> Array:
    numbers = np.array((positions.text or "").split(), float)
    return numbers.reshape(-1, int(positions.get("srsDimension", 2)))[:, :2]


def product_rasters(product: Product, opened: Callable[[str], FileRaster]) -> list[Raster]:
    if not product.assets:
        raise InputError(f"{product.name} has no spectral bands. Name its image file instead.")
    rasters: list[Raster] = []
    for location in dict.fromkeys(asset.location for asset in product.assets):
        raster = Lacking(location) if location in product.lacking else opened(location)
        raster.close()  # a series has hundreds
        assets = [asset for asset in product.assets if asset.location == location]
        rasters.append(ProductBands(raster, product, assets))
    return rasters


def describe_band_file(raster: FileRaster) -> None:
    """A product's band, named by itself, has the scale that it has within the product."""
    as_delivered = len(raster.bands) == 1 and raster.bands[0].dtype.kind == "u" and raster.grid.crs
    if as_delivered and (product := of_band_file(raster.location)):
        raster.bands = [_described(raster.bands[0], product.assets[0], product.date)]


def _described(band: RasterBand, asset: Asset, date: str) -> RasterBand:
    """A file's own scale and nodata come first: it may have been converted since."""
    if (band.scale, band.offset) == (1, 0) != (asset.scale, asset.offset):
        band = replace(band, scale=asset.scale, offset=asset.offset, scaled_by_product=True)
    nodata = asset.nodata if band.nodata is None else band.nodata
    colour = asset.common if asset.common in RGB else ""
    return replace(band, nodata=nodata, common=asset.common, colour=colour, date=date)


def check_present(rasters: Sequence[Raster]) -> None:
    lacking = [r for r in rasters if isinstance(r, ProductBands) and isinstance(r.source, Lacking)]
    if lacking:
        product = lacking[0].product
        there = ",".join(a.name for a in product.assets if a.location not in product.lacking)
        cure = f", or use {option('bands', there)}" if there else ""
        files = listing((PurePath(r.name).name for r in lacking if r.product is product), 5)
        raise InputError(f"{product.name} lacks {files}. Fetch what is missing{cure}.")
