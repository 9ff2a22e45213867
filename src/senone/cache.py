"""Where work is kept between runs, and what keeps it from going stale."""

import hashlib
import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    import platformdirs

    return Path(os.environ.get("SENONE_CACHE") or platformdirs.user_cache_dir("senone")) / name


def source_code(*patterns: str) -> str:
    """A digest of the package's files that match, to put in the key of what they compute."""
    paths = (path for pattern in patterns for path in sorted(Path(__file__).parent.glob(pattern)))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
