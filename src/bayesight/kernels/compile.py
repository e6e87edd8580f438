"""The decorator that every kernel is compiled with."""

import contextlib
import functools
import hashlib
import logging
import pickle
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache
from numba.core.runtime import rtsys
from numba.core.types import unliteral

P = ParamSpec("P")
R = TypeVar("R")

# Numba notices edits to a kernel's own file only. The one other file a kernel may call is this.
_LANES_DIGEST = hashlib.sha256(Path(__file__).with_name("lanes.py").read_bytes()).hexdigest()
# Everything in fastmath except the flags that drop NaN checks or reorder sums.
_SAFE_MATH = {"contract", "nsz", "arcp"}
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": _SAFE_MATH,
    "no_cfunc_wrapper": True,
}


@functools.cache
def _announce_compilation(outlook: str) -> None:
    logging.getLogger("bayesight").info(f"Compiling for this processor; {outlook}.")


class _NoCache(NullCache):
    def load_overload(self, signature: Any, context: Any) -> None:
        _announce_compilation("set NUMBA_CACHE_DIR to a writable folder to skip this next time")


class _LabelledFiles(IndexDataCacheFile):
    """Machine code that says what it was compiled from.

    Numba numbers its files and writes their index first. After a kill, or when two runs compile
    at once, the index can name the code of an older release or of another dtype. After a power
    cut, any of the files can be short or hold zeros, and damaged machine code would crash.
    """

    def _label(self, key: Any) -> Any:
        return key, self._source_stamp, self._version

    def save(self, key: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk only means compiling again
            # The last item would import the modules of all that the kernel calls, for object mode.
            pickled = self._dump((*data[:-1], ()))
            super().save(key, (self._label(key), zlib.crc32(pickled), pickled))

    def load(self, key: Any) -> Any:
        with contextlib.suppress(Exception):  # unpickling a damaged file can raise anything
            label, digest, pickled = super().load(key)
            if label == self._label(key) and digest == zlib.crc32(pickled):
                return pickle.loads(pickled)
        return None

    def _load_index(self) -> Any:
        try:
            return super()._load_index()
        except Exception:
            return {}


class _KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _LabelledFiles(self._cache_path, self._impl.filename_base, stamp)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return (*super()._index_key(signature, codegen), _LANES_DIGEST)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # The base class first imports all that compiling needs, which takes longer than most
        # scenes do. Machine code from the cache needs only the memory allocator.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            if compiled := self._load_overload(signature, context):
                return compiled
        _announce_compilation("later runs skip this")
        return None


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, without the GIL, and keep the machine code between runs."""
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    compiled._compilation_chain_init_hook = lambda: None  # it searches all packages for plug-ins
    try:
        compiled._cache = _KernelCache(function)
    except RuntimeError:  # no writable folder: compile in each run
        compiled._cache = _NoCache()
    return compiled


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """A helper that is compiled into the kernels of its own file. It cannot allocate arrays.

    Numba would otherwise count references, atomically, to each array passed in each call.
    """
    options = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
    helper: Any = numba.njit(**options)(function)
    # Numba would compile it again for each constant argument, which LLVM folds anyway.
    typed = helper.get_call_template
    helper.get_call_template = lambda args, keywords: typed(tuple(map(unliteral, args)), keywords)
    return helper
