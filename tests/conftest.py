from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import settings

from bayesight.cli.main import cli

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real labelled data beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the evaluation data is not beside the checkout")
    return folder


@pytest.fixture
def run():
    """Run the command line. It must succeed or, with `fails=True`, refuse without a traceback."""

    def invoke(*arguments, fails=False):
        result = CliRunner().invoke(cli, [str(a) for a in arguments], catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result

    return invoke


@pytest.fixture
def work(tmp_path, run):
    from tests.scenes import Workspace

    return Workspace(tmp_path, run)


@pytest.fixture
def block_means(monkeypatch):
    """In place of DINOv2: a token holds its patch's mean red, its block's, and its red's spread."""
    from bayesight.features.photo import tokens

    class Network:
        def tokens(self, pictures):
            patches = pictures[0, ..., 0].reshape(16, 14, 16, 14)
            found = np.zeros((1, 257, tokens.WIDTH))
            found[0, 1:, 0], found[0, 1:, 1] = patches.mean(axis=(1, 3)).ravel(), patches.mean()
            found[0, 1:, 2] = patches.std(axis=(1, 3)).ravel()
            return found

    monkeypatch.setattr(tokens, "_network", lambda folder: Network())
    yield
    tokens._block_tokens.cache_clear()
