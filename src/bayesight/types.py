"""Type aliases shared by every layer."""

import os
from typing import TYPE_CHECKING, Any, NewType

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
else:
    Array = NewType("Array", object)  # so that `--help` does not wait for NumPy

PathLike = str | os.PathLike[str]
TextTable = tuple[list[str], list[list[str]]]
"""A header and rows, as the terminal and the reports show them."""
