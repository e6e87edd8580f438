"""Images and labels as microscopy and GIS tools save them."""

import json
import zipfile

import numpy as np
import pytest
import shapely
import tifffile
from numpy.testing import assert_array_equal
from rasterio.crs import CRS

from bayesight import pixels
from bayesight.errors import BayesightWarning, InputError
from bayesight.io.labels import open_labels
from bayesight.io.raster.grid import Grid
from tests.scenes import (
    LABELS,
    TRAINING_BOXES,
    TRANSFORM,
    TRUTH,
    UTM,
    base_scene,
    box,
    write_raster,
    write_shapes,
)

PLANES = np.moveaxis(base_scene(), 2, 0).astype(np.uint16)


def test_ome_channels_are_matched_by_name(tmp_path):
    names = np.array(["DAPI", "GFP", "Cy5"])
    for file, order in (("a.ome.tif", [0, 1, 2]), ("b.ome.tif", [2, 0, 1])):
        metadata = {"axes": "CYX", "Channel": {"Name": names[order].tolist()}}
        tifffile.imwrite(
            tmp_path / file, PLANES[order], photometric="minisblack", metadata=metadata
        )
    model = pixels.train(tmp_path / "a.ome.tif", LABELS, method="qda")
    assert model.band_names == names.tolist()
    assert_array_equal(pixels.predict(tmp_path / "b.ome.tif", model).classes, TRUTH)


def test_fijis_slice_labels_need_not_match(tmp_path):
    for well in "ab":
        metadata = {"axes": "CYX", "Labels": [f"c:{c}/3 - {well}.nd2" for c in (1, 2, 3)]}
        tifffile.imwrite(tmp_path / f"{well}.tif", PLANES, imagej=True, metadata=metadata)
    model = pixels.train(tmp_path / "a.tif", LABELS, method="qda")
    assert_array_equal(pixels.predict(tmp_path / "b.tif", model).classes, TRUTH)


def test_qupath_annotations_give_names_and_colours(tmp_path):
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(shapely.box(left, 0, left + 10, 10)),
            "properties": {"objectType": "annotation", "classification": kind},
        }
        for left, kind in (
            (0, {"name": "Stroma", "color": [150, 200, 150]}),
            (10, {"name": "Tumor", "color": [200, 0, 0]}),
        )
    ]
    path = tmp_path / "slide.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    legend = pixels.train(base_scene(), path, method="qda").legend
    assert list(legend.names) == ["Stroma", "Tumor"]
    assert list(legend.colours) == ["#96c896", "#c80000"]


@pytest.mark.parametrize("name", ["new!fields.gpkg", "fields;2.geojson"])
def test_vector_paths_are_not_urls(work, name):
    plain = work.folder / f"plain.{name.split('.')[-1]}"
    write_shapes(plain, [box(0, 0, 10, 10), box(0, 10, 10, 20)], code=[1, 2])
    labels = plain.rename(work.folder / name)
    assert_array_equal(work.classify(base_scene(), labels, "--method", "qda"), TRUTH)
    assert not work.messages.count("Warning")


def test_an_undeclared_ignore_value_is_not_learned_as_a_class():
    with pytest.raises(InputError, match="holds 255"):
        pixels.train(base_scene(), np.where(LABELS, LABELS, 255).astype(np.uint8))


def test_a_feature_that_lost_its_shape_is_named(work):
    shapes = [box(0, 0, 10, 10), shapely.Polygon(), box(0, 10, 10, 20)]
    labels = write_shapes(work.folder / "fields.gpkg", shapes, code=[1, 1, 2])
    assert_array_equal(work.classify(base_scene(), labels, "--method", "qda"), TRUTH)
    assert "no shape were left out: 2." in work.messages


def test_stage_positions_are_not_bands(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        for _ in range(2):
            tiff.write(PLANES, photometric="minisblack", metadata={"axes": "CYX"})
    with pytest.raises(InputError, match="holds 2 images"):
        pixels.Scene(tmp_path / "a.ome.tif")
    with tifffile.TiffWriter(tmp_path / "b.ome.tif") as tiff:
        for plane, name in zip(PLANES, "abc", strict=True):
            tiff.write(plane, metadata={"Channel": {"Name": name}})
    assert pixels.Scene(tmp_path / "b.ome.tif").band_names == list("abc")


def test_a_large_imagej_stack_is_not_taken_for_its_first_plane(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PLANES, imagej=True, truncate=True)
    with pytest.raises(InputError, match="stack of 3 planes"):
        pixels.Scene(tmp_path / "a.tif")


def labelled(path, field=None):
    grid = (
        Grid(20, 20) if path.suffix == ".geojson" else Grid(20, 20, TRANSFORM, CRS.from_string(UTM))
    )
    labels = open_labels(path, grid, field)
    return labels.legend.names, labels.read(grid.window).classes + 1


def square(left, **changes):
    geometry = shapely.geometry.mapping(shapely.box(left, 0, left + 10, 10))
    return {"type": "Feature", "geometry": geometry, "properties": {"c": left}} | changes


def write_features(folder, features, bare=False):
    document = features if bare else {"type": "FeatureCollection", "features": features}
    (folder / "l.geojson").write_text(json.dumps(document))
    return folder / "l.geojson"


@pytest.mark.parametrize("bare", [False, True])
def test_features_need_not_say_that_they_are(tmp_path, bare):
    path = write_features(tmp_path, [square(0), square(10, type="feature")], bare)
    assert_array_equal(labelled(path)[1], LABELS)


RING = [[0, 12], [9, 12], [9, 19], [0, 12]]


@pytest.mark.parametrize(
    "malformed",
    [
        None,
        square(0, geometry={"type": "Polygon", "coordinates": [RING, [["1", "13"]] * 4]}),
        square(0, geometry={"type": "MultiPolygon", "coordinates": [[RING], RING]}),
        square(0, geometry={"type": "Polygon", "coordinates": [RING[:2]]}),
        square(0, geometry={"type": "Point", "coordinates": [np.nan, 1]}),
    ],
)
def test_malformed_features_are_named(tmp_path, malformed):
    with pytest.warns(BayesightWarning, match="left out: 2"):
        _, classes = labelled(write_features(tmp_path, [square(0), malformed, square(10)]))
    assert_array_equal(classes, LABELS)


def test_a_zipped_folder_with_a_shapefile(tmp_path):
    write_shapes(tmp_path / "l.shp", TRAINING_BOXES, c=[1, 2])
    parts = list(tmp_path.iterdir())
    with zipfile.ZipFile(tmp_path / "l.zip", "w") as archive:
        for part in parts:
            archive.write(part, f"survey/{part.name}")
            archive.writestr(f"__MACOSX/survey/._{part.name}", "")
    assert_array_equal(labelled(tmp_path / "l.zip")[1], LABELS)


def test_damaged_shapefiles_are_refused(tmp_path):
    path = write_shapes(tmp_path / "l.shp", TRAINING_BOXES, c=["forêt", "eau"])
    table = path.with_suffix(".dbf")
    table.write_bytes(table.read_bytes().replace("ê".encode(), b"\xea "))
    with pytest.raises(InputError, match="cpg"):
        labelled(path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="truncated"):
        labelled(path)


def test_a_geopackage_with_an_undefined_crs_and_an_empty_layer(tmp_path):
    undefined = 'LOCAL_CS["Undefined Cartesian SRS",UNIT["metre",1]]'
    write_shapes(tmp_path / "l.gpkg", np.empty(0, object), layer="unused")
    path = write_shapes(tmp_path / "l.gpkg", TRAINING_BOXES, undefined, "fields", c=[1, 2])
    assert_array_equal(labelled(path)[1], LABELS)


def test_a_feature_in_two_parts_does_not_make_its_notes_a_class_name(tmp_path):
    shapes = [shapely.MultiPolygon([box(0, 0, 4, 10), box(5, 0, 10, 10)]), TRAINING_BOXES[1]]
    path = write_shapes(tmp_path / "l.gpkg", shapes, c=[1, 2], note=["wet", "ask Ann"])
    assert labelled(path, "c")[0] == ("1", "2")


def test_class_names_in_an_envi_header(tmp_path):
    path = write_raster(tmp_path / "l.dat", LABELS, driver="ENVI")
    with (tmp_path / "l.hdr").open("a") as header:
        header.write("classes = 3\nclass names = {Unclassified, Corn, Corn}\n")
    assert labelled(tmp_path / "l.hdr")[0] == ("Corn (1)", "Corn (2)")
    assert pixels.assess(path, path).confusion.accuracy == 1


@pytest.mark.parametrize("usages", [(2, 5), (0, 0)])
def test_class_names_in_an_attribute_table(tmp_path, usages):
    path = write_raster(tmp_path / "l.tif", LABELS * 10)
    (tmp_path / "l.tif.aux.xml").write_text(
        '<PAMDataset><PAMRasterBand band="1"><GDALRasterAttributeTable>'
        f'<FieldDefn index="0"><Name>Cover</Name><Type>2</Type><Usage>{usages[0]}</Usage>'
        "</FieldDefn>"
        f'<FieldDefn index="1"><Name>Value</Name><Type>0</Type><Usage>{usages[1]}</Usage>'
        "</FieldDefn>"
        '<Row index="0"><F>bog</F><F>20</F></Row><Row index="1"><F>sea</F><F>10</F></Row>'
        "</GDALRasterAttributeTable></PAMRasterBand></PAMDataset>"
    )
    assert labelled(path)[0] == ("sea", "bog")


def test_labels_in_a_tiff_with_jpeg_compression_are_refused(tmp_path):
    with pytest.raises(InputError, match="invents values"):
        labelled(write_raster(tmp_path / "l.tif", LABELS, compress="jpeg"))
