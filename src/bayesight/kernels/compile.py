"""The decorator that every kernel is compiled with."""

import contextlib
import functools
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numba
from numba.core.caching import FunctionCache

P = ParamSpec("P")
R = TypeVar("R")

# Numba notices edits to a kernel's own file only. The one other file a kernel may call is this.
_LANES_DIGEST = hashlib.sha256(Path(__file__).with_name("lanes.py").read_bytes()).hexdigest()
# Everything in fastmath except the flags that drop NaN checks or reorder sums.
_SAFE_MATH = {"contract", "nsz", "arcp"}


@functools.cache
def _announce_compilation() -> None:
    logging.getLogger("bayesight").info("Compiling for this processor; later runs skip this.")


class _KernelCache(FunctionCache):
    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return (*super()._index_key(signature, codegen), _LANES_DIGEST)

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = super().load_overload(signature, context)
        if compiled is None:
            _announce_compilation()
        return compiled


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, without the GIL, and keep the machine code between runs."""
    compiled: Any = numba.njit(nogil=True, error_model="numpy", fastmath=_SAFE_MATH)(function)
    with contextlib.suppress(RuntimeError):  # no writable folder: compile in each run
        compiled._cache = _KernelCache(function)
    return compiled


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """A helper that is compiled into the kernels of its own file."""
    options: dict[str, Any] = {"error_model": "numpy", "fastmath": _SAFE_MATH, "forceinline": True}
    return numba.njit(no_cpython_wrapper=True, **options)(function)
