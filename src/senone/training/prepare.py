"""The first stage: audio to log-mel frames on disk, and transcripts to phone numbers."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from senone.audio.pauses import cut_at_pauses, loudness
from senone.corpus import Utterance
from senone.corpus.validation import Findings, Skips, Validation, read_frames
from senone.errors import SenoneError
from senone.grammar import Grammar
from senone.graph.transcript import Variants, entry_for
from senone.hmm.phones import MAX_PHONES, SILENCE_NAME
from senone.lexicon.lexicon import Lexicon, Pronunciation
from senone.lexicon.pronouncer import Pronouncer
from senone.lm import NGram
from senone.text.reader import Token, confidences_of
from senone.training.data.dataset import AlignedCorpus, Recording, contents_of, recordings_of
from senone.training.data.noise import Surroundings, surroundings
from senone.training.data.store import FrameStore
from senone.training.distributed import Workers
from senone.training.inputs import Inputs
from senone.training.recipe import FilterSettings
from senone.training.run import Run
from senone.training.transfer import Transfer

_log = logging.getLogger(__name__)


class TrainingData(NamedTuple):
    sample_rate: int
    phones: tuple[str, ...]
    lexicon: Lexicon
    lm: NGram | None
    grammar: Grammar | None
    language: str | None
    transcribed: Sequence[Recording]
    untranscribed: Sequence[Recording]
    machine_labelled: Sequence[Recording]  # Only the confident.
    offered_seconds: float  # Of machine labels, confident or not.
    surroundings: Surroundings
    findings: Findings  # Later stages add what they leave out.

    def contents(self, aligned: AlignedCorpus) -> object:
        """All that a model can depend on, once the transcripts are `aligned`, for a fingerprint."""
        corpora = recordings_of(aligned), self.untranscribed, self.machine_labelled
        text = self.lexicon, self.lm, self.grammar, self.language
        return [*map(contents_of, corpora)], [pair[1] for pair in aligned], self.surroundings, text


def prepare(
    inputs: Inputs, transfer: Transfer, settings: FilterSettings, store: FrameStore, run: Run
) -> TrainingData:
    """The recordings can be read for as long as `store` is open."""
    workers, front_end = run.workers, transfer.front_end
    validation = _validate(
        inputs.transcribed, front_end.sample_rate if front_end else None, workers
    )
    rate, findings = validation.rate, validation.findings
    findings.skips.report()
    phones, transcribed = _read_transcribed(validation, inputs, transfer.phones, store, workers)
    if inputs.transcribed:
        if not findings.words:
            raise SenoneError("The transcripts hold no words. Write down what each recording says.")
        for index, line in enumerate(findings.lines(20)):
            _log.log(logging.INFO if index < 2 else logging.WARNING, "%s", line)
    to_mix_in = surroundings(rate, inputs.noise, run.rng)
    untranscribed = _read_untranscribed(inputs.untranscribed, rate, store, workers)
    machine_labelled: list[Recording] = []
    if confident := [
        u
        for u in inputs.machine_labelled
        if u.text != "" and u.machine and u.machine.reaches(settings.utterance)
    ]:
        validation = _validate(confident, rate, workers)
        _, machine_labelled = _read_transcribed(validation, inputs, phones, store, workers)
    return TrainingData(
        sample_rate=rate,
        phones=phones,
        lexicon=inputs.lexicon,
        lm=inputs.lm,
        grammar=inputs.grammar,
        language=inputs.language,
        transcribed=transcribed,
        untranscribed=untranscribed,
        machine_labelled=machine_labelled,
        offered_seconds=sum(_lengths(inputs.machine_labelled)),
        surroundings=to_mix_in,
        findings=findings,
    )


def _validate(utterances: Sequence[Utterance], rate: int | None, workers: Workers) -> Validation:
    validation = Validation(utterances, rate)
    skips = validation.findings.skips
    workers.group.check_same((skips.total, len(skips), skips.seconds), "audio")
    return validation


def _read_transcribed(
    validation: Validation,
    inputs: Inputs,
    phones: tuple[str, ...] | None,
    store: FrameStore,
    workers: Workers,
) -> tuple[tuple[str, ...], list[Recording]]:
    """Without `phones`, they are those that the transcripts use."""
    pronouncer = Pronouncer(inputs.lexicon, phones, inputs.language)
    spoken: dict[str, list[Pronunciation]] = {}
    kept, distinct = [], dict[Token, Token]()
    for utterance, tokens, variants, frames in validation.usable(
        inputs.lexicon, pronouncer, inputs.language, workers.track, workers.each
    ):
        spoken |= variants
        tokens = [distinct.setdefault(token, token) for token in tokens]
        kept.append((utterance, tokens, store.add(frames)))
    validation.findings.skips.report()
    phones = phones or _inventory(variant for variants in spoken.values() for variant in variants)
    numbers = {phone: number for number, phone in enumerate(phones)}
    numbered: dict[str, Variants] = {
        word: [tuple(numbers[phone] for phone in variant) for variant in variants]
        for word, variants in spoken.items()
    }
    entries = {token: entry_for(token, numbered.__getitem__) for token in distinct}
    return phones, [
        Recording(
            name=utterance.place,
            speaker=utterance.speaker,
            words=[
                token.readings[0][0] if token.is_one_word else token.written for token in tokens
            ],
            variants=[entries[token] for token in tokens],
            frames=frames,
            confidences=confidences_of(tokens, utterance.machine.words)
            if utterance.machine
            else (),
        )
        for utterance, tokens, frames in kept
    ]


def _inventory(pronunciations: Iterable[Pronunciation]) -> tuple[str, ...]:
    phones = sorted({phone for phones in pronunciations for phone in phones} - {SILENCE_NAME})
    if len(phones) > MAX_PHONES:
        raise SenoneError(
            f"The transcripts use {len(phones):,} phones or letters, over the limit of "
            f"{MAX_PHONES:,}. Give a --lexicon that spells the words in fewer."
        )
    return (SILENCE_NAME, *phones)


def _read_untranscribed(
    utterances: Sequence[Utterance], rate: int, store: FrameStore, workers: Workers
) -> list[Recording]:
    """Recordings of any length, cut at pauses, without the pieces that cannot hold speech."""
    if not utterances:
        return []
    skips, recordings = Skips(len(utterances)), []
    read = workers.each(lambda utterance: read_frames(utterance.clip, rate), utterances)
    for utterance, frames in workers.track(read, "Untranscribed", len(utterances)):
        if isinstance(frames, SenoneError):
            skips.add("unreadable", str(frames))
            continue
        recordings += [
            Recording(utterance.place, utterance.speaker, [], [], store.add(frames[start:end]))
            for start, end, is_steady in cut_at_pauses(loudness(frames))
            if not is_steady
        ]
    skips.report()
    return recordings


def _lengths(utterances: Sequence[Utterance]) -> Iterator[float]:
    for utterance in utterances:
        with suppress(SenoneError):
            yield utterance.clip.duration or utterance.clip.measure()[1]
