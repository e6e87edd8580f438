"""Every feature: its command, its Python, and what a user would write instead."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Input:
    maker: str
    """A function of `benchmarks.inputs`."""
    text: str
    sizes: tuple[int, int, int]
    """Small, large and huge."""


@dataclass(frozen=True)
class Feature:
    name: str
    input: Input
    command: str
    python: str
    instead: str
    peer: str
    """A function of `benchmarks.peers` and its arguments, or another `bayesight` command."""


SCENE = Input("scene", "{0} x {0} x 10", (600, 1500, 10980))
TILE = Input("scene", "{0} x {0} x 10", (600, 6000, 10980))
CHIPS = Input("chips", "{} of 64 x 64 x 10", (16, 400, 10_000))
PRODUCTS = Input("products", "{0} x {0} x 7 a date", (600, 900, 7800))
MAPS = Input("maps", "{0} x {0}", (600, 2400, 10980))
KNOWN = Input("known_rows", "{:,} x 16", (500, 10_000, 100_000))
WIDE = Input("wide_rows", "600 x {}", (200, 900, 2000))
NEW = Input("new_rows", "{:,} x 16", (1000, 200_000, 1_000_000))
LESSON = Input("lesson", "{} objects", (25, 225, 2500))
TRAY = Input("tray", "{:,} objects", (100, 1600, 10_000))
CLIP = Input("clip", "300 frames of {}p", (360, 720, 1080))
LONG_CLIP = Input("long_clip", "{:,} frames of 360p", (1500, 7500, 45000))
PHOTOS = Input("photos", "{} of 12 Mpx", (5, 60, 2000))


def _mapping(name: str, input: Input, image: str, method: str, instead: str, peer: str) -> Feature:
    stack = image == "dates"
    return Feature(
        name,
        input,
        f"pixels classify {image} {'--stack' * stack} --labels labels.tif --method {method} "
        "-o out/map.tif",
        f"scene = pixels.Scene('{image}', stack={stack}); "
        f"pixels.classify(scene, pixels.train(scene, 'labels.tif', method='{method}'), "
        "'out/map.tif')",
        instead,
        f"{peer} {image} labels.tif out/map.tif",
    )


def _chips(name: str, method: str) -> Feature:
    return Feature(
        name,
        CHIPS,
        f"pixels classify chips --model {method}.model -o out/maps",
        f"pixels.classify_folder('chips', '{method}.model', 'out/maps')",
        "The same pixels in one file",
        f"bayesight pixels classify scene.tif --model {method}.model -o out/map.tif",
    )


def _map(name: str, arguments: str, python: str, instead: str, output: str) -> Feature:
    return Feature(
        f"map {name}",
        MAPS,
        f"map {name} map.tif {arguments} -o out/{output}",
        f"maps.{name}('map.tif', output='out/{output}', {python})",
        instead,
        f"{name} map.tif out/{output}",
    )


def _training(name: str, input: Input, instead: str, learner: str) -> Feature:
    return Feature(
        name,
        input,
        "table train known.csv --label kind -o out/t.model",
        "tables.train('known.csv', 'kind').save('out/t.model')",
        f"{instead}, cross-validated",
        f"held_out {learner} known.csv",
    )


def _rows(name: str, method: str, kind: str, instead: str, learner: str) -> Feature:
    return Feature(
        name,
        NEW,
        f"table classify new.{kind} --model {method}.model -o out/t.{kind}",
        f"tables.classify('new.{kind}', '{method}.model', 'out/t.{kind}')",
        f"pandas, {instead}",
        f"rows {learner} known.csv new.{kind} out/t.{kind}",
    )


def _photos(job: str) -> Feature:
    return Feature(
        f"photos {job}",
        PHOTOS,
        f"photos {job} photos -o out/t.csv",
        f"photos.{job}('photos').write('out/t.csv')",
        "Pillow, decoding alone",
        "decode photos",
    )


_EXAMPLE = "pictures/tray.png outlined/tray.png"
FEATURES = (
    Feature(
        "pixels train",
        SCENE,
        "pixels train scene.tif --labels labels.tif -o out/p.model",
        "pixels.train('scene.tif', 'labels.tif').save('out/p.model')",
        "A forest",
        "forest scene.tif labels.tif",
    ),
    _mapping("pixels classify", SCENE, "scene.tif", "auto", "A forest", "forest"),
    _mapping("pixels classify, QDA", SCENE, "scene.tif", "qda", "scikit-learn", "qda"),
    _mapping("pixels classify, QDA", TILE, "scene.tif", "qda", "Reading and writing alone", "copy"),
    _chips("pixels classify, a folder", "auto"),
    _chips("pixels classify, a folder, QDA", "qda"),
    _mapping("pixels classify, a product", PRODUCTS, "product", "auto", "A forest", "products"),
    _mapping("pixels classify, 6 cloudy dates", PRODUCTS, "dates", "auto", "A forest", "products"),
    Feature(
        "pixels cluster",
        SCENE,
        "pixels cluster scene.tif -k 8 -o out/map.tif",
        "pixels.cluster('scene.tif', 'out/map.tif', k=8)",
        "`GaussianMixture`",
        "pixel_clusters scene.tif out/map.tif",
    ),
    Feature(
        "pixels features",
        SCENE,
        "pixels features scene.tif --features smooth:2,gradient:2 --compress none -o out/f.tif",
        "pixels.FeatureMaker('scene.tif', 'smooth:2,gradient:2')"
        ".write('out/f.tif', compress='none')",
        "SciPy's filters",
        "smooth_and_gradient scene.tif out/f.tif",
    ),
    _map("sieve", "--min-pixels 25", "min_pixels=25", "rasterio, one pass", "map.tif"),
    _map("merge", "open=grass,crops", "merges={'open': ['grass', 'crops']}", "NumPy", "map.tif"),
    _map("polygons", "", "", "rasterio", "map.gpkg"),
    _map("sample", "-n 500", "n=500", "NumPy", "points.gpkg"),
    Feature(
        "map change",
        MAPS,
        "map change before.tif after.tif -o out/map.tif",
        "maps.change('before.tif', 'after.tif', 'out/map.tif')",
        "NumPy, where two maps differ",
        "difference before.tif after.tif out/map.tif",
    ),
    Feature(
        "evaluate",
        MAPS,
        "evaluate map.tif --truth truth.tif",
        "pixels.assess('map.tif', 'truth.tif')",
        "`confusion_matrix`",
        "confusion map.tif truth.tif",
    ),
    _training("table train", KNOWN, "LightGBM", "lightgbm"),
    _training("table train, wide", WIDE, "A forest", "forest"),
    _rows("table classify", "auto", "csv", "LightGBM with its training", "lightgbm"),
    _rows("table classify, LDA", "lda", "csv", "scikit-learn", "lda"),
    _rows("table classify, LDA, Parquet", "lda", "parquet", "scikit-learn", "lda"),
    Feature(
        "table cluster",
        KNOWN,
        "table cluster known.csv -k 8 --ignore kind -o out/t.csv",
        "tables.cluster('known.csv', k=8, ignore=['kind']).write('out/t.csv')",
        "pandas, `GaussianMixture`",
        "row_clusters known.csv out/t.csv",
    ),
    Feature(
        "objects measure",
        TRAY,
        "objects measure tray.png -o out/t.csv",
        "objects.measure('tray.png').write('out/t.csv')",
        "Otsu, `regionprops`",
        "regions tray.png out/t.csv",
    ),
    Feature(
        "objects teach",
        LESSON,
        "objects teach pictures --examples outlined -o out/f.model",
        "objects.teach('pictures', 'outlined').save('out/f.model')",
        "A forest on scikit-image's filters",
        f"taught_regions {_EXAMPLE}",
    ),
    Feature(
        "objects measure, taught",
        TRAY,
        "objects measure tray.png --finder finder.model -o out/t.csv",
        "finder = objects.Finder(taught=objects.TaughtFinder.load('finder.model')); "
        "objects.measure('tray.png', finder).write('out/t.csv')",
        "That forest with its training, `regionprops`",
        f"taught_regions {_EXAMPLE} tray.png out/t.csv",
    ),
    Feature(
        "objects classify",
        TRAY,
        "objects classify tray.png --model kinds.model -o out/t.csv",
        "objects.classify('tray.png', 'kinds.model').write('out/t.csv')",
        "Otsu, `regionprops`, a forest with its training",
        "named_regions pictures/tray.png points.csv tray.png out/t.csv",
    ),
    Feature(
        "video count",
        CLIP,
        "video count clip.mp4 --line 320,0,320,359",
        "video.count('clip.mp4', [(320, 0, 320, 359)])",
        "MOG2 and boxes, no tracking",
        "mog2 clip.mp4",
    ),
    Feature(
        "video count, minutes long",
        LONG_CLIP,
        "video count clip.mp4 --line 320,0,320,359",
        "video.count('clip.mp4', [(320, 0, 320, 359)])",
        "MOG2 and boxes, no tracking",
        "mog2 clip.mp4",
    ),
    Feature(
        "video foreground",
        CLIP,
        "video foreground clip.mp4 -o out/masks.mkv",
        "video.foreground('clip.mp4', 'out/masks.mkv')",
        "MOG2, nothing written",
        "mog2 clip.mp4 countNonZero",
    ),
    _photos("classify"),
    _photos("orient"),
)
