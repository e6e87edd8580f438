import contextlib
import os

import numpy as np
import pytest
from playwright.sync_api import expect
from starlette.testclient import TestClient

from bayesight.paint import Session
from bayesight.paint.serving import create_app
from benchmarks.painter import CHROMIUM, browser
from tests.scenes import base_scene, write_raster


@pytest.fixture
def image(tmp_path):
    return write_raster(tmp_path / "scene.tif", base_scene().astype(np.float32))


@pytest.fixture
def open_session():
    with contextlib.ExitStack() as sessions:
        yield lambda *given, **named: sessions.enter_context(Session(*given, **named))


@pytest.fixture
def session(image, open_session):
    return open_session(image)


@pytest.fixture
def session_of(tmp_path, open_session):
    return lambda array: open_session(write_raster(tmp_path / "own.tif", array.astype("f4")))


@pytest.fixture
def app(session):
    return create_app(session)


@pytest.fixture
def client(app):
    """Calls the application directly, with no socket."""
    return TestClient(app, base_url=f"http://127.0.0.1:8000/{app.token}/")


@pytest.fixture
def painter():
    """A window of 1280 x 800 with a touch screen."""
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=60_000)
    with browser(712, 752, has_touch=True) as painter:
        painter.page.set_default_timeout(60_000)
        yield painter
        assert [error for error in painter.errors if "Failed to load resource" not in error] == []
