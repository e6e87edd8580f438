import contextlib

import numpy as np
import pytest
from starlette.testclient import TestClient

from bayesight.paint import Session
from bayesight.paint.workspaces.pixels.routes import create_app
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
def app(session):
    return create_app(session)


@pytest.fixture
def client(app):
    """Calls the application directly, with no socket."""
    return TestClient(app, base_url=f"http://127.0.0.1:8000/{app.token}/")
