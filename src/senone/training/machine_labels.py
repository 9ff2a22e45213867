"""Machine labels: making them with a model, and keeping only the parts that can be trusted."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from senone.corpus import Utterance
from senone.decoder import Decoder
from senone.features import FRAMES_PER_SECOND
from senone.graph.transcript import Variants
from senone.language import Language
from senone.lexicon import Lexicon
from senone.numerals import speak_numbers
from senone.pronouncer import Pronouncer
from senone.text import fold, split_words
from senone.training.dataset import AlignedCorpus, Recording, seconds_of
from senone.training.listener import Listener
from senone.training.recipe import FilterSettings
from senone.training.team import Team
from senone.transcript import Transcript

_log = logging.getLogger(__name__)

_LEAST_FITTING_SHARE = 0.5
_LEAST_FIT = 0.25


def is_confident(utterance: Utterance, settings: FilterSettings) -> bool:
    """A label that comes with no confidence is judged only by how it aligns."""
    label = utterance.machine
    if label and label.confidence is not None:
        return label.confidence >= settings.utterance
    if label and label.words:
        return sum(chance for _, chance in label.words) >= settings.utterance * len(label.words)
    return True


def word_confidences(
    utterance: Utterance, words: list[str], lexicon: Lexicon, language: str | None
) -> list[float]:
    """Of `words`, which are the utterance's text as it is spoken. Unknown ones are 1."""
    scored = [
        (fold(word), chance)
        for written, chance in (utterance.machine.words if utterance.machine else ())
        for word in split_words(speak_numbers(written, language), lexicon.entries)
    ]
    # Someone may have corrected the text, and left the list of words as it was.
    agree = [word for word, _ in scored] == [fold(word) for word in words]
    return [chance for _, chance in scored] if agree else [1.0] * len(words)


def transcribe(
    unlabelled: Sequence[Recording],
    listener: Listener,
    language: Language,
    pronouncer: Pronouncer,
    settings: FilterSettings,
    team: Team,
) -> list[Recording]:
    """Those that the model is confident of, with its words."""
    model = listener.model
    decoder = Decoder(language, model.decoding, model.network.nats_per_score, model.step_seconds)

    def hear(recording: Recording) -> Transcript:
        search = decoder.search()
        for scores in listener.scores(recording.frames):
            search.advance(scores)
        return decoder.read(search.finish())

    labelled = []
    for recording, heard in zip(unlabelled, team.map(hear, unlabelled, "Labelling"), strict=True):
        words, chances = [w.word for w in heard.words], [w.confidence for w in heard.words]
        variants: list[Variants] = [[*map(pronouncer.number, pronouncer(word))] for word in words]
        if heard.confidence >= settings.utterance and all(variants):
            labelled.append(replace(recording, words=words, variants=variants, confidences=chances))
    return labelled


def admit(
    labelled: Sequence[Recording], listener: Listener, settings: FilterSettings, team: Team
) -> AlignedCorpus:
    """Align the labels, drop those that do not fit, and mark the doubtful words of the others.

    A label with no words is dropped too: it may only mean that its teacher understood nothing.
    """
    spoken, admitted = [recording for recording in labelled if recording.words], []
    fittings = team.map(listener.fit, spoken, "Aligning")
    for recording, (alignment, words, unwritten, fits) in zip(spoken, fittings, strict=True):
        if np.mean(fits >= _LEAST_FIT) >= _LEAST_FITTING_SHARE:
            unsure = (fits == 0) | (np.array(recording.confidences) < settings.word)
            doubtful = np.where(words < 0, unwritten, unsure[words])
            admitted.append((recording, alignment._replace(doubtful=doubtful)))
    return admitted


def trusted_seconds(admitted: AlignedCorpus) -> float:
    frames = sum(
        int(np.diff(own.edges)[~own.doubtful].sum())
        for _, own in admitted
        if own.doubtful is not None
    )
    return frames / FRAMES_PER_SECOND


def report(offered_seconds: float, admitted: AlignedCorpus) -> None:
    _log.info(
        "Machine labels: of %.2f hours, %.2f are in confident utterances that align, and %.2f "
        "remain without their doubtful words.",
        *(
            own / 3600
            for own in (
                offered_seconds,
                seconds_of(r for r, _ in admitted),
                trusted_seconds(admitted),
            )
        ),
    )
