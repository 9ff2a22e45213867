"""The one rule for writing: replace only what senone wrote, and only if nobody has changed it.

Each folder has a hidden list, with two digests for each file that was written there: of its name
and contents, and of where it came from. So a file proves itself in any format, and on any machine.
"""

import hashlib
import itertools
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from senone.base.files import (
    PathLike,
    check_writable,
    naming,
    open_privately,
    permissions,
    relative_to,
    write_atomically,
)
from senone.errors import SenoneError, some

_log = logging.getLogger(__name__)

LEDGER = ".senone-outputs"


class Outputs:
    """The files that one command writes. None of them may be one of its `inputs`."""

    def __init__(self, inputs: Iterable[PathLike | None] = ()) -> None:
        self._inputs = {Path(path) for path in inputs if path is not None}
        self._input_identities: set[tuple[int, int]] | None = None
        self._ledgers: dict[Path, defaultdict[str, set[str]]] = {}
        self._origins: dict[Path, str] = {}
        self._claimed: set[str] = set()
        self._renamed: list[str] = []

    def check(self, path: PathLike, is_ours: Callable[[Path], bool] | None = None) -> None:
        """Fail now, before a long job, if `path` cannot be written at its end.

        `is_ours` is for a format that carries its own proof.
        """
        self._check_replaceable(Path(path), is_ours or self.is_ours)
        check_writable(path)

    def claim(self, path: Path, sources: Iterable[PathLike]) -> Path:
        """Where the result of `sources` goes: `path`, or a numbered one if that is another's."""
        folder = os.path.realpath(path.parent)
        origin = _digest(os.fsencode("\0".join(sorted(relative_to(s, folder) for s in sources))))
        numbered = (path.with_stem(f"{path.stem}_{number}") for number in itertools.count(2))
        for place in itertools.chain([path], numbered):
            self._check_replaceable(place, self.is_ours)
            is_taken = place.is_file() and origin not in (self._origins_of(place) or [origin])
            if not is_taken and str(place).casefold() not in self._claimed:
                break
        self._claimed.add(str(place).casefold())
        self._origins[place] = origin
        self._renamed += [str(place)] * (place != path)
        return place

    def report_renamed(self) -> None:
        if self._renamed:
            _log.warning("To keep the results of other inputs, writing %s", some(self._renamed))

    def write(
        self, path: Path, data: bytes, *, private_as: Iterable[PathLike] = (), sync: bool = True
    ) -> None:
        self._check_replaceable(path, self.is_ours)
        target, private_as = Path(os.path.realpath(path)), list(private_as)
        contents, origin = _contents(target, data), self._origins.get(path, "-")
        # First, so that a crash in between leaves nothing unaccounted for.
        if origin not in (known := self._ledger(target.parent)[contents]):
            known.add(origin)
            with suppress(OSError):  # The file will then only be taken for someone else's.
                target.parent.mkdir(parents=True, exist_ok=True)
                mode = permissions(target, *private_as)
                with open_privately(target.with_name(LEDGER), os.O_APPEND, mode) as ledger:
                    ledger.write(f"{contents} {origin}\n".encode())
        write_atomically(path, data, sync, private_as)

    def is_ours(self, path: Path) -> bool:
        """Whether senone wrote it, and it is unchanged."""
        return bool(self._origins_of(path))

    def _origins_of(self, path: Path) -> set[str]:
        target = Path(os.path.realpath(path))
        if not (ledger := self._ledger(target.parent)):
            return set()
        with naming(path, "read"):
            return ledger.get(_contents(target, target.read_bytes()), set())

    def _check_replaceable(self, path: Path, is_ours: Callable[[Path], bool]) -> None:
        with naming(path, "write"):
            if not path.is_file():
                return
            if self._input_identities is None:
                self._input_identities = set(filter(None, map(_identity, self._inputs)))
            if _identity(path) in self._input_identities:
                raise SenoneError(f"{path}: is one of the inputs. Write somewhere else.")
            if path.stat().st_size and not is_ours(path):
                raise SenoneError(
                    f"{path}: exists, and may hold your own work: senone did not write it, or it "
                    "has changed since. Move it away, or write somewhere else."
                )

    def _ledger(self, folder: Path) -> defaultdict[str, set[str]]:
        if folder not in self._ledgers:
            self._ledgers[folder] = ledger = defaultdict[str, set[str]](set)
            with suppress(OSError):
                for line in (folder / LEDGER).read_text("latin-1").splitlines():
                    contents, _, origin = line.partition(" ")
                    ledger[contents].add(origin)
        return self._ledgers[folder]


def _contents(path: Path, data: bytes) -> str:
    """git may change the line endings, which is nobody's work."""
    return _digest(os.fsencode(path.name) + b"\0" + data.replace(b"\r\n", b"\n"))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        return (status := path.stat()).st_dev, status.st_ino
    return None
