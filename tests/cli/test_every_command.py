"""The promises that hold for every command: nothing lost, and a message instead of a traceback."""

import json
import os
import re
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from skimage.draw import disk

from bayesight import objects, pixels, tables
from bayesight.cli.main import cli
from bayesight.errors import InputError, OutputError, warn
from tests.disks import room_for
from tests.scenes import LABELS, base_scene, write_raster
from tests.video import clips

# The first file of each is its main input, and the last word its output.
COMMANDS = {
    "pixels train": "scene.tif --labels labels.tif --method qda -o out.model",
    "pixels classify": "scene.tif --model pixels.model -o out.tif",
    "pixels cluster": "scene.tif -k 2 -o out.tif",
    "pixels features": "scene.tif --features smooth:1 -o out.tif",
    "map sieve": "labels.tif --min-pixels 4 -o out.tif",
    "map merge": "labels.tif 1=1,2 -o out.tif",
    "map polygons": "labels.tif -o out.gpkg",
    "map sample": "labels.tif -n 30 -o out.geojson",
    "map change": "shares.tif shares.tif -o out.tif",
    "table train": "rows.csv --label kind --method lda -o out.model",
    "table classify": "rows.csv --model table.model -o out.csv",
    "table project": "rows.csv --model table.model -o out.csv",
    "table cluster": "rows.csv -k 2 -o out.csv",
    "objects teach": "sorted/big/tray.png --examples outlines.png -o out.model",
    "objects measure": "sorted/big/tray.png -o out.csv",
    "objects train": "sorted --method lda -o out.model",
    "objects classify": "sorted/big/tray.png --model objects.model -o out.csv",
    "video foreground": "clip.nut -o out.mkv",
    "video count": "clip.nut --line 80,0,80,119 --events out.csv",
    "video paths": "clip.nut -o out.png",
    "photos classify": "photo.jpg -o out.csv",
    "photos orient": "photo.jpg -o out.csv",
}
every_command = pytest.mark.parametrize("name", COMMANDS)
taking_a_file = pytest.mark.parametrize("name", [n for n in COMMANDS if n != "objects train"])


def invoke(name, *extra, swap=None):
    """Any exception but a clean exit reaches the test."""
    words = [(swap or {}).get(word, word) for word in COMMANDS[name].split()]
    return CliRunner().invoke(cli, [*name.split(), *words, *extra], catch_exceptions=False)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)
    write_raster(folder / "scene.tif", base_scene())
    write_raster(folder / "labels.tif", LABELS)
    write_raster(folder / "shares.tif", np.eye(3, dtype=np.float32)[LABELS])
    rows = (
        f"{kind},{rng.normal(k * 5):.3f},{rng.normal():.3f}" for k, kind in [*enumerate("ab")] * 20
    )
    (folder / "rows.csv").write_text("\n".join(["kind,length,width", *rows]))
    for kind, radius in (("small", 6), ("big", 12)):
        tray = rng.normal(30, 2, (60, 240))
        for column in range(20, 240, 40):
            tray[disk((30, column), radius + rng.random())] += 150
        (folder / "sorted" / kind).mkdir(parents=True)
        Image.fromarray(tray.astype(np.uint8)).save(folder / "sorted" / kind / "tray.png")
    Image.fromarray(tray > 100).save(folder / "outlines.png")
    Image.fromarray(np.tile(base_scene(), (5, 5, 1)).astype(np.uint8)).save(folder / "photo.jpg")
    clips.write(folder / "clip.nut", clips.with_square(range(60, 100, 2), 40, 15), codec="ffv1")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for job in ("pixels", "table", "objects"):
            assert invoke(f"{job} train", swap={"out.model": f"{job}.model"}).exit_code == 0
    return folder


@pytest.fixture(autouse=True)
def _among_the_inputs(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))


@every_command
def test_an_earlier_output_outlives_a_second_run_and_a_full_disk(name):
    before, output = contents(), Path(COMMANDS[name].split()[-1])
    assert invoke(name).exit_code == 0
    written = contents()
    assert written.keys() - before.keys() - {Path(f"{output}.aux.xml")} == {output}
    assert "--overwrite" in invoke(name).stderr
    with room_for(20):
        refusal = invoke(name, "--overwrite")
    assert refusal.exit_code == 1
    assert f"Cannot write {output}" in refusal.stderr
    assert contents() == written


@pytest.fixture(scope="module")
def watchers():
    """Each is called before anything is opened, renamed, linked or removed."""
    called = []

    def hook(event, _):
        if called and (event == "open" or event.startswith(("os.", "shutil."))):
            watcher = called.pop()  # it opens files too
            try:
                watcher()
            finally:
                called.append(watcher)

    sys.addaudithook(hook)  # for good: there is no taking it away
    return called


@every_command
def test_a_kill_at_any_step_would_leave_the_old_output_or_the_new(name, watchers):
    output, seen = Path(COMMANDS[name].split()[-1]), set()
    output.write_bytes(b"old")
    with output.open("rb") as old:  # shows any writing in place, also between the steps
        watchers.append(lambda: seen.add(output.read_bytes() if output.exists() else None))
        try:
            assert invoke(name, "--overwrite").exit_code == 0
        finally:
            watchers.clear()
        assert old.read() == b"old"
    assert seen == {b"old", output.read_bytes()}


@every_command
@pytest.mark.parametrize("folder", ["absent", "locked"])
def test_a_folder_that_cannot_be_written_is_named(name, folder, monkeypatch):
    Path("locked").mkdir(0o500)
    if os.geteuid() == 0:  # whom no permission stops
        monkeypatch.setattr(os, "access", lambda path, *_: Path(path).name != "locked")
    output, before = COMMANDS[name].split()[-1], contents()
    result = invoke(name, swap={output: f"{folder}/{output}"})
    assert result.exit_code == 1
    assert f"the folder {folder} " in result.stderr
    assert contents() == before


@every_command
@pytest.mark.parametrize("suffix", [".parquet", ".pdf"])
def test_an_extension_is_obeyed_or_refused(name, suffix):
    output = COMMANDS[name].split()[-1]
    result = invoke(name, swap={output: f"out{suffix}"})
    if result.exit_code:
        assert f"out{suffix}" in result.stderr
        assert not Path(f"out{suffix}").exists()
    else:
        assert (
            Path(f"out{suffix}").read_bytes()[:4] == {".parquet": b"PAR1", ".pdf": b"%PDF"}[suffix]
        )


@pytest.mark.parametrize(
    "line",
    [
        "pixels train scene.tif --labels points.csv --method lda -o out.model",
        "pixels train scenes --labels marks --method lda -o out.model",
        "pixels classify scenes --model pixels.model -o out",
        "pixels classify scene.tif --labels points.csv --method lda -o out.tif",
        "table train odd.csv --label kind --method lda -o out.model",
        "table classify odd.csv --model table.model -o out.csv",
        "table project odd.csv --model table.model -o out.csv",
        "objects train sorted --method lda -o out.model",
        "objects measure sorted -o out.csv",
        "objects classify sorted --model objects.model -o out.csv",
        "video count clip.nut --line 80,0,80,119",
        "photos classify sorted -o out.csv",
    ],
)
def test_no_model_or_report_names_a_folder_above_the_inputs(line):
    """The inputs have flaws, since it is warnings that name files."""
    points = [f"{x},{y},{x // 10}" for x in (1, 4, 7, 12, 15, 18, 18) for y in (2, 9, 16)]
    Path("points.csv").write_text("\n".join(["column,row,cover", *points]))
    Path("odd.csv").write_text(Path("rows.csv").read_text() + "\na,900,900\n,1,1")
    for folder, source in (("scenes", "scene.tif"), ("marks", "labels.tif")):
        Path(folder).mkdir()
        for name in "abc":
            shutil.copy(source, f"{folder}/{name}.tif")
    for broken in ("scenes/d.tif", "sorted/big/broken.png"):
        Path(broken).write_text("no picture")
    words = [str(Path(word).absolute()) if Path(word).exists() else word for word in line.split()]
    CliRunner().invoke(cli, [*words, "--report", "r.html"], catch_exceptions=False)
    texts = [Path("r.html").read_bytes()]
    if Path("out.model").exists():
        texts.append(zipfile.ZipFile("out.model").read("manifest.json"))
    leaks = re.findall(f".{{0,60}}{Path.cwd().parent.name}.{{0,40}}".encode(), b" ".join(texts))
    assert not leaks
    if {"sorted", "scenes"} & {*line.split()} and "pixels train" not in line:
        assert re.search(rb"(Skipped \(|failed: )damaged", texts[0])
    assert (b"4 images, 2 classes" in texts[0]) == ("classify scenes" in line)


@taking_a_file
def test_an_input_is_never_the_output(name):
    (source, *_, output), before = COMMANDS[name].split(), contents()
    result = invoke(name, "--overwrite", swap={output: source})
    assert result.exit_code == 1
    assert source in result.stderr
    assert contents() == before


@taking_a_file
@pytest.mark.parametrize("content", [b"", bytes(range(256)) * 4], ids=["empty", "noise"])
def test_an_unreadable_input_is_named(name, content):
    source = Path(COMMANDS[name].split()[0])
    source.write_bytes(content)
    result = invoke(name)
    assert result.exit_code == 1
    assert source.name in result.stderr


@taking_a_file
def test_a_file_cut_short_is_noticed(name):
    source = Path(COMMANDS[name].split()[0])
    content = source.read_bytes()
    source.write_bytes(content[: content.rindex(b",") if "table" in name else len(content) // 2])
    result = invoke(name)
    if "video" in name:  # a recording that lost power is still of use
        assert "damaged near frame 21" in result.stderr
    else:
        assert result.exit_code == 1
        assert source.name in result.stderr


@every_command
def test_json_is_one_object_with_the_warnings_of_the_run(name, monkeypatch):
    flush = os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: warn("Mind the gap.") or flush(file))
    assert json.loads(invoke(name, "--json").stdout)["warnings"].count("Mind the gap.") == 1


@pytest.mark.parametrize(
    ("job", "source", "model"),
    [(tables, "rows.csv", "table.model"), (pixels, "scene.tif", "pixels.model")],
)
def test_python_takes_a_models_file_and_never_replaces_it(job, source, model):
    assert job.predict(source, model).confidence.min() > 0.5
    with pytest.raises(OutputError, match="also an input"):
        job.classify(source, model, model, overwrite=True)
    with pytest.raises(InputError, match="Model or its file, not ObjectModel"):
        job.predict(source, objects.ObjectModel.load("objects.model"))


def test_objects_take_a_models_file():
    assert set(objects.classify("sorted/big", "objects.model").prediction.predicted) == {"big"}


@pytest.mark.parametrize("job", ["pixels", "table", "objects", "photos"])
def test_a_model_of_another_kind_is_refused(job):
    other = "table.model" if job == "pixels" else "pixels.model"
    assert "this job needs" in invoke(f"{job} classify", "--model", other).stderr


PIECES = [*"0123,,,:=-/. ", "nan", "inf", "1e400", "9" * 30, "²", "é", "\0", "a", "b", "band 1"]


@pytest.mark.parametrize(
    ("name", "option", "words"),
    [
        ("pixels train", "--bands", ["B04"]),
        ("pixels classify", "--priors", ["1=", "2="]),
        ("pixels classify", "--costs", ["1:2=", "2="]),
        ("pixels features", "--features", ["smooth:", "pca:", "ratio:", "ndvi:", "texture:"]),
        ("table classify", "--priors", ["a=", "b="]),
        ("table train", "--ignore", ["length", "kind"]),
        ("objects measure", "--features", ["area", "shape"]),
        ("objects measure", "--pixel-size", []),
        ("video count", "--line", ["5,5,", "90,"]),
        ("video count", "--zone", ["5,5,", "90,"]),
        ("video count", "--frames", ["5:"]),
        ("photos classify", "--cues", ["metadata", "colour"]),
    ],
)
def test_any_text_in_an_option_works_or_is_refused(name, option, words):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(40):
        pieces = [rng.choice(words if words and rng.random() < 0.4 else PIECES) for _ in range(4)]
        result = invoke(name, "--overwrite", option, "".join(pieces[: rng.integers(5)]))
        assert result.exit_code == 0 or "Error: " in result.stderr
        refused += result.exit_code != 0
    assert refused > 10
