"""Work in the browser: paint a map, teach and name objects, review a count, or check a map.

The public names are listed in `__init__.pyi`, and each is imported when it is first used.
"""

import lazy_loader

from bayesight.errors import MissingExtraError

try:
    import fastapi  # noqa: F401
    import uvicorn  # noqa: F401
except ModuleNotFoundError as error:
    raise MissingExtraError("Working in the browser", "paint") from error

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
