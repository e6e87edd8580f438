"""Images and labels as microscopy and GIS tools save them."""

import json

import numpy as np
import pytest
import shapely
import tifffile
from numpy.testing import assert_array_equal

from bayesight import pixels
from bayesight.errors import InputError
from tests.scenes import LABELS, TRUTH, base_scene, box, write_shapes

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
    with pytest.raises(InputError, match="mostly 255"):
        pixels.train(base_scene(), np.where(LABELS, LABELS, 255).astype(np.uint8))


def test_a_feature_that_lost_its_shape_is_named(work):
    shapes = [box(0, 0, 10, 10), shapely.Polygon(), box(0, 10, 10, 20)]
    labels = write_shapes(work.folder / "fields.gpkg", shapes, code=[1, 1, 2])
    assert_array_equal(work.classify(base_scene(), labels, "--method", "qda"), TRUTH)
    assert "no shape were left out: 2." in work.messages
