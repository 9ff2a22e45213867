"""Cuts recordings into pieces, has them labelled, and keeps each result as it comes."""

import importlib.util
import itertools
import json
import logging
import os
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from senone.audio.pauses import cut_at_pauses, loudness
from senone.base.arrays import Ints
from senone.base.files import PathLike, naming, open_privately, permissions, relative_to
from senone.base.fingerprint import fingerprint, source_code
from senone.base.outputs import Outputs
from senone.base.parallel import each
from senone.base.progress import Track, quietly
from senone.corpus import Corpora, Utterance, read_corpus
from senone.decoding.recognizer import Recognizer
from senone.errors import SenoneError, refuse_if_most_failed
from senone.features import FRAMES_PER_SECOND, LogMel
from senone.formats.transcript import NOTHING, Transcript
from senone.graph.compile import check_one_source
from senone.labelling.teacher import OwnTeacher, Teacher
from senone.model.file import SUFFIX, locate
from senone.text.numerals import check_language

_log = logging.getLogger(__name__)

_Row = dict[str, Any]
_Piece = tuple[_Row, Ints | None]  # No samples if it cannot hold speech.


def label(
    teacher: PathLike,
    corpus: Corpora,
    output: PathLike,
    *,
    lm: PathLike | None = None,
    grammar: PathLike | None = None,
    language: str | None = None,
    encoding: str | None = None,
    track: Track = quietly,
) -> list[dict[str, Any]]:
    """Write a manifest of what `teacher` hears in `corpus`, and return its rows.

    The teacher is a senone model, or the name or folder of a Hugging Face CTC or Whisper model.
    If a run is interrupted, the same call carries on from where it stopped.
    """
    check_one_source(lm, grammar)
    target = Path(output)
    utterances = read_corpus(corpus, encoding, transcripts=False)
    outputs = Outputs([*(utterance.source for utterance in utterances), lm, grammar])
    outputs.check(target)
    model = locate(teacher)
    model_file = model.is_file() or model.suffix == SUFFIX
    if model_file:
        check_language(language)
        chosen: Teacher = OwnTeacher(Recognizer(model, lm=lm, grammar=grammar, encoding=encoding))
    elif all(map(importlib.util.find_spec, ("torch", "transformers", "langcodes"))):
        from senone.labelling.hugging_face import load_teacher

        chosen = load_teacher(str(teacher), lm, grammar, language, encoding)
    else:
        raise SenoneError(
            f"{teacher}: no such file. For a Hugging Face model, install senone again with its "
            'teachers extra: in a copy of its source, pip install ".[teachers]"'
        )
    name = model.name if model.exists() else str(teacher)
    sources = [model, *sorted(model.glob("*")), *(Path(text) for text in (lm, grammar) if text)]
    settings = [source_code("**/*.py"), name, language, encoding, *map(_version, sources)]
    journal = _Journal(target, settings)
    faults: list[str] = []

    def begin_cutting(utterance: Utterance) -> Iterator[_Piece]:
        """Done ahead in a thread. That is all the work for a short recording."""
        rest = _cut(utterance, chosen.sample_rate, target.parent)
        return itertools.chain(list(itertools.islice(rest, 2)), rest)

    def cut_all() -> Iterator[_Piece]:
        for _, pieces in track(each(begin_cutting, utterances), "Labelling", len(utterances)):
            try:
                if isinstance(pieces, SenoneError):
                    raise pieces
                yield from pieces
            except SenoneError as error:
                faults.append(str(error))

    rows = []
    waiting = cut_all()
    while batch := list(itertools.islice(waiting, chosen.batch_size)):
        key = fingerprint([(ascii(row), samples) for row, samples in batch])
        if (done := journal.get(key)) is None:
            heard = deque(chosen([samples for _, samples in batch if samples is not None]))
            done = [
                _finish(row, NOTHING if samples is None else heard.popleft(), name)
                for row, samples in batch
            ]
            journal.add(key, done)
        rows += done
    refuse_if_most_failed(faults, len(utterances))
    for fault in faults:
        _log.warning("Left out %s", fault)
    outputs.write(target, "".join(map(_line, rows)).encode())
    journal.remove()
    return rows


def _cut(utterance: Utterance, rate: int, folder: Path) -> Iterator[_Piece]:
    """Reads a long recording twice, so as never to hold more than a piece of it."""
    clip, hop = utterance.clip, rate // FRAMES_PER_SECOND
    spectra, levels, first, count = LogMel(rate), [], [], 0
    with clip.read(rate) as (_, blocks):
        for block in blocks:
            levels.append(loudness(spectra.push(block)))
            if (count := count + len(block)) <= 30 * rate:
                first.append(block)
    level = np.concatenate([*levels, loudness(spectra.finish())])
    pieces = list(cut_at_pauses(level))
    with clip.read(rate) as (_, blocks):
        lengths = [(end - start) * hop for start, end, _ in pieces]
        for (start, end, is_steady), samples in zip(
            pieces, _regroup(first if count <= 30 * rate else blocks, lengths), strict=False
        ):
            row: _Row = {
                "audio_filepath": relative_to(clip.path, folder),
                "offset": round(clip.offset + start / FRAMES_PER_SECOND, 6),
                "duration": (end - start) / FRAMES_PER_SECOND,
            }
            row |= {} if clip.channel is None else {"channel": clip.channel}
            row |= {"speaker": utterance.speaker} if utterance.speaker else {}
            yield row, None if is_steady else samples


def _regroup(blocks: Iterable[Ints], lengths: list[int]) -> Iterator[Ints]:
    source, held = iter(blocks), np.zeros(0, np.int16)
    for length in lengths:
        while len(held) < length and (block := next(source, None)) is not None:
            held = np.concatenate((held, block))
        yield held[:length]
        held = held[length:]


def _finish(row: _Row, heard: Transcript, teacher: str) -> _Row:
    return row | heard.fields(with_intent=heard.intent is not None) | {"machine": teacher}


def _line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) + "\n"


def _version(path: Path) -> tuple[str, int, int] | None:
    return (
        (str(path), (status := path.stat()).st_size, status.st_mtime_ns) if path.is_file() else None
    )


class _Journal:
    """A file beside the output, with a line for each batch that is done."""

    def __init__(self, target: Path, settings: object) -> None:
        self._target = target
        self._path = target.with_name(f".{target.name}.unfinished")
        self._settings = fingerprint(ascii(settings))
        self._done: dict[str, list[_Row]] = {}
        with naming(self._path, "read"):
            lines = self._path.read_bytes().splitlines() if self._path.exists() else []
        for line in lines:
            try:
                settings, key, rows = json.loads(line)
            except ValueError:  # A kill cut it short.
                continue
            if settings == self._settings:
                self._done[key] = rows
        if self._done:
            _log.info("Resuming: %d pieces are done.", sum(map(len, self._done.values())))

    def get(self, key: str) -> list[_Row] | None:
        return self._done.get(key)

    def add(self, key: str, rows: list[_Row]) -> None:
        mode = permissions(self._target)
        with naming(self._path, "write"), open_privately(self._path, os.O_APPEND, mode) as file:
            file.write(b"\n" + json.dumps([self._settings, key, rows]).encode())

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
