"""Type aliases shared by every layer."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
else:
    Array = Any  # so that `--help` does not wait for NumPy

PathLike = str | os.PathLike[str]
