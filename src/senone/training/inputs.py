"""Reads the user's lists, lexicon and language model, and decides what each utterance is for."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from senone.base.files import PathLike
from senone.base.fingerprint import fingerprint
from senone.corpus import Corpora, Utterance, read_corpus
from senone.corpus.overlap import without
from senone.errors import SenoneError
from senone.grammar import Grammar, read_grammar
from senone.lexicon.file import read_lexicon
from senone.lexicon.lexicon import Lexicon
from senone.lm import NGram, read_lm
from senone.training.recipe import Recipe
from senone.training.transfer import Transfer

_log = logging.getLogger(__name__)


class Inputs(NamedTuple):
    transcribed: Sequence[Utterance]
    lexicon: Lexicon
    lm: NGram | None = None  # None to estimate one from the transcripts.
    noise: Sequence[Utterance] = ()
    untranscribed: Sequence[Utterance] = ()
    machine_labelled: Sequence[Utterance] = ()
    grammar: Grammar | None = None  # Of what the untranscribed audio says.
    language: str | None = None

    def portable_fingerprint(self) -> str:
        """Without what may differ between machines: paths, and the last bits of the LM's costs."""
        corpora = self.transcribed, self.noise, self.untranscribed, self.machine_labelled
        numbers: dict[str | None, int] = {}
        rows = [
            [(u.text, u.machine, numbers.setdefault(u.speaker, len(numbers))) for u in corpus]
            for corpus in corpora
        ]
        ngrams = self.lm and (self.lm.vocabulary, [grams.words for grams in self.lm.orders])
        return fingerprint(rows, self.lexicon, ngrams, self.grammar, self.language)


def read_inputs(
    corpus: Corpora,
    transfer: Transfer,
    recipe: Recipe,
    *,
    lexicon: PathLike | None,
    lm: PathLike | None,
    noise: Corpora,
    untranscribed: Corpora,
    machine_labels: Corpora,
    grammar: PathLike | None,
    language: str | None,
    encoding: str | None,
    tiers: Sequence[str],
) -> Inputs:
    """The keywords are those of `senone.train`."""
    transcribed, labelled = _divide_by_author(
        read_corpus(corpus, encoding, tiers=tiers),
        read_corpus(machine_labels, encoding, by_machine=True),
        has_teacher=transfer.baseline is not None,
        least_confidence=recipe.filter.utterance,
    )
    labelled = list(without(labelled, transcribed))
    unlabelled = list(without(read_corpus(untranscribed, encoding, transcripts=False), transcribed))
    can_label = labelled or (unlabelled and recipe.multitask.rounds)
    if not (transcribed or (transfer.baseline and can_label)):
        raise SenoneError("There is no corpus to train on. Give a folder or a manifest.")
    if grammar is not None and not unlabelled:
        raise SenoneError(
            "A grammar guides only the labelling of --untranscribed audio. Give some."
        )
    language = language or transfer.language
    added = Lexicon() if lexicon is None else read_lexicon(lexicon, encoding, language)
    known = (words := _extended(transfer, added)).entries
    return Inputs(
        transcribed=transcribed,
        lexicon=words,
        lm=transfer.lm if lm is None else read_lm(lm, known, encoding, language),
        noise=read_corpus(noise, encoding, transcripts=False),
        untranscribed=unlabelled,
        machine_labelled=labelled,
        grammar=None if grammar is None else read_grammar(grammar, known, language, encoding),
        language=language,
    )


def _divide_by_author(
    corpus: list[Utterance], labels: list[Utterance], has_teacher: bool, least_confidence: float
) -> tuple[list[Utterance], list[Utterance]]:
    """What is learnt as it stands, and the machine labels that a model must first vet."""
    by_people = [utterance for utterance in corpus if not utterance.machine]
    if by_people or has_teacher:
        return by_people, labels + [utterance for utterance in corpus if utterance.machine]
    if not corpus and not labels:
        return [], []
    # There will be no model to vet them, so they stand in for transcripts.
    confident = [
        u for u in corpus or labels if u.text and u.machine and u.machine.reaches(least_confidence)
    ]
    _log.info("There are only machine labels: %d pass the filter.", len(confident))
    if not confident:
        raise SenoneError("No machine label is confident enough. Lower filter.utterance.")
    return confident, labels if corpus else []


def _extended(transfer: Transfer, added: Lexicon) -> Lexicon:
    """The earlier model's lexicon, with the words of `added` in place of its own."""
    if transfer.lexicon is None:
        return added
    if not added.entries:
        return transfer.lexicon
    used = {phone for variants in added.entries.values() for phones in variants for phone in phones}
    if not transfer.lexicon.entries or 2 * len(used & set(transfer.phones or used)) < len(used):
        raise SenoneError(
            "The lexicon does not use the phones of the model to continue from. Leave it out."
        )
    return transfer.lexicon.updated(added)
