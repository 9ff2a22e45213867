"""Digests that tell whether work that was done before still applies."""

import hashlib
from pathlib import Path

import msgspec
import numpy as np

_PACKAGE = Path(__file__).parent.parent


def fingerprint(*values: object) -> str:
    """A digest of numbers, text, arrays, and any nesting of them in containers and records."""
    return hashlib.sha256(msgspec.json.encode(values, enc_hook=_describe_array)).hexdigest()[:32]


def source_code(*patterns: str) -> str:
    """A digest of the package's files that match, to put in the key of what they compute."""
    digest = hashlib.sha256()
    for pattern in patterns:
        if not (paths := sorted(_PACKAGE.glob(pattern))):
            raise FileNotFoundError(f"No file of senone matches {pattern}. Install it again.")
        digest.update(b"".join(map(Path.read_bytes, paths)))
    return digest.hexdigest()


def _describe_array(value: object) -> object:
    array = np.ascontiguousarray(value)
    if array.dtype == object:
        raise TypeError(f"cannot fingerprint {type(value).__name__}")
    return array.dtype.str, array.shape, hashlib.sha256(array.data).digest()
