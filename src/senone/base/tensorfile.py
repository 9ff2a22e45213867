"""Arrays with one JSON header and a checksum, stored as safetensors."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from senone.base.files import write_atomically

Tensors = dict[str, NDArray[Any]]

_HEADER_KEY = "senone"
_CHECKSUM = "checksum"


def _digest(header: bytes, tensors: Tensors) -> bytes:
    hasher = hashlib.sha256(header)
    for name, tensor in sorted(tensors.items()):
        hasher.update(f"\0{name} {tensor.dtype} {tensor.shape}\0".encode())
        hasher.update(np.ascontiguousarray(tensor).data)
    return hasher.digest()


def write(path: Path, header: bytes, tensors: Tensors) -> None:
    # safetensors scrambles arrays that are not contiguous.
    stored = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    stored[_CHECKSUM] = np.frombuffer(_digest(header, stored), np.uint8)
    write_atomically(path, safetensors.numpy.save(stored, {_HEADER_KEY: header.decode()}))


def read(path: Path) -> tuple[bytes, Tensors]:
    """Raises ValueError with the cause if the file is not whole, or not ours."""
    path.open("rb").close()  # For an OSError that says what is wrong.
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = (file.metadata() or {}).get(_HEADER_KEY)
            if header is None:
                raise ValueError("it was not written by senone")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError, TypeError:
        raise ValueError("it is truncated, or another kind of file") from None
    checksum = tensors.pop(_CHECKSUM, np.zeros(0))
    if checksum.tobytes() != _digest(header.encode(), tensors):
        raise ValueError("its checksum is wrong")
    return header.encode(), tensors
