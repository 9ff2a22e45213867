"""Aligns a corpus."""

import logging
from collections.abc import Sequence
from pathlib import Path

from senone.alignment.aligner import Aligner
from senone.alignment.writing import Results, Style, Writer
from senone.base.files import PathLike
from senone.base.parallel import each
from senone.base.progress import Track, quietly
from senone.corpus import Corpora, paths_of, read_corpus
from senone.errors import SenoneError, refuse_if_most_failed, some
from senone.model.file import as_model
from senone.model.model import Model

_log = logging.getLogger(__name__)


def align(
    model: Model | PathLike,
    corpus: Corpora,
    output: PathLike | None = None,
    *,
    format: Style = "textgrid",
    encoding: str | None = None,
    tiers: Sequence[str] = (),
    track: Track = quietly,
) -> Results:
    """Time the words and phones of each transcript, and write them in the folder `output`.

    Beside them goes doubtful.tsv, which lists the likeliest to be mistranscribed first.
    """
    if format not in ("textgrid", "ctm", "jsonl"):
        raise SenoneError(f"{format} is not a format of alignments. Give textgrid, ctm or jsonl.")
    corpora = paths_of(corpus)
    utterances = read_corpus(corpora, encoding, tiers=tiers, split=None)
    if not (transcribed := [utterance for utterance in utterances if utterance.text is not None]):
        raise SenoneError(
            f"{some([*map(str, corpora)])}: has no transcripts. Put a .txt file beside each "
            "recording."
        )
    if untold := [u.place for u in utterances if u.text is None and not u.fault]:
        _log.warning("No transcript for %s", some(untold))
    writer = None if output is None else Writer(Path(output), format, corpora, utterances)
    aligner = Aligner(as_model(model))
    results, faults = Results(), {id(u): u.fault for u in utterances if u.fault}
    done = each(lambda utterance: aligner(utterance.clip, utterance.text or ""), transcribed)
    for utterance, aligned in track(done, "Aligning", len(transcribed)):
        if isinstance(aligned, SenoneError):
            faults[id(utterance)] = str(aligned)
        else:
            results.append((utterance, aligned))
    refuse_if_most_failed(faults.values(), len(results) + len(faults))
    for fault in faults.values():
        _log.warning("Left out %s", fault)
    _warn_of_words(aligner)
    if writer:
        writer.write(results, faults)
    return results


def _warn_of_words(aligner: Aligner) -> None:
    if aligner.pronouncer.guessed:
        _log.warning("Guessed how to say %s", some(sorted(aligner.pronouncer.guessed), 20))
    if words := aligner.unspeakable:
        letters = " ".join(sorted({letter for missing in words.values() for letter in missing}))
        cause = (
            f"The model has no sound for the letters {letters}." if letters else "Spell them out."
        )
        _log.warning("Cannot say, so could not align: %s. %s", some(sorted(words), 20), cause)
