"""From corpora to a model."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from senone import graphcache
from senone.arrays import Ints
from senone.corpus import Utterance
from senone.decoder import Language, compile_language
from senone.features import FrontEnd
from senone.hmm import topology_for
from senone.lexicon import Lexicon
from senone.lm import NGram, estimate
from senone.model import Model, Provenance
from senone.progress import Track
from senone.pronouncer import Pronouncer
from senone.training.cepstra import Cepstra
from senone.training.dataset import (
    Dataset,
    Skips,
    is_syllabic,
    prepare,
    read_unlabelled,
    seconds_of,
    speakers_of,
    speech_shape,
)
from senone.training.examples import Examples
from senone.training.fitting import Fit, seeded
from senone.training.flatstart import align_corpus
from senone.training.heldout import Evaluation, hold_out, untuned_decoding
from senone.training.loop import Data
from senone.training.network import FloatNetwork
from senone.training.noise import noise_bank
from senone.training.quantize import quantize
from senone.training.recipe import Recipe
from senone.training.tying import grow_tree
from senone.training.variants import Aligned, pause_probability, weigh_variants

_log = logging.getLogger(__name__)


class Inputs(NamedTuple):
    utterances: Sequence[Utterance]
    lexicon: Lexicon
    lm: NGram | None = None  # None to estimate one from the transcripts.
    noise: Sequence[Utterance] = ()
    untranscribed: Sequence[Utterance] = ()


class Material(NamedTuple):
    """An aligned corpus, on which any recipe can be trained."""

    dataset: Dataset
    aligned: Aligned
    cepstra: Cepstra
    lexicon: Lexicon
    lm: NGram | None
    noises: Sequence[Ints]
    unlabelled: Sequence[Ints]


class Trained(NamedTuple):
    model: Model
    twin: FloatNetwork


@contextmanager
def gather(inputs: Inputs, seed: int, track: Track) -> Iterator[Material]:
    """Read and align the corpus. Its frames are in temporary files while this is open."""
    with tempfile.TemporaryFile() as store, tempfile.TemporaryFile() as extra, seeded(seed) as rng:
        skips = Skips(len(inputs.utterances))
        dataset = prepare(inputs.utterances, inputs.lexicon, store, skips, track)
        recordings = dataset.recordings
        _log.info(
            "Training on %d utterances: %.1f minutes at %d Hz, %d named speakers, %d phones.",
            *(len(recordings), seconds_of(recordings) / 60, dataset.rate),
            *(speakers_of(recordings), len(dataset.phones) - 1),
        )
        noises = noise_bank(dataset.rate, inputs.noise, rng)
        unlabelled = read_unlabelled(inputs.untranscribed, dataset.rate, extra, track)
        cepstra = Cepstra(recordings)
        alignments = align_corpus(recordings, len(dataset.phones), cepstra, rng, track)
        aligned = []
        for recording, alignment in zip(recordings, alignments, strict=True):
            if alignment:
                aligned.append((recording, alignment))
            else:
                skips.add("that do not fit their text", recording.name)
        skips.report()
        lexicon = weigh_variants(inputs.lexicon, dataset.phones, aligned)
        yield Material(dataset, aligned, cepstra, lexicon, inputs.lm, noises, unlabelled)


def build(material: Material, recipe: Recipe, seed: int, track: Track) -> Trained:
    """Grow the tree, train the network, and tune the decoder on held-out speech."""
    aligned, lexicon, phones = material.aligned, material.lexicon, material.dataset.phones
    recordings = [recording for recording, _ in aligned]
    recipe = recipe.sized(seconds_of(recordings) / 3600)
    stride, topology = recipe.network.stride, topology_for(recipe.network.stride)
    decoding = untuned_decoding(recipe, pause_probability(aligned))
    front_end = FrontEnd(material.dataset.rate, speech_shape(recordings).round().astype(np.int16))
    with seeded(seed) as rng:
        statistics = ((material.cepstra(recording), own) for recording, own in aligned)
        senones = 0 if is_syllabic(recordings, len(phones)) else int(recipe.tree.senones)
        tree = grow_tree(statistics, len(phones), topology, stride, senones)
        pronouncer = Pronouncer(lexicon, phones)

        def compile_lm(lm: NGram) -> Language:
            return compile_language(
                lm, pronouncer, phones, tree, topology, decoding.pause_probability
            )

        lm = material.lm or estimate([recording.words for recording in recordings])
        language = compile_lm(lm)
        language.warn()
        # A single pass is the finishing one, before which there is nothing to measure.
        share = recipe.held_out if recipe.finetune.passes != 1 else 0
        held, held_speakers = hold_out(recordings, share, rng)
        kept = sorted(set(range(len(recordings))) - set(held))
        examples = Examples(aligned, tree, front_end, stride, recipe.augment, material.noises, rng)

        def data(indices: Sequence[int], unlabelled: Sequence[Ints] = ()) -> Data:
            steps = sum(len(recordings[index].frames) for index in indices) // stride + 1
            return Data(partial(examples.one_pass, indices, unlabelled), steps)

        fit = Fit(
            data(kept), data(kept, material.unlabelled), examples.targets(), recipe, rng, track
        )
        held_out = None
        if held:
            # A language model that had seen the held-out transcripts would flatter them.
            unseen = (
                language
                if material.lm
                else compile_lm(estimate([recordings[i].words for i in kept]))
            )
            evaluation = Evaluation([recordings[index] for index in held], front_end, unseen)
            integer = quantize(fit.network, recipe.quantize)
            decoding, held_out = evaluation.tune(
                integer, fit.network, decoding, held_speakers, track
            )
            _log.info("%s. Now finishing on all the speech.", held_out)
        fit.finish(data(range(len(recordings))))
    counts = len(recordings), speakers_of(recordings), seconds_of(recordings)
    provenance = Provenance(*counts, seed, recipe.settings(), held_out)
    network = quantize(fit.network, recipe.quantize)
    model = Model(front_end, network, phones, tree, lexicon, lm, decoding, provenance)
    graphcache.remember(model, language)
    return Trained(model, fit.network)
