"""Checking a corpus and training on it. torch is imported only when it is needed."""

import importlib.util
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from senone.base.files import PathLike
from senone.base.fingerprint import fingerprint, source_code
from senone.base.outputs import Outputs
from senone.base.progress import Track, quietly
from senone.corpus import Corpora, read_corpus
from senone.corpus.validation import Findings, Validation
from senone.errors import SenoneError
from senone.lexicon.file import read_lexicon
from senone.lexicon.lexicon import Lexicon
from senone.lexicon.pronouncer import Pronouncer
from senone.model.file import as_model, check_replaceable, locate, save
from senone.model.model import Model
from senone.text.numerals import check_language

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
    validation = Validation(read_corpus(corpus, encoding, tiers=tiers))
    entries = Lexicon() if lexicon is None else read_lexicon(lexicon, encoding, language)
    for _ in validation.usable(entries, Pronouncer(entries, language=language), language, track):
        pass
    return validation.findings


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
    is estimated from the transcripts. `noise` is noises or impulse responses, to mix in. `init` is
    a model to continue from. `untranscribed` is speech for the model to label itself, within
    `grammar` if one is given, and `machine_labels` is speech that some recogniser has labelled.
    Digits are said in `language`. `settings` override the `recipe`'s, as in {"network.width": 256}.
    `encoding` is that of any text file that is not Unicode, and `tiers` are those of TextGrid or
    ELAN files that hold the speech. Messages go to the logger "senone".

    If a run is interrupted, the same call resumes it. Under torchrun, every process makes the
    same call, and the first saves the model.
    """
    if not all(map(importlib.util.find_spec, ("torch", "threadpoolctl", "matplotlib"))):
        raise SenoneError(
            "Training needs PyTorch and matplotlib. Install senone again with its train extra: "
            'in a copy of its source, pip install ".[train]"'
        )
    from senone.training import pipeline, report
    from senone.training.checkpoints import Checkpoints
    from senone.training.data.store import FrameStore
    from senone.training.distributed import joined
    from senone.training.inputs import read_inputs
    from senone.training.recipe import load_recipe
    from senone.training.run import Run
    from senone.training.transfer import FROM_NOTHING, Transfer

    chosen = load_recipe(recipe, settings)
    if not 0 <= seed < 1 << 63:
        raise SenoneError(f"The seed {seed} is out of range. Give a whole number from 0 up.")
    check_language(language)
    # Joined first, so that one machine's missing file stops the others.
    with joined() as (group, device), FrameStore.temporary() as store:
        transfer = FROM_NOTHING if init is None else Transfer.everything(as_model(init))
        transfer.check_allows(chosen)
        inputs = read_inputs(
            corpus,
            transfer,
            chosen,
            lexicon=lexicon,
            lm=lm,
            noise=noise,
            untranscribed=untranscribed,
            machine_labels=machine_labels,
            grammar=grammar,
            language=language,
            encoding=encoding,
            tiers=tiers,
        )
        output = None if group.rank else output
        if output is not None:
            earlier = None if init is None or isinstance(init, Model) else locate(init)
            check_replaceable(output, Outputs([earlier]))
        if group.size > 1:
            group.check_same((source_code("**/*.py"), chosen, seed), "versions or settings")
            group.check_same((inputs.portable_fingerprint(), fingerprint(transfer)), "inputs")
        if group.size > 1 or device.type != "cpu":
            _log.info("Training in %d process(es), on %s.", group.size, device.type.upper())
        run = Run(
            seed, device, group, quietly if group.rank else track, Checkpoints.in_cache(group)
        )
        trained = pipeline.train(inputs, transfer, chosen, store, run)
        if output is not None:
            save(trained.model, output)
            report.write(Path(output), trained)
        group.all_gather(None)  # No machine forgets its progress until the model is safe.
    run.checkpoints.discard()
    return trained.model
