"""The entry point of training, which imports torch only when it is called."""

import importlib.util
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from senone.corpus import Utterance, read_corpus
from senone.errors import SenoneError
from senone.files import PathLike, check_writable
from senone.lexicon import Lexicon, read_lexicon
from senone.lm import read_lm
from senone.model import Model
from senone.modelfile import check_replaceable, save
from senone.progress import Track, quietly

Corpora = PathLike | Iterable[PathLike]


def train(
    corpus: Corpora,
    output: PathLike | None = None,
    *,
    lexicon: PathLike | None = None,
    lm: PathLike | None = None,
    noise: Corpora = (),
    untranscribed: Corpora = (),
    recipe: PathLike = "default",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    encoding: str | None = None,
    track: Track = quietly,
) -> Model:
    """Train a model on one corpus or several, and save it if `output` is given.

    Without a `lexicon`, letters are the units. `lm` is an ARPA or text file; without it, a trigram
    is estimated from the transcripts. `noise` is audio with no speech, to mix in, and
    `untranscribed` is more speech for RBM pretraining. `settings` override the `recipe`'s, as in
    {"network.width": 256}. `encoding` is that of any text file that is not Unicode.
    Messages go to the logger "senone".
    """
    if not all(map(importlib.util.find_spec, ("torch", "threadpoolctl"))):
        raise SenoneError(
            "Training needs PyTorch. Install senone again with its train extra: "
            'in a copy of its source, pip install ".[train]"'
        )
    from senone.training.recipe import load_recipe

    chosen = load_recipe(recipe, settings)
    if not 0 <= seed < 1 << 63:
        raise SenoneError(f"The seed {seed} is out of range. Give a whole number from 0 up.")
    utterances = _read_all(corpus, encoding, True)
    noises, extra = _read_all(noise, encoding, False), _read_all(untranscribed, encoding, False)
    chosen.check_uses_untranscribed(len(extra))
    if not utterances:
        raise SenoneError("There is no corpus to train on. Give a folder or a manifest.")
    entries = Lexicon() if lexicon is None else read_lexicon(lexicon, encoding)
    ngram = None if lm is None else read_lm(lm, entries.entries, encoding)
    if output is not None:
        check_replaceable(output)
        check_writable(output)

    from senone.training import pipeline

    inputs = pipeline.Inputs(utterances, entries, ngram, noises, extra)
    with pipeline.gather(inputs, seed, track) as material:
        model = pipeline.build(material, chosen, seed, track).model
    if output is not None:
        save(model, output)
    return model


def _read_all(corpora: Corpora, encoding: str | None, transcripts: bool) -> list[Utterance]:
    paths = [corpora] if isinstance(corpora, str | os.PathLike) else list(corpora)
    utterances = []
    for path in paths:
        own = read_corpus(path, encoding, transcripts)
        if len(paths) > 1 and Path(path).is_dir():  # Each is a folder of speakers, or is one.
            own = [replace(u, speaker=str(Path(path, u.speaker or ""))) for u in own]
        utterances += own
    return utterances
