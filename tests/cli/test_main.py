import os
import subprocess
import sys

import numpy as np
import pytest

from bayesight import pixels
from bayesight.cli.main import COMMANDS
from bayesight.data import INDIAN_PINES_TEST
from tests.scenes import LABELS, base_scene, write_raster

HELP_THEN_MODULES = """
import sys
from bayesight.cli.main import cli
cli(["--help"], standalone_mode=False)
print(sorted({"numpy", "numba", "rasterio", "rich", "sklearn"} & set(sys.modules)))
"""


def test_help_lists_every_command_and_imports_nothing_heavy():
    text = subprocess.check_output([sys.executable, "-c", HELP_THEN_MODULES], text=True)
    assert all(f"  {name}  " in text for name in COMMANDS)
    assert text.endswith("[]\n")


def test_help_gives_a_commands_own_options_before_the_shared_ones(run):
    text = run("pixels", "classify", "--help").stdout
    order = ["Options:", "--output", "input:", "--nodata", "Method:", "--context", "Running:"]
    assert sorted(order, key=text.index) == order


def test_the_demo_maps_a_real_scene(tmp_path, run):
    folder = tmp_path / "new" / "demo"
    assert "CC BY 3.0" in run("demo", folder).stdout
    assert pixels.assess(folder / "map.tif", INDIAN_PINES_TEST).confusion.accuracy > 0.85
    assert "Baumgardner" in (folder / "report.html").read_text("utf-8")
    assert "--overwrite" in run("demo", folder, fails=True).stderr


def test_inspect_shows_the_gaussians(work, run):
    image = base_scene()
    first = work.train(image, LABELS, "--method", "qda")["classes"][0]
    covariance = np.cov(image[LABELS == 1].T)
    np.testing.assert_allclose(first["covariance"], covariance)
    for value, vector in zip(first["eigenvalues"], first["eigenvectors"], strict=True):
        np.testing.assert_allclose(covariance @ vector, value * np.array(vector))
    text = run("inspect", work.model).stdout
    assert f"{first['eigenvalues'][0]:.5g}" in text
    assert f"{image[LABELS == 1, 0].mean():.5g}" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "lda"], "already trained"),
        (["--labels", "l.tif"], "either --labels or --model"),
        (["--tile-size", "100"], "multiple of 16"),
        (["--priors", "oak=1"], "no class 'oak'"),
        (["--invert-mask"], "needs --mask"),
    ],
)
def test_options_that_make_no_sense_are_refused(work, options, message):
    work.train(base_scene(), LABELS, "--method", "qda")
    assert message in work.refusal(base_scene(), None, *options)


def test_files_that_are_not_images_are_named(work, tmp_path):
    (tmp_path / "notes.tif").write_text("not an image")
    for name in ("notes.tif", "absent.tif"):
        assert f"Cannot read {tmp_path / name}" in work.refusal(tmp_path / name)


WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["av", "fastapi", "uvicorn", "dask", "distributed", "xarray"]))
import bayesight
bayesight.video.BackgroundSubtractor()
from bayesight.cli.main import main
main()
"""


@pytest.mark.parametrize(
    ("extra", "command"),
    [
        ("video", "video count image.tif --line 1,1,5,5"),
        ("paint", "paint image.tif"),
        ("dask", "pixels cluster image.tif -o map.tif --scheduler tcp://127.0.0.1:1"),
    ],
)
def test_a_missing_extra_is_named(tmp_path, extra, command):
    write_raster(tmp_path / "image.tif", base_scene())
    arguments = [sys.executable, "-c", WITHOUT_EXTRAS, *command.split()]
    result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert f"needs the '{extra}' extra" in result.stderr
    assert "Traceback" not in result.stderr


def test_names_cannot_send_control_codes_to_the_terminal(tmp_path, run):
    table, model, code = tmp_path / "rows.csv", tmp_path / "rows.model", "\x1b]0;title\x07"
    rows = (f"{kind},{k + n / 9},7" for n in range(9) for k, kind in enumerate(["a", f"b{code}"]))
    table.write_text("\n".join([f"kind,length{code},flat{code}", *rows]))
    results = [
        run("table", "train", table, "--label", "kind", "--method", "lda", "-o", model),
        run("inspect", model),
        run("table", "train", table, "--label", "sort", "-o", tmp_path / "m", fails=True),
    ]
    assert all("title" in result.output and "\x1b" not in result.output for result in results)


def test_a_name_that_the_terminal_cannot_show_is_escaped(tmp_path):
    rows = (f"{kind},{k + n / 9}" for n in range(9) for k, kind in enumerate("森a"))
    (tmp_path / "t.csv").write_text("\n".join(["kind,length", *rows]), "utf-8")
    command = "-m bayesight table train t.csv --label kind --method lda -o model"
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    text = subprocess.check_output([sys.executable, *command.split()], cwd=tmp_path, env=windows)
    assert rb"\u68ee" in text
