"""Keeps slow results on disk. A cache that cannot be read or written only costs time."""

import contextlib
import os
from pathlib import Path

import msgspec

from senone.base import tensorfile
from senone.base.fingerprint import fingerprint
from senone.base.tensorfile import Tensors
from senone.errors import SenoneError

_MAX_BYTES = 2 << 30


def cache_folder(name: str) -> Path:
    import platformdirs

    return Path(os.environ.get("SENONE_CACHE") or platformdirs.user_cache_dir("senone")) / name


def place_for(kind: str, *sources: object) -> Path:
    """The file for a result that is made from `sources`."""
    return cache_folder(f"{kind}s") / f"{fingerprint(*sources)}.{kind}"


def recall(path: Path) -> tuple[bytes, Tensors]:
    """Raises OSError or ValueError if the result is not there, or not whole."""
    found = tensorfile.read(path)
    with contextlib.suppress(OSError):
        path.touch()
    return found


def keep(path: Path, header: object, arrays: Tensors) -> None:
    """Those of its kind that have gone longest unused make room."""
    with contextlib.suppress(OSError, SenoneError):
        # Results reveal the words of a private language model or lexicon.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        tensorfile.write(path, msgspec.json.encode(header), arrays)
        kept, others = 0, path.parent.glob(f"*{path.suffix}")
        for entry in sorted(others, key=os.path.getmtime, reverse=True):
            kept += entry.stat().st_size
            if kept > _MAX_BYTES and entry != path:
                entry.unlink()
