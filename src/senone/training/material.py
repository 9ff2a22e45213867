"""Reads and aligns all that training learns from."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from senone import container, modelfile
from senone.alignment import Alignment
from senone.arrays import Ints
from senone.corpus import Utterance
from senone.errors import SenoneError
from senone.features import FrontEnd
from senone.forcing import Fitting
from senone.grammar import Grammar
from senone.lexicon import Lexicon
from senone.lm import NGram
from senone.model import Model
from senone.pronouncer import Pronouncer
from senone.screening import Findings, Screening, Skips
from senone.training import machine_labels
from senone.training.cepstra import Cepstra
from senone.training.checkpoints import NO_CHECKPOINTS, Checkpoints
from senone.training.cutting import cut, is_long
from senone.training.dataset import (
    AlignedCorpus,
    Dataset,
    Recording,
    prepare,
    read_unlabelled,
    seconds_of,
    speech_shape,
)
from senone.training.fitting import seeded
from senone.training.flatstart import align_corpus, fitter_for_long
from senone.training.listener import Listener
from senone.training.noise import noise_bank
from senone.training.recipe import FilterSettings
from senone.training.store import FrameStore
from senone.training.team import Team
from senone.training.variants import weigh_variants

_log = logging.getLogger(__name__)


class Inputs(NamedTuple):
    utterances: Sequence[Utterance]
    lexicon: Lexicon
    lm: NGram | None = None  # None to estimate one from the transcripts.
    noise: Sequence[Utterance] = ()
    untranscribed: Sequence[Utterance] = ()
    machine_labels: Sequence[Utterance] = ()
    start: Model | None = None
    grammar: Grammar | None = None  # Of what the untranscribed audio says.
    language: str | None = None
    filter: FilterSettings = FilterSettings()

    def digest(self) -> bytes:
        """Of all but the audio, the files' paths and the language model's costs."""
        corpora = self.utterances, self.noise, self.untranscribed, self.machine_labels
        numbers: dict[str | None, int] = {}
        rows = [
            [(u.text, u.machine, numbers.setdefault(u.speaker, len(numbers))) for u in corpus]
            for corpus in corpora
        ]
        header, tensors = modelfile.serialize(self.start) if self.start else (b"", {})
        # Estimated costs can differ in their last bits between machines.
        lm = self.lm and (self.lm.vocabulary, [len(grams.words) for grams in self.lm.orders])
        described = rows, self.lexicon.text, lm, self.grammar, self.language, header
        return container.digest(ascii(described).encode(), tensors)


class Material(NamedTuple):
    """An aligned corpus, on which any recipe can be trained."""

    inputs: Inputs
    findings: Findings
    front_end: FrontEnd
    phones: tuple[str, ...]
    pronouncer: Pronouncer
    aligned: AlignedCorpus
    noises: Sequence[Ints]
    unlabelled: Sequence[Recording]
    labelled: Sequence[Recording]  # By a machine, and confident.
    offered_seconds: float  # Of machine labels, before the filter.


@contextmanager
def gather(
    inputs: Inputs, seed: int, team: Team, checkpoints: Checkpoints = NO_CHECKPOINTS
) -> Iterator[Material]:
    """The frames are in a temporary file while this is open."""
    start = inputs.start
    screening = Screening(inputs.utterances, start.front_end.sample_rate if start else None)
    findings = screening.findings
    _check_same_corpus(screening, team)
    with FrameStore.temporary(screening.rate) as store, seeded(seed) as rng:
        findings.skips.report()
        pronouncer = Pronouncer(inputs.lexicon, start.phones if start else None)
        usable = screening.usable(
            inputs.lexicon, pronouncer, inputs.language, team.track, team.each
        )
        dataset = prepare(usable, store, start.phones if start else ())
        findings.skips.report()
        if inputs.utterances and not findings.words:
            raise SenoneError("The transcripts hold no words. Write down what each recording says.")
        for index, line in enumerate(findings.lines(20) if inputs.utterances else ()):
            _log.log(logging.INFO if index < 2 else logging.WARNING, "%s", line)
        noises = noise_bank(dataset.rate, inputs.noise, rng)
        unlabelled = read_unlabelled(inputs.untranscribed, store, team)
        if not start:
            pronouncer = Pronouncer(inputs.lexicon, dataset.phones)
        labelled, offered = _read_labels(inputs, pronouncer, store, team)
        if start:
            front_end, lexicon = start.front_end, inputs.lexicon
            aligned = _align_with(Listener(start), dataset.recordings, findings.skips, team)
        else:
            own = checkpoints.keyed(
                (seed, *describe(dataset.recordings)), (r.frames for r in dataset.recordings)
            )
            aligned = _align_from_nothing(dataset, findings.skips, rng, team, own)
            shape = team.agree(speech_shape(recording for recording, _ in aligned))
            front_end = FrontEnd(dataset.rate, shape.round().astype(np.int16))
            lexicon = weigh_variants(inputs.lexicon, dataset.phones, aligned)
        yield Material(
            inputs._replace(lexicon=lexicon),
            *(findings, front_end, dataset.phones, pronouncer.with_costs(lexicon), aligned),
            *(noises, unlabelled, labelled, offered),
        )


def describe(recordings: Sequence[Recording]) -> list[object]:
    """All that training takes from them, but for their frames."""
    return [(r.speaker, r.words, r.variants, r.confidences) for r in recordings]


def _check_same_corpus(screening: Screening, team: Team) -> None:
    skips = screening.findings.skips
    team.check_same((skips.total, len(skips), skips.seconds), "audio")


def _read_labels(
    inputs: Inputs, pronouncer: Pronouncer, store: FrameStore, team: Team
) -> tuple[list[Recording], float]:
    """Labels are filtered before their audio is read."""
    offered = 0.0
    for utterance in inputs.machine_labels:
        with suppress(SenoneError):
            offered += utterance.clip.duration or utterance.clip.measure()[1]
    confident = [
        u
        for u in inputs.machine_labels
        if u.text != "" and machine_labels.is_confident(u, inputs.filter)
    ]
    if not confident:
        return [], offered
    screening, chances = Screening(confident, store.rate), []
    _check_same_corpus(screening, team)

    def usable() -> Iterator[Any]:
        for own in screening.usable(
            inputs.lexicon, pronouncer, inputs.language, team.track, team.each
        ):
            chances.append(
                machine_labels.word_confidences(
                    own.utterance, own.words, inputs.lexicon, inputs.language
                )
            )
            yield own

    recordings = prepare(usable(), store, pronouncer.phones).recordings
    screening.findings.skips.report()
    return [
        replace(r, confidences=own) for r, own in zip(recordings, chances, strict=True)
    ], offered


def cut_long(
    recordings: Sequence[Recording],
    fit: Callable[[Recording], Fitting],
    team: Team,
    skips: Skips | None = None,
) -> list[Recording]:
    """`recordings`, with each long one replaced by its pieces."""
    long = [recording for recording in recordings if is_long(recording)]
    fittings = team.map(fit, long, "Cutting")
    pieces = {id(own): cut(own, fitting) for own, fitting in zip(long, fittings, strict=True)}
    for recording in long if skips is not None else ():
        own = pieces[id(recording)]
        if 2 * sum(len(piece.words) for piece in own) < len(recording.words):
            assert skips is not None
            skips.add("that do not fit their text", recording.name, seconds_of([recording]))
            own.clear()
    if long:
        kept = [piece for own in pieces.values() for piece in own]
        _log.info(
            "Cut %d long recordings into %d utterances, which hold %.1f of their %.1f minutes and "
            "%d of their %d words.",
            *(len(long), len(kept), seconds_of(kept) / 60, seconds_of(long) / 60),
            *(sum(len(recording.words) for recording in own) for own in (kept, long)),
        )
        if skips is not None:
            skips.report()
            skips.total += len(kept) - sum(map(bool, pieces.values()))
    return [piece for own in recordings for piece in pieces.get(id(own), [own])]


def _align_with(
    listener: Listener, recordings: Sequence[Recording], skips: Skips, team: Team
) -> AlignedCorpus:
    """The model may suit the new speech badly, so a poor fit alone leaves nothing out."""
    aligned = []
    short = cut_long(recordings, listener.fit, team, skips)
    fittings = team.map(listener.fit, short, "Aligning")
    for recording, (alignment, _, unwritten, fits) in zip(short, fittings, strict=True):
        if 2 * np.count_nonzero(fits) >= len(fits):
            aligned.append((recording, alignment._replace(doubtful=unwritten)))
        else:
            skips.add("that do not fit their text", recording.name)
    skips.report()
    return aligned


def _align_from_nothing(
    dataset: Dataset, skips: Skips, rng: np.random.Generator, team: Team, checkpoints: Checkpoints
) -> AlignedCorpus:
    recordings, phone_count = dataset.recordings, len(dataset.phones)
    cepstra = Cepstra(recordings)
    if any(map(is_long, recordings)):
        fit = fitter_for_long(recordings, phone_count, cepstra, rng, team)
        recordings = cut_long(recordings, fit, team, skips)

    def align(_: object) -> list[Any]:
        found = align_corpus(recordings, phone_count, cepstra, rng, team)
        return [own and (own.phones.tolist(), torch.tensor(own.starts)) for own in found]

    aligned = []
    for recording, own in zip(
        recordings, checkpoints.repeat("Aligning", 1, align, rng)[0], strict=True
    ):
        if own:
            aligned.append(
                (recording, Alignment(np.array(own[0]), own[1].numpy(), len(recording.frames)))
            )
        else:
            skips.add("that do not fit their text", recording.name)
    skips.report()
    return aligned
