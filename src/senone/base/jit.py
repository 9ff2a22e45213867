"""Compiles hot loops with numba and keeps the machine code on disk."""

import contextlib
import hashlib
import logging
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache
from numba.core.runtime import rtsys

from senone.base.cache import cache_folder
from senone.base.fingerprint import source_code

# numba notices a change to a kernel's own file, but not to the files that it draws on.
_INLINED = (
    "base/jit.py",
    "base/simd.py",
    "features/*.py",
    "graph/arcs.py",
    "graph/labels.py",
    "hmm/*.py",
    "network/*.py",
    "search/*.py",
    "training/data/batches.py",
)
_FINGERPRINT = source_code(*_INLINED)[:8]


class _Announcer(event.Listener):  # type: ignore[misc]
    """numba reports a compilation only if it has no machine code on disk."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("senone."):
            self.said = True
            logging.getLogger(__name__).info(
                "Compiling kernels for this CPU. They are kept for next time."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """A damaged file counts as missing. Machine code has a checksum, as running it would crash."""

    def _load_index(self) -> Any:
        try:
            return super()._load_index()
        except Exception:  # Unpickling damaged bytes can raise anything.
            return {}

    def _save_data(self, name: str, data: Any) -> None:
        pickled = self._dump(data)
        with self._open_for_write(self._data_path(name)) as file:
            file.write(hashlib.sha256(pickled).digest() + pickled)

    def _load_data(self, name: str) -> Any:
        stored = Path(self._data_path(name)).read_bytes()
        checksum, pickled = stored[:32], stored[32:]
        return pickle.loads(pickled) if hashlib.sha256(pickled).digest() == checksum else None


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """numba's own imports the whole compiler before it loads anything, which takes 0.2 s.

    This rests on numba's internals, so pyproject.toml admits only versions that it was tried on.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _CheckedFiles

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # As on a full disk.
            super().save_overload(signature, compiled)


def _cache_for(function: Callable[..., Any]) -> Any:
    """numba tries $NUMBA_CACHE_DIR, the package's folder and the user's. Ours comes last."""
    with contextlib.suppress(RuntimeError):
        return _QuickCache(function)
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder("kernels"))
    try:
        return _QuickCache(function)
    except RuntimeError:  # No folder is writable, so each run must compile.
        return NullCache()
    finally:
        numba.config.CACHE_DIR = usual


def kernel[F: Callable[..., Any]](function: F, allocates: bool = True) -> F:
    """Compile `function` on first use. It releases the GIL and does not check its indices."""
    function.__qualname__ += f"_{_FINGERPRINT}"  # The cache file is named after this.
    compiled = numba.njit(nogil=True, error_model="numpy", _nrt=allocates)(function)
    compiled._cache = _cache_for(function)
    return cast(F, compiled)


def lean_kernel[F: Callable[..., Any]](function: F) -> F:
    """A kernel that makes no array, and so is spared the atomic counting of references."""
    return kernel(function, allocates=False)


def inline[F: Callable[..., Any]](function: F) -> F:
    """Compile `function`, which makes no array, as a part of the kernels that call it."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(F, numba.njit(error_model="numpy", _nrt=False, **options)(function))
