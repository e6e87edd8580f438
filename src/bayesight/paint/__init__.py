"""Label an image in the browser, and watch the map appear."""

from bayesight.paint.server.serving import serve
from bayesight.paint.viewing.source import Source
from bayesight.paint.workspaces.pixels.session import Session

__all__ = ["Session", "Source", "serve"]
