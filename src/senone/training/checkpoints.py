"""Saves the progress of training, so that the same command resumes it.

A run that resumes simply starts again, and skips what was saved. A folder's name is a digest of the
data and settings that its contents come from, and files are replaced whole, so any state in it is
one to go on from. Each machine keeps a copy.
"""

import contextlib
import io
import logging
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from senone.base import tensorfile
from senone.base.cache import cache_folder
from senone.base.fingerprint import fingerprint, source_code
from senone.base.progress import Track, quietly
from senone.errors import SenoneError
from senone.training.distributed import ALONE, ProcessGroup

_log = logging.getLogger(__name__)

_SECONDS_BETWEEN_SAVES = 5.0
_KEPT_SECONDS = 14 * 24 * 3600


class Stateful(Protocol):
    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: Any, /) -> object: ...


class _Shared:
    def __init__(self, group: ProcessGroup) -> None:
        self.group = group
        self.folders: set[Path] = set()
        self.saved_at = time.monotonic()
        self.said: set[str] = set()


class Checkpoints:
    """One made with no arguments saves nothing."""

    def __init__(self, folder: Path | None = None, shared: _Shared | None = None) -> None:
        self._folder = folder
        self._shared = shared or _Shared(ALONE)

    @staticmethod
    def in_cache(group: ProcessGroup) -> Checkpoints:
        root = cache_folder("training")
        with contextlib.suppress(OSError):
            for folder in root.iterdir():
                if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                    shutil.rmtree(folder, ignore_errors=True)
        versions = source_code("**/*.py"), str(torch.__version__), np.__version__
        return Checkpoints(root / "run", _Shared(group)).keyed(*versions)

    def keyed(self, *values: object) -> Checkpoints:
        """Those for work that also depends on `values`."""
        if self._folder is None:
            return self
        folder = self._folder.with_name(fingerprint(self._folder.name, *values))
        self._shared.folders.add(folder)
        return Checkpoints(folder, self._shared)

    def discard(self) -> None:
        """Remove these and all their relatives."""
        for folder in self._shared.folders:
            shutil.rmtree(folder, ignore_errors=True)

    def repeat(
        self,
        name: str,
        times: int,
        step: Callable[[Sequence[Any]], Any],
        rng: np.random.Generator,
        parts: Sequence[Stateful] = (),
        track: Track = quietly,
    ) -> list[Any]:
        """Call `step` with its earlier results, until it returns None. It changes only `parts`.

        Results are made of tensors, numbers, lists and tuples.
        """
        shared, results = self._shared, self._load(name, rng, parts)
        path = self._folder / name if self._folder and shared.group.first_on_machine else None
        saved = len(results)
        for _ in track(range(len(results), times), name, times - len(results)):
            if (result := step(results)) is None:
                break
            results.append(result)
            if path and time.monotonic() - shared.saved_at > _SECONDS_BETWEEN_SAVES:
                self._save(path, results, rng, parts)
                saved = len(results)
        # A GPU would not repeat the last steps exactly, and all later work depends on them.
        if path and 0 < saved < len(results):
            self._save(path, results, rng, parts)
        return results

    def _load(self, name: str, rng: np.random.Generator, parts: Sequence[Stateful]) -> list[Any]:
        if self._folder is None:
            return []
        group, steps, data = self._shared.group, 0, b""
        with contextlib.suppress(OSError, ValueError, KeyError):
            header, tensors = tensorfile.read(self._folder / name)
            steps, data = int(header), tensors["state"].tobytes()
        if not (data := group.broadcast(data, source=int(np.argmax(group.all_gather(steps))))):
            return []
        state: Mapping[str, Any] = torch.load(io.BytesIO(data), "cpu", weights_only=True)
        self._say_once(logging.INFO, "Resuming an earlier run.")
        for part, saved in zip(parts, state["parts"], strict=True):
            part.load_state_dict(saved)
        rng.bit_generator.state = state["numpy"] | {
            "state": {key: int(value) for key, value in state["numpy"]["state"].items()}
        }
        return list(state["results"])

    def _save(
        self, path: Path, results: list[Any], rng: np.random.Generator, parts: Sequence[Stateful]
    ) -> None:
        generator = dict(rng.bit_generator.state)
        # As text, because torch's safe loader has no 128-bit integers.
        generator["state"] = {key: str(value) for key, value in generator["state"].items()}
        state = {"results": results, "numpy": generator}
        torch.save(state | {"parts": [part.state_dict() for part in parts]}, data := io.BytesIO())
        try:
            path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            tensors = {"state": np.frombuffer(data.getbuffer(), np.uint8)}
            tensorfile.write(path, b"%d" % len(results), tensors)
        except (OSError, SenoneError) as error:
            self._say_once(logging.WARNING, f"Going on without saving progress: {error}")
        self._shared.saved_at = time.monotonic()

    def _say_once(self, level: int, message: str) -> None:
        if message[:20] not in self._shared.said:
            self._shared.said.add(message[:20])
            _log.log(level, "%s", message)


NO_CHECKPOINTS = Checkpoints()
