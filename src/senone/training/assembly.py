"""Puts a model together from a network and from the parts that every candidate of a run shares."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from senone.features import FrontEnd
from senone.hmm.tree import Tree
from senone.lexicon.lexicon import Lexicon
from senone.lm import NGram, estimate
from senone.model.model import Model, Provenance
from senone.text.folding import fold
from senone.training.data.dataset import (
    AlignedCorpus,
    Recording,
    recordings_of,
    seconds_of,
    speakers_of,
    speech_shape,
)
from senone.training.data.split import Split
from senone.training.distributed import ProcessGroup
from senone.training.gmm.pronunciations import pause_probability, weigh_variants
from senone.training.nnet.network import FloatNetwork
from senone.training.nnet.quantize import quantize
from senone.training.prepare import TrainingData
from senone.training.pseudo_labels import trusted_seconds
from senone.training.recipe import Recipe
from senone.training.run import Run
from senone.training.transfer import Transfer
from senone.training.tuning import untuned_decoding, with_impostor_cost


class SharedParts(NamedTuple):
    front_end: FrontEnd
    phones: tuple[str, ...]
    lexicon: Lexicon
    lm: NGram
    held_out_lm: NGram  # The same, but one estimated from transcripts has not seen those held out.
    language: str | None


def shared_parts(
    data: TrainingData, split: Split, transfer: Transfer, group: ProcessGroup
) -> SharedParts:
    """Those that the user and `transfer` do not supply are estimated from the aligned speech."""
    recordings, lexicon = recordings_of(split.aligned), data.lexicon
    if not (front_end := transfer.front_end):
        shape = group.broadcast(speech_shape(recordings))
        front_end = FrontEnd(data.sample_rate, shape.round().astype(np.int16))
    if transfer.lexicon is None:
        lexicon = weigh_variants(lexicon, data.phones, split.aligned)
    lm = held_out_lm = data.lm or _trigram(recordings, data.language)
    if split.held_out and not data.lm:
        held_out_lm = _trigram(split.recordings(split.training), data.language)
    return SharedParts(front_end, data.phones, lexicon, lm, held_out_lm, data.language)


def _trigram(recordings: Sequence[Recording], language: str | None) -> NGram:
    texts = (recording.words for recording in recordings)
    return estimate(texts, key=partial(fold, language=language), open_vocabulary=True)


class Assembler(NamedTuple):
    """All of one candidate's model but its network."""

    parts: SharedParts
    tree: Tree
    labels: AlignedCorpus
    transfer: Transfer
    recipe: Recipe
    is_anchored: bool
    run: Run

    def draft(self, network: FloatNetwork, split: Split) -> Model:
        """With nothing measured yet."""
        parts, weights = self.parts, self.transfer.weights
        if weights and self.transfer.tree:
            decoding = weights.decoding
        else:
            decoding = untuned_decoding(self.recipe, pause_probability(split.aligned))
        return Model(
            front_end=parts.front_end,
            network=self.run.group.broadcast(quantize(network, self.recipe.quantize)),
            phones=parts.phones,
            tree=self.tree,
            lexicon=parts.lexicon,
            lm=parts.lm,
            decoding=decoding,
            provenance=self._provenance(split),
            language=parts.language,
        )

    def quantize(self, network: FloatNetwork, split: Split, tuned: Model | None = None) -> Model:
        """The decoder's weights and the held-out WER are those of `tuned`, if it is given."""
        model = self.draft(network, split)
        if tuned:
            model = dataclasses.replace(model, decoding=tuned.decoding)
            model = model.measured(tuned.provenance.held_out)
        if self.is_anchored:  # Its scores are as sharp as before, which more speech measured.
            return model
        return with_impostor_cost(model, recordings_of([*split.aligned, *self.labels]))

    def _provenance(self, split: Split) -> Provenance:
        used = split.recordings(split.rejoined().training)
        return Provenance(
            utterances=len(used),
            speakers=speakers_of(used),
            seconds=seconds_of(used),
            seed=self.run.seed,
            settings=self.recipe.settings(),
            machine_seconds=trusted_seconds(self.labels),
            earlier_seconds=self.transfer.seconds,
        )
