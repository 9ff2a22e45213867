"""Scores a recogniser on a corpus."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

from senone.audio.clips import Clip
from senone.base.files import PathLike
from senone.base.parallel import each
from senone.base.progress import Track
from senone.corpus import read_corpus
from senone.errors import SenoneError, refuse_if_most_failed, some
from senone.formats.transcript import NOTHING, Transcript
from senone.model.model import Model
from senone.scoring.wer import Score, score, score_intents
from senone.text.reader import Reader

_log = logging.getLogger(__name__)


def evaluate(
    transcribe: Callable[[Clip], Transcript],
    model: Model,
    has_grammar: bool,
    corpus: PathLike,
    encoding: str | None,
    tiers: Sequence[str],
    track: Track,
) -> Score:
    utterances = read_corpus(corpus, encoding, tiers=tiers, split="test")
    scored, unscored = [], []
    for utterance in utterances:
        if utterance.text is not None or (has_grammar and utterance.command):
            scored.append(utterance)
        else:
            unscored.append(utterance.fault or utterance.name)
    if not scored and any(utterance.command for utterance in utterances):
        raise SenoneError(f"{corpus}: has intents but no transcripts. Give a --grammar.")
    if not scored:
        raise SenoneError(
            f'{corpus}: has no transcripts. Add "text" to each row of a manifest, or a '
            ".txt file beside each recording in a folder."
        )
    if unscored:
        _log.warning("Not scored, for want of a transcript: %s", some(unscored))
    if any(utterance.machine for utterance in scored):
        _log.warning("A machine wrote these transcripts, so its errors count as well.")
    reader = Reader(model.lexicon.entries, model.language)
    texts, commands, faults = [], [], []
    results = each(lambda utterance: transcribe(utterance.clip), scored)
    for utterance, heard in track(results, "Recognising", len(scored)):
        if isinstance(heard, SenoneError):
            faults.append(str(heard))
            heard = NOTHING
        if utterance.text is not None:
            texts.append((" ".join(reader.closest_words(utterance.text, heard.text)), heard.text))
        if has_grammar and utterance.command:
            commands.append((utterance.command, (heard.intent, heard.slots)))
    refuse_if_most_failed(faults, len(scored))
    for fault in faults:
        _log.warning("%s Its words count as errors.", fault.rstrip(".") + ".")
    words = score(texts, model.lexicon.entries, model.language)
    return replace(words, intents=score_intents(commands)) if commands else words
