"""Checking a corpus and training on it. torch is imported only when it is needed."""

import importlib.util
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from senone.cache import source_code
from senone.corpus import Corpora, read_corpus
from senone.corpus.overlap import without
from senone.errors import SenoneError
from senone.files import PathLike, check_writable
from senone.grammar import read_grammar
from senone.lexicon import Lexicon, read_lexicon
from senone.lm import read_lm
from senone.model import Model
from senone.modelfile import as_model, check_replaceable, save
from senone.numerals import check_language
from senone.progress import Track, quietly
from senone.pronouncer import Pronouncer
from senone.screening import Findings, Screening

_log = logging.getLogger(__name__)


def check(
    corpus: Corpora,
    *,
    lexicon: PathLike | None = None,
    language: str | None = None,
    encoding: str | None = None,
    tiers: Sequence[str] = (),
    track: Track = quietly,
) -> Findings:
    """Read a corpus as `train` would, and say what is in it and what would be left out."""
    check_language(language)
    screening = Screening(read_corpus(corpus, encoding, tiers=tiers))
    entries = Lexicon() if lexicon is None else read_lexicon(lexicon, encoding)
    for _ in screening.usable(entries, Pronouncer(entries), language, track):
        pass
    return screening.findings


def train(
    corpus: Corpora = (),
    output: PathLike | None = None,
    *,
    lexicon: PathLike | None = None,
    lm: PathLike | None = None,
    noise: Corpora = (),
    init: Model | PathLike | None = None,
    untranscribed: Corpora = (),
    machine_labels: Corpora = (),
    grammar: PathLike | None = None,
    language: str | None = None,
    recipe: PathLike = "default",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    encoding: str | None = None,
    tiers: Sequence[str] = (),
    track: Track = quietly,
) -> Model:
    """Train a model on one corpus or several. Save it as `output`, with a report beside it.

    Without a `lexicon`, letters are the units. `lm` is an ARPA or text file; without it, a trigram
    is estimated from the transcripts. `noise` is audio with no speech, to mix in. `init` is a model
    to continue from. `untranscribed` is speech for the model to label itself, within `grammar` if
    one is given, and `machine_labels` is speech that some recogniser has labelled. Digits are said
    in `language`. `settings` override the `recipe`'s, as in {"network.width": 256}. `encoding` is
    that of any text file that is not Unicode, and `tiers` are those of TextGrid or ELAN files that
    hold the speech. Messages go to the logger "senone".

    If a run is interrupted, the same call resumes it. Under torchrun, every process makes the
    same call, and the first saves the model.
    """
    if not all(map(importlib.util.find_spec, ("torch", "threadpoolctl", "matplotlib"))):
        raise SenoneError(
            "Training needs PyTorch and matplotlib. Install senone again with its train extra: "
            'in a copy of its source, pip install ".[train]"'
        )
    from senone.training import material, pipeline, report
    from senone.training.checkpoints import Checkpoints
    from senone.training.joining import joined
    from senone.training.machine_labels import is_confident
    from senone.training.recipe import load_recipe

    chosen = load_recipe(recipe, settings)
    if not 0 <= seed < 1 << 63:
        raise SenoneError(f"The seed {seed} is out of range. Give a whole number from 0 up.")
    check_language(language)
    with joined(track) as team:  # First, so that one machine's missing file stops the others.
        start = None if init is None else as_model(init)
        utterances = read_corpus(corpus, encoding, tiers=tiers)
        noises, extra = (
            read_corpus(own, encoding, transcripts=False) for own in (noise, untranscribed)
        )
        labels = read_corpus(machine_labels, encoding, by_machine=True)
        if start or any(utterance.machine is None for utterance in utterances):
            labels += [utterance for utterance in utterances if utterance.machine]
            utterances = [utterance for utterance in utterances if not utterance.machine]
        elif not utterances:  # Machine labels are all there is, so they stand in for transcripts.
            utterances, labels = labels, []
        if not start and utterances and all(utterance.machine for utterance in utterances):
            utterances = [u for u in utterances if u.text and is_confident(u, chosen.filter)]
            _log.info("There are only machine labels: %d pass the filter.", len(utterances))
            if not utterances:
                raise SenoneError("No machine label is confident enough. Lower filter.utterance.")
        extra, labels = (list(without(own, utterances)) for own in (extra, labels))
        if not (utterances or (start and (labels or (extra and chosen.multitask.rounds)))):
            raise SenoneError("There is no corpus to train on. Give a folder or a manifest.")
        if grammar is not None and not extra:
            raise SenoneError(
                "A grammar guides only the labelling of --untranscribed audio. Give some."
            )
        entries = Lexicon() if lexicon is None else read_lexicon(lexicon, encoding)
        if start:
            chosen.check_fits(start)
            entries, language = _extend(start, entries), language or start.language
        if output is not None and not team.rank:
            check_replaceable(output)
            check_writable(output)
        inputs = material.Inputs(
            utterances,
            entries,
            None if lm is None else read_lm(lm, entries.entries, encoding, language),
            *(noises, extra, labels, start),
            None if grammar is None else read_grammar(grammar, entries.entries, language, encoding),
            *(language, chosen.filter),
        )
        if team.size > 1:
            team.check_same((source_code("**/*.py"), chosen, seed), "versions or settings")
            team.check_same(inputs.digest(), "inputs")
        if team.size > 1 or team.device.type != "cpu":
            _log.info("Training in %d process(es), on %s.", team.size, team.device.type.upper())
        checkpoints = Checkpoints.in_cache(team)
        with material.gather(inputs, seed, team, checkpoints) as gathered:
            trained = pipeline.build(gathered, chosen, seed, team, checkpoints)
            if output is not None and not team.rank:
                save(trained.model, output)
                report.write(Path(f"{output}.html"), gathered, trained)
        team.everyone(None)  # No machine forgets its progress until the model is safe.
    checkpoints.discard()
    return trained.model


def _extend(start: Model, added: Lexicon) -> Lexicon:
    """The model's lexicon, with the words of `added` in place of its own."""
    if not added.entries:
        return start.lexicon
    used = {phone for variants in added.entries.values() for own in variants for phone in own}
    if not start.lexicon.entries or 2 * len(used & set(start.phones)) < len(used):
        raise SenoneError(
            "The lexicon does not use the phones of the model to continue from. Leave it out."
        )
    return start.lexicon.updated(added)
