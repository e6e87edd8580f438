import io
import json
import subprocess
import sys
import zipfile
from functools import partial
from importlib import import_module

import numpy as np
import pytest
from click.testing import CliRunner

from bayesight import pixels
from bayesight.cli.inspect import KINDS
from bayesight.cli.main import cli
from bayesight.errors import BayesightError, LimitError, ModelFileError
from bayesight.io import modelfile
from tests.samples import FIXTURES
from tests.scenes import base_scene

STORED = FIXTURES / "models" / "v1"
QDA = STORED / "pixels-qda.model"
EVERY_MODEL = pytest.mark.parametrize(
    "model", sorted(STORED.parent.glob("*/*.model")), ids=lambda p: p.stem
)


@pytest.mark.parametrize("method", ["qda", "histogram"])
def test_stored_models_give_their_stored_answers(method):
    model = pixels.PixelModel.load(STORED / f"pixels-{method}.model")
    assert (model.legend.ids, model.legend.names) == ((7, 300), ("water", "forêt"))
    probes = np.linspace([55, 75, 95], [72, 88, 108], 6)[None]
    answers = pixels.predict(probes, model)
    expected = json.loads((STORED / f"pixels-{method}.json").read_text())
    for layer, values in expected.items():
        np.testing.assert_allclose(getattr(answers, layer)[0], values, atol=1e-5)


@EVERY_MODEL
def test_saving_again_loses_nothing(tmp_path, model):
    module, _, name = KINDS[json.loads(members(model)["manifest.json"])["kind"]].partition(":")
    getattr(import_module(module), name).load(model).save(tmp_path / "again.model")
    old, new = (
        CliRunner().invoke(cli, ["inspect", str(path), "--json"], catch_exceptions=False).stdout
        for path in (model, tmp_path / "again.model")
    )
    rounded = partial(json.loads, parse_float=lambda text: f"{float(text):.9g}")
    assert rounded(old)["classes"]
    assert rounded(old) == rounded(new)


def test_a_fresh_process_finds_every_part():
    program = "import sys; from bayesight import pixels; pixels.PixelModel.load(sys.argv[1])"
    done = subprocess.run(
        [sys.executable, "-c", program, STORED / "pixels-auto.model"], check=False
    )
    assert done.returncode == 0


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(folder, parts):
    with zipfile.ZipFile(folder / "changed.model", "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return folder / "changed.model"


def npy(array):
    content = io.BytesIO()
    np.save(content, array, allow_pickle=True)
    return content.getvalue()


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 99}, "Upgrade bayesight"), ({"kind": "table"}, "of kind 'table'")],
)
def test_newer_and_other_models_are_refused(tmp_path, change, message):
    parts = members(QDA)
    parts["manifest.json"] = json.dumps(json.loads(parts["manifest.json"]) | change)
    with pytest.raises(ModelFileError, match=message):
        pixels.PixelModel.load(rewritten(tmp_path, parts))


@pytest.mark.parametrize(
    "content",
    [
        npy(np.array([print, print])),
        npy(np.ones(2)).replace(b"(2,), }          ", b"(99999999999,), }"),
    ],
    ids=["pickle", "a header that claims 800 GB"],
)
def test_arrays_are_only_ever_data(tmp_path, content):
    with pytest.raises(ModelFileError, match="damaged"):
        pixels.PixelModel.load(rewritten(tmp_path, members(QDA) | {"priors.npy": content}))


def test_the_unpacked_size_is_limited(monkeypatch):
    monkeypatch.setattr(modelfile, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(LimitError):
        pixels.PixelModel.load(QDA)


def test_damaged_bytes_are_refused_or_harmless(tmp_path):
    rng, whole, path = np.random.default_rng(0), QDA.read_bytes(), tmp_path / "damaged.model"
    image = base_scene([[60, 80, 100], [66, 84, 103]])
    expected, refused = pixels.predict(image, QDA).probabilities, 0
    for attempt in range(300):
        content = bytearray(whole[: rng.integers(1, len(whole))] if attempt % 5 == 0 else whole)
        content[rng.integers(len(content))] = rng.integers(256)
        path.write_bytes(content)
        try:
            np.testing.assert_array_equal(pixels.predict(image, path).probabilities, expected)
        except BayesightError:
            refused += 1
    assert refused > 150


def spoilt_json(value, rng):
    if isinstance(value, dict | list) and value and rng.random() < 0.8:
        key = rng.choice(list(value)) if isinstance(value, dict) else rng.integers(len(value))
        value[key] = spoilt_json(value[key], rng)
        return value
    return [None, -1, 1e300, "x", [], {}, [[1]]][rng.integers(7)]


def spoilt_array(array, rng):
    options = [array.ravel()[1:], array[None], array.astype(str), np.full(array.shape, np.nan)]
    return [*options, np.zeros_like(array), -1.0 * array][rng.integers(6)]


@EVERY_MODEL
def test_malformed_parts_never_give_a_traceback(tmp_path, model):
    rng, whole, messages = np.random.default_rng(0), members(model), []
    for attempt in range(60):
        parts, name = dict(whole), rng.choice(list(whole)) if attempt % 2 else "manifest.json"
        if name == "manifest.json":
            parts[name] = json.dumps(spoilt_json(json.loads(parts[name]), rng))
        else:
            parts[name] = npy(spoilt_array(np.load(io.BytesIO(parts[name])), rng))
        arguments = ["inspect", str(rewritten(tmp_path, parts))]
        messages.append(CliRunner().invoke(cli, arguments, catch_exceptions=False).stderr)
    assert sum("damaged" in message for message in messages) > 20
