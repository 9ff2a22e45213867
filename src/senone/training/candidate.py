"""A run trains one or more candidate models. This sizes each, and chooses between them."""

import logging
from dataclasses import replace
from typing import NamedTuple

from senone.corpus.validation import Findings
from senone.decoding.graph_cache import graph_of
from senone.errors import SenoneError, some
from senone.graph.compile import DecodingGraph
from senone.model.model import HeldOut, Model
from senone.text.folding import fold
from senone.training.assembly import Assembler, SharedParts
from senone.training.data.dataset import AlignedCorpus, recordings_of, seconds_of
from senone.training.data.examples import Examples
from senone.training.data.split import Split
from senone.training.distributed import Workers
from senone.training.nnet.finetuning import Anchor, FineTuning
from senone.training.recipe import Recipe
from senone.training.transfer import Transfer
from senone.training.tuning import tune

_log = logging.getLogger(__name__)

_DRAFT_PASSES = 0.5


class Candidate(NamedTuple):
    round_number: int | None  # 0 before any machine labels, and None if this run did not train it.
    model: Model
    graph: DecodingGraph | None  # Of its language model, if that has been needed.
    split: Split
    unfinished: tuple[FineTuning, Examples, Assembler] | None = None  # For its last passes.

    @property
    def name(self) -> str:
        names = {None: "Before training", 0: "Transcribed speech"}
        return names.get(self.round_number, f"Machine labels, round {self.round_number}")


class Trained(NamedTuple):
    model: Model
    state: FineTuning | None  # None if the model that training started from was never beaten.
    stages: list[tuple[str, HeldOut]]
    aligned: AlignedCorpus
    findings: Findings


def size_recipe(
    recipe: Recipe, aligned: AlignedCorpus, transfer: Transfer, is_draft: bool
) -> tuple[Recipe, Anchor | None]:
    """A draft learns from labels that will be made again, which are not worth learning for long."""
    hours = seconds_of(recordings_of(aligned)) / 3600
    recipe = transfer.imposed_on(recipe)
    if not (transfer.weights and transfer.tree):
        return recipe.sized(hours, _DRAFT_PASSES if is_draft else 1), None
    # A little new speech must not make a model forget all that it has heard.
    novelty = hours / max(transfer.seconds / 3600, hours)
    weight = recipe.adapt.anchor * (1 - novelty)
    anchor = Anchor(transfer.anchor, weight) if transfer.anchor and weight else None
    return recipe.adapting(transfer.weights.network, hours, novelty), anchor


def measure_baseline(
    baseline: Model, parts: SharedParts, split: Split, workers: Workers
) -> Candidate:
    """The model that training starts from, tuned as fairly as those that will try to beat it."""
    model = replace(baseline, lm=parts.lm, lexicon=parts.lexicon, language=parts.language)
    model, graph = model.measured(None), None
    known = set(map(fold, model.lm.vocabulary))
    said = (word for recording in recordings_of(split.aligned) for word in recording.words)
    if new := dict.fromkeys(word for word in said if fold(word) not in known):
        _log.warning("The language model lacks %s. To recognise them, give --lm.", some(new))
    if split.held_out:
        model = tune(model, graph := graph_of(model), split, workers)
    return Candidate(None, model, graph, split)


class Contest:
    """Keeps the latest candidate, unless it does worse on the held-out speech."""

    best: Candidate

    def __init__(self) -> None:
        self._results: list[tuple[str, HeldOut | None]] = []

    def enter(self, new: Candidate) -> bool:
        """Whether it is now the best."""
        self._results.append((new.name, result := new.model.provenance.held_out))
        if result:
            _log.info("%s: %s.", new.name, result)
        if len(self._results) > 1:
            if not (result and (before := self.best.model.provenance.held_out)):
                _log.warning(
                    "%s: no transcribed speech is held out to show whether that helped.", new.name
                )
            elif before.integer_wer < result.integer_wer:
                _log.warning(
                    f"{new.name}: that made the held-out WER worse, from {before.integer_wer:.2f}% "
                    f"to {result.integer_wer:.2f}%, so the model from before it is kept."
                )
                return False
        self.best = new
        return True

    def result(self, finished: Candidate, findings: Findings) -> Trained:
        if not (finished.split.aligned or finished.unfinished):
            raise SenoneError(
                "No machine label is confident enough to learn from. Check that the audio "
                "suits the model, or lower filter.utterance."
            )
        return Trained(
            model=finished.model,
            state=finished.unfinished[0] if finished.unfinished else None,
            stages=[(name, result) for name, result in self._results if result],
            aligned=finished.split.aligned,
            findings=findings,
        )
