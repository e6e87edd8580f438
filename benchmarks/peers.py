"""Equal-prior QDA from file to file, as users of other tools would write it.

Usage: python -m benchmarks.peers scikit-learn|spectral|grass IMAGE LABELS MAP
"""

import subprocess
import sys

import numpy as np
import rasterio


def _training_pixels(image, labels):
    rows, classes = [], []
    for _, window in image.block_windows():
        marks = labels.read(1, window=window)
        if marks.any():
            rows.append(image.read(window=window)[:, marks > 0].T)
            classes.append(marks[marks > 0])
    return np.concatenate(rows), np.concatenate(classes)


def _scikit_learn(rows, classes):
    from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

    count = len(np.unique(classes))
    model = QuadraticDiscriminantAnalysis(priors=np.full(count, 1 / count)).fit(rows, classes)
    return lambda tile: model.predict(tile.reshape(len(tile), -1).T).reshape(tile.shape[1:])


def _spectral(rows, classes):
    import spectral

    spectral.settings.show_progress = False
    training = spectral.create_training_classes(rows[:, None].astype(float), classes[:, None])
    model = spectral.GaussianClassifier(training)
    return lambda tile: model.classify_image(tile.transpose(1, 2, 0).astype(float))


def copy(image_path: str, labels_path: str, map_path: str) -> None:
    """Reading the scene and writing a map, with nothing between."""
    with rasterio.open(image_path) as image:
        profile = image.profile | {"count": 1, "dtype": "uint8", "compress": "deflate", "zlevel": 1}
        with rasterio.Env(GDAL_CACHEMAX=2**25), rasterio.open(map_path, "w", **profile) as out:
            for _, window in image.block_windows():
                out.write((image.read(window=window)[0] >> 12).astype("uint8"), 1, window=window)


def windowed(trainer, image_path: str, labels_path: str, map_path: str) -> None:
    with rasterio.open(image_path) as image, rasterio.open(labels_path) as labels:
        classify = trainer(*_training_pixels(image, labels))
        profile = image.profile | {"count": 1, "dtype": "uint8"}
        with rasterio.open(map_path, "w", **profile) as out:
            for _, window in image.block_windows():
                out.write(classify(image.read(window=window)).astype("uint8"), 1, window=window)


def grass(image_path: str, labels_path: str, map_path: str) -> None:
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
    shell = ["sh", "-c", script, "sh", image_path, labels_path, map_path]
    command = ["grass", "--tmp-location", image_path, "--exec", *shell]
    subprocess.run(command, check=True, capture_output=True)


if __name__ == "__main__":
    peer, *paths = sys.argv[1:]
    if peer in ("grass", "copy"):
        {"grass": grass, "copy": copy}[peer](*paths)
    else:
        windowed({"scikit-learn": _scikit_learn, "spectral": _spectral}[peer], *paths)
