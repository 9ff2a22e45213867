"""Recognition: audio through the front end, the network and the search."""

import dataclasses
import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone import audio
from senone.arrays import Ints
from senone.audio import Clip
from senone.corpus import read_corpus
from senone.decoder import Decoder, Transcript
from senone.errors import SenoneError, some
from senone.features import FeatureStream
from senone.files import PathLike
from senone.graphcache import language_of
from senone.lm import read_lm
from senone.model import Model
from senone.modelfile import load
from senone.network import NetworkStream, pack
from senone.progress import Track, quietly
from senone.scoring import Score, score
from senone.search import Search

_log = logging.getLogger(__name__)


class _Workspace(NamedTuple):
    network: NetworkStream
    search: Search


class Recognizer:
    """Recognises speech with a model, or the path of one. Threads may share a recogniser.

    `lm` is an ARPA or text file to use in place of the model's own language model, and `encoding`
    is that file's, if it is not Unicode.
    """

    def __init__(
        self, model: Model | PathLike, *, lm: PathLike | None = None, encoding: str | None = None
    ) -> None:
        model = model if isinstance(model, Model) else load(model)
        if lm is not None:
            model = dataclasses.replace(model, lm=read_lm(lm, model.lexicon.entries, encoding))
        self.model = model
        network = model.network
        self._program = pack(network)
        language = language_of(model)
        if lm is not None:  # Training has warned of the model's own.
            language.warn()
        self._decoder = Decoder(language, model.decoding, network.nats_per_score, network.stride)
        self._idle: list[_Workspace] = []
        self._warned_of_bandwidth = False

    def transcribe(
        self, source: PathLike | Clip | NDArray[Any], sample_rate: int | None = None
    ) -> Transcript:
        """Recognise an audio file, or an array of shape (time,) or (time, channels).

        An array holds int16, int32 or floats in -1..1, at `sample_rate`: by default, the model's.
        """
        rate = self.model.front_end.sample_rate
        if isinstance(source, np.ndarray):
            source_rate = rate if sample_rate is None else sample_rate
            blocks = audio.from_array(source, source_rate, rate)
            return self._recognize(blocks, source_rate, "The audio")
        if not isinstance(source, Clip | str | os.PathLike):
            raise SenoneError(
                f"Cannot transcribe {type(source).__name__}. Pass a path or a numpy array."
            )
        clip = source if isinstance(source, Clip) else Clip(Path(source))
        with clip.read(rate) as (source_rate, blocks):
            return self._recognize(blocks, source_rate, str(clip.path))

    def evaluate(
        self, corpus: PathLike, *, encoding: str | None = None, track: Track = quietly
    ) -> Score:
        """Transcribe a corpus, and score the result against its transcripts."""
        utterances = read_corpus(corpus, encoding)
        if untranscribed := [u.name for u in utterances if u.text is None]:
            if len(untranscribed) == len(utterances):
                raise SenoneError(
                    f'{corpus}: has no transcripts. Add "text" to each row of a manifest, or a '
                    ".txt file beside each recording in a folder."
                )
            _log.warning("Not scored, for want of a transcript: %s", some(untranscribed))
        scored = [utterance for utterance in utterances if utterance.text is not None]
        pairs, faults = [], []
        for utterance in track(scored, "Recognising", len(scored)):
            heard = ""
            try:
                heard = self.transcribe(utterance.clip).text
            except SenoneError as error:
                faults.append(str(error))
            pairs.append((utterance.text or "", heard))
        if 2 * len(faults) > len(scored):
            raise SenoneError(f"{corpus}: most of its audio is unreadable: {faults[0]}")
        for fault in faults:
            _log.warning("%s Its words count as errors.", fault.rstrip(".") + ".")
        return score(pairs, self.model.lexicon.entries)

    def _recognize(self, blocks: Iterable[Ints], source_rate: int, name: str) -> Transcript:
        rate = self.model.front_end.sample_rate
        if source_rate < rate and not self._warned_of_bandwidth:
            self._warned_of_bandwidth = True
            _log.warning(
                "%s is sampled at %d Hz, below the model's %d Hz, so expect more errors. "
                "A model trained on such audio will do better.",
                *(name, source_rate, rate),
            )
        try:
            network, search = workspace = self._idle.pop()
        except IndexError:
            workspace = _Workspace(NetworkStream(self._program), self._decoder.search())
            network, search = workspace
        features = FeatureStream(self.model.front_end)
        samples = 0
        for block in blocks:
            samples += len(block)
            search.advance(network.push(features.push(block)))
        search.advance(network.push(features.finish()))
        search.advance(network.finish())
        transcript = self._decoder.read(search.finish(), samples / rate)
        search.start()
        self._idle.append(workspace)
        return transcript
