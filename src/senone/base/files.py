"""Reading users' text files, and writing files so that no reader sees half of one."""

import codecs
import gzip
import json
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from senone.errors import SenoneError

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 1 << 30
_GZIP_MAGIC = b"\x1f\x8b"


@contextmanager
def naming(path: PathLike, action: str) -> Iterator[None]:
    """Turn an operating-system error into a message about `path`."""
    try:
        yield
    except OSError as error:
        raise SenoneError(
            f"{path}: cannot {action} it ({error.strerror or error}). Check the path."
        ) from None


def read_lines(path: PathLike, encoding: str | None = None) -> list[str]:
    """Read a text file, gzipped or not. `encoding` applies if it is not Unicode."""
    with naming(path, "read"), Path(path).open("rb") as file:
        source = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == _GZIP_MAGIC else file
        data = bytearray()
        try:
            while block := source.read(1 << 20):
                data += block
                if len(data) > MAX_TEXT_BYTES:
                    raise SenoneError(f"{path}: over the limit of 1 GiB of text. Use less.")
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise SenoneError(f"{path}: the gzip data is damaged. Copy it again.") from None
    try:
        # `encoding` is for the files that need it: one command often reads files of both kinds.
        legacy = codecs.lookup(encoding or "utf-8").name
        try:
            text = data.decode(json.detect_encoding(data))
        except UnicodeError:
            text = data.decode(legacy)
    except LookupError:
        raise SenoneError(f"--encoding {encoding} is unknown. Try one such as cp1252.") from None
    except UnicodeError:
        raise SenoneError(
            f"{path}: not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding, "
            "as in --encoding cp1252."
        ) from None
    if "\0" in text:
        raise SenoneError(f"{path}: not a text file. Save it as UTF-8 text.")
    # Files joined with `cat` keep their byte-order marks in the middle.
    return re.split(r"\r\n|\r|\n", text.replace("\ufeff", ""))


def write_atomically(path: PathLike, data: bytes, sync: bool = True) -> None:
    """Replace `path` with `data`, or leave it as it was: with `sync`, even if the power fails."""
    with naming(path, "write"), _scratch_beside(path) as (scratch, target):
        with scratch.open("xb") as file:
            if target.exists():
                shutil.copymode(target, scratch)  # A private file stays private.
            file.write(data)
            file.flush()
            if sync:
                os.fsync(file.fileno())
        scratch.replace(target)


def check_writable(path: PathLike) -> None:
    """Fail now, before a long job, if `write_atomically` would fail at its end."""
    with naming(path, "write"), _scratch_beside(path) as (scratch, _):
        scratch.touch()


@contextmanager
def _scratch_beside(path: PathLike) -> Iterator[tuple[Path, Path]]:
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise SenoneError(f"{path}: is a folder or a device. Give the name of a file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch, target
    finally:
        scratch.unlink(missing_ok=True)
