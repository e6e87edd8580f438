"""What users of other tools would write, from file to file.

Usage: python -P benchmarks/peers.py FUNCTION ARGUMENT...

Each imports what it needs itself, since start-up is timed too.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np

REGION_PROPERTIES = (
    *("area", "centroid", "bbox", "intensity_mean", "intensity_std", "perimeter_crofton"),
    *("equivalent_diameter_area", "axis_major_length", "axis_minor_length", "orientation"),
    *("solidity", "feret_diameter_max"),
)


def _learner(name):
    if name == "lightgbm":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(verbose=-1)
    if name == "forest":
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(n_jobs=-1, random_state=0)
    from sklearn import discriminant_analysis as gaussian

    if name == "lda":
        return gaussian.LinearDiscriminantAnalysis()
    return gaussian.QuadraticDiscriminantAnalysis()


def _mixture(rows):
    from sklearn.mixture import GaussianMixture

    return GaussianMixture(8, random_state=0).fit(rows[:: max(len(rows) // 50_000, 1)])


def _open(path, *args, **profile):
    import rasterio

    return rasterio.open(path, *args, **profile)


def _write(path, like, planes):
    profile = like.profile | {"count": len(planes), "dtype": planes.dtype, "nodata": None}
    with _open(path, "w", **profile) as out:
        out.write(planes)


def _training_pixels(image_path, labels_path):
    rows, classes = [], []
    with _open(image_path) as image, _open(labels_path) as labels:
        for _, window in image.block_windows():
            marks = labels.read(1, window=window)
            if marks.any():
                rows.append(image.read(window=window)[:, marks > 0].T)
                classes.append(marks[marks > 0])
    return np.concatenate(rows), np.concatenate(classes)


def _map_blocks(classify, image_path, map_path, **storage):
    with _open(image_path) as image:
        profile = image.profile | {"count": 1, "dtype": "uint8", **storage}
        with _open(map_path, "w", **profile) as out:
            for _, window in image.block_windows():
                out.write(classify(image.read(window=window)).astype("uint8"), 1, window=window)


def _by_pixel(model):
    return lambda tile: model.predict(tile.reshape(len(tile), -1).T).reshape(tile.shape[1:])


def copy(image, _labels, output):
    """Reading the scene and writing a map, with nothing between."""
    import rasterio

    with rasterio.Env(GDAL_CACHEMAX=2**25):
        _map_blocks(lambda tile: tile[0] >> 12, image, output, compress="deflate", zlevel=1)


def qda(image, labels, output):
    rows, classes = _training_pixels(image, labels)
    count = len(np.unique(classes))
    model = _learner("qda").set_params(priors=np.full(count, 1 / count))
    _map_blocks(_by_pixel(model.fit(rows, classes)), image, output)


def spectral(image, labels, output):
    import spectral

    spectral.settings.show_progress = False
    rows, classes = _training_pixels(image, labels)
    training = spectral.create_training_classes(rows[:, None].astype(float), classes[:, None])
    classify = spectral.GaussianClassifier(training).classify_image
    _map_blocks(lambda tile: classify(tile.transpose(1, 2, 0).astype(float)), image, output)


def grass(image, labels, output):
    """The files are linked rather than imported, which is quicker."""
    script = """
        set -e
        r.external -o input="$1" output=band
        r.external -o input="$2" output=marks
        g.region raster=marks
        r.mapcalc 'labels = if(marks > 0, marks, null())'
        i.group group=g subgroup=g input=$(g.list raster pattern='band*' separator=comma)
        i.gensig trainingmap=labels group=g subgroup=g signaturefile=s
        i.maxlik group=g subgroup=g signaturefile=s output=map
        r.out.gdal --overwrite -c -f input=map output="$3" type=Byte
    """
    shell = ["sh", "-c", script, "sh", image, labels, output]
    command = ["grass", "--tmp-location", image, "--exec", *shell]
    subprocess.run(command, check=True, capture_output=True)


def forest(image, labels, output=None):
    model = _learner("forest").fit(*_training_pixels(image, labels))
    if output:
        _map_blocks(_by_pixel(model), image, output)


def pixel_clusters(image, output):
    with _open(image) as source:
        rows = source.read().reshape(source.count, -1).T
    _map_blocks(_by_pixel(_mixture(rows)), image, output)


def smooth_and_gradient(image, output):
    from scipy import ndimage

    with _open(image) as source:
        bands = source.read(out_dtype="float32")
        filters = ndimage.gaussian_filter, ndimage.gaussian_gradient_magnitude
        planes = np.array([each(band, 2) for each in filters for band in bands])
        _write(output, source, planes)


def products(folder, labels, output):
    """Every band of every date in memory, with no thought for the clouds."""
    bands = np.array([_open(file).read(1) for file in sorted(Path(folder).rglob("*_B?.TIF"))])
    with _open(labels) as source:
        marks = source.read(1)
        model = _learner("forest").fit(bands[:, marks > 0].T, marks[marks > 0])
        _write(output, source, _by_pixel(model)(bands)[None])


def sieve(class_map, output):
    from rasterio import features

    with _open(class_map) as source:
        classes = source.read(1)
        _write(output, source, features.sieve(classes, 25, mask=classes > 0)[None])


def merge(class_map, output):
    with _open(class_map) as source:
        _write(output, source, np.array([0, 1, 2, 2, 4, 5], "uint8")[source.read()])


def _write_shapes(output, shapes, classes, kind, crs):
    import pyogrio.raw
    import shapely

    columns = [np.array(classes)], ["class"]
    pyogrio.raw.write(output, shapely.to_wkb(shapes), *columns, geometry_type=kind, crs=crs.wkt)


def polygons(class_map, output):
    import shapely
    from rasterio import features

    with _open(class_map) as source:
        classes = source.read(1)
        traced = features.shapes(classes, classes > 0, 4, source.transform)
        shapes, values = zip(*((shapely.geometry.shape(g), v) for g, v in traced), strict=True)
        _write_shapes(output, shapes, values, "Polygon", source.crs)


def sample(class_map, output):
    import shapely

    with _open(class_map) as source:
        classes, rng = source.read(1).ravel(), np.random.default_rng(0)
        drawn = np.ravel([rng.choice(np.flatnonzero(classes == k), 100) for k in range(1, 6)])
        points = shapely.points(*source.xy(*np.divmod(drawn, source.width)))
        _write_shapes(output, points, classes[drawn], "Point", source.crs)


def difference(before, after, output):
    """Where the likeliest classes differ, however doubtful they are."""
    with _open(before) as first, _open(after) as second:
        a, b = (each.read().argmax(axis=0).astype("uint8") for each in (first, second))
        _write(output, first, ((a != b) * (5 * a + b))[None])


def confusion(class_map, truth):
    from sklearn.metrics import confusion_matrix

    print(confusion_matrix(_open(truth).read().ravel(), _open(class_map).read().ravel()))


def _known(path):
    import pandas as pd

    known = pd.read_csv(path)
    return known, known.pop("kind")


def held_out(learner, known):
    """A model, and its accuracy by cross-validation."""
    from sklearn.model_selection import cross_val_score

    rows, labels = _known(known)
    print(cross_val_score(_learner(learner).fit(rows, labels), rows, labels, cv=3))


def rows(learner, known, table, output):
    import pandas as pd

    model, kind = _learner(learner).fit(*_known(known)), Path(output).suffix[1:]
    new = getattr(pd, f"read_{kind}")(table)
    shares = model.predict_proba(new)
    new["predicted"], new["confidence"] = model.classes_[shares.argmax(axis=1)], shares.max(axis=1)
    new[[f"p_{name}" for name in model.classes_]] = shares
    getattr(new, f"to_{kind}")(output, index=False)


def row_clusters(table, output):
    known, labels = _known(table)
    known.assign(kind=labels, cluster=_mixture(known).predict(known)).to_csv(output, index=False)


def _regions(path, segment=None):
    import pandas as pd
    from skimage import filters, io, measure

    picture = io.imread(path)
    grey = picture.mean(axis=2)
    labels = measure.label(segment(picture) if segment else grey > filters.threshold_otsu(grey))
    return pd.DataFrame(measure.regionprops_table(labels, picture, REGION_PROPERTIES)), labels


def regions(picture, output):
    _regions(picture)[0].to_csv(output)


def taught_regions(example, outlines, picture=None, output=None):
    """scikit-image's trainable segmentation, on every tenth pixel of the example."""
    from skimage import feature, io

    def planes(image):
        return feature.multiscale_basic_features(image, sigma_max=4, channel_axis=-1)

    known = planes(io.imread(example))
    rows, inside = known.reshape(-1, known.shape[2]), io.imread(outlines).ravel() > 0
    classify = _by_pixel(_learner("forest").fit(rows[::10], inside[::10]))
    if picture:
        table, _ = _regions(picture, lambda image: classify(planes(image).transpose(2, 0, 1)))
        table.to_csv(output)


def named_regions(example, points, picture, output):
    import pandas as pd

    (known, labels), named = _regions(example), pd.read_csv(points)
    model = _learner("forest").fit(known.iloc[labels[named.y, named.x] - 1], named["class"])
    new = _regions(picture)[0]
    new.assign(predicted=model.predict(new)).to_csv(output)


def mog2(clip, then="connectedComponentsWithStats"):
    """Masks, a median filter and one function of OpenCV's. Nothing is tracked or written."""
    import cv2

    capture, subtractor = cv2.VideoCapture(clip), cv2.createBackgroundSubtractorMOG2()
    while (frame := capture.read()[1]) is not None:
        mask = cv2.compare(subtractor.apply(frame), 255, cv2.CMP_EQ)
        getattr(cv2, then)(cv2.medianBlur(mask, 5))


def decode(folder):
    """Pillow's decoding at reduced size, and nothing else."""
    from concurrent.futures import ThreadPoolExecutor

    from PIL import Image

    def load(path):
        with Image.open(path) as image:
            image.draft("RGB", (256, 256))
            image.load()

    with ThreadPoolExecutor() as pool:
        list(pool.map(load, Path(folder).iterdir()))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
