"""Compiles hot loops with numba and keeps the machine code on disk."""

import contextlib
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

from senone.base.cache import cache_folder
from senone.base.fingerprint import source_code

F = TypeVar("F", bound=Callable[..., Any])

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


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """numba's own imports the whole compiler before it loads anything, which takes 0.2 s.

    This rests on numba's internals, so pyproject.toml admits only versions that it was tried on.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with contextlib.suppress(OSError):
            return self._load_overload(signature, context)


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


def kernel(function: F, allocates: bool = True) -> F:
    """Compile `function` on first use. It releases the GIL and does not check its indices."""
    function.__qualname__ += f"_{_FINGERPRINT}"  # The cache file is named after this.
    compiled = numba.njit(nogil=True, error_model="numpy", _nrt=allocates)(function)
    compiled._cache = _cache_for(function)
    return cast(F, compiled)


def lean_kernel(function: F) -> F:
    """A kernel that makes no array, and so is spared the atomic counting of references."""
    return kernel(function, allocates=False)


def inline(function: F) -> F:
    """Compile `function`, which makes no array, as a part of the kernels that call it."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(F, numba.njit(error_model="numpy", _nrt=False, **options)(function))
