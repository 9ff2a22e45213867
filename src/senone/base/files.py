"""Reading users' text files, and writing files so that no reader sees half of one."""

import codecs
import gzip
import io
import json
import os
import uuid
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from senone.errors import SenoneError

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 64 << 20
_BLOCK = 1 << 20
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
    return list(iterate_lines(path, encoding))


def iterate_lines(
    path: PathLike,
    encoding: str | None = None,
    most_bytes: int = MAX_TEXT_BYTES,
    most_lines: int | None = None,
) -> Iterator[str]:
    """The lines of a text file, gzipped or not. `encoding` applies if it is not Unicode.

    A file past a limit is refused before its first line.
    """
    with _open_unzipped(path) as file:
        _check_size(file, path, most_bytes, most_lines)
        try:
            name, rest = _encoding_of(file, encoding), ""
            text = io.TextIOWrapper(file, name)
            while block := text.read(_BLOCK):
                if "\0" in block:
                    raise SenoneError(f"{path}: not a text file. Save it as UTF-8 text.")
                # Files joined with `cat` keep their byte-order marks in the middle.
                *lines, rest = (rest + block.replace("\ufeff", "")).split("\n")
                if len(rest) > MAX_TEXT_BYTES:
                    raise _too_large(path, f"{MAX_TEXT_BYTES >> 20} MiB in one line")
                yield from lines
            yield rest
        except LookupError:
            raise SenoneError(
                f"--encoding {encoding} is unknown. Try one such as cp1252."
            ) from None
        except UnicodeError:
            raise SenoneError(
                f"{path}: not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding, "
                "as in --encoding cp1252."
            ) from None


@contextmanager
def _open_unzipped(path: PathLike) -> Iterator[Any]:
    with naming(path, "read"), Path(path).open("rb") as file:
        # It is read more than once, which a pipe cannot be.
        source: Any = file if file.seekable() else io.BytesIO(file.read(MAX_TEXT_BYTES + 1))
        is_zipped = source.read(2) == _GZIP_MAGIC
        source.seek(0)
        if not file.seekable() and len(source.getbuffer()) > MAX_TEXT_BYTES:
            raise _too_large(path, f"{MAX_TEXT_BYTES >> 20} MiB from a pipe")
        try:
            yield gzip.GzipFile(fileobj=source) if is_zipped else source
        except EOFError, zlib.error, gzip.BadGzipFile:
            raise SenoneError(f"{path}: the gzip data is damaged. Copy it again.") from None


def _check_size(file: Any, path: PathLike, most_bytes: int, most_lines: int | None) -> None:
    size = lines = 0
    if not isinstance(file, gzip.GzipFile):
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
    if size <= most_bytes and (not size or size > (most_lines or size)):
        for block in iter(lambda: file.read(_BLOCK), b""):
            size, lines = file.tell(), lines + (block.count(b"\n") or block.count(b"\r"))
            if most_lines and lines > most_lines:
                raise _too_large(path, f"{most_lines:,} lines")
            if size > most_bytes:
                break
        file.seek(0)
    if size > most_bytes:
        raise _too_large(path, f"{most_bytes >> 20:,} MiB")


def _too_large(path: PathLike, limit: str) -> SenoneError:
    return SenoneError(f"{path}: over the limit of {limit} for such a file. Use less, or split it.")


def _encoding_of(file: Any, legacy: str | None) -> str:
    """`legacy` is for the files that need it: one command often reads files of both kinds."""
    name: str = json.detect_encoding(file.read(4))
    file.seek(0)
    if legacy and codecs.lookup(legacy):
        try:
            deque(codecs.iterdecode(iter(lambda: file.read(_BLOCK), b""), name), maxlen=0)
        except UnicodeError:
            name = legacy
        file.seek(0)
    return name


def relative_to(path: PathLike, folder: PathLike) -> str:
    """With forward slashes, and absolute only if they are on different drives."""
    real = os.path.realpath(path)
    with suppress(ValueError):
        real = os.path.relpath(real, os.path.realpath(folder))
    return Path(real).as_posix()


def permissions(*paths: PathLike) -> int:
    """For a file that must be as private as each of these that exists."""
    mode = 0o666
    for path in paths:
        with suppress(OSError):
            mode &= Path(path).stat().st_mode
    return mode


def open_privately(path: Path, flags: int, mode: int) -> BinaryIO:
    """Open for writing. From its first byte it allows no more than `mode`."""
    flags |= os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
    file = os.fdopen(os.open(path, flags, mode | 0o600), "wb")
    if (present := os.fstat(file.fileno()).st_mode) & ~mode & 0o077:
        path.chmod(present & (mode | 0o600))
    return file


def write_atomically(
    path: PathLike, data: bytes, sync: bool = True, private_as: Iterable[PathLike] = ()
) -> None:
    """Replace `path` with `data`, or leave it as it was: with `sync`, even if the power fails."""
    with naming(path, "write"), _scratch_beside(path) as (scratch, target):
        mode = permissions(target, *private_as)
        with open_privately(scratch, os.O_EXCL, mode) as file:
            file.write(data)
            file.flush()
            if sync:
                os.fsync(file.fileno())
        if target.exists():  # What was shared stays so, whatever the umask.
            scratch.chmod(mode)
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
