"""Label an image in the browser, and watch the map appear."""

from bayesight.paint.server import serve
from bayesight.paint.session import Session
from bayesight.paint.source import Source

__all__ = ["Session", "Source", "serve"]
